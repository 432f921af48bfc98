import json
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from fluent.syntax import ast, parse

from nmt.documents.formats import DocumentJob, translate_document
from nmt.errors import UsageError
from nmt.spans.patterns import markup
from tests.documents.translators import answering

SAMPLES = Path(__file__).with_name("samples")
NAMES = sorted(path.name for path in SAMPLES.iterdir())


def loud(lines):
    """Capitals, but for tags and placeholders."""

    def one(line):
        kept = [range(*found.span()) for found in markup().finditer(line)]
        return "".join(c if any(at in each for each in kept) else c.upper() for at, c in enumerate(line))

    return list(map(one, lines))


def done(name, text=None, translate=loud, language="de", **more):
    content = (SAMPLES / name).read_bytes() if text is None else text.encode()
    return translate_document(content, DocumentJob(name, translate, "en", language, **more)).decode()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_keeps_its_bytes_but_for_what_is_translated(name, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    content = saved((SAMPLES / name).read_text("utf-8"))
    assert translate_document(content, DocumentJob(name, list, "en", "ru")) == content
    expected = done(name, language="ru")
    expected = expected if encoding == "utf-8" else expected.replace("\\u2026", "…")
    assert translate_document(content, DocumentJob(name, loud, "en", "ru")) == saved(expected)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "app.xcstrings"])
def test_the_messages_around_a_translated_one_keep_their_spelling(name):
    def one_word(lines):
        return [line.replace("Open ", "Unlock ") for line in lines]

    text = (SAMPLES / name).read_text("utf-8")
    assert done(name, translate=one_word, language="en") == text.replace("Open ", "Unlock ")


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("app.ftl", ["# The program's", ".gender = neuter", "IN { -brand }", "key = O", "min-width: 20em"]),
        ("app.ftl", ["    USAGE:\n      - ADD A NOTE\n\n    ASK", "[windows] OPTIONS\n       *[other] PREF"]),
        ("app.properties", ["CAN''T FIND {0} IN {1}", "long\\ key   A TEXT THAT GOES ON", "IT'S %d%% DONE"]),
        ("strings.xml", [">Notebook<", "A <b>FILE</b> &amp; DON\\'T", ">@string/open<", "<item>SMALL<"]),
        ("strings.xml", ['example="Ann">%1$s</xliff:g>!', '<![CDATA[READ <a href=\\"x\\">THIS</a>', "#f00"]),
        ("app.strings", ['"open" = "OPEN A \\"FILE\\""; // a button', '"HELLO, %@!\\nWELCOME";\n"alone";']),
        ("app.json", ['HELLO, {{name}}! $t(open, {\\"a\\": 1})', '["SMALL", "LARGE"]', '"width": 20']),
        ("app.arb", ['"@@locale": "de"', "Shown at the start", '"String"', "{who, select, me{I HAVE}"]),
        ("messages.json", ["Shown at the start", "HELLO, $NAME$! PAY $$5", '"example": "Ann"']),
    ],
)
def test_only_text_is_translated(name, parts):
    result = done(name)
    assert [part for part in parts if part not in result] == []


FORMS = {
    "app.ftl": r"\[(one|few|many|other)\] \S+ \$count . FILE",
    "strings.xml": r'quantity="(\w+)"',
    "app.json": r'"file_(one|few|many|other)"',
    "app.arb": r"(\w+)\{\{count",
    "app.xcstrings": r'"(\w+)" : \{\s+"stringUnit" : \{\s+"state" : "needs_review",\s+"value" : "%lld',
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    ("language", "forms"), [("ru", "one few many other"), ("ja", "other"), ("de", "one other")]
)
def test_a_plural_gets_the_target_languages_forms(name, language, forms):
    result = done(name, language=language)
    assert re.findall(FORMS[name], result) == forms.split()
    if name.endswith(".ftl"):
        assert "[0] NO FILES" in result and not any(isinstance(e, ast.Junk) for e in parse(result).body)
    else:
        assert len(ET.fromstring(result) if name.endswith(".xml") else json.loads(result)) > 2


def test_a_form_agrees_with_its_count_and_a_singular_that_is_also_for_21_shows_it():
    answers = {"%d files": "%d файлов", "1 files": "1 файл", "22 files": "22 файла", "25 files": "25 файлов"}
    result = done("strings.xml", None, lambda lines: [answers.get(line, line) for line in lines], "ru")
    assert re.findall(r'quantity="\w+">([^<]*)', result)[:3] == ["%d файл", "%d файла", "%d файлов"]
    assert ">ONE FILE<" in done("strings.xml")


def test_icus_case_for_one_count_stands_for_a_form_that_has_no_other():
    assert "=1{A DAY} other{# DAYS}} LEFT." in done("app.arb")
    assert "=1{A DAY} one{# DAYS} few{" in done("app.arb", language="ru")


def test_ordinals_have_forms_of_their_own():
    text = '{"a": "{n, selectordinal, one{first} two{second} few{third} other{later}}"}'
    assert done("a.arb", text) == '{"a": "{n, selectordinal, other{LATER}}"}'


def test_a_language_whose_forms_are_unknown_keeps_the_sources(caplog):
    assert re.findall(FORMS["strings.xml"], done("strings.xml", language="bzd")) == ["one", "other"]
    assert "bzd has no known plural forms" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "answer", "written"),
    [
        ("a.ftl", "a = Go", "[x] ab", 'a = {"["}x] ab'),
        ("a.properties", "a Go", "=ж\\ 😀", "a \\=\\u0436\\\\ \\ud83d\\ude00"),
        ("a.properties", "# é\na=Go", "ж", "# é\na=ж"),
        ("a.properties", "a=Go {0}", "l'{0}", "a=l''{0}"),
        ("a.strings", 'a = "Go %@";', '"5%" %@\\', 'a = "\\"5%%\\" %@\\\\";'),
        ("a.strings", 'a = "Go 5%";', "5% ab", 'a = "5% ab";'),
        ("a.json", '{"a": "Go"}', '"a\\', '{"a": "\\"a\\\\"}'),
        ("a.arb", '{"a": "Go {n}"}', "l'{n}", '{"a": "l’{n}"}'),
        ("messages.json", '{"a": {"message": "Go"}}', "US$ ab", '{"a": {"message": "US$$ ab"}}'),
        ("a.xml", "Go", "@l'a <& \"", "\\@l\\'a &lt;&amp; \\\""),
        ("a.xml", "<![CDATA[Go]]>", "a]]>'", "<![CDATA[a]]\\u003e\\']]>"),
        ("a.xml", '"Go "', "Ab", "Ab\\u0020"),
        ("a.xml", "Go", "5% ab 6%", "5％ ab 6％"),
        ("a.xml", "Go %s %d", "%d ab %s", "%s ab %d"),
    ],
)
def test_what_the_model_writes_is_escaped(name, text, answer, written):
    around = '<resources><string name="a">%s</string></resources>' if name == "a.xml" else "%s"
    assert done(name, around % text, lambda lines: [answer] * len(lines)) == around % written


@pytest.mark.parametrize(
    ("name", "text", "answer"),
    [
        ("a.ftl", "a = Go { $to }", "Ab"),
        ("a.json", '{"a": "Go"}', "Ab {{name}}"),
        ("a.arb", '{"a": "Go"}', "Ab {"),
        ("a.properties", "a=Go {0}", "{0} ab {"),
        ("a.ftl", "a = Go", "Ab }"),
        ("a.strings", 'a = "Go %@";', "%@ ab %@"),
    ],
)
def test_a_translation_with_other_placeholders_is_not_used(name, text, answer, caplog):
    assert done(name, text, lambda lines: [answer] * len(lines)) == text
    assert "message 'a': not filled" in caplog.text


def test_properties_in_latin_1_stay_so():
    job = DocumentJob("a.properties", answering({"Café": "Thé ж"}))
    assert translate_document(b"a=Caf\xe9", job) == b"a=Th\xe9 \\u0436"


def test_a_string_catalogue_only_gains_the_target_language():
    before, result = (SAMPLES / "app.xcstrings").read_text("utf-8"), done("app.xcstrings")
    assert json.dumps(json.loads(result), indent=2, separators=(",", " : "), ensure_ascii=False) == (
        result.replace("{\n\n    }", "{}").strip()
    )
    strings = json.loads(result)["strings"]
    german = {key: entry.get("localizations", {}).pop("de", None) for key, entry in strings.items()}
    assert german["Hello, %@!"] == {"stringUnit": {"state": "needs_review", "value": "HELLO, %@!"}}
    assert german["quit"] == {"stringUnit": {"state": "translated", "value": "Beenden"}}
    assert german["Notebook"] is german[""] is None
    assert strings["%lld files"] == json.loads(before)["strings"]["%lld files"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.ftl", "a = b\nc = {\n", r"a.ftl, line \d: not valid .ftl"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n', "a.strings, line 2: not valid"),
        ("a.strings", "bplist00", "is compiled"),
        ("a.json", '{\n"a": "b",\n}', r"a.json, line \d: not valid"),
        ("a.json", '["a"]', "not an object of messages"),
        ("a.json", '{"a":' * 5000, "nested too deeply"),
        ("a.xml", "<resources>\n<string>a & b", "a.xml, line 2: not valid XML"),
        ("a.xml", "", "a.xml, line 1: not valid XML"),
        ("a.ftl", "a = b\rc = d\r", "CR alone"),
        ("a.xml", "<LinearLayout/>", "not Android's strings"),
        ("a.xcstrings", '{"strings": []}', "a string catalogue has"),
        ("a.arb", '{"@@locale": "fr"}', "from fr, and the model translates from en"),
        (
            "a.ftl",
            "a = " + "{ $n ->\n*[other] " * 20 + "text" + "\n}" * 20,
            "a plural is longer than the limit",
        ),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_cause(name, text, cause):
    with pytest.raises(UsageError, match=cause):
        done(name, text, language="ar")


def completed(name, source, earlier, translate=loud, **more):
    return done(name, source, translate, earlier=(name, earlier.encode()), **more)


def android(*lines):
    return "\n  ".join(["<resources>", *lines]) + "\n</resources>"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "source", "earlier", "result"),
    [
        (
            "a.ftl",
            "a = One\nb = Two\n  .c = Six\n",
            "# Mine\na=Eins\nz = Alt\n",
            "# Mine\na=Eins\nb = TWO\n  .c = SIX\nz = Alt\n",
        ),
        ("a.properties", "a=One\nb=Two\nc=Six", "# Mine\nb : Zwei\nc=\n", "# Mine\nb : Zwei\nc=SIX\na=ONE\n"),
        ("a.properties", "a=One\na=Two", "# Mine\na=", "# Mine\na=TWO"),
        ("a.strings", 'a = "One";\nb = "Two";', '"a"="Eins"; // mine\n', '"a"="Eins"; // mine\nb = "TWO";\n'),
        (
            "a.xml",
            android(
                '<string name="a">One</string>',
                '<string name="b">Two</string>',
                '<string name="c" translatable="false">Six</string>',
            ),
            android('<string name="a">@string/x</string>'),
            android('<string name="a">@string/x</string>', '<string name="b">TWO</string>'),
        ),
        (
            "a.json",
            '{"a": "One", "b": {"c": "Two", "d": "Six"}, "e": {"f": "Ten"}}',
            '{\n\t"b": {\n\t\t"c": "Zwei"\n\t}\n}',
            '{\n\t"a": "ONE",\n\t"b": {\n\t\t"c": "Zwei",\n\t\t"d": "SIX"\n\t},\n\t"e": {"f": "TEN"}\n}',
        ),
        ("a.json", '{"a": {"b": "One"}}', '{"a": "Eins"}', '{"a": "Eins"}'),
        (
            "a.arb",
            '{"@@locale": "en", "a": "One", "@a": {}}',
            '{"@@locale": "de"}',
            '{"@@locale": "de","a": "ONE"}',
        ),
    ],
)
def test_an_earlier_translation_only_gains_what_it_lacks(name, source, earlier, result, newline):
    assert (
        completed(name, source, earlier.replace("\n", newline) + newline)
        == result.replace("\n", newline) + newline
    )


EMPTY = {
    "json": "{}",
    "arb": "{}",
    "xml": "<resources/>",
    "xcstrings": '{"sourceLanguage": "en", "strings": {}}',
}


@pytest.mark.parametrize("name", NAMES)
def test_a_completed_translation_needs_nothing_more(name):
    history = {}
    result = completed(name, None, EMPTY.get(name.partition(".")[2], "\n"), history=history, language="ru")
    assert "OPEN " in result
    assert completed(name, None, result, pytest.fail, history=history, language="ru") == result
    assert completed(name, None, result, pytest.fail, language="ru") == result


def test_i18next_gains_the_forms_that_a_person_has_not_written():
    earlier = '{"file_one": "файл", "file_few": "", "file_other": "файла"}'
    result = json.loads(completed("app.json", None, earlier, language="ru"))
    forms = [result[f"file_{form}"] for form in ("one", "few", "many", "other")]
    assert forms == ["файл", "{{count}} FILES", "{{count}} FILES", "файла"]


@pytest.mark.parametrize("edit", ["Zwei", "TW O"])
def test_a_changed_source_renews_a_draft_and_never_a_persons_text(edit, caplog):
    history = {}
    first = completed("a.ftl", "a = One\nb = Two\nc = Six\n", "c = Sechs\n", history=history)
    source = "a = One more\nb = Two more\nc = Six more\n"
    second = completed("a.ftl", source, first.replace("TWO", edit), history=history)
    assert second == f"c = Sechs\na = ONE MORE\nb = {edit}\n"
    assert "since a person translated these, which are left alone: c (1 in all)" in caplog.text
    caplog.clear()
    completed("a.ftl", source, second.replace("Sechs", "Noch sechs"), pytest.fail, history=history)
    assert not caplog.text


def test_without_a_history_every_text_is_a_persons():
    assert completed("a.ftl", "a = One more\n", done("a.ftl", "a = One\n")) == "a = ONE\n"


def test_a_draft_that_was_approved_in_xcode_is_a_persons():
    history, source = {}, (SAMPLES / "app.xcstrings").read_text("utf-8")
    drafted = done("app.xcstrings", source, history=history).replace(': "%lld file', ': "%lld note')
    assert "%lld NOTES" in completed("app.xcstrings", drafted, drafted, history=dict(history))
    approved = drafted.replace("needs_review", "translated")
    assert completed("app.xcstrings", approved, approved, history=history) == approved


def test_a_message_that_could_not_be_filled_is_tried_again():
    history, source = {}, "a = Go { $to }\n"
    first = done("a.ftl", source, lambda lines: ["Ab"] * len(lines), history=history)
    assert completed("a.ftl", source, first, history=history) == "a = GO { $to }\n"


@pytest.mark.parametrize(
    ("name", "entry"), [("a.strings", '"{0}" = "{0}";\n'), ("a.po", 'msgid "{0}"\nmsgstr ""\n\n')]
)
def test_the_sources_encoding_is_not_applied_to_a_translation_in_utf_8(name, entry):
    def translated(words, earlier=None):
        job = DocumentJob(name, loud, "de", "en", "cp1252", earlier=earlier)
        return translate_document("".join(map(entry.format, words)).encode("cp1252"), job)

    result = translated(["Bär", "Tür"], (name, translated(["Bär"]))).decode()
    assert re.findall('"([BT][^"]+)"', result) == ["Bär", "BÄR", "Tür", "TÜR"]
