"""The way of a line, for a window of lines at a time, up to the end of the search."""

from collections.abc import Iterator, Sequence

from nmt.search.hypotheses import SearchTask, Term
from nmt.search.searcher import Searcher
from nmt.translate.glossary import Glossary
from nmt.translate.jobs import NOTHING_LIFTED, ORDINARY, Candidate, Job, Prepared
from nmt.translate.languages import Languages
from nmt.translate.limits import MAX_TERM_PIECES, MAX_TERMS, even_cuts, prefix_ids, term_ids
from nmt.translate.memory import TranslationMemory
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess import assembly
from nmt.translate.postprocess.placeholder_search import locate
from nmt.translate.preprocess.placeholders import Kind, Lifter
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.preprocess.substitution import ATTEMPTS, Reading, read

MAX_LIFTED = 32  # in one sentence
FAULT_PENALTY = 1.0  # taken from a hypothesis's score for each item that it lost


class Pipeline:
    def __init__(
        self,
        languages: Languages,
        searcher: Searcher,
        options: TranslateOptions,
        glossary: Glossary | None,
        memory: TranslationMemory | None,
    ) -> None:
        self._model, self._searcher, self._options, self._memory = languages, searcher, options, memory
        self._preparer, self._profile = languages.preparer, languages.profile
        self._tag, self._prefix = (
            languages.tags.default(options.tag),
            prefix_ids(options.prefix, languages.target),
        )
        protect = options.protect or bool(options.protect_pattern)
        self._lift = Lifter(
            languages.source,
            self._preparer.normalise,
            glossary,
            protect,
            options.protect_pattern,
            self._profile.keeps_numbers,
            languages.has_seen_numbers,
            self._profile.of_words,
        )

    def prepare(self, given: Sequence[str], first_line: int) -> Prepared:
        options, tag, is_ordinary = self._options, self._tag, self._preparer.is_ordinary
        may_skip = not (options.attention or options.glossary or self._memory or self._lift.protected)
        lines = [
            None
            if may_skip and is_ordinary(text) and (not self._model.tags or self._has_default(text))
            else self._line(text, number)
            for number, text in enumerate(given, first_line)
        ]
        readings: list[Reading] = []
        for text, line in zip(given, lines, strict=True):
            readings += (
                [self._read(s, 0) for s in line.sentences if s.answer is None] if line else [Reading(text)]
            )
        encoded = zip(readings, self._model.source.encode_text([each.text for each in readings]), strict=True)
        prepared: Prepared = []
        for number, line in enumerate(lines, first_line):
            first = None if line else next(encoded)
            if first and len(tag) + len(first[1]) <= self._model.long_lines.longest:
                task = SearchTask(tag + first[1], self._prefix, (), (number, 0))
                prepared.append((None, [Job(ORDINARY, first[0], task, tag)]))
                continue
            line = line or self._line(given[number - first_line], number)
            jobs: list[Job | None] = []
            sentences, line.sentences = line.sentences, []
            for sentence in sentences:
                self._add(
                    line,
                    jobs,
                    sentence,
                    number,
                    first or (next(encoded) if sentence.answer is None else None),
                )
            if line.cut_from:
                self._model.long_lines.warn(number, line.cut_from, len(jobs))
            prepared.append((line, jobs))
        return prepared

    def _has_default(self, text: str) -> bool:
        return bool(self._tag) and text.partition(" ")[0] not in self._model.tags

    def _line(self, text: str, number: int) -> SourceLine:
        tags, (first, _, rest) = self._model.tags, text.partition(" ")
        memory = None if self._prefix else self._memory
        line = self._preparer.line(rest if first in tags else text, first in tags, self._lift, memory)
        line.tag = tags.get(first, self._tag)
        if tags and not line.tag and line.sentences[0].answer is None:
            tags.note_missing(number)
        return line

    def _add(
        self,
        line: SourceLine,
        jobs: list[Job | None],
        sentence: SourceSentence,
        number: int,
        encoded: tuple[Reading, list[int]] | None = None,
    ) -> None:
        """Adds a sentence to its line, in parts if it is too much for one search."""
        job, longest = None, self._model.long_lines.longest + len(sentence.stop)
        if sentence.answer is None:
            reading = encoded[0] if encoded else self._read(sentence, 0)
            ids = [*line.tag, *(encoded[1] if encoded else self._model.source.encode_text([reading.text])[0])]
            load = max(len(ids) / longest, len(sentence.lifted) / MAX_LIFTED)
            terms = self._terms(reading, line.tag) if load <= 1 and reading.slots else ()
            if terms:
                load = max(len(terms) / MAX_TERMS, sum(len(term.pieces) for term in terms) / MAX_TERM_PIECES)
            if load > 1:
                # A model of paragraphs gets its sentences apart only now.
                ends = self._preparer.ends(sentence.text, sentence.lifted, True) if encoded else []
                parts = self._preparer.divided(sentence, ends or even_cuts(sentence.text, load), None)
                if len(parts) > 1:
                    cut_from = max(sentence.cut_from, len(ids) * (len(ids) > longest and not ends))
                    line.cut_from = max(line.cut_from, cut_from)
                    for part in parts:
                        part.cut_from = cut_from
                        self._add(line, jobs, part, number)
                    return
            task = SearchTask(ids, () if jobs else self._prefix, terms, (number, len(jobs)))
            job = Job(sentence, reading, task, line.tag)
        line.sentences.append(sentence)
        jobs.append(job)

    def _read(self, sentence: SourceSentence, attempt: int) -> Reading:
        return read(sentence, attempt, self._profile, self._preparer.caser)

    def _terms(self, reading: Reading, tag: Sequence[int]) -> tuple[Term, ...]:
        slots = [slot for slot in reading.slots if slot.item.kind == Kind.TERM]
        before = [reading.text[:at].rstrip() for slot in slots for at in (slot.start, slot.end)]
        bounds = [len(tag) + len(ids) for ids in self._model.source.encode_text(before)]
        pieces = term_ids([slot.item.target for slot in slots], self._model.target)
        return tuple(Term(ids, *bounds[2 * at : 2 * at + 2]) for at, ids in enumerate(pieces) if ids)

    def search(self, prepared: Prepared) -> None:
        """A sentence whose numbers or placeholders do not all come through is tried again with stand-ins."""
        options = self._options
        options = options.model_copy(update={"attention": False}) if options.attention else options
        jobs = [job for _, jobs in prepared for job in jobs if job]
        if plain := [job for job in jobs if not _has_shown(job)]:
            self._attempt(plain, 0, options)
        waiting, attempts = list(filter(_has_shown, jobs)), self._attempts(options)
        while waiting and (attempt := next(attempts, None)):
            self._attempt(waiting, *attempt)
            waiting = [job for job in waiting if job.candidates[0].located.faults]
        wanting = [
            candidate
            for job in jobs
            if self._options.attention or job.reading.slots
            for candidate in job.candidates
            if self._options.attention or candidate.located.faults or any(s.gap for s in job.reading.slots)
        ]
        blocks = self._searcher.attention([c.task for c in wanting], [c.hypothesis for c in wanting])
        for candidate, block in zip(wanting, blocks, strict=True):
            candidate.hypothesis = candidate.hypothesis._replace(attention=block)

    def _attempts(self, options: TranslateOptions) -> Iterator[tuple[int, TranslateOptions]]:
        if options.sample:  # choosing among samples would bias them
            yield 0, options
            return
        if self._searcher.fast and options.n_best < options.beam:  # asking for one keeps the beam's margin
            yield from ((0, options), (1, options))
        wide = options.model_copy(update={"n_best": options.beam})
        yield from ((attempt, wide) for attempt in range(ATTEMPTS))

    def _attempt(self, jobs: list[Job], attempt: int, options: TranslateOptions) -> None:
        readings, tasks = [job.reading for job in jobs], [job.task for job in jobs]
        if attempt:
            readings = [self._read(job.sentence, attempt) for job in jobs]
            encoded = self._model.source.encode_text([reading.text for reading in readings])
            tasks = [
                job.task._replace(source=[*job.tag, *ids], terms=self._terms(reading, job.tag))
                for job, reading, ids in zip(jobs, readings, encoded, strict=True)
            ]
        found, wanted = self._searcher.answer(tasks, options), self._options.n_best
        outputs = iter(
            self._model.target.decode([each.tokens for hypotheses in found for each in hypotheses])
        )
        for job, reading, task, hypotheses in zip(jobs, readings, tasks, found, strict=True):
            kept = job.candidates
            for hypothesis, output in zip(hypotheses, outputs, strict=False):
                if reading.slots and len(kept) == wanted and kept[-1].score >= hypothesis.score:
                    continue  # it would lose even without a fault
                output = assembly.without_stop(output) if job.sentence.unstopped else output
                candidate = Candidate(hypothesis, task, reading, output, NOTHING_LIFTED, hypothesis.score)
                if reading.slots or self._lift.protected:
                    candidate.located = locate(output, reading, self._profile, self._lift.protected)
                    candidate.score -= FAULT_PENALTY * candidate.located.faults * (not options.sample)
                kept.append(candidate)
                if reading.slots:
                    kept.sort(key=lambda candidate: -candidate.score)
                    del kept[wanted:]


def _has_shown(job: Job) -> bool:
    return bool(job.reading.slots) and any(
        slot.shown and slot.item.kind != Kind.TERM for slot in job.reading.slots
    )
