import copy
import pickle

import fewbits
import pytest
import torch
from torch import nn

FP8 = {"weights": "e4m3fnuz/row", "activations": "e4m3fnuz/token", "accumulate": "cdna3"}
TYPES = {
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "e4m3fn": torch.float8_e4m3fn,
    "e4m3fnuz": torch.float8_e4m3fnuz,
    "e5m2": torch.float8_e5m2,
    "e5m2fnuz": torch.float8_e5m2fnuz,
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def same(a, b):
    return (a.dtype, a.shape) == (b.dtype, b.shape) and torch.equal(a.double(), b.double())


@pytest.mark.parametrize(("name", "dtype"), TYPES.items())
@pytest.mark.parametrize("shape", [(), (0, 3), (70, 90)])
def test_cast_agrees_with_torch_both_ways(name, dtype, shape):
    x = torch.randn(shape)
    assert same(fewbits.cast(x, name), x.to(dtype))
    assert same(fewbits.cast(x.to(dtype), torch.float32), x.to(dtype).float())


def test_a_format_without_a_type_gives_its_values_in_f32():
    assert same(fewbits.cast(torch.tensor([0.3, 5.2, -9]), "e2m1"), torch.tensor([0.5, 6, -6]))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x.T,
        lambda x: x[3:],
        lambda x: x[:, ::2],
        lambda x: x[0].expand(4, -1),
        lambda x: x.to(torch.float8_e4m3fnuz).T,
        lambda x: torch.complex(x, x).conj().imag[0, :1],
        lambda x: nn.Parameter(x.bfloat16()),
        lambda x: x.cuda() if torch.cuda.is_available() else x,
    ],
)
def test_any_arrangement_gives_the_same(arrange):
    x = arrange(torch.randn(32, 64))
    y = fewbits.fake_quantize(x, "mxfp4")
    assert y.device == x.device
    assert same(y.cpu(), torch.from_numpy(fewbits.fake_quantize(x.float().tolist(), "mxfp4")))


def test_a_contiguous_tensor_is_not_copied():
    x = torch.randn(8, 8).bfloat16()[2:]
    assert fewbits._arrays.view("x", x).address == x.data_ptr()


def test_mx_codes_and_scales_in_torchs_own_types():
    x = torch.randn(4, 64)
    q = fewbits.quantize(x, "mxfp4")
    assert (q.codes.dtype, q.codes.shape, q.scales.dtype) == (torch.uint8, (4, 32), torch.float8_e8m0fnu)
    fewbits.testing.assert_quantizer(x, fewbits.wrap("mxfp4", q.codes.view(torch.float4_e2m1fn_x2), q.scales))
    fewbits.testing.assert_quantizer(x, fewbits.wrap("mxfp4", q.codes, q.scales.view(torch.uint8)))


class Hollow(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *arguments):
        raise NotImplementedError


def freed():
    x = torch.ones(64)[8:]
    x.untyped_storage().resize_(0)
    return x


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(4, device="meta"),
        lambda: torch.ones(4).to_sparse(),
        lambda: torch.ones(4, dtype=torch.complex64),
        lambda: torch.Tensor._make_wrapper_subclass(Hollow, (4,)),
        freed,
    ],
)
def test_a_tensor_without_values_is_refused(make):
    with pytest.raises(ValueError, match=r"^x "):
        fewbits.cast(make(), "f16")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_emulate_has_the_bits_of_gemm(dtype):
    model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(inplace=True), nn.Linear(32, 8, bias=False)).to(dtype)
    x = torch.randn(2, 3, 64, dtype=dtype)

    def by_hand(layer, x):
        a, b = fewbits.quantize(x, "e4m3fnuz/token"), fewbits.quantize(layer.weight, "e4m3fnuz/row")
        return fewbits.gemm(a, b, accumulate="cdna3", bias=layer.bias, dtype=dtype)

    expected = by_hand(model[2], by_hand(model[0], x).relu())
    assert fewbits.torch.emulate(model, **FP8) is model
    assert same(model(x), expected)
    with torch.inference_mode():
        assert same(model(x[0, 0]), expected[0, 0])
    assert same(pickle.loads(pickle.dumps(model))(x), expected)


@pytest.mark.parametrize("weights", ["int4/group=32", None])
def test_a_chip_takes_f32_in_bf16(weights):
    layer, x = nn.Linear(64, 8, bias=False), torch.randn(5, 64)
    w = fewbits.fake_quantize(layer.weight, weights) if weights else layer.weight
    expected = fewbits.gemm(x.bfloat16(), w.bfloat16(), accumulate="cdna3")
    assert same(fewbits.torch.emulate(layer, weights=weights, accumulate="cdna3")(x), expected)


def test_emulate_follows_new_weights_and_has_no_gradient():
    layer, other, x = nn.Linear(32, 8), nn.Linear(32, 8), torch.randn(4, 32)
    fewbits.torch.emulate(layer, **FP8)(x)
    layer.load_state_dict(other.state_dict())
    assert same(layer(x), fewbits.torch.emulate(other, **FP8)(x))
    with pytest.raises(RuntimeError, match="for inference"):
        layer(x).sum().backward()


def test_emulate_changes_all_that_was_asked_or_nothing():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    model = nn.Sequential(nn.Linear(32, 32), Doubled(32, 32))
    for options, message in [
        (FP8, "forward of its own"),
        ({"weights": "mxfp5", "exclude": "1"}, "mxfp5"),
        ({**FP8, "exclude": "lm_head"}, "matches the name of no"),
    ]:
        with pytest.raises(ValueError, match=message):
            fewbits.torch.emulate(model, **options)
        assert type(model[0]) is nn.Linear
    fewbits.torch.emulate(model, **FP8, exclude="1")
    assert [type(layer) for layer in model] == [fewbits.torch.EmulatedLinear, Doubled]


def test_a_transformers_fast_path_does_not_pass_the_layers_by():
    plain = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 2, 64, batch_first=True), 1).eval()
    with pytest.warns(UserWarning, match="out_proj"):
        emulated = fewbits.torch.emulate(copy.deepcopy(plain), weights="int4/row")
    x, padding = torch.randn(2, 5, 32), torch.zeros(2, 5, dtype=torch.bool)
    with torch.no_grad():
        assert 20 < fewbits.sqnr(plain(x), emulated(x, src_key_padding_mask=padding)) < 50


def test_analyze_takes_a_module():
    layer = nn.Linear(128, 64, dtype=torch.bfloat16)
    (record,) = fewbits.analyze(nn.Sequential(layer), "mxfp4")
    assert record["sqnr_db"] == pytest.approx(fewbits.sqnr(layer.weight, fewbits.quantize(layer.weight, "mxfp4")))
