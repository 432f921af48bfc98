"""SubRip and WebVTT. A sentence is joined across its cues, and its translation is spread back over them."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nmt.documents import html
from nmt.documents.coded import ANY_CODE, CodeTable, character_of, translate_coded
from nmt.documents.formats import DocumentJob, text_of
from nmt.documents.inline import Role
from nmt.documents.speakers import Turn, turns_of
from nmt.documents.splicing import Splice, spliced
from nmt.documents.wrapping import ends_sentence, spread
from nmt.errors import UsageError
from nmt.formats.subtitles import TAG, SubtitleCue, cue_places, shown
from nmt.text.profile import SideProfile
from nmt.text.sentences import SentenceSplitter
from nmt.text.words import HIDDEN, LETTER, gap_between

# Seconds between two cues that a sentence may span: if the text shows that it goes on, and if it only may.
LONG_PAUSE, SHORT_PAUSE = 5.0, 1.5
OVERLAP = 0.5  # seconds; cues that share more are shown together
MOST_CUES = 6  # of a sentence; further on, its translation would drift from the sound
LONGEST_CUE = 5000  # characters
ROLLING = 0.6  # of the cues start with the last line of the one before
PUNCTUATED = 0.1  # if fewer turns end in a stop, the lack of one means nothing

_LINK_AFTER = re.compile(r"(?:\.\.\.|…|(?<=[ ,])[-–])\Z")
_LINK_BEFORE = re.compile(r"(?:\.\.\.|…) ?")
_VOICE = re.compile(r"<v[ .][^<>]*>")
_WORD = regex.compile(r"\p{L}+")


class _Part(NamedTuple):
    """What one turn has of a sentence."""

    turn: Turn
    text: str


def translate(content: bytes, job: DocumentJob) -> bytes:
    escape = html.escape if job.name.lower().endswith(".vtt") else _escape_subrip
    source, codes = text_of(content, job.name, job.encoding), CodeTable(job.name, escape)
    spoken, repeats = _spoken(source, codes, job.name)
    splitter = SentenceSplitter(SideProfile(), job.source_language or "src")
    sentences = [each for run in _runs(spoken) for each in _sentences(run, splitter, codes)]
    new = _translated(sentences, codes, job)
    new |= {each: ANY_CODE.sub("", new[first]) for each, first in repeats.items() if first in new}
    edits = [
        Splice(turn.offset + turn.start, turn.offset + turn.end, turn.written(text, codes))
        for turn, text in new.items()
    ]
    return spliced(source, sorted(edits)).encode()


def _translated(sentences: list[list[_Part]], codes: CodeTable, job: DocumentJob) -> dict[Turn, str]:
    """The new text of each turn that has changed."""
    texts = [_joined([part.text for part in parts]) for parts in sentences]
    answers = translate_coded([(text, codes) for text in texts], job)
    shares: dict[Turn, list[str]] = {}
    changed: set[Turn] = set()
    for parts, text, answer in zip(sentences, texts, answers, strict=True):
        sources = [part.text for part in parts]
        divided = sources if answer == text else _shares(answer, sources, codes)
        for part, share in zip(parts, divided, strict=True):
            shares.setdefault(part.turn, []).append(share)
            if share != part.text:
                changed.add(part.turn)
    return {each: _joined(shares[each]) for each in changed}


def _escape_subrip(text: str) -> str:
    """SubRip has no escapes, so what a player would take for a tag or for times gets similar characters."""
    text = re.sub(r"(?<!-)--++>|(?<=\d)(\s*)->", lambda found: f"{found[1] or ''}→", text)
    return re.sub(r"\{(?=\\|[A-Za-z]:)", "｛", re.sub(r"<(?=[A-Za-z/!]|\d+:)", "‹", text))


def _spoken(source: str, codes: CodeTable, name: str) -> tuple[list[Turn], dict[Turn, Turn]]:
    """The turns. Apart from them, those that only show an earlier one again, as rolling captions do."""
    parts = re.split(r"(\r{0,2}\n|\r)", source)
    lines, starts = parts[::2], [0, *accumulate(map(len, parts))][::2]
    lines[0] = lines[0].removeprefix("\ufeff")
    cues = [
        (cue, rows)
        for cue in cue_places(lines, name)
        if (rows := [at for at in range(cue.line, cue.last) if lines[at].strip()])
    ]

    def turns(cue: SubtitleCue, first: int, last: int) -> list[Turn]:
        body = source[starts[first] : starts[last] + len(lines[last])]
        if len(body) > LONGEST_CUE:
            raise UsageError(
                f"{name}, line {cue.line}: a cue is longer than the limit of {LONGEST_CUE:,} characters"
            )
        return list(turns_of(cue, body, starts[first], parts[2 * cue.line - 1], codes))

    if not (rolled := _rolled_lines(lines, [rows for _, rows in cues])):
        return [each for cue, rows in cues for each in turns(cue, rows[0], rows[-1])], {}
    spoken: list[Turn] = []
    repeats: dict[Turn, Turn] = {}
    latest: list[Turn] = []
    for cue, row in ((cue, row) for cue, rows in cues for row in rows):
        found = turns(cue, row, row)
        if row in rolled and len(found) == len(latest):
            repeats.update(zip(found, latest, strict=True))
        else:
            spoken += (latest := found)
    return spoken, repeats


def _rolled_lines(lines: Sequence[str], cues: Sequence[Sequence[int]]) -> set[int]:
    """Those that start a cue as the one before ended; none unless the captions roll."""
    words = [shown(line).split() for line in lines]
    rolled = {rows[0] for earlier, rows in pairwise(cues) if words[rows[0]] == words[earlier[-1]]}
    return rolled if len(rolled) >= ROLLING * len(cues) and any(len(rows) > 1 for rows in cues) else set()


def _runs(spoken: list[Turn]) -> Iterator[list[Turn]]:
    """Turns that sentences may run across."""
    texts = [ANY_CODE.sub("", each.text) for each in spoken]
    small = {word for text in texts for word in _WORD.findall(text) if word.islower()}
    is_punctuated = sum(map(ends_sentence, texts)) >= PUNCTUATED * len(texts)
    run = spoken[:1]
    for (one, other), (before, after) in zip(pairwise(spoken), pairwise(texts), strict=True):
        pause = _longest_pause(before, after, small, is_punctuated)
        is_near = -OVERLAP <= other.cue.start - one.cue.end <= pause
        if is_near and _meet(one, other, _first_word(after)[:1].islower()):
            _unlink(one, other)
            run.append(other)
        else:
            yield run
            run = [other]
    if run:
        yield run


def _longest_pause(before: str, after: str, small: set[str], is_punctuated: bool) -> float:
    """That a sentence may span between these texts; below all pauses if it cannot go on."""
    word = _first_word(after)
    if before.endswith((",", "，", "、", "،")) or word[:1].islower() or _LINK_BEFORE.match(after):
        return LONG_PAUSE
    # A capital starts a sentence if the file has the word without one too. A sign is in capitals.
    is_new = word.lower() in small or (before.isupper() and not after.isupper())
    breaks_off = _LINK_AFTER.search(before) or before.endswith("-")
    return SHORT_PAUSE if is_punctuated and not is_new and not breaks_off else -math.inf


def _first_word(text: str) -> str:
    return found[0] if (found := _WORD.search(text)) else ""


def _meet(one: Turn, other: Turn, starts_small: bool) -> bool:
    """Whether one voice ends a cue and starts the next, with no note or bracket between."""
    voices = [_VOICE.findall(turn.body[: turn.start])[-1:] for turn in (one, other)]
    between = TAG.sub("", one.body[one.end :] + other.body[: other.start])
    is_clear = not between.strip().strip("-–—‐" if starts_small else "")
    is_text = all(LETTER.search(turn.text) or turn.text[:1].isdecimal() for turn in (one, other))
    return one.offset != other.offset and is_clear and is_text and voices[1] in ([], voices[0])


def _unlink(one: Turn, other: Turn) -> None:
    """Dots or a dash that only say that the sentence goes on stay in their places."""
    if (link := _LINK_AFTER.search(one.lines[-1])) and one.body.endswith(link[0], 0, one.end):
        rest = one.lines[-1][: link.start()].rstrip()
        if rest and one.body.endswith(one.lines[-1][len(rest) :], 0, one.end):
            one.end, one.lines[-1] = one.end - len(one.lines[-1]) + len(rest), rest
    link = _LINK_BEFORE.match(other.lines[0])
    if link and other.body.startswith(link[0], other.start) and other.lines[0] != link[0]:
        other.start, other.lines[0] = other.start + link.end(), other.lines[0][link.end() :]


def _sentences(run: list[Turn], splitter: SentenceSplitter, codes: CodeTable) -> Iterator[list[_Part]]:
    if len(run) == 1:
        yield [_Part(run[0], run[0].text)]
        return
    texts = [each.text for each in run]
    text, starts = " ".join(texts), [0, *accumulate(len(each) + 1 for each in texts)]
    ends = _sentence_ends(text, splitter, codes)
    parts: list[_Part] = []
    for start, end in pairwise(sorted({*ends, *starts, *(start - 1 for start in starts[1:])})):
        if own := text[start:end].strip():
            parts.append(_Part(run[bisect_right(starts, start) - 1], own))
        if len(parts) > MOST_CUES:
            cut = max(range(MOST_CUES // 2, len(parts)), key=lambda at: _cut_fitness(*parts[at - 1 : at + 1]))
            yield parts[:cut]
            parts = parts[cut:]
        if parts and (end in ends or end == len(text)):
            yield parts
            parts = []


def _sentence_ends(text: str, splitter: SentenceSplitter, codes: CodeTable) -> set[int]:
    """Those outside any pair of tags."""
    steps = {Role.OPEN: 1, Role.CLOSE: -1}
    depths = [0, *accumulate(steps.get(codes[each].role, 0) if ANY_CODE.match(each) else 0 for each in text)]
    return {end for end in splitter.ends(ANY_CODE.sub(HIDDEN, text)) if not depths[end]}


def _cut_fitness(before: _Part, after: _Part) -> tuple[bool, float]:
    return not before.text[-1].isalnum(), after.turn.cue.start - before.turn.cue.end


def _joined(texts: Sequence[str]) -> str:
    return "".join(gap_between(before, text) + text for before, text in pairwise(["", *texts]))


def _shares(answer: str, sources: Sequence[str], codes: CodeTable) -> list[str]:
    """A tag's pair is closed at a cue's end and opened again. With too few words, the last is shown on."""
    closers = {
        character_of(code.opener): each for each in ANY_CODE.findall(answer) if (code := codes[each]).opener
    }
    shares: list[str] = []
    opened: list[str] = []
    for part in spread(answer, sources):
        text = "".join(opened) + part
        for each in ANY_CODE.findall(part):
            opened = [*opened, each] if each in closers else [tag for tag in opened if closers[tag] != each]
        shares.append(text + "".join(closers[each] for each in reversed(opened)))
    return shares + shares[-1:] * (len(sources) - len(shares))
