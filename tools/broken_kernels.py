"""Runs correct and deliberately broken GPU kernels, and saves their operands and outputs for `fewbits explain`.

Usage: python tools/broken_kernels.py FOLDER    (needs PyTorch, Triton, safetensors and an NVIDIA Hopper GPU)

An output's name starts with `out_`, and its remainder says which fault was planted.
"""

import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import triton
import triton.language as tl
from safetensors.torch import save_file

FP8 = torch.float8_e4m3fn
GROUP = 128
Kernels = dict[str, Callable[[], dict[str, torch.Tensor]]]
Job = tuple[dict[str, torch.Tensor], Kernels]


@triton.jit(do_not_specialize=["m"])
def plain_gemm(a: tl.tensor, b: tl.tensor, out: tl.tensor, m: int, n: int, k: int, SLICES: tl.constexpr) -> None:
    """A sound kernel without scales. The slices of split-K take the steps in turn. N and K are whole tiles."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for step in range(tl.program_id(2), k // 64, SLICES):
        ks = step * 64 + tl.arange(0, 64)
        x = tl.load(a + rows[:, None] * k + ks[None, :], rows[:, None] < m, 0.0)
        total = tl.dot(x, tl.load(b + columns[None, :] * k + ks[:, None]), total)
    if SLICES == 1:
        tl.store(out + rows[:, None] * n + columns[None, :], total, rows[:, None] < m)
    else:
        tl.atomic_add(out + rows[:, None] * n + columns[None, :], total, rows[:, None] < m)


@triton.jit
def block_gemm(
    a: tl.tensor, b: tl.tensor, a_scale: tl.tensor, b_scale: tl.tensor, out: tl.tensor,
    m: int, n: int, k: int, FAULT: tl.constexpr,
) -> None:  # fmt: skip
    """FP8 with a scale per 1 x 128 of A and per 128 x 128 of B."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)
    groups = tl.cdiv(k, 128)
    steps = k // 128 if FAULT == "k_tail" else groups
    total = tl.zeros((64, 32), tl.float32)
    for step in range(steps):
        ks = step * 128 + tl.arange(0, 128)
        x = tl.load(a + rows[:, None] * k + ks[None, :], (rows[:, None] < m) & (ks[None, :] < k), 0.0)
        w = tl.load(b + columns[None, :] * k + ks[:, None], (columns[None, :] < n) & (ks[:, None] < k), 0.0)
        scale_at = step * m + rows if FAULT == "scales_transposed" else rows * groups + step
        x_scale = tl.load(a_scale + scale_at, rows < m, 0.0)
        w_scale = tl.load(b_scale + columns // 128 * groups + step, columns < n, 0.0)
        total += tl.dot(x, w) * x_scale[:, None] * w_scale[None, :]
    if FAULT == "truncated":
        total = (total.to(tl.int32, bitcast=True) >> 16 << 16).to(tl.float32, bitcast=True)
    tl.store(out + rows[:, None] * n + columns[None, :], total, (rows[:, None] < m) & (columns[None, :] < n))


@triton.jit
def w4a16_gemm(
    a: tl.tensor, b: tl.tensor, scale: tl.tensor, zero: tl.tensor, out: tl.tensor,
    n: int, k: int, FAULT: tl.constexpr,
) -> None:  # fmt: skip
    """f16 activations by uint4 weights with a scale and a zero point per 128. Shapes are whole tiles."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)
    total = tl.zeros((64, 32), tl.float32)
    for step in range(k // 128):
        ks = step * 128 + tl.arange(0, 128)
        x = tl.load(a + rows[:, None] * k + ks[None, :])
        packed = tl.load(b + columns[None, :] * (k // 2) + ks[:, None] // 2).to(tl.int32)
        nibble = 1 - ks % 2 if FAULT == "nibble_order" else ks % 2
        zeros = tl.load(zero + columns * (k // 128) + step).to(tl.int32)
        if FAULT == "zero_point":
            zeros += 1
        steps = ((packed >> (nibble[:, None] * 4)) & 15) - zeros[None, :]
        w = steps.to(tl.float32) * tl.load(scale + columns * (k // 128) + step)[None, :]
        total += tl.dot(x, w.to(tl.float16))
    tl.store(out + rows[:, None] * n + columns[None, :], total)


@triton.jit
def quantize_rows(x: tl.tensor, codes: tl.tensor, scales: tl.tensor, FAULT: tl.constexpr) -> None:
    """int8 with a scale per row of 256."""
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + at)
    scale = tl.math.div_rn(tl.max(tl.abs(values)), 127.0)
    scaled = tl.math.div_rn(values, scale)
    if FAULT != "truncated":
        scaled = tl.extra.cuda.libdevice.rint(scaled)
    tl.store(codes + at, scaled.to(tl.int8))
    tl.store(scales + tl.program_id(0), scale)


def uneven(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns, device="cuda") * (0.5 + torch.rand(rows, 1, device="cuda"))


def to_fp8(x: torch.Tensor, block_rows: int, block_columns: int) -> tuple[torch.Tensor, torch.Tensor]:
    block = (block_rows, block_columns)
    scale = torch.nn.functional.max_pool2d(x.abs()[None], block, ceil_mode=True)[0] / 448
    spread = scale.repeat_interleave(block_rows, 0).repeat_interleave(block_columns, 1)
    return (x / spread[: x.shape[0], : x.shape[1]]).clamp(-448, 448).to(FP8), scale.contiguous()


def scaled_mm(m: int, n: int, k: int, per_row: bool) -> Job:
    a, a_scale = to_fp8(uneven(m, k), 1 if per_row else m, k)
    b, b_scale = to_fp8(uneven(n, k), 1 if per_row else n, k)

    def run(name: str, dtype: torch.dtype, fast: bool) -> dict[str, torch.Tensor]:
        return {name: torch._scaled_mm(a, b.t(), a_scale, b_scale.t(), out_dtype=dtype, use_fast_accum=fast)}

    kernels: Kernels = {}
    for label, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
        for mode, fast in (("fast", True), ("promoted", False)):
            kernels[f"{mode}_{label}"] = partial(run, f"out_{mode}_{label}", dtype, fast)
    return {"a": a, "a_scale": a_scale, "b": b, "b_scale": b_scale}, kernels


def block_scaled(m: int, n: int, k: int) -> Job:
    a, a_scale = to_fp8(uneven(m, k), 1, GROUP)
    b, b_scale = to_fp8(uneven(n, k), min(GROUP, n), GROUP)

    def run(fault: str) -> dict[str, torch.Tensor]:
        out = torch.zeros(m, n, dtype=torch.bfloat16, device="cuda")
        grid = (triton.cdiv(m, 64), n // 32 if fault == "short_grid" else triton.cdiv(n, 32))
        block_gemm[grid](a, b, a_scale, b_scale, out, m, n, k, fault)
        return {f"out_{fault}": out}

    faults = ("correct", "scales_transposed", "k_tail", "short_grid", "truncated")
    return {"a": a, "a_scale": a_scale, "b": b, "b_scale": b_scale}, {fault: partial(run, fault) for fault in faults}


def weight_only(m: int, n: int, k: int) -> Job:
    a = uneven(m, k).half()
    groups = uneven(n, k).view(n, k // GROUP, GROUP)
    scale = (groups.amax(2) - groups.amin(2)) / 15
    zero = (-groups.amin(2) / scale).round()
    codes = ((groups / scale[..., None]).round() + zero[..., None]).clamp(0, 15).to(torch.uint8).view(n, k)
    b = (codes[:, 0::2] | (codes[:, 1::2] << 4)).contiguous()
    zero = zero.to(torch.uint8)

    def run(fault: str) -> dict[str, torch.Tensor]:
        out = torch.zeros(m, n, dtype=torch.float16, device="cuda")
        w4a16_gemm[(m // 64, n // 32)](a, b, scale, zero, out, n, k, fault)
        return {f"out_{fault}": out}

    faults = ("correct", "nibble_order", "zero_point")
    return {"a": a, "b": b, "b_scale": scale, "b_zero_point": zero}, {fault: partial(run, fault) for fault in faults}


def row_quantizer(rows: int) -> Job:
    x = uneven(rows, 256)

    def run(fault: str) -> dict[str, torch.Tensor]:
        codes = torch.zeros(rows, 256, dtype=torch.int8, device="cuda")
        scales = torch.zeros(rows, 1, device="cuda")
        quantize_rows[(rows,)](x, codes, scales, fault)
        return {f"out_{fault}": codes, f"out_{fault}_scale": scales}

    return {"x": x}, {fault: partial(run, fault) for fault in ("correct", "truncated")}


JOBS: dict[str, Callable[[], Job]] = {
    "scaled-mm-tensor": partial(scaled_mm, 512, 512, 4096, False),
    "scaled-mm-row": partial(scaled_mm, 512, 512, 4096, True),
    "scaled-mm-small": partial(scaled_mm, 32, 32, 512, False),
    "triton-block": partial(block_scaled, 512, 528, 1088),
    "triton-block-small": partial(block_scaled, 64, 48, 320),
    "triton-w4a16": partial(weight_only, 128, 256, 1024),
    "triton-quantize": partial(row_quantizer, 64),
}


def record(name: str, job: Callable[[], Job], folder: Path) -> bool:
    """Saves whatever ran: one kernel that fails to compile must not cost the others."""
    tensors, kernels = job()
    complete = True
    for label, kernel in kernels.items():
        try:
            tensors.update({key: value.cpu() for key, value in kernel().items()})
        except Exception:
            complete = False
            print(f"{name}: {label} failed\n{traceback.format_exc(limit=-1)[-600:]}", file=sys.stderr)
    origin = f"{torch.cuda.get_device_name()}, torch {torch.__version__}, triton {triton.__version__}"
    on_host = {key: value.cpu().contiguous() for key, value in tensors.items()}
    save_file(on_host, folder / f"{name}.safetensors", {"origin": origin})
    print(f"{name}: {', '.join(on_host)} ({origin})")
    return complete


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    return 0 if all([record(name, job, folder) for name, job in JOBS.items()]) else 1


if __name__ == "__main__":
    sys.exit(main())
