"""Finds the corpora among the files of a folder or an archive, and says why it leaves the others."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from nmt.corpus.one_side import is_message_file
from nmt.corpus.two_files import name_of
from nmt.errors import UsageError
from nmt.formats import ONE_SIDED, format_of, lexicons, read_parallel
from nmt.formats.archives import MAX_MEMBERS, is_archive, members
from nmt.formats.columns.content import Content, content_of
from nmt.formats.messages.paths import PLACE, base_language, split_at_languages
from nmt.formats.reader import LacksLanguages, NotParallel, Pair, ParallelText, ReadOptions, find_both
from nmt.formats.set_names import Purpose, of_other_sets
from nmt.formats.tables import REJECTED_HEADER
from nmt.text.languages import (
    NOT_CODES,
    SIDES,
    any_language_of,
    as_code,
    closeness,
    languages_in_name,
    languages_of_files,
    name_words,
    plain_tag,
    unpacked_name,
)
from nmt.text.lines import READ_SIZE, InputFile, open_bytes

log = logging.getLogger(__name__)

MOST_LISTED = 30  # files, for each reason to leave one
OTHER_LANGUAGES = "in other languages"
NO_TEXT = "not parallel text"
NO_PARTNER = "without a partner whose name differs only in the language"
RUN = "a run or a model"
REJECTED = "pairs that cleaning rejected"
OUR_FILES = {".nmt.lock", "metrics.jsonl", "model.json", "arrays.json"}  # of a run, a model or a run's data
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|changelog|notice|authors|info)\b", re.IGNORECASE)
NOT_TEXT = re.compile(r"\.(ids|scores|md|ya?ml|log|py|sh|html|pot|dtd|png|jpg)")

Group = dict[str, str]  # paths that differ only in a language or a side, by the word for that


class Discovery:
    """Files go by their paths inside the folder or archive. `files` are those that have not been left."""

    def __init__(self, place: Path, options: ReadOptions) -> None:
        self._place, self._options = place, options
        self._left: dict[str, list[str]] = defaultdict(list)  # by the reason
        self._unreadable: list[str] = []  # the errors of files that seem to be corpora
        found = dict(self._walk()) if place.is_dir() else {each.inner: each for each in members(place)}
        runs = {path.parent for path in map(PurePosixPath, found) if path.name in OUR_FILES}
        self._left[RUN] = sorted(f"{run}/" for run in runs)
        self.files = {
            name: found[name] for name in sorted(found) if runs.isdisjoint(PurePosixPath(name).parents)
        }
        for name, file in list(self.files.items()):
            if reason := _why_useless(name, file):
                self._leave(name, reason)

    def corpora(self, purpose: Purpose) -> tuple[list[tuple[InputFile, ...]], Pair | None]:
        """With the direction of them all, if they tell it. Only training may have several."""
        others = of_other_sets(list(self.files), purpose)
        if purpose == "train" or len(others) < len(self.files):  # where none is named for it, any may serve
            for name, reason in others.items():
                self._leave(name, reason)
        programs = self._message_groups()
        whole, groups = self._sorted_out({name for group in programs for name in group.values()})
        langs = self._options.wanted or self._direction(whole, [*groups, *programs])
        for name, own in whole.items():
            told = filter(any_language_of, own or ())
            if langs and not all(any(closeness(language, each) for each in langs) for language in told):
                self._leave(name, OTHER_LANGUAGES)
        taken = [*((name,) for name in whole if name in self.files), *self._sides(groups, langs)]
        if messages := sorted(self._sides(programs, langs)):
            taken.append(tuple(chain(*messages)))
        taken.sort()
        self._report(list(map(name_of, taken)), purpose)
        return [tuple(self.files[name] for name in names) for names in taken], langs

    def _leave(self, name: str, reason: str) -> None:
        self._left[reason].append(name)
        self.files.pop(name)

    def _report(self, taken: Sequence[str], purpose: Purpose) -> None:
        place = self._place
        reasons = [f"left, {reason}: {_listed(names)}" for reason, names in self._left.items() if names]
        if self._unreadable and not self._options.is_stored:
            problem = f"{place} holds what cannot be read; mend it, or move it away:"
            raise UsageError("\n  ".join([problem, *self._unreadable[:MOST_LISTED]]))
        if not taken:
            raise UsageError("\n  ".join([f"{place} holds no corpus that can be read", *reasons]))
        if purpose != "train" and len(taken) > 1:
            raise UsageError(f"--{purpose} takes one corpus, but {place} holds {_listed(taken)}")
        log.info("\n  ".join([f"In {place}:", f"took {_listed(taken)}", *reasons]))

    def _walk(self) -> Iterator[tuple[str, InputFile]]:
        for count, path in enumerate(self._paths(), 1):
            name = path.relative_to(self._place).as_posix()
            if count > MAX_MEMBERS:
                raise UsageError(f"{self._place} holds more than the limit of {MAX_MEMBERS:,} files")
            if not path.is_file():
                self._left["not a file"].append(name)
            elif not path.name.startswith(".") and is_archive(path):
                yield from ((f"{name}/{member.inner}", member) for member in members(path))
            else:
                yield name, path

    def _paths(self) -> Iterator[Path]:
        """Of a run or a model, only the files that show it to be one."""
        seen = set()
        walk = os.walk(
            self._place, onerror=lambda error: self._unreadable.append(str(error)), followlinks=True
        )
        for folder, folders, names in walk:
            inside, ours = Path(folder).relative_to(self._place), OUR_FILES.intersection(names)
            if os.path.realpath(folder) in seen:
                self._left["a link to a folder already read"].append(f"{inside.as_posix()}/")
                folders.clear()
                continue
            seen.add(os.path.realpath(folder))
            inner = [] if ours else sorted(folders)
            self._left["hidden"] += [f"{(inside / name).as_posix()}/" for name in inner if name[0] == "."]
            folders[:] = [name for name in inner if name[0] != "."]
            yield from (Path(folder, name) for name in ours or names)

    def _message_groups(self) -> list[Group]:
        """A program's messages, by the platforms' ways to name a language."""
        groups: dict[str, Group] = defaultdict(dict)
        places = split_at_languages(list(self.files), self._options.wanted or ())
        for (name, file), (pattern, language) in zip(self.files.items(), places, strict=True):
            with suppress(UsageError):  # it is told when the file is read as a corpus
                if PLACE in pattern and is_message_file(file, self._options):
                    groups[pattern][language] = name
        for group in groups.values():
            if (base := group.pop("", None)) and (language := base_language(group, self._options.wanted)):
                group[language] = base
            if len(group) == 1:
                self._leave(group.popitem()[1], NO_PARTNER)
        return list(filter(None, groups.values()))

    def _sorted_out(self, messages: set[str]) -> tuple[dict[str, Pair | None], list[Group]]:
        """Of the other files: those that hold both sides, with their languages, and groups of the rest."""
        whole, errors = {}, {}
        for name in [name for name in self.files if name not in messages]:
            try:
                if _is_rejected_table(file := self.files[name]):
                    self._leave(name, REJECTED)
                elif _holds_both_sides(file):
                    text = read_parallel(file, self._options)
                    if reason := _why_no_corpus(text, self._options):
                        self._leave(name, reason)
                    else:
                        whole[name] = text.langs
            except LacksLanguages:
                self._leave(name, OTHER_LANGUAGES)
            except NotParallel:
                pass  # it may be one side
            except UsageError as error:
                errors[name] = str(error)  # it counts only if the file has no partner
        single = [name for name in self.files if name not in whole and name not in messages]
        sides = {name: self.files[name] for name in single if _may_be_one_side(self.files[name])}
        groups = _groups(sides, self._options.wanted or ())
        for name in sorted(set(single).difference(*map(dict.values, groups))):
            if name in errors:
                self._unreadable.append(errors[name])
            else:
                self._leave(name, NO_PARTNER if name in sides else NO_TEXT)
        return whole, groups

    def _direction(self, whole: dict[str, Pair | None], groups: Sequence[Group]) -> Pair | None:
        """Without --langs: that of the first corpus that tells one, if all have the same two languages.

        A file's own names count first, then `src` and `tgt`, then a pair of languages in a path.
        """
        by_language = [group for group in groups if not _by_role(group)]
        directions = [
            *(langs for langs in whole.values() if langs and all(map(any_language_of, langs))),
            *(self._languages_of(names) for names in map(_by_role, groups) if names),
            *map(self._direction_in_path, by_language),
        ]
        told = list(filter(None, directions))
        all_have = [list(each) for each in (*told, *by_language)]
        if told and all(len(have) == 2 and find_both(told[0], have) for have in all_have):
            return told[0]
        if not all_have:
            return None
        languages = sorted({as_code(language) for have in all_have for language in have})
        raise UsageError(
            f"{self._place} has text in {', '.join(languages[:50])}; name the direction with --langs SRC TGT"
        )

    def _languages_of(self, names: Pair) -> Pair | None:
        return languages_of_files(self.files[names[0]], self.files[names[1]])

    def _direction_in_path(self, group: Group) -> Pair | None:
        parts = [*reversed(next(iter(group.values())).split("/")), self._place.name]
        in_parts = (languages_in_name(Path(part), group) for part in parts)
        return next((langs for langs in in_parts if find_both(langs, list(group))), None)

    def _sides(self, groups: Sequence[Group], langs: Pair | None) -> Iterator[Pair]:
        """The source and the target of each group that has both. Its other files are left."""
        for group in groups:
            names = self._in_order(group, langs)
            for name in group.values():
                if name not in (names or ()):
                    self._leave(name, OTHER_LANGUAGES)
            if names:
                yield names

    def _in_order(self, group: Group, langs: Pair | None) -> Pair | None:
        if names := _by_role(group):
            if not langs or not (told := self._languages_of(names)):
                return names
            group = dict(zip(told, names, strict=True))
        found = find_both(langs, list(group))
        return found and (group[found[0]], group[found[1]])


def text_files(place: Path) -> list[InputFile]:
    """All that may hold text, whatever they are named as."""
    files = Discovery(place, ReadOptions()).files.values()
    return [file for file in files if format_of(file, may_be_text=True) not in ("xml", "unknown")]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more


def _why_useless(name: str, file: InputFile) -> str | None:
    path = PurePosixPath(name)
    if any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts):
        return "hidden"
    is_about = _ABOUT.match(path.name) and not _is_side(path.suffix[1:], ())
    return NO_TEXT if is_about or NOT_TEXT.fullmatch(unpacked_name(file).suffix.lower()) else None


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


def _may_be_one_side(file: InputFile) -> bool:
    name = format_of(file, may_be_text=True)
    is_vocabulary = file.name.startswith("vocab.")  # each language's words, by frequency
    return name in (None, *ONE_SIDED, "po", "table", "json", "spreadsheet") and not is_vocabulary


def _is_side(word: str, asked: Sequence[str]) -> bool:
    """Whether a word of a file's name stands for a language or a side."""
    return word.casefold() in map(str.casefold, asked) or word.lower() in SIDES or bool(plain_tag(word))


def _groups(files: dict[str, InputFile], asked: Sequence[str]) -> list[Group]:
    """Each file joins by the first of its patterns that a file of another language has too."""
    patterns = {name: list(_patterns(name, file, asked)) for name, file in files.items()}
    languages = Counter(pattern for pattern, _ in set(chain(*patterns.values())))
    groups: dict[str, Group] = defaultdict(dict)
    for name, own in patterns.items():
        for pattern, word in own:
            if languages[pattern] > 1:
                groups[pattern].setdefault(word, name)
                break
    return [group for group in groups.values() if len(group) > 1]


def _patterns(name: str, file: InputFile, asked: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Its path with one language blanked, and that language; the last first."""
    name = name.removesuffix(file.name) + unpacked_name(file).name
    name = re.sub(r"(?<=[-.])(?:src|ref)(?=\.[^./]+\.sgml?$)", "", name)  # as WMT names them
    words = name_words(name)
    for word in reversed(words):
        is_suffix = word is words[-1] and name[word.start - 1] == "." and word.text.lower() not in NOT_CODES
        if _is_side(word.text, asked) or is_suffix and len(word.text) == 3 and any_language_of(word.text):
            yield f"{name[: word.start]}*{name[word.end :]}", word.text


def _by_role(group: Group) -> Pair | None:
    """The source and the target, where they are called `src` and `tgt` or the like."""
    sources, targets = ([group[word] for word in group if SIDES.get(word.lower()) == side] for side in (0, 1))
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None
