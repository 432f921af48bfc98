"""Counts the habits of the training text, in a sample of what the model is really shown."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nmt.alignment.word_table import possible_words
from nmt.arrays.store import TokenCorpus
from nmt.data.encode import tag_ids
from nmt.formats.reader import Pair
from nmt.text.numbers import NUMBER, digits_of, gaps_in, separators_of, zero_of
from nmt.text.profile import (
    RARE,
    TextProfile,
    WordProfile,
    text_pieces,
)
from nmt.text.statistics import count_side, habit_sample
from nmt.text.subwords import WORD_START, Subwords, Units, Vocabulary
from nmt.text.units import ends_in_stops, tags_in

SAMPLE_LINES, SAMPLE_TOKENS = 30_000, 750_000
CHANCE = 1e-3  # that any word would come with a number so often by chance
CLEAR_LEAD = 0.25  # over the next word; in near copies of one sentence, all words lead alike
LARGEST_SPELLED = 20


def count_profile(
    corpora: Sequence[TokenCorpus], tags: Sequence[str | None], vocabulary: Vocabulary
) -> TextProfile:
    tokens = sum(len(corpus.source.tokens) for corpus in corpora)
    share = min(1, SAMPLE_LINES / sum(len(corpus.source) for corpus in corpora), SAMPLE_TOKENS / tokens)
    sources: list[str] = []
    places: list[tuple[TokenCorpus, int]] = []
    for corpus, tag in zip(corpora, tags, strict=True):
        size, skipped = len(corpus.source), len(tag_ids(tag, vocabulary)) if tag else 0
        rows = np.linspace(0, size - 1, max(round(share * size), 1)).round().astype(int).tolist()
        sources += vocabulary.source.decode([corpus.source[row][skipped:].tolist() for row in rows])
        places += [(corpus, row) for row in rows]

    def pairs(chosen: Sequence[int]) -> list[Pair]:
        rows = [corpus.target[row].tolist() for corpus, row in map(places.__getitem__, chosen)]
        return list(zip(map(sources.__getitem__, chosen), vocabulary.target.decode(rows), strict=True))

    few, has_digit = pairs(habit_sample(range(len(sources)))), re.compile(r"\d").search
    profile = TextProfile(
        source=count_side(sources),
        target=count_side([target for _, target in few]),
        counted=True,
        length_ratio=statistics.median(len(target) / max(len(source), 1) for source, target in few),
        tags=list(dict.fromkeys(filter(None, tags))),
        always_tagged=all(tags),
    )
    units = vocabulary.source.units
    if units != "subwords" and (profile.source.lines == "words" or not ends_in_stops(sources)):
        profile.source.lines, profile.of_words = "words", _count_words(sources, vocabulary.source, units)
    if vocabulary.target.units == "symbols" and not ends_in_stops([target for _, target in few]):
        profile.target.lines = "words"
    if share < 1:  # the sample may lack a rare character
        pieces = "".join(text_pieces(vocabulary.source)).replace(WORD_START, " ")
        profile.source.characters = "".join(sorted({*profile.source.characters, *pieces}))
    with_numbers = [at for at, source in enumerate(sources) if has_digit(source)]
    _count_numbers(pairs(habit_sample(with_numbers)), few, profile)
    return profile


def _count_words(lines: Sequence[str], source: Subwords, units: Units) -> WordProfile:
    spaced, tags = units == "symbols", list(map(tags_in, lines))
    whole = {piece.removeprefix(WORD_START) for piece in text_pieces(source) if len(piece) > 1}
    seen = " ".join(lines).split() if spaced else [tag for each in tags for tag in each]
    return WordProfile(
        spaced=spaced,
        symbols=sorted(whole.union(seen)),
        most_words=max(len(line.split()) - len(each) for line, each in zip(lines, tags, strict=True)),
        always_tagged=not spaced and all(tags),
    )


def _count_numbers(pairs: list[Pair], usual: list[Pair], profile: TextProfile) -> None:
    """How the targets write the sources' numbers."""
    separators: dict[str, Counter[str]] = defaultdict(Counter)
    zeros: Counter[str | None] = Counter()
    spelled: dict[str, list[str]] = defaultdict(list)  # the targets in which a small number has no digits
    roles = Counter(
        role for source, _ in pairs for each in NUMBER.findall(source) for role in separators_of(each)
    )
    marks = {role[-1]: count for role, count in roles.items() if role.startswith("decimal")}
    total, profile.decimal_mark = 0, max(marks, key=marks.__getitem__, default=None)
    for source, target in pairs:
        written = {digits_of(number): number for number in NUMBER.findall(target)}
        accounted_for = written.keys() <= set(map(digits_of, NUMBER.findall(source)))
        for number in NUMBER.findall(source):
            total, digits = total + 1, digits_of(number)
            if theirs := written.get(digits):
                zeros[None if theirs[0] == number[0] else zero_of(theirs[0])] += 1
                for role, gap in zip(
                    separators_of(number, profile.decimal_mark), gaps_in(theirs, number) or (), strict=False
                ):
                    separators[role][gap] += bool(gap) or role.startswith("thousands")
            elif accounted_for and number.isdecimal() and len(digits) <= 2 and int(digits) <= LARGEST_SPELLED:
                spelled[digits].append(target)
    profile.keeps_numbers = (
        "words" not in (profile.source.lines, profile.target.lines) or zeros.total() >= total / 2
    )
    profile.zero = zeros.most_common(1)[0][0] if zeros else None
    profile.separators = {
        role: [gap for gap, count in gaps.most_common() if count > RARE * gaps.total()]
        for role, gaps in separators.items()
        if gaps.total() > 1
    }
    profile.spelled = _spellings(spelled, [target for _, target in usual])


def _spellings(spelled: dict[str, list[str]], usual: list[str]) -> dict[str, list[str]]:
    """The word that most sets the targets that spell a number apart from all targets."""

    def counts(targets: list[str]) -> Counter[str]:
        return Counter(word for target in targets for word in sorted(possible_words(target.lower())))

    found: dict[str, list[str]] = {}
    anywhere = counts(usual if spelled else [])
    for digits, targets in spelled.items():
        here, size = counts(targets), len(targets)
        base = {word: (anywhere[word] + 1) / (len(usual) + 1) for word in here if word.isalpha()}
        lead = {word: here[word] / size - base[word] for word in base}
        word = max(lead, key=lambda word: (lead[word], len(word)), default=None)
        if word and here[word] > max(size / 2, 2):
            others = [share for other, share in lead.items() if other not in word and word not in other]
            chance = math.log(len(base) * math.comb(size, here[word])) + here[word] * math.log(base[word])
            if chance < math.log(CHANCE) and lead[word] - max(others, default=0) > CLEAR_LEAD:
                found[digits] = [word]
    return found
