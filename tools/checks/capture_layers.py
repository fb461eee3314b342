"""Saves the linear layers of two blocks of distilgpt2 with their real inputs, for the CompareMethods example.

Usage: python tools/checks/capture_layers.py layers.safetensors
Needs tools/fixtures/requirements.txt. The file takes 350 MB. The calibration text is the start of Python's language
reference as pydoc has it, and the held-out text is this project's licence.
"""

import sys
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
from command import model_folder
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer
from transformers.pytorch_utils import Conv1D

MODEL = "distilbert/distilgpt2"
BLOCKS = ("h.1.", "h.4.")
CONTEXT = 512
TEXTS = {
    "calibration": (" ".join(topics[name] for name in sorted(topics)), 12),
    "held_out": ((Path(__file__).resolve().parents[2] / "LICENSE").read_text(), 2),
}


def main(output: str) -> None:
    folder = model_folder(MODEL)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder).eval()
    layers = {
        name: layer for name, layer in model.named_modules() if isinstance(layer, Conv1D) and name.startswith(BLOCKS)
    }
    tensors = {f"{name}.weight": layer.weight.detach().T.contiguous() for name, layer in layers.items()}

    def keep(name: str, _layer: torch.nn.Module, inputs: Any) -> None:
        tensors[name] = inputs[0].flatten(0, -2).clone()

    for role, (text, sequences) in TEXTS.items():
        tokens = tokenizer(" ".join(text.split()), truncation=True, max_length=sequences * CONTEXT).input_ids
        hooks = [layer.register_forward_pre_hook(partial(keep, f"{name}.{role}")) for name, layer in layers.items()]
        with torch.no_grad():
            model(torch.tensor(tokens).reshape(sequences, CONTEXT))
        for hook in hooks:
            hook.remove()
    save_file(tensors, output)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
