import os
import re
from pathlib import Path

import polib
import pytest

from check_documents import structure
from nmt.translate.translator import Translator
from tests.model.helpers import save_model
from tests.search.helpers import random_model
from tests.support import run, write_lines
from tests.translate.helpers import scripted


@pytest.fixture
def document(tmp_path, monkeypatch):
    """Runs the command in a folder with `in.md`, and a model that loads as the scripted one."""
    save_model(random_model(), tmp_path / "model")
    monkeypatch.setattr(Translator, "load", lambda *paths, **options: scripted(longest=30))
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "in.md", ["# Haus", "", "Ein **Hund** sieht", "den [Ball](ball.html) und {name}."])
    return lambda *words: run("document", "model", *words)


def test_a_document_is_translated_with_a_glossary_and_a_memory(document, tmp_path):
    write_lines(tmp_path / "terms.tsv", ["Hund\tdog"])
    write_lines(tmp_path / "memory.tsv", ["Haus\tHome"])
    outcome = document("in.md", "-o", "out.md", "--glossary", "terms.tsv", "--memory", "memory.tsv")
    assert (outcome.status, outcome.out) == (0, "")
    assert (
        tmp_path / "out.md"
    ).read_text() == "# Home\n\nA **dog** sees the [ball](ball.html)\nand {name}.\n"


def test_warnings_quote_their_passages(document, tmp_path):
    write_lines(tmp_path / "in.md", ["Ein *Hund* sieht 京.", "", "Ein Hund sieht den Ball, " * 9])
    err = document("in.md", "-o", "out.md").err
    assert "in.md: line 1, 'Ein Hund sieht 京.': characters that the model has not seen (京)" in err
    assert re.search("line 3, .*too long for the model", err) and "partly" not in err


def test_a_document_with_nothing_to_translate_is_copied_with_a_warning(document, tmp_path):
    (tmp_path / "in.html").write_text("<html translate=no>Hund")
    assert "in.html is unchanged" in document("in.html", "-o", "out.html").err
    assert (tmp_path / "out.html").read_text() == "<html translate=no>Hund"


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(document, tmp_path, link):
    before = (tmp_path / "in.md").read_bytes()
    if link:
        link("in.md", "out.md")
    outcome = document("in.md", "-o", "out.md" if link else "./in.md")
    assert outcome.status == 2
    assert "is also an input" in outcome.err
    assert (tmp_path / "in.md").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["in.pdf", "-o", "out.md"], "in no known format; a document's name ends in .txt"),
        (["none.md", "-o", "out.md"], "none.md: No such file"),
        (["in.md", "-o", "out.docx"], "the translation is in the input's format"),
        (["in.md", "-o", "none/out.md"], "there is no folder"),
        (["in.md", "-o", "."], "it is a folder"),
        (["in.md", "-o", "out.md", "--encoding", "none"], "--encoding none is unknown"),
        (["in.md", "-o", "out.md", "--glossary", "none.tsv"], "none.tsv"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_output(document, tmp_path, words, cause):
    (tmp_path / "out.md").write_text("old")
    outcome = document(*words, "--force")
    assert outcome.status == 2
    assert cause in outcome.err
    assert (tmp_path / "out.md").read_text() == "old"
    assert sorted(os.listdir()) == ["in.md", "model", "out.md"]


def test_a_document_that_exists_is_replaced_only_by_force(document, tmp_path):
    (tmp_path / "out.md").write_text("edited")
    outcome = document("in.md", "-o", "out.md")
    assert outcome.status == 2 and "--force" in outcome.err
    assert (tmp_path / "out.md").read_text() == "edited"
    assert document("in.md", "-o", "out.md", "--force").status == 0
    assert "**dog**" in (tmp_path / "out.md").read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_catalogue_that_exists_gets_only_what_it_lacks(document, tmp_path, newline):
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nX-Source-Language: de\\n"\n\n'
    entries = [f'msgid "{word}"\nmsgstr ""\n\n' for word in ("Hund", "Ball", "Haus")]
    (tmp_path / "app.pot").write_text(header + "".join(entries))
    reviewed = '# Reviewed.\nmsgid "Hund"\nmsgstr "hound"\n\nmsgid "Weg"\nmsgstr "gone"\n\n'
    (tmp_path / "en.po").write_text(header + reviewed + entries[1], newline=newline)
    assert document("app.pot", "-o", "en.po").status == 0
    assert reviewed.replace("\n", newline).encode() in (tmp_path / "en.po").read_bytes()
    found = {entry.msgid: (entry.msgstr.lower(), entry.fuzzy) for entry in polib.pofile("en.po")}
    assert found == {
        "Hund": ("hound", False),
        "Weg": ("gone", False),
        "Ball": ("ball", True),
        "Haus": ("house", True),
    }


def test_an_interrupted_translation_leaves_no_file(document, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Translator, "search", interrupt)
    assert document("in.md", "-o", "out.md").status == 130
    assert sorted(os.listdir()) == ["in.md", "model"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["park.md", "libreoffice.html", "pandoc.docx", "libreoffice.docx"])
def test_a_trained_model_keeps_the_structure(name, tmp_path):
    tests = Path(__file__).parents[1]
    model, sample = tests / "fixtures/stored/ae1d982/augmented/run", tests / "documents/samples" / name
    assert run("document", model, sample, "-o", tmp_path / name).status == 0
    before, after = sample.read_bytes(), (tmp_path / name).read_bytes()
    assert after != before
    old, new = structure(name, before), structure(name, after)
    # Doubts become Word's comments, which also change the list of parts.
    assert all(re.search(r"comment|\.rels|Content_Types", str(each)) for each in (old - new) + (new - old))


def test_a_template_becomes_a_catalogue_with_the_memorys_translations(document, tmp_path):
    write_lines(tmp_path / "in.pot", ['msgid "%d Hüte\\n"', 'msgstr ""', 'msgid "Ein Hund"', 'msgstr ""'])
    write_lines(tmp_path / "memory.tsv", ["%d Hüte\t%d caps"])
    assert document("in.pot", "-o", "en.po", "--memory", "memory.tsv").status == 0
    text = (tmp_path / "en.po").read_text()
    assert '"Language: en\\n"' in text and 'msgstr "%d caps\\n"' in text and 'msgstr "A dog"' in text


def test_subtitles_are_not_written_under_another_formats_name(document, tmp_path):
    write_lines(tmp_path / "in.srt", ["1", "00:00:01,000 --> 00:00:02,000", "Ein Hund"])
    assert "the translation is in the input's format" in document("in.srt", "-o", "out.vtt").err


def test_a_folder_is_one_command_that_can_be_run_again(document, tmp_path):
    (tmp_path / "app/de").mkdir(parents=True)
    write_lines(tmp_path / "app/de/a.ftl", ["a = Ein Hund", "b = Ein Ball"])
    write_lines(tmp_path / "app/de/b.json", ['{"a": "Ein Hund"}'])
    write_lines(tmp_path / "app/de/bad.ftl", ["a = {"])
    outcome = document("app", "-o", "app")
    assert outcome.status == 2 and "1 of 3 files failed" in outcome.err and "bad.ftl, line" in outcome.err
    assert (tmp_path / "app/en/b.json").read_text() == '{"a": "A dog"}\n'
    (tmp_path / "app/de/bad.ftl").unlink()
    write_lines(tmp_path / "app/en/a.ftl", ["a = A dog", "b = Mine"])
    write_lines(tmp_path / "app/de/a.ftl", ["a = Ein Haus", "b = Ein Hund", "c = Ein Ball"])
    outcome = document("app/de", "-o", "app/en")
    assert outcome.status == 0 and "Passages translated: 2 from the model" in outcome.err
    assert (tmp_path / "app/en/a.ftl").read_text() == "a = A house\nb = Mine\nc = A ball\n"
    assert document("app/de", "-o", "app/en", "--force").status == 0
    assert "Mine" not in (tmp_path / "app/en/a.ftl").read_text()


def test_a_file_that_is_named_for_another_language_is_not_filled(document, tmp_path):
    write_lines(tmp_path / "app_de.arb", ['{"@@locale": "de", "a": "Ein Hund"}'])
    assert "into fr, and the model translates into en" in document("app_de.arb", "-o", "app_fr.arb").err
    assert document("app_de.arb", "-o", "app_en_GB.arb").status == 0
    assert (tmp_path / "app_en_GB.arb").read_text() == '{"@@locale": "en_GB", "a": "A dog"}\n'


def test_only_a_string_catalogue_is_completed_in_place(document, tmp_path):
    write_lines(tmp_path / "a.xcstrings", ['{"sourceLanguage": "de", "strings": {"Ein Hund": {}}}'])
    write_lines(tmp_path / "a.ftl", ["a = Ein Hund"])
    assert document("a.xcstrings", "-o", "a.xcstrings").status == 0
    assert '"value" : "A dog"' in (tmp_path / "a.xcstrings").read_text()
    assert "is also an input" in document("a.ftl", "-o", "a.ftl").err
