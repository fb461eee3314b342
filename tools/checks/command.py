"""What the checks share: running ./fewbits, and finding a model."""

import json
import subprocess
from pathlib import Path
from typing import Any

LAUNCHER = Path(__file__).resolve().parents[2] / "fewbits"


def fewbits(*arguments: str | Path) -> Any:
    """Runs a command that must succeed, and returns its JSON."""
    return json.loads(subprocess.run([LAUNCHER, *arguments, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def model_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download  # The checks that need no model run without it.

    return Path(snapshot_download(model, allow_patterns=["model.safetensors", "*.json", "*.txt"]))
