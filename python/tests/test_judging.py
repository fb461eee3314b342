import fewbits
import numpy as np
import pytest
from fewbits.testing import assert_gemm, assert_quantizer, assert_sqnr

X, W = np.random.default_rng(0).standard_normal((2, 48, 128), dtype=np.float32)


@pytest.fixture
def operands():
    return fewbits.quantize(X, "e4m3fnuz/row"), fewbits.quantize(W, "e4m3fnuz/row")


def test_a_right_kernel_passes(operands):
    a, b = operands
    assert_gemm(a, b, a.dequantize() @ b.dequantize().T + W[0, :48], bias=W[0, :48])
    widened = fewbits.gemm(a, b, accumulate="cdna3", dtype="bf16").astype(np.float32)
    assert fewbits.explain(a, b, widened, dtype="bf16").verdict == "correct"


def test_a_failure_carries_the_diagnosis(operands):
    a, b = operands
    out = a.dequantize()[:, :96] @ b.dequantize()[:, :96].T
    diagnosis = fewbits.explain(a, b, out)
    assert diagnosis.verdict == "explained"
    assert any("dropped" in cause["id"] for cause in diagnosis.causes)
    with pytest.raises(AssertionError) as caught:
        assert_gemm(a, b, out)
    assert diagnosis.causes[0]["cure"] in str(caught.value)


def test_inputs_that_show_nothing_do_not_pass():
    zeros = np.zeros((8, 8), np.float32)
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_gemm(zeros, zeros, zeros)


def test_a_grouped_kernel():
    experts = W.reshape(2, 24, 128)
    out = np.vstack([X[:16] @ experts[0].T, X[16:] @ experts[1].T])
    assert_gemm(X, experts, out, group_ends=[16, 48])
    with pytest.raises(AssertionError):
        assert_gemm(X, experts, X @ experts[0].T, group_ends=[16, 48])


def test_a_quantizer():
    scales = np.abs(X).max(1, keepdims=True) / np.float32(127)
    assert_quantizer(X, fewbits.wrap("int8/row", np.rint(X / scales).astype(np.int8), scales))
    with pytest.raises(AssertionError, match="trunc"):
        assert_quantizer(X, fewbits.wrap("int8/row", (X / scales).astype(np.int8), scales))


def test_an_sqnr():
    assert_sqnr(X, X * 1.01, at_least=39.9)
    for wrong in (X * 1.02, X * np.nan):
        with pytest.raises(AssertionError, match="should be at least"):
            assert_sqnr(X, wrong, at_least=39.9)
