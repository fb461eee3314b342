"""NumPy arrays and PyTorch tensors as a format, an address and a shape, and back."""

import functools
import importlib
import math
import sys
from typing import Any, NamedTuple

import numpy as np

Array = Any
"""A PyTorch tensor, a NumPy array, or what NumPy makes an array of."""

# Types go by the same names in both libraries.
_IN_BOTH = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e8m0fnu": "e8m0",
    **{f"float8_{name}": name for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32)},
}
_IN_NUMPY = {
    **_IN_BOTH,
    "float8_e4m3": "e4m3ieee",
    "float8_e3m4": "e3m4",
    "float8_e4m3b11fnuz": "e4m3b11fnuz",
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
    "float4_e2m1fn": "e2m1",
    **{name: name for name in ("int2", "uint2", "int4", "uint4")},
}
_NUMPY_NAMES = {format: name for name, format in _IN_NUMPY.items()}
_TORCH_NAMES = {format: name for name, format in _IN_BOTH.items()}
_NUMPY_LIST = f" {' '.join(_NUMPY_NAMES)} "
_TORCH_LIST = f" {' '.join(_TORCH_NAMES)} "


class View(NamedTuple):
    format: str
    address: int
    owner: Array
    """Row-major and on the CPU. The address is valid while this is held."""


@functools.cache
def _numpy_type(format: str) -> np.dtype:
    name = _NUMPY_NAMES[format]
    # Importing ml_dtypes takes as long as starting Java, and many programs need none of its types.
    return np.dtype(getattr(np if hasattr(np, name) else importlib.import_module("ml_dtypes"), name))


@functools.cache
def _numpy_format(dtype: np.dtype) -> str | None:
    return _IN_NUMPY.get(dtype.name)


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def format_name(format: object) -> str | None:
    """A format's name, given that or either library's type."""
    if format is None or isinstance(format, str):
        return format
    name = format.__name__ if isinstance(format, type) else str(format).removeprefix("torch.")
    return _IN_NUMPY.get(name, name)


def own_formats(like: Array) -> str:
    """The formats that the library of `like` has a type for, each between spaces."""
    return _TORCH_LIST if is_tensor(like) else _NUMPY_LIST


def view(name: str, value: Array) -> View:
    """Copies only what is strided, on a GPU, or of a type that is no format."""
    return _view_tensor(name, value) if is_tensor(value) else _view_array(name, value)


def _view_array(name: str, value: Array) -> View:
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked elements: fill them first")
    array = np.asarray(value, order="C")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    format = _numpy_format(array.dtype)
    if format is None:
        if array.dtype.kind not in "biu":
            raise ValueError(f"{name} must be an array of real numbers, not {type(value).__name__} of {array.dtype}")
        if array.size and not -(2**53) <= int(array.min()) <= int(array.max()) <= 2**53:
            raise ValueError(f"{name} has an integer beyond 2^53, which no format holds exactly")
        format = "uint8" if array.dtype.kind == "b" else "f64"
        array = array.astype(_numpy_type(format))
    return View(format, array.ctypes.data, array)


def _view_tensor(name: str, tensor: Array) -> View:
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_meta or tensor.is_quantized:
        raise ValueError(f"{name} must be a dense tensor that holds its values")
    # Such a subclass, as torchao's are, has no memory of its own.
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise ValueError(f"{name} is a {type(tensor).__name__}: pass its values, or wrap its codes and scales")
    if tensor.numel() and not tensor.untyped_storage().nbytes():
        raise ValueError(f"{name} has had its memory freed")
    dtype = str(tensor.dtype).removeprefix("torch.")
    if dtype in ("bool", "int64", "uint64"):
        return _view_array(name, tensor.numpy(force=True))
    if dtype not in _IN_BOTH:
        raise ValueError(f"{name} must be a tensor of real numbers, not of {tensor.dtype}")
    if not (tensor.is_cpu and tensor.is_contiguous()) or tensor.is_neg():
        tensor = tensor.detach().resolve_neg().contiguous().cpu()
    return View(_IN_BOTH[dtype], tensor.data_ptr(), tensor)


def result(line: str, memory: dict[int, np.ndarray], like: Array) -> Array:
    """The array that a line of Java's reply describes, in the library and on the device of `like`."""
    format, address, *lengths = line.split()
    shape = tuple(map(int, lengths))
    if not is_tensor(like):
        return np.ndarray(shape, _numpy_type(format), memory[int(address)])
    torch = sys.modules["torch"]
    dtype = getattr(torch, _TORCH_NAMES[format])
    if not math.prod(shape):
        return torch.empty(shape, dtype=dtype, device=like.device)
    return torch.frombuffer(memory[int(address)], dtype=dtype).view(shape).to(like.device)
