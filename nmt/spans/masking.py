"""Training text as the model will meet it: without markup, and with a stand-in for each placeholder."""

from collections.abc import Container, Iterator, Sequence
from itertools import chain, repeat

from nmt.spans.kinds import PLACE, Kind, Parsed, put_back
from nmt.spans.parser import markup, parse
from nmt.spans.patterns import ESCAPED_PUNCTUATION, MAY_HAVE_MARKUP, STAND_INS


def masked(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """A placeholder or mark that one side lacks stays text. So does a pair that would be left without any."""
    return [_masked(*pair) if any(map(MAY_HAVE_MARKUP.search, pair)) else pair for pair in pairs]


def masked_after_tags(pairs: Sequence[tuple[str, str]], tags: Container[str]) -> list[tuple[str, str]]:
    own = [f"{first} " if (first := source.partition(" ")[0]) in tags else "" for source, _ in pairs]
    texts = masked([(source[len(tag) :], target) for tag, (source, target) in zip(own, pairs, strict=True)])
    return [(tag + source, target) for tag, (source, target) in zip(own, texts, strict=True)]


def unmasked(text: str, source: str) -> str:
    """With the source's placeholders for the stand-ins, and its tags about as far into the line."""
    line = parse(source, [markup])
    own = [span.text for span in line.spans if span.kind == Kind.PLACEHOLDER]
    words = text.split(" ")
    for place, span in reversed([*zip(PLACE.finditer(line.text), line.spans, strict=True)]):
        if span.kind in (Kind.OPEN, Kind.CLOSE):
            words.insert(round((text.count(" ") + 1) * place.start() / len(line.text)), span.text)
    return " ".join(words).translate(dict(zip(map(ord, STAND_INS), chain(own, repeat("")), strict=False)))


def _masked(source: str, target: str) -> tuple[str, str]:
    left, right = parse(source, [markup]), parse(target, [markup])
    if not (left.spans or right.spans) or PLACE.search(source + target):
        return source, target
    ours, theirs = [*_without_markup(left, target)], [*_without_markup(right, source)]
    free = [at for at, span in enumerate(right.spans) if span.kind == Kind.PLACEHOLDER][: len(STAND_INS)]
    places = (at for at, span in enumerate(left.spans) if span.kind == Kind.PLACEHOLDER)
    for at, stand_in in zip(places, STAND_INS, strict=False):
        if same := [each for each in free if theirs[each] == ours[at]]:
            free.remove(same[0])
            ours[at] = theirs[same[0]] = stand_in
    texts = _filled(left.text, ours), _filled(right.text, theirs)
    return texts if all(texts) else (source, target)


def _without_markup(side: Parsed, other: str) -> Iterator[str]:
    for span in side.spans:
        is_own = span.kind == Kind.MARK and span.text not in other
        is_text = is_own or span.kind == Kind.PLACEHOLDER or span.text in ESCAPED_PUNCTUATION
        yield span.text if is_text else " " if span.kind in (Kind.SPACER, Kind.BREAK) else ""


def _filled(text: str, parts: list[str]) -> str:
    return " ".join(filter(None, put_back(text, iter(parts)).split(" ")))
