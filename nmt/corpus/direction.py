"""Warnings of corpora that were given wrongly: twice, backwards, or in other languages than the rest."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from nmt.corpus.corpora import Corpora, Readable
from nmt.formats import format_of
from nmt.formats.reader import Pair, find_both, is_reversed
from nmt.text.languages import any_language_of, language_of


class CorpusAsFound(Protocol):
    langs: Pair | None
    digest: str
    only_copies: bool

    @property
    def usable(self) -> int: ...


def language_warnings(
    corpus: Readable, found: Pair | None, usual: Pair | None, is_scored: bool = False
) -> list[str]:
    """Where the files' names tell other languages than they are used as."""
    asked = corpus.options.langs
    expected = asked if asked and (usual or not corpus.tag) else usual
    if not found or not expected:
        return []
    seems = (
        f"{corpus.name} seems to be {found[0]} to {found[1]}, but is used as {expected[0]} to {expected[1]}"
    )
    if is_reversed(expected, found):
        return [f"{seems}; the source comes first"]
    pairs = [(language_of(one), language_of(other)) for one, other in zip(found, expected, strict=True)]
    differs = any(one and other and one != other for one, other in pairs)
    return [seems] if differs and (asked or is_scored) else []


def against_the_model(found: Pair, model: Pair) -> list[str]:
    """Fine-tuning on other languages is usual, but on the same two backwards it is mostly a slip."""
    if not (find_both(model, found) and is_reversed(model, found)):
        return []
    return [
        f"the model of --init translates {model[0]} to {model[1]}, but the data is read as {found[0]} to "
        f"{found[1]}; if that is not meant, swap two files, or give --langs {model[0]} {model[1]} for one"
    ]


def repeated_corpora(corpora: Sequence[Readable], findings: Sequence[CorpusAsFound]) -> list[str]:
    warnings = []
    first: dict[tuple[str, str | None], str] = {}
    for corpus, found in zip(corpora, findings, strict=True):
        if found.only_copies:
            warnings.append(
                f"{corpus.name}: in all {found.usable:,} pairs the target is the source, as when one file "
                "is given twice; a model would learn only to copy"
            )
        if (key := (found.digest, corpus.tag)) in first:
            warnings.append(
                f"{corpus.name} is given twice: its {found.usable:,} pairs are those of {first[key]}, so "
                "they count double. If that is meant, give one a `weight` in a recipe"
            )
        first.setdefault(key, corpus.name)
    return warnings


def mixed_targets(corpora: Sequence[Readable], findings: Sequence[CorpusAsFound]) -> list[str]:
    """Only a tag can tell a model which of several languages to write."""
    by_tag: dict[str | None, dict[str, str]] = {}
    for corpus, found in zip(corpora, findings, strict=True):
        names = (langs[1] for langs in (found.langs, corpus.options.langs) if langs)
        if language := next(filter(None, map(any_language_of, names)), None):
            by_tag.setdefault(corpus.tag, {}).setdefault(language, corpus.name)
    return [
        f"corpora with {f'the same tag, {tag},' if tag else 'no tag'} have different target languages: "
        + ", ".join(f"{language} in {name}" for language, name in targets.items())
        + ". The model cannot know which to write; in a recipe, give each language a `tag` of its own"
        for tag, targets in by_tag.items()
        if len(targets) > 1
    ]


def unused_options(corpora: Corpora, other_files: Sequence[object] = ()) -> Iterator[str]:
    """One option may be meant for some of the corpora, so it is only reported if none can use it."""
    read = [corpus for corpus in (*corpora.train, corpora.valid, corpora.test) if corpus and corpus.files]
    yield from _unused_columns(read)
    if not other_files:
        yield from _unused_encoding(read)


def _unused_columns(corpora: Sequence[Readable]) -> Iterator[str]:
    with_columns = [corpus for corpus in corpora if corpus.options.columns]
    if with_columns and all(len(corpus.files) == 2 for corpus in with_columns):
        yield f"--columns is ignored: {with_columns[0].name} are two files, a source and its target"


def _unused_encoding(corpora: Sequence[Readable]) -> Iterator[str]:
    encoded = [file for corpus in corpora if corpus.options.overrides_encoding for file in corpus.files]
    if encoded and {format_of(file, may_be_text=True) for file in encoded} <= {"spreadsheet", "parquet"}:
        yield f"--encoding is ignored: {encoded[0]} is no text file, and has its own"
