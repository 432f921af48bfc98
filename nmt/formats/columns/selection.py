"""Which column, field or language of a file is the source, and which the target.

Each `_by_...` rule gives a choice, or None if it has no evidence. `choose_sides` asks them in turn.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from nmt.errors import UsageError
from nmt.formats.columns.content import Column, Content, content_of, text_columns
from nmt.formats.columns.direction import code_columns, langs_by_script
from nmt.formats.columns.names import SIDE_NAMES, can_be_asked, langs_of, role_of, sole_text, with_roles
from nmt.formats.reader import (
    LacksLanguages,
    NotParallel,
    Pair,
    ReadOptions,
    Remarks,
    best_match,
    excerpt,
    find_both,
    is_reversed,
)
from nmt.formats.set_names import names_sets
from nmt.text.languages import as_code, bare_name, closeness, language_of, languages_in_name, plain_tag
from nmt.text.lines import InputFile
from nmt.text.units import LineShape, is_tag_column, shape_of

Indexes = tuple[int, int]  # the source's and the target's column, counted from 0
Groups = tuple[tuple[int, ...], tuple[int, ...]]  # likewise, where a side may have several


@dataclass(frozen=True)
class SideChoice:
    columns: Indexes
    langs: Pair | None = None
    is_directed: bool = True  # false where only the order of the columns tells the source
    code_columns: Indexes | None = None  # these say, in each row, which languages `columns` hold
    joined: Groups | None = None  # as in `--columns 1,3 2`; `columns` are then the first of each
    set_column: int | None = None  # it says whether each row is for training, validation or the test

    @property
    def groups(self) -> Groups:
        return self.joined or (self.columns[:1], self.columns[1:])

    @property
    def is_one_side(self) -> bool:
        return self.columns[0] == self.columns[1]

    def turned(self) -> "SideChoice":
        langs, codes = self.langs and self.langs[::-1], self.code_columns and self.code_columns[::-1]
        return SideChoice(self.columns[::-1], langs, True, codes)

    def described(self, name_of: Callable[[int], str]) -> str:
        return " to ".join(" and ".join(map(name_of, group)) for group in dict.fromkeys(self.groups))


@dataclass(frozen=True)
class _Head:
    """The first rows of a file, and what was asked of it."""

    path: InputFile
    options: ReadOptions
    remarks: Remarks
    columns: list[Column]
    names: list[str]  # none without a header
    all_text: bool

    @property
    def texts(self) -> list[Column]:
        return [column for column in self.columns if column.content is Content.TEXT]

    def doubt(self, problem: str, advice: str = "pick a source and a target with --columns") -> None:
        advice = "give it a header that names each side once" if self.options.for_model else advice
        self.options.doubt(self.remarks, f"{self.path} {problem}", advice)


def choose_sides(
    path: InputFile,
    options: ReadOptions,
    remarks: Remarks,
    names: Sequence[str],
    cells: Sequence[Sequence[str]],
    all_text: bool = False,
) -> SideChoice:
    """`cells` are the first of each column. `all_text` is for a format that holds nothing but languages."""
    padded = [*names, *[""] * len(cells)]
    columns = [
        Column(at, padded[at], column, Content.TEXT if all_text else content_of(column))
        for at, column in enumerate(cells)
    ]
    head = _Head(path, options, remarks, columns, list(names), all_text)
    choice = (
        _by_number(head)
        or _by_one_side(head)
        or _by_wanted_names(head)
        or _oriented(head, _by_header(head) if names else _by_position(head))
    )
    others = [each for each in columns if each.index not in choice.columns]
    sets = [each for each in others if names_sets(each.cells)]
    if not options.columns and not choice.is_one_side:
        unread = [each for each in others if each not in sets]
        _check_sides_hold_text(head, choice, unread)
        _check_tags_are_read(head, choice, unread)
    return replace(choice, set_column=sets[0].index if sets else None)


def check_columns(columns: tuple[int | str, int | str], available: int, path: InputFile) -> Indexes:
    """The index of each side's first column in `--columns`."""
    source, target = _groups(columns)
    counts = Counter(at + 1 for at in source + target)
    if (repeated := counts.most_common(1)[0])[1] > 1:
        raise UsageError(f"--columns names column {repeated[0]} twice")
    if max(counts) > available:
        raise UsageError(f"--columns asks for column {max(counts)}, but {path} has only {available}")
    return source[0], target[0]


def _groups(columns: tuple[int | str, int | str]) -> Groups:
    source, target = (tuple(int(number) - 1 for number in str(side).split(",")) for side in columns)
    return source, target


def _by_number(head: _Head) -> SideChoice | None:
    if not (asked := head.options.columns):
        return None
    columns, groups = check_columns(asked, len(head.columns), head.path), _groups(asked)
    langs = langs_of([head.names[at] for at in columns]) if max(columns) < len(head.names) else None
    is_joined = max(map(len, groups)) > 1
    if is_joined and head.all_text:
        raise UsageError(f"--columns cannot join the languages of {head.path}")
    return SideChoice(columns, langs, joined=groups if is_joined else None)


def _by_one_side(head: _Head) -> SideChoice | None:
    """Where only one is wanted: the column that is named for it, or the only text beside keys or numbers."""
    options, texts = head.options, head.texts
    if options.side is None:
        return None
    if not head.names:
        beside = {column.content for column in text_columns(head.columns)[:2]}
        is_alone = len(texts) == 1 and beside & {Content.KEYS, Content.NUMBERS}
        return SideChoice((texts[0].index,) * 2) if is_alone else None
    names = _candidates(head)
    called = next((name for name in names if bare_name(name) in options.side_names), None)
    name = called or best_match((options.wanted or ("", ""))[options.side], names) or sole_text(names)
    return SideChoice((head.names.index(name),) * 2) if name else None


def _by_wanted_names(head: _Head) -> SideChoice | None:
    """Those of --langs, of the first corpus, or of a pair in the file's name."""
    options, names = head.options, _candidates(head)
    for wanted in filter(None, (options.wanted, None if options.langs else languages_in_name(head.path))):
        if found := find_both(wanted, names):
            others = [] if head.all_text else [name for name in names if name not in found]
            for language, name in zip(wanted, found, strict=True):
                fit = closeness(language, name)
                if equals := [each for each in others if closeness(language, each) == fit]:
                    advice = "name one with --langs, or give --columns"
                    head.doubt(f"has {name} and {equals[0]}, which both match {language}", advice)
            choice = _named(head, found)
            return choice if choice.langs or wanted is options.wanted else replace(choice, langs=wanted)
    return None


def _by_header(head: _Head) -> SideChoice:
    """A source and a target, or else the only two languages, or else the only two texts."""
    names = _candidates(head)
    languages = [name for name in dict.fromkeys(names) if language_of(name)]
    if roles := with_roles(names):
        has_rivals = len(languages) >= 2 and not set(roles) <= set(languages)  # Source, Target, en, fr
        chosen = None if has_rivals else roles
    else:
        plain = [name for name in languages if plain_tag(name)]
        chosen = next((group for group in (plain, languages, names) if len(group) == 2), None)
    if not chosen or not can_be_asked(chosen, head.options.langs):
        _refuse_names(head, names, languages)
    return replace(_named(head, chosen), is_directed=bool(roles))


def _by_position(head: _Head) -> SideChoice:
    """The first two columns of text, which must be the only two."""
    columns = [each for each in head.columns if not (is_tag_column(each.cells) or names_sets(each.cells))]
    if sum(column.content in (Content.TEXT, Content.LABELS) for column in columns) < 2:
        columns = head.columns
    first, second = text_columns(columns)[:2]
    others = [
        column
        for column in columns
        if column.content is Content.TEXT
        # Words that repeat may be labels, or lemmas with many forms.
        or (column.content is Content.LABELS and column.index < second.index and len(set(column.cells)) > 2)
        if column not in (first, second)
    ]
    if others and not head.options.terms:
        head.doubt(f"has text in {len(others) + 2} columns, and no header that names two")
    return SideChoice((first.index, second.index), is_directed=False)


def _oriented(head: _Head, choice: SideChoice) -> SideChoice:
    """With the languages that the file tells, and turned round if the other direction is wanted."""
    options, (source, target) = head.options, (head.columns[at] for at in choice.columns)
    wanted, told = options.wanted, choice.langs
    if told:
        is_wanted = any(best_match(language, told) for language in wanted or ())
        choice = replace(choice, is_directed=choice.is_directed or is_wanted)
    elif codes := code_columns(head.columns, source, target):
        langs = as_code(codes[0].first), as_code(codes[1].first)
        choice = SideChoice(choice.columns, langs, code_columns=(codes[0].index, codes[1].index))
    elif told := languages_in_name(head.path, wanted or ()) or langs_by_script(source, target, wanted):
        choice = SideChoice(choice.columns, told)
    elif (asked := options.langs) and not options.for_model and not choice.is_directed:
        head.doubt(
            f"does not say which column is {asked[0]} and which {asked[1]}",
            f"give --columns {source.number} {target.number} or --columns {target.number} {source.number} "
            f"(column {source.number} begins {excerpt(source.first)})",
        )
    return choice.turned() if is_reversed(wanted, choice.langs) else choice


def _candidates(head: _Head) -> list[str]:
    """The names of the columns that hold text, and of those that their names vouch for."""
    texts = head.texts
    if head.options.side is None or len(texts) != 1:
        texts = text_columns(head.columns)
    found = find_both(head.options.wanted, head.names) or ()
    named = head.columns[: len(head.names)]
    columns = [each for each in named if _may_be_side(head, each, each in texts, each.name in found)]
    if len(columns) > 2 and not find_both(head.options.wanted, [column.name for column in columns]):
        columns = [column for column in columns if not _is_note(head, column)]
    return [column.name for column in columns]


def _may_be_side(head: _Head, column: Column, holds_text: bool, is_wanted: bool) -> bool:
    name, content = column.name, column.content
    if name.casefold() in map(str.casefold, head.options.langs or ()):
        return True
    if name.casefold() == "id" and content is not Content.TEXT:  # hardly Indonesian
        return holds_text and content is not Content.NUMBERS
    if content is Content.CODES:  # `ja` under `de` is a word, but `to` above codes is not Tongan
        return holds_text or is_wanted and bool(plain_tag(name))
    return holds_text or bool(plain_tag(name)) or bare_name(name) in SIDE_NAMES


def _is_note(head: _Head, column: Column) -> bool:
    """Among several, `id` and `no` are hardly languages, and `source` may say where `text` is from."""
    has_text = not all(map(bare_name, filter(None, head.names)))
    is_origin = has_text and role_of(column.name) == 0 and column.content in (Content.LABELS, Content.KEYS)
    return column.name.casefold() == "id" or column.content is Content.NUMBERS or is_origin


def _named(head: _Head, chosen: Sequence[str]) -> SideChoice:
    source, target = (head.columns[head.names.index(name)] for name in chosen)
    if source is target:
        raise UsageError(f"{head.path} has several columns called {source.name}; pick two with --columns")
    for column in head.columns:
        if column.name in chosen and column not in (source, target) and column.content is not Content.NOTHING:
            head.doubt(f"has several columns called {column.name}")
    return SideChoice((source.index, target.index), langs_of(chosen))


def _refuse_names(head: _Head, names: Sequence[str], languages: Sequence[str]) -> NoReturn:
    options, listed = head.options, ", ".join(name[:40] for name in names[:50]) or "no text"
    problem, advice = f"has {listed}", "; pick two with --langs SRC TGT or --columns"
    if asked := options.langs:
        lacking = [name for name in asked if not best_match(name, names)] or asked
        problem = f"lacks {' or '.join(lacking)}; it has {listed}"
    if options.for_model:
        advice = "; name the language with --lang" if options.side == 1 and languages else ""
    kind = UsageError if languages or any(role_of(name) == 1 for name in names) else NotParallel
    raise (LacksLanguages if asked and len(languages) >= 2 else kind)(f"{head.path} {problem}{advice}")


def _check_sides_hold_text(head: _Head, choice: SideChoice, unread: Sequence[Column]) -> None:
    """Numbers or keys may be what is translated, but more often they number the lines of one language."""
    passes_text = any(each.content is Content.TEXT for each in unread)
    doubted = (Content.KEYS, Content.NUMBERS, *[Content.LABELS] * passes_text)
    for column in (head.columns[at] for at in choice.columns if not head.options.for_model):
        is_named = plain_tag(column.name) or role_of(column.name) is not None and not passes_text
        if column.content in doubted and not is_named:
            problem = f"{head.path} has {column.content} in column {column.number}"
            advice = f"it begins {excerpt(column.first)}. Pick a source and a target with --columns"
            head.options.doubt(head.remarks, problem, advice, UsageError if passes_text else NotParallel)


def _check_tags_are_read(head: _Head, choice: SideChoice, unread: Sequence[Column]) -> None:
    """A list of words may have a column of tags, without which its targets cannot be told."""
    options, (source, target) = head.options, (head.columns[at] for at in choice.columns)
    if options.terms or options.for_model and options.side != 0 or choice.code_columns:
        return
    repeats = 2 * len(set(source.cells)) <= len(source.cells)
    for tags in (each for each in unread if len(set(each.cells)) > 1):
        are_tags = is_tag_column(tags.cells) or repeats and tags.content is Content.LABELS
        if are_tags and shape_of(source.cells) is not LineShape.TEXT:
            options.doubt(
                head.remarks,
                f"{head.path} has tags in column {tags.number}, such as {excerpt(tags.first)}",
                f"give --columns {source.number},{tags.number} {target.number} for the model to read them, "
                f"or --columns {source.number} {target.number} to leave them out",
            )
