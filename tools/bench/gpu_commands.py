"""Times whole commands on the GPU and on all cores, as Markdown. It needs 32 GiB of memory and 17 of disk."""

import tempfile
from functools import partial

import torch
from safetensors.torch import load_file, save_file
from timing import FEWBITS, command, median_milliseconds

SIDE = 4096
TENSORS_IN_A_GIGABYTE = 32
# The first run compiles the kernels, and the median leaves it out.
RUNS = 5


def compare(name: str, *words: str) -> None:
    gpu, cpu = (command(FEWBITS, *words, "--backend", backend, runs=RUNS) for backend in ("hip", "java"))
    print(f"| {name} | {gpu:.0f} | {cpu:.0f} | {cpu / gpu:.1f}\N{MULTIPLICATION SIGN} |", flush=True)


def send(path: str) -> None:
    load_file(path, device="cuda")
    torch.cuda.synchronize()


def main() -> None:
    print("\n| Whole process, bf16 | GPU, ms | CPU, ms | Ratio |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.safetensors"
        for gigabytes in (1, 16):
            names = [f"layer{i}.weight" for i in range(gigabytes * TENSORS_IN_A_GIGABYTE)]
            save_file({name: torch.randn(SIDE, SIDE, device="cuda").bfloat16().cpu() for name in names}, path)
            compare(f"`analyze`, {gigabytes} GiB", "analyze", path)
            if gigabytes == 1:
                output = f"{folder}/quantized.safetensors"
                compare("`quantize` to `mxfp4`, 1 GiB", "quantize", path, "--scheme", "mxfp4", "-o", output, "--force")
        sending = median_milliseconds(partial(send, path), RUNS)
        print(f"\nPyTorch's `load_file` sends the larger file to the GPU in {sending:.0f} ms.")


if __name__ == "__main__":
    main()
