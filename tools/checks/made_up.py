"""Safetensors files of any size, written without holding them."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

ITEM_BYTES = {"F32": 4, "BF16": 2, "F8_E4M3": 1}


def write_header(file: Path, header: bytes, data_bytes: int = 0) -> Path:
    """The data are zeros, which take no room on most file systems."""
    file.write_bytes(len(header).to_bytes(8, "little") + header)
    os.truncate(file, 8 + len(header) + data_bytes)
    return file


def write_tensors(file: Path, tensors: Mapping[str, tuple[str, Sequence[int]]], sparse: bool = False) -> Path:
    """Tensors by type and shape. Every byte is from 0x38 to 0x3F, which is positive and ordinary in each type.

    A sparse file has zeros in all but its F32 tensors.
    """
    header, spans, end = {}, [], 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + ITEM_BYTES[dtype] * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
        if dtype == "F32" or not sparse:
            spans.append((start, end - start))
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with write_header(file, text, end).open("r+b") as out:
        for start, size in spans:
            out.seek(8 + len(text) + start)
            out.write((b"8;>9<?:" * (size // 7 + 1))[:size])
    return file


def write_fp8(file: Path, layers: int, rows: int, columns: int, sparse: bool = False) -> Path:
    parts = {"weight": ("F8_E4M3", [rows, columns]), "weight_scale": ("F32", [rows, 1])}
    names = (f"model.layers.{i // 256}.mlp.experts.{i % 256}.down_proj" for i in range(layers))
    return write_tensors(file, {f"{name}.{part}": parts[part] for name in names for part in parts}, sparse)


def write_bf16(file: Path, layers: int, rows: int, columns: int, sparse: bool = False) -> Path:
    names = (f"model.layers.{i // 256}.mlp.experts.{i % 256}.down_proj.weight" for i in range(layers))
    return write_tensors(file, dict.fromkeys(names, ("BF16", [rows, columns])), sparse)
