import re
from xml.etree import ElementTree

import pytest

from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions
from nmt.formats.xliff import read_xliff
from tests.documents.line_scripts import asked, the_whole_way, translated

MARKS = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
MARKS_2 = 'state="translated" subState="nmt:needs-review"'


def version_1(body, languages='source-language="de" target-language="en"'):
    return (
        "<?xml version='1.0'?>\n<!-- <a> -->\n"
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file original="a > b" {languages}><body>{body}</body></file></xliff>\n'
    )


def version_2(body, languages='srcLang="de" trgLang="en"'):
    namespace = "urn:oasis:names:tc:xliff:document:2.0"
    return f'<xliff xmlns="{namespace}" version="2.0" {languages}><file id="f">{body}</file></xliff>'


def unit(source, rest="", attributes=""):
    return f'<trans-unit id="1"{attributes}><source>{source}</source>{rest}</trans-unit>'


def target(text):
    return f"<target {MARKS}>{text}</target>"


def filled(source, script):
    return re.search(
        "<target[^>]*>(.*)</target>", translated("a.xlf", version_1(unit(source)), script), re.S
    )[1]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_copy_gains_only_its_target(newline):
    text = "<![CDATA[Ein]]> &#72;und <g id='1'>rennt\n   weg</g>."
    body = '\n<trans-unit id="1">\n  <source>{}</source>{}\n  <note>Hund</note>\n</trans-unit>'
    source, expected = (
        version_1(body.format(text, rest)).replace("\n", newline) for rest in ("", f"\n  {target(text)}")
    )
    assert translated("a.xlf", source, str) == expected
    assert "&#13;" not in translated("a.xlf", source)


@pytest.mark.parametrize("empty", ["<target/>", "<target> </target>", "<target state='new'>Hund</target>"])
def test_an_empty_target_or_a_new_copy_is_filled(empty):
    assert translated("a.xlf", version_1(unit("Hund", empty))) == version_1(unit("Hund", target("HUND")))


@pytest.mark.parametrize(
    "source",
    [
        version_1(unit("Hund", "<target>Hund</target>")),
        version_1(unit("Hund", '<target state="new">dog</target>')),
        version_1(unit("Hund", '<target state="final"/>')),
        version_1(unit("Hund", '<target><x id="1"/></target>')),
        version_1(unit("Hund", attributes=' approved="yes"')),
        version_1(unit("Hund", attributes=' restype="x-gettext-domain-header"')),
        version_1(f'<group translate="no">{unit("Hund")}</group>'),
        version_2('<unit id="1" translate="no"><segment><source>Hund</source></segment></unit>'),
        version_2('<unit id="1"><segment><source>Hund</source><target>dog</target></segment></unit>'),
        version_2('<unit id="1"><ignorable><source>Hund</source></ignorable></unit>'),
    ],
)
def test_translations_and_frozen_units_are_left_alone(source):
    assert translated("a.xlf", source) == source


def test_a_suggestion_is_no_translation_and_a_unit_may_overrule_its_group():
    body = (
        '<group translate="no">'
        + unit("Hund", "{}<alt-trans><target>dog</target></alt-trans>", ' translate="yes"')
        + "</group>"
    )
    assert translated("a.xlf", version_1(body.format(""))) == version_1(body.format(target("HUND")))


def test_version_2_is_filled_and_marked_and_names_its_target_language():
    inline = '<pc id="1">{}</pc> {} <ph id="2"/><sc id="3"/>{}<ec startRef="3"/> '
    inline += '<sm id="4" translate="no"/>Hund<em startRef="4"/>.'
    body = (
        '<unit id="1"><segment {}><source>'
        + inline.format("Ein Hund", "sieht", "das Haus")
        + "</source>{}</segment></unit>"
    )
    result = translated("a.xliff", version_2(body.format('state="initial"', ""), 'srcLang="de"'))
    assert result == version_2(
        body.format(MARKS_2, f"<target>{inline.format('EIN HUND', 'SIEHT', 'DAS HAUS')}</target>")
    )


def test_a_mark_between_segments_counts_for_those_after_it():
    parts = [
        ("ignorable", '<sm id="1" translate="no"/>'),
        ("segment", "Hund"),
        ("ignorable", '<em startRef="1"/> Haus'),
        ("segment", "Ball"),
    ]
    body = "".join(f"<{name}><source>{source}</source></{name}>" for name, source in parts)
    assert asked("a.xlf", version_2(f'<unit id="1">{body}</unit>')) == ["Ball"]


@pytest.mark.parametrize(
    "opening, closing",
    [
        ('<g id="1">', "</g>"),
        ('<bpt id="1">&lt;b></bpt>', '<ept id="1">&lt;/b></ept>'),
        ('<bx id="1" rid="a"/>', '<ex id="2" rid="a"/>'),
        ('<mrk mtype="term">', "</mrk>"),
        ('<x id="START_LINK_1"/>', '<x id="CLOSE_LINK"/>'),
    ],
)
def test_a_pair_goes_around_the_corresponding_words(opening, closing):
    source = f'Ein Hund sieht {opening}den Ball{closing} und <ph id="9">%1</ph>.'
    assert filled(source, the_whole_way) == f'A dog sees {opening}the ball{closing} and <ph id="9">%1</ph>.'
    answers = {"Ein Hund sieht <g1>den Ball</g1> und <x2/>.": "<x2/> and <g1>it</g1> too."}
    assert filled(source, answers) == f'<ph id="9">%1</ph> and {opening}it{closing} too.'


def test_code_and_protected_text_are_not_translated():
    source = 'Ein <mrk mtype="protected">Hund</mrk> und <ph id="1">&lt;a title="Hut"></ph>'
    assert asked("a.xlf", version_1(unit(source))) == ["Ein <x1/> und <x2/>"]


def test_codes_that_are_filled_in_by_order_keep_it():
    source = '<ph id="1">%s</ph> hat <ph id="2">%d</ph>'
    assert filled(source, lambda _: "<x2/> of <x1/>") == '<ph id="1">%s</ph> of <ph id="2">%d</ph>'


def test_wrapped_lines_are_joined_unless_spaces_are_to_be_preserved():
    assert asked("a.xlf", version_1(unit("Ein\n  Hund"))) == ["Ein Hund"]
    assert asked("a.xlf", version_1(unit("Ein\n  Hund", attributes=' xml:space="preserve"'))) == [
        "Ein",
        "Hund",
    ]


def test_marked_sentences_are_filled_one_by_one():
    marked = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'.format
    segmented = f"<seg-source>{marked('Ja', 'Nein')}</seg-source>"
    for old, new in [
        ("", marked("JA", "NEIN")),
        (f"<target>{marked('Yes', '')}</target>", marked("Yes", "NEIN")),
    ]:
        result = translated("a.xlf", version_1(unit("Ja Nein", segmented + old)))
        assert result == version_1(unit("Ja Nein", segmented + target(new)))


def test_model_output_stays_text():
    answer = '</target><x id="1"/> &amp; ]]> \x01'
    root = ElementTree.fromstring(translated("a.xlf", version_1(unit("Hund")), lambda _: answer))
    assert [(each.text, len(each)) for each in root.iterfind(".//{*}target")] == [(answer[:-2], 0)]


def test_a_prefix_is_kept():
    source = re.sub("<(/?)(?=xliff|file|body|trans|source)", r"<\1x:", version_1(unit("Hund"))).replace(
        "xmlns", "xmlns:x"
    )
    assert f"</x:source><x:target {MARKS}>HUND</x:target>" in translated("a.xlf", source)


@pytest.mark.parametrize(
    "encoding, mark", [("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("iso-8859-1", "")]
)
def test_the_files_encoding_is_kept(encoding, mark):
    source = mark + version_1(unit("Bär")).replace(
        "'1.0'", f"'1.0' encoding='{encoding.removesuffix('-le').removesuffix('-be')}'"
    )
    result = translated("a.xlf", source.encode(encoding), {"Bär": "Ä 熊"})
    assert result.decode(encoding).startswith(source[:50])
    assert ElementTree.fromstring(result).find(".//{*}target").text == "Ä 熊"


def test_only_the_files_of_the_models_languages_are_filled(caplog):
    french = f'<file source-language="de" target-language="fr"><body>{unit("Katze")}</body></file></xliff>'
    source = version_1(unit("Hund"), 'source-language="de-AT"').replace("</xliff>", french)
    expected = version_1(unit("Hund", target("HUND")), 'source-language="de-AT" target-language="en"')
    assert translated("a.xlf", source) == expected.replace("</xliff>", french)
    assert "to be translated into fr" in caplog.text


@pytest.mark.parametrize(
    "source",
    [version_1(unit("Hund")), version_2('<unit id="1"><segment><source>Hund</source></segment></unit>')],
)
def test_training_leaves_the_result_out_since_a_machine_made_it(tmp_path, source):
    (tmp_path / "a.xlf").write_text(translated("a.xlf", source, {"Hund": "dog"}))
    assert list(read_xliff(tmp_path / "a.xlf", ReadOptions()).pairs) == [("Hund", "dog")]
    with pytest.raises(UsageError, match="machine translation .see --keep-mt"):
        list(read_xliff(tmp_path / "a.xlf", ReadOptions(keeps_mt=False)).pairs)


@pytest.mark.parametrize(
    "source, message",
    [
        (version_1(unit("Hund & Katze")), "a.xlf, line 3: not valid XML"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff/>', "never expanded"),
        ("<tmx/>", "not XLIFF"),
        (version_1(unit("<g>" * 300 + "</g>" * 300)), "nested deeper than the limit"),
        (version_2("", 'srcLang="en" trgLang="de"'), "translated from en, and the model translates from de"),
    ],
)
def test_a_file_that_cannot_be_filled_rightly_is_refused(source, message):
    with pytest.raises(UsageError, match=message):
        translated("a.xlf", source)


def test_comments_and_instructions_stay_in_their_places():
    source = "Ein <!-- <b> -->Hund<?tool a?> <![CDATA[<g>]]>"
    start = "<!DOCTYPE xliff [<!-- <a> --><!ELEMENT a (b)>]><?tool b?><!-- <a> -->"
    before, after = (
        version_1(unit(source, rest)).replace("<!-- <a> -->", start)
        for rest in ("", target("EIN <!-- <b> -->HUND<?tool a?> &lt;g&gt;"))
    )
    assert translated("a.xlf", before) == after
