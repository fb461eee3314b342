"""Checks both directions between fewbits and AMD Quark, on a CPU.

Each `--layout quark` export must load in Quark and compute what `dequantize` says, or be refused. And a model that
Quark quantized must go through inspect, audit, convert, compare and dequantize with exactly Quark's values.

Usage: python tools/checks/load_in_quark.py [NAME...]
A name is an architecture of tiny_models.py, or SmolLM2, which is downloaded. Needs tools/fixtures/requirements.txt.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import tiny_models
import torch
import transformers
from command import fewbits, model_folder
from quark.torch import LLMTemplate, ModelQuantizer, export_safetensors, import_model_from_safetensors

REAL = "SmolLM2"
FOR_ALL = ["--scheme e4m3fn/row"]
FOR_SOME = [
    *(
        f"--scheme {scheme}{activations}"
        for scheme in ("e4m3fn/tensor", "e4m3fn/row", "e4m3fn/block=32x32", "mxfp4")
        for activations in ("", " --dynamic-activations")
    ),
    "--scheme mxfp4 --exclude .0.",
    "--scheme mxfp4 --exclude experts",
]
SOME = {REAL, "llama", "qwen2-moe"}


def load(name: str, folder: Path) -> Any:
    return tiny_models.model_class(name).from_pretrained(folder, dtype=torch.float32)


def imported(name: str, original: Path, quantized: Path) -> Any:
    """Quark's import fills a model that it is given. Its weights are spoilt first, so that none survives unnoticed."""
    model = load(name, original)
    for weight in model.parameters():
        weight.data = torch.full_like(weight, torch.nan)
    return import_model_from_safetensors(model, str(quantized)).float()


def logits(name: str, model: Any) -> torch.Tensor:
    with torch.no_grad():
        result: torch.Tensor = model(**tiny_models.inputs(name, torch.float32)).logits
    return result


def exported(name: str, original: Path, options: str, scratch: Path) -> str:
    quantized = scratch / "quantized"
    try:
        fewbits("quantize", original, *options.split(), "--layout", "quark", "-o", quantized)
    except subprocess.CalledProcessError as refusal:
        print(f"{name} {options}: {refusal.stdout.decode().strip()}")
        return "refused" if refusal.returncode == 2 and not quantized.exists() else "WRONG"
    try:
        fewbits("audit", quantized)
        fewbits("dequantize", quantized, "-o", scratch / "plain")
        model = imported(name, original, quantized)
        with_activations = logits(name, model)
        for layer in model.modules():
            if hasattr(layer, "input_quantizer"):
                layer.input_quantizer = None
        theirs, ours = logits(name, model), logits(name, load(name, scratch / "plain"))
    except Exception as error:
        print(f"{name} {options}, WRONG: {error!r:.300}")
        return "WRONG"
    # Quark runs experts one by one, and so sums in another order.
    has_experts = any("experts" in key for key in model.state_dict())
    agrees = torch.allclose(theirs, ours, rtol=0, atol=1e-5 if has_experts else 0)
    activations_act = bool(with_activations.isfinite().all()) and torch.equal(with_activations, theirs) != (
        "dynamic" in options
    )
    verdict = "loaded" if agrees and activations_act else "WRONG"
    print(f"{name} {options}, {verdict}, largest difference in logits {(theirs - ours).abs().max()}")
    return verdict


def from_quark(original: Path, scheme: str, scratch: Path) -> str:
    quantizer = ModelQuantizer(LLMTemplate.get("llama").get_config(scheme, kv_cache_scheme="fp8"))
    tokens = torch.utils.data.DataLoader(tiny_models.inputs("llama", torch.float32)["input_ids"])
    source = scratch / "quark"
    export_safetensors(quantizer.freeze(quantizer.quantize_model(load("llama", original), tokens)), source)
    layers = {
        key: layer
        for key, layer in imported("llama", original, source).named_modules()
        if hasattr(layer, "_get_qweight")
    }
    fewbits("inspect", source)
    if scheme == "fp8":
        fewbits("convert", source, "--to", "fnuz", "-o", scratch / "fnuz")
        source = scratch / "fnuz"
    fewbits("audit", source, "--arch", "gfx942" if scheme == "fp8" else "gfx950")
    fewbits("compare", original, source, "--min-sqnr", "15")
    fewbits("dequantize", source, "-o", scratch / "plain")
    ours = load("llama", scratch / "plain").state_dict()
    equal = sum(torch.equal(layer._get_qweight(layer.weight), ours[f"{key}.weight"]) for key, layer in layers.items())
    print(f"Quark's {scheme}: {equal} of {len(layers)} layers have exactly its values")
    return "read" if equal == len(layers) > 0 else "WRONG"


def outcomes(name: str, scratch: Path) -> list[str]:
    architecture = "llama" if name == REAL else name
    original = model_folder("HuggingFaceTB/SmolLM2-135M-Instruct") if name == REAL else scratch / name
    if name != REAL:
        tiny_models.create(name).save_pretrained(original)
    results = []
    for options in FOR_SOME if name in SOME else FOR_ALL:
        with tempfile.TemporaryDirectory() as folder:
            results.append(exported(architecture, original, options, Path(folder)))
    for scheme in ("fp8", "mxfp4") if architecture == "llama" else ():
        with tempfile.TemporaryDirectory() as folder:
            results.append(from_quark(original, scheme, Path(folder)))
    return results


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as originals:
        names = sys.argv[1:] or [*tiny_models.ARCHITECTURES, REAL]
        by_name = {name: outcomes(name, Path(originals)) for name in names}
    counts = Counter(result for results in by_name.values() for result in results)
    print(f"{sum('loaded' in results for results in by_name.values())} of {len(by_name)} models load; {dict(counts)}")
    sys.exit(1 if counts["WRONG"] else 0)
