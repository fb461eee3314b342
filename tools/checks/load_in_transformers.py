"""Checks that a model from `fewbits quantize --layout` loads in transformers and computes what `dequantize` says.

Usage: python tools/checks/load_in_transformers.py [SCHEME...]
Needs tools/fixtures/requirements.txt. The model is downloaded into the Hugging Face cache.
"""

import sys
import tempfile
from pathlib import Path

import torch
from command import fewbits, model_folder
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is Paris, and the capital of Italy is"
LAYOUTS = {
    "e4m3fn/tensor": "compressed-tensors",
    "e4m3fn/row": "compressed-tensors",
    "int8/row": "compressed-tensors",
    "int4/group=64": "compressed-tensors",
    "int4/group=32/asym": "compressed-tensors",
    "mxfp8": "compressed-tensors",
    "mxfp4": "compressed-tensors",
    "nvfp4": "compressed-tensors",
    "e4m3fn/block=64x64": "block-fp8",
}
# compressed-tensors unpacks these to bf16 whatever the model's type.
UNPACKED_TO_BF16 = {"mxfp8", "mxfp4", "nvfp4"}


def logits(folder: Path, dtype: torch.dtype) -> torch.Tensor:
    model, loading = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, output_loading_info=True)
    if any(loading.values()):
        raise SystemExit(f"{folder} did not load cleanly: {loading}")
    with torch.no_grad():
        return model(**AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt")).logits.double()


def agrees(original: Path, scheme: str) -> bool:
    name, dtype = ("bf16", torch.bfloat16) if scheme in UNPACKED_TO_BF16 else ("f32", torch.float32)
    with tempfile.TemporaryDirectory() as scratch:
        quantized, plain = Path(scratch, "quantized"), Path(scratch, "plain")
        layout = LAYOUTS.get(scheme, "compressed-tensors")
        layers = fewbits("quantize", original, "--scheme", scheme, "--layout", layout, "-o", quantized)["quantized"]
        fewbits("audit", quantized)
        fewbits("dequantize", quantized, "--dtype", name, "-o", plain)
        theirs, ours = logits(quantized, dtype), logits(plain, dtype)
    print(
        f"{scheme} as {layout}: {len(layers)} layers, largest difference in {name} logits {(theirs - ours).abs().max()}"
    )
    return torch.equal(theirs, ours)


if __name__ == "__main__":
    verdicts = [agrees(model_folder(MODEL), scheme) for scheme in sys.argv[1:] or LAYOUTS]
    sys.exit(0 if all(verdicts) else 1)
