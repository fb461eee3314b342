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

# What every start of fewbits has, and an AOT cache must be made with. The export lets the command line load the
# Vector API without a warning.
access_options=(--enable-native-access=ALL-UNNAMED --add-exports java.base/jdk.internal.module=ALL-UNNAMED)

# choose_speed_options COMMAND: sets speed_options for long work, leaving alone what the user has chosen.
choose_speed_options() {
  local chosen="${JAVA_OPTS:-} ${FEWBITS_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}"
  speed_options=(-XX:-UsePerfData)
  # Loops make much garbage until they are compiled. A small nursery keeps it in the cache.
  # A model's activations are too large for that one, and G1 would collect for each of them.
  if [[ ! $chosen =~ GC|-Xm|RAM|Size ]]; then
    if [[ ${1:-} == evaluate ]]; then speed_options+=(-XX:+UseParallelGC -Xmn384m); else speed_options+=(-Xmn32m); fi
  fi
  # Linux supplies a large result faster in large pages.
  if [[ $chosen != *Pages* ]] && grep -qsF '[madvise]' /sys/kernel/mm/transparent_hugepage/enabled; then
    speed_options+=(-XX:+UseTransparentHugePages)
  fi
  # On Skylake the JVM stops at AVX2, though the loops are faster with AVX-512.
  if [[ $chosen != *UseAVX* ]] && grep -qsm 1 '^flags.* avx512bw .*avx512vl' /proc/cpuinfo; then
    speed_options+=(-XX:UseAVX=3)
  fi
}

# Sets user_classpath to FEWBITS_CLASSPATH with a colon before it. Java would pass over a misspelled entry in silence.
choose_user_classpath() {
  local entries entry
  user_classpath=${FEWBITS_CLASSPATH:+:$FEWBITS_CLASSPATH}
  IFS=: read -r -a entries <<<"${FEWBITS_CLASSPATH:-}"
  for entry in ${entries[@]+"${entries[@]}"}; do
    entry=${entry%\*}
    if [[ ! -e ${entry:-.} ]]; then
      echo "fewbits: FEWBITS_CLASSPATH names $entry, which does not exist" >&2
      exit 2
    fi
  done
}

# start JAR AOT-CACHE ARGUMENT...: becomes the command, on the JDK that require_jdk found.
start() {
  local jar=$1 cache=$2 options user_options
  shift 2
  # The JVM logs its own warnings to standard output unless told otherwise, and that is for results.
  options=(-Xlog:disable '-Xlog:all=warning,aot*=off,cds*=off:stderr' "${access_options[@]}")
  [[ ! -f $cache ]] || options+=("-XX:AOTCache=$cache")
  if is_brief "$@"; then
    options+=(-XX:-UsePerfData -XX:TieredStopAtLevel=1)
  else
    choose_speed_options "${1:-}"
    options+=("${speed_options[@]}")
  fi
  choose_user_classpath
  read -r -d '' -a user_options <<<"${JAVA_OPTS:-} ${FEWBITS_JAVA_OPTS:-}" || true
  exec "${jdk:?}/bin/java" "${options[@]}" ${user_options[@]+"${user_options[@]}"} \
    -cp "$jar$user_classpath" dev.fewbits.cli.Main "$@"
}
