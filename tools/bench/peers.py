"""Times the Python peers on the cases of the JMH benchmarks.

Says `ready`, then reads one case a line, as `OPERATION SUBJECT SOURCE`, and answers each with one JSON object: the
median milliseconds of every variant of the peer (eager, compiled).
"""

import argparse
import json
import logging
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ml_dtypes
import numkong
import numpy as np
import torch
from mmasim.amd.sim import MFMA
from mmasim.nv_ptx.sim import WGMMA
from torch._inductor.exc import InductorError
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale
from torchao.quantization.quant_primitives import (
    MappingType,
    _choose_scale_float8,
    _quantize_affine_float8,
    choose_qparams_affine,
    dequantize_affine,
    quantize_affine,
)
from torchao.quantization.utils import compute_error

SIDE = 4096
SOURCES = {"f32": torch.float32, "bf16": torch.bfloat16}
MX_ELEMENTS = {"mxfp8": torch.float8_e4m3fn, "mxfp4": torch.float4_e2m1fn_x2}
CUBE_SIDE = 2048
INT4_GROUP = (1, 128)

Work = Callable[[], Any]


def quantize_integers(x: torch.Tensor, block: tuple[int, int], low: int, high: int) -> tuple[torch.Tensor, ...]:
    scale, zero = choose_qparams_affine(
        x, MappingType.SYMMETRIC, block, torch.int8, low, high, scale_dtype=torch.float32
    )
    return quantize_affine(x, block, scale, zero, torch.int8, low, high), scale, zero


def quantize(x: torch.Tensor, scheme: str) -> Any:
    if scheme in MX_ELEMENTS:
        scales, codes = to_mx(x, MX_ELEMENTS[scheme], 32)
        # The CPU compiler has no e8m0 type, so the scales travel as bytes.
        return scales.view(torch.uint8), codes
    if scheme == "nvfp4":
        return nvfp4_quantize(x, 16, per_tensor_amax_to_scale(x.abs().max()))
    if scheme == "e4m3fn/row":
        scale = _choose_scale_float8(x, [1, SIDE])
        return _quantize_affine_float8(x, scale), scale
    if scheme == "int8/row":
        return quantize_integers(x, (1, SIDE), -128, 127)
    if scheme == "int4/group=128":
        return quantize_integers(x, INT4_GROUP, -8, 7)
    raise ValueError(f"no peer for {scheme}")


def dequantize(parts: Any, scheme: str, dtype: torch.dtype) -> torch.Tensor:
    if scheme in MX_ELEMENTS:
        return to_dtype(parts[1], parts[0], MX_ELEMENTS[scheme], 32, dtype)
    return dequantize_affine(parts[0], INT4_GROUP, parts[1], parts[2], torch.int8, -8, 7, output_dtype=dtype)


def eager_and_compiled(function: Callable[[torch.Tensor], Any], x: torch.Tensor) -> dict[str, Work]:
    torch.compiler.reset()
    compiled = torch.compile(function)
    try:
        compiled(x)
    except InductorError as error:
        print(f"torch.compile cannot build this case: {str(error).splitlines()[0]}", file=sys.stderr)
        return {"eager": lambda: function(x)}
    return {"eager": lambda: function(x), "compiled": lambda: compiled(x)}


def simulator(chip: str) -> dict[str, Work]:
    """A 64 x 64 x 1024 product."""
    if chip == "cdna3":
        unit, dtype = MFMA("CDNA3", "f32_16x16x32_fp8_fp8"), torch.float8_e4m3fnuz
    else:
        unit, dtype = WGMMA("Hopper", "m64n8k32.f32.e4m3.e4m3"), torch.float8_e4m3fn
    a, b = torch.randn(64, 1024).to(dtype), torch.randn(1024, 64).to(dtype)
    return {"eager": lambda: unit.arithmetic_op(a, b, torch.zeros(64, 64))}


def by_rows(work: Callable[[int, int], object], rows: int) -> Callable[[], object]:
    """NumKong leaves threads to its caller, and releases the interpreter's lock."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads)
    ends = [rows * i // threads for i in range(threads + 1)]
    return lambda: list(pool.map(work, ends[:-1], ends[1:]))


def numkong_cast(x: torch.Tensor) -> dict[str, Work]:
    array = x.float().numpy().astype(ml_dtypes.bfloat16 if x.dtype == torch.bfloat16 else np.float32)
    return {"eager": by_rows(lambda top, end: numkong.astype(array[top:end], "e4m3"), SIDE)}


def numkong_gemm() -> dict[str, Work]:
    """B is packed beforehand, which ours is not."""
    a, b = (numkong.astype(side, "e4m3") for side in torch.randn(2, CUBE_SIDE, CUBE_SIDE).numpy())
    packed = numkong.dots_pack(b, dtype="e4m3")
    return {"packed": by_rows(lambda top, end: numkong.dots_packed(a[top:end], packed), CUBE_SIDE)}


def variants(operation: str, subject: str, source: str) -> dict[str, Work]:
    if operation == "simulate":
        return simulator(subject)
    if operation == "numkong-gemm":
        return numkong_gemm()
    x = torch.randn(SIDE, SIDE).to(SOURCES[source])
    if operation == "quantize":
        return eager_and_compiled(lambda t: quantize(t, subject), x)
    if operation == "measure":
        return eager_and_compiled(lambda t: compute_error(t, dequantize(quantize(t, subject), subject, t.dtype)), x)
    if operation == "cast":
        return eager_and_compiled(lambda t: t.to(torch.float8_e4m3fn), x)
    if operation == "numkong-cast":
        return numkong_cast(x)
    if operation == "skinny":
        parts = quantize(x, subject)
        activations = torch.randn(8, SIDE).to(x.dtype)
        return eager_and_compiled(lambda t: t @ dequantize(parts, subject, t.dtype).t(), activations)
    raise ValueError(f"unknown operation {operation}")


def median_milliseconds(work: Work, seconds: float) -> float:
    work()
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=0.7, help="time spent on each variant")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(1)
    # The compiler logs its whole graph for each case that it cannot build.
    logging.disable()
    print("ready", flush=True)
    for line in sys.stdin:
        works = variants(*line.split())
        print(json.dumps({name: median_milliseconds(w, arguments.seconds) for name, w in works.items()}), flush=True)


if __name__ == "__main__":
    main()
