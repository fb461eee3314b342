"""Records the tiny models' names and shapes, and what transformers makes of each tensor, for the Java tests.

Usage: python tools/checks/record_architectures.py
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import tiny_models
import torch
from safetensors.torch import load_file

FIXTURES = Path(__file__).resolve().parents[2] / "checkpoints/src/test/resources/fixtures/architectures"


def without_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """The sizes and names that say what the model is, without its hundreds of other settings."""
    kept = ("model_type", "hidden_size", "vocab_size", "num_key_value_heads", "tie_word_embeddings")
    result = {key: config[key] for key in kept if key in config}
    return result | ({"text_config": without_defaults(config["text_config"])} if "text_config" in config else {})


def record(name: str) -> dict[str, Any]:
    model = tiny_models.create(name)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tensors = load_file(Path(folder, "model.safetensors"))
        config = json.loads(Path(folder, "config.json").read_text())
        kinds = (torch.nn.Linear, torch.nn.Embedding)
        modules = {}
        for path, module in model.named_modules(remove_duplicate=False):
            if isinstance(module, kinds):
                # The weights are random, so equal values show which tensor of the file a module loads.
                source = next(key for key, value in tensors.items() if torch.equal(value, module.weight))
                modules[path] = ["Linear" if isinstance(module, torch.nn.Linear) else "Embedding", source]
        shapes = {key: list(value.shape) for key, value in tensors.items() if value.ndim > 1 or "layer" not in key}
    return {"config": without_defaults(config), "shapes": shapes, "modules": modules}


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    for architecture in tiny_models.ARCHITECTURES:
        (FIXTURES / f"{architecture}.json").write_text(json.dumps(record(architecture), separators=(",", ":")) + "\n")
