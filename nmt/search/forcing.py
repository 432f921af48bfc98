"""The log-probability of given translations, by teacher forcing."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt.config.schema import MAX_PIECES
from nmt.data.batches import pad
from nmt.model.network import Network
from nmt.search.batching import batches, in_groups
from nmt.search.hypotheses import PairScore
from nmt.search.steppers import log_mean
from nmt.system.devices import slots_that_fit
from nmt.text.special import PAD

log = logging.getLogger(__name__)

SLOTS = {"cpu": 2048, "cuda": 16384}  # on a batch's longer side
LOGITS = 1 << 24  # held at once


def score_pairs(
    networks: Sequence[Network], pairs: Sequence[tuple[list[int], list[int]]], first_line: int
) -> list[PairScore]:
    """Scores pairs of ids under the networks' mean probabilities."""
    owners, sources, targets = [], [], []
    for index, (source, target) in enumerate(pairs):
        parts = max(1, -(-max(len(source), len(target)) // (MAX_PIECES - 1)))
        if parts > 1:
            log.warning(
                f"line {first_line + index} is longer than the limit of {MAX_PIECES - 1:,} pieces: "
                f"scoring it in {parts:,} equal parts"
            )
        for part in range(parts):
            owners.append(index)
            sources.append(source[len(source) * part // parts : len(source) * (part + 1) // parts])
            targets.append(target[len(target) * part // parts : len(target) * (part + 1) // parts])

    values = piece_scores(networks, list(zip(sources, targets, strict=True)))
    sums = np.bincount(owners, [each.sum(dtype=np.float64) for each in values], len(pairs)).tolist()
    tokens = np.bincount(owners, [len(each) for each in values], len(pairs)).astype(int).tolist()
    return list(map(PairScore, sums, tokens))


def piece_scores(
    networks: Sequence[Network], pairs: Sequence[tuple[list[int], list[int]]]
) -> list[np.ndarray]:
    """For each pair, the log-probability of each target piece and of the end mark."""
    device, lengths = networks[0].output_table.device, [max(map(len, pair)) + 1 for pair in pairs]
    slots = slots_that_fit(SLOTS[device.type], networks[0].config.width, device)

    def scores(batch: list[tuple[list[int], list[int]]]) -> list[np.ndarray]:
        source, target = (torch.from_numpy(pad(side)).to(device) for side in zip(*batch, strict=True))
        real = target != PAD
        members = [_piece_scores(network, source, target, real) for network in networks]
        by_position = torch.zeros(real.shape, device=device).masked_scatter(real, log_mean(members))
        return [row[: len(ids) + 1] for (_, ids), row in zip(batch, by_position.cpu().numpy().T, strict=True)]

    return in_groups(scores, batches(lengths, len(pairs), slots), pairs)


def _piece_scores(network: Network, source: Tensor, target: Tensor, real: Tensor) -> Tensor:
    """source (S, B), target (T, B) -> the log-probability of each real target piece, (N,)."""
    rows = max(1, LOGITS // len(network.output_table))
    scores = [
        network.logits(states).log_softmax(-1, dtype=torch.float32).gather(1, gold[:, None])[:, 0]
        for states, gold in zip(
            network(source, target)[real].split(rows), target[real].split(rows), strict=True
        )
    ]
    return torch.cat(scores)
