"""Times PyTorch and torchao on a GPU, on the cases of GpuSideBySide.

Says `ready`, then reads one case a line, as `OPERATION SIZES WORD...`, and answers each with one JSON object: the
median milliseconds of every variant of the peer. A case that the peer cannot run is answered with NaN.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale

WIDE = {"f32": torch.float32, "bf16": torch.bfloat16}
FP8 = {"e4m3fn": torch.float8_e4m3fn, "e4m3fnuz": torch.float8_e4m3fnuz}
MX_ELEMENTS = {"mxfp8": torch.float8_e4m3fn, "mxfp4": torch.float4_e2m1fn_x2}
WARM_UPS = 10
RUNS = 31
HEAD_START_CYCLES = 1_000_000

Work = Callable[[], Any]


def block_of(granularity: str, rows: int, columns: int) -> tuple[int, int]:
    return {"tensor": (rows, columns), "row": (1, columns), "group=128": (1, 128), "block=128x128": (128, 128)}[
        granularity
    ]


def quantize(x: torch.Tensor, scheme: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The scales and the codes."""
    if scheme in MX_ELEMENTS:
        return to_mx(x, MX_ELEMENTS[scheme], 32)
    if scheme == "nvfp4":
        return nvfp4_quantize(x, 16, per_tensor_amax_to_scale(x.abs().max()))
    name, granularity = scheme.split("/")
    dtype, limit = (torch.int8, 127.0) if name == "int8" else (FP8[name], torch.finfo(FP8[name]).max)
    height, width = block_of(granularity, *x.shape)
    blocks = x.view(x.shape[0] // height, height, x.shape[1] // width, width).float()
    scales = blocks.abs().amax((1, 3), keepdim=True) / limit
    return scales[:, 0, :, 0], (blocks / scales).clamp(-limit, limit).to(dtype).view(x.shape)


def dequantize(parts: tuple[torch.Tensor, torch.Tensor], scheme: str, dtype: torch.dtype) -> torch.Tensor:
    return to_dtype(parts[1], parts[0], MX_ELEMENTS[scheme], 32, dtype)


def error_sums(x: torch.Tensor, scheme: str) -> tuple[torch.Tensor, torch.Tensor]:
    noise = x.float() - dequantize(quantize(x, scheme), scheme, torch.float32)
    return x.float().square().sum(), noise.square().sum()


def eager_and_compiled(function: Callable[[Any], Any], argument: Any) -> dict[str, Work]:
    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=False)
    return {"eager": lambda: function(argument), "compiled": lambda: compiled(argument)}


def product(sizes: list[int], a_scheme: str, b_scheme: str, accumulator: str) -> dict[str, Work]:
    m, n, k = sizes
    a_scale, a = quantize(torch.randn(m, k, device="cuda"), a_scheme)
    b_scale, b = quantize(torch.randn(n, k, device="cuda"), b_scheme)
    if accumulator == "integer":
        return {"_int_mm, unscaled": lambda: torch._int_mm(a, b.t())}
    blockwise = a_scale.shape[1] > 1
    if blockwise:
        a_scale = a_scale.t().contiguous().t()
    fast = accumulator == "hopper" and not blockwise
    name = "_scaled_mm, fast accumulation" if fast else "_scaled_mm"
    return {
        name: lambda: torch._scaled_mm(a, b.t(), a_scale, b_scale.t(), out_dtype=torch.bfloat16, use_fast_accum=fast)
    }


def variants(operation: str, shape: str, *words: str) -> dict[str, Work]:
    sizes = [int(size) for size in shape.split("x")]
    if operation == "gemm":
        return product(sizes, *words)
    x = torch.randn(sizes, device="cuda", dtype=WIDE[words[0]])
    if operation == "copy":
        target = torch.empty_like(x)
        return {"copy_": lambda: target.copy_(x)}
    narrow = words[1]
    if operation == "cast":
        return eager_and_compiled(lambda t: t.to(FP8[narrow]), x)
    if operation == "quantize":
        return eager_and_compiled(lambda t: quantize(t, narrow), x)
    if operation == "dequantize":
        return eager_and_compiled(lambda parts: dequantize(parts, narrow, x.dtype), quantize(x, narrow))
    if operation == "measure":
        return eager_and_compiled(lambda t: error_sums(t, narrow), x)
    raise ValueError(f"unknown operation {operation}")


def milliseconds(work: Work) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    # The device spins while Python queues the work, so that Python's own time is not counted.
    torch.cuda._sleep(HEAD_START_CYCLES)
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def medians(case: str) -> dict[str, float]:
    found = {}
    for name, work in variants(*case.split()).items():
        try:
            found[name] = statistics.median([milliseconds(work) for _ in range(WARM_UPS + RUNS)][WARM_UPS:])
        except (RuntimeError, ValueError) as error:
            print(f"{case}: {name} does not run: {str(error).splitlines()[0]}", file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, required=True)
    torch.set_num_threads(parser.parse_args().threads)
    torch.manual_seed(1)
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(medians(line.strip()) or {"none": "NaN"}), flush=True)


if __name__ == "__main__":
    main()
