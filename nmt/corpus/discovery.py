"""Finds the corpora among the files of a folder or an archive, and says why it leaves the others."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from nmt.corpus.one_side import is_message_file
from nmt.errors import UsageError
from nmt.formats import ONE_SIDED, format_of, lexicons, read_parallel
from nmt.formats.archives import MAX_MEMBERS, is_archive, members
from nmt.formats.columns.content import Content, content_of
from nmt.formats.messages.paths import PLACE, base_language, split_at_languages
from nmt.formats.reader import (
    LacksLanguages,
    NotParallel,
    Pair,
    ParallelText,
    ReadOptions,
    best_match,
    find_both,
)
from nmt.formats.set_names import Purpose, purposes_in_names, why_left
from nmt.formats.tables import REJECTED_HEADER
from nmt.text.languages import (
    NOT_CODES,
    SIDES,
    any_language_of,
    as_code,
    languages_in_name,
    languages_of_files,
    name_words,
    plain_tag,
    unpacked_name,
)
from nmt.text.lines import READ_SIZE, InputFile, open_bytes

OTHER_LANGUAGES = "in other languages"
NO_TEXT = "not parallel text"
NO_PARTNER = "without a partner whose name differs only in the language"
RUN = "a run or a model"
REJECTED = "pairs that cleaning rejected"
OUR_FILES = {".nmt.lock", "metrics.jsonl", "model.json", "arrays.json"}  # of a run, a model or a run's data
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|changelog|notice|authors|info)\b", re.IGNORECASE)
NOT_TEXT = re.compile(r"\.(ids|scores|md|ya?ml|log|py|sh|html|pot|dtd|png|jpg)")


@dataclass(frozen=True)
class FoundFile:
    inner: str  # its path inside the folder or archive
    file: InputFile


SideFiles = dict[str, FoundFile]  # whose names differ only in a language, by that language
WholeFiles = dict[FoundFile, Pair | None]  # that hold both sides, with their languages


@dataclass
class Discovery:
    corpora: list[tuple[InputFile, ...]] = field(default_factory=list)
    langs: Pair | None = None  # the direction of them all, if they tell it
    left: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # names by reason
    unreadable: list[str] = field(default_factory=list)  # the errors of files that seem to be corpora


def discover(place: Path, options: ReadOptions, purpose: Purpose = "train") -> Discovery:
    found = Discovery(langs=options.wanted)
    files = _for_purpose(_useful(place, found), purpose, found)
    programs, others = _message_files(files, options, found)
    whole, single = _sorted_out(others, options, found)
    groups = _groups(list(single), options)
    paired = {each for group in groups for each in group.values()}
    for each in (each for each in single if each not in paired):
        if single[each]:
            found.unreadable.append(single[each])
        else:
            found.left[NO_PARTNER if _may_be_one_side(each) else NO_TEXT].append(each.inner)
    found.langs = found.langs or _direction(place, whole, [*groups, *programs])
    taken = dict(chain(_take_whole(whole, found), _take_sides(groups, found)))
    if messages := dict(_take_sides(programs, found)):
        taken[min(messages)] = tuple(chain(*messages.values()))
    found.corpora = [taken[inner] for inner in sorted(taken)]
    return found


def text_files(place: Path) -> list[InputFile]:
    """All that may hold text, whatever they are named as."""
    files = [each.file for each in _useful(place, Discovery())]
    return [file for file in files if format_of(file, may_be_text=True) not in ("xml", "unknown")]


def _message_files(
    files: Sequence[FoundFile], options: ReadOptions, found: Discovery
) -> tuple[list[SideFiles], list[FoundFile]]:
    """A program's messages, in groups by the platforms' ways to name a language, and the other files."""
    groups: dict[str, SideFiles] = defaultdict(dict)
    others = []
    places = split_at_languages([each.inner for each in files], options.wanted or ())
    for each, (pattern, language) in zip(files, places, strict=True):
        with suppress(UsageError):  # it is told when the file is read as a corpus
            if PLACE in pattern and is_message_file(each.file, options):
                groups[pattern][language] = each
                continue
        others.append(each)
    for group in groups.values():
        if (base := group.pop("", None)) and (language := base_language(group, options.wanted)):
            group[language] = base
        if len(group) == 1:
            found.left[NO_PARTNER] += [each.inner for each in group.values()]
    return [group for group in groups.values() if len(group) > 1], others


def _sorted_out(
    files: Sequence[FoundFile], options: ReadOptions, found: Discovery
) -> tuple[WholeFiles, dict[FoundFile, str]]:
    """The files that hold both sides, and those that may hold one."""
    whole: WholeFiles = {}
    single: dict[FoundFile, str] = {}  # with the error, if it seemed to hold both sides
    for each in files:
        try:
            if _is_rejected_table(each.file):
                found.left[REJECTED].append(each.inner)
            elif not _holds_both_sides(each.file):
                single[each] = ""
            elif reason := _why_no_corpus(text := read_parallel(each.file, options), options):
                found.left[reason].append(each.inner)
            else:
                whole[each] = text.langs
        except NotParallel:
            single[each] = ""
        except LacksLanguages:
            found.left[OTHER_LANGUAGES].append(each.inner)
        except UsageError as error:
            single[each] = str(error)
    return whole, single


def _why_no_corpus(text: ParallelText, options: ReadOptions) -> str | None:
    if text.header and text.header.cells[:5] == REJECTED_HEADER:  # a spreadsheet has saved it again
        return REJECTED
    if not (pairs := list(islice(filter(all, text.pairs), 100))):
        return OTHER_LANGUAGES if options.langs else "without a pair"
    if text.langs or text.is_directed or len(pairs) <= 4:
        return None
    # A table of scores or links is no text. One side may repeat, as lemmas do.
    contents = {content_of(side) for side in zip(*pairs, strict=True)}
    return None if contents - {Content.LABELS} == {Content.TEXT} else NO_TEXT


def _useful(place: Path, found: Discovery) -> list[FoundFile]:
    """The files of a folder or an archive, but for those whose paths rule them out."""
    files = sorted(_files_in(place, found), key=lambda each: each.inner)
    paths = [PurePosixPath(each.inner) for each in files]
    runs = {path.parent for path in paths if path.name in OUR_FILES}  # in an archive
    found.left[RUN] += sorted(f"{run}/" for run in runs)
    useful = []
    for each, path in zip(files, paths, strict=True):
        if not runs.isdisjoint(path.parents):
            continue
        is_about = _ABOUT.match(path.name) and not _side_of(path.suffix[1:], ())
        if any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts):
            found.left["hidden"].append(each.inner)
        elif is_about or NOT_TEXT.fullmatch(unpacked_name(each.file).suffix.lower()):
            found.left[NO_TEXT].append(each.inner)
        else:
            useful.append(each)
    return useful


def _files_in(place: Path, found: Discovery) -> Iterator[FoundFile]:
    if not place.is_dir():
        yield from (FoundFile(member.inner, member) for member in members(place))
        return
    for count, path in enumerate(_walk(place, found), 1):
        inner = path.relative_to(place).as_posix()
        if count > MAX_MEMBERS:
            raise UsageError(f"{place} holds more than the limit of {MAX_MEMBERS:,} files")
        if not path.is_file():
            found.left["not a file"].append(inner)
        elif not path.name.startswith(".") and is_archive(path):
            yield from (FoundFile(f"{inner}/{member.inner}", member) for member in members(path))
        else:
            yield FoundFile(inner, path)


def _walk(place: Path, found: Discovery) -> Iterator[Path]:
    seen = set()
    walk = os.walk(place, onerror=lambda error: found.unreadable.append(str(error)), followlinks=True)
    for folder, folders, names in walk:
        inside, is_ours = Path(folder).relative_to(place), OUR_FILES.intersection(names)
        if is_ours or os.path.realpath(folder) in seen:
            found.left[RUN if is_ours else "a link to a folder already read"].append(f"{inside.as_posix()}/")
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        found.left["hidden"] += [f"{(inside / name).as_posix()}/" for name in folders if name.startswith(".")]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in names)


def _for_purpose(files: list[FoundFile], purpose: Purpose, found: Discovery) -> list[FoundFile]:
    """For validation or a test: the files that are named so, or else any."""
    named = purposes_in_names([each.inner for each in files])
    if purpose not in named and purpose != "train":
        return files
    for each, own in zip(files, named, strict=True):
        if own != purpose:
            found.left[why_left(own)].append(each.inner)
    return [each for each, own in zip(files, named, strict=True) if own == purpose]


def _is_rejected_table(file: InputFile) -> bool:
    with open_bytes(file) as stream:
        return re.findall(rb"[a-z]+", stream.read(100))[:5] == [name.encode() for name in REJECTED_HEADER]


def _holds_both_sides(file: InputFile) -> bool:
    """By its bytes, so that a table in another encoding is not passed over."""
    if name := format_of(file, may_be_text=True):
        return name not in (*ONE_SIDED, "xml", "unknown")
    with open_bytes(file) as stream:
        lines = list(filter(None, map(bytes.strip, stream.read(READ_SIZE).replace(b"\0", b"").splitlines())))
    has_tabs = 10 * sum(b"\t" in line for line in lines[:100]) >= 9 * len(lines[:100]) > 0
    return has_tabs or unpacked_name(file).suffix.lower() in lexicons.SUFFIXES


def _side_of(word: str, asked: Sequence[str]) -> str | None:
    """The language or the side that a word of a file's name stands for."""
    if word.casefold() in map(str.casefold, asked) or word.lower() in SIDES:
        return word
    return word if plain_tag(word) else None


def _groups(files: Sequence[FoundFile], options: ReadOptions) -> list[SideFiles]:
    by_key: dict[str, SideFiles] = defaultdict(dict)
    keys = {each: list(_keys(each, options.wanted or ())) if _may_be_one_side(each) else [] for each in files}
    for each in files:
        for key, side in keys[each]:
            by_key[key].setdefault(side, each)
    groups: dict[str, SideFiles] = defaultdict(dict)
    for each in files:
        shared = (
            (key, side) for key, side in keys[each] if len(by_key[key]) > 1 and by_key[key][side] is each
        )
        if best := next(shared, None):
            groups[best[0]][best[1]] = each
    return [group for group in groups.values() if len(group) > 1]


def _may_be_one_side(each: FoundFile) -> bool:
    name = format_of(each.file, may_be_text=True)
    is_vocabulary = each.file.name.startswith("vocab.")  # each language's words, by frequency
    return name in (None, *ONE_SIDED, "po", "table", "json", "spreadsheet") and not is_vocabulary


def _keys(each: FoundFile, asked: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Its name with one language blanked, and that language; the last first."""
    inner = each.inner.removesuffix(each.file.name) + unpacked_name(each.file).name
    inner = re.sub(r"(?<=[-.])(?:src|ref)(?=\.[^./]+\.sgml?$)", "", inner)  # as WMT names them
    words = name_words(inner)
    for word in reversed(words):
        is_suffix = word is words[-1] and inner[word.start - 1] == "." and word.text.lower() not in NOT_CODES
        if _side_of(word.text, asked) or is_suffix and len(word.text) == 3 and any_language_of(word.text):
            yield f"{inner[: word.start]}*{inner[word.end :]}", word.text


def _in_order(group: SideFiles, langs: Pair | None) -> Pair | None:
    """The source's and the target's word."""
    sides = sorted((word for word in group if word.lower() in SIDES), key=lambda word: SIDES[word.lower()])
    if [SIDES[word.lower()] for word in sides] != [0, 1]:
        return find_both(langs, list(group))
    told = languages_of_files(*(group[word].file for word in sides))
    if not langs or not told:
        return sides[0], sides[1]
    found = find_both(langs, told)
    return found and ((sides[0], sides[1]) if found == told else (sides[1], sides[0]))


def _direction(place: Path, whole: WholeFiles, groups: Sequence[SideFiles]) -> Pair | None:
    """Without --langs: that of the first corpus that tells one, if all have the same two languages."""
    told = list(filter(None, _told_directions(place, whole, groups)))
    all_have = [*map(list, told), *(list(group) for group in groups if not _in_order(group, None))]
    if told and all(len(have) == 2 and find_both(told[0], have) for have in all_have):
        return told[0]
    if not all_have:
        return None
    languages = sorted({as_code(language) for have in all_have for language in have})
    raise UsageError(
        f"{place} has text in {', '.join(languages[:50])}; name the direction with --langs SRC TGT"
    )


def _told_directions(place: Path, whole: WholeFiles, groups: Sequence[SideFiles]) -> Iterator[Pair | None]:
    """By a file's own names, then by `src` and `tgt`, then by a pair of languages in a path."""
    yield from (langs for langs in whole.values() if langs and all(map(any_language_of, langs)))
    for group in groups:
        if order := _in_order(group, None):
            yield languages_of_files(group[order[0]].file, group[order[1]].file)
    for group in (group for group in groups if not _in_order(group, None)):
        names = [*reversed(next(iter(group.values())).inner.split("/")), place.name]
        in_names = (languages_in_name(Path(name), list(group)) for name in names)
        yield next((langs for langs in in_names if find_both(langs, list(group))), None)


def _take_whole(whole: WholeFiles, found: Discovery) -> Iterator[tuple[str, tuple[InputFile, ...]]]:
    for each, langs in whole.items():
        told = filter(any_language_of, langs or ())
        if found.langs and not all(best_match(language, found.langs) for language in told):
            found.left[OTHER_LANGUAGES].append(each.inner)
        else:
            yield each.inner, (each.file,)


def _take_sides(groups: Sequence[SideFiles], found: Discovery) -> Iterator[tuple[str, tuple[InputFile, ...]]]:
    for group in groups:
        order = _in_order(group, found.langs) or ()
        found.left[OTHER_LANGUAGES] += [each.inner for word, each in group.items() if word not in order]
        if order:
            yield group[order[0]].inner, tuple(group[word].file for word in order)
