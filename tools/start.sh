# shellcheck shell=bash
# Starting the JVM. Sourced by the launchers of the checkout and of the distribution.

# Whether the command is too short to gain from SIMD or from the optimizing compiler.
is_brief() {
  local argument command=
  for argument; do
    case $argument in
      -h | --help | -V | --version) return 0 ;;
      -*) ;;
      *) command=${command:-$argument} ;;
    esac
  done
  case $command in
    '' | help | cast | completion | inspect | formats | schemes | devices) return 0 ;;
    *) return 1 ;;
  esac
}

# In an ASCII locale, or one that is not installed, the JVM can neither open nor print other file names.
case $(locale charmap 2>/dev/null) in
  ANSI_X3.4-1968 | US-ASCII | '') export LC_ALL=C.UTF-8 ;;
esac

# start JAR JIT-HINTS AOT-CACHE ARGUMENT...: becomes the command, on the JDK that require_jdk found.
start() {
  local jar=$1 hints=$2 cache=$3 options user_options
  shift 3
  # The JVM logs its own warnings to standard output unless told otherwise, and that is for results.
  options=(-Xlog:disable '-Xlog:all=warning,aot*=off,cds*=off:stderr' -XX:-UsePerfData)
  if is_brief "$@"; then
    options+=(-XX:TieredStopAtLevel=1)
    [[ ! -f $cache ]] || options+=("-XX:AOTCache=$cache")
  else
    options+=(--add-modules jdk.incubator.vector "-XX:CompileCommandFile=$hints")
    # Kernels make much garbage until they are compiled. A small nursery keeps it in the cache.
    [[ "${JAVA_OPTS:-} ${FEWBITS_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}" =~ GC|-Xm|RAM|Size ]] ||
      options+=(-XX:+UseSerialGC -Xmn32m)
  fi
  read -r -d '' -a user_options <<<"${JAVA_OPTS:-} ${FEWBITS_JAVA_OPTS:-}" || true
  exec "${jdk:?}/bin/java" "${options[@]}" ${user_options[@]+"${user_options[@]}"} -jar "$jar" "$@"
}
