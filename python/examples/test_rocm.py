"""The checks that torchao runs on an MI300X, here with no GPU. Run them with `pytest test_rocm.py`."""

import fewbits
import pytest
import torch


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("recipe", "measured_db"),
    [
        ({"weights": "e4m3fnuz/row", "activations": "e4m3fnuz/token", "accumulate": "cdna3"}, 28.9),
        ({"weights": "int4/group=32/zero=float", "accumulate": "cdna3"}, 24.4),
    ],
    ids=["fp8-per-row", "int4"],
)
def test_a_linear_layer_loses_what_it_does_on_the_chip(recipe, measured_db, seed):
    torch.manual_seed(seed)
    layer = torch.nn.Linear(128, 128, dtype=torch.bfloat16)
    x = torch.randn(128, 128, dtype=torch.bfloat16)
    reference = layer(x)

    fewbits.torch.emulate(layer, **recipe)

    assert fewbits.sqnr(reference, layer(x)) == pytest.approx(measured_db, abs=0.5)


def my_kernel(a, b):
    """Stands in for yours: FP8 codes, a scale for each row, and a bf16 result."""
    return ((a.codes.float() @ b.codes.float().T) * a.scales * b.scales.T).bfloat16()


def test_an_fp8_kernel():
    torch.manual_seed(0)
    a = fewbits.quantize(torch.randn(64, 256), "e4m3fnuz/row")
    b = fewbits.quantize(torch.randn(48, 256), "e4m3fnuz/row")

    fewbits.testing.assert_gemm(a, b, my_kernel(a, b))
