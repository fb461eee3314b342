"""Evaluates a made-up Llama of 8 GB under -Xmx2g.

Usage: python tools/checks/evaluate_large.py SCRATCH_FOLDER
"""

import json
import math
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from command import fewbits
from made_up import write_tensors

WIDTH, INNER, VOCABULARY, LAYERS = 4096, 14336, 128256, 14
LAYER = {
    **{f"self_attn.{name}_proj": [WIDTH, WIDTH] for name in "qo"},
    **{f"self_attn.{name}_proj": [WIDTH // 4, WIDTH] for name in "kv"},
    **{f"mlp.{name}_proj": [INNER, WIDTH] for name in ("gate", "up")},
    "mlp.down_proj": [WIDTH, INNER],
    **{f"{name}_layernorm": [WIDTH] for name in ("input", "post_attention")},
}
SHAPES = {
    **{name: [VOCABULARY, WIDTH] for name in ("model.embed_tokens", "lm_head")},
    **{f"model.layers.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in LAYER.items()},
    "model.norm": [WIDTH],
}
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "vocab_size": VOCABULARY,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}

if __name__ == "__main__":
    os.environ["JAVA_OPTS"] = "-Xmx2g"
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as name:
        folder = Path(name)
        weights = {f"{module}.weight": ("BF16", shape) for module, shape in SHAPES.items()}
        size = write_tensors(folder / "model.safetensors", weights).stat().st_size
        (folder / "config.json").write_text(json.dumps(CONFIG))
        np.save(folder / "tokens.npy", np.arange(64).reshape(1, 64))
        result = fewbits("evaluate", folder, "--schemes", "mxfp4", "--tokens", folder / "tokens.npy")["results"][0]
    print(f"{size / 1e9:.1f} GB: logits at {result['logit_sqnr_db']} dB")
    sys.exit(0 if math.isfinite(float(result["logit_sqnr_db"])) else 1)
