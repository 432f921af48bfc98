"""Makes sentence pairs from two running texts, such as a book and its translation."""

import random

import numpy as np

from nmt.alignment.length_evidence import LengthEvidence
from nmt.alignment.line_arrays import lengths_of
from nmt.alignment.pair_scoring import Pairing
from nmt.alignment.sentence_alignment import Bead, Passage, Scoring, align
from nmt.cleaning.cleaner import SAMPLE_PAIRS
from nmt.cleaning.prose import SENTENCE_END, Prose
from nmt.cleaning.row_store import RowStore
from nmt.system.terminal import pairs_bar

USUAL_SHAPES = ((1, 1), (2, 1), (1, 2))
# Larger beads join across doubtful ends, or are found only so that a part of one is not taken for a pair.
ALL_SHAPES = (*USUAL_SHAPES, (2, 2), (3, 1), (1, 3))
PASSES = (USUAL_SHAPES, USUAL_SHAPES, ALL_SHAPES)
NO_PARTNER = "unpaired sentence"


def store_aligned(source: Prose, target: Prose, store: RowStore) -> None:
    """Each pair has its source's line. A sentence with no partner is left out, with its own file and line."""
    done = [0, 0]
    end = Bead(*(range(len(prose.lines), len(prose.lines)) for prose in (source, target)))
    for bead in [*find_beads(source.text, target.text), end]:
        for side, (prose, part) in enumerate(zip((source, target), bead, strict=True)):
            for index in range(done[side], part.start):
                sentence = prose.text.sentences[index]
                store.leave_out(
                    prose.lines[index], NO_PARTNER, ("", sentence) if side else (sentence, ""), prose.name
                )
            done[side] = part.stop
        if bead is not end:
            pair = source.text.joined(bead.sources), target.text.joined(bead.targets)
            store.add(source.lines[bead.sources.start], pair)


def find_beads(source: Passage, target: Passage) -> list[Bead]:
    """First by lengths. Then by words too, as learned from the pass before."""
    sources, targets = source.sentences, target.sentences
    lengths, pairing = LengthEvidence.of_unpaired(lengths_of(sources), lengths_of(targets)), None
    beads: list[Bead] = []
    for number, shapes in enumerate(PASSES, 1):
        single = [(sources[i[0]], targets[j[0]]) for i, j in beads if len(i) == len(j) == 1]
        if distinct := list(dict.fromkeys(single)):
            pairing = Pairing(random.Random(0).sample(distinct, min(len(distinct), SAMPLE_PAIRS)))
            lengths = pairing.lengths
        beads = []
        with pairs_bar(f"aligning, pass {number} of {len(PASSES)}", len(sources)) as bar:
            for bead in align(source, target, Scoring(shapes, lengths, pairing)):
                beads.append(bead)
                bar.update(bead.sources.stop - bar.n)
    return [
        bead for bead in beads if _sure_ends(source, bead.sources) + _sure_ends(target, bead.targets) <= 1
    ]


def _sure_ends(text: Passage, part: range) -> int:
    return int(np.count_nonzero(text.seams[part.start + 1 : part.stop] >= SENTENCE_END))
