"""Checks that `fewbits analyze` agrees with torchao on real models, per tensor and preset, to 0.01 dB.

Usage: python tools/checks/analyze_against_torchao.py [MODEL...]
Needs tools/fixtures/requirements.txt. The models are downloaded into the Hugging Face cache.
"""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from command import fewbits, model_folder
from safetensors.torch import load_file
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale
from torchao.quantization import Float8Tensor, Int8Tensor, PerRow, PerTensor

MODELS = ["distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"]
TOLERANCE_DB = 0.01
CONV1D = ("c_attn.weight", "c_fc.weight", "c_proj.weight")

PRESETS: dict[str, Callable[[torch.Tensor], Any]] = {
    "torchao:mxfp8": lambda x: MXTensor.to_mx(x, torch.float8_e4m3fn, 32),
    "torchao:mxfp4": lambda x: MXTensor.to_mx(x, torch.float4_e2m1fn_x2, 32),
    "torchao:nvfp4": lambda x: NVFP4Tensor.to_nvfp4(x, per_tensor_scale=per_tensor_amax_to_scale(x.abs().max())),
    "torchao:fp8-row": lambda x: Float8Tensor.from_hp(x, granularity=PerRow()),
    "torchao:fp8-tensor": lambda x: Float8Tensor.from_hp(x, granularity=PerTensor()),
    "torchao:int8-row": lambda x: Int8Tensor.from_hp(x, granularity=PerRow()),
}


def sqnr_db(reference: torch.Tensor, test: torch.Tensor) -> float:
    exact = reference.double()
    return float(20 * torch.log10(exact.norm() / (exact - test.double()).norm()))


def torchao_results(folder: Path) -> dict[tuple[str, str], float]:
    results = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        if tensor.is_floating_point() and tensor.ndim >= 2:
            rows = (tensor.T if name.endswith(CONV1D) else tensor.reshape(-1, tensor.shape[-1])).contiguous()
            for preset, quantize in PRESETS.items():
                results[name, preset] = sqnr_db(rows, quantize(rows).dequantize(torch.float32))
    return results


def gap(ours: float, theirs: float) -> float:
    if math.isfinite(ours) and math.isfinite(theirs):
        return abs(ours - theirs)
    return 0 if str(ours) == str(theirs) else math.inf


def agrees(model: str) -> bool:
    folder = model_folder(model)
    report = fewbits("analyze", folder, "--schemes", ",".join(PRESETS))
    ours = {(row["tensor"], row["scheme"]): float(row["sqnr_db"]) for row in report["results"]}
    theirs = torchao_results(folder)
    if not theirs or ours.keys() != theirs.keys():
        print(f"{model}: only one side measured {sorted(ours.keys() ^ theirs.keys())}")
        return False
    gaps = {key: gap(ours[key], theirs[key]) for key in theirs}
    for key in (key for key in gaps if gaps[key] > TOLERANCE_DB):
        print(f"{model} {key}: fewbits {ours[key]} dB, torchao {theirs[key]} dB")
    print(f"{model}: {len(gaps)} results, largest difference {max(gaps.values()):.1e} dB")
    return max(gaps.values()) <= TOLERANCE_DB


if __name__ == "__main__":
    verdicts = [agrees(model) for model in sys.argv[1:] or MODELS]
    sys.exit(0 if all(verdicts) else 1)
