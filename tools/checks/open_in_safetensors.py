"""Checks that Python's safetensors opens the stored layout, and that docs/stored-layout.md suffices to decode it.

Usage: python tools/checks/open_in_safetensors.py
Needs tools/fixtures/requirements.txt.
"""

import json
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
from command import fewbits
from safetensors import safe_open
from safetensors.torch import load_file, save_file

ROWS, COLUMNS = 5, 67
# The elements' type and width, and the extent of a block.
SCHEMES = {
    "e4m3fnuz/tensor": (ml_dtypes.float8_e4m3fnuz, 8, ROWS, COLUMNS),
    "e5m2/block=2x16": (ml_dtypes.float8_e5m2, 8, 2, 16),
    "int8/column": (np.int8, 8, ROWS, 1),
    "int4/group=32/asym": (ml_dtypes.int4, 4, 1, 32),
    "mxfp6-e3m2": (ml_dtypes.float6_e3m2fn, 6, 1, 32),
    "mxfp4": (ml_dtypes.float4_e2m1fn, 4, 1, 32),
    "nvfp4": (ml_dtypes.float4_e2m1fn, 4, 1, 16),
}


def decode(file: Path, scheme: str) -> np.ndarray:
    element, bits, block_rows, block_columns = SCHEMES[scheme]
    stored = load_file(file)
    with safe_open(file, "pt") as opened:
        rows, columns = json.loads(opened.metadata()["fewbits.shape.w"])
    stream = np.unpackbits(stored["w"].view(torch.uint8).numpy(), axis=1, bitorder="little")
    fields = stream[:, : columns * bits].reshape(rows, columns, bits)
    codes = np.packbits(fields, axis=2, bitorder="little")[..., 0].view(element).astype(np.float32)

    def spread(per_block: torch.Tensor) -> np.ndarray:
        return per_block.float().numpy().repeat(block_rows, 0).repeat(block_columns, 1)[:rows, :columns]

    zero = spread(stored["w_zero_point"]) if "w_zero_point" in stored else 0
    return (codes - zero) * spread(stored["w_scale"].float() * stored.get("w_tensor_scale", 1))


def agrees(folder: Path, scheme: str) -> bool:
    quantized, plain = folder / "quantized.safetensors", folder / "plain.safetensors"
    fewbits("quantize", folder / "w.safetensors", "--scheme", scheme, "-o", quantized, "--force")
    fewbits("dequantize", quantized, "-o", plain, "--force")
    equal = np.array_equal(decode(quantized, scheme), load_file(plain)["w"].numpy())
    print(f"{scheme}: {'equal' if equal else 'DIFFERENT'}")
    return equal


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        torch.manual_seed(0)
        save_file({"w": torch.randn(ROWS, COLUMNS)}, Path(scratch, "w.safetensors"))
        verdicts = [agrees(Path(scratch), scheme) for scheme in SCHEMES]
    sys.exit(0 if all(verdicts) else 1)
