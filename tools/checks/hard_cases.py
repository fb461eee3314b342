"""Runs ./fewbits in hostile surroundings, and on files past its limits. All of it under -Xmx256m.

Usage: python tools/checks/hard_cases.py [limits|locales|pipe|unwritable|kill]...
For Linux. `locales` needs localedef and its sources; `unwritable` mounts a small tmpfs in a namespace of its own.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from command import LAUNCHER
from made_up import write_fp8, write_header, write_tensors

Verdicts = Iterator[tuple[str, bool]]
PLAIN, FP8, OUT = "Größe ölçü I.safetensors", "poids à 8 bits.safetensors", "İyi résultat"
A = f"{PLAIN}#a.weight"
WRITERS = [
    ["quantize", PLAIN, "--scheme", "INT4/group=32", "-o", OUT],
    ["dequantize", FP8, "--dtype", "BFLOAT16", "-o", OUT],
    ["convert", FP8, "--to", "fnuz", "-o", OUT],
    ["gemm", A, A, "--a-scheme", "INT8/row", "--b-scheme", "INT8/row", "-o", OUT],
    ["vectors", "--shape", "64x64", "--scheme", "MXINT8", "-o", OUT],
    ["analyze", PLAIN, "--schemes", "MXINT8,nvfp4", "--csv", OUT],
    ["analyze", PLAIN, "--schemes", "MXINT8,nvfp4", "--html", OUT],
]
READERS = [
    ["inspect", FP8],
    ["audit", FP8, "--tp", "3"],
    ["compare", A, f"{FP8}#model.layers.0.mlp.experts.0.down_proj.weight"],
    ["diff", A, "MXINT8", "mxint8/scale=ceil"],
    ["explain", A, A, A],
    ["cast", "--format", "E4M3FN", "0.3", "-INFINITY"],
    ["devices", "--arch", "gfx942"],
    ["crosscheck", "--list"],
    ["formats"],
    ["schemes"],
]


def start(arguments: list[str], before: tuple[str, ...] = (), **variables: str) -> subprocess.Popen[str]:
    environment = os.environ | {"JAVA_OPTS": "-Xmx256m"} | variables
    pipe = subprocess.PIPE
    return subprocess.Popen([*before, LAUNCHER, *arguments], env=environment, stdout=pipe, stderr=pipe, text=True)


def finish(process: subprocess.Popen[str]) -> tuple[int, str, str]:
    out, err = process.communicate()
    return process.returncode, out, err.rstrip("\n")


def refuses(process: subprocess.Popen[str], cause: str) -> tuple[str, bool]:
    status, out, err = finish(process)
    return err, status == 2 and not out and cause in err and "\n" not in err


def take_output() -> dict[Path, bytes]:
    files = [file for file in (Path(OUT), *Path(OUT).rglob("*")) if file.is_file()]
    content = {file: file.read_bytes() for file in files}
    subprocess.run(["rm", "-rf", OUT], check=True)
    return content


def limits() -> Verdicts:
    empty = '{"dtype":"F32","shape":[0],"data_offsets":[0,0]}'
    headers = {
        "500000": "{" + ",".join(f'"model.layers.{i}.mlp.down_proj.weight":{empty}' for i in range(500_001)) + "}",
        "100000000": "{}" + " " * 100_000_000,
        "64": '{"a":{"x":' + "[" * 100_000,
        "32": '{"a":{"shape":[' + "1," * 100_000,
        "4096": '{"' + "a" * 50_000_000 + '":{}}',
        "16000000": '{"__metadata__":{"a":"' + "a" * 90_000_000 + '"}}',
    }
    commands = [
        [word.replace(PLAIN, "big").replace(FP8, "big") for word in command]
        for command in WRITERS + READERS
        if command[1:] and command[1] in (PLAIN, FP8, A)
    ]
    # Every command meets the costliest limit.
    for limit, header in headers.items():
        write_header(Path("big.safetensors"), header.encode())
        for command in commands if limit == "500000" else [["inspect", "big"]]:
            began = time.perf_counter()
            message, good = refuses(start([word.replace("big", "big.safetensors") for word in command]), limit)
            yield f"{command[0]}, {time.perf_counter() - began:.1f} s: {message}", good


def locales() -> Verdicts:
    """The same text and the same files as in English, from a folder and files with blanks and accents."""
    names = ("de_DE", "tr_TR")
    for name in names:
        subprocess.run(["localedef", "-i", name, "-f", "UTF-8", f"./{name}.UTF-8"], check=True)
    for command in WRITERS + READERS:
        english = finish(start(command, LC_ALL="C.UTF-8")), take_output()
        yield f"{command[0]}: status {english[0][0]}", english[0][0] < 2
        for name in names:
            result = finish(start(command, LC_ALL=f"{name}.UTF-8", LOCPATH=os.getcwd())), take_output()
            yield f"{command[0]} in {name}", result == english


def pipe() -> Verdicts:
    for command in WRITERS + READERS:
        status, _, err = finish(start(command, ("bash", "-c", 'set -o pipefail; "$@" | true', "-")))
        written = bool(take_output())
        yield f"{command[0]}: status {status} {err}", status < 2 and not err and written == (OUT in command)


def unwritable() -> Verdicts:
    """The earlier output stays whole, and nothing is left beside it."""
    Path("disk").mkdir()
    for spoil, cause in (("true", "No space left"), ("mount -o remount,ro disk", "Read-only")):
        script = (
            f"mount -t tmpfs -o size=4k none disk && echo earlier >disk/out.safetensors && {spoil} && "
            '{ "$@"; status=$?; [ "$(ls -A disk) $(cat disk/*)" = "out.safetensors earlier" ] && exit $status; }'
        )
        for command in WRITERS:
            target = ["disk/kit"] if command[0] == "vectors" else ["disk/out.safetensors", "--force"]
            message, good = refuses(start(command[:-1] + target, ("unshare", "-rm", "sh", "-c", script, "-")), cause)
            yield f"{command[0]}: {message}", good


def kill() -> Verdicts:
    write_fp8(Path("large.safetensors"), 500, 4096, 4096, sparse=True)
    for out in ("out.safetensors", "out"):
        finish(start(["convert", FP8, "--to", "fnuz", "-o", out]))
        file = Path(out, "model.safetensors") if Path(out).is_dir() else Path(out)
        earlier = file.read_bytes()
        for stop in (signal.SIGTERM, signal.SIGKILL):
            process = start(["convert", "large.safetensors", "--to", "fnuz", "-o", out, "--force"])
            while process.poll() is None and sum(f.stat().st_size for f in Path().glob(".fewbits*/**/*")) < 1e7:
                time.sleep(0.01)
            process.send_signal(stop)
            stopped, left = finish(process)[0] in (-stop, 128 + stop), any(Path().glob(".fewbits*"))
            yield f"{out}, {stop.name}", stopped and file.read_bytes() == earlier and left == (stop == signal.SIGKILL)
        listing = json.loads(finish(start(["convert", FP8, "--to", "fnuz", "-o", out, "--force", "--json"]))[1])
        yield f"{out}, the next run clears up", "error" not in listing and not any(Path().glob(".fewbits*"))


def passes(case: Callable[[], Verdicts]) -> bool:
    with tempfile.TemporaryDirectory(prefix="déjà vu ") as scratch:
        os.chdir(scratch)
        write_tensors(Path(PLAIN), {"a.weight": ("BF16", [64, 64])})
        write_fp8(Path(FP8), 1, 64, 64)
        failures = 0
        for what, good in case():
            print(f"{'ok' if good else 'FAILED'}  {case.__name__}: {what}", flush=True)
            failures += not good
        os.chdir("/")
    return failures == 0


if __name__ == "__main__":
    subprocess.run([LAUNCHER, "--version"], check=True)
    cases = {case.__name__: case for case in (limits, locales, pipe, unwritable, kill)}
    verdicts = [passes(cases[name]) for name in sys.argv[1:] or cases]
    sys.exit(0 if all(verdicts) else 1)
