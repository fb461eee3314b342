"""Starts the wheel's own Java with the options that tools/start.sh gives the other launchers."""

import locale
import os
import re
import sys
from pathlib import Path

HOME = Path(__file__).parent / "java"
_BRIEF_COMMANDS = ("", "help", "cast", "completion", "inspect", "formats", "schemes", "devices")
_USER_OPTIONS = ("JAVA_OPTS", "FEWBITS_JAVA_OPTS")


def _machine_says(file: str, pattern: str) -> bool:
    return os.access(file, os.R_OK) and re.search(pattern, Path(file).read_text()) is not None


def _speed_options(command: str) -> list[str]:
    """For long work, leaving alone what the user has chosen."""
    names = (*_USER_OPTIONS, "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
    chosen = " ".join(os.environ.get(name, "") for name in names)
    collector = ["-XX:+UseParallelGC", "-Xmn384m"] if command == "evaluate" else ["-XX:+UseSerialGC", "-Xmn32m"]
    options = [] if re.search("GC|-Xm|RAM|Size", chosen) else collector
    if "Pages" not in chosen and _machine_says("/sys/kernel/mm/transparent_hugepage/enabled", r"\[madvise]"):
        options.append("-XX:+UseTransparentHugePages")
    if "UseAVX" not in chosen and _machine_says("/proc/cpuinfo", "flags.* avx512bw .*avx512vl"):
        options.append("-XX:UseAVX=3")
    return options


def java_options(brief: bool, command: str = "") -> list[str]:
    return [
        "-Xlog:disable",
        "-Xlog:all=warning,aot*=off,cds*=off:stderr",
        "--enable-native-access=ALL-UNNAMED",
        "--add-exports=java.base/jdk.internal.module=ALL-UNNAMED",
        "-XX:-UsePerfData",
        *(["-XX:TieredStopAtLevel=1"] if brief else _speed_options(command)),
        *" ".join(os.environ.get(name, "") for name in _USER_OPTIONS).split(),
    ]


def command_line(arguments: list[str]) -> list[str]:
    backends = [entry for entry in os.environ.get("FEWBITS_CLASSPATH", "").split(os.pathsep) if entry]
    for entry in backends:
        if not Path(entry.removesuffix("*")).exists():
            raise ValueError(f"FEWBITS_CLASSPATH names {entry}, which does not exist")
    command = next((word for word in arguments if not word.startswith("-")), "")
    brief = command in _BRIEF_COMMANDS or not {"-h", "--help", "-V", "--version"}.isdisjoint(arguments)
    classpath = os.pathsep.join([str(HOME / "fewbits.jar"), *backends])
    options = java_options(brief, command)
    return [str(HOME / "runtime/bin/java"), *options, "-cp", classpath, "dev.fewbits.cli.Main", *arguments]


def environment() -> dict[str, str]:
    """In an ASCII locale, or one that is not installed, Java can neither open nor print other file names."""
    is_ascii = locale.nl_langinfo(locale.CODESET) in ("ANSI_X3.4-1968", "US-ASCII", "")
    named = os.environ.get("LC_ALL") or os.environ.get("LANG")
    # Python mends LC_CTYPE for itself, but Java sets all categories at once.
    mended = os.environ.get("LC_CTYPE") == "C.UTF-8" and named
    return {**os.environ, "LC_ALL": "C.UTF-8"} if is_ascii or mended else dict(os.environ)


def main() -> None:
    """The `fewbits` command."""
    try:
        command = command_line(sys.argv[1:])
    except ValueError as error:
        print(f"fewbits: {error}", file=sys.stderr)
        sys.exit(2)
    os.execve(command[0], command, environment())
