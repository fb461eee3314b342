"""GEMM operands that follow from their position alone, so that a recording need not hold them.

SeededOperands.java makes the same bits. A is side 0, B is side 1, and expert e of a grouped B is side 1 + e.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file

FIXTURES = Path(__file__).resolve().parents[1] / "crosscheck/src/test/resources/fixtures/shipped"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TYPES = {
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "e4m3fn": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "int8": torch.int8,
    "uint4": torch.uint8,
}
LIMITS = {"e4m3fn": 448, "e5m2": 448, "int8": 127}


@dataclass
class Operand:
    codes: torch.Tensor
    scales: torch.Tensor
    zeros: torch.Tensor


def noise(stream: int, rows: int, columns: int) -> torch.Tensor:
    """The sum of the four 16-bit fields of SplitMix64's output, with mean 0 and deviation 1."""
    row, column = torch.arange(rows, device=DEVICE)[:, None], torch.arange(columns, device=DEVICE)
    z = ((stream << 40) + (row << 20) + column + 1) * (0x9E3779B97F4A7C15 - 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1)):
        z = (z ^ ((z >> shift) & (2 ** (64 - shift) - 1))) * factor
    total = (z & 0xFFFF) + (z >> 16 & 0xFFFF) + (z >> 32 & 0xFFFF) + (z >> 48 & 0xFFFF)
    return (total - 131070).float() * (0.8660254 / 32768)


@cache
def activations() -> torch.Tensor:
    return load_file(FIXTURES / "activations.safetensors")["gpt2"].to(DEVICE).float()


def values(data: str, side: int, rows: int, k: int) -> torch.Tensor:
    plain = noise(3 * side, rows, k)
    if data == "positive":
        return plain.abs()
    if data == "outliers":
        return plain * plain * plain / 4 if side else plain * torch.where(noise(1000, 1, k) > 2.5, 16, 0.125)
    if data == "real" and side == 0:
        real = activations()
        return real[torch.arange(rows) % real.shape[0]][:, torch.arange(k) % real.shape[1]]
    return plain


def operand(scheme: str, data: str, side: int, rows: int, k: int) -> Operand:
    """Codes that fill their format, under scales near 1/64 that have nothing to do with them."""
    name, *options = scheme.split("/")
    x = values(data, side, rows, k)
    if name == "uint4":
        x = (x * 2 + 8).round().clamp(0, 15)
    elif name in LIMITS:
        x = (x * 32).clamp(-LIMITS[name], LIMITS[name])
        x = x.round() if name == "int8" else x
    blocks = {"row": (rows, 1), "group=128": (rows, -(-k // 128)), "block=128x128": (-(-rows // 128), -(-k // 128))}
    grid = blocks.get(options[0], (1, 1)) if options else (1, 1)
    scale_type = torch.bfloat16 if "scale-format=bf16" in options else torch.float32
    scales = (noise(3 * side + 1, *grid).abs() + 0.5) / 64
    return Operand(x.to(TYPES[name]), scales.to(scale_type), (noise(3 * side + 2, *grid) / 64).to(scale_type))
