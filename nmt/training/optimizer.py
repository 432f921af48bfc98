"""RMSProp (Tieleman and Hinton 2012) and Adam, over flat buffers that the network's weights are views of.

A step reads nothing back to the host: the rate, the count and the choice to skip all live on the device.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.config.schema import OptimizerConfig

ALIGNMENT = 64  # entries; matmuls are fastest on aligned memory


class Totals(NamedTuple):
    """Sums since the run began, stored in this order. A skipped update adds only to `skipped`."""

    loss: float
    gradient_norm: float
    applied: int
    skipped: int


class Optimizer:
    epsilon = 1e-9

    def __init__(self, network: nn.Module, config: OptimizerConfig, scale: float) -> None:
        """Gradients are multiplied by `scale`."""
        self.config, self.scale = config, scale
        # Matrices come first, so that one bound says what weight decay applies to.
        named = sorted(network.named_parameters(), key=lambda item: not item[0].endswith("weight"))
        self._layout: dict[str, tuple[int, torch.Size]] = {}
        size = self.decayed = 0
        for name, weight in named:
            self._layout[name] = size, weight.shape
            size += weight.numel() + -weight.numel() % ALIGNMENT
            self.decayed = size if name.endswith("weight") else self.decayed
        self.weights = named[0][1].new_zeros(size)
        self.sums = self.weights.new_zeros(size + 1)  # one buffer, so that workers exchange one message
        self.gradient, self.loss = self.sums[:-1], self.sums[-1]
        weights, gradients = self.by_name(self.weights), self.by_name(self.gradient)
        for name, weight in named:
            weight.data, weight.grad = weights[name].copy_(weight.detach()), gradients[name]
        self.square, self.momentum = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.average = self.weights.clone()
        self.rate = self.weights.new_zeros(())
        self._totals = self.weights.new_zeros(len(Totals._fields), dtype=torch.float64)
        self.applied = self._totals[Totals._fields.index("applied")]

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        return {name: flat[at : at + shape.numel()].view(shape) for name, (at, shape) in self._layout.items()}

    def step(self) -> None:
        """Applies the gradient at `rate` and clears it. One that is not finite is only cleared."""
        norm = self.gradient.dot(self.gradient).sqrt() * self.scale + 0 * self.loss  # a bad loss spoils it
        self.apply(norm)
        finite = norm < math.inf
        sums = torch.where(finite, torch.stack([self.loss, norm]), 0)
        self._totals += torch.cat([sums, torch.stack([finite, ~finite])])
        self.loss.zero_()

    def apply(self, norm: Tensor) -> None:
        config, count, finite = self.config, (self.applied + 1).float(), (norm < math.inf).float()
        clipping = (config.clip_norm / (norm + 1e-6)).clamp(max=1) if config.clip_norm else 1
        g = self.gradient.mul_(finite * self.scale * clipping).nan_to_num_(0, 0, 0)
        if config.clip_value:
            g.clamp_(-config.clip_value, config.clip_value)
        # Every change is scaled by `finite`, which skips the update without a branch.
        self.square.lerp_(g * g, finite * (1 - config.rho))
        root = (self.square / (1 - config.rho**count)).sqrt_().add_(self.epsilon)
        if config.name == "adam":
            self.momentum.lerp_(g, finite * (1 - config.momentum))
            step = torch.div(self.momentum, root.mul_(1 - config.momentum**count), out=g)
        else:
            step = self.momentum.lerp_(g.div_(root), finite * (1 - config.momentum))
        self.weights[: self.decayed].mul_(1 - finite * self.rate * config.weight_decay)
        self.weights.addcmul_(step, finite * self.rate, value=-1)
        # Early on the average is short, so that it does not trail far behind in a short run.
        self.average.lerp_(self.weights, finite * (9 / (9 + count)).clamp(min=1 - config.average))
        self.gradient.zero_()

    def rehearse(self) -> None:
        """Runs a step that changes nothing, so that its kernels are compiled before a graph is captured."""
        totals = self._totals.clone()
        self.loss.fill_(math.nan)
        self.step()
        self._totals.copy_(totals)

    def totals(self) -> Totals:
        loss, gradient_norm, applied, skipped = self._totals.tolist()
        return Totals(loss, gradient_norm, int(applied), int(skipped))

    def named_state(self) -> dict[str, Tensor]:
        kinds = ("weights", "average", "square", "momentum")  # stored names
        named = {
            f"{kind}/{name}": view
            for kind in kinds
            for name, view in self.by_name(getattr(self, kind)).items()
        }
        return named | {"totals": self._totals}

    def state(self) -> dict[str, Tensor]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self.named_state().items()}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.named_state().items():
            tensor.copy_(state[name])
