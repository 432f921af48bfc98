"""A corpus of two files, one for each side."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from nmt.corpus.one_side import OneSide, open_side
from nmt.errors import UsageError
from nmt.formats import check_format, format_of
from nmt.formats.reader import Numbered, ParallelText, ReadOptions, Remarks
from nmt.text.languages import SIDES, language_in_name, languages_of_files, unpacked_name
from nmt.text.lines import InputFile


def read_two_files(source: InputFile, target: InputFile, options: ReadOptions) -> ParallelText:
    langs, remarks = languages_of_files(source, target), Remarks(f"{source} + {target}", options.left_out)
    if all(format_of(file, may_be_text=True) == "subtitles" for file in (source, target)):
        from nmt.formats.subtitles import pair_cues, read_cues

        for file in (source, target):
            check_format(file, "subtitles")
        cues = [read_cues(file, options.encoding) for file in (source, target)]
        return ParallelText(pair_cues(cues[0], cues[1], remarks), langs, "subtitles, paired by time", remarks)

    asked = replace(
        options, langs=None, columns=None, usual_langs=options.langs or langs or options.usual_langs
    )
    versions = [open_side(source, asked, "src"), open_side(target, asked, "ref")]
    first, second = (sides[0] for sides in versions)
    for side, *others in versions:
        remarks.doubts += side.remarks.doubts
        if others:
            remarks.doubts.append(f"only {side.name} is used of the {len(others) + 1} texts in its file")
        if side.has_both and str(source) != str(target):
            remarks.doubts.append(
                f"{side.name} seems to hold both sides, but is used as one ({side.layout}). "
                "Two files are a source and its target; each corpus has a --train of its own"
            )
    if langs and SIDES.get(unpacked_name(source).suffix[1:].lower()) and not language_in_name(source):
        remarks.doubts.append(
            f"{source} is used as the source: it is taken for {langs[0]}, by the languages in its path"
        )
    if first.keys and second.keys:
        if 2 * len(set(first.keys) & set(second.keys)) > min(len(first.keys), len(second.keys)):
            return ParallelText(_by_key(first, second), langs, f"{first.layout}, paired by name", remarks)
        remarks.doubts.append(f"{remarks.name}: their segments have other names, so they are paired by order")
    layout = " with ".join(dict.fromkeys(side.layout or "line by line" for side in (first, second)))
    return ParallelText(_aligned(first, second), langs, layout, remarks)


def _by_key(source: OneSide, target: OneSide) -> Iterator[Numbered]:
    """A segment that only one file has gets an empty side, and is counted as such."""
    sources, targets = (dict(zip(side.keys or (), side.lines, strict=True)) for side in (source, target))
    return enumerate(((sources.get(key, ""), targets.get(key, "")) for key in sources | targets), 1)


def _aligned(source_side: OneSide, target_side: OneSide) -> Iterator[Numbered]:
    """Line by line. One file may go on after the other only with blank lines."""
    lines = zip_longest(source_side.lines, target_side.lines)
    for shared, (source, target) in enumerate(lines):
        if source is not None and target is not None:
            yield shared + 1, (source, target)
            continue
        longer = int(source is None)
        counts, blank = [shared, shared], not (source or target or "").strip()
        counts[longer] += 1
        for rest in lines:
            counts[longer] += 1
            blank = blank and not rest[longer].strip()
        if not blank:
            raise UsageError(
                f"{source_side.name} has {counts[0]:,} lines but {target_side.name} has {counts[1]:,}; "
                "they must match line by line"
            )
