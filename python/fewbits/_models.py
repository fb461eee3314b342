"""Work on a whole model. It runs in the `fewbits` command, whose memory is returned when it ends."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _java, _launcher, _records
from ._arrays import Array, is_tensor


class Table(list[dict[str, Any]]):
    """A command's results as records, which `pandas.DataFrame` takes."""

    def __init__(self, details: dict[str, Any]) -> None:
        super().__init__(details["results"])
        self.details = details
        """Every field of the command's JSON, such as analyze's "summary" and evaluate's "baseline"."""


def analyze(source: Any = None, schemes: str | Sequence[str] | None = None, **options: Any) -> Table:
    """What each scheme costs each tensor: one record for each pair.

    `source` is a checkpoint's path, "hf:OWNER/MODEL", a PyTorch module, a dict of arrays, or one array. The options are
    those of `fewbits analyze --help`, with _ for -, True for a flag and a list for a repeated one.
    """
    return _run("analyze", source.state_dict() if hasattr(source, "state_dict") else source, schemes, options)


def evaluate(
    source: str | os.PathLike[str] | None = None, schemes: str | Sequence[str] | None = None, **options: Any
) -> Table:
    """What each scheme does to a language model's predictions: one record for each.

    `source` is a checkpoint's folder or "hf:OWNER/MODEL". The options are those of `fewbits evaluate --help`, written
    as for `analyze`. `tokens` may be an array.
    """
    if not isinstance(source, str | os.PathLike | None):
        raise ValueError("evaluate takes a checkpoint's folder or hf:OWNER/MODEL. For a module, see torch.emulate")
    return _run("evaluate", source, schemes, options)


def _narrowed(value: Array) -> Array:
    """int64 as int32 where it fits. It would otherwise be saved as f64, and pass for weights."""
    array = value if is_tensor(value) else np.asanyarray(value)
    if not str(array.dtype).endswith("int64"):
        return array
    wide = array.numpy(force=True) if is_tensor(array) else array
    return wide.astype(np.int32) if np.array_equal(wide.astype(np.int32), wide) else wide


def _as_file(value: Array, file: Path) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if not isinstance(value, Mapping):
        value = {"tensor": value}
    # The option has no name, so that it meets no tensor's.
    _java.call("save", {str(name): _narrowed(array) for name, array in value.items()}, {"": file})
    return str(file)


def _run(command: str, source: Any, schemes: str | Sequence[str] | None, options: dict[str, Any]) -> Table:
    with tempfile.TemporaryDirectory(prefix="fewbits") as folder:
        words = [command, "--json"]
        for name, value in {"schemes": schemes, **options}.items():
            option = "--" + name.replace("_", "-")
            if name in ("tokens", "calibration") and value is not None:
                value = _as_file(value, Path(folder, f"{name}.safetensors"))
            if value is True:
                words.append(option)
            elif value is not None and value is not False:
                words += [f"{option}={each}" for each in (value if isinstance(value, list | tuple) else [value])]
        if source is not None:
            words += ["--", _as_file(source, Path(folder, "model.safetensors"))]
        done = subprocess.run(
            _launcher.command_line(words), env=_launcher.environment(), capture_output=True, encoding="utf-8"
        )
    if not done.stdout.startswith("{"):
        raise RuntimeError(f"fewbits {command} ended with status {done.returncode}: {done.stderr or done.stdout}")
    details = _records.parse(done.stdout)
    if "error" in details:
        raise (ValueError if done.returncode in (2, 3) else RuntimeError)(details["error"])
    for line in done.stderr.splitlines():
        warnings.warn(line, stacklevel=3)
    return Table(details)
