"""Reads what `nmt clean` is given."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.cleaning.books import store_aligned
from nmt.cleaning.line_filters import spelling_key
from nmt.cleaning.prose import split_prose
from nmt.cleaning.row_store import RowStore
from nmt.corpus.corpora import CorpusFiles, read_segments
from nmt.corpus.direction import language_warnings
from nmt.corpus.one_side import Role
from nmt.corpus.survey import pairs_bar
from nmt.errors import UsageError
from nmt.formats.reader import Pair, find_both
from nmt.text.languages import languages_of_files

log = logging.getLogger(__name__)


def store_corpora(corpora: Sequence[CorpusFiles], store: RowStore, align: bool) -> Pair | None:
    """Returns their languages, if they are known."""
    usual = corpora[0].options.langs
    for corpus in corpora:
        store.begin_corpus(corpus.name)
        langs = _store_books(corpus, usual, store) if align else _store_pairs(corpus, usual, store)
        for warning in language_warnings(corpus, langs, usual if corpus is not corpora[0] else None):
            log.warning(warning)
        if langs and usual and corpus is not corpora[0] and not find_both(usual, langs):
            raise UsageError(
                f"{corpus.name} is {langs[0]} to {langs[1]}, not {usual[0]} to {usual[1]}; "
                "clean each pair of languages by itself"
            )
        usual = usual or langs
    if not len(store):
        raise UsageError(f"{' and '.join(store.names)}: there is no text")
    return usual


def read_excluded(paths: Iterable[Path], encoding: str) -> set[str]:
    keys = set()
    for path in paths:
        texts = (part for text in read_segments(path, encoding) for part in (text, *text.split("\t")))
        found = set(map(spelling_key, texts)) - {""}
        if not found:
            raise UsageError(f"--exclude {path} holds no text")
        keys |= found
    return keys


def _store_pairs(corpus: CorpusFiles, usual: Pair | None, store: RowStore) -> Pair | None:
    def leave_out(line: int, reason: str, cells: Sequence[str]) -> None:
        first, *rest = (cell.replace("\n", " ") for cell in cells or [""])
        store.leave_out(line, reason, (first, " | ".join(rest)))

    text, start = corpus.open(usual, leave_out), len(store)
    with pairs_bar("reading", None) as bar:
        for line, pair in text.rows:
            store.add(line, pair)
            bar.update()
    log.info(f"Read {len(store) - start:,} pairs from {corpus.name} ({text.layout})")
    for warning in text.warnings:
        log.warning(warning)
    return text.langs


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
    store_aligned(source, target, store)
    return named
