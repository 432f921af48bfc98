"""The samples are `park.md`, what pandoc 2.17 made of it, and one text as LibreOffice 7.4 saves it."""

import sys
from pathlib import Path

import pytest

from check_documents import structure
from nmt.documents.formats import MAX_TEXT, SUFFIXES, DocumentJob, translate_document
from nmt.errors import UsageError
from tests.documents.translators import lines_of, shouting, translated, writing_markup
from tests.translate.helpers import scripted

ROOT = Path(__file__).parents[2]
NAMES = ("park.md", "pandoc.md", "pandoc.html", "pandoc.docx", "libreoffice.html", "libreoffice.docx")
SAMPLES = [pytest.param(Path(__file__).parent / "samples" / name, id=name) for name in NAMES]
DOCS = [pytest.param(path, id=path.name) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]


def keeps_structure(path, translate):
    content = path.read_bytes()
    result = translate_document(content, DocumentJob(path.name, translate))
    return result != content and structure(path.name, result) == structure(path.name, content)


@pytest.mark.parametrize("path", SAMPLES + DOCS)
def test_a_translator_that_copies_gives_the_same_bytes(path):
    assert translate_document(path.read_bytes(), DocumentJob(path.name, list)) == path.read_bytes()


@pytest.mark.parametrize("path", SAMPLES)
def test_a_model_that_reorders_words_keeps_the_structure(path):
    translator = scripted(lambda text: " ".join(reversed(text.rstrip(".").split())) + ".", order=(3, 2, 1, 0))
    assert keeps_structure(path, lambda lines: translator.translate(lines, protect=True))


@pytest.mark.parametrize("path", SAMPLES)
def test_markup_that_a_model_writes_stays_text(path):
    assert all(keeps_structure(path, writing_markup(seed)) for seed in range(3))


@pytest.mark.slow
@pytest.mark.parametrize("path", DOCS)
def test_the_docs_keep_their_structure(path):
    assert keeps_structure(path, shouting)
    assert keeps_structure(path, writing_markup(0))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("a.md", "a *b*", "a \\*b\\*"),
        ("a.md", "[a](b)", "[a](c)"),
        ("a.html", "<p><b>a</b><p>b", "<p>a<p><b>b</b>"),
        ("a.html", "<code>a</code>", "<code>b</code>"),
    ],
)
def test_the_check_of_structure_sees_a_difference(name, one, other):
    assert structure(name, one.encode()) != structure(name, other.encode())


@pytest.mark.parametrize("name", ["a.pdf", "a", "a.md.gz"])
def test_an_unknown_format_is_refused_with_the_known_ones(name):
    with pytest.raises(UsageError, match=f"{name} is in no known format") as refusal:
        translated(name, "Hund")
    assert all(suffix in str(refusal.value) for suffix in SUFFIXES)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "nmt.documents.markdown", raising=False)
    monkeypatch.setitem(sys.modules, "markdown_it", None)
    with pytest.raises(UsageError, match=r'pip install "nmt\[documents\]"'):
        translated("a.md", "Hund")


@pytest.mark.parametrize("name", ["a.TXT", "a.md", "a.html"])
def test_what_is_no_text_or_too_much_is_refused(name):
    assert translated(name, "") == ""
    with pytest.raises(UsageError, match=f"{name}, line 2: not utf-8 text"):
        lines_of(name, b"Hund\nStra\xdfe")
    with pytest.raises(UsageError, match="line 1: not text; if it is UTF-16"):
        lines_of(name, "Hund".encode("utf-16-le"))
    with pytest.raises(UsageError, match="larger than the limit of [25]0?,000,000 bytes"):
        lines_of(name, bytes(MAX_TEXT + 1))
