import pytest
import torch

from nmt.backends.cpu.accelerator import replace_by_gradient
from nmt.model.loss import Objective


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("objective", [Objective(), Objective(0.1), Objective(0.2, 2.5)], ids=str)
@pytest.mark.parametrize(("pieces", "spread"), [(3, 1), (32, 3), (101, 60)])
def test_the_loss_and_its_gradient_equal_plain(library, three_threads, dtype, objective, pieces, spread):
    torch.manual_seed(0)
    buffer = (spread * (torch.randn(8, pieces + 5) - 4)).to(dtype)
    logits, beyond = buffer[:, :pieces], buffer[:, pieces:].clone()
    gold = torch.tensor([1, pieces - 1, 2, pieces // 2]).repeat_interleave(2)
    plain = logits.double().requires_grad_()
    expected = objective.loss(plain, gold)
    expected.backward()
    assert replace_by_gradient(library, logits, gold, objective).item() == pytest.approx(
        expected.item(), 1e-5
    )
    torch.testing.assert_close(logits, plain.grad.to(dtype), atol=2e-5, rtol=4 * torch.finfo(dtype).eps)
    assert torch.equal(buffer[:, pieces:], beyond)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_logit_that_is_not_finite_spoils_the_loss_and_the_gradient(library, dtype, bad):
    logits = torch.zeros(1, 21, dtype=dtype)
    logits[0, 2] = bad
    assert replace_by_gradient(library, logits, torch.tensor([5]), Objective()).isnan()
    assert logits.isnan().all()


@pytest.mark.parametrize("gold", [[1, 7], [-1, 1], [1], [1, 1, 1]])
def test_gold_that_does_not_fit_is_refused(library, gold):
    with pytest.raises(ValueError, match="gold must be"):
        replace_by_gradient(library, torch.zeros(2, 7), torch.tensor(gold), Objective())
