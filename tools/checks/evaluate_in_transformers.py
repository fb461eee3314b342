"""Holds `evaluate` against transformers in f32, on real models and on checkpoints that fewbits calibrated.

Usage: python tools/checks/evaluate_in_transformers.py [plain] [planned] [static]
Needs tools/fixtures/requirements.txt, and downloads SmolLM2-135M-Instruct and GPT-2.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from command import LAUNCHER, fewbits, model_folder
from transformers import AutoModelForCausalLM, AutoTokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = LAUNCHER.parent / "models/src/main/resources/dev/fewbits/models"
LAYOUT = "--layout=compressed-tensors"
STATIC = ["e4m3fn/tensor --static-activations", "nvfp4 --static-activations", "int8/row --kv-scheme e4m3fn/tensor"]


def tokens_of(model: Path, part: str, sequences: int) -> torch.Tensor:
    ids = AutoTokenizer.from_pretrained(model)((TEXTS / f"{part}.txt").read_text("utf-8"))["input_ids"]
    return torch.tensor(ids[: sequences * 512]).reshape(sequences, 512)


def log_chances(model: Path, tokens: torch.Tensor, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    with torch.no_grad():
        return AutoModelForCausalLM.from_pretrained(model, dtype=dtype)(tokens).logits.float().log_softmax(-1)


def agrees(what: str, ours: float, theirs: float, tolerance: float) -> bool:
    print(f"{what}: fewbits {ours:.7g}, transformers {theirs:.7g}")
    return math.isclose(ours, theirs, rel_tol=tolerance)


def plain(scratch: Path) -> list[bool]:
    verdicts = []
    for name in (SMOL, "openai-community/gpt2"):
        model = model_folder(name)
        tokens = tokens_of(model, "evaluation", 1)
        np.save(scratch / "tokens.npy", tokens.numpy())
        ours = fewbits("evaluate", model, "--schemes", "none", "--tokens", scratch / "tokens.npy")
        surprises = -log_chances(model, tokens)[:, :-1].gather(-1, tokens[:, 1:, None]).double()
        verdicts.append(
            agrees(f"{name}, perplexity", ours["baseline"]["perplexity"], surprises.mean().exp().item(), 1e-4)
        )
    return verdicts


def same_kl(what: str, quantized: Path, tolerance: float, dtype: torch.dtype = torch.float32) -> bool:
    model = model_folder(SMOL)
    tokens = tokens_of(model, "evaluation", 2)
    np.save(quantized.with_suffix(".npy"), tokens.numpy())
    ours = fewbits("evaluate", model, "--quantized", quantized, "--tokens", quantized.with_suffix(".npy"))
    before, after = log_chances(model, tokens), log_chances(quantized, tokens, dtype)
    theirs = (before.exp() * (before - after)).sum(-1).double().mean().item()
    return agrees(f"{what}, KL", ours["results"][0]["kl"], theirs, tolerance)


def planned(scratch: Path) -> list[bool]:
    model, plan = model_folder(SMOL), scratch / "plan.json"
    fewbits("analyze", model, "--budget", "5", LAYOUT, "--plan", plan)
    fewbits("quantize", model, "--plan", plan, "--method", "gptq", LAYOUT, "-o", scratch / "planned")
    return [same_kl("5 bits with GPTQ", scratch / "planned", 1e-3)]


def static(scratch: Path) -> list[bool]:
    """A last bit can round an activation the other way, so these agree only within the KL's standard error or so."""
    model, verdicts = model_folder(SMOL), []
    np.save(scratch / "calibration.npy", tokens_of(model, "calibration", 2).numpy())
    for number, options in enumerate(STATIC):
        out = scratch / f"static{number}"
        calibration = f"--calibration={scratch}/calibration.npy"
        fewbits("quantize", model, "--scheme", *options.split(), LAYOUT, calibration, "-o", out)
        # compressed-tensors unpacks NVFP4 to bf16 whatever the model's type.
        verdicts.append(same_kl(options, out, 0.08, torch.bfloat16 if "nvfp4" in options else torch.float32))
    return verdicts


if __name__ == "__main__":
    checks = {check.__name__: check for check in (plain, planned, static)}
    with tempfile.TemporaryDirectory() as folder:
        results = [verdict for name in sys.argv[1:] or checks for verdict in checks[name](Path(folder))]
    sys.exit(0 if all(results) else 1)
