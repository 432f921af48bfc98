"""Warns of what the cleaner finds in a sample of the training corpora. Training drops nothing for it."""

import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from threading import Event

from nmt.cleaning.cleaner import Cleaner, Outcome
from nmt.cleaning.line_filters import spelling_key
from nmt.cleaning.reasons import Mend, Reason
from nmt.corpus.corpora import CorpusFiles
from nmt.corpus.survey import Survey
from nmt.formats.reader import Numbered

MOST_PAIRS = 1_000_000  # that are read of one corpus
SAMPLE_BYTES, LEAST_SAMPLE_BYTES = 200_000, 30_000  # in all, and for one pair of languages
LEAST_SAMPLED = 20  # pairs of each corpus, as long as that at most doubles the sample
STRETCH = 50  # pairs that are sampled in a row, since only neighbours show a shift
FEWEST_HITS, RAREST, PLAIN = 3, 0.005, 0.05  # a fault needs this many hits and this share, or a plain share
RAREST_MISALIGNED = 0.02  # in a small sample, some free translations look misaligned
FAULT_WORDS = {
    Mend.SWAPPED: "with their sides swapped",
    Mend.SHIFTED: "in shifted blocks",
    Mend.MARKUP: "with markup",
    Mend.UNICODE_FORM: "in another Unicode form than the rest",
    Reason.EMPTY_SIDE.words: "with only markup on a side",
    Reason.BROKEN_ENCODING.words: "with a broken encoding",
    Reason.THIRD_LANGUAGE.words: "in a third language",
    Reason.EXCLUDED.words: "also in the validation or test set",
    Reason.DUPLICATE.words: "duplicated",
}


def check_corpora(found: Survey, stop: Event | None = None) -> list[str]:
    """One warning for each group of corpora that has faults. Once `stop` is set, it gives up."""
    stopped, groups, warnings = (stop or Event()).is_set, _groups(found), []
    scored = [*found.findings.test, *([] if found.findings.held_out else found.findings.valid)]
    excluded = {spelling_key(example.source) for example in scored} - {""}
    for group in groups:
        corpora = [found.corpora.train[index] for index in group]
        samples = list(_samples(found, group, max(SAMPLE_BYTES / len(groups), LEAST_SAMPLE_BYTES), stopped))
        if stopped():
            return []
        sampled = sum(len(rows) for _, rows in samples)
        if faults := _faults(Cleaner.of_corpora(samples), excluded, sampled, name_files=len(group) > 1):
            total = sum(found.findings.train[index].usable for index in group)
            name = corpora[0].name if len(corpora) == 1 else f"{len(corpora):,} corpora"
            amount = f"{total:,}" if sampled == total else f"{sampled:,} sampled from the {total:,}"
            advice = f"To mend or remove them: {clean_command(corpora, found)}"
            warnings.append("\n  ".join([f"of {amount} pairs in {name}, training keeps", *faults, advice]))
    return warnings


def _groups(found: Survey) -> list[list[int]]:
    """The training corpora that one command can clean together."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, (corpus, read) in enumerate(zip(found.corpora.train, found.findings.train, strict=True)):
        if corpus.paths and not read.only_copies:  # the survey has warned of that
            options, languages = corpus.options, frozenset(read.langs or found.findings.train[0].langs or ())
            groups[corpus.tag, languages, options.langs, options.columns, options.encoding].append(index)
    return list(groups.values())


def _samples(
    found: Survey, group: Sequence[int], sample_bytes: float, stopped: Callable[[], bool]
) -> Iterator[tuple[str, list[Numbered]]]:
    """Each corpus's name, and its share of the pairs in stretches that are evenly spread."""
    read = [found.findings.train[index] for index in group]
    share = sample_bytes / sum(corpus.size for corpus in read)
    least = min(LEAST_SAMPLED, share * sum(corpus.usable for corpus in read) / len(read))
    for index, corpus in zip(group, read, strict=True):
        size = math.ceil(max(share * corpus.usable, least))
        total, stretches = min(corpus.usable, MOST_PAIRS), math.ceil(size / STRETCH)
        text = found.corpora.train[index].open(found.findings.train[0].langs if index else None)
        rows = islice((row for row in takewhile(lambda _: not stopped(), text.rows) if all(row[1])), total)
        yield corpus.name, [row for at, row in enumerate(rows) if at * stretches % total < size]


def _faults(cleaner: Cleaner, excluded: set[str], sampled: int, name_files: bool) -> list[str]:
    """A line for each fault that is common enough to be no slip of the cleaner's, the commonest first."""
    hits: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in cleaner.outcomes(excluded):
        for fault in outcome.faults:
            hits[fault].append(outcome)
    lines = ["sides that fit no better than random lines would"] if cleaner.pairing.looks_random else []
    for fault, outcomes in sorted(hits.items(), key=lambda each: -len(each[1])):
        rarest = RAREST_MISALIGNED if fault == Reason.MISALIGNED.words else RAREST
        if len(outcomes) >= min(max(FEWEST_HITS, rarest * sampled), PLAIN * sampled):
            first = outcomes[0]
            place = f"line {first.line:,} of {first.file}" if name_files else f"line {first.line:,}"
            if fault == Mend.SHIFTED:
                extra = "1 line" if abs(first.offset) == 1 else f"{abs(first.offset):,} lines"
                place += f", where the {'target' if first.offset > 0 else 'source'} side has {extra} too many"
            lines.append(f"{len(outcomes):,} {FAULT_WORDS.get(fault, fault)}; the first is {place}")
    return lines


def clean_command(corpora: Sequence[CorpusFiles], found: Survey) -> str:
    """`nmt clean` for some of the training corpora, which are read alike. It overwrites nothing."""
    words, options = ["nmt", "clean"], corpora[0].options
    for files in dict.fromkeys(_inputs(corpora, found)):
        words += ["--train", *map(_not_a_flag, files)]
    for flag, values in (("--langs", options.langs), ("--columns", options.columns)):
        if values:
            words += [flag, *map(str, values)]
    if options.overrides_encoding:
        words += ["--encoding", options.encoding]
    trained = {path for corpus in corpora for path in corpus.paths}
    for corpus in (found.corpora.valid, found.corpora.test):
        if corpus and corpus.paths[0] not in trained:  # one archive may hold both
            words += ["--exclude", _not_a_flag(str(corpus.paths[0]))]
    number = ""
    while Path(f"kept{number}.tsv").exists() or Path(f"rejected{number}.tsv").exists():
        number = str(int(number or 1) + 1)
    return shlex.join([*words, "-o", f"kept{number}.tsv", "--rejected", f"rejected{number}.tsv"])


def _not_a_flag(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _inputs(corpora: Sequence[CorpusFiles], found: Survey) -> list[tuple[str, ...]]:
    given = [corpus.files for corpus in found.data.train]
    if len(corpora) == len(found.corpora.train) and all(isinstance(f, str) for files in given for f in files):
        return [tuple(map(str, files)) for files in given]  # a folder stays one word
    return [tuple(dict.fromkeys(map(str, corpus.paths))) for corpus in corpora]
