import random

import pytest
from rapidfuzz.distance import Levenshtein

from nmt import MemoryMatch, UsageError
from nmt.translate.memory import units as memory_module
from nmt.translate.memory.units import TranslationMemory
from tests.translate.helpers import best, scripted

SOURCE, TARGET = "Ein Mädchen sieht 5 Bälle.", "Five balls, seen by a girl."
FILES = {
    "m.tsv": f"{SOURCE}\tAn earlier one.\n{SOURCE}\t{TARGET}\n",
    "m.csv": f'English,German\n"{TARGET}",{SOURCE}\n',
    "m.jsonl": f'{{"translation": {{"en": "{TARGET}", "de": "{SOURCE}"}}}}\n',
    "m.tmx": f'<tmx><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>{TARGET}</seg></tuv>'
    f'<tuv xml:lang="de-AT"><seg>{SOURCE}</seg></tuv></tu></body></tmx>',
    "m.de": SOURCE,
    "m.en": TARGET,
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("name", FILES)
def test_an_exact_match_after_normalising_is_the_answer(folder, name):
    translator = scripted()
    found = best(translator, " Ein Ma\u0308d\xadchen\xa0sieht  5 Bälle.", memory=folder / name)
    assert (found.text, found.match, translator.read) == (f" {TARGET}", MemoryMatch(SOURCE, TARGET, 100), [])
    assert found.origin == "memory"


def test_one_sentence_of_a_line_can_come_from_the_memory(folder):
    assert scripted().translate([f"Ein Hund. {SOURCE}"], memory=[folder / "m.tsv"]) == [f"A dog. {TARGET}"]


def test_a_near_match_stands_beside_the_translation(folder):
    found = best(scripted(), "Ein Mädchen sieht 6 Bälle.", memory=folder / "m.tsv")
    assert found.match == MemoryMatch(SOURCE, TARGET, 96.2)
    assert best(scripted(), "Ein Hund.", memory=folder / "m.tsv").match is None


def tmx(path, *units):
    """Each is a target of `SOURCE`, and its unit's attributes."""
    unit = '<tu {1}><tuv xml:lang="de"><seg>{2}</seg></tuv><tuv xml:lang="en"><seg>{0}</seg></tuv></tu>'
    body = "".join(unit.format(*each, SOURCE) for each in units)
    path.write_text(f'<tmx><header srclang="de"/><body>{body}</body></tmx>', encoding="utf-8")
    return path


OLD, NEW = ("Old.", 'creationdate="20200101T000000Z"'), ("New.", 'creationdate="20240101T000000Z"')
EDITED = ("Edited.", 'creationdate="20190101T000000Z" changedate="20250101T000000Z"')
MACHINE, UNDATED = ("Machine.", 'creationid="MT!" creationdate="20260101T000000Z"'), ("Undated.", "")


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ([[NEW, OLD]], "New."),
        ([[OLD, NEW, MACHINE]], "New."),
        ([[EDITED, NEW]], "Edited."),
        ([[OLD], [NEW]], "New."),
        ([[NEW], [OLD]], "New."),
        ([[UNDATED], [NEW]], "Undated."),
        ([[OLD], [UNDATED]], "Old."),
    ],
)
def test_the_newest_human_unit_wins_and_else_the_first_file(tmp_path, files, wanted):
    paths = [tmx(tmp_path / f"{number}.tmx", *units) for number, units in enumerate(files)]
    assert scripted().translate([SOURCE], memory=paths) == [wanted]


def test_a_correction_wins_unless_the_memory_is_known_to_be_newer(tmp_path, folder):
    corrections = tmx(tmp_path / "corrections.tmx", NEW)
    memories = folder / "m.tsv", tmx(tmp_path / "old.tmx", OLD), tmx(tmp_path / "edited.tmx", EDITED)
    found = [best(scripted(), SOURCE, memory=each, corrections=corrections) for each in memories]
    wanted = [("New.", "correction"), ("New.", "correction"), ("Edited.", "memory")]
    assert [(each.text, each.origin) for each in found] == wanted


def test_corrections_may_be_missing_or_of_other_languages(tmp_path):
    path, plain = tmp_path / "corrections.tmx", ["A girl sees 5 balls."]
    assert scripted().translate([SOURCE], corrections=path) == plain
    assert scripted(langs=("de", "fr")).translate([SOURCE], corrections=tmx(path, NEW)) == plain


def test_a_change_to_either_file_of_a_pair_or_in_a_folder_is_seen(folder):
    translator, inner = scripted(), folder / "memories"
    inner.mkdir()
    for memory, file in (folder / "m.de", folder / "m.en"), (inner, inner / "train.tmx"):
        for target in "One.", "Another.":
            tmx(file, (target, "")) if memory == inner else file.write_text(target)
            assert translator.translate([SOURCE], memory=memory) == [target]


def test_a_memory_is_read_again_only_when_it_changes(folder, caplog):
    translator, path = scripted(), folder / "m.tsv"
    with caplog.at_level("INFO"):
        assert [translator.translate([SOURCE], memory=path) for _ in range(3)] == [[TARGET]] * 3
        path.write_text(f"{SOURCE}\tNew.\n", encoding="utf-8")
        assert translator.translate([SOURCE], memory=path) == ["New."]
    assert caplog.text.count("Memory: ") == 2


def test_a_memory_of_other_languages_or_with_raw_is_refused(folder):
    with pytest.raises(UsageError, match="m.tmx lacks"):
        scripted(langs=("fr", "en")).translate([], memory=folder / "m.tmx")
    with pytest.raises(UsageError, match="--raw cannot be used with --memory"):
        scripted().translate([], memory=folder / "m.tmx", raw=True)


@pytest.mark.parametrize(
    ("words", "space"),
    [
        ([f"w{chr(97 + n // 20)}{chr(97 + n % 20)}" for n in range(300)], " "),
        ([chr(0x4E00 + n) for n in range(300)], ""),
    ],
)
def test_the_index_finds_what_comparing_with_every_unit_does(monkeypatch, words, space):
    monkeypatch.setattr(memory_module, "BLOCK", 700)
    monkeypatch.setattr(memory_module, "MOST_POSTINGS", 200)
    rng = random.Random(0)
    rows = [rng.choices(words, k=10) for _ in range(2000)]
    units = {space.join(row): "x" for row in rows}
    memory = TranslationMemory(units)
    for row in rng.sample(rows, 30):
        line = space.join([*row[:3], rng.choice(words), *row[5:]])
        assert memory.closest(line, 0.5).source == max(
            units, key=lambda unit: Levenshtein.normalized_similarity(line, unit)
        )
