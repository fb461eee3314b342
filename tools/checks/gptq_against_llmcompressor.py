"""Has fewbits and llm-compressor each quantize SmolLM2 with GPTQ on the same tokens, and compares their KL.

Usage: python tools/checks/gptq_against_llmcompressor.py
Needs tools/fixtures/requirements-gptq.txt.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from command import fewbits, model_folder
from datasets import Dataset
from evaluate_in_transformers import LAYOUT, SMOL, tokens_of
from llmcompressor import oneshot
from llmcompressor.modifiers.quantization import GPTQModifier
from transformers import AutoModelForCausalLM

INT4 = {"num_bits": 4, "type": "int", "symmetric": True, "strategy": "group", "group_size": 64}


def quantize_with_peer(source: Path, tokens: torch.Tensor, out: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    oneshot(
        model=model,
        dataset=Dataset.from_dict({"input_ids": tokens.tolist(), "attention_mask": torch.ones_like(tokens).tolist()}),
        recipe=GPTQModifier(config_groups={"all": {"targets": ["Linear"], "weights": INT4}}, ignore=["lm_head"]),
        num_calibration_samples=len(tokens),
        max_seq_length=tokens.shape[1],
    )
    model.save_pretrained(out, save_compressed=True)


if __name__ == "__main__":
    original = model_folder(SMOL)
    calibration = tokens_of(original, "calibration", 8)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, ids = Path(folder, "fewbits"), Path(folder, "llm-compressor"), Path(folder, "tokens.npy")
        np.save(ids, calibration.numpy())
        quantize_with_peer(original, calibration, theirs)
        fewbits(
            "quantize", original, "--scheme=int4/group=64", "--method=gptq", LAYOUT, "--calibration", ids, "-o", ours
        )
        results = fewbits("evaluate", original, "--quantized", ours, "--quantized", theirs)["results"]
    for result in results:
        print(f"{Path(result['scheme']).name}: KL {result['kl']:.4f} ± {result['kl_error']:.4f}")
    sys.exit(0 if results[0]["kl"] <= results[1]["kl"] else 1)
