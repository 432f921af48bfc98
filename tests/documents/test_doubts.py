"""A doubt reaches the file in its format's own way. The sentences are model-written."""

import io
import re
import zipfile
from functools import cache

import polib
import pytest
from lxml import etree

from nmt.documents.formats import DocumentJob, Review, translate_document
from tests.translate.helpers import scripted

SURE, DOUBTFUL, UNREADABLE = "Ein Hund sieht den Ball.", "Ein Hund sieht den Ball 京.", "今天天气很好。"
TEXTS = SURE, DOUBTFUL, UNREADABLE
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
translator = cache(scripted)


def reviewed(name, content, langs=("de", "en"), model=None):
    def translate(lines):
        return review.texts_of(lines, (model or translator()).search(lines, protect=True))

    review, content = Review(), content.encode() if isinstance(content, str) else content
    return translate_document(content, DocumentJob(name, translate, *langs, review=review)), review


@pytest.mark.parametrize(
    ("texts", "status"),
    [([SURE, DOUBTFUL], "translated"), (TEXTS, "partly translated"), ([UNREADABLE], "unchanged")],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_the_review_has_each_doubts_line_and_an_honest_status(name, texts, status):
    _, review = reviewed(name, ("\n\n<p>" if name == "a.html" else "\n\n").join(texts))
    assert review.status == status
    assert [doubt.line for doubt in review.doubts] == [
        2 * at + 1 for at, text in enumerate(texts) if text != SURE
    ]


def test_a_catalogue_gets_a_comment_and_no_copy_of_what_cannot_be_read():
    source = "".join(f'#: a.c:1\n#= c-format\nmsgid "{text}"\nmsgstr ""\n\n' for text in TEXTS)
    result, _ = reviewed("a.po", source)
    sure, doubtful, unreadable = polib.pofile(result.decode().replace("#= c-format\n", ""))
    assert (sure.tcomment, sure.msgstr, unreadable.msgstr) == (
        "nmt: from the model",
        "A dog sees the ball.",
        "",
    )
    assert "has not seen (京)" in doubtful.tcomment and "cannot read" in unreadable.tcomment
    assert reviewed("a.po", result)[0] == result


def test_sticky_flags_name_a_format():
    assert (
        b'"100%% a"'
        in reviewed("a.po", '#= c-format\nmsgid "Hund"\nmsgstr ""\n', model=scripted(lambda _: "100% a"))[
            0
        ].lower()
    )


def test_a_catalogue_that_is_keyed_by_id_keeps_its_keys():
    head = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
    plural = 'msgid "park.balls"\nmsgid_plural "park.balls"\nmsgstr[0] "%d Ball"\nmsgstr[1] "%d Bälle"\n'
    catalogue = polib.pofile(
        reviewed("a.po", f'{head}msgid "park.dog"\nmsgstr "{SURE}"\n\n{plural}')[0].decode()
    )
    assert [(each.msgid, each.msgstr, each.msgstr_plural) for each in catalogue] == [
        ("park.dog", "A dog sees the ball.", {}),
        ("park.balls", "", {0: "%d ball", 1: "%d balls"}),
    ]
    assert catalogue.metadata["Language"] == "en"


def test_xliff_1_gets_a_state_and_a_note():
    units = "".join(f'<trans-unit id="{text[-2]}"><source>{text}</source></trans-unit>' for text in TEXTS)
    result, _ = reviewed(
        "a.xlf", f'<xliff version="1.2"><file source-language="de"><body>{units}</body></file></xliff>'
    )
    found = [
        ([each.tag for each in unit], unit[1].get("state"))
        for unit in etree.fromstring(result).iter("trans-unit")
    ]
    assert found == [
        (["source", "target"], "needs-review-translation"),
        (["source", "target", "note"], "needs-adaptation"),
        (["source", "target", "note"], "needs-translation"),
    ]
    assert reviewed("a.xlf", result)[0] == result


def xliff_2(*sources, unit="", notes=""):
    segments = "".join(f"<segment><source>{each}</source></segment>" for each in sources)
    file = f'<file id="f"><unit id="u"{unit}>{notes}{segments}</unit></file>'
    return f'<xliff version="2.0" srcLang="de">{file}</xliff>'


@pytest.mark.parametrize("notes", ["", "<notes><note>Own</note></notes>"])
def test_xliff_2_gets_a_state_and_notes_before_its_segments(notes):
    (unit,) = etree.fromstring(reviewed("a.xlf", xliff_2(*TEXTS, notes=notes))[0]).iter("unit")
    assert (unit[0].tag, len(unit[0])) == ("notes", 2 + bool(notes))
    assert [each.get("subState") or each.get("state") for each in unit[1:]] == [
        "nmt:needs-review",
        "nmt:doubtful",
        "initial",
    ]


@pytest.mark.parametrize(
    ("sources", "unit", "targets"),
    [
        (
            ['Ein <mrk id="1" translate="no">Hund <mrk id="2" translate="yes">sieht</mrk></mrk> Hut.'],
            "",
            ["A Hund sees hat."],
        ),
        (['Hund <mrk id="2" translate="yes">sieht</mrk>', "Hund"], ' translate="no"', ["Hund sees"]),
        (
            ['Ein Hut <sm id="1" translate="no"/>Hund', "Ball", 'Haus<em startRef="1"/> sieht'],
            "",
            ["A hat Hund", "Ball", "Haus sees"],
        ),
    ],
)
def test_the_innermost_mark_says_what_is_translated(sources, unit, targets):
    root = etree.fromstring(reviewed("a.xlf", xliff_2(*sources, unit=unit))[0])
    assert ["".join(each.itertext()).lower() for each in root.iter("target")] == [
        each.lower() for each in targets
    ]


def docx(*paragraphs):
    file, main = (
        io.BytesIO(),
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml",
    )
    with zipfile.ZipFile(file, "w") as archive:
        types = f'<Override PartName="/word/document.xml" ContentType="{main}"/>'
        archive.writestr("[Content_Types].xml", f'<Types xmlns="urn:types">{types}</Types>')
        body = "".join(
            f"<w:p><w:pPr/><w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r></w:p>"
            for look, text in paragraphs
        )
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>'
        )
    return file.getvalue()


def part(content, name):
    return zipfile.ZipFile(io.BytesIO(content)).read(name).decode()


def test_word_gets_comments_beside_its_own():
    once, _ = reviewed("a.docx", docx(("", SURE), ("", UNREADABLE)))
    assert "comments.xml" in part(once, "[Content_Types].xml") and "comments.xml" in part(
        once, "word/_rels/document.xml.rels"
    )
    first, second = etree.fromstring(part(once, "word/document.xml").encode())[0]
    assert [etree.QName(each).localname for each in second] == [
        "pPr",
        "commentRangeStart",
        "r",
        "commentRangeEnd",
        "r",
    ]
    assert len(first) == 2 and "cannot read" in part(once, "word/comments.xml")
    ids = re.findall(r'w:id="(\d)"', part(reviewed("a.docx", once)[0], "word/comments.xml"))
    assert len(ids) == len(set(ids)) > 1


def test_bold_italic_and_size_reach_a_complex_script_and_come_back_from_one():
    result, _ = reviewed(
        "a.docx", docx(('<w:b/><w:i/><w:sz w:val="40"/>', "Hund")), model=scripted(lambda _: "كلب")
    )
    assert '<w:b/><w:bCs/><w:i/><w:iCs/><w:sz w:val="40"/><w:szCs w:val="40"/>' in part(
        result, "word/document.xml"
    )
    result, _ = reviewed("a.docx", docx(('<w:bCs/><w:szCs w:val="40"/><w:rtl/>', "Hund")))
    assert '<w:b/><w:bCs/><w:sz w:val="40"/><w:szCs w:val="40"/></w:rPr>' in part(result, "word/document.xml")


def test_a_page_gets_the_targets_language_and_its_visible_attributes_translated():
    page = '<html lang=de><p lang="de-AT">{0}<i lang="fr">12</i>'
    page += '<input type=submit value="{0}" aria-label="{0}"><input value="Hund">'
    expected = page.format("dog").replace("lang=de", 'lang="en"').replace("de-AT", "en")
    assert reviewed("a.html", page.format("Hund"))[0].decode() == expected
    assert reviewed("a.html", untouched := f"<html lang=de>{UNREADABLE}")[0].decode() == untouched


def test_links_to_a_heading_follow_it():
    text = "# {0}\n\n## {0}\n\n[1](#{1}) [2](#{1}-1) `](#ein-mädchen)`\n\n"
    text += "```\n[1](#ein-mädchen)\n```\n\n[3]: #{2}\n"
    result, _ = reviewed("a.md", text.format("Ein Mädchen", "ein-mädchen", "ein-m%C3%A4dchen"))
    assert result.decode() == text.format("A girl", "a-girl", "a-girl")
