import logging
from pathlib import Path

import pytest

from nmt.config.schema import DataConfig
from nmt.corpus.corpora import corpora_at, locate, read_segments
from nmt.errors import UsageError
from nmt.formats.reader import ReadOptions
from nmt.formats.set_names import purposes_in_names
from tests.data.helpers import opened, read_with_flags, surveyed, write, zipped

FILES = {
    "news.de": "Nachricht\n",
    "news.en": "news\n",
    "news.fr": "nouvelles\n",
    "de/book.txt": "Buch\n",
    "en/book.txt": "book\n",
    "talks_German_v2.txt": "Rede\n",
    "talks_English_v2.txt": "talk\n",
    "sheet.csv": "en,de\nsheet,Blatt\n",
    "more.zip": zipped({"x.en-de.tsv": "more\tmehr\n"}),
    "french.csv": "en,fr\nyes,oui\n",
    "alone.de": "allein\n",
    "dev.de": "Probe\n",
    "dev.en": "trial\n",
    "test/pairs.csv": "de,en\nPrüfung,exam\n",
    "README.md": "About\tthis\n",
    "removed.tsv": "\ufefffile\tline\treason\tsource\ttarget\na\t1\tcopy\tsame\tsame\n",
    "runs/old/.nmt.lock": "",
    "runs/old/samples.tsv": "a\tb\n",
    "prepared/arrays.json": "{}",
    "vocab.de": "der\ndie\n",
    "vocab.en": "the\n",
    "~$sheet.xlsx": b"\0",
}


def folder_of(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, content)
    return str(tmp_path)


def test_a_folders_corpora_are_taken_in_one_direction_and_every_other_file_is_listed(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    pairs = read_with_flags("--train", folder_of(tmp_path, FILES), "--langs", "de", "en")
    assert pairs == [
        ("Buch", "book"),
        ("mehr", "more"),
        ("Nachricht", "news"),
        ("Blatt", "sheet"),
        ("Rede", "talk"),
    ]
    (listing,) = caplog.messages
    assert listing.splitlines()[1].startswith(
        "  took de/book.txt + en/book.txt, more.zip/x.en-de.tsv, news.de +"
    )
    assert sorted(listing.splitlines()[2:]) == [
        "  left, a run or a model: prepared/, runs/old/",
        "  left, hidden: ~$sheet.xlsx",
        "  left, in other languages: french.csv, news.fr",
        "  left, named as a test set (see --test): test/pairs.csv",
        "  left, named as a validation set (see --valid): dev.de, dev.en",
        "  left, not parallel text: README.md, vocab.de, vocab.en",
        "  left, pairs that cleaning rejected: removed.tsv",
        "  left, without a partner whose name differs only in the language: alone.de",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("broken.tmx", "<tmx><body>", "line 1: not valid XML"),
        ("office.csv", "de;en\nTür;door\n".encode("cp1252"), "--encoding"),
        ("office.txt", "Tür\tdoor\nHaus\thouse\n".encode("utf-16"), "--encoding"),
    ],
)
def test_a_corpus_that_cannot_be_read_stops_the_run(tmp_path, name, content, cause):
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        read_with_flags("--train", folder_of(tmp_path, FILES | {name: content}), "--langs", "de", "en")


def test_the_rejected_table_is_left_after_a_spreadsheet_has_saved_it(tmp_path):
    files = {name: FILES[name].lstrip("\ufeff").encode("utf-16") for name in ("removed.tsv", "sheet.csv")}
    assert read_with_flags("--train", folder_of(tmp_path, files), "--encoding", "utf-16") == [
        ("sheet", "Blatt")
    ]


def test_a_name_with_a_subject_is_a_set_beside_the_same_subjects_other_sets():
    names = ["news-train.de", "news-test.de", "blood-test.de"]
    assert purposes_in_names(names) == ["train", "test", "train"]


def test_the_rejected_table_is_refused_when_it_is_named_itself(tmp_path):
    path = write(tmp_path / "removed.tsv", FILES["removed.tsv"])
    with pytest.raises(UsageError, match="holds the pairs that cleaning rejected.*--columns 4 5"):
        opened(path)
    assert list(opened(path, columns=(4, 5)).pairs) == [("same", "same")]


def test_the_same_folder_gives_its_validation_and_test_sets(tmp_path):
    corpus = {"files": [folder_of(tmp_path, FILES)]}
    found = surveyed(corpus, valid=corpus, test=corpus, langs=("en", "de")).findings
    assert [(each.source, each.target) for each in found.valid + found.test] == [
        ("trial", "Probe"),
        ("exam", "Prüfung"),
    ]


@pytest.mark.parametrize(
    ("purpose", "names"),
    [
        ("train", "testament.de latest.tsv devices.csv ca-valencia.po festival.de tests/train.de"),
        ("train", "contest.de protests.de validated.tsv values.csv"),
        ("train", "blood-test-leaflets/a.de child-development.de test-results.de dev-notes.tsv"),
        ("valid", "held-out.de hold_out.tsv devel.de wmtdev2022.de devsets/a.de"),
        ("test", "wmttest2022.de florestest2021.de testa.de testsets/a.de"),
        ("valid", "val.de valid.tsv a.dev.json newsdev2021.sgm validation-00000-of-00001.parquet dev/a.de"),
        ("test", "test_2016_flickr.de tst2013.en newstest2014-deen.sgm flores.devtest MyTestSet.xlsx"),
    ],
)
def test_a_set_is_known_by_a_whole_word_of_its_name(purpose, names):
    assert {purposes_in_names([name])[0] for name in names.split()} == {purpose}


@pytest.mark.parametrize(
    "files", [{"a.de": "Ja\n", "a.en": "Yes\n"}, {"a.csv": "en,de\nYes,Ja\n", "b.csv": "en,fr\nYes,Oui\n"}]
)
def test_a_direction_that_cannot_be_told_stops_and_names_the_flag(tmp_path, files):
    with pytest.raises(UsageError, match="has text in de, en.*--langs SRC TGT"):
        read_with_flags("--train", folder_of(tmp_path, files))


def test_the_first_corpus_or_the_names_of_the_sides_tell_the_direction(tmp_path):
    first = write(tmp_path / "first.csv", "de,en\nNein,No\n")
    folder = folder_of(tmp_path / "f", {"a.en": "Yes\n", "a.de": "Ja\n", "b.tgt": "Good\n", "b.src": "Gut\n"})
    assert read_with_flags("--train", first, "--train", folder) == [
        ("Nein", "No"),
        ("Ja", "Yes"),
        ("Gut", "Good"),
    ]


def test_two_tables_named_by_language_are_not_the_sides_of_one_corpus(tmp_path):
    folder = folder_of(tmp_path, {"deu.txt": "Go.\tGeh.\n", "fra.txt": "Go.\tVa !\n"})
    assert [len(corpus.files) for corpus in locate(DataConfig(train=[{"files": [folder]}])).train] == [1, 1]


def test_a_folder_without_a_corpus_says_what_it_holds(tmp_path):
    with pytest.raises(UsageError, match="(?s)holds no corpus.*named as a test set.*test.tsv"):
        read_with_flags("--train", folder_of(tmp_path, {"test.tsv": "a\tb\n"}))


def test_a_changed_folder_is_not_taken_for_the_same_data(tmp_path):
    corpus = {"files": [folder_of(tmp_path, {"a.csv": "en,de\nYes,Ja\nNo,Nein\n"})]}
    before = surveyed(corpus)
    write(tmp_path / "b.csv", "en,de\nGood,Gut\n")
    after = surveyed(corpus)
    assert before.fingerprint != after.fingerprint and before.findings.key != after.findings.key


def test_all_of_a_folders_text_can_be_read_as_segments(tmp_path):
    folder = folder_of(tmp_path, {"test.de": "Ja\n", "dev.csv": "en,de\nNo,Nein\n", "README": "About\n"})
    assert sorted(read_segments(folder)) == ["Ja", "Nein", "No"]


def test_a_table_of_numbers_in_a_folder_is_no_corpus(tmp_path):
    write(tmp_path / "links.tsv", "".join(f"{n}\t{n + 70}\n" for n in range(9)))
    write(tmp_path / "pairs.tsv", "Ja.\tYes.\n")
    assert read_with_flags("--train", str(tmp_path)) == [("Ja.", "Yes.")]


def test_a_pair_in_the_path_tells_the_languages_of_src_and_trg(tmp_path):
    files = {
        "train.src": "Ja\n",
        "train.trg": "Yes\n",
        "dev.src": "Nein\n",
        "dev.trg": "No\n",
        "dev.id": "deu\n",
    }
    path = write(tmp_path / "a.zip", zipped({f"data/deu-eng/{name}": text for name, text in files.items()}))
    found = surveyed({"files": [path]}, valid={"files": [path]})
    assert (found.langs, found.findings.valid[0].source, found.findings.warnings) == (
        ("deu", "eng"),
        "Nein",
        [],
    )
    turned = surveyed({"files": [path]}, valid={"files": [path]}, langs=("en", "de")).findings
    assert turned.train[0].first_pair == ("Yes", "Ja")
    with pytest.raises(UsageError, match="in other languages: .*train.src"):
        read_with_flags("--train", path, "--langs", "fr", "en")


def test_the_current_folders_files_are_listed_by_their_whole_names(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.chdir(folder_of(tmp_path, {"news.de": "Ja\n", "news.en": "Yes\n"}))
    corpora_at([Path(".")], ReadOptions(langs=("de", "en")))
    assert "took news.de + news.en" in caplog.text


def test_a_base_file_whose_language_cannot_be_told_is_listed(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    files = {"app.properties": "a=Un", "app_de.properties": "a=Eins", "app_en.properties": "a=One"}
    assert read_with_flags("--train", folder_of(tmp_path, files), "--langs", "de", "en") == [("Eins", "One")]
    assert "only in the language: app.properties" in caplog.text
