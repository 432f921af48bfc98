"""Counts the habits of the training text, in a sample of what the model is really shown."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from nmt.data.encode import tag_ids
from nmt.data.formats.sides import Pair
from nmt.data.store import TokenCorpus
from nmt.data.word_table import possible_words
from nmt.text.casing import CASED_WORD
from nmt.text.numbers import NUMBER, digits_of, gaps_in, separators_of, zero_of
from nmt.text.profile import (
    RARE,
    UNSEEABLE,
    LineKind,
    SideProfile,
    TextProfile,
    WordProfile,
    form_of,
    text_pieces,
)
from nmt.text.sentences import TERMINALS
from nmt.text.subwords import WORD_START, Subwords, Units, Vocabulary
from nmt.text.units import ends_in_stops, tags_in
from nmt.text.words import CLOSERS, UNSPACED_CHARACTER

Item = TypeVar("Item")

SAMPLE_LINES, SAMPLE_TOKENS, HABIT_LINES = 30_000, 750_000, 3000
CHANCE = 1e-3  # that any word would come with a number so often by chance
CLEAR_LEAD = 0.25  # over the next word; in near copies of one sentence, all words lead alike
MARK_SHARE = 0.005  # of lines; an invisible mark in fewer is a slip
INNER_DOT_SHARE = 0.01
STARTER_SHARE = 0.002
LARGEST_SPELLED = 20
_INNER_END = re.compile(r"\w{3}[.!?।።؟] \w|[。！？]\w")
_DOTTED = re.compile(r"(?<!\S)([^\W\d][\w.]*)\. (?=(\w))")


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

    few, has_digit = pairs(_few(range(len(sources)))), re.compile(r"\d").search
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
    _count_numbers(pairs(_few([at for at, source in enumerate(sources) if has_digit(source)])), few, profile)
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


def _few(items: Sequence[Item]) -> Sequence[Item]:
    """Enough to tell a habit by. Only the source's words and characters need more."""
    return items[:: len(items) // HABIT_LINES + 1]


def count_side(lines: list[str]) -> SideProfile:
    characters, some = set("".join(lines)), _few(lines)
    marks = [mark for mark in sorted(characters - {" "}) if UNSEEABLE.match(mark)]
    # What starts a line or follows a stop may be capitalised for that reason alone.
    inner = Counter(re.sub(r"[\n.!?:] \S*", " ", "\n ".join(["", *lines])).split())
    forms: Counter[str] = Counter()
    for token, count in inner.items():
        for word in [token] if token.isalpha() and token.isascii() else CASED_WORD.findall(token):
            forms[word] += count
    usual = {word.casefold(): word for word, _ in reversed(forms.most_common())}
    firsts = Counter(line.partition(" ")[0].rstrip(",") for line in lines)
    upper, lower = (
        sum(n for word, n in firsts.items() if test(word[:1])) for test in (str.isupper, str.islower)
    )
    endings = Counter(map(_ending, some))
    dotted = [line for line in lines if ". " in line]
    return SideProfile(
        form=form_of(some),
        characters="".join(sorted(characters)),
        marks="".join(
            mark for mark in marks if sum(mark in line for line in some) > MARK_SHARE * len(some) + 1
        ),
        lines=_kind_of(some),
        capitalised=upper > max(4 * lower, len(lines) / 2),
        stop=max(filter(None, endings), key=endings.__getitem__) if endings[""] < len(some) / 4 else "",
        inner_dots=len(dotted) > INNER_DOT_SHARE * len(lines),
        words=sorted(usual.values()),
        starters=sorted(
            word
            for word, count in firsts.items()
            if count > STARTER_SHARE * len(lines) + 1
            and len(word) > 1
            and word.istitle()
            and inner[word] <= count / 4
        ),
        abbreviations=_abbreviations("\n".join(dotted), Counter(" ".join([*some, *dotted]).split())),
    )


def _ending(line: str) -> str:
    line = line.rstrip(CLOSERS + " ")
    return " " * (line[-2:-1] == " ") + line[-1] if line[-1:] and line[-1] in TERMINALS else ""


def _kind_of(some: Sequence[str]) -> LineKind:
    tokens = " ".join(some).split()
    short = sum(line.count(" ") < 2 and len(UNSPACED_CHARACTER.findall(line)) < 6 for line in some)
    spelled_out = sum(len(token) == 1 and not UNSPACED_CHARACTER.match(token) for token in tokens)
    if (short > (1 - RARE) * len(some) and sum(map(bool, map(_ending, some))) < len(some) / 2) or (
        spelled_out > 0.7 * len(tokens)
    ):
        return "words"
    return (
        "paragraphs" if sum(bool(_INNER_END.search(line)) for line in some) > len(some) / 2 else "sentences"
    )


def _abbreviations(text: str, tokens: Counter[str]) -> list[str]:
    """Words that seldom come without a dot, and after which a sentence is seen to go on."""
    following = defaultdict(list)
    for word, letter in _DOTTED.findall(text):
        following[word].append(letter)
    capitals = text != text.lower()
    return sorted(
        {
            word.lower()
            for word, letters in following.items()
            if len(letters) > tokens[word]
            and (len(letters) > 2 and len(word) <= 4 or capitals and not "".join(letters).isupper())
        }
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
