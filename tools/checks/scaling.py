"""Measures the commands under -Xmx256m at the usual size and at ten times that.

Usage: python tools/checks/scaling.py tensors|bytes SCRATCH_FOLDER [COMMAND...]
Fails if ten times the size takes more than fifteen times the processor time or the memory. For Linux.
Memory is the peak of what the process holds apart from mapped files. The inputs of `bytes` are sparse files of zeros;
their outputs need 20 GB free.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command import LAUNCHER
from made_up import write_bf16, write_fp8

# The tensors at the usual size, and their side.
SIZES = {"tensors": (10_000, 32), "bytes": (60, 4096)}
COMMANDS = {
    "inspect": "fp8.safetensors",
    "audit": "fp8.safetensors --tp 2 --arch gfx950",
    "convert": "fp8.safetensors --to fnuz -o out.safetensors",
    "dequantize": "half.safetensors --dtype bf16 -o out.safetensors",
    "quantize": "bf16.safetensors --scheme mxfp4 -o out.safetensors",
    "analyze": "bf16.safetensors --schemes mxfp8,mxfp4",
    "compare": "bf16.safetensors bf16.safetensors",
}


def private_megabytes(process: int) -> int:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) // 1000


def measure(command: str, folder: Path) -> tuple[float, int]:
    """Seconds of processor time, and megabytes."""
    arguments = [str(LAUNCHER), command, *COMMANDS[command].split(), "--json"]
    environment = os.environ | {"JAVA_OPTS": "-Xmx256m"}
    child = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL).pid
    memory = 0
    while (ended := os.wait4(child, os.WNOHANG))[0] == 0:
        memory = max(memory, private_megabytes(child))
        time.sleep(0.05)
    (folder / "out.safetensors").unlink(missing_ok=True)
    if ended[1] != 0:
        raise SystemExit(f"{command} failed in {folder}")
    return ended[2].ru_utime + ended[2].ru_stime, memory


def write_inputs(folder: Path, kind: str, times: int) -> Path:
    folder.mkdir()
    tensors, side, sparse = SIZES[kind][0] * times, SIZES[kind][1], kind == "bytes"
    write_bf16(folder / "bf16.safetensors", tensors, side, side, sparse)
    write_fp8(folder / "fp8.safetensors", tensors // 2, side, 4 * side, sparse)
    write_fp8(folder / "half.safetensors", tensors // 2, side, 2 * side, sparse)
    return folder


def is_linear(command: str, usual: Path, tenfold: Path) -> bool:
    small, large = measure(command, usual), measure(command, tenfold)
    print(f"{command}: {small[0]:.1f} s, {small[1]} MB; tenfold {large[0]:.1f} s, {large[1]} MB", flush=True)
    return all(after <= 15 * before for before, after in zip(small, large, strict=True))


if __name__ == "__main__":
    subprocess.run([LAUNCHER, "--version"], check=True)
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as scratch:
        folders = [write_inputs(Path(scratch, str(times)), sys.argv[1], times) for times in (1, 10)]
        verdicts = [is_linear(command, *folders) for command in sys.argv[3:] or COMMANDS]
    sys.exit(0 if all(verdicts) else 1)
