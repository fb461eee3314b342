"""What `fewbits evaluate MODEL --tokens T --schemes e4m3fn/row,mxfp4,nvfp4` does, with transformers and torchao.

Usage: python tools/bench/evaluate_peer.py MODEL TOKENS.npy
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale
from torchao.quantization import Float8Tensor, PerRow
from transformers import AutoModelForCausalLM

SCHEMES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "e4m3fn/row": lambda w: Float8Tensor.from_hp(w, granularity=PerRow()),
    "mxfp4": lambda w: MXTensor.to_mx(w, torch.float4_e2m1fn_x2, 32),
    "nvfp4": lambda w: NVFP4Tensor.to_nvfp4(w, per_tensor_scale=per_tensor_amax_to_scale(w.abs().max())),
}

if __name__ == "__main__":
    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
    tokens = torch.from_numpy(np.load(sys.argv[2]))
    weights = {layer: layer.weight.data for layer in model.model.modules() if isinstance(layer, torch.nn.Linear)}
    baseline = model(tokens, labels=tokens)
    expected = baseline.logits.log_softmax(-1)
    print(f"baseline: perplexity {baseline.loss.exp():.2f}")
    for name, quantize in SCHEMES.items():
        for layer, weight in weights.items():
            layer.weight.data = quantize(weight).dequantize(torch.float32)
        found = model(tokens, labels=tokens)
        kl = (expected.exp() * (expected - found.logits.log_softmax(-1))).sum(-1)
        top1 = (expected.argmax(-1) == found.logits.argmax(-1)).float().mean()
        sqnr = 20 * (baseline.logits.norm() / (baseline.logits - found.logits).norm()).log10()
        print(f"{name}: perplexity {found.loss.exp():.2f}, KL {kl.mean():.4f}, top-1 {top1:.3f}, SQNR {sqnr:.2f} dB")
