"""A batch's gradient from the native library, in which each thread takes its own sentences all the way."""

import ctypes
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmt.backends.cpu.kernels import Arguments, check_range, is_bf16
from nmt.backends.cpu.weights import NativeWeights, multiplies_bf16
from nmt.backends.native.library import Library
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.model.positions import sinusoids
from nmt.text.special import PAD

MOST_WEIGHTS = 8_000_000  # each thread has a gradient of its own, and larger matmuls share out well
TOKENS_A_PART = 64  # fewer do not repay reading every weight, and summing one more gradient


def suits(network: Network, weights: NativeWeights) -> bool:
    """Where torch's matmul is the faster, it takes several threads to gain, and AMX is never beaten."""
    config, library = network.config, weights.library
    is_covered = config.encoder_cell == config.decoder_cell == "lstm"
    is_covered &= not (config.bridge or config.coverage or config.self_attention_layers)
    has_amx = torch.cpu.get_capabilities().get("amx_bf16")
    has_bf16 = library.instruction_set == "avx512vnni" and multiplies_bf16(library) and not has_amx
    is_close = library.instruction_set.startswith("avx") and (weights.dtype == torch.float32 or has_bf16)
    is_faster = weights.own_matmul or is_close and torch.get_num_threads() > 1
    return is_covered and is_faster and sum(map(Tensor.numel, network.parameters())) <= MOST_WEIGHTS


class WholePass:
    def __init__(self, library: Library, network: Network, optimizer: Any, shadow: Tensor | None) -> None:
        """The network's weights are views of the optimiser's."""
        self._library, self._network, config = library, network, network.config
        operands, (matrices, vectors) = optimizer.weights if shadow is None else shadow, _listed(network)
        unit, a_word, words, places = library.c.panel_columns(), 1 + is_bf16(operands), 0, []
        for matrix in matrices:
            places.append([matrix.storage_offset(), *matrix.shape])
            for columns, depth in (matrix.shape, matrix.shape[::-1]):
                places[-1].append(words)
                words += -(-depth // a_word) * (columns + -columns % unit)
        self._threads, self._longest = torch.get_num_threads(), 0
        self._arguments = Arguments(
            library, "Pass", bf16=is_bf16(operands), size=len(operands), width=config.width,
            heads=config.heads, directions=1 + config.bidirectional, encoder_layers=config.encoder_layers,
            decoder_layers=config.decoder_layers, pieces=len(network.output_table), panel_words=words,
            matrix_count=len(matrices), vector_count=len(vectors), spare_count=self._threads - 1,
            matrices=torch.tensor(places), weights=optimizer.weights, operands=operands,
            vectors=torch.tensor([-1 if each is None else each.storage_offset() for each in vectors]),
            gradient=optimizer.gradient, spares=torch.zeros(self._threads - 1, len(operands)),
            panels=torch.empty(words),
        )  # fmt: skip
        self._memory = torch.empty(0)

    def backpropagate(self, source: Tensor, target: Tensor, objective: Objective) -> Tensor:
        network, arguments = self._network, self._arguments
        check_range("source", source, 0, len(network.source_embedding.weight) - 1)
        check_range("target", target, 0, len(network.output_table) - 1)
        lengths = np.stack([np.count_nonzero(ids.numpy() != PAD, 0) for ids in (source, target)])
        order = np.argsort(-lengths.sum(0) * (lengths[1] > 0), kind="stable")[: np.count_nonzero(lengths[1])]
        if not len(order):
            return torch.zeros(())
        if (longest := max(len(source), len(target))) > self._longest:
            positions = sinusoids(torch.arange(longest, dtype=torch.float32), network.config.width)
            arguments.set(longest=longest, positions=positions)
            self._longest = longest
        parts = max(min(self._threads, len(order), int(lengths[1].sum()) // TOKENS_A_PART), 1)
        source, target, sizes = (
            torch.from_numpy(each.take(order, 1))
            for each in (source.numpy(), target.numpy(), lengths.clip(1))
        )
        arguments.set(
            parts=parts, source_steps=len(source), target_steps=len(target), rows=len(order),
            passes=2 if objective.rdrop else 1, seed=int(torch.randint(2**32, ())),
            dropout=network.config.dropout * network.training, smoothing=objective.smoothing,
            word_dropout=network.config.word_dropout * network.training, rdrop=objective.rdrop,
            source=source, target=target, lengths=sizes, losses=(losses := torch.empty(parts)),
        )  # fmt: skip
        room = self._library.c.pass_room(ctypes.addressof(arguments.struct))
        if parts * room > len(self._memory):
            self._memory = torch.empty(parts * room * 9 // 8)  # kept, since fresh pages are slow
        arguments.set(room=room, memory=self._memory[: parts * room].view(parts, room))
        for kernel in ("pack_weights", "run_parts", "sum_parts")[: 2 + (parts > 1)]:
            arguments.run(kernel)
        return losses.sum()


def _listed(network: Any) -> tuple[list[Tensor], list[Tensor | None]]:
    """The matrices and the vectors, in the order in which `pass_memory.c` reads them."""
    encoder, decoder, matrices, vectors = network.encoder, network.decoder, [], []
    for cell in (*(layer.cell for layer in encoder.layers), *decoder.cells):
        affines = [
            getattr(norm, name, None)
            for norm in (cell.gate_norm, cell.carry_norm)
            for name in ("gain", "bias")
        ]
        for direction in range(cell.directions):
            matrices += [cell.input_weight[direction], cell.recurrent_weight[direction]]
            vectors += [None if each is None else each[direction] for each in affines]
    matrices += [*(layer.merge.weight for layer in encoder.layers), decoder.attention.keys.weight]
    matrices += [decoder.attention.query_weight, decoder.output.weight, network.output_table]
    for embedding in (network.source_embedding, network.target_embedding):
        vectors += [embedding.weight, embedding.position_scale]
    vectors += [encoder.norm.gain, encoder.norm.bias, decoder.norm.gain, decoder.norm.bias]
    return matrices, [*vectors, decoder.attention.vector]
