"""Joins the sentences of a line, with their pieces, alignments and warnings."""

import re
from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from nmt.config.schema import MAX_PIECES
from nmt.search.hypotheses import length_caps
from nmt.text.casing import Case
from nmt.text.special import EOS
from nmt.text.words import gap_between_sentences
from nmt.translate.jobs import Candidate, Job, Prepared
from nmt.translate.languages import Languages
from nmt.translate.memory import TranslationMemory
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess import assembly, checks
from nmt.translate.postprocess.attention_alignment import TextAttention, piece_bounds
from nmt.translate.preprocess.segmentation import SourceLine
from nmt.translate.results import Translation


class Joiner:
    def __init__(
        self, languages: Languages, options: TranslateOptions, memory: TranslationMemory | None
    ) -> None:
        self._model, self._options, self._memory = languages, options, memory

    def texts(self, prepared: Prepared) -> list[str]:
        return [
            self._joined(line, jobs, 0, None) if line else _only(jobs)[0].output for line, jobs in prepared
        ]

    def translations(self, prepared: Prepared) -> list[list[Translation]]:
        return [
            self._n_best(line, jobs) if line else list(map(self._alone, _only(jobs)))
            for line, jobs in prepared
        ]

    def _alone(self, candidate: Candidate) -> Translation:
        self._record(whole := Translation(candidate.output), candidate, [])
        return whole

    def _n_best(self, line: SourceLine, jobs: list[Job | None]) -> list[Translation]:
        """A line's nth translation joins each sentence's nth."""
        match = self._memory.closest(line.given) if self._memory else None
        found: dict[object, Translation] = {}
        for rank in range(max([len(job.candidates) for job in jobs if job], default=1)):
            whole = Translation(confidence=1.0, match=match)
            whole.text = self._joined(line, jobs, rank, whole)
            found.setdefault(whole.text if line.lifted and not self._options.sample else rank, whole)
        return list(found.values())

    def _joined(self, line: SourceLine, jobs: list[Job | None], rank: int, whole: Translation | None) -> str:
        """The line's text. With `whole`, it also fills in the rest of that."""
        given, prefix = line.given, self._options.prefix.strip()
        parts = [given[: len(given) - len(given.lstrip())]]
        size, places = len(parts[0]), []
        for index, (sentence, job) in enumerate(zip(line.sentences, jobs, strict=True)):
            links: Iterable[tuple[int, int]] = ()
            if job:
                candidate = job.candidates[min(rank, len(job.candidates) - 1)]
                text, strays, links = self._finished(
                    job, candidate, whole is not None and self._options.attention
                )
                if whole:
                    self._record(whole, candidate, strays)
            else:
                text = sentence.answer or ""
                text = f"{prefix} {text}" if prefix and text and not index else text
            gap = "" if index == 0 else sentence.gap
            if gap is None:
                gap = gap_between_sentences(parts[-1], text)
            places += [(sentence.start + source, size + len(gap) + target) for source, target in links]
            parts += [gap, text] if text else []
            size += (len(gap) + len(text)) * bool(text)
        text = "".join(parts) + given[len(given.rstrip()) :] if given.strip() else ""
        if whole:
            whole.score /= max(sum(map(bool, jobs)), 1)
            if line.cut_from:
                whole.warnings["too_long"] = f"{line.cut_from:,} pieces"
            whole.alignment = self._word_links(line, text, places) if places else []
        return text

    def _word_links(
        self, line: SourceLine, text: str, places: list[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """From places in the line's own text and in its translation to the numbers of their words."""
        source_word = line.word_counter(self._model.preparer.normalise)
        starts = [word.start() for word in re.finditer(r"\S+", text)]
        return list(dict.fromkeys((source_word(i), bisect_right(starts, j) - 1) for i, j in places))

    def _finished(
        self, job: Job, candidate: Candidate, align: bool
    ) -> tuple[str, list[str], Iterable[tuple[int, int]]]:
        """The text, the numbers that it makes up, and its word alignment."""
        sentence, weights, model = job.sentence, candidate.hypothesis.attention, self._model
        if weights is None and not candidate.located.edits and sentence.case == Case.USUAL:
            return candidate.output, [], ()
        attention = None
        if weights is not None:
            source = piece_bounds(model.source, candidate.task.source[len(job.tag) :])
            attention = TextAttention(
                weights, source, piece_bounds(model.target, candidate.hypothesis.tokens)
            )
        kept = len(self._options.prefix.strip()) * bool(candidate.task.prefix)
        done = assembly.finish(
            candidate.output,
            sentence,
            candidate.reading,
            candidate.located,
            attention,
            model.profile,
            model.caser,
            kept,
        )
        links = assembly.links(done, sentence, candidate.reading, attention) if align and attention else ()
        return done.text, done.strays, links

    def _record(self, whole: Translation, candidate: Candidate, strays: list[str]) -> None:
        """Adds a sentence's pieces and doubts to those of its line."""
        (tokens, values, _, weights), task = candidate.hypothesis, candidate.task
        sources, targets = self._model.pieces
        values = values.tolist() if isinstance(values, np.ndarray) else values
        whole.score += candidate.score
        whole.pieces += [targets[id] for id in (*tokens, EOS)]
        whole.source_pieces += [sources[id] for id in (*task.source, EOS)]
        whole.log_probabilities += values
        if self._options.attention and weights is not None:
            whole.attention_by_part.append(weights)
        own = " ".join([slot.shown for slot in candidate.reading.slots])
        warnings = self._model.checker.of_text(
            candidate.reading.text, candidate.output, (len(task.source), len(tokens)), own
        )
        if candidate.reading.slots:
            warnings |= checks.of_lifted(candidate.located, strays)
        may_be_capped = len(tokens) >= min(len(task.source) * self._options.max_ratio, MAX_PIECES - 1)
        if may_be_capped and len(tokens) >= length_caps([task], self._options.max_ratio)[0]:
            warnings["length_cap"] = f"{len(tokens)} pieces"
        confidence = checks.confidence_of(values[len(task.prefix) :])
        if confidence < checks.LOWEST_CONFIDENCE:
            warnings["low_confidence"] = f"{confidence:.2f}"
        whole.confidence = min(confidence, 1.0 if whole.confidence is None else whole.confidence)
        for name, detail in warnings.items():
            whole.warnings.setdefault(name, detail)


def _only(jobs: list[Job | None]) -> list[Candidate]:
    assert jobs[0]
    return jobs[0].candidates
