"""Times `fewbits convert` under -Xmx512m beside cp, on a made-up 10 GB block-FP8 checkpoint.

Usage: python tools/checks/convert_speed.py SCRATCH_FOLDER
The folder needs 20 GB free. Both commands read from the page cache if it is large enough; neither waits for the disk.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ml_dtypes
import numpy as np
from command import LAUNCHER
from safetensors.numpy import save_file

SHARDS, LAYERS_PER_SHARD, SIDE, BLOCK = 20, 30, 4096, 128


def write_checkpoint(folder: Path) -> None:
    folder.mkdir()
    normal = np.random.default_rng(0).standard_normal((SIDE, SIDE), dtype=np.float32)
    layer = {
        "weight": (normal * 100).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn),
        "weight_scale_inv": np.full((SIDE // BLOCK, SIDE // BLOCK), 2e-4, np.float32),
    }
    for shard in range(SHARDS):
        tensors = {f"layers.{shard}.{i}.{part}": layer[part] for i in range(LAYERS_PER_SHARD) for part in layer}
        save_file(tensors, folder / f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors")
    settings = {"quant_method": "fp8", "weight_block_size": [BLOCK, BLOCK]}
    (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))


def seconds(output: Path, *command: str | Path) -> float:
    os.sync()
    start = time.perf_counter()
    subprocess.run([*command, output], check=True, env=os.environ | {"JAVA_OPTS": "-Xmx512m"})
    elapsed = time.perf_counter() - start
    shutil.rmtree(output)
    return elapsed


def compare(source: Path, output: Path) -> float:
    copy = seconds(output, "cp", "-r", "--reflink=never", source)
    convert = seconds(output, LAUNCHER, "convert", source, "--to", "fnuz", "-o")
    print(f"cp {copy:.1f} s, convert {convert:.1f} s: {copy / convert:.2f} of cp's speed")
    return copy / convert


if __name__ == "__main__":
    subprocess.run([LAUNCHER, "--version"], check=True)
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as scratch:
        write_checkpoint(Path(scratch, "ocp"))
        sys.exit(0 if compare(Path(scratch, "ocp"), Path(scratch, "out")) >= 0.5 else 1)
