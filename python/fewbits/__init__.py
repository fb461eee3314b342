"""Exact low-precision numerics for NumPy arrays and PyTorch tensors.

`fewbits.testing` has assertions for kernels, and `fewbits.torch` runs a model with a chip's arithmetic.
"""

import importlib
from types import ModuleType

from . import testing
from ._models import Table, analyze, evaluate
from ._numerics import Diagnosis, Quantized, cast, explain, fake_quantize, gemm, quantize, sqnr, wrap

__all__ = [
    "Diagnosis",
    "Quantized",
    "Table",
    "analyze",
    "cast",
    "evaluate",
    "explain",
    "fake_quantize",
    "gemm",
    "quantize",
    "sqnr",
    "testing",
    "wrap",
]


def __getattr__(name: str) -> ModuleType:
    # PyTorch is optional, and slow to import.
    if name == "torch":
        return importlib.import_module("fewbits.torch")
    raise AttributeError(f"module 'fewbits' has no attribute {name!r}")
