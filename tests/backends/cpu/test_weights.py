from itertools import product

import pytest
import torch

from nmt.backends.cpu.weights import NativeWeights, multiplies_bf16
from nmt.backends.native.library import load_library

SIZES = [(1, 1, 1), (5, 3, 70), (53, 259, 17), (10, 8, 300), (101, 33, 9), (4, 0, 3), (0, 4, 3), (3, 4, 0)]
LAYOUTS = {
    "contiguous": lambda new, rows, columns: new(rows, columns),
    "transposed": lambda new, rows, columns: new(columns, rows + 1)[:, 1:].T,
    "scattered": lambda new, rows, columns: new(rows, columns, 2)[..., 1],
    "repeated": lambda new, rows, columns: new(1, columns).expand(rows, columns),
}


@pytest.fixture(params=[torch.float32, torch.bfloat16], ids=str)
def weights(library, request):
    if request.param == torch.bfloat16 and not multiplies_bf16(library):
        pytest.skip("needs AVX-512 BF16")
    torch.manual_seed(0)
    return NativeWeights(request.param, library, own_matmul=True)


def test_the_matmul_sums_in_fp32_rounds_once_and_writes_nothing_else(weights, three_threads):
    def new(*shape):  # whole numbers, whose sums are exact in fp32 and not in bf16
        return torch.randint(-99, 99, shape).to(weights.dtype)

    for (name, layout), (rows, depth, columns) in product(LAYOUTS.items(), SIZES):
        x, matrix = layout(new, rows, depth), layout(new, depth, columns)
        exact = x.float() @ matrix.float()
        assert torch.equal(weights.matmul(x[None], matrix)[0], exact.to(weights.dtype)), name
        out = new(rows + 1, columns + 2)
        total, expected = out.to(torch.float32, copy=True), out.to(torch.float32, copy=True)
        expected[:-1, 1:-1] += exact
        weights.matmul(x, weights.right_side(matrix), out[:-1, 1:-1], add=True)
        weights.add_matmul(total[:-1, 1:-1], x.T, matrix)
        assert torch.equal(out, expected.to(weights.dtype)), name
        assert torch.equal(total, expected), name


def test_the_matmul_reads_nothing_past_an_odd_depth(weights):
    x, matrix = (torch.full((20, 20), torch.nan, dtype=weights.dtype) for _ in range(2))
    x[:, :3], matrix[:3] = 1, 2
    assert weights.matmul(x[:, :3], matrix[:3]).eq(6).all()
    assert weights.matmul(matrix[:3].T, x[:, :3].T).eq(6).all()


def test_the_matmul_does_not_depend_on_the_threads(weights, request):
    x, matrix = torch.randn(300, 9, dtype=weights.dtype), torch.randn(300, 300, dtype=weights.dtype)
    alone, shared = torch.zeros(2, 9, 300)
    weights.add_matmul(alone, x, matrix)
    request.getfixturevalue("three_threads")
    weights.add_matmul(shared, x, matrix)
    assert torch.equal(alone, shared)


@pytest.mark.parametrize(
    ("x", "out"),
    [
        (torch.zeros(2, 4), torch.zeros(2, 5)),
        (torch.zeros(2, 3), torch.zeros(1, 5)),
        (torch.zeros(2, 3), torch.zeros(5, 2).T),
        (torch.zeros(2, 3).bfloat16(), torch.zeros(2, 5)),
        (torch.zeros(2, 3), torch.zeros(2, 5, device="meta")),
    ],
)
def test_matrices_that_do_not_fit_are_refused(x, out):
    with pytest.raises(ValueError, match=r"does not fit|takes a matrix"):
        NativeWeights(torch.float32, load_library(), own_matmul=True).matmul(x, torch.zeros(3, 5), out)
