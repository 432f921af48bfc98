import io
import re
import zipfile
from pathlib import Path

import pytest

from nmt.documents.docx import package
from nmt.documents.formats import DocumentJob, translate_document
from nmt.errors import UsageError
from tests.documents.translators import answering, between_tags, lines_of, shouting

SAMPLES = Path(__file__).parents[1] / "samples"
MAIN = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
START = '<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><body><p>'
END = "</p></body></document>"


def packed(paragraph, more=(), method=zipfile.ZIP_DEFLATED, start=START):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        archive.writestr(
            "[Content_Types].xml", f'<Types><Override PartName="/a.xml" ContentType="{MAIN}"/></Types>'
        )
        archive.writestr("a.xml", start + paragraph + END)
        for name, data in more:
            archive.writestr(name, data)
    return content.getvalue()


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(paragraph, translate=shouting):
    xml = parts(translate_document(packed(paragraph), DocumentJob("a.docx", translate)))["a.xml"].decode()
    return xml.partition(START)[2].removesuffix(END).replace(' xml:space="preserve"', "")


def run(text, look=""):
    return f"<r>{f'<rPr>{look}</rPr>' * bool(look)}<t>{text}</t></r>"


def field(instruction, result):
    begin, separate, end = (
        f'<r><fldChar fldCharType="{kind}"/></r>' for kind in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText>{instruction}</instrText></r>{(separate + result) * bool(result)}{end}"


def test_runs_that_split_a_word_are_joined():
    pieces = [
        run("Ein Hu"),
        '<proofErr type="spellStart"/><bookmarkStart id="0"/><bookmarkEnd id="0"/>',
        run("nd lä", '<lang val="de"/><rFonts hint="cs"/>'),
        "<r><softHyphen/><lastRenderedPageBreak/><t>uf</t></r>",
        run("t", "<b/>"),
        "<r><t> U</t><noBreakHyphen/><t>Bahn.</t></r>",
    ]
    assert lines_of("a.docx", packed("".join(pieces))) == ['Ein Hu<img i="1"/>nd läuft U-Bahn.']


def test_the_usual_look_gets_no_tags():
    link = f"<hyperlink>{run('den roten Ball', '<u/>')}</hyperlink>"
    assert lines_of("a.docx", packed(run("Sieh ", "<i/>") + link + run(".", "<i/>"))) == [
        "Sieh <g1>den roten Ball</g1>."
    ]
    assert lines_of("a.docx", packed(run("Ein ") + run("Dackel", "<b/>"))) == ["Ein <g1>Dackel</g1>"]


def test_a_look_and_a_link_go_around_their_words():
    link = '<hyperlink anchor="a">{}</hyperlink>'
    source = (
        run("Ein ") + run("rot", "<b/>") + run("er ", "<b/>") + link.format(run("Ball", "<u/>")) + run(".")
    )
    answers = answering({"Ein <g1>roter</g1> <g2>Ball</g2>.": "Un <g2>ballon</g2> <g1>rouge</g1>."})
    assert rewritten(f"<pPr><jc/></pPr>{source}", answers) == (
        f"<pPr><jc/></pPr>{run('Un ')}{link.format(run('ballon', '<u/>'))}"
        f"{run(' ')}{run('rouge', '<b/>')}{run('.')}"
    )


@pytest.mark.parametrize(
    "kept",
    [
        field("PAGE", run("vii")),
        field("IF", run("ja")).replace("</instrText></r>", "</instrText></r>" + field("REF a", run("b"))),
        field("ADDIN ZOTERO_ITEM", run("(Ein Buch)")),
        f'<fldSimple instr="DATE">{run("Mai")}</fldSimple>',
        f"<sdt><sdtPr><date/></sdtPr><sdtContent>{run('Mai')}</sdtContent></sdt>",
        "<oMath><r><t>x</t></r></oMath>",
    ],
)
def test_a_value_that_word_fills_in_moves_as_one_word(kept):
    answers = answering({"a <x1/> b": "<x1/> C"})
    assert rewritten(run("a ") + kept + run(" b"), answers) == kept + run(" C")


@pytest.mark.parametrize(
    "around",
    [
        field('HYPERLINK "https://a.b"', "{}"),
        '<fldSimple instr="REF a">{}</fldSimple>',
        '<ins id="1">{}</ins>',
        "<sdt><sdtPr><tag/></sdtPr><sdtContent>{}</sdtContent></sdt>",
        '<commentRangeStart id="1"/>{}<commentRangeEnd id="1"/>',
    ],
)
def test_what_holds_text_goes_around_its_translation(around):
    answers = answering({"a <g1>b</g1>": "<g1>B</g1> A"})
    assert rewritten(run("a ") + around.format(run("b")), answers) == around.format(run("B")) + run(" A")


def test_fields_that_span_paragraphs_are_followed():
    entry = run("Hund") + "<r><tab/></r>" + field("PAGEREF a", run("iv")) + "</p><p>" + run("Katze")
    source = (
        field("TOC", entry) + "</p><p>" + field("BIBLIOGRAPHY", f"{run('a')}</p><p>{run('b')}") + run("c")
    )
    assert rewritten(source) == source.replace("Hund", "HUND").replace("Katze", "KATZE").replace(">c<", ">C<")


def test_deleted_hidden_and_symbol_text_stays(caplog):
    kept = (
        "<del><r><delText>b</delText></r></del>"
        + run("c", "<vanish/>")
        + run("j", '<rFonts ascii="Wingdings"/>')
    )
    assert rewritten(run("a ") + kept + run(" d")) == run("A ") + kept + run(" D")
    assert "a.docx has tracked changes" in caplog.text


@pytest.mark.parametrize(
    ("kind", "warning"), [("framePr", "has drop caps"), ("altChunk", "includes other files")]
)
def test_what_cannot_be_translated_well_is_named(kind, warning, caplog):
    assert lines_of("a.docx", packed(run("a"))) == ["a"]
    assert not caplog.text
    namespace = START.split('"')[1]
    lines_of("a.docx", packed(f'<{kind} xmlns:w="{namespace}" w:dropCap="drop"/>'))
    assert f"a.docx {warning}" in caplog.text


def test_a_range_that_overlaps_a_link_stays_so():
    source = f'{run("a ")}<bookmarkStart id="1"/>{run("b ")}'
    source += f'<hyperlink>{run("c")}<bookmarkEnd id="1"/>{run(" d")}</hyperlink>'
    assert rewritten(source) == re.sub("(?<=<t>)[^<]+", lambda text: text[0].upper(), source)


def test_tabs_part_sentences_and_text_that_is_not_translated_keeps_its_runs():
    rest = "<r><tab/></r>" + run("1") + run("2", "<b/>") + run("  ", "<u/>")
    assert rewritten(run("a") + rest) == run("A") + rest


def test_model_output_stays_text():
    assert rewritten(run("a"), between_tags(lambda _: "</t>&\x01\ud800")) == run("&lt;/t&gt;&amp;")


def test_every_story_is_translated_and_comments_code_and_other_parts_stay():
    before = parts(content := (SAMPLES / "libreoffice.docx").read_bytes())
    after = parts(translate_document(content, DocumentJob("a.docx", shouting)))
    changed = {name.removeprefix("word/") for name in before if before[name] != after[name]}
    assert list(after) == list(before)
    assert changed == {"document.xml", "header1.xml", "footer1.xml", "footnotes.xml", "endnotes.xml"}
    body = after["word/document.xml"].decode()
    assert body.count("EINE KATZE SCHLÄFT") == 2  # a text box is there again, for older programs
    assert 'descr="EIN SCHWARZER HUND RENNT IM SCHNEE."' in body
    assert all(text in body for text in ("EIN MANN FÄHRT FAHRRAD.", ">hund --lauf<", ">grünen<", ">BLAUEN<"))


def test_pandocs_code_and_file_names_are_not_translated():
    given = " ".join(lines_of("a.docx", (SAMPLES / "pandoc.docx").read_bytes()))
    assert "Ein Kind läuft mit <x1/> am Strand." in given
    assert not re.search(r"install|\.png", given)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not a Word document"),
        (packed("")[:-30], "is not a Word document"),
        (b"\xd0\xcf\x11\xe0", "needs a password, or is in the old .doc format"),
        (packed("").replace(b"[Content_", b"[Another_"), "has no main part"),
        (packed("<r>"), "is damaged: 'a.xml'.*line 1"),
        (packed("<a>" * 300 + "</a>" * 300), "is damaged: 'a.xml'"),
        (packed(run("&a;"), start=f'<!DOCTYPE a [<!ENTITY a "b">]>{START}'), "has a DTD"),
        (packed("", [("A.xml", "")]), "two of its parts have the same name"),
        (packed("", method=zipfile.ZIP_BZIP2), "packed by an unusual method"),
        (
            packed(run("a"), [("b", "sound")], zipfile.ZIP_STORED).replace(b"sound", b"wrong"),
            "is damaged: 'b'",
        ),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(UsageError, match=f"a.docx.*{cause}"):
        translate_document(content, DocumentJob("a.docx", shouting))


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_MEMBERS", 2), ("FREE_SIZE", 1000), ("MAX_UNPACKED", 1000), ("MAX_XML", 200)]
)
def test_a_file_past_a_limit_is_refused(limit, value, monkeypatch):
    content = packed(run("a"), [("zeros", bytes(1_000_000))])
    assert lines_of("a.docx", content) == ["a"]
    monkeypatch.setattr(package, limit, value)
    with pytest.raises(UsageError, match="more than the limit of"):
        lines_of("a.docx", content)
