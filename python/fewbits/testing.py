"""Assertions for kernels' tests. A failure carries the diagnosis."""

from typing import Any

from ._arrays import Array
from ._numerics import Diagnosis, Quantized, explain, sqnr


def assert_gemm(a: Array | Quantized, b: Array | Quantized, out: Array, **options: Any) -> Diagnosis:
    """Fails unless `out` is a right a[M, K] times the transpose of b[N, K]. The options are `explain`'s.

    It needs no tolerance. It also fails on inputs that cannot tell a right kernel from a wrong one, and says which can.
    """
    __tracebackhide__ = True
    if out is None:
        raise ValueError("the kernel's output is None")
    return _require_correct(explain(a, b, out, **options))


def assert_quantizer(x: Array, quantized: Quantized) -> Diagnosis:
    """Fails unless the codes and scales, as `wrap` takes them, are those of `x` under their scheme."""
    __tracebackhide__ = True
    return _require_correct(explain(x, quantized))


def assert_sqnr(reference: Array, test: Array | Quantized, at_least: float) -> None:
    """Fails unless the signal-to-quantization-noise ratio reaches so many decibels."""
    __tracebackhide__ = True
    found = sqnr(reference, test)
    if not found >= at_least:
        raise AssertionError(f"the SQNR is {found:.2f} dB, and should be at least {at_least} dB")


def _require_correct(diagnosis: Diagnosis) -> Diagnosis:
    __tracebackhide__ = True
    if diagnosis.verdict != "correct":
        raise AssertionError(diagnosis.text)
    return diagnosis
