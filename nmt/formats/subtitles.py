"""SubRip and WebVTT. Two files' cues are paired by time, since translators split them differently."""

import html
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt.errors import UsageError
from nmt.formats.reader import Numbered, Remarks
from nmt.text.lines import InputFile, read_text

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})[,.](\d{1,3})"
TIMING = re.compile(rf"\s*{_TIME}\s*--?>\s*{_TIME}")
TAG = re.compile(
    r"<rt>[^<>]*+(?:</rt>)?|</?[A-Za-z][^<>\r\n]*+>|<\d[\d:.]{4,13}>|\{(?:\\|[A-Za-z]:)[^{}\r\n]*+\}"
    r"|&(?:lrm|rlm);|[\u200e\u200f\u202a-\u202e\u2066-\u2069]"
)
_LINE_BREAK = re.compile(r"(?i)<br\s*/?>")
_ENTITY = re.compile(r"&#?\w{1,10};")
MOST_CUES = 4  # of one file in a pair
TOLERANCE = 1.0  # seconds by which a pair's two starts, or its two ends, may differ
FURTHEST_SHIFT, STEP = 120.0, 0.25  # seconds
SPEEDS = (1.0, 25 / 23.976, 23.976 / 25, 25 / 24, 24 / 25)  # a film's releases differ in frame rate


class SubtitleCue(NamedTuple):
    start: float
    end: float
    line: int  # of its times, from 1; so its text is `lines[line:last]`
    text: str
    last: int


Cues = list[SubtitleCue]


def read_cues(path: InputFile, encoding: str) -> Cues:
    """In the file's order, each on one line and without styling."""
    lines, cues = read_text(path, encoding).split("\n"), []
    for cue in cue_places(lines, str(path)):
        text = shown(" ".join(line.strip() for line in lines[cue.line : cue.last]))
        cues.append(cue._replace(text=re.sub(" +", " ", text).strip()))
    return cues


def shown(text: str) -> str:
    """What a viewer reads. A line end that is written as an entity is a space, or it could end the cue."""
    text = TAG.sub("", _LINE_BREAK.sub(" ", text))
    return _ENTITY.sub(lambda found: re.sub("[\r\n]", " ", html.unescape(found[0])), text)


def cue_places(lines: Sequence[str], name: str) -> Iterator[SubtitleCue]:
    """Without their texts."""
    is_vtt = lines[0].startswith("WEBVTT")
    timings = {at: match for at, line in enumerate(lines) if ">" in line and (match := TIMING.match(line))}
    if not timings:
        raise UsageError(f"{name} holds no subtitle cue")
    for at, line in enumerate(lines):
        is_prose = is_vtt and not line.lstrip()[:1].isdigit()  # of a note
        if "-->" in line and at not in timings and not is_prose:
            raise UsageError(f"{name}, line {at + 1}: not a cue's times, as in 00:01:02,500 --> 00:01:04,000")
    for (at, match), following in zip(timings.items(), [*list(timings)[1:], None], strict=True):
        count, times = _lines_of_text(lines[at + 1 : following], following is None, is_vtt), match.groups()
        yield SubtitleCue(_seconds(times[:4]), _seconds(times[4:]), at + 1, "", at + 1 + count)


def _lines_of_text(lines: Sequence[str], is_last: bool, is_vtt: bool) -> int:
    """How many of the lines between a cue's times and the next one's are its text."""
    body = [line.strip() for line in lines]
    if not is_last and body and (body[-1].isdigit() or len(body) > 1 and not body[-2]):
        body.pop()  # the next cue's number or name
    if is_vtt and body:  # a note may follow; YouTube's cues start with a space
        return [*body, ""].index("", 1 if lines[0] else 0)
    return len(body)


def _seconds(parts: Sequence[str | None]) -> float:
    hours, minutes, seconds, fraction = parts
    return int(hours or 0) * 3600 + int(minutes or 0) * 60 + float(f"{seconds}.{fraction}")


def pair_cues(sources: Cues, targets: Cues, remarks: Remarks) -> Iterator[Numbered]:
    sources, targets = (sorted(cue for cue in cues if cue.text) for cues in (sources, targets))
    targets = _synchronised(targets, sources, remarks)
    paired = loose = 0
    for left, right in _groups(sources, targets):
        line = (left or right)[0].line
        pair = " ".join(cue.text for cue in left), " ".join(cue.text for cue in right)
        if not left or not right or max(len(left), len(right)) > MOST_CUES:
            remarks.leave_out(line, "a cue with no partner at its time", pair)
            continue
        paired += 1
        loose += max(abs(left[0].start - right[0].start), abs(left[-1].end - right[-1].end)) > TOLERANCE
        yield line, pair
    if 3 * loose > paired:
        remarks.doubts.append(
            f"{remarks.name}: the times of {loose:,} of {paired:,} pairs differ by over {TOLERANCE:g} s, so "
            "these may be subtitles of different cuts, and their pairs wrong"
        )


def _synchronised(targets: Cues, sources: Cues, remarks: Remarks) -> Cues:
    speed, shift = _timing(sources, targets)
    if (speed, shift) != (1.0, 0.0):
        change = f"moved by {shift:+.2f} s" + ("" if speed == 1 else f" and scaled by {speed:.3f}")
        remarks.doubts.append(f"{remarks.name}: the target's times were {change} to match")
    return [cue._replace(start=cue.start * speed + shift, end=cue.end * speed + shift) for cue in targets]


def _groups(sources: Cues, targets: Cues) -> Iterator[tuple[Cues, Cues]]:
    """Runs of cues that overlap across the files, by at least half of the shorter one's time."""
    group: tuple[Cues, Cues] = [], []
    merged = sorted((cue, side) for side, cues in enumerate((sources, targets)) for cue in cues)
    for cue, side in merged:
        if any(group) and not any(_overlap(cue, other) for other in group[1 - side][-2:]):
            yield group
            group = [], []
        group[side].append(cue)
    if any(group):
        yield group


def _overlap(one: SubtitleCue, other: SubtitleCue) -> bool:
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared >= min(one.end - one.start, other.end - other.start)


def _timing(sources: Cues, targets: Cues) -> tuple[float, float]:
    """The speed and shift at which clearly the most cues start together; else those that change nothing."""
    starts, sample = [cue.start for cue in sources], targets[:: len(targets) // 300 + 1]
    votes: Counter[tuple[float, int]] = Counter()
    for speed in SPEEDS:
        for cue in sample:
            first = bisect_left(starts, (start := cue.start * speed) - FURTHEST_SHIFT)
            near = [other - start for other in starts[first : first + 300] if other < start + FURTHEST_SHIFT]
            votes.update({(speed, round(gap / STEP) + side) for gap in near for side in (-1, 0, 1)})
    (speed, steps), most = max(
        votes.items(), key=lambda vote: (vote[1], -abs(vote[0][1])), default=((1.0, 0), 0)
    )
    if most < max(10, len(sample) / 2, 1.5 * votes[1.0, 0]):
        return 1.0, 0.0
    return speed, steps * STEP
