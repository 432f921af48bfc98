import random

import pytest
from rapidfuzz.distance import Levenshtein

from nmt import MemoryMatch, UsageError
from nmt.translate import memory as memory_module
from nmt.translate.memory import TranslationMemory
from tests.translate.helpers import best, scripted

SOURCE, TARGET = "Ein Mädchen sieht 5 Bälle.", "Five balls, seen by a girl."
FILES = {
    "m.tsv": f"{SOURCE}\t{TARGET}\n{SOURCE}\tA later one.\n",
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


def test_one_sentence_of_a_line_can_come_from_the_memory(folder):
    assert scripted().translate([f"Ein Hund. {SOURCE}"], memory=[folder / "m.tsv"]) == [f"A dog. {TARGET}"]


def test_a_fuzzy_match_stands_beside_the_translation_and_is_not_used(folder):
    found = best(scripted(), "Ein Mädchen sieht 6 Bälle.", memory=folder / "m.tsv")
    assert (found.text, found.match) == ("A girl sees 6 balls.", MemoryMatch(SOURCE, TARGET, 96.2))
    assert best(scripted(), "Ein Hund.", memory=folder / "m.tsv").match is None


def test_a_memory_is_read_again_only_when_it_changes(folder, caplog):
    translator, path = scripted(), folder / "m.tsv"
    with caplog.at_level("INFO"):
        assert [translator.translate([SOURCE], memory=path) for _ in range(3)] == [[TARGET]] * 3
        path.write_text(f"{SOURCE}\tNew.\n", encoding="utf-8")
        assert translator.translate([SOURCE], memory=path) == ["New."]
    assert caplog.text.count("Memory: 1 units") == 2


def test_a_memory_of_other_languages_or_with_raw_is_refused(folder):
    with pytest.raises(UsageError, match="m.tmx lacks"):
        scripted(langs=("fr", "en")).translate([], memory=folder / "m.tmx")
    with pytest.raises(UsageError, match="--raw cannot be used with --memory"):
        scripted().translate([], memory=folder / "m.tmx", raw=True)


@pytest.mark.parametrize(
    ("words", "space"), [([f"w{n}" for n in range(300)], " "), ([chr(0x4E00 + n) for n in range(300)], "")]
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
        assert memory.closest(line).source == max(
            units, key=lambda unit: Levenshtein.normalized_similarity(line, unit)
        )
