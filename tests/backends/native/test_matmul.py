import numpy as np
import pytest

from nmt.backends.native.library import load_library

SHAPES = [(1, 1, 1), (2, 15, 17), (3, 16, 64), (4, 33, 65), (5, 130, 7), (13, 70, 131), (101, 9, 20)]


def matmul(library, x, weight, int8):
    sizes, y = np.array([*x.shape, len(weight), int8], np.int32), np.empty((len(x), len(weight)), np.float32)
    assert library.c.engine_matmul(*(array.ctypes.data for array in (sizes, x, weight, y)))
    return y


def operands(rows, inputs, outputs):
    rng = np.random.default_rng(rows)
    return rng.standard_normal((rows, inputs), np.float32), rng.standard_normal((outputs, inputs), np.float32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-6), (True, 0.03)])
def test_a_matmul_is_numpys(library, shape, int8, tolerance):
    x, weight = operands(*shape)
    exact = x.astype(float) @ weight.T
    assert np.linalg.norm(matmul(library, x, weight, int8) - exact) < tolerance * np.linalg.norm(exact)


@pytest.mark.parametrize("shape", SHAPES)
def test_int8_gives_the_same_bits_on_every_instruction_set(library, shape, monkeypatch):
    monkeypatch.setenv("NMT_ISA", "portable")
    x, weight = operands(*shape)
    assert np.array_equal(matmul(library, x, weight, True), matmul(load_library(), x, weight, True))


@pytest.mark.parametrize("signs", [[1], [-1], [1, -1], [1, 1, -1, -1]])
def test_int8_does_not_saturate_where_every_number_is_the_largest(library, signs):
    x = np.resize(np.array(signs, np.float32), (1, 64))
    np.testing.assert_allclose(matmul(library, x, np.concatenate([x, -x]), True), [[64, -64]], 0.04)
