"""Records what shipped GEMM kernels give, so that the tests can show that none is blamed.

Usage: python tools/shipped_kernels.py FILE [SIDE]    (needs PyTorch; on a Hopper GPU Triton, and on a CPU torchao)

Each kernel runs at its full size, which decides how it sums, and SIDE x SIDE results are kept (default: 32).
A tensor's name is `KERNEL A B DATA MxNxK`, and then the group ends, if any.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import torch
from safetensors.torch import save_file
from seeded_operands import DEVICE, Operand, noise, operand

Kernel = Callable[[Operand, Operand], torch.Tensor]
BF16, F32 = torch.bfloat16, torch.float32
DATA = ("signed", "positive", "outliers", "real")
GPU_SHAPES = (
    (1, 4096, 4096), (128, 128, 64), (16, 4096, 28672), (2048, 2048, 28672), (64, 256, 8192),
    (1, 1024, 53248), (1024, 2048, 1024), (2048, 2048, 53248), (48, 128, 14336),
)  # fmt: skip
CPU_SHAPES = ((1, 256, 4096), (64, 64, 64), (16, 128, 28672), (128, 128, 8192), (2, 64, 53248))
FP8_TENSOR, FP8_ROW, FP8_GROUP, FP8_BLOCK = (f"e4m3fn/{x}" for x in ("tensor", "row", "group=128", "block=128x128"))
INT4 = "uint4/group=128/zero=float/scale-format=bf16"


def matmul(a: Operand, b: Operand, reduced: bool = False, tf32: bool = False, wide: bool = False) -> torch.Tensor:
    """PyTorch's default is `reduced`, which lets cuBLAS keep the sums of split-K in 16 bits."""
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = reduced
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = reduced
    torch.backends.cuda.matmul.allow_tf32 = tf32
    return torch.mm(a.codes, b.codes.T, out_dtype=F32) if wide else a.codes @ b.codes.T


def linear(a: Operand, b: Operand) -> torch.Tensor:
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    return torch.nn.functional.linear(a.codes, b.codes, noise(1001, 1, len(b.codes))[0].to(BF16))


def scaled_mm(a: Operand, b: Operand, dtype: torch.dtype, fast: bool) -> torch.Tensor:
    a_scales = a.scales.T.contiguous().T if a.scales.shape[1] > 1 else a.scales
    return torch._scaled_mm(a.codes, b.codes.T, a_scales, b.scales.T, out_dtype=dtype, use_fast_accum=fast)


def int_mm(a: Operand, b: Operand) -> torch.Tensor:
    return torch._int_mm(a.codes, b.codes.T)


def tinygemm(a: Operand, b: Operand) -> torch.Tensor:
    both = torch.stack([b.scales.T, b.zeros.T], 2).contiguous()
    if DEVICE == "cpu":
        packed = torch._convert_weight_to_int4pack_for_cpu(b.codes.int(), 1)
        return torch._weight_int4pack_mm_for_cpu(a.codes, packed, 128, both)
    packed = torch._convert_weight_to_int4pack(b.codes[:, ::2] << 4 | b.codes[:, 1::2], 8)
    return torch._weight_int4pack_mm(a.codes, packed, 128, both)


def torchao_int8(a: Operand, b: Operand) -> torch.Tensor:
    from torchao.quantization import Int8Tensor

    return torch.nn.functional.linear(a.codes, Int8Tensor(b.codes, b.scales, [1, b.codes.shape[1]], BF16))


def triton_gemm(a: Operand, b: Operand, dtype: torch.dtype, slices: int = 1, scaled: bool = False) -> torch.Tensor:
    from broken_kernels import block_gemm, plain_gemm

    (m, k), n = a.codes.shape, len(b.codes)
    out = torch.zeros(m, n, dtype=dtype, device=DEVICE)
    if scaled:
        block_gemm[(-(-m // 64), n // 32)](a.codes, b.codes, a.scales, b.scales, out, m, n, k, "correct")
    else:
        plain_gemm[(-(-m // 64), n // 64, slices)](a.codes, b.codes, out, m, n, k, slices)
    return out


def kernels() -> Iterator[tuple[str, str, str, Kernel]]:
    if DEVICE == "cpu":
        for name in ("f32", "bf16", "f16"):
            yield "mm", name, name, matmul
        yield "torchao-int8", "bf16", "int8/row", torchao_int8
        yield "int8pack", "bf16", "int8/row/scale-format=bf16", int8pack
    else:
        for name in ("bf16", "f16"):
            yield "cublas", name, name, matmul
            yield "cublas-default", name, name, partial(matmul, reduced=True)
            yield "cublas-to-f32", name, name, partial(matmul, wide=True)
        yield "cublas", "f32", "f32", matmul
        yield "cublas-tf32", "f32", "f32", partial(matmul, tf32=True)
        for label, fast in (("scaled-mm", False), ("scaled-mm-fast", True)):
            yield label, FP8_TENSOR, FP8_TENSOR, partial(scaled_mm, dtype=F32, fast=fast)
            yield label, "e5m2/tensor", FP8_TENSOR, partial(scaled_mm, dtype=BF16, fast=fast)
            yield label, FP8_ROW, FP8_ROW, partial(scaled_mm, dtype=BF16, fast=fast)
        yield "scaled-mm", FP8_GROUP, FP8_BLOCK, partial(scaled_mm, dtype=BF16, fast=False)
        yield "triton", "bf16", "bf16", partial(triton_gemm, dtype=BF16)
        yield "triton-split", "f16", "f16", partial(triton_gemm, dtype=F32, slices=5)
        yield "triton-tf32", "f32", "f32", partial(triton_gemm, dtype=F32)
        yield "triton", "e4m3fn", "e4m3fn", partial(triton_gemm, dtype=F32)
        yield "triton", FP8_GROUP, FP8_BLOCK, partial(triton_gemm, dtype=F32, scaled=True)
    yield "linear-bias", "bf16", "bf16", linear
    yield "int-mm", "int8", "int8", int_mm
    yield "tinygemm", "bf16", INT4, tinygemm


def int8pack(a: Operand, b: Operand) -> torch.Tensor:
    return torch._weight_int8pack_mm(a.codes, b.codes, b.scales[:, 0])


def plain(kernel: Kernel, a: str, b: str, data: str, shape: tuple[int, int, int], side: int) -> torch.Tensor:
    m, n, k = shape
    rows = min(m, side, 16 if data == "real" else side)
    return kernel(operand(a, data, 0, m, k), operand(b, data, 1, n, k))[:rows, : side * side // rows][:, : 8 * side]


def grouped(
    scheme: str, fast: bool, data: str, shape: tuple[int, int, int], ends: list[int], side: int
) -> torch.Tensor:
    """The groups cut K if they end there. Then each has the same scales, and the result has a matrix for each."""
    m, n, k = shape
    a, offs = operand(scheme, data, 0, m, k), torch.tensor(ends, dtype=torch.int32, device=DEVICE)
    cuts_k = ends[-1] == k
    experts = [operand(scheme, data, 1 + (0 if cuts_k else e), n, k) for e in range(len(ends))]
    b = experts[0].codes if cuts_k else torch.stack([each.codes for each in experts])
    if scheme == "bf16":
        out = torch._grouped_mm(a.codes, b.mT, offs)
    else:
        b_scales = torch.stack([each.scales[:, 0] for each in experts])
        scales = (a.scales[:, 0].repeat(len(ends)), b_scales.flatten()) if cuts_k else (a.scales[:, 0], b_scales)
        out = torch._scaled_grouped_mm(a.codes, b.mT, *scales, offs, out_dtype=BF16, use_fast_accum=fast)
    return out[:, : side // 2, : side // 2] if cuts_k else out[:, :side]


def jobs(side: int) -> Iterator[tuple[str, Callable[[], torch.Tensor]]]:
    """The kinds of data take turns, so that each kernel and each shape meets all of them."""
    turns = cycle(DATA)
    for label, a, b, kernel in kernels():
        for shape in CPU_SHAPES if DEVICE == "cpu" else GPU_SHAPES:
            for data in DATA if label == "cublas-to-f32" and a == "bf16" else (next(turns),):
                yield (
                    f"{label} {a} {b} {data} {'x'.join(map(str, shape))}",
                    partial(plain, kernel, a, b, data, shape, side),
                )
    for label, scheme, fast in (
        ("grouped-mm", "bf16", False), ("scaled-grouped-mm", FP8_ROW, False), ("scaled-grouped-mm-fast", FP8_ROW, True),
    ) if DEVICE == "cuda" else ():  # fmt: skip
        for shape, ends in (
            ((40, 256, 512), [5, 5, 6, 40]), ((48, 1024, 7168), [16, 48, 48]), ((24, 128, 28672), [0, 7, 24]),
            ((128, 128, 1024), [48, 48, 1024]), ((256, 256, 8192), [4112, 8192]),
        ):  # fmt: skip
            data = next(turns)
            name = f"{label} {scheme} {scheme} {data} {'x'.join(map(str, shape))} {','.join(map(str, ends))}"
            yield name, partial(grouped, scheme, fast, data, shape, ends, side)


def main() -> int:
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        return 2
    outputs = {}
    for name, job in jobs(int(sys.argv[2]) if len(sys.argv) == 3 else 32):
        try:
            outputs[name] = job().cpu().contiguous().clone()
        except Exception as refusal:  # A kernel that does not take one shape must not cost the others.
            print(f"not recorded, {name}: {str(refusal)[:100]}", file=sys.stderr)
    machine = torch.cuda.get_device_name() if DEVICE == "cuda" else torch.backends.cpu.get_cpu_capability()
    save_file(outputs, sys.argv[1], {"origin": f"{machine}, torch {torch.__version__}"})
    print(f"{len(outputs)} outputs from {machine}, torch {torch.__version__}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
