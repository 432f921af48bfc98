"""The LSTM's loop for a CPU: few pointwise passes, in place, with the backward step written out.

torch's tanh is three times slower than its sigmoid, so tanh x is taken as 2σ(2x) − 1, with the doubling
folded into the norm before it. One sigmoid then covers all four gates.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from nmt.backends.time_loops import Affine, CellWeights, TimeLoop
from nmt.backends.weights import Weights, gradient_of

aten = torch.ops.aten
MINUS_ONE = torch.tensor(-1.0)


class Squash:
    """One direction's norm, then a sigmoid on the first `sigmoids` columns and tanh on the rest."""

    def __init__(self, norm: Affine | None, direction: int, size: int, sigmoids: int) -> None:
        self.norm, self.direction, self.size, self.sigmoids = norm, direction, size, sigmoids
        self.gain = None if norm is None or norm.gain is None else norm.gain[direction]
        self.bias = torch.zeros(size) if norm is None else norm.bias[direction]
        doubling = 1.0 + (torch.arange(size) >= sigmoids)
        self.doubled = doubling if self.gain is None else self.gain * doubling, self.bias * doubling
        self.dgains: list[Tensor] = []
        self.dbiases: list[Tensor] = []

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """(B, size) -> the same, and the moments that `backward` needs."""
        moments: list[Tensor] = []
        if self.gain is None:
            y = torch.addcmul(self.doubled[1], x, self.doubled[0])
        else:
            y, *moments = torch.native_layer_norm(x, (self.size,), *self.doubled, 1e-5)
        halved = y.sigmoid_()[:, self.sigmoids :]
        torch.add(MINUS_ONE, halved, alpha=2, out=halved)
        return y, moments

    def backward(self, dy: Tensor, x: Tensor, y: Tensor, moments: list[Tensor]) -> Tensor:
        """Overwrites dy."""
        gates, rest = dy[:, : self.sigmoids], dy[:, self.sigmoids :]
        if self.sigmoids:
            aten.sigmoid_backward.grad_input(gates, y[:, : self.sigmoids], grad_input=gates)
        aten.tanh_backward.grad_input(rest, y[:, self.sigmoids :], grad_input=rest)
        if self.gain is None:
            self.dbiases.append(dy.sum(0))
            return dy
        dx, dgain, dbias = aten.native_layer_norm_backward.default(
            dy, x, (self.size,), *moments, self.gain, self.bias, (True, True, True)
        )
        self.dgains.append(dgain)
        self.dbiases.append(dbias)
        return dx

    def add_gradients(self) -> None:
        for weight, steps in zip(self.norm or (), (self.dgains, self.dbiases), strict=False):
            if weight is not None:
                gradient_of(weight)[self.direction] += torch.stack(steps).sum(0)


class RecordedStep(NamedTuple):
    z: Tensor
    gates: Tensor
    gate_moments: list[Tensor]
    c: Tensor
    squashed: Tensor
    state_moments: list[Tensor]


class CpuLstmLoop(TimeLoop):
    normed_gates = 4

    def __init__(
        self, cell: CellWeights, weights: Weights, x: Tensor, lengths: Tensor | None, initial: Tensor | None
    ) -> None:
        super().__init__(cell, weights, x, lengths, initial)
        width, directions = self.width, range(self.directions)
        gate_norm, carry_norm, *_ = *cell.norms, None
        self.gates = [Squash(gate_norm, d, 4 * width, 3 * width) for d in directions]
        self.reads = [Squash(carry_norm, d, width, 0) for d in directions]
        self.history: list[list[RecordedStep]] = [[] for _ in directions]
        self.shortest = self.steps if lengths is None else int(lengths.min())

    def place(self, step: int, direction: int) -> tuple[int, Tensor | None]:
        """The position, and which rows count there if not all: the second direction starts in padding."""
        time = self.steps - 1 - step if direction else step
        if direction and self.lengths is not None and time >= self.shortest:
            return time, (time < self.lengths)[:, None].float()
        return time, None

    def forward(self, step: int) -> None:
        for d, history in enumerate(self.history):
            time, live = self.place(step, d)
            z, output = self.z[time, :, d], self.output[d]
            z = (
                torch.addmm(z, output, self.operands[0][d].T) if self.has_past(step) else z.contiguous()
            ).float()
            gates, gate_moments = self.gates[d].forward(z)
            i, f, o, u = gates.chunk(4, 1)
            if live is not None:  # shut gates hold the state at zero, and pass no gradient
                gates.mul_(live)
            c = (i * u).addcmul_(f, history[-1].c) if history else i * u
            squashed, state_moments = self.reads[d].forward(c)
            self.outputs[time + 1, :, d, : self.width] = torch.mul(o, squashed, out=output[:, : self.width])
            history.append(RecordedStep(z, gates, gate_moments, c, squashed, state_moments))

    def begin_backward(self, doutputs: Tensor) -> None:
        super().begin_backward(doutputs)
        self.dcell_state.zero_()

    def backward(self, step: int) -> None:
        for d, history in enumerate(self.history):
            time, now = self.steps - 1 - step if d else step, history.pop()
            doutput, dcell_state, dgates = self.doutput[d], self.dcell_state[d], torch.empty_like(now.gates)
            (i, f, o, u), (di, df, do, du) = now.gates.chunk(4, 1), dgates.chunk(4, 1)
            dh = doutput[:, : self.width].add_(self.doutputs[time, :, d, : self.width])
            dc = self.reads[d].backward(dh * o, now.c, now.squashed, now.state_moments).add_(dcell_state)
            torch.mul(dc, u, out=di)
            torch.mul(dc, history[-1].c if history else 0, out=df)
            torch.mul(dh, now.squashed, out=do)
            torch.mul(dc, i, out=du)
            torch.mul(dc, f, out=dcell_state)
            dz = self.dz[time, :, d].copy_(self.gates[d].backward(dgates, now.z, now.gates, now.gate_moments))
            if self.has_past(step):
                torch.mm(dz, self.operands[0][d], out=doutput)

    def add_cell_gradients(self) -> None:
        self.add_feedback_gradient(self.cell.recurrent[0], self.dz)
        for squash in *self.gates, *self.reads:
            squash.add_gradients()
