"""Which column, field or language of a file is the source, and which the target."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from nmt.errors import UsageError
from nmt.formats.columns import release_1
from nmt.formats.columns.content import Content, content_of, reversed_by_script, text_columns
from nmt.formats.columns.joined import Groups, column_groups, unused_tags
from nmt.formats.columns.release_1 import SOURCE_NAMES, TARGET_NAMES
from nmt.formats.reader import (
    UNKNOWN_LANGS,
    LacksLanguages,
    Numbered,
    Pair,
    ReadOptions,
    Remarks,
    best_match,
    excerpt,
    find_both,
    is_reversed,
)
from nmt.formats.set_names import names_sets
from nmt.text.languages import (
    any_language_of,
    as_code,
    bare_name,
    closeness,
    language_of,
    languages_in_name,
    plain_tag,
    words_of,
)
from nmt.text.lines import InputFile

Indexes = tuple[int, int]
_TARGET_WORDS = TARGET_NAMES | {"ref", "hyp", "hypothesis", "prediction", "translations"}


class Doubts(Enum):
    """What becomes of a choice that cannot be told."""

    STOP = auto()
    STOP_IF_RELEASE_1_DID = auto()
    WARN = auto()


@dataclass(frozen=True)
class SideChoice:
    columns: Indexes
    langs: Pair | None = None
    is_directed: bool = True
    code_columns: Indexes | None = None  # these say, in each row, which languages `columns` hold
    joined: Groups | None = None  # where a side has several columns, of which `columns` are the first

    def turned(self) -> "SideChoice":
        langs, codes = self.langs and (self.langs[1], self.langs[0]), self.code_columns
        return SideChoice((self.columns[1], self.columns[0]), langs, True, codes and (codes[1], codes[0]))


def role_of(name: str) -> int | None:
    """0 for `Source text` or `sourceString`, and 1 for a target's name."""
    words = {word.casefold() for word in words_of(name)}
    roles = [role for role, names in enumerate((SOURCE_NAMES, _TARGET_WORDS)) if words & names]
    return roles[0] if len(roles) == 1 else None


def check_columns(columns: tuple[int | str, int | str], available: int, path: InputFile) -> Indexes:
    """The index of each side's first column in `--columns`."""
    source, target = column_groups(columns)
    counts = Counter(at + 1 for at in source + target)
    if (repeated := counts.most_common(1)[0])[1] > 1:
        raise UsageError(f"--columns names column {repeated[0]} twice")
    if max(counts) > available:
        raise UsageError(f"--columns asks for column {max(counts)}, but {path} has only {available}")
    return source[0], target[0]


def langs_of(names: Sequence[str]) -> Pair | None:
    """The languages of two columns, unless they are called `source` and `target` or the like."""
    if not any(map(language_of, names)):
        return None
    source, target = (
        as_code(name) if any_language_of(name) or role_of(name) is None else unknown
        for name, unknown in zip(names, UNKNOWN_LANGS, strict=True)
    )
    return source, target


@dataclass
class SideChooser:
    """The first rule that applies decides. data/README.md lists them."""

    path: InputFile
    options: ReadOptions
    remarks: Remarks
    doubts: Doubts
    names: Sequence[str]  # empty for a table without a header
    cells: Sequence[Sequence[str]]  # the first of each column
    all_text: bool = False  # as the languages of a translation memory are
    contents: list[Content] = field(init=False)

    def __post_init__(self) -> None:
        self.contents = [Content.TEXT if self.all_text else content_of(column) for column in self.cells]

    def choose(self) -> SideChoice:
        choice, options = self._choose(), self.options
        is_for_model = options.terms or options.for_model and options.side != 0
        if len(self.cells) > 2 and not (is_for_model or choice.code_columns or len(set(choice.columns)) == 1):
            groups = choice.joined or ((choice.columns[0],), (choice.columns[1],))
            if warning := unused_tags(self.cells, self.contents, groups, bool(options.columns)):
                self.remarks.doubts.append(f"{self.path}: {warning}")
        return choice

    def _choose(self) -> SideChoice:
        for at, column in enumerate(self.cells):
            if names_sets(column):
                self.remarks.doubts.append(
                    f"{self.path}: column {at + 1} divides the rows into sets, but all rows are read. "
                    "Give each set a file of its own"
                )
        if self.options.columns:
            columns = check_columns(self.options.columns, len(self.cells), self.path)
            named = max(columns) < len(self.names)
            langs = langs_of([self.names[at] for at in columns]) if named else None
            groups = column_groups(self.options.columns)
            is_joined = max(map(len, groups)) > 1
            if is_joined and self.all_text:
                raise UsageError(f"--columns cannot join the languages of {self.path}")
            return SideChoice(columns, langs, joined=groups if is_joined else None)
        choice = self._by_name() if self.names else self._by_position()
        if choice.columns[0] == choice.columns[1]:
            return choice
        if not choice.langs:
            choice = self._with_languages(choice)
        passes_text = any(
            each is Content.TEXT for at, each in enumerate(self.contents) if at not in choice.columns
        )
        doubtful = (Content.KEYS, Content.NUMBERS, *([Content.LABELS] if passes_text else []))
        for at in choice.columns:
            is_named = at < len(self.names) and plain_tag(self.names[at])
            if self.contents[at] in doubtful and not is_named:
                self._warn(f"column {at + 1} holds {self.contents[at]}, not text", choice.columns)
        return choice

    def _by_position(self) -> SideChoice:
        first, second, *others = text_columns(self.contents)
        beside_keys = {self.contents[first], self.contents[second]} & {Content.KEYS, Content.NUMBERS}
        if self.options.side is not None and beside_keys and self.contents.count(Content.TEXT) == 1:
            return SideChoice((self.contents.index(Content.TEXT),) * 2)
        # Words that repeat may be labels, or lemmas with many forms.
        passed = [at for at in range(second) if at != first and self.contents[at] is Content.LABELS]
        others = [at for at in others if self.contents[at] is Content.TEXT]
        others += [at for at in passed if len(set(self.cells[at])) > 2]
        if others and not self.options.terms:
            problem = f"has text in {len(others) + 2} columns, and no header that names two"
            if self.doubts is Doubts.STOP:
                raise UsageError(f"{self.path} {problem}; pick a source and a target with --columns")
            self._warn(problem, (first, second))
        return SideChoice((first, second), is_directed=False)

    def _by_name(self) -> SideChoice:
        options, names = self.options, self._candidates()
        if options.side is not None:
            wanted = (options.wanted or ("", ""))[options.side]
            called = [name for name in names if bare_name(name) in options.side_names]
            texts = [name for name in names if not bare_name(name)]  # `text` or `sentence`
            sole = names if len(names) == 1 else texts if len(texts) == 1 and not self._by_role(names) else []
            if only := next(iter(called), None) or best_match(wanted, names) or next(iter(sole), None):
                return SideChoice((self.names.index(only),) * 2)
        in_name = None if options.langs else languages_in_name(self.path)
        for wanted_pair in (options.wanted, in_name):
            if found := find_both(wanted_pair, names):
                self._warn_of_equals(wanted_pair or found, found, names)
                return self._named(found)
        languages = [name for name in dict.fromkeys(names) if language_of(name)]
        by_role = self._by_role(names)
        roles_decide = by_role and (len(languages) < 2 or all(name in languages for name in by_role))
        plain = [name for name in languages if plain_tag(name)]
        groups = [by_role if roles_decide else None, plain, languages, names if len(languages) < 3 else None]
        chosen = next((group for group in groups if group and len(group) == 2), None)
        has_rival = by_role and chosen and set(by_role) != set(chosen)  # Source, Target, French
        if chosen and not has_rival and self._can_be_wanted(chosen):
            choice = replace(self._named(chosen), is_directed=bool(roles_decide))
            told = [name if language_of(name) else "" for name in chosen]
            if options.wanted and any(closeness(one, other) for one in options.wanted for other in told):
                turns = is_reversed(options.wanted, (told[0], told[1]))
                return replace(choice.turned() if turns else choice, is_directed=True)
            return choice
        return self._undecided(names, languages)

    def _candidates(self) -> list[str]:
        """The names of the columns that hold text, and of those that a language's name vouches for."""
        textual = text_columns(self.contents)
        if self.options.side is not None and self.contents.count(Content.TEXT) == 1:
            textual = [self.contents.index(Content.TEXT)]
        names, found = [], find_both(self.options.wanted, self.names) or ()
        for at, (name, content) in enumerate(zip(self.names, self.contents, strict=False)):
            is_id = name.casefold() == "id" and not self.all_text and content is not Content.TEXT
            is_side = plain_tag(name) or bare_name(name) in SOURCE_NAMES | TARGET_NAMES
            asked = name.casefold() in map(str.casefold, self.options.langs or ())
            # `yes` under `en` and `ja` under `de` are words, but `to` above codes is not Tongan.
            is_codes = content is Content.CODES and not (plain_tag(name) and (at in textual or name in found))
            vouched = asked or is_side and not is_id and not is_codes
            if vouched or at in textual and not (is_id and content is Content.NUMBERS):
                names.append(name)
        if len(names) > 2 and not find_both(self.options.wanted, names):
            return [name for name in names if not self._is_note(name)]
        return names

    def _is_note(self, name: str) -> bool:
        """Among several, `id` and `no` are hardly languages, and `source` may say where `text` is from."""
        content = self.contents[self.names.index(name)]
        is_origin = content in (Content.LABELS, Content.KEYS) and not all(
            map(bare_name, filter(None, self.names))
        )
        return name.casefold() == "id" or content is Content.NUMBERS or is_origin and role_of(name) == 0

    def _by_role(self, names: Sequence[str]) -> list[str] | None:
        found = []
        for role, plain_names in enumerate((SOURCE_NAMES, TARGET_NAMES)):
            plain = [name for name in names if bare_name(name) in plain_names]
            found.append(plain or [name for name in names if role_of(name) == role])
        if len(names) == 2 and sorted(map(len, found)) == [0, 1]:  # English, Translation
            found[found.index([])] = [name for name in names if role_of(name) is None]
        elif not found[0] and [*map(bare_name, found[1])] == ["translation"]:  # English, Translation, Notes
            found[0] = [name for name in names if language_of(name)]
        return [found[0][0], found[1][0]] if len(found[0]) == len(found[1]) == 1 else None

    def _can_be_wanted(self, chosen: Sequence[str]) -> bool:
        """False if one of them is a language that was not asked for."""
        asked = self.options.langs
        told = [name for name in chosen if language_of(name)]
        matched = {best_match(name, asked) or best_match(as_code(name), asked) for name in told if asked}
        return not asked or (None not in matched and len(matched) == len(told))

    def _undecided(self, names: list[str], languages: list[str]) -> SideChoice:
        listed = ", ".join(name[:40] for name in names[:50]) or "no text"
        asked = self.options.langs
        lacking = " or ".join([name for name in asked or () if not best_match(name, names)] or asked or ())
        problem = f"lacks {lacking}; it has {listed}" if asked else f"has {listed}"
        if not (guess := self._guess(names, languages)):
            advice = ". Pick two with --langs or --columns" if asked else "; pick two with --langs SRC TGT"
            if self.options.for_model:
                advice = "; name the language with --lang" if self.options.side == 1 and languages else ""
            refusal = LacksLanguages if asked and len(languages) >= 2 else UsageError
            raise refusal(f"{self.path} {problem}{advice}")
        choice = self._named(guess)
        self._warn(problem, choice.columns)
        return choice

    def _guess(self, names: list[str], languages: list[str]) -> Sequence[str] | None:
        """Only for a file that release 1 accepted, even if by taking other columns than those of text."""
        if self.doubts is Doubts.STOP:
            return None
        if as_before := release_1.choice(names, self.options.langs):
            return as_before
        if self.doubts is not Doubts.WARN and not release_1.choice(self.names, self.options.langs):
            return None
        sides = [name for name in names if name in languages or role_of(name) is not None]
        likeliest = list(dict.fromkeys([*languages, *sides, *names, *self.names]))[:2]
        return sorted(likeliest, key=self.names.index) if len(likeliest) == 2 else None

    def _named(self, chosen: Sequence[str]) -> SideChoice:
        columns = self.names.index(chosen[0]), self.names.index(chosen[1])
        for name in chosen:
            if list(self.names).count(name) > 1:
                if self.doubts is not Doubts.WARN or columns[0] == columns[1]:
                    raise UsageError(
                        f"{self.path} has several columns called {name}; pick two with --columns"
                    )
                self._warn(f"has several columns called {name}", columns)
        return SideChoice(columns, langs_of(chosen))

    def _warn_of_equals(self, wanted: Pair, found: Pair, names: Sequence[str]) -> None:
        for language, name in zip(wanted, found, strict=True):
            fit = closeness(language, name)
            equals = [other for other in names if other not in found and closeness(language, other) == fit]
            if equals and not self.all_text:
                problem = f"has {name} and {equals[0]}, which both match {language}"
                if self.doubts is Doubts.STOP:
                    raise UsageError(f"{self.path} {problem}; name one with --langs, or give --columns")
                self._warn(problem, (self.names.index(found[0]), self.names.index(found[1])))

    def _with_languages(self, choice: SideChoice) -> SideChoice:
        """From columns of codes, the file's name, or the scripts, for columns whose own names tell none."""
        options = self.options
        if choice.is_directed and find_both(options.wanted, [self.names[at] for at in choice.columns]):
            return choice
        if codes := self._code_columns(choice.columns):
            first, second = (next(cell.strip() for cell in self.cells[at] if cell.strip()) for at in codes)
            choice = SideChoice(choice.columns, (as_code(first), as_code(second)), True, codes)
        elif in_name := languages_in_name(self.path, options.wanted or ()):
            choice = SideChoice(choice.columns, in_name)
        elif options.wanted:
            return self._by_script(choice, options.wanted)
        return choice.turned() if is_reversed(options.wanted, choice.langs) else choice

    def _code_columns(self, columns: Indexes) -> Indexes | None:
        codes = [at for at, content in enumerate(self.contents) if content is Content.CODES]
        if len(codes) != 2 or set(codes) & set(columns):
            return None
        roles = [role_of(self.names[at]) if at < len(self.names) else None for at in (*codes, *columns)]
        by_role = None not in roles and roles[0] != roles[1]
        crossed = roles[0] != roles[2] if by_role else columns[0] > columns[1]
        return (codes[1], codes[0]) if crossed else (codes[0], codes[1])

    def _by_script(self, choice: SideChoice, wanted: Pair) -> SideChoice:
        texts = ["".join(self.cells[at])[:5000] for at in choice.columns]
        if (turns := reversed_by_script(texts, wanted)) is not None:
            return replace(choice.turned() if turns else choice, langs=wanted, is_directed=True)
        if self.options.langs and not self.options.for_model and not choice.is_directed:
            problem = f"does not say which column is {wanted[0]} and which {wanted[1]}"
            if self.doubts is Doubts.STOP:
                one, other = (at + 1 for at in choice.columns)
                advice = f"give --columns {one} {other} or --columns {other} {one}"
                raise UsageError(f"{self.path} {problem}; {advice}")
            self._warn(problem, choice.columns)
        return choice

    def _warn(self, problem: str, columns: Indexes) -> None:
        first = next(filter(all, zip(*(self.cells[at] for at in columns), strict=True)), ("", ""))
        source, target = (at + 1 for at in columns)
        advice = f". Confirm that with --columns {source} {target}, or pick others"
        self.remarks.doubts.append(
            f"{self.path}{': ' if problem.startswith('column') else ' '}{problem}. Column {source} is taken "
            f"as the source and column {target} as the target, as in {' -> '.join(map(excerpt, first))}"
            + ("" if self.options.for_model or self.options.side is not None else advice)
        )


def in_coded_direction(
    rows: Iterable[tuple[int, Pair, Pair]], choice: SideChoice, options: ReadOptions, remarks: Remarks
) -> Iterator[Numbered]:
    """Rows that each name their two languages: turned round or left out, where those are not the wanted."""
    wanted = coded_langs(choice, options)
    for line, (source, target), codes in rows:
        found = find_both(wanted, codes) if all(codes) else codes
        if found is None:
            remarks.leave_out(line, f"not {wanted[0]} and {wanted[1]}", (source, target))
        else:
            yield line, (source, target) if found == codes else (target, source)


def coded_langs(choice: SideChoice, options: ReadOptions) -> Pair:
    asked = options.langs if options.langs and all(map(any_language_of, options.langs)) else None
    return asked or choice.langs or UNKNOWN_LANGS
