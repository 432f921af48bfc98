"""Speeds a plain network up from outside: methods of its layers give way to ones that compute the same.

The weights stay where they are. A layer that is not the stock one is left exactly as it is written.
This base class serves a GPU without Triton.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from nmt.backends.cudnn import cudnn_scan, suits_cudnn
from nmt.backends.time_loops import AttentionLoop, AttentionScan, NewLoop, Scan, TimeLoop, cell_weights
from nmt.backends.weights import Inject, LookUp, ShadowMatmul, Weights, gradient_of
from nmt.model.attention import Attention, Memory
from nmt.model.cells.base import Cell
from nmt.model.decoder import Decoder, add_to_state
from nmt.model.embedding import Embedding
from nmt.model.layers import Layer
from nmt.model.loss import Objective
from nmt.model.network import Network


def replace(owner: object, method: str, faster: Callable[..., Any]) -> None:
    """On this object alone. `faster` gets it as its first argument."""
    setattr(owner, method, partial(faster, owner))


def follow(owner: object, method: str, action: Callable[[], object]) -> None:
    """Calls `action` after each call of the method."""
    first = getattr(owner, method)
    setattr(owner, method, lambda *arguments: (first(*arguments), action())[0])


class Accelerator:
    loops: ClassVar[Mapping[type[Cell], type[TimeLoop]]] = {}  # any other cell takes plain steps
    attention_loop: ClassVar[type[AttentionLoop] | None] = None
    logits_at_once: ClassVar[int] = 2**26

    def __init__(self, network: Network, dtype: torch.dtype, changed: Collection[object]) -> None:
        """`changed` are the layers, objectives and optimisers that must run as they are written."""
        self.network, self.weights, self.changed = network, self.new_weights(dtype), changed
        if dtype != network.output_table.dtype:
            self.weights.shadows = {weight: weight.detach().to(dtype) for weight in network.parameters()}
        for module in network.modules():
            if module not in changed:
                self.speed_up(module)
        network.backpropagate = self.weights.finishing()(network.backpropagate)  # type: ignore[method-assign]
        follow(network, "load_weights", self.weights.refresh_shadows)

    def new_weights(self, dtype: torch.dtype) -> Weights:
        return Weights(dtype)

    def speed_up(self, module: nn.Module) -> None:
        if isinstance(module, Layer):
            replace(module, "matmul", self.matmul)
        if isinstance(module, Embedding):
            replace(module, "look_up", lambda embedding, ids: LookUp.apply(ids, embedding.weight))
        elif isinstance(module, Cell) and self.has_loop(module):
            replace(module, "forward", self.scan)
        elif isinstance(module, Cell) and self.takes_cudnn(module):
            replace(module, "forward", cudnn_scan)
        elif isinstance(module, Decoder):
            replace(module, "forward", self.decode)
        elif isinstance(module, Network):
            replace(module, "backpropagate_loss", self.backpropagate_loss)

    def speed_up_optimizer(self, optimizer: Any) -> None:
        """Lays the shadows out as the optimiser's weights are, so that one copy keeps them current."""
        if self.weights.shadows:
            shadow = optimizer.weights.to(self.weights.dtype)
            views = optimizer.by_name(shadow)
            self.weights.shadows = {weight: views[name] for name, weight in self.network.named_parameters()}
            self.weights.flat_shadow = shadow
            follow(optimizer, "load_state", partial(shadow.copy_, optimizer.weights))
        is_fused = optimizer not in self.changed and self.fuse(optimizer)
        if self.weights.shadows and not is_fused:
            follow(optimizer, "step", partial(shadow.copy_, optimizer.weights))

    def fuse(self, optimizer: Any) -> bool:
        """Replaces its update by one that also writes the shadows, if this backend has one."""
        return False

    def take_whole_passes(self, optimizer: Any) -> bool:
        """Replaces `Network.backpropagate` itself, if this backend can. The optimiser is sped up first."""
        return False

    def has_loop(self, cell: Cell) -> bool:
        return type(cell) in self.loops and not any(part in self.changed for part in cell.modules())

    def takes_cudnn(self, cell: Cell) -> bool:
        stock = not any(part in self.changed for part in cell.modules())
        return stock and cell.input_weight.is_cuda and suits_cudnn(cell) and not self.has_loop(cell)

    def matmul(self, layer: Layer, x: Tensor, weight: Tensor) -> Tensor:
        if not isinstance(weight, nn.Parameter) or x.dtype != self.weights.dtype:  # from changed code
            return Layer.matmul(layer, x, weight)
        is_recurrent = isinstance(layer, Cell) and weight is not layer.input_weight
        each_step = is_recurrent or isinstance(layer, Attention)
        return ShadowMatmul.apply(x, weight, self.weights, each_step)

    def scan(
        self, cell: Cell, x: Tensor, lengths: Tensor | None = None, initial: Tensor | None = None
    ) -> Tensor:
        if self.has_loop(cell):
            return Scan.apply(x, initial, cell.input_weight, self._new_loop(cell, lengths))
        return cell.scan(x, cell.start(x.shape[1], x.dtype, initial), lengths)[0]

    def decode(self, decoder: Decoder, embedded: Tensor, memory: Memory) -> Tensor:
        """`Decoder.forward`. Since it keeps no last state, each layer can be one of the fused loops."""
        (first, *upper), (initial, *initials) = decoder.cells, decoder.initial_outputs(memory)
        attention = decoder.attention
        is_covered = attention not in self.changed and attention.coverage is None
        if self.attention_loop and self.has_loop(first) and is_covered:
            new_attention = partial(self.attention_loop, attention, lengths=memory.lengths)
            new_loop = self._new_loop(first, None)
            x = AttentionScan.apply(embedded, initial, memory.keys, memory.values, new_loop, new_attention)
        else:
            start = decoder.start(memory)
            x = decoder.attend(embedded, start.cells[0], start.attended, memory)[0]
        for cell, initial in zip(upper, initials, strict=True):
            x = add_to_state(x, self.scan(cell, decoder.dropout(x), None, initial))
        return decoder.norm(decoder.output(decoder.dropout(x)))

    def _new_loop(self, cell: Cell, lengths: Tensor | None) -> NewLoop:
        loop = self.loops[type(cell)]
        return lambda x, initial: loop(cell_weights(cell), self.weights, x, lengths, initial)

    def backpropagate_loss(
        self, network: Network, states: Tensor, gold: Tensor, objective: Objective
    ) -> Tensor:
        if any(objective is part for part in self.changed):
            return Network.backpropagate_loss(network, states, gold, objective)
        return self.backpropagate_in_chunks(states, network.output_table, gold, objective)

    def backpropagate_in_chunks(
        self, states: Tensor, table: Tensor, gold: Tensor, objective: Objective
    ) -> Tensor:
        """The output layer goes forward and back a chunk of rows at a time, so logits are never all held."""
        operand, total, pieces = self.weights.operand(table), gradient_of(table), len(table)
        rows = max(min(self.logits_at_once // pieces, len(states) + 1) // 2, 1) * 2  # even: R-Drop pairs rows
        buffer = states.new_empty(rows, pieces + -pieces % 16)[:, :pieces]  # aligned rows multiply faster
        dstates, loss = torch.empty_like(states), table.new_zeros(())
        ahead, back = self.weights.right_side(operand.T), self.weights.right_side(operand)
        chunks = (each.split(rows) for each in (states.detach(), gold, dstates))
        for x, chunk_gold, dx in zip(*chunks, strict=True):
            logits = self.weights.matmul(x, ahead, buffer[: len(x)])
            loss += self.replace_by_gradient(logits, chunk_gold, objective)
            self.weights.matmul(logits, back, dx)
            self.weights.add_matmul(total, logits, x)
        Inject.apply(states, dstates).backward()
        return loss

    def replace_by_gradient(self, logits: Tensor, gold: Tensor, objective: Objective) -> Tensor:
        """Returns the summed loss of logits (N, V), and leaves its gradient in their place."""
        leaf = logits.detach().float().requires_grad_()
        loss = objective.loss(leaf, gold)
        logits.copy_(torch.autograd.grad(loss, leaf)[0])
        return loss.detach()
