"""Reads what is to be cleaned."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.cleaning.line_filters import spelling_key
from nmt.cleaning.prose import split_prose, store_aligned
from nmt.cleaning.row_store import RowStore
from nmt.corpus.corpora import CorpusFiles, read_segments
from nmt.corpus.direction import language_warnings
from nmt.corpus.one_side import Role
from nmt.errors import UsageError
from nmt.formats.reader import Pair, ParallelText, find_both
from nmt.system.terminal import pairs_bar
from nmt.text.languages import languages_of_files

log = logging.getLogger(__name__)


def store_corpora(
    corpora: Sequence[CorpusFiles], store: RowStore, align: bool
) -> tuple[Pair | None, set[str]]:
    """Returns their languages, if they are known, and the keys of the sources of their own test sets."""
    usual, scored = corpora[0].options.langs, set[str]()
    for corpus in corpora:
        if align:
            langs = _store_books(corpus, usual, store)
        else:
            start, text = len(store), store_pairs(corpus, usual, store)
            log.info(f"Read {len(store) - start:,} pairs from {corpus.name} ({text.layout})")
            for warning in text.warnings:
                log.warning(warning)
            scored |= {spelling_key(source) for pairs in text.remarks.sets.values() for source, _ in pairs}
            langs = text.langs
        for warning in language_warnings(corpus, langs, usual if corpus is not corpora[0] else None):
            log.warning(warning)
        if langs and usual and corpus is not corpora[0] and not find_both(usual, langs):
            raise UsageError(
                f"{corpus.name} is {langs[0]} to {langs[1]}, not {usual[0]} to {usual[1]}; "
                "clean each pair of languages by itself"
            )
        usual = usual or langs
    return usual, scored


def read_excluded(paths: Iterable[Path], encoding: str) -> set[str]:
    keys = set()
    for path in paths:
        texts = (part for text in read_segments(path, encoding) for part in (text, *text.split("\t")))
        found = set(map(spelling_key, texts)) - {""}
        if not found:
            raise UsageError(f"--exclude {path} holds no text")
        keys |= found
    return keys


def store_pairs(corpus: CorpusFiles, usual: Pair | None, store: RowStore) -> ParallelText:
    """Returns the text, read to its end."""

    def leave_out(line: int, reason: str, cells: Sequence[str]) -> None:
        first, *rest = (cell.replace("\n", " ") for cell in cells or [""])
        store.leave_out(line, reason, (first, " | ".join(rest)))

    store.begin_corpus(corpus.name)
    text, start = corpus.open(usual, leave_out), len(store)
    with pairs_bar("reading", None) as bar:
        for line, pair in text.rows:
            store.add(line, pair)
            bar.update()
    if not store.with_both_sides(slice(start, len(store))).size:
        raise UsageError(f"{corpus.name} holds no pair with text on both sides (read as: {text.layout})")
    return text


def _store_books(corpus: CorpusFiles, usual: Pair | None, store: RowStore) -> Pair | None:
    if len(corpus.files) != 2:
        raise UsageError(f"--align takes a text and its translation as two files, not {corpus.name}")
    named = languages_of_files(*corpus.files)
    roles: tuple[Role, Role] = ("src", "ref")
    source, target = (
        split_prose(str(file), read_segments(file, corpus.options.encoding, role), language)
        for file, role, language in zip(corpus.files, roles, usual or named or ("", ""), strict=True)
    )
    for book in (source, target):
        if not book.lines:
            raise UsageError(f"{book.name} holds no text")
        log.info(f"Read {len(book.lines):,} sentences from {book.name}")
    store.begin_corpus(corpus.name)
    store_aligned(source, target, store)
    return named
