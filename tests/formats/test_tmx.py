import lzma
import re

import pytest

from nmt.errors import UsageError
from nmt.text import lines
from nmt.text.lines import MAX_LINE
from tests.data.helpers import opened, pairs_of, read_with_flags, surveyed, write


def tmx(
    *units: dict, encoding="UTF-8", doctype='<!DOCTYPE tmx SYSTEM "tmx14.dtd">', attribute="xml:lang"
) -> str:
    body = "".join(
        "<tu><note>not text</note>"
        + "".join(f'<tuv {attribute}="{lang}"><seg>{text}</seg></tuv>' for lang, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    head = f'<?xml version="1.0" encoding="{encoding}"?>\n{doctype}\n'
    return f'{head}<tmx version="1.4"><header srclang="en"/><body>\n{body}</body></tmx>\n'


def test_the_header_tells_the_source_of_two_languages(tmp_path):
    content = tmx({"de": "ja", "en": "yes"}, {"en": "no"}).encode()
    text = opened(write(tmp_path / "a.tmx.xz", lzma.compress(content)))
    assert text.langs == ("en", "de")
    assert list(text.pairs) == [("yes", "ja"), ("no", "")]


def test_inline_codes_go_and_marked_text_stays(tmp_path):
    segment = (
        '<bpt i="1">&lt;b></bpt>Tom<ept i="1">&lt;/b></ept> &amp; <hi>M&#228;ry</hi> '
        '<ph>{\\x<sub>alt</sub>}</ph>\n   <it pos="end">&lt;/i></it><![CDATA[<3]]><ph/>'
    )
    assert pairs_of(write(tmp_path / "a.tmx", tmx({"en": segment, "de": "x"}))) == [("Tom & Märy <3", "x")]


def test_a_plain_code_matches_every_region_and_a_region_only_its_own(tmp_path):
    units = {"EN-GB": "colour", "DE-DE": "Farbe", "FR-FR": "couleur"}, {"en-US": "gray", "de": "grau"}
    path = write(tmp_path / "a.tmx", tmx(*units, attribute="lang"))
    assert pairs_of(path, langs=("de", "en")) == [("Farbe", "colour"), ("grau", "gray")]
    assert pairs_of(path, langs=("en-GB", "de")) == [("colour", "Farbe"), ("", "grau")]
    assert pairs_of(path, langs=("en-gb", "en-us")) == [("colour", ""), ("", "gray")]
    with pytest.raises(UsageError, match="EN-GB, DE-DE, FR-FR.*--langs"):
        pairs_of(path)


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1", "windows-1252"])
def test_the_declared_encoding_is_used(tmp_path, encoding):
    content = tmx({"en": "big", "de": "groß"}, encoding=encoding).encode(encoding)
    assert pairs_of(write(tmp_path / "a.tmx", content)) == [("big", "groß")]


@pytest.mark.parametrize(
    ("declared", "actual"),
    [("UTF-8", "utf-16"), ("UTF-16", "utf-16-be"), ("Shift_JIS", "sjis")],
)
def test_the_first_bytes_count_before_a_declaration_that_they_belie(tmp_path, declared, actual):
    path = write(tmp_path / "a.tmx", tmx({"en": "cat", "ja": "猫"}, encoding=declared).encode(actual))
    assert pairs_of(path) == pairs_of(path, encoding=actual) == [("cat", "猫")]


def test_a_file_that_wrongly_declares_utf_16_is_read_with_or_without_the_flag(tmp_path):
    path = write(tmp_path / "a.tmx", tmx({"en": "big", "de": "groß"}, encoding="UTF-16"))
    assert read_with_flags("--train", path, "--encoding", "utf-8") == pairs_of(path) == [("big", "groß")]


def test_the_encoding_flag_overrides_the_declaration_even_with_the_default(tmp_path):
    path = write(tmp_path / "a.tmx", tmx({"en": "big", "de": "groß"}, encoding="ISO-8859-1"))
    assert pairs_of(path) != [("big", "groß")]
    assert read_with_flags("--train", path, "--encoding", "utf-8") == [("big", "groß")]
    path = write(tmp_path / "b.tmx", tmx({"en": "big", "de": "groß"}).encode("cp1252"))
    with pytest.raises(UsageError, match="line 4: not UTF-8 .*--encoding"):
        pairs_of(path)
    assert pairs_of(path, encoding="cp1252") == [("big", "groß")]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('door<ph x="1">&lt;br/&gt;</ph>and', "door and"),
        ('door<ph type="lb"/>and', "door and"),
        ("door.<ph>{1}</ph>And", "door. And"),
        (r"door<ut>\line </ut>and", "door and"),
        ("door<ept>&lt;/li></ept><bpt>&lt;li></bpt>and", "door and"),
        ("\n\t\tdoor\r\n\t\tand\tmore\n", "door and more"),
        ("<bpt>&lt;b></bpt>D<ept>&lt;/b></ept>oor<ph>{1}</ph>.", "Door."),
        ("door<ph>&amp;shy;</ph>way", "doorway"),
        ("门<ph>{1}</ph>口", "门口"),
    ],
)
def test_a_break_becomes_one_space_and_formatting_splits_no_word(tmp_path, segment, text):
    assert pairs_of(write(tmp_path / "a.tmx", tmx({"en": segment, "de": "x"}))) == [(text, "x")]


@pytest.mark.parametrize("read_size", [7, 11, 1 << 16])
def test_control_characters_are_counted_and_a_blank_first_line_is_no_fault(tmp_path, monkeypatch, read_size):
    units = {"en": "a", "de": "b"}, {"en": "e&#x1E;mail\x0bnow", "de": "Post&#31;fach &#228;&amp;"}
    content = tmx(*units)
    text = opened(write(tmp_path / "a.tmx", "\r\n" + content))
    assert list(text.rows) == [(5, ("a", "b")), (6, ("e-mail now", "Postfach ä&"))]
    assert text.warnings == [
        f"{tmp_path / 'a.tmx'}, line 6: a character that XML forbids was replaced (3 in all)"
    ]
    monkeypatch.setattr(lines, "READ_SIZE", read_size)
    assert pairs_of(write(tmp_path / "a.tmx", content.partition("\n")[2]))[1] == ("e-mail now", "Postfach ä&")


@pytest.mark.parametrize("header", ["*all*", "en"])
def test_a_units_own_source_language_decides(tmp_path, header):
    content = (
        tmx({"en": "yes", "de": "ja"}).replace('"en"/>', f'"{header}"/>').replace("<tu>", '<tu srclang="de">')
    )
    text = opened(write(tmp_path / "a.tmx", content))
    assert (text.langs, list(text.pairs)) == (("de", "en"), [("ja", "yes")])


def test_machine_translations_are_left_out_unless_asked_for(tmp_path):
    content = tmx(*({"en": f"yes {n}", "de": "ja"} for n in range(5))).replace("\n<tu>", "\n<tu >", 2)
    corpus = {"files": [write(tmp_path / "a.tmx", content.replace("<tu>", '<tu creationid="MT!">'))]}
    assert surveyed(corpus, keep_mt=True).findings.train[0].usable == 5
    found = surveyed(corpus)
    assert found.findings.train[0].usable == 2
    assert re.search(r"line 6: left out as a machine .*--keep-mt.*\(3 in all\)", found.findings.warnings[0])


def test_a_variant_is_a_language(tmp_path):
    path = write(tmp_path / "a.tmx", tmx({"ca-ES": "sortir", "ca-ES-valencia": "eixir", "en": "leave"}))
    assert pairs_of(path, langs=("ca-valencia", "en")) == [("eixir", "leave")]
    assert pairs_of(path, langs=("ca", "ca-valencia")) == [("sortir", "eixir")]


def test_deep_nesting_is_refused(tmp_path):
    with pytest.raises(UsageError, match="nested deeper than the limit"):
        pairs_of(write(tmp_path / "a.tmx", tmx({"en": "<hi>" * 1000, "de": "x"})))


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY name "text">]', '[<!ENTITY name SYSTEM "a.txt">]', 'SYSTEM "a.dtd"']
)
def test_entities_from_a_dtd_are_never_expanded(tmp_path, doctype):
    write(tmp_path / "a.txt", "text")
    write(tmp_path / "a.dtd", '<!ENTITY name "text">')
    path = write(tmp_path / "a.tmx", tmx({"en": "&name;", "de": "x"}, doctype=f"<!DOCTYPE tmx {doctype}>"))
    with pytest.raises(UsageError, match="&name; comes from a DTD"):
        pairs_of(path)


def test_units_are_streamed_and_a_cut_off_file_is_an_error(tmp_path):
    pairs = opened(write(tmp_path / "a.tmx", tmx(*[{"en": "yes", "de": "ja"}] * 3000)[:-30])).pairs
    assert next(pairs) == ("yes", "ja")
    with pytest.raises(UsageError, match="line 3003: not valid XML"):
        list(pairs)


@pytest.mark.parametrize("template", ["{}", "<!--{}-->"])
def test_text_past_the_limit_is_refused(tmp_path, template):
    path = write(tmp_path / "a.tmx", tmx({"en": template.format("x" * 3 * MAX_LINE), "de": "x"}))
    with pytest.raises(UsageError, match="longer than the limit"):
        pairs_of(path)


@pytest.mark.parametrize(("flag", "is_ignored"), [("cp1252", True), ("UTF-16LE", False)])
def test_an_encoding_that_the_files_mark_overrules_is_named(tmp_path, flag, is_ignored):
    unit = '<tu><tuv lang="en"><seg>Door</seg></tuv><tuv lang="de"><seg>Tür</seg></tuv></tu>'
    text = opened(write(tmp_path / "a.tmx", f"<tmx>{unit}</tmx>".encode("utf-16")), encoding=flag)
    assert list(text.pairs) == [("Door", "Tür")]
    assert any(f"--encoding {flag} is ignored" in warning for warning in text.warnings) == is_ignored


def test_a_flag_that_overrides_a_declared_utf_8_draws_a_warning(tmp_path):
    path = write(tmp_path / "a.tmx", tmx({"en": "door", "de": "Tür"}))
    for encoding, warnings in (("cp1252", 1), ("UTF8", 0)):
        text = opened(path, encoding=encoding)
        assert len(list(text.pairs)) == 1
        assert sum("declares UTF-8, but is read with" in each for each in text.warnings) == warnings
