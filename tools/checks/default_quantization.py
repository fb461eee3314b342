"""Checks in PyTorch that `fewbits quantize` with default options leaves real models working.

Usage: python tools/checks/default_quantization.py
Needs tools/fixtures/requirements.txt. The models are downloaded.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import timm
import torch
from command import LAUNCHER, fewbits, model_folder
from transformers import AutoModelForCausalLM, AutoTokenizer


def perplexity_ratio(original: Path, plain: Path) -> float:
    text = LAUNCHER.with_name("LICENSE").read_text()
    tokens = AutoTokenizer.from_pretrained(original)(" ".join(text.split()), return_tensors="pt").input_ids[:, :512]
    models = (AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32) for folder in (original, plain))
    before, after = (model(tokens, labels=tokens).loss.exp().item() for model in models)
    print(f"perplexity {before:.2f} becomes {after:.2f}")
    return after / before


def logit_error(original: Path, plain: Path) -> float:
    torch.manual_seed(0)
    images = torch.nn.functional.interpolate(torch.randn(16, 3, 14, 14), size=224, mode="bicubic")
    before, after = (
        timm.create_model(f"local-dir:{folder}", pretrained=True).eval()(images) for folder in (original, plain)
    )
    error = ((after - before).norm() / (before - before.mean()).norm()).item()
    print(f"relative error of the logits {error:.3f}")
    return error


def holds(model: str, scheme: str, measure: Callable[[Path, Path], float], limit: float) -> bool:
    print(f"{model} in {scheme}: ", end="")
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        fewbits("quantize", f"hf:{model}", "--scheme", scheme, "-o", Path(scratch, "small"))
        fewbits("dequantize", Path(scratch, "small"), "-o", Path(scratch, "plain"))
        return measure(model_folder(model), Path(scratch, "plain")) < limit


if __name__ == "__main__":
    verdicts = [
        holds("openai-community/gpt2", "nvfp4", perplexity_ratio, 1.5),
        holds("HuggingFaceTB/SmolLM2-135M-Instruct", "nvfp4", perplexity_ratio, 1.5),
        holds("timm/resnet18.a1_in1k", "int8/row", logit_error, 0.1),
    ]
    sys.exit(0 if all(verdicts) else 1)
