import lzma

import pytest

from nmt.errors import UsageError
from nmt.text.lines import MAX_LINE
from tests.data.helpers import opened, pairs_of, write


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


@pytest.mark.parametrize(("declared", "actual"), [("UTF-8", "utf-16"), ("Shift_JIS", "shift_jis")])
def test_the_encoding_option_reads_what_the_declaration_cannot(tmp_path, declared, actual):
    path = write(tmp_path / "a.tmx", tmx({"en": "cat", "ja": "猫"}, encoding=declared).encode(actual))
    with pytest.raises(UsageError, match="line 1: .*--encoding"):
        pairs_of(path)
    assert pairs_of(path, encoding=actual) == [("cat", "猫")]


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
