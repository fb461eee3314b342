"""Casts, quantization, products and their judge."""

import dataclasses
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _java, _records
from ._arrays import Array, format_name, is_tensor, result


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Quantized:
    """Codes with the scales and the scheme that give them values. `quantize` and `wrap` make one.

    Codes narrower than a byte are packed along each row in uint8, lowest bits first. `shape` counts elements.
    """

    scheme: str
    shape: tuple[int, ...]
    codes: Array
    scales: Array
    zero_points: Array = None
    tensor_scale: Array = None
    group_index: Array = None
    layout: str | None = None
    scale_layout: str | None = None
    wrapped: bool = False

    def dequantize(self, dtype: object = "f32") -> Array:
        """The values, in f32 or rounded to another float type."""
        arrays, options = _operands(x=self)
        return _java.compute("dequantize", arrays, {**options, "dtype": format_name(dtype)}, self.codes)

    def __repr__(self) -> str:
        return f"Quantized({self.scheme!r}, shape={self.shape})"


@dataclasses.dataclass(frozen=True, repr=False)
class Diagnosis:
    """What `explain` found. Printed, it is the report for people."""

    verdict: str
    """correct, explained (wrong, and `causes` says why), unexplained (wrong) or inconclusive."""
    summary: str
    causes: list[dict[str, Any]]
    """The known faults that reproduce the output, each with its id, detail, evidence and cure."""
    details: dict[str, Any]
    """Every field of `fewbits explain --json`."""
    text: str

    def __repr__(self) -> str:
        return self.text


def _operands(**operands: Array) -> tuple[dict[str, Any], dict[str, object]]:
    """The arrays and options by which Java knows these arguments, quantized or not."""
    arrays: dict[str, Any] = {}
    options: dict[str, object] = {}
    for name, value in operands.items():
        if not isinstance(value, Quantized):
            arrays[name] = value
            continue
        for part in ("codes", "scales", "zero_points", "tensor_scale", "group_index"):
            array = getattr(value, part)
            arrays[f"{name}.{part}"] = np.float32(array) if type(array) is float else array
        for part in ("scheme", "layout", "scale_layout"):
            options[f"{name}.{part}"] = getattr(value, part)
        options[f"{name}.columns"] = value.shape[-1] if value.shape else None
        options[f"{name}.wrapped"] = value.wrapped or None
    return arrays, options


def cast(
    x: Array, format: object, *, rounding: str | None = None, overflow: str | None = None, seed: int | None = None
) -> Array:
    """Rounds every element once to a format, without a scale.

    The result has the type that PyTorch, or for NumPy ml_dtypes, has for the format; otherwise it holds the values in
    f32. The default is to round to nearest-even and to saturate; overflow="nonfinite" is what their own casts do.
    """
    if seed is not None and not -(2**63) <= operator.index(seed) < 2**63:
        raise ValueError(f"the seed {seed} does not fit 64 bits")
    options = {"format": format_name(format), "rounding": rounding, "overflow": overflow, "seed": seed and int(seed)}
    return _java.compute("cast", {"x": x}, options, x)


def quantize(x: Array, scheme: str) -> Quantized:
    """Finds the codes and scales of `x` under a scheme, such as "mxfp4" or "int4/group=128/asym"."""
    reply, memory = _java.call("quantize", {"x": x}, {"scheme": scheme}, x)
    *lines, outer = reply.split("\n")
    codes, scales, zero_points = (result(line, memory, x) if line else None for line in lines)
    return Quantized(scheme, tuple(np.shape(x)), codes, scales, zero_points, float(outer) if outer else None)


def fake_quantize(x: Array, scheme: str, *, dtype: object = None) -> Array:
    """Quantizes and dequantizes. The values are f32, unless `dtype` names another float type."""
    return _java.compute("fake_quantize", {"x": x}, {"scheme": scheme, "dtype": format_name(dtype)}, x)


def wrap(
    scheme: str,
    codes: Array,
    scales: Array,
    *,
    zero_points: Array = None,
    tensor_scale: Array = None,
    group_index: Array = None,
    shape: Sequence[int] | None = None,
    layout: str | None = None,
    scale_layout: str | None = None,
) -> Quantized:
    """A kernel's own codes and scales, uncopied, as an operand of `gemm`, `explain` or `sqnr`.

    Codes have the format's own type, or are integers that hold packed rows, lowest bits first. State the elements'
    `shape` if rows are padded, or if each narrow code has a byte to itself. Scales are multipliers, one for each block,
    and are checked where they are used. The layouts are those of `fewbits explain --help`, such as "swizzled-128x4".
    """
    if is_tensor(codes) and str(codes.dtype) == "torch.float4_e2m1fn_x2":
        codes = codes.view(sys.modules["torch"].uint8)
    stored = tuple(np.shape(codes))
    stated = () if shape is None else tuple(map(operator.index, shape))
    if shape is not None and (len(stated) != len(stored) or stated[:-1] != stored[:-1]):
        raise ValueError(f"the shape {stated} may differ from the codes' {stored} in the last axis alone")
    parts = Quantized(
        str(scheme), stated, codes, scales, zero_points, tensor_scale, group_index, layout, scale_layout, wrapped=True
    )
    columns, _ = _java.call("columns", *_operands(x=parts))
    return dataclasses.replace(parts, shape=(*stored[:-1], int(columns)))


def sqnr(reference: Array, test: Array | Quantized) -> float:
    """The signal-to-quantization-noise ratio in decibels: 20 log10(|reference| / |reference - test|)."""
    arrays, options = _operands(test=test)
    return float(_java.call("sqnr", {"reference": reference, **arrays}, options)[0])


def gemm(
    a: Array | Quantized,
    b: Array | Quantized,
    *,
    accumulate: str | None = None,
    bias: Array = None,
    start: Array = None,
    group_ends: Array = None,
    scale_order: str | None = None,
    dequantize_to: object = None,
    tf32: str | None = None,
    dtype: object = None,
) -> Array:
    """a[M, K] times the transpose of b[N, K], bit for bit as an accumulator such as "cdna3" or "hopper" sums it.

    With `group_ends`, which is PyTorch's `offs`, b is [E, N, K] and the groups cut a's rows. The result is f32 unless
    `dtype` says otherwise. The options are those of `fewbits gemm --help`, where `start` is --c.
    """
    arrays, options = _operands(a=a, b=b)
    arrays |= {"bias": bias, "start": start, "group_ends": group_ends}
    options |= {"accumulate": accumulate, "scale_order": scale_order, "tf32": tf32}
    options |= {"dequantize_to": format_name(dequantize_to), "dtype": format_name(dtype)}
    return _java.compute("gemm", arrays, options, a.codes if isinstance(a, Quantized) else a)


def explain(
    a: Array | Quantized,
    b: Array | Quantized,
    out: Array = None,
    *,
    accumulate: str | None = None,
    bias: Array = None,
    start: Array = None,
    group_ends: Array = None,
    scale_order: str | None = None,
    dequantize_to: object = None,
    dtype: object = None,
    exhaustive: bool = False,
) -> Diagnosis:
    """Says whether `out` is a right product of `a` and `b`, as `gemm` takes them, and if not, which fault gives it.

    `accumulate` is an accumulator to accept beside the usual ones, and `dtype` the kernel's 16-bit type if `out` was
    widened. `explain(x, quantized)` judges a quantizer's codes and scales instead.
    """
    if out is None:
        of_gemm = (accumulate, bias, start, group_ends, scale_order, dequantize_to, dtype)
        if isinstance(a, Quantized) or not isinstance(b, Quantized) or any(each is not None for each in of_gemm):
            raise ValueError("write explain(a, b, out, ...) for a GEMM, or explain(x, quantized) for a quantizer")
        operation, (arrays, options) = "explain_quantizer", _operands(x=a, out=b)
    else:
        operation = "explain_gemm"
        arrays, options = _operands(a=a, b=b)
        arrays |= {"out": out, "bias": bias, "start": start, "group_ends": group_ends}
        options |= {"accumulate": accumulate, "scale_order": scale_order}
        options |= {"dequantize_to": format_name(dequantize_to), "dtype": format_name(dtype)}
    details = _records.parse(_java.call(operation, arrays, {**options, "exhaustive": exhaustive or None})[0])
    text = details.pop("text")
    return Diagnosis(details["verdict"], details["summary"], details["causes"], details, text)
