"""What `translation_speed.py` measures. The systems take turns, so that a slow spell falls on all."""

import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from contest.contestants import Contestant, Reply
from contest.untrained_peers import marian_length_factor
from harness.timing import take_turns
from nmt.scoring.metrics import Scorer
from nmt.storage.model_folder import StoredModel

TURN_LINES = 128  # on a CPU
PEER_STRIDES = {"ctranslate2": 2, "marian": 4}  # a peer is given every nth line of a turn
WARM_UP_LINES = 4
STARTS = 3

# Model-written. Each is filled in with ordinary words, and with a number, a placeholder and a term.
FRAMES = (
    "{name} steht mit {number} Kindern vor einem {term} in der Stadt.",
    "Eine Frau zeigt {name} ein {term} und {number} rote Blumen.",
    "Auf der Straße warten {number} Männer mit {name} auf ein {term}.",
    "{name} sitzt neben einem {term} und schaut {number} Hunden zu.",
    "Ein Junge läuft mit {name} und {number} Freunden zu einem {term}.",
)
PLAIN = {"name": "Papa", "number": "drei", "term": "Auto"}
MARKED = {"name": "{user}", "number": "347", "term": "Fahrrad"}
TERM = "cycle"
FRAME_PASSES = 8

Batches = list[list[int]]  # of line numbers


class Lap(NamedTuple):
    """One system's way through some batches."""

    seconds: list[float]  # for each batch, the median of the passes
    texts: dict[int, str]  # by line number
    pieces: int

    @property
    def rate(self) -> float:
        return len(self.texts) / sum(self.seconds)


class Contest:
    def __init__(
        self, model: StoredModel, lines: list[str], references: list[str] | None, on_gpu: bool, cpu_time: bool
    ) -> None:
        self._model, self._lines, self._references = model, lines, references
        self._on_gpu, self._cpu_time = on_gpu, cpu_time
        self._lengths = [len(ids) for ids in model.vocabulary.source.encode(lines)]
        self._wanted = [len(ids) for ids in model.vocabulary.target.encode_text(references or [])]

    def many(self, entries: Sequence[tuple[Contestant, bool]], passes: int) -> list[Lap]:
        """An entry is a system and `fast`. A turn's lines are of like length, as in any system's batches."""
        order = sorted(range(len(self._lines)), key=self._lengths.__getitem__)
        size = len(order) if self._on_gpu else TURN_LINES
        return self._race(entries, [order[at : at + size] for at in range(0, len(order), size)], passes)

    def singly(self, entries: Sequence[tuple[Contestant, bool]], count: int) -> list[Lap]:
        return self._race(entries, [[row] for row in range(min(count, len(self._lines)))], passes=1)

    def bleu(self, lap: Lap) -> float | None:
        if not self._references:
            return None
        card, texts = self._model.card, [lap.texts[row] for row in range(len(self._lines))]
        return Scorer(card.langs[1], card.tokenize, card.lowercase).bleu(texts, [self._references]).score

    def marked_and_plain(self, ours: Contestant, fast: bool) -> tuple[float, float, int]:
        """Median seconds for a line of each kind, and how many marked lines kept all three things."""
        marks = {"protect": True, "glossary": {MARKED["term"]: TERM}}
        marked, plain = [], []
        for frame in FRAMES * FRAME_PASSES:
            marked.append(ours.ask([frame.format(**MARKED)], {"fast": fast}, marks))
            plain.append(ours.ask([frame.format(**PLAIN)], {"fast": fast}, {}))
        things = MARKED["name"], MARKED["number"], TERM
        kept = sum(all(thing in reply.texts[0] for thing in things) for reply in marked[: len(FRAMES)])
        return self._median(marked), self._median(plain), kept

    def starts(self, commands: Sequence[tuple[Contestant, list[str]]]) -> list[float]:
        """Median seconds from the launch of each `nmt translate`, with those flags, to its first line."""
        launches = [
            partial(each.seconds_to_first_translation, self._lines[0], *flags) for each, flags in commands
        ]
        return [statistics.median(times) for times in take_turns(launches, STARTS)]

    def whole_rate(self, ours: Contestant, fast: bool) -> float:
        """Sentences a second with all lines in one call, by the wall clock."""
        ours.ask(self._lines[:WARM_UP_LINES], {"fast": fast}, ours.raw)
        return len(self._lines) / ours.ask(self._lines, {"fast": fast}, ours.raw).wall_seconds

    def _race(self, entries: Sequence[tuple[Contestant, bool]], turns: Batches, passes: int) -> list[Lap]:
        runners = []
        for each, fast in entries:
            batches = [rows[:: PEER_STRIDES.get(each.load["system"], 1)] for rows in turns]
            load = {"fast": fast} | self._length_factor(each, batches)
            for rows in batches if self._on_gpu else [batches[0][:WARM_UP_LINES]]:  # a GPU captures graphs
                self._ask(each, load, rows)
            runners.append((each, load, batches, [list[Reply]() for _ in turns]))
        for turn in [*range(len(turns))] * passes:
            for each, load, batches, replies in runners:
                replies[turn].append(self._ask(each, load, batches[turn]))
        return [self._lap(batches, replies) for _, _, batches, replies in runners]

    def _length_factor(self, each: Contestant, batches: Batches) -> dict[str, Any]:
        if each.load["system"] != "marian":
            return {}
        sources = [[self._lengths[row] for row in rows] for rows in batches]
        wanted = sum(self._wanted[row] for rows in batches for row in rows)
        return {"length_factor": marian_length_factor(sources, wanted)}

    def _ask(self, each: Contestant, load: dict[str, Any], rows: list[int]) -> Reply:
        lines = [self._lines[row] for row in rows]
        if each.load["system"] == "nmt":
            return each.ask(lines, load, each.raw)
        length = round(statistics.mean(self._wanted[row] for row in rows))
        return each.ask(lines, load, {"length": max(1, length)})

    def _lap(self, batches: Batches, replies: list[list[Reply]]) -> Lap:
        texts: dict[int, str] = {}
        pieces, encode = 0, self._model.vocabulary.target.encode_text
        for rows, (first, *_) in zip(batches, replies, strict=True):
            texts.update(zip(rows, first.texts, strict=True))
            pieces += first.pieces or sum(map(len, encode(first.texts)))
        return Lap([self._median(each) for each in replies], texts, pieces)

    def _median(self, replies: list[Reply]) -> float:
        return statistics.median(
            reply.processor_seconds if self._cpu_time else reply.wall_seconds for reply in replies
        )
