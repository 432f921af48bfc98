import pytest
import torch

from nmt.backends.cpu.weights import NativeWeights

SIZES = [(1, 1, 1), (5, 3, 70), (53, 259, 17), (10, 7, 300), (101, 33, 9), (4, 0, 3), (0, 4, 3), (3, 4, 0)]
LAYOUTS = {
    "contiguous": lambda rows, columns: torch.randn(rows, columns),
    "transposed": lambda rows, columns: torch.randn(columns, rows + 1)[:, 1:].T,
    "scattered": lambda rows, columns: torch.randn(rows, columns, 2)[..., 1],
    "repeated": lambda rows, columns: torch.randn(1, columns).expand(rows, columns),
}


@pytest.fixture
def weights(library):
    torch.manual_seed(0)
    return NativeWeights(torch.float32, library, own_matmul=True)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_matmul_equals_torchs_and_writes_nothing_else(weights, three_threads, layout):
    for rows, depth, columns in SIZES:
        x, matrix, out = layout(rows, depth), layout(depth, columns), torch.randn(rows + 1, columns + 2)
        product, expected = (x.double() @ matrix.double()).float(), out.clone()
        torch.testing.assert_close(weights.matmul(x[None], matrix)[0], product, atol=1e-4, rtol=1e-5)
        weights.matmul(x, weights.right_side(matrix), out[:-1, 1:-1], add=True)
        weights.add_matmul(out[:-1, 1:-1], x.T, matrix)
        expected[:-1, 1:-1] += 2 * product
        torch.testing.assert_close(out, expected, atol=2e-4, rtol=1e-5)


def test_the_matmul_does_not_depend_on_the_threads(weights, request):
    x, matrix = torch.randn(9, 300), torch.randn(300, 300)
    alone = weights.matmul(x, matrix)
    request.getfixturevalue("three_threads")
    assert torch.equal(weights.matmul(x, matrix), alone)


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
def test_matrices_that_do_not_fit_are_refused(weights, x, out):
    with pytest.raises(ValueError, match=r"does not fit|fp32 matrices on the CPU"):
        weights.matmul(x, torch.zeros(3, 5), out)
