"""The way of a line, for a window of lines at a time, up to the end of the search."""

from collections.abc import Iterator, Mapping, Sequence

from nmt.search.hypotheses import Hypothesis, SearchTask, Term
from nmt.translate.cutting import even_cuts
from nmt.translate.glossary import Glossary
from nmt.translate.jobs import NOTHING_LIFTED, ORDINARY, Candidate, Job, Prepared
from nmt.translate.languages import Languages
from nmt.translate.limits import MAX_LIFTED, MAX_TERM_PIECES, MAX_TERMS, prefix_ids, term_ids
from nmt.translate.memory import TranslationMemory
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess import assembly
from nmt.translate.postprocess.placeholder_search import locate
from nmt.translate.preprocess.placeholders import Kind, Lifter
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.preprocess.substitution import ATTEMPTS, Reading, read
from nmt.translate.ranking import RankedSearch

FAULT_PENALTY = 1.0  # taken from a hypothesis's score for each item that it lost


class Pipeline:
    def __init__(
        self,
        languages: Languages,
        searcher: RankedSearch,
        options: TranslateOptions,
        glossary: Glossary | None,
        memory: TranslationMemory | None,
    ) -> None:
        self._model, self._searcher, self._options, self._memory = languages, searcher, options, memory
        self._preparer = languages.raw_preparer if options.raw else languages.preparer
        self._tag = languages.tags.default(options.tag)
        self._prefix = prefix_ids(options.prefix, languages.target)
        self._lift = Lifter(languages.source, self._preparer.normalise, languages.profile, glossary, options)

    def prepare(self, given: Sequence[str], first_line: int) -> Prepared:
        """A job for each sentence that needs the model. The window's sentences are encoded together."""
        texts = dict(enumerate(given, first_line))
        ordinary = self._ordinary_jobs(texts)
        lines = {number: self._line(text, number) for number, text in texts.items() if number not in ordinary}
        jobs = self._jobs([(sentence, line.tag) for line in lines.values() for sentence in line.sentences])
        return [
            (None, [ordinary[number]]) if number in ordinary else self._planned(lines[number], jobs, number)
            for number in texts
        ]

    def _ordinary_jobs(self, texts: Mapping[int, str]) -> dict[int, Job]:
        """For the lines that no stage would change, by their numbers."""
        if self._options.attention or self._options.glossary or self._memory or self._lift.protected:
            return {}
        chosen = {number: text for number, text in texts.items() if self._is_ordinary(text)}
        encoded, tag = self._model.source.encode_text(list(chosen.values())), self._tag
        return {
            number: Job(ORDINARY, Reading(text), SearchTask(tag + ids, self._prefix, (), (number, 0)), tag)
            for (number, text), ids in zip(chosen.items(), encoded, strict=True)
            if len(tag) + len(ids) <= self._model.long_lines.longest
        }

    def _is_ordinary(self, text: str) -> bool:
        tags = self._model.tags
        if tags and (not self._tag or text.partition(" ")[0] in tags):
            return False
        return bool(self._preparer.is_ordinary(text))

    def _line(self, text: str, number: int) -> SourceLine:
        tags, (first, _, rest) = self._model.tags, text.partition(" ")
        memory = None if self._prefix else self._memory
        line = self._preparer.line(rest if first in tags else text, first in tags, self._lift, memory)
        line.tag = tags.get(first, self._tag)
        if tags and not line.tag and line.sentences[0].answer is None and not self._options.raw:
            tags.note_missing(number)
        return line

    def _jobs(
        self, tagged: Sequence[tuple[SourceSentence, Sequence[int]]], attempt: int = 0
    ) -> Iterator[Job]:
        """One for each sentence that has no answer yet."""
        tagged = [(sentence, tag) for sentence, tag in tagged if sentence.answer is None]
        profile, caser = self._model.profile, self._preparer.caser
        readings = [read(sentence, attempt, profile, caser) for sentence, _ in tagged]
        encoded = self._model.source.encode_text([reading.text for reading in readings])
        for (sentence, tag), reading, ids in zip(tagged, readings, encoded, strict=True):
            job = Job(sentence, reading, SearchTask([*tag, *ids]), tag)
            if reading.slots and (attempt or self._load(job) <= 1):  # else it is about to be cut
                job.task = job.task._replace(terms=self._terms(reading, tag))
            yield job

    def _terms(self, reading: Reading, tag: Sequence[int]) -> tuple[Term, ...]:
        slots = [slot for slot in reading.slots if slot.item.kind == Kind.TERM]
        before = [reading.text[:at].rstrip() for slot in slots for at in (slot.start, slot.end)]
        bounds = [len(tag) + len(ids) for ids in self._model.source.encode_text(before)]
        pieces = term_ids([slot.item.target for slot in slots], self._model.target)
        return tuple(Term(ids, *bounds[2 * at : 2 * at + 2]) for at, ids in enumerate(pieces) if ids)

    def _planned(
        self, line: SourceLine, waiting: Iterator[Job], number: int
    ) -> tuple[SourceLine, list[Job | None]]:
        """Takes the line's jobs from those that are `waiting`."""
        fitted = list(self._fitted(line.sentences, waiting, at_stops=True))
        line.sentences, jobs = [sentence for sentence, _ in fitted], [job for _, job in fitted]
        for index, job in enumerate(jobs):
            if job:
                job.task = job.task._replace(prefix=() if index else self._prefix, seed=(number, index))
        line.cut_from = max(sentence.cut_from for sentence in line.sentences)
        if line.cut_from:
            self._model.long_lines.warn(number, line.cut_from, len(jobs))
        return line, jobs

    def _fitted(
        self, sentences: list[SourceSentence], waiting: Iterator[Job], at_stops: bool
    ) -> Iterator[tuple[SourceSentence, Job | None]]:
        """Each sentence with its job, in parts if it is too much for one search."""
        for sentence in sentences:
            job = next(waiting) if sentence.answer is None else None
            if job and self._load(job) > 1 and len(parts := self._parts(job, at_stops)) > 1:
                yield from self._fitted(parts, self._jobs([(part, job.tag) for part in parts]), False)
            else:
                yield sentence, job

    def _load(self, job: Job) -> float:
        """How many times it is as much as one search takes."""
        sentence, task = job.sentence, job.task
        return max(
            len(task.source) / (self._model.long_lines.longest + len(sentence.stop)),
            len(sentence.lifted) / MAX_LIFTED,
            len(task.terms) / MAX_TERMS,
            sum(len(term.pieces) for term in task.terms) / MAX_TERM_PIECES,
        )

    def _parts(self, job: Job, at_stops: bool) -> list[SourceSentence]:
        """A raw line, or a paragraph for a model of paragraphs, gets its sentences apart only now."""
        sentence, pieces = job.sentence, len(job.task.source)
        ends = self._preparer.ends(sentence.text, sentence.lifted, True) if at_stops else []
        parts = self._preparer.divided(sentence, ends or even_cuts(sentence.text, self._load(job)), None)
        too_long = pieces > self._model.long_lines.longest + len(sentence.stop)
        reported = too_long and (self._options.raw or not ends) and len(parts) > 1
        for part in parts:
            part.cut_from = max(sentence.cut_from, pieces if reported else 0)
        return parts

    def search(self, prepared: Prepared) -> None:
        """Fills in each job's candidates."""
        jobs = [job for _, jobs in prepared for job in jobs if job]
        self._attempt([job for job in jobs if not _has_shown(job)], 0, self._options)
        self._attempt_until_whole(list(filter(_has_shown, jobs)), self._options)
        self._add_attention(jobs)

    def _attempt_until_whole(self, jobs: list[Job], options: TranslateOptions) -> None:
        """A sentence whose numbers or placeholders do not all come through is tried again with stand-ins."""
        attempts = self._attempts(options)
        while jobs and (attempt := next(attempts, None)):
            self._attempt(jobs, *attempt)
            jobs = [job for job in jobs if job.candidates[0].located.faults]

    def _attempts(self, options: TranslateOptions) -> Iterator[tuple[int, TranslateOptions]]:
        if options.sample:  # choosing among samples would bias them
            yield 0, options
            return
        # Asking for one keeps the beam's margin.
        if self._searcher.network.fast and options.n_best < options.beam:
            yield from ((0, options), (1, options))
        wide = options.model_copy(update={"n_best": options.beam})
        yield from ((attempt, wide) for attempt in range(ATTEMPTS))

    def _attempt(self, jobs: list[Job], attempt: int, options: TranslateOptions) -> None:
        """The one place where the search is asked for hypotheses."""
        asked = self._read_again(jobs, attempt) if attempt else jobs
        found = self._searcher.answer([job.task for job in asked], options)
        outputs = iter(self._model.target.decode([each.tokens for n_best in found for each in n_best]))
        for job, as_asked, n_best in zip(jobs, asked, found, strict=True):
            for hypothesis in n_best:
                self._consider(job.candidates, as_asked, hypothesis, next(outputs))

    def _read_again(self, jobs: list[Job], attempt: int) -> list[Job]:
        """The same sentences, with this attempt's stand-ins."""
        again = list(self._jobs([(job.sentence, job.tag) for job in jobs], attempt))
        for job, new in zip(jobs, again, strict=True):
            new.task = job.task._replace(source=new.task.source, terms=new.task.terms)
        return again

    def _consider(self, kept: list[Candidate], job: Job, hypothesis: Hypothesis, output: str) -> None:
        """Adds a hypothesis to the `kept` candidates, if with its faults it is among the best."""
        reading, wanted, protected = job.reading, self._options.n_best, self._lift.protected
        if reading.slots and len(kept) == wanted and kept[-1].score >= hypothesis.score:
            return  # it would lose even without a fault
        output = assembly.without_stop(output) if job.sentence.unstopped else output
        candidate = Candidate(hypothesis, job.task, reading, output, NOTHING_LIFTED, hypothesis.score)
        if reading.slots or protected:
            candidate.located = locate(output, reading, self._model.profile, protected)
            if not self._options.sample:
                candidate.score -= FAULT_PENALTY * candidate.located.faults
        kept.append(candidate)
        if reading.slots:
            kept.sort(key=lambda candidate: -candidate.score)
            del kept[wanted:]

    def _add_attention(self, jobs: list[Job]) -> None:
        """It costs another pass, so is for those who ask, and for items that only it can place."""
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


def _has_shown(job: Job) -> bool:
    return bool(job.reading.slots) and any(
        slot.shown and slot.item.kind != Kind.TERM for slot in job.reading.slots
    )
