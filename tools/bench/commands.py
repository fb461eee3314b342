"""Times whole commands, JVM start included, beside what a user would run in Python, and prints Markdown rows."""

import argparse
import sys
import tempfile

import torch
from peers import SIDE, dequantize, quantize
from safetensors.torch import save_file
from timing import FEWBITS, command, median_milliseconds
from torchao.quantization.utils import compute_error

TENSORS_IN_A_GIGABYTE = 32
SCHEMES = ("mxfp8", "mxfp4")


def row(name: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {name} | {ours:.0f} | | {peer} | {theirs:.0f} | {theirs / ours:.1f}\N{MULTIPLICATION SIGN} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, required=True)
    threads = parser.parse_args().threads
    torch.set_num_threads(threads)
    tensors = {f"layer{i}.weight": torch.randn(SIDE, SIDE).bfloat16() for i in range(TENSORS_IN_A_GIGABYTE)}

    def loop() -> list[torch.Tensor]:
        return [compute_error(w, dequantize(quantize(w, s), s, w.dtype)) for w in tensors.values() for s in SCHEMES]

    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.safetensors"
        save_file(tensors, path)
        ours = command(FEWBITS, "analyze", path, "--schemes", ",".join(SCHEMES), "--threads", str(threads), runs=5)
        save_file({"layer.weight": torch.randn(512, 1024).bfloat16()}, path)
        small = command(FEWBITS, "quantize", path, "--scheme", "mxfp4", "-o", f"{folder}/small.safetensors", "--force")
    row("`analyze`, 1 GiB of bf16", ours, "torchao's loop, eager", median_milliseconds(loop, runs=1))
    print(f"| `quantize`, 1 MB of bf16 | {small:.0f} | | | | |", flush=True)
    theirs = command(sys.executable, "-c", "import ml_dtypes; print(ml_dtypes.float8_e4m3fn(0.3))")
    row("`cast` of one value", command(FEWBITS, "cast", "--format", "e4m3fn", "0.3"), "Python, ml_dtypes", theirs)


if __name__ == "__main__":
    main()
