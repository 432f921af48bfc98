"""Counts the habits of the training text, in a sample of what the model is really shown."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from nmt.arrays.store import TokenCorpus
from nmt.data.encode import decoded_rows, spread_rows
from nmt.formats.reader import Pair
from nmt.spans.frames import CLAUSE_END, SINGLE_QUOTES, ending_of, frame_finder, plain_marks
from nmt.spans.parser import LONGEST_LABEL, find
from nmt.spans.patterns import STAND_INS
from nmt.text.casing import label_case
from nmt.text.numbers import NUMBER, digits_of, gaps_in, separators_of, zero_of
from nmt.text.profile import RARE, SideProfile, TextProfile, WordProfile, text_pieces
from nmt.text.repetition import count_habits
from nmt.text.statistics import count_side, habit_sample
from nmt.text.subwords import WORD_START, Subwords, Vocabulary
from nmt.text.units import ends_in_stops, tags_in

SAMPLE_LINES, SAMPLE_TOKENS = 30_000, 750_000
OFTEN = 0.005  # of the lines, for a model to know a mark or a case
LEARNED = 20  # sightings
USUAL_CASE = 0.7  # of the labels' targets
_MAY_HAVE_MARKS = re.compile(r"[^\w\s.,]")
_INITIAL_APOSTROPHE = re.compile(rf"(?<!\S)[{SINGLE_QUOTES}]\w")


def count_profile(corpora: Sequence[TokenCorpus], vocabulary: Vocabulary) -> TextProfile:
    tokens = sum(len(corpus.source.tokens) for corpus in corpora)
    share = min(1, SAMPLE_LINES / sum(len(corpus.source) for corpus in corpora), SAMPLE_TOKENS / tokens)
    drawn = [(corpus, spread_rows(corpus, max(round(share * len(corpus.source)), 1))) for corpus in corpora]
    sample = [pair for corpus, rows in drawn for pair in decoded_rows(corpus, rows, vocabulary)]
    places = habit_sample([(corpus, row) for corpus, rows in drawn for row in rows])
    pairs, tags = habit_sample(sample), [corpus.tag for corpus in corpora]
    sources, targets = [source for source, _ in sample], [target for _, target in pairs]
    profile = TextProfile(
        source=count_side(sources),
        target=count_side(targets),
        length_ratio=statistics.median(len(target) / max(len(source), 1) for source, target in pairs),
        tags=list(dict.fromkeys(filter(None, tags))),
        always_tagged=all(tags),
        habits=count_habits([(each.source[row].tolist(), each.target[row].tolist()) for each, row in places]),
    )
    if vocabulary.source.units != "subwords" and (
        profile.source.lines == "words" or not ends_in_stops(sources)
    ):
        profile.source.lines, profile.of_words = "words", _count_words(sources, vocabulary.source)
    if vocabulary.target.units == "symbols" and not ends_in_stops(targets):
        profile.target.lines = "words"
    if share < 1:  # it may lack a rare character
        pieces = "".join(text_pieces(vocabulary.source)).replace(WORD_START, " ")
        profile.source.characters = "".join(sorted({*profile.source.characters, *pieces}))
    _count_punctuation(habit_sample(sources), profile.source)
    _count_punctuation(targets, profile.target)
    _count_label_cases(pairs, profile)
    text = "".join(sources)
    profile.stand_ins = sum(text.count(symbol) >= LEARNED for symbol in STAND_INS)
    _count_numbers(habit_sample([pair for pair in sample if NUMBER.search(pair[0])]), profile)
    return profile


def _count_punctuation(lines: Sequence[str], side: SideProfile) -> None:
    marks, endings, quotes = Counter[str](), Counter[str](), Counter[tuple[str, ...]]()
    finders, initial = [frame_finder(single_quotes=True)], 0
    for line in lines:
        endings[plain_marks(line[slice(*ending_of(line))])] += 1
        if _MAY_HAVE_MARKS.search(line):
            spans = [each.span for each in find(line, finders)]
            marks.update({*(span.frame for span in spans), *map(plain_marks, CLAUSE_END.findall(line))})
            pair = tuple(span.text for span in spans if span.frame == '"' and span.name)
            quotes[pair] += len(pair) == 2
            initial += len(_INITIAL_APOSTROPHE.findall(line)) > sum(span.frame == "'" for span in spans) / 2
    least = OFTEN * len(lines) + 1
    side.inner_marks = "".join(sorted(mark for mark, count in marks.items() if count > least))
    side.endings = sorted(ending for ending, count in endings.items() if ending and count > least)
    side.quotes = next(([*pair] for pair, count in quotes.most_common(1) if count > 1), [])
    side.initial_apostrophes = initial > least + marks["'"]


def _count_label_cases(pairs: Sequence[Pair], profile: TextProfile) -> None:
    labels = [pair for pair in pairs if pair[0].count(" ") < LONGEST_LABEL and not ends_in_stops(pair[:1])]
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target in labels:
        found[label_case(source)][label_case(target)] += 1
    often = {
        case: counts
        for case, counts in found.items()
        if case and counts.total() > OFTEN * len(pairs) + LEARNED
    }
    profile.source.cases = sorted(often)
    for case, counts in often.items():
        if (usual := max(counts, key=counts.__getitem__)) and counts[usual] > USUAL_CASE * counts.total():
            profile.label_cases[case] = usual


def _count_words(lines: Sequence[str], source: Subwords) -> WordProfile:
    spaced, tags = source.units == "symbols", list(map(tags_in, lines))
    whole = {piece.removeprefix(WORD_START) for piece in text_pieces(source) if len(piece) > 1}
    seen = " ".join(lines).split() if spaced else [tag for each in tags for tag in each]
    return WordProfile(
        spaced=spaced,
        symbols=sorted(whole.union(seen)),
        most_words=max(len(line.split()) - len(each) for line, each in zip(lines, tags, strict=True)),
        always_tagged=not spaced and all(tags),
    )


def _count_numbers(pairs: Sequence[Pair], profile: TextProfile) -> None:
    """How the targets write the sources' numbers."""
    numbers: list[str] = []
    kept: list[Pair] = []  # each number that has digits in the target too, as both sides write it
    for source, target in pairs:
        own, written = NUMBER.findall(source), {digits_of(each): each for each in NUMBER.findall(target)}
        numbers += own
        kept += [(number, written[digits_of(number)]) for number in own if digits_of(number) in written]
    of_words = "words" in (profile.source.lines, profile.target.lines)
    profile.keeps_numbers = not of_words or len(kept) >= len(numbers) / 2
    profile.decimal_mark, profile.zero = _decimal_mark(numbers), _zero(kept)
    profile.separators = _separators(kept, profile.decimal_mark)


def _decimal_mark(numbers: list[str]) -> str | None:
    marks = [role[-1] for number in numbers for role in separators_of(number) if role.startswith("decimal")]
    return statistics.mode(marks) if marks else None


def _zero(numbers: list[Pair]) -> str | None:
    zeros = [None if source[0] == target[0] else zero_of(target[0]) for source, target in numbers]
    return statistics.mode(zeros) if zeros else None


def _separators(numbers: list[Pair], decimal_mark: str | None) -> dict[str, list[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target in numbers:
        for role, gap in zip(
            separators_of(source, decimal_mark), gaps_in(target, source) or (), strict=False
        ):
            found[role][gap] += bool(gap) or role.startswith("thousands")
    return {
        role: [gap for gap, count in gaps.most_common() if count > RARE * gaps.total()]
        for role, gaps in found.items()
        if gaps.total() > 1
    }
