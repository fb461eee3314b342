"""Checks that each export loads in transformers and computes what `dequantize` says, or is refused.

Usage: python tools/checks/load_in_transformers.py [NAME...]
A name is an architecture of tiny_models.py, or SmolLM2, which is downloaded. Needs tools/fixtures/requirements.txt.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tiny_models
import torch
import transformers
from command import fewbits, model_folder

REAL = "SmolLM2"
COMPRESSED = "--layout compressed-tensors"
# A model that is loaded in bf16 keeps its scales in bf16.
BF16 = "scale-format=bf16"
FOR_ALL = [
    f"--scheme e4m3fn/row {COMPRESSED}",
    f"--scheme int4/group=32 {COMPRESSED}",
    "--scheme e4m3fn/block=32x32 --layout block-fp8",
]
SCHEMES = "e4m3fn/tensor e4m3fn/block=32x32 int8/row int8/tensor/asym int4/group=32/asym mxfp8 mxfp4 nvfp4"
WIDTHS = "int2/group=32/asym int3/group=32 int5/row/asym int6/group=32/asym int7/row"
FOR_SOME = [
    *(f"--scheme {scheme} {COMPRESSED}" for scheme in f"{SCHEMES} {WIDTHS}".split()),
    f"--scheme int8/row {COMPRESSED} --exclude .0.",
    f"--scheme e4m3fn/row/{BF16} {COMPRESSED} --exclude experts",
    f"--scheme e4m3fn/row {COMPRESSED} --include proj,embed_tokens",
    f"--scheme int8/row {COMPRESSED} --include proj,embed",
    f"--scheme int8/row {COMPRESSED} --include proj,lm_head",
    f"--scheme e4m3fn/row {COMPRESSED} --include role:linear,role:vision",
    f"--budget 5.5 --schemes mxfp4,nvfp4,mxfp8,int5/group=32/{BF16},e4m3fn/row/{BF16} {COMPRESSED}",
]
SOME = {REAL, "llama", "qwen2-moe", "llama4", "llava", "vit"}


def logits(name: str, folder: Path, dtype: torch.dtype) -> torch.Tensor:
    architecture = "llama" if name == REAL else name
    model, loading = tiny_models.model_class(architecture).from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    if any(loading.values()):
        raise ValueError(f"it did not load cleanly: {loading}")
    with torch.no_grad():
        return model(**tiny_models.inputs(architecture, dtype)).logits


def export(name: str, original: Path, options: list[str], scratch: Path) -> str:
    if "--budget" in options:
        fewbits("analyze", original, *options, "--plan", scratch / "plan.json")
        options = ["--plan", str(scratch / "plan.json"), *options[4:]]
    layers = fewbits("quantize", original, *options, "-o", scratch / "quantized")["quantized"]
    return f"{name} {' '.join(options)}: {len(layers)} tensors"


def outcome(name: str, original: Path, options: str) -> str:
    # compressed-tensors unpacks MX and NVFP4 to bf16 whatever the model's type, and does not cast plain experts.
    narrow = any(word in options for word in ("mxfp", "nvfp", BF16))
    dtype_name, dtype = ("bf16", torch.bfloat16) if narrow else ("f32", torch.float32)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        try:
            what = export(name, original, options.split(), scratch)
        except subprocess.CalledProcessError as refusal:
            print(f"{name} {options}: {refusal.stdout.decode().strip()}")
            return "refused" if refusal.returncode == 2 and not (scratch / "quantized").exists() else "WRONG"
        try:
            fewbits("audit", scratch / "quantized")
            fewbits("dequantize", scratch / "quantized", "--dtype", dtype_name, "-o", scratch / "plain")
            theirs, ours = logits(name, scratch / "quantized", dtype), logits(name, scratch / "plain", dtype)
        except Exception as error:
            print(f"{what}, WRONG: {error!r}")
            return "WRONG"
    verdict = "loaded" if torch.equal(theirs, ours) else "WRONG"
    print(f"{what}, {verdict}, largest difference in {dtype_name} logits {(theirs - ours).abs().max()}")
    return verdict


def stored_layout_raises(name: str, original: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        fewbits("quantize", original, "--scheme", "int8/row", "-o", Path(folder, "stored"))
        try:
            logits(name, Path(folder, "stored"), torch.float32)
        except ValueError as error:
            return "quant_method" in str(error)
    return False


def outcomes(name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        if name == REAL:
            original = model_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
        else:
            original = Path(folder, name)
            tiny_models.create(name).save_pretrained(original)
        results = [outcome(name, original, options) for options in FOR_ALL + (FOR_SOME if name in SOME else [])]
        if name in SOME and not stored_layout_raises(name, original):
            print(f"{name}: WRONG, transformers took the stored layout for plain weights")
            results.append("WRONG")
    return results


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    by_name = {name: outcomes(name) for name in sys.argv[1:] or [*tiny_models.ARCHITECTURES, REAL]}
    counts = Counter(result for results in by_name.values() for result in results)
    print(f"{sum('loaded' in results for results in by_name.values())} of {len(by_name)} models load; {dict(counts)}")
    sys.exit(1 if counts["WRONG"] else 0)
