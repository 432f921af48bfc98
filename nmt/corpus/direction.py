"""What a corpus was found to hold, and whether it was given twice, backwards or in other languages."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel

from nmt.corpus.corpora import Corpora, CorpusFiles
from nmt.errors import UsageError
from nmt.formats import format_of
from nmt.formats.reader import Pair, find_both, is_reversed
from nmt.text.languages import any_language_of, language_of


class CorpusFindings(BaseModel):
    name: str
    layout: str
    langs: Pair | None
    read: int = 0
    empty: int = 0
    ragged: int = 0
    first_ragged_line: int = 0
    size: int = 0  # bytes of usable text
    first_pair: Pair | None = None
    digest: str = ""
    only_copies: bool = True  # each target is its source
    removed: dict[str, int] = {}  # by cleaning, for each reason
    mended: dict[str, int] = {}
    start: int = 0  # of its pairs in the cleaned text

    @property
    def usable(self) -> int:
        return self.read - self.empty - self.ragged - sum(self.removed.values())

    @property
    def why_removed(self) -> str:
        return listed_counts(self.removed)

    def mirrored(self) -> "CorpusFindings":
        """Of its usable pairs, from target to source."""
        turned = {name: both and both[::-1] for name, both in self if name in ("langs", "first_pair")}
        same = self.model_dump(include={"name", "size", "digest", "start"})
        return CorpusFindings(layout="from target to source", read=self.usable, **same, **turned)


def listed_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)


def language_warnings(
    corpus: CorpusFiles, found: Pair | None, usual: Pair | None, is_scored: bool = False
) -> list[str]:
    """Where the files' names tell other languages than they are used as."""
    asked = corpus.options.langs
    expected = asked if asked and (usual or not corpus.tag) else usual
    if not found or not expected:
        return []
    seems = (
        f"{corpus.name} seems to be {found[0]} to {found[1]}, but is used as {expected[0]} to {expected[1]}"
    )
    pairs = [(language_of(one), language_of(other)) for one, other in zip(found, expected, strict=True)]
    differs = any(one and other and one != other for one, other in pairs)
    return [seems] if differs and (asked or is_scored) else []


def check_against_the_model(corpus: CorpusFiles, found: Pair, model: Pair) -> None:
    """Fine-tuning on other languages is usual, but on the same two backwards it is mostly a slip."""
    options = corpus.options
    if find_both(model, found) and is_reversed(model, found) and not (options.langs or options.columns):
        raise UsageError(
            f"the model of --init translates {model[0]} to {model[1]}, but {corpus.name} is read as "
            f"{found[0]} to {found[1]}. Swap two files, or give --langs {model[0]} {model[1]} for one; "
            f"to turn the model round, give --langs {found[0]} {found[1]}"
        )


def repeated_corpora(corpora: Sequence[CorpusFiles], findings: Sequence[CorpusFindings]) -> list[str]:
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


def mixed_targets(corpora: Sequence[CorpusFiles], findings: Sequence[CorpusFindings]) -> list[str]:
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
    with_columns = [corpus for corpus in read if corpus.options.columns]
    if with_columns and all(len(corpus.files) == 2 for corpus in with_columns):
        yield f"--columns is ignored: {with_columns[0].name} are two files, a source and its target"
    encoded = [file for corpus in read if corpus.options.overrides_encoding for file in corpus.files]
    is_binary = (format_of(file, may_be_text=True) in ("spreadsheet", "parquet") for file in encoded)
    if encoded and not other_files and all(is_binary):
        yield f"--encoding is ignored: {encoded[0]} is no text file, and has its own"
