"""A corpus of two files, one for each side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from nmt.corpus.one_side import OneSide, catalogue_side, is_message_file, messages_side, open_side
from nmt.errors import UsageError
from nmt.formats import check_format, format_of
from nmt.formats.messages.paths import base_language, languages_apart
from nmt.formats.reader import Numbered, Pair, ParallelText, ReadOptions, Remarks
from nmt.text.languages import languages_of_files
from nmt.text.lines import InputFile

MORE_FILES = "more files of messages"


def read_two_files(source: InputFile, target: InputFile, options: ReadOptions) -> ParallelText:
    langs, remarks = languages_of_files(source, target), Remarks(f"{source} + {target}", options.left_out)
    formats = {format_of(file, may_be_text=True) for file in (source, target)}
    for file in (source, target) if formats in ({"subtitles"}, {"po"}) else ():
        check_format(file, *formats)
    if formats == {"subtitles"}:
        from nmt.formats.subtitles import pair_cues, read_cues

        cues = [read_cues(file, options.encoding) for file in (source, target)]
        return ParallelText(pair_cues(cues[0], cues[1], remarks), langs, "subtitles, paired by time", remarks)
    if formats == {"po"} and str(source) != str(target):
        left, right = (catalogue_side(file, options) for file in (source, target))
        named = (left.language, right.language) if left.language and right.language else langs
        return _paired(left, right, named, remarks)
    if all(is_message_file(file, options) for file in (source, target)):
        return read_message_files((source, target), options)

    asked = replace(
        options, langs=None, columns=None, usual_langs=options.langs or langs or options.usual_langs
    )
    versions = [open_side(source, asked, "src"), open_side(target, asked, "ref")]
    for side, *others in versions:
        remarks.doubts += side.remarks.doubts
        if others:
            remarks.doubts.append(f"only {side.name} is used of the {len(others) + 1} texts in its file")
        if side.has_both and str(source) != str(target):
            advice = "two files are a source and its target, and each corpus has a --train of its own"
            options.doubt(remarks, f"{side.name} holds both sides ({side.layout})", advice)
    return _paired(versions[0][0], versions[1][0], langs, remarks)


def read_message_files(files: Sequence[InputFile], options: ReadOptions) -> ParallelText:
    """A program's, each source before its translation. Many have too few messages to be a corpus alone."""
    remarks, texts = Remarks(name_of(files), options.left_out), []
    for pair in zip(files[::2], files[1::2], strict=True):
        left, right = (messages_side(file, options, remarks) for file in pair)
        source, target = languages_apart(*pair)
        target = target or right.language
        source = source or left.language or base_language([target], options.wanted)
        langs = (source, target) if source and target else languages_of_files(*pair)
        texts.append(_paired(left, right, langs, remarks))
    rows = list(enumerate(chain.from_iterable(text.pairs for text in texts), 1))
    for line, own in rows:
        if any(own) and not all(own):
            remarks.leave_out(line, "untranslated" if own[0] else "not in the source", own)
    return replace(texts[0], rows=(row for row in rows if all(row[1])))


def name_of(files: Sequence[object]) -> str:
    return " + ".join(map(str, files[:2])) + f" and {len(files) - 2:,} {MORE_FILES}" * (len(files) > 2)


def _paired(source: OneSide, target: OneSide, langs: Pair | None, remarks: Remarks) -> ParallelText:
    left, right = source.by_key, target.by_key
    if left is not None and right is not None:
        share_names = 2 * len(left.keys() & right.keys()) > min(len(left), len(right))
        if share_names or (source.layout == "messages" and langs):  # these may be far out of date
            # A segment that only one file has gets an empty side, and is counted as such.
            pairs = ((left.get(key, ""), right.get(key, "")) for key in {**left, **right})
            return ParallelText(enumerate(pairs, 1), langs, f"{source.layout}, paired by name", remarks)
        remarks.doubts.append(f"{remarks.name}: their segments have other names, so they are paired by order")
    layout = " with ".join(dict.fromkeys(side.layout or "line by line" for side in (source, target)))
    return ParallelText(_aligned(source, target), langs, layout, remarks)


def _aligned(source_side: OneSide, target_side: OneSide) -> Iterator[Numbered]:
    """Line by line. One file may go on after the other only with blank lines."""
    shared, counts, has_more = 0, [0, 0], False
    for line, (source, target) in enumerate(zip_longest(source_side.lines, target_side.lines), 1):
        if source is not None and target is not None:
            shared = line
            yield line, (source, target)
        else:
            counts = [shared, line] if source is None else [line, shared]
            has_more = has_more or bool((source or target or "").strip())
    if has_more:
        raise UsageError(
            f"{source_side.name} has {counts[0]:,} lines but {target_side.name} has {counts[1]:,}; "
            "they must match line by line"
        )
