import json
import zipfile

import pytest

from nmt.corpus.corpora import corpora_at
from nmt.errors import UsageError
from nmt.formats.messages import write_history
from nmt.formats.reader import ReadOptions
from tests.documents.localization.test_resources import NAMES, SAMPLES, done


def saved(root, files, encoding="utf-8"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding)
    return [root / name for name in files]


def read(*paths, **options):
    (corpus,) = corpora_at(paths, ReadOptions(**options))
    text = corpus.open()
    return list(text.pairs), text.langs


def android(text):
    return f'<resources><string name="a">{text}</string></resources>'


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        (
            "app.ftl",
            ["Open a file in { -brand }", "You have { $count } days left.", "You have one day left."],
        ),
        ("app.properties", ["Can't find {0} in {1}", "A text that goes on below…"]),
        ("strings.xml", ["Open a <b>file</b> & don't wait", "Hello, %1$s!", "Large", "%d files"]),
        ("app.strings", ['Open a "file"', "Hello, %@! Welcome"]),
        ("app.json", ["Small", "{{count}} files"]),
        ("app.arb", ["No files", "I have # days left."]),
        ("messages.json", ["Open a file"]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_two_files_give_their_texts_by_key(tmp_path, name, sources, encoding):
    files = {f"en/{name}": (SAMPLES / name).read_text("utf-8"), f"de/{name}": done(name)}
    paths = saved(tmp_path, files, encoding)
    pairs, langs = read(*paths, encoding=encoding if name.endswith("json") else "utf-8")
    assert langs == ("en", "de") and set(sources) <= {source for source, _ in pairs}
    assert all(
        source != target and source.lower() == target.lower() for source, target in pairs if source != "O"
    )


def test_the_files_of_a_folder_are_one_corpus(tmp_path):
    files = {"values/strings.xml": android("One"), "values-de/strings.xml": android("Eins")}
    files |= {"values-fr/strings.xml": android("Un"), "values/dimens.xml": "<resources/>"}
    files |= {"el/a.properties": "a=Two\nb=New", "el/a_de.properties": "z=Alt\na=Zwei"}
    files |= {"b.properties": "a=Empty", "b_de.properties": "# None yet"}
    files |= {"x/en.lproj/a.strings": 'a="Six";', "x/de.lproj/a.strings": 'a="Sechs";'}
    files |= {"y/en.json": '{"a": {"b": "Ten"}}', "y/de.json": '{"a": {"b": "Zehn"}}'}
    saved(tmp_path / "app", files)
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    expected = [("Two", "Zwei"), ("One", "Eins"), ("Six", "Sechs"), ("Ten", "Zehn")], ("en", "de")
    assert read(tmp_path / "app", langs=("en", "de")) == expected
    assert read(tmp_path / "app.zip", langs=("en", "de")) == expected
    assert read(tmp_path / "app", langs=("de", "fr")) == ([("Eins", "Un")], ("de", "fr"))


def test_a_base_file_beside_an_english_one_is_in_the_source_language(tmp_path):
    saved(tmp_path, {"values/strings.xml": android("Eins"), "values-en/strings.xml": android("One")})
    assert read(tmp_path, langs=("de", "en")) == ([("Eins", "One")], ("de", "en"))


def test_a_plural_is_paired_with_a_translation_that_has_other_forms(tmp_path):
    source = "a = { $n ->\n [one] A file\n *[other] Files\n}\nb = { $n ->\n [one] A day\n *[other] Days\n}"
    target = "a = { $n ->\n [one] Файл\n [few] Файла\n *[many] Файлов\n}\nb = Дни"
    pairs, _ = read(*saved(tmp_path, {"en.ftl": source, "ru.ftl": target}))
    assert pairs == [("A file", "Файл"), ("Files", "Файлов"), ("Days", "Дни")]


def test_drafts_are_no_reference_until_a_person_has_changed_them(tmp_path):
    history, source = {}, "a = One\nb = Two\n"
    target = done("a.ftl", source, history=history).replace("TWO", "Zwei")
    paths = saved(tmp_path, {"en.ftl": source, "de.ftl": target})
    write_history(paths[1], history)
    assert read(*paths, keeps_mt=False)[0] == [("Two", "Zwei")]
    assert read(*paths, keeps_mt=True)[0] == [("One", "ONE"), ("Two", "Zwei")]


def test_a_string_catalogue_gives_any_two_of_its_languages(tmp_path):
    (path,) = saved(tmp_path, {"a.xcstrings": done("app.xcstrings")})
    assert read(path, langs=("de", "ru"), keeps_mt=False) == ([("Beenden", "Выйти")], ("de", "ru"))
    assert read(path, langs=("en", "de"), keeps_mt=False)[0] == [("Quit", "Beenden")]
    assert {("%lld files", "%lld FILES"), ("Open a file", "OPEN A FILE")} < set(
        read(path, langs=("en", "de"))[0]
    )


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("xcstrings")])
def test_one_file_of_messages_is_no_corpus(name):
    with pytest.raises(UsageError, match="holds one side; give the source's and the target's file"):
        read(SAMPLES / name)


def test_records_by_key_are_still_records(tmp_path):
    records = {f"row{n}": {"en": f"Text {n}", "de": f"Satz {n}"} for n in range(2)}
    saved(tmp_path, {"pairs_de.json": json.dumps(records), "train.arb": "نص\n", "train.en": "Text\n"})
    assert read(tmp_path, langs=("en", "de"))[0] == [("Text 0", "Satz 0"), ("Text 1", "Satz 1")]
    assert read(tmp_path / "train.en", tmp_path / "train.arb")[0] == [("Text", "نص")]
