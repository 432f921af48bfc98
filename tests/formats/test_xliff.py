import pytest

from nmt.errors import UsageError
from nmt.formats import safe_xml
from tests.data.helpers import opened, pairs_of, write
from tests.documents.line_scripts import asked

VERSION_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="de"><header><note>No text</note></header><body><group>
<trans-unit><source>Open <g id="1">the</g>
    door<x ctype="lb"/>now</source><target>Tür <bpt>&lt;b></bpt>jetzt<ept>&lt;/b></ept> öffnen</target>
  <alt-trans><source>Open it</source><target>Aufmachen</target></alt-trans><note>No text</note></trans-unit>
<trans-unit><source>Yes. No.</source>
  <seg-source><mrk mtype="seg" mid="1">Yes.</mrk> <mrk mtype="seg" mid="2">No.</mrk></seg-source>
  <target state-qualifier="mt-suggestion">\
<mrk mtype="seg" mid="1">Ja.</mrk><mrk mtype="seg" mid="2">Nein.</mrk>
  </target></trans-unit></group>
<trans-unit><source>Later</source></trans-unit>
<trans-unit><source>Copy</source><target state="needs-translation">Copy</target></trans-unit>
<group translate="no"><trans-unit><source>Brand</source><target>Brand</target></trans-unit></group>
</body></file></xliff>"""
VERSION_2 = """<xliff version="2.0" srcLang="en" trgLang="de" xmlns:mtc="urn:matches"><file>
<unit><mtc:matches><mtc:match><source>Open it</source><target>Aufmachen</target></mtc:match></mtc:matches>
  <originalData><data id="1">&lt;br/></data></originalData>
  <segment><source>Open <pc id="1">the</pc> door<ph subType="xlf:lb"/>now</source>
  <target>Tür <mrk id="m">jetzt</mrk> öffnen</target></segment></unit>
<unit translate="no"><segment><source>Brand</source><target>Brand</target></segment></unit>
<unit><segment state="final"><source>Yes.</source><target>Ja.</target></segment>
  <ignorable><source> </source><target> </target></ignorable>
  <segment><source>No.</source><target>Nein.</target></segment>
  <segment><source>Later</source></segment>
  <segment state="initial"><source>Copy</source><target>Copy</target></segment></unit>
</file></xliff>"""
PAIRS = [("Open the door now", "Tür jetzt öffnen"), ("Yes.", "Ja."), ("No.", "Nein.")]


@pytest.mark.parametrize("name", ["a.xlf", "a.sdlxliff", "a.xml"])
@pytest.mark.parametrize("content", [VERSION_1, VERSION_2], ids=["1.2", "2.0"])
def test_translated_segments_are_read_and_the_rest_is_counted(tmp_path, name, content):
    text = opened(path := write(tmp_path / name, content), keep_mt=True)
    assert (list(text.pairs), text.langs) == (PAIRS, ("en", "de"))
    warnings = "\n".join(text.warnings)
    assert "as untranslated (2 in all)" in warnings and "as not to be translated (1 in all)" in warnings
    assert (("Yes.", "Ja.") not in pairs_of(path)) == (content == VERSION_1)  # a machine's suggestion
    assert pairs_of(path, langs=("de", "en"), keep_mt=True) == [pair[::-1] for pair in PAIRS]


def test_a_file_that_names_only_its_source_language_can_still_be_turned(tmp_path):
    path = write(tmp_path / "a.xlf", VERSION_1.replace(' target-language="de"', ""))
    assert opened(path).langs == ("en", "tgt")
    assert pairs_of(path, langs=("de", "en"), keep_mt=True)[1] == ("Ja.", "Yes.")


def test_other_languages_and_entities_are_refused(tmp_path):
    with pytest.raises(UsageError, match="lacks fr; it has en, de"):
        pairs_of(write(tmp_path / "a.xlf", VERSION_2), langs=("en", "fr"))
    with pytest.raises(UsageError, match="comes from a DTD"):
        pairs_of(write(tmp_path / "a.xlf", '<!DOCTYPE xliff [<!ENTITY a "b">]>' + VERSION_2))


def test_training_takes_the_units_that_a_document_translates(tmp_path):
    content = """<xliff version="1.2" xmlns:mq="MQXliff"><file source-language="de"><body>
    <trans-unit restype="x-gettext-domain-header"><source>Kopf</source>{0}</trans-unit>
    <group translate="no"><trans-unit><source>Marke</source>{0}</trans-unit>
      <trans-unit translate="yes"><source>Hund</source>{0}</trans-unit></group>
    <trans-unit><source>Katze</source>{0}
      <mq:insertedmatch><source>Katzen</source><target>cats</target></mq:insertedmatch></trans-unit>
    </body></file></xliff>"""
    pairs = pairs_of(write(tmp_path / "a.xlf", content.format("<target>pet</target>")))
    assert [source for source, _ in pairs] == asked("a.xlf", content.format("")) == ["Hund", "Katze"]


def test_a_unit_has_a_limit_and_the_file_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr(safe_xml, "MAX_UNIT", 1000)
    unit = "<trans-unit><source>Yes</source><target>Ja{}</target></trans-unit>"
    assert len(pairs_of(write(tmp_path / "a.xlf", f"<xliff>{unit.format('') * 50}</xliff>"))) == 50
    with pytest.raises(UsageError, match="line 1: a unit is longer than the limit of 1,000"):
        pairs_of(write(tmp_path / "a.xlf", f"<xliff>{unit.format('<x/>' * 50)}</xliff>"))
