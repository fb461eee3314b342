# shellcheck shell=bash
# Finding a JDK 25 or newer. Sourced by the launcher and the development scripts.

# Prints PATH with the symbolic links of its last component followed. macOS long had no `readlink -f`.
follow_links() {
  local path=$1 target
  while [[ -L $path ]]; do
    target=$(readlink "$path")
    [[ $target == /* ]] || target=$(dirname "$path")/$target
    path=$target
  done
  printf '%s\n' "$path"
}

# Succeeds, and sets $jdk, if DIR is a JDK 25 or newer. Reading its release file spares starting a JVM.
# With needed_tool=java, a runtime without a compiler will do.
accept_jdk() {
  local line version='^JAVA_VERSION="([0-9]+)'
  [[ -x $1/bin/java && -x $1/bin/${needed_tool:-javac} && -r $1/release ]] || return 1
  while IFS= read -r line || [[ -n $line ]]; do
    if [[ $line =~ $version ]] && ((BASH_REMATCH[1] >= 25)); then
      jdk=$1
      [[ $jdk == /* ]] || jdk=$PWD/$jdk
      return 0
    fi
  done <"$1/release"
  return 1
}

# Sets $jdk, or fails. A JDK named by FEWBITS_JAVA_HOME is the only one tried.
find_jdk() {
  local dir java
  if [[ -n ${FEWBITS_JAVA_HOME:-} ]]; then
    accept_jdk "$FEWBITS_JAVA_HOME"
    return
  fi
  [[ -n ${JAVA_HOME:-} ]] && accept_jdk "$JAVA_HOME" && return
  if java=$(command -v java); then
    java=$(follow_links "$java")
    accept_jdk "${java%/bin/java}" && return
  fi
  for dir in /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* \
    {"${HOME:-}",}/Library/Java/JavaVirtualMachines/*/Contents/Home \
    {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home \
    "${HOME:-}"/{.sdkman/candidates/java,.jdks,.asdf/installs/java,.local/share/mise/installs/java}/* \
    "${CONDA_PREFIX:-}/lib/jvm"; do
    accept_jdk "$dir" && return
  done
  return 1
}

# Sets $jdk, or ends the script with one line that says how to get one.
require_jdk() {
  find_jdk && return
  local problem="no JDK 25 or newer was found"
  [[ -z ${FEWBITS_JAVA_HOME:-} ]] || problem="FEWBITS_JAVA_HOME=$FEWBITS_JAVA_HOME is not a JDK 25 or newer"
  echo "fewbits: $problem; install one from https://adoptium.net and, if it is still not found, set FEWBITS_JAVA_HOME to its folder" >&2
  exit 3
}

# Runs Maven on $jdk, tuned for a short run and without the JVM's warnings about Maven's own libraries.
maven_on_jdk() {
  JAVA_HOME=$jdk \
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow ${MAVEN_OPTS:-}" \
    mvn --batch-mode --no-transfer-progress "$@"
}
