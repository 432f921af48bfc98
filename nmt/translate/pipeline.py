"""The way of a line, for a window of lines at a time, up to the end of the search."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat

from nmt.search.hypotheses import Hypothesis, SearchTask, Term
from nmt.spans.kinds import Kind
from nmt.text.numbers import NUMBER
from nmt.translate.cutting import even_cuts
from nmt.translate.jobs import NO_SPANS, Candidate, Job, Prepared
from nmt.translate.languages import Languages
from nmt.translate.limits import MAX_SPANS, MAX_TERM_PIECES, MAX_TERMS, prefix_ids, term_ids
from nmt.translate.options import TranslateOptions
from nmt.translate.postprocess import building
from nmt.translate.postprocess.literal_search import MAY_HAVE_SPANS, locate
from nmt.translate.postprocess.literals import tokenised
from nmt.translate.preprocess.parsing import LineParser
from nmt.translate.preprocess.segmentation import SourceLine, SourceSentence
from nmt.translate.preprocess.substitution import ATTEMPTS, Reading, read
from nmt.translate.ranking import RankedSearch
from nmt.translate.resources import Resources

FAULT_PENALTY = 1.0  # taken from a hypothesis's score for each literal that it lost


class Pipeline:
    def __init__(
        self,
        languages: Languages,
        searcher: RankedSearch,
        options: TranslateOptions,
        resources: Callable[..., Resources],
    ) -> None:
        """`resources` gives a tag's, as they are on disk now."""
        self._model, self._searcher, self._options, self._resources = languages, searcher, options, resources
        self._preparer = languages.raw_preparer if options.raw else languages.preparer
        self._tag = languages.tags.default(options.tag)
        self._prefix = prefix_ids(options.prefix, languages.target)
        self._parser = lru_cache(len(languages.tags) + 1)(self._new_parser)
        self._usual_parser = self._parser(resources(*self._tag), *self._tag)

    def _new_parser(self, resources: Resources, *tag: int) -> LineParser:
        model, options, (glossary, memories) = self._model, self._options, resources
        can_place = not (options.sample or options.no_repeat)
        learned = [layer.new_words for layer in memories.layers] if memories and can_place else []
        terms = list(filter(None, [glossary, *learned]))
        numbers = model.style(*tag).numbers
        return LineParser(model.source, self._preparer.normalise, model.profile, numbers, terms, options)

    def prepare(self, given: Sequence[str], first_line: int) -> Prepared:
        """A job for each sentence that needs the model. The window's sentences are encoded together."""
        texts, resources = dict(enumerate(given, first_line)), cache(self._resources)
        ordinary = {} if any(resources(*self._tag)) else self._ordinary_jobs(texts)
        lines = {at: self._line(text, at, resources) for at, text in texts.items() if at not in ordinary}
        jobs = self._jobs([(sentence, line.tag) for line in lines.values() for sentence in line.sentences])
        return [
            (None, [ordinary[number]]) if number in ordinary else self._planned(lines[number], jobs, number)
            for number in texts
        ]

    def parsed(self, given: Iterable[str]) -> Iterator[SourceLine]:
        resources = cache(self._resources)
        return (self._line(text, None, resources) for text in given)

    def _ordinary_jobs(self, texts: Mapping[int, str]) -> dict[int, Job]:
        """For the lines that no stage would change, by their numbers."""
        options, tag = self._options, self._tag
        protects_more = options.protect_pattern or (options.raw and options.protect)
        if options.attention or protects_more:
            return {}
        chosen = {number: sentence for number, text in texts.items() if (sentence := self._ordinary(text))}
        encoded = self._model.source.encode_text([sentence.text for sentence in chosen.values()])
        return {
            number: Job(
                sentence,
                Reading(sentence.text, leaves_frames=options.raw),
                SearchTask(tag + ids, self._prefix, (), (number, 0)),
                tag,
            )
            for (number, sentence), ids in zip(chosen.items(), encoded, strict=True)
            if len(tag) + len(ids) <= self._model.long_lines.longest
        }

    def _ordinary(self, text: str) -> SourceSentence | None:
        tags = self._model.tags
        if tags and (text.partition(" ")[0] in tags or not self._tag and self._model.profile.always_tagged):
            return None
        sentence = self._preparer.ordinary(text)
        return None if sentence and sentence.with_number_words and self._options.n_best > 1 else sentence

    def _line(self, text: str, number: int | None, resources: Callable[..., Resources]) -> SourceLine:
        tags, (first, _, rest) = self._model.tags, text.partition(" ")
        tag, is_tagged = tags.get(first, self._tag), first in tags
        parser, memories = self._parser(resources(*tag), *tag), resources(*tag).memories
        line = self._preparer.line(
            rest if is_tagged else text, is_tagged, parser, None if self._prefix else memories
        )
        line.tag, line.memories = tag, memories
        if number and tags and not line.tag and line.sentences[0].answer is None and not self._options.raw:
            tags.note_missing(number)
        return line

    def _jobs(
        self,
        tagged: Sequence[tuple[SourceSentence, Sequence[int]]],
        attempt: int = 0,
        lost: Sequence[set[str]] = (),
    ) -> Iterator[Job]:
        """One for each sentence that has no answer yet."""
        tagged = [(sentence, tag) for sentence, tag in tagged if sentence.answer is None]
        readings = [
            read(sentence, attempt, self._preparer, own)
            for (sentence, _), own in zip(tagged, lost or repeat(set()), strict=False)
        ]
        encoded = self._model.source.encode_text([reading.text for reading in readings])
        for (sentence, tag), reading, ids in zip(tagged, readings, encoded, strict=True):
            job = Job(sentence, reading, SearchTask([*tag, *ids]), tag)
            if reading.slots and (attempt or self._load(job) <= 1):  # else it is about to be cut
                job.task = job.task._replace(terms=self._terms(reading, tag))
            yield job

    def _terms(self, reading: Reading, tag: Sequence[int]) -> tuple[Term, ...]:
        slots = [slot for slot in reading.slots if slot.span.kind == Kind.TERM]
        before = [reading.text[:at].rstrip() for slot in slots for at in (slot.start, slot.end)]
        bounds = [len(tag) + len(ids) for ids in self._model.source.encode_text(before)]
        pieces = term_ids([slot.span.target for slot in slots], self._model.target)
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
                for aside in self._preparer.asides(job.sentence):
                    job.asides.append(aside.answer or next(self._jobs([(aside, job.tag)])))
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
            len(sentence.spans) / MAX_SPANS,
            len(task.terms) / MAX_TERMS,
            sum(len(term.pieces) for term in task.terms) / MAX_TERM_PIECES,
        )

    def _parts(self, job: Job, at_stops: bool) -> list[SourceSentence]:
        """A raw line, or a paragraph for a model of paragraphs, gets its sentences apart only now."""
        sentence, pieces = job.sentence, len(job.task.source)
        ends = self._preparer.ends(sentence.text, sentence.spans, True) if at_stops else []
        parts = self._preparer.divided(sentence, ends or even_cuts(sentence.text, self._load(job)), None)
        too_long = pieces > self._model.long_lines.longest + len(sentence.stop)
        reported = too_long and (self._options.raw or not ends) and len(parts) > 1
        for part in parts:
            part.cut_from = max(sentence.cut_from, pieces if reported else 0)
        return parts

    def search(self, prepared: Prepared) -> None:
        """Fills in each job's candidates."""
        jobs = [job for _, jobs in prepared for job in jobs if job]
        jobs += [aside for job in jobs for aside in job.asides if isinstance(aside, Job)]
        self._search(jobs)
        doubted = jobs if self._searcher.network.fast and not self._options.sample else []
        if again := [j for j in doubted if self._searcher.misspells(j.reading.text, j.candidates[0].output)]:
            for job in again:
                job.candidates = []
            Pipeline(self._model, self._searcher.exact, self._options, self._resources)._search(again)
        self._add_attention(jobs)

    def _search(self, jobs: list[Job]) -> None:
        self._attempt([job for job in jobs if not _has_shown(job)], 0, self._options)
        for job in filter(self._miscounts, jobs):
            job.reading, job.candidates = read(job.sentence, 0, self._preparer), []
        self._attempt_until_whole(list(filter(_has_shown, jobs)), self._options)

    def _miscounts(self, job: Job) -> bool:
        """Number words are common and nearly always right, so an ordinary line's are first only compared."""
        if not job.sentence.with_number_words or job.reading.slots:
            return False
        output, wanted = (
            job.candidates[0].output,
            sorted(int(span.target) for span in job.sentence.with_number_words.spans),
        )
        return self._model.style(*job.tag).number_words.values(output) != wanted or bool(
            NUMBER.search(output)
        )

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
        lost = [{slot.span.text for slot in job.candidates[0].located.missing} for job in jobs]
        again = list(self._jobs([(job.sentence, job.tag) for job in jobs], attempt, lost))
        for job, new in zip(jobs, again, strict=True):
            new.task = job.task._replace(source=new.task.source, terms=new.task.terms)
        return again

    def _consider(self, kept: list[Candidate], job: Job, hypothesis: Hypothesis, output: str) -> None:
        """Adds a hypothesis to the `kept` candidates, if with its faults it is among the best."""
        reading, wanted, style = job.reading, self._options.n_best, self._model.style(*job.tag)
        if reading.slots and len(kept) == wanted and kept[-1].score >= hypothesis.score:
            return  # it would lose even without a fault
        output = style.with_ending(output, job.sentence.ending)
        candidate = Candidate(hypothesis, job.task, reading, output, NO_SPANS, hypothesis.score)
        if reading.slots or (self._usual_parser.protects and MAY_HAVE_SPANS.search(output)):
            located = locate(output, reading, style, self._usual_parser)
            prefix = len(self._options.prefix.strip()) if job.task.prefix else 0
            edits = [edit for edit in located.edits if edit.slot or edit.start >= prefix]
            if reading.slots:
                candidate.located = located._replace(edits=edits)
                candidate.score -= 0 if self._options.sample else FAULT_PENALTY * located.faults
            elif edits:
                candidate.output = "".join(token.space + token.text for token in tokenised(output, edits))
        kept.append(candidate)
        if reading.slots:
            kept.sort(key=lambda candidate: -candidate.score)
            del kept[wanted:]

    def _add_attention(self, jobs: list[Job]) -> None:
        """It costs another pass, so is for those who ask, and for spans that only it can place."""
        wanting = [
            candidate
            for job in jobs
            if self._options.attention or job.reading.slots
            for candidate in job.candidates
            if self._options.attention
            or candidate.located.faults
            or building.to_be_placed(candidate.reading, candidate.located)
        ]
        blocks = self._searcher.attention([c.task for c in wanting], [c.hypothesis for c in wanting])
        for candidate, block in zip(wanting, blocks, strict=True):
            candidate.hypothesis = candidate.hypothesis._replace(attention=block)


def _has_shown(job: Job) -> bool:
    return bool(job.reading.slots) and any(
        slot.shown and slot.span.kind != Kind.TERM for slot in job.reading.slots
    )
