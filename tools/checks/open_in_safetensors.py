"""Checks that Python's safetensors opens the stored layout, and that its page in the docs suffices to decode it.

Usage: python tools/checks/open_in_safetensors.py
Needs tools/fixtures/requirements.txt. It decodes the committed files of version 1, and requires both their committed
values and those of `fewbits dequantize`. A new file's values are recorded from this decoding; none is ever rewritten.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch
from command import LAUNCHER, fewbits
from safetensors import safe_open
from safetensors.torch import load_file

FOLDER = LAUNCHER.parent / "checkpoints/src/test/resources/fixtures/stored-layout-1"
WHOLE = 1000


def table(dtype: Any, bits: int = 8) -> np.ndarray:
    return np.arange(1 << bits).astype(f"u{(bits + 7) // 8}").view(dtype).astype(np.float32)


FP4, INT4, UINT4 = table(ml_dtypes.float4_e2m1fn, 4), table(ml_dtypes.int4, 4), table(np.uint8, 4)
# For each scheme, the value of every code and the extent of a block.
SCHEMES = {
    "e4m3fnuz/tensor": (table(ml_dtypes.float8_e4m3fnuz), WHOLE, WHOLE),
    "e4m3fn/row": (table(ml_dtypes.float8_e4m3fn), 1, WHOLE),
    "e5m2/block=2x16": (table(ml_dtypes.float8_e5m2), 2, 16),
    "e5m2fnuz/token": (table(ml_dtypes.float8_e5m2fnuz), 1, WHOLE),
    "int8/column": (table(np.int8), WHOLE, 1),
    "uint8/row/asym": (table(np.uint8), 1, WHOLE),
    "int4/group=32/asym": (INT4, 1, 32),
    "int4/group=32/zero=float": (INT4, 1, 32),
    "uint4/group=32/zero=float/scale-format=bf16": (UINT4 - 8, 1, 32),
    "int3/group=8/scale-format=f16": (np.array([0, 1, 2, 3, -4, -3, -2, -1], np.float32), 1, 8),
    "uint4b8/group=16": (UINT4 - 8, 1, 16),
    "int4/tensor": (INT4, WHOLE, WHOLE),
    "e3m4/row": (table(ml_dtypes.float8_e3m4), 1, WHOLE),
    "f16/row": (table(np.float16, 16), 1, WHOLE),
    "mxfp8": (table(ml_dtypes.float8_e4m3fn), 1, 32),
    "mxfp6-e3m2": (table(ml_dtypes.float6_e3m2fn, 6), 1, 32),
    "mxfp4": (FP4, 1, 32),
    "mxfp4/axis=0": (FP4, 32, 1),
    "mxint8": (table(np.int8) / 64, 1, 32),
    "nvfp4": (FP4, 1, 16),
    "nvfp4/tensor-scale=divide": (FP4, 1, 16),
    "torchao:int8-row": (table(np.int8), 1, WHOLE),
    "uint4/group=16/asym": (UINT4, 1, 16),
}


def decode(file: Path) -> np.ndarray:
    stored = load_file(file)
    with safe_open(file, "pt") as opened:
        scheme, shape = opened.metadata()["fewbits.scheme.w"], json.loads(opened.metadata()["fewbits.shape.w"])
    values, block_rows, block_columns = SCHEMES[scheme]
    bits = len(values).bit_length() - 1
    rows, columns = int(np.prod(shape[:-1])), shape[-1] if shape else 1
    stream = np.unpackbits(stored["w"].view(torch.uint8).numpy().reshape(rows, -1), axis=1, bitorder="little")
    elements = values[stream[:, : columns * bits].reshape(rows, columns, bits) @ (1 << np.arange(bits))]
    groups = stored["w_group_index"].numpy() if "w_group_index" in stored else np.arange(columns) // block_columns

    def spread(per_block: torch.Tensor) -> np.ndarray:
        grid = per_block.float().numpy().reshape(-(-rows // block_rows), -1)
        return grid[np.arange(rows) // block_rows][:, groups]

    inner, outer = stored["w_scale"].float(), stored.get("w_tensor_scale", 1)
    scale = spread(inner / outer if scheme.endswith("divide") else inner * outer)
    zero = spread(stored["w_zero_point"]) if "w_zero_point" in stored else 0
    return (elements * scale + zero if "zero=float" in scheme else (elements - zero) * scale).reshape(shape)


def agrees(file: Path, scratch: Path) -> bool:
    decoded, recorded = decode(file), file.with_suffix(".npy")
    if not recorded.exists():
        np.save(recorded, decoded)
    fewbits("dequantize", file, "-o", scratch / file.name)
    ours = load_file(scratch / file.name)["w"].numpy()
    equal = decoded.tobytes() == np.load(recorded).tobytes() == ours.tobytes()
    print(f"{file.name}: {'equal' if equal else 'DIFFERENT'}")
    return equal


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [agrees(file, Path(folder)) for file in sorted(FOLDER.glob("*.safetensors"))]
    sys.exit(0 if verdicts and all(verdicts) else 1)
