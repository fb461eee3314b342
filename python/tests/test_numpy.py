import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import fewbits
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = {
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "e4m3fn": ml_dtypes.float8_e4m3fn,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2": ml_dtypes.float8_e5m2,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e4m3ieee": ml_dtypes.float8_e4m3,
    "e3m4ieee": ml_dtypes.float8_e3m4,
    "e4m3b11fnuz": ml_dtypes.float8_e4m3b11fnuz,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
INTEGERS = {name: getattr(ml_dtypes, name) for name in ("int2", "uint2", "int4", "uint4")}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


@pytest.mark.parametrize(("name", "dtype"), TYPES.items())
def test_cast_gives_the_bits_and_the_type_of_ml_dtypes(name, dtype):
    x = normal(33, 7)
    for format in (name, dtype, np.dtype(dtype)):
        cast = fewbits.cast(x, format)
        assert (cast.dtype, cast.shape) == (dtype, x.shape)
        assert cast.tobytes() == x.astype(dtype).tobytes()


@pytest.mark.parametrize("dtype", [*TYPES.values(), *INTEGERS.values(), ml_dtypes.float8_e8m0fnu])
def test_every_code_is_read_as_ml_dtypes_reads_it(dtype):
    bits = (ml_dtypes.iinfo if dtype in INTEGERS.values() else ml_dtypes.finfo)(dtype).bits
    every = np.arange(2**bits, dtype=f"u{np.dtype(dtype).itemsize}").view(dtype)
    assert_array_equal(fewbits.cast(every, "f32", overflow="nonfinite"), every.astype(np.float32))
    assert fewbits.cast(np.ones(3), dtype).dtype == dtype


def test_a_format_without_a_type_gives_its_values_in_f32():
    cast = fewbits.cast([1 + 2**-10, 1 + 2**-12], "tf32")
    assert (cast.dtype, cast.tolist()) == (np.float32, [1 + 2**-10, 1])


def test_cast_takes_the_modes():
    assert fewbits.cast(1000.0, "e4m3fn") == 448
    assert np.isnan(fewbits.cast(1000.0, "e4m3fn", overflow="nonfinite"))
    assert fewbits.cast(1.9, "e2m1", rounding="toward-zero") == 1.5
    draws = [fewbits.cast(np.full(99, 1.2), "e2m1", rounding="stochastic", seed=s).tobytes() for s in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize("shape", [(1, 1), (5, 33), (3, 4, 8), (300, 500)])
def test_fp8_rows_are_the_definition(shape):
    x = normal(*shape)
    scales = np.abs(x).max(-1, keepdims=True) / np.float32(240)
    codes = (x / scales).astype(ml_dtypes.float8_e4m3fnuz)
    quantized = fewbits.quantize(x, "e4m3fnuz/row")
    assert quantized.codes.tobytes() == codes.tobytes()
    assert_array_equal(quantized.scales, scales, strict=True)
    assert_array_equal(fewbits.fake_quantize(x, "e4m3fnuz/row"), codes.astype(np.float32) * scales, strict=True)


@pytest.mark.parametrize(
    "scheme",
    ["mxfp4", "mxfp8", "nvfp4", "e2m3/row", "int4/group=32/asym", "int3/row", "nf4/group=64", "int8/tensor"],
)
@pytest.mark.parametrize("shape", [(6, 64), (3, 35), (2, 3), (64,), (0, 64)])
def test_the_parts_give_the_values(scheme, shape):
    x = normal(*shape)
    q = fewbits.quantize(x, scheme)
    parts = {"zero_points": q.zero_points, "tensor_scale": q.tensor_scale}
    assert q.shape == shape
    assert_array_equal(q.dequantize(), fewbits.fake_quantize(x, scheme), strict=True)
    assert_array_equal(fewbits.wrap(scheme, q.codes, q.scales, shape=shape, **parts).dequantize(), q.dequantize())


def test_wrap_reads_each_container():
    values = np.array([[1, -2, 3, -4, 5, -6, 7, -8]], np.int8)
    packed = np.array([[0xE1, 0xC3, 0xA5, 0x87]], np.uint8)
    for wrapped in (
        fewbits.wrap("int4/tensor", packed, 0.5),
        fewbits.wrap("int4/tensor", packed.view(np.int32), 0.5),
        fewbits.wrap("int4/tensor", packed << 4 | packed >> 4, 0.5, layout="nibbles-high-first"),
        fewbits.wrap("int4/tensor", values, 0.5, shape=values.shape),
        fewbits.wrap("int4/tensor", values.astype(ml_dtypes.int4), 0.5),
    ):
        assert wrapped.shape == (1, 8)
        assert_array_equal(wrapped.dequantize(), values / 2)


def test_wrap_takes_a_scale_layout_and_a_group_index():
    codes, scales = np.ones((2, 6), np.int8), np.array([[1, 2, 3], [4, 5, 6]], np.float32)
    by_columns = fewbits.wrap("int8/group=2", codes, scales.T, scale_layout="column-major")
    assert_array_equal(by_columns.dequantize(), scales.repeat(2, axis=1))
    index = [2, 0, 1, 1, 0, 2]
    assert_array_equal(fewbits.wrap("int8/group=2", codes, scales, group_index=index).dequantize(), scales[:, index])


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x.T,
        lambda x: x[::-2, 1::3],
        lambda x: np.broadcast_to(x[0], (3, 64)),
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1),
        lambda x: x.tolist(),
    ],
)
def test_any_arrangement_gives_the_same(arrange):
    x = arrange(normal(32, 64))
    assert_array_equal(fewbits.fake_quantize(x, "mxfp4"), fewbits.fake_quantize(np.array(x, "=f4", order="C"), "mxfp4"))


def test_a_contiguous_array_is_not_copied():
    x = normal(1024, 1024)
    fewbits.sqnr(x, x)
    tracemalloc.start()
    fewbits.sqnr(x, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_an_array_may_pass_two_gigabytes():
    x = np.zeros(2**31 + 8, np.uint8)
    y = np.zeros(2**31 + 8, np.uint8)
    x[-1], y[-1] = 10, 9
    assert fewbits.sqnr(x, y) == pytest.approx(20)


def test_sqnr():
    x = normal(16, 64)
    noise = x.astype(float) - fewbits.fake_quantize(x, "mxfp4")
    expected = 20 * math.log10(np.linalg.norm(x.astype(float)) / np.linalg.norm(noise))
    assert fewbits.sqnr(x, fewbits.quantize(x, "mxfp4")) == pytest.approx(expected, rel=1e-12)
    assert fewbits.sqnr(x, x) == math.inf


def whole(*shape, seed=0):
    return np.round(normal(*shape, seed=seed) * 3)


def test_gemm_with_a_bias_a_start_and_a_type():
    a, b, bias, start = whole(2, 5, 32), whole(7, 32, seed=1), whole(7, seed=2), whole(2, 5, 7, seed=3)
    assert_array_equal(fewbits.gemm(a, b, bias=bias, start=start), a @ b.T + bias + start, strict=True)
    assert_array_equal(fewbits.gemm(a, b, dtype="f16"), (a @ b.T).astype(np.float16), strict=True)


def test_the_accumulator_decides_the_bits():
    a = np.array([[256, 2**-6]], ml_dtypes.float8_e4m3fn)
    b = np.array([[256, 1]], ml_dtypes.float8_e4m3fn)
    assert fewbits.gemm(a, b, accumulate="f32") == 65536 + 2**-6
    assert fewbits.gemm(a, b, accumulate="hopper") == 65536


def test_groups_cut_the_rows_or_k():
    a, b = whole(9, 32), whole(3, 4, 32, seed=1)
    assert_array_equal(fewbits.gemm(a, b, group_ends=[2, 2, 9]), np.vstack([a[:2] @ b[0].T, a[2:] @ b[2].T]))
    by_k = np.stack([a[:, :5] @ b[0, :, :5].T, a[:, 5:] @ b[0, :, 5:].T])
    assert_array_equal(fewbits.gemm(a, b[0], group_ends=[5, 32]), by_k)


def test_each_group_has_its_own_scales():
    a, b = whole(9, 32).astype(np.int8), whole(2, 4, 32, seed=1).astype(np.int8)
    wrapped = [fewbits.wrap("int8/tensor", codes, np.float32(scales)) for codes, scales in ((a, [1, 2]), (b, [4, 8]))]
    expected = np.vstack([4 * a[:2].astype(int) @ b[0].T, 16 * a[2:].astype(int) @ b[1].T])
    assert_array_equal(fewbits.gemm(*wrapped, group_ends=[2, 9]), expected)


def test_quantized_groups_have_the_bits_of_their_own_products():
    a, b = normal(9, 32), normal(2, 4, 32, seed=1)

    def product(a, b, **options):
        return fewbits.gemm(*(fewbits.quantize(x, "e4m3fnuz/row") for x in (a, b)), accumulate="cdna3", **options)

    assert_array_equal(product(a, b, group_ends=[2, 9]), np.vstack([product(a[:2], b[0]), product(a[2:], b[1])]))


def test_threads_get_their_own_results():
    inputs = [normal(rows, 64, seed=rows) for rows in range(1, 100)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: fewbits.cast(x, "f16"), inputs))
    assert all(np.array_equal(y, x.astype(np.float16)) for x, y in zip(inputs, results, strict=True))


X = normal(4, 32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fewbits.cast(X, "fp8"), "e4m3fn or e5m2"),
        (lambda: fewbits.cast(X, None), "name a format"),
        (lambda: fewbits.cast(None, "f16"), "x must be an array"),
        (lambda: fewbits.cast("one", "f16"), "real numbers"),
        (lambda: fewbits.cast([1j], "f16"), "real numbers"),
        (lambda: fewbits.cast([2**53 + 1], "f64"), "beyond"),
        (lambda: fewbits.cast(np.ma.masked_less(X, 0), "f16"), "masked"),
        (lambda: fewbits.cast(X, "f16", rounding="sideways"), "sideways"),
        (lambda: fewbits.quantize(X, "mxfp5"), "cannot use the scheme 'mxfp5'"),
        (lambda: fewbits.quantize(np.full((300, 32), np.nan), "int8/row"), "NaN"),
        (lambda: fewbits.sqnr(X, X.T), "shape"),
        (lambda: fewbits.gemm(X, X.T), "32"),
        (lambda: fewbits.gemm(X, X, accumulate="cdna9"), "cdna9"),
        (lambda: fewbits.gemm(X, X[None], group_ends=[3]), "last group ends at 3"),
        (lambda: fewbits.gemm(X, X, bias=fewbits.quantize(X[0, :4], "int8/tensor")), "bias must be"),
        (lambda: fewbits.explain(X, X), "for a GEMM"),
        (lambda: fewbits.wrap("e4m3fn/tensor", fewbits.cast(X, "e4m3fnuz"), 1.0), "codes are e4m3fnuz"),
        (lambda: fewbits.wrap("int4/tensor", np.int8([17, 1]), 1.0, shape=[2]), "no int4 code"),
        (lambda: fewbits.wrap("int4/tensor", np.uint8([1]), 1.0, shape=[64]), "cannot hold"),
        (lambda: fewbits.wrap("int8/row", np.int8(X), X).dequantize(), "scales have the shape"),
    ],
)
def test_bad_input_is_a_value_error_without_a_java_trace(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call()
    assert caught.value.__context__ is None
    assert "dev.fewbits" not in str(caught.value)
