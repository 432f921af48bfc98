"""Joins the sentences of a line, with their pieces, alignments and warnings."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from nmt.config.schema import MAX_PIECES
from nmt.search.hypotheses import length_caps
from nmt.spans.kinds import Kind
from nmt.storage.ranking import Ranking, signs_of
from nmt.text.casing import Case
from nmt.text.special import EOS
from nmt.text.subwords import SPECIAL_PIECES
from nmt.text.words import LETTER, gap_between, gap_between_sentences
from nmt.translate.jobs import Candidate, Job, Prepared
from nmt.translate.languages import Languages
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess import building, checks
from nmt.translate.postprocess.attention_alignment import TextAttention, piece_bounds
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.results import Origin, Translation

if TYPE_CHECKING:
    from nmt.translate.memory.memories import Matches


KEPT = (Kind.TERM, Kind.NAME, Kind.PLACEHOLDER)


class Part(NamedTuple):
    """A sentence's translation."""

    text: str
    links: Iterable[tuple[int, int]]
    origin: Origin = "machine"


class Joiner:
    def __init__(self, languages: Languages, options: TranslateOptions, ranking: Ranking) -> None:
        self._model, self._options, self._ranking = languages, options, ranking
        self._gap_between = gap_between if options.raw else gap_between_sentences

    def texts(self, prepared: Prepared) -> list[str]:
        return [self._text(line, jobs) for line, jobs in prepared]

    def _text(self, line: SourceLine | None, jobs: list[Job | None]) -> str:
        if not line:
            return self._translated(_only(jobs), 0, None)[0]
        if line.memories:  # it takes the confidence to choose
            return self._n_best(line, jobs)[0].text
        return self._joined(line, self._parts(line, jobs, 0, None))[0]

    def translations(self, prepared: Prepared) -> list[list[Translation]]:
        return [self._n_best(line, jobs) if line else self._alone(_only(jobs)) for line, jobs in prepared]

    def _alone(self, job: Job) -> list[Translation]:
        found = [Translation(langs=self._model.langs_of(job.tag)) for _ in job.candidates]
        for rank, whole in enumerate(found):
            whole.text = self._translated(job, rank, whole)[0]
        return found

    def _n_best(self, line: SourceLine, jobs: list[Job | None]) -> list[Translation]:
        """A line's nth translation joins each sentence's nth."""
        matches = line.memories.matches(line.given) if line.memories else []
        match = line.memories.closest(matches, line.given) if line.memories else None
        found, langs = dict[object, Translation](), self._model.langs_of(line.tag)
        for rank in range(max([len(job.candidates) for job in jobs if job], default=1)):
            whole = Translation(confidence=None if self._options.raw else 1.0, match=match, langs=langs)
            parts = self._parts(line, jobs, rank, whole)
            (whole.text, places), whole.origin = self._joined(line, parts), _origin(parts)
            whole.score /= max(whole.pieces.count(SPECIAL_PIECES[EOS]), 1)
            whole.alignment = self._word_links(line, whole.text, places) if places else []
            if unreadable := line.unreadable:
                whole.warnings = {"unreadable": unreadable} | whole.warnings
                whole.confidence = whole.confidence if any(jobs) else 0.0
            if line.cut_from and not self._options.raw:
                whole.warnings["too_long"] = f"{line.cut_from:,} pieces"
            if not rank and (repair := self._repaired(line, parts, matches, whole.confidence or 0)):
                found[repair.text] = replace(whole, text=repair.text, origin=repair.origin, alignment=[])
            is_known = whole.text in found
            found.setdefault(
                whole.text if is_known or line.spans and not self._options.sample else rank, whole
            )
        return list(found.values())[: self._options.n_best]

    def _parts(
        self, line: SourceLine, jobs: list[Job | None], rank: int, whole: Translation | None
    ) -> list[Part]:
        return [
            Part(*self._translated(job, rank, whole))
            if job
            else Part(self._answer(sentence, index), (), sentence.origin)
            for index, (sentence, job) in enumerate(zip(line.sentences, jobs, strict=True))
        ]

    def _repaired(
        self, line: SourceLine, parts: list[Part], matches: "Matches", confidence: float
    ) -> Part | None:
        """By the line's own matches, or by each sentence's if those are closer or that fails."""
        memories, options = line.memories, self._options
        if not memories or options.prefix or options.sample or _origin(parts) != "machine":
            return None
        # A word that was learned from a memory gives way to a match, and a glossary's term does not.
        kept = [s.target for s in line.spans if s.kind in KEPT and (options.glossary or not s.is_term)]
        sources = [sentence.as_given() for sentence in line.sentences]
        own = list(map(memories.matches, sources)) if len(parts) > 1 else [[]]
        mean = fmean(map(_likeness, own), [len(source) + 1 for source in sources])
        repair = partial(memories.repaired, kept=kept, confidence=confidence)
        is_closer = _likeness(matches) >= mean and all(part.origin == "machine" for part in parts)
        if is_closer and (text := repair(matches, line.given, self._joined(line, parts)[0].strip())):
            return Part(_spaced_like(line.given, text), (), "repaired")
        mended = list(parts)
        for at, (part, source, found) in enumerate(zip(parts, sources, own, strict=True)):
            if part.origin == "machine" and (text := repair(found, source, part.text)):
                mended[at] = Part(text, (), "repaired")
        return Part(self._joined(line, mended)[0], (), _origin(mended)) if mended != parts else None

    def _joined(self, line: SourceLine, parts: list[Part]) -> tuple[str, list[tuple[int, int]]]:
        """The line's text, and the places in the source and in it that are aligned."""
        if not line.given.strip():
            return "", []
        texts, places, size = [""], [], len(line.given) - len(line.given.lstrip())
        for index, (sentence, (text, links, _)) in enumerate(zip(line.sentences, parts, strict=True)):
            if text:
                gap = "" if index == 0 else sentence.gap
                gap = self._gap_between(texts[-1], text) if gap is None else gap
                places += [(sentence.start + source, size + len(gap) + target) for source, target in links]
                texts += [gap, text]
                size += len(gap) + len(text)
        return _spaced_like(line.given, "".join(texts)), places

    def _answer(self, sentence: SourceSentence, index: int) -> str:
        """Of a sentence that needed no model."""
        text, prefix = sentence.answer or "", self._options.prefix.strip()
        return f"{prefix} {text}" if prefix and text and not index else text

    def _translated(
        self, job: Job, rank: int, whole: Translation | None
    ) -> tuple[str, Iterable[tuple[int, int]]]:
        """A sentence's text and its alignment. Its pieces and doubts are added to `whole`."""
        candidate, sentence = job.candidates[min(rank, len(job.candidates) - 1)], job.sentence
        attention, style = self._attention(job, candidate), self._model.style(*job.tag)
        done = building.Finished(candidate.output, [], [])
        if attention or candidate.reading.slots or sentence.case != Case.USUAL:
            kept = len(self._options.prefix.strip()) if candidate.task.prefix else 0
            output, reading, located = candidate.output, candidate.reading, candidate.located
            asides = (
                each if isinstance(each, str) else self._translated(each, 0, whole)[0] for each in job.asides
            )
            slots = [
                s._replace(span=s.span._replace(target=next(asides))) if s.span.aside else s
                for s in reading.slots
            ]
            reading = reading._replace(slots=slots)
            done = building.finish(output, sentence, reading, located, attention, style, kept)
        if whole:
            self._record(whole, job, candidate, done.strays)
            if attention and self._options.attention:
                return done.text, building.links(done, sentence, candidate.reading, attention)
        return done.text, ()

    def _attention(self, job: Job, candidate: Candidate) -> TextAttention | None:
        tokens, weights = candidate.hypothesis.tokens, candidate.hypothesis.attention
        if weights is None:
            return None
        source = piece_bounds(self._model.source, candidate.task.source[len(job.tag) :])
        return TextAttention(weights, source, piece_bounds(self._model.target, tokens))

    def _word_links(
        self, line: SourceLine, text: str, places: list[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """From places in the line's own text and in its translation to the numbers of their words."""
        source_word = line.word_counter(self._model.preparer.normalise)
        starts = [word.start() for word in re.finditer(r"\S+", text)]
        return list(dict.fromkeys((source_word(i), bisect_right(starts, j) - 1) for i, j in places))

    def _record(self, whole: Translation, job: Job, candidate: Candidate, strays: list[str]) -> None:
        """Adds a sentence's pieces and doubts to those of its line."""
        (tokens, values, _, weights, *_), task = candidate.hypothesis, candidate.task
        sources, targets = self._model.pieces
        values = values.tolist() if isinstance(values, np.ndarray) else values
        whole.score += candidate.score
        whole.pieces += [targets[id] for id in (*tokens, EOS)]
        whole.source_pieces += [sources[id] for id in (*task.source, EOS)]
        whole.log_probabilities += values
        if self._options.attention and weights is not None:
            whole.attention_by_part.append(weights)
        if not self._options.raw:
            self._check(whole, job, candidate, strays, values)

    def _check(
        self, whole: Translation, job: Job, candidate: Candidate, strays: list[str], values: Sequence[float]
    ) -> None:
        tokens, task = candidate.hypothesis.tokens, candidate.task
        own = " ".join([slot.shown for slot in candidate.reading.slots])
        warnings = self._model.checker(*job.tag).of_text(
            candidate.reading.text, candidate.output, (len(task.source), len(tokens)), own
        )
        if candidate.reading.slots:
            warnings |= checks.of_spans(candidate.located, strays)
        may_be_capped = len(tokens) >= min(len(task.source) * self._options.max_ratio, MAX_PIECES - 1)
        if may_be_capped and len(tokens) >= length_caps([task], self._options.max_ratio)[0]:
            warnings["length_cap"] = f"{len(tokens)} pieces"
        evidence, choice = candidate.hypothesis.evidence, self._ranking.choice
        fitted = choice.confidence if choice and evidence else self._ranking.confidence
        confidence = fitted.of([*signs_of(task.source, tokens, values[len(task.prefix) :]), *evidence])
        if confidence < fitted.low:
            warnings["low_confidence"] = f"{confidence:.2f}"
        share = (len(task.source) + 1) / len(whole.source_pieces)  # of the line so far
        whole.confidence = share * confidence + (1 - share) * (whole.confidence or 0)
        for name, detail in warnings.items():
            whole.warnings.setdefault(name, detail)


def _origin(parts: list[Part]) -> Origin:
    """The least trusted, of those with words."""
    origins = [part.origin for part in parts if part.origin != "machine" or LETTER.search(part.text)]
    return min(origins, key=get_args(Origin).index, default="machine")


def _likeness(matches: "Matches") -> float:
    return max((unit.likeness for _, unit in matches), default=0)


def _spaced_like(line: str, text: str) -> str:
    return line[: len(line) - len(line.lstrip())] + text + line[len(line.rstrip()) :]


def _only(jobs: list[Job | None]) -> Job:
    assert jobs[0]
    return jobs[0]
