"""Runs a PyTorch model's linear layers with a chip's arithmetic."""

import fnmatch
import math
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import nn

from . import _java


class _Product(torch.autograd.Function):
    """A step in the graph, so that a backward pass fails where it would otherwise miss this layer's share."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: Any, recipe: dict[str, Any]) -> torch.Tensor:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        y = _java.compute("linear", {"x": rows, "weight": weight, "bias": bias}, recipe, x)
        # Autograd forbids changing a view that a Function returns, and an in-place ReLU would.
        return y.reshape(*x.shape[:-1], y.shape[-1]).to(x.dtype).detach()

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> NoReturn:
        raise RuntimeError("an emulated layer is for inference, and has no gradient")


class EmulatedLinear(nn.Linear):
    """What `emulate` makes of a layer. It keeps its parameters, and quantizes them on each call."""

    recipe: dict[str, str | None]

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return _Product.apply(input, self.weight, self.bias, self.recipe)

    def extra_repr(self) -> str:
        stated = (f"{key}={value}" for key, value in self.recipe.items() if value and key != "name")
        return ", ".join([super().extra_repr(), *stated])


def _keep_off_the_fast_path(*arguments: object) -> None:
    """nn.TransformerEncoderLayer passes its layers by, unless one of them has a hook."""


def emulate(
    model: nn.Module,
    *,
    weights: str | None = None,
    activations: str | None = None,
    accumulate: str | None = None,
    exclude: str | Sequence[str] = (),
) -> nn.Module:
    """Turns each `nn.Linear` of a model into an `EmulatedLinear`, in place and for inference. Returns the model.

    `weights` and `activations` are schemes, and `accumulate` is an accumulator such as "cdna3". A chip takes in bf16
    what is f32 and has no scheme. `exclude` has patterns for the names of layers to leave alone, such as "lm_head" or
    "*.gate". After an error the model is as it was.
    """
    patterns = [exclude] if isinstance(exclude, str) else exclude
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, nn.Linear)}
    for pattern in patterns:
        if not fnmatch.filter(layers, pattern):
            raise ValueError(f"exclude={pattern!r} matches the name of no nn.Linear")
    layers = {name: layer for name, layer in layers.items() if not any(fnmatch.fnmatch(name, p) for p in patterns)}
    unreached = [each.out_proj for each in model.modules() if isinstance(each, nn.MultiheadAttention)]
    if names := [name for name, layer in layers.items() if layer in unreached]:
        warnings.warn(f"nn.MultiheadAttention never calls its layers, so these stay as they are: {names}", stacklevel=2)
    layers = {name: layer for name, layer in layers.items() if layer not in unreached}
    if not layers:
        raise ValueError("the model has no nn.Linear to emulate")

    recipe = {"weights": weights, "activations": activations, "accumulate": accumulate}
    for name, layer in layers.items():
        if type(layer).forward not in (nn.Linear.forward, EmulatedLinear.forward) or "forward" in vars(layer):
            raise ValueError(f"{name!r} ({type(layer).__name__}) has a forward of its own: exclude it")
        trial = layer.weight.new_ones(1, layer.in_features)
        _Product.apply(trial, layer.weight, layer.bias, {**recipe, "name": name})
    for name, layer in layers.items():
        if not isinstance(layer, EmulatedLinear):
            own = type(layer)
            layer.__class__ = EmulatedLinear if own is nn.Linear else type(own.__name__, (EmulatedLinear, own), {})
            layer.register_forward_pre_hook(_keep_off_the_fast_path)
        layer.recipe = {**recipe, "name": name}
    for encoder in model.modules():
        if isinstance(encoder, nn.TransformerEncoder):
            encoder.use_nested_tensor = False
    return model
