"""Warns of a corpus's faults before it is trained on. It only reads: training drops nothing for it.

What lengths and hashes show is counted in every pair. What needs a model is counted in a sample.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from threading import Event
from typing import NamedTuple

import numpy as np

from nmt.alignment.line_arrays import side_lengths
from nmt.alignment.pair_scoring import Pairing
from nmt.cleaning.clean_command import clean_command
from nmt.cleaning.languages import LONG_COPY, SideLanguages
from nmt.cleaning.line_filters import Surface
from nmt.cleaning.reasons import Reason
from nmt.cleaning.shifts import find_shifts
from nmt.corpus.corpora import Readable
from nmt.corpus.survey import Survey
from nmt.formats.reader import Numbered, Pair

MOST_PAIRS = 1_000_000  # that are read of one corpus
SAMPLE_BYTES, LEAST_SAMPLE_BYTES = 200_000, 30_000  # in all, and for one pair of languages
LEAST_SAMPLED = 20  # pairs of each corpus, as long as that at most doubles the sample
BLOCK = 5000
CAUTION = 2.0  # a warning must be surer than a removal, which costs one pair
CLEARLY_WRONG = -5.0
FEWEST_HITS, RAREST, PLAIN = 3, 0.003, 0.05  # a fault needs this many hits and this share, or a plain share

UNTRANSLATED, SWAPPED, THIRD_LANGUAGE = "untranslated", "with their sides swapped", "in a third language"
MISALIGNED, SHIFTED, DUPLICATE = "misaligned", "in shifted blocks", "duplicated"
OTHER_FORM, HELD = "in another Unicode form than the rest", "also in the validation or test set"


class Finding(NamedTuple):
    fault: str
    pairs: float
    line: int  # the first that was seen
    is_exact: bool = True
    note: str = ""


@dataclass
class CorpusScan:
    """One corpus, read once."""

    corpus: Readable
    pairs: int = 0
    findings: list[Finding] = field(default_factory=list)
    copies: list[int] = field(default_factory=list)  # lines
    sample: list[Numbered] = field(default_factory=list)
    in_shift: set[int] = field(default_factory=set)  # the sample's lines that are


def check_corpora(found: Survey, stop: Event | None = None) -> list[str]:
    """One warning for each group of corpora that has faults. One command can clean a group.

    Once `stop` is set, it gives up.
    """
    groups: dict[object, list[int]] = defaultdict(list)
    usual, stopped = found.findings.train[0].langs, (stop or Event()).is_set
    for index, (corpus, read) in enumerate(zip(found.corpora.train, found.findings.train, strict=True)):
        if corpus.paths and not read.only_copies:  # the survey has warned of that
            options, languages = corpus.options, frozenset(read.langs or usual or ())
            groups[corpus.tag, languages, options.langs, options.columns, options.encoding].append(index)
    examples = [*found.findings.test, *([] if found.findings.held_out else found.findings.valid)]
    held, warnings = {example.source for example in examples}, []
    for indexes in groups.values():
        size = sum(found.findings.train[index].size for index in indexes)
        share = max(SAMPLE_BYTES / len(groups), LEAST_SAMPLE_BYTES) / size
        spare = share * sum(found.findings.train[index].usable for index in indexes) / len(indexes)
        scans = []
        for index in indexes:
            corpus, usable = found.corpora.train[index], found.findings.train[index].usable
            sampled = round(max(share * usable, min(LEAST_SAMPLED, spare), 1))
            rows = takewhile(lambda _: not stopped(), corpus.open(usual if index else None).numbered())
            scans.append(_scan(corpus, rows, usable, sampled, held))
            if stopped():
                return []
        _judge_samples(scans)
        if any(scan.findings for scan in scans):
            warnings.append(_warning(scans, found))
    return warnings


def _scan(
    corpus: Readable, rows: Iterator[Numbered], usable: int, sampled: int, held: Collection[str]
) -> CorpusScan:
    scan, size = CorpusScan(corpus), min(usable, MOST_PAIRS)
    chosen = np.sort(np.random.default_rng(0).choice(size, min(sampled, size), replace=False))
    lines, hashes, lengths, other_form, in_held = array("q"), array("q"), [], [], []
    complete = islice((row for row in rows if all(row[1])), size)
    surface = None
    while block := list(islice(complete, BLOCK)):
        pairs, start = [pair for _, pair in block], len(lines)
        surface = surface or Surface(pairs)
        lines.extend([line for line, _ in block])
        hashes.extend(map(hash, pairs))
        lengths.append(np.stack(side_lengths(pairs)))
        scan.sample += [block[at - start] for at in chosen[(chosen >= start) & (chosen < len(lines))]]
        scan.copies += [line for line, (left, right) in block if left == right and len(left) > LONG_COPY]
        other_form += [line for line, pair in block if not surface.is_in_usual_form(pair)]
        in_held += [line for line, pair in block if pair[0] in held]
    scan.pairs = len(lines)

    repeated = np.delete(lines, np.unique(hashes, return_index=True)[1]).tolist()
    for fault, found in ((DUPLICATE, repeated), (OTHER_FORM, other_form), (HELD, in_held)):
        if found:
            scan.findings.append(Finding(fault, len(found), found[0]))
    for start, stop, offset, _ in find_shifts(*np.hstack(lengths)) if lengths else ():
        extra = f"{abs(offset):,} line{'s' * (abs(offset) > 1)}"
        note = f", where the {'target' if offset > 0 else 'source'} side has {extra} too many"
        scan.findings.append(Finding(SHIFTED, stop - start, lines[start + min(offset, 0)], note=note))
        scan.in_shift.update(lines[at] for at in chosen[(chosen >= start) & (chosen < stop)])
    return scan


def _judge_samples(scans: Sequence[CorpusScan]) -> None:
    rows = [(number, line, pair) for number, scan in enumerate(scans) for line, pair in scan.sample]
    rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    owners, lines = (np.array([row[column] for row in rows]) for column in (0, 1))
    pairs = [pair for _, _, pair in rows]
    languages = SideLanguages(pairs, owners == 0)
    verdicts = languages.judge(pairs, CAUTION)
    open_to_doubt = (verdicts.reasons == Reason.NONE) & [
        line not in scans[at].in_shift for at, line, _ in rows
    ]
    straight = verdicts.straightened(pairs)
    misaligned, clearly = np.zeros((2, len(rows)), bool)
    if open_to_doubt.any():
        misaligned[open_to_doubt], clearly[open_to_doubt] = _misaligned(
            [straight[at] for at in np.flatnonzero(open_to_doubt)]
        )
    for number, scan in enumerate(scans):
        own, copies = owners == number, [] if languages.alike else scan.copies
        if copies:
            scan.findings.append(Finding(UNTRANSLATED, len(copies), copies[0]))
        untranslated = (verdicts.reasons == Reason.UNTRANSLATED) & ~np.isin(lines, copies)
        third = verdicts.reasons == Reason.THIRD_LANGUAGE
        for fault, counted, sure in (
            (UNTRANSLATED, untranslated, untranslated),
            (SWAPPED, verdicts.swapped, verdicts.swapped),
            (THIRD_LANGUAGE, third, third),
            (MISALIGNED, misaligned, clearly),
        ):
            hits, size = np.count_nonzero(sure & own), len(scan.sample)
            if hits >= min(max(FEWEST_HITS, RAREST * size), PLAIN * size):
                count = np.count_nonzero(counted & own) * scan.pairs / size
                scan.findings.append(Finding(fault, count, lines[sure & own].min(), size == scan.pairs))


def _misaligned(pairs: list[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """Those that cleaning would remove, and those of them that leave no doubt."""
    distinct = list(dict.fromkeys(pairs))
    pairing = Pairing(distinct)
    if pairing.threshold is None:
        everything = np.full(len(pairs), not pairing.is_small and pairing.has_sentences)
        return everything, everything
    known = dict(zip(distinct, pairing.sampled.tolist(), strict=False))
    evidence = np.array([known.get(pair, np.inf) for pair in pairs])
    misaligned = pairing.misaligned(pairs, evidence)
    return misaligned, misaligned & (evidence < CLEARLY_WRONG)


def _warning(scans: Sequence[CorpusScan], found: Survey) -> str:
    by_fault: dict[str, list[tuple[CorpusScan, Finding]]] = defaultdict(list)
    for scan in scans:
        for finding in scan.findings:
            by_fault[finding.fault].append((scan, finding))
    lines = []
    for fault, findings in by_fault.items():
        scan, first = min(findings, key=lambda each: (scans.index(each[0]), each[1].line))
        count = sum(finding.pairs for _, finding in findings)
        is_exact = all(finding.is_exact for _, finding in findings)
        amount = f"{count:,.0f}" if is_exact else f"about {float(f'{count:.2g}'):,.0f}"
        place = f"line {first.line:,}" + f" of {scan.corpus.name}" * (len(scans) > 1) + first.note
        lines.append((count, f"  {amount} {fault}; the first {'is' if is_exact else 'seen is'} {place}"))
    name = scans[0].corpus.name if len(scans) == 1 else f"{len(scans):,} corpora"
    first_only = "the first " * any(scan.pairs == MOST_PAIRS for scan in scans)
    return "\n".join(
        [
            f"of {first_only}{sum(scan.pairs for scan in scans):,} pairs in {name}, training keeps",
            *(line for _, line in sorted(lines, reverse=True)),
            f"  To mend or remove them: {clean_command([scan.corpus for scan in scans], found)}",
        ]
    )
