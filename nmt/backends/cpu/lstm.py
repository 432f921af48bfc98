"""The LSTM's loop for a CPU. A step is a matmul for each direction and one kernel."""

import torch
from torch import Tensor

from nmt.backends.cpu.kernels import Arguments, is_bf16, parts_for
from nmt.backends.cpu.weights import NativeWeights
from nmt.backends.time_loops import CellWeights, TimeLoop
from nmt.backends.weights import gradient_of


class CpuLstmLoop(TimeLoop):
    normed_gates = 4

    def __init__(
        self,
        cell: CellWeights,
        weights: NativeWeights,
        x: Tensor,
        lengths: Tensor | None,
        initial: Tensor | None,
    ) -> None:
        super().__init__(cell, weights, x, lengths, initial)
        (gate_gain, gate_bias), (cell_gain, cell_bias), *_ = *cell.norms, (None, None)
        self.threads = parts_for(self.z[0].numel())
        self.recurrent = self.scratch(4 * self.width)
        self.arguments = Arguments(
            weights.library, "Lstm", parts=self.threads, bf16=is_bf16(x), steps=self.steps, rows=self.rows,
            directions=self.directions, width=self.width, feedback=self.feedback, lengths=lengths,
            gate_gain=gate_gain, gate_bias=gate_bias, cell_gain=cell_gain, cell_bias=cell_bias,
            recurrent=self.recurrent, z=self.z, cell_states=self.record(self.width, dtype=torch.float32),
            output=self.output, outputs=self.outputs, scratch=torch.empty(self.threads, 5 * self.width),
        )  # fmt: skip
        self.matmuls = [
            (self.output[d], weights.right_side(operand.T), self.recurrent[d])
            for d, operand in enumerate(self.operands[0])
        ]

    def forward(self, step: int) -> None:
        if self.has_past(step):
            for x, right, out in self.matmuls:
                self.weights.matmul(x, right, out)
        self.arguments.set(step=step, has_past=self.has_past(step))
        self.arguments.run("lstm_forward")

    def begin_backward(self, doutputs: Tensor) -> None:
        super().begin_backward(doutputs)
        self.dz = self.z
        self.daffines = [torch.zeros(self.threads, self.directions, 2, n * self.width) for n in (4, 1)]
        self.arguments.set(
            doutputs=self.doutputs, doutput=self.doutput, dcell_state=self.dcell_state.zero_(),
            dgate_affine=self.daffines[0], dcell_affine=self.daffines[1],
        )  # fmt: skip
        self.right_sides = [self.weights.right_side(operand) for operand in self.operands[0]]

    def backward(self, step: int) -> None:
        self.arguments.set(step=step)
        self.arguments.run("lstm_backward")
        if self.has_past(step):
            for d, right in enumerate(self.right_sides):
                position = self.steps - 1 - step if d else step
                self.weights.matmul(self.dz[position, :, d], right, self.doutput[d])

    def add_cell_gradients(self) -> None:
        self.add_feedback_gradient(self.cell.recurrent[0], self.dz)
        for norm, daffine in zip(self.cell.norms, self.daffines, strict=False):
            for weight, gradient in zip(norm, daffine.sum(0).unbind(1), strict=True):
                if weight is not None:
                    gradient_of(weight).add_(gradient)
