import json

import pytest

from tests.documents.localization.test_resources import NAMES, SAMPLES, done, loud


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
