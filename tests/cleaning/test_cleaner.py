import random
import unicodedata

import pytest

from tests.cleaning.helpers import (
    FINNISH,
    RUSSIAN,
    SOUND,
    changed,
    clean,
    clean_files,
    slipped,
    source,
    target,
    without,
)
from tests.data.helpers import two_files, write

LINES = (20, 170, 333, 590)


def test_a_sound_corpus_comes_out_as_it_went_in(tmp_path):
    assert clean(tmp_path, SOUND) == (SOUND, [])


@pytest.mark.parametrize(
    ("reason", "damage"),
    [
        ("untranslated", lambda line: (source(line), source(line))),
        ("untranslated", lambda line: (target(line), target(line))),
        ("untranslated", lambda line: (source(line), source(line - 7))),
        ("third language", lambda line: (source(line), FINNISH[LINES.index(line)])),
        ("third language", lambda line: (RUSSIAN[line % 3], target(line))),
        ("misaligned", lambda line: (source(line), target(line - 7))),
        ("duplicate", lambda line: SOUND[0]),
        ("empty side", lambda line: (source(line), "")),
        ("empty side", lambda line: (source(line), "<p> </p>")),
        ("broken encoding", lambda line: (source(line), f"{target(line)} Sch\ufffdn.")),
    ],
)
def test_a_fault_is_removed_with_its_line_and_reason(tmp_path, reason, damage):
    cleaned = clean(tmp_path, changed({line: damage(line) for line in LINES}))
    assert cleaned.reasons == dict.fromkeys(LINES, reason)
    assert cleaned.kept == without(LINES)


@pytest.mark.parametrize(
    ("mend", "damage"),
    [
        ("swapped", lambda line: (target(line), source(line))),
        ("markup", lambda line: (f"<i>{source(line)}</i>", f'<p class="a">{target(line)}<br/></p>')),
        ("markup", lambda line: (source(line).replace(" ", "&#32;"), target(line))),
    ],
)
def test_what_is_certain_is_mended_and_counted_apart(tmp_path, capsys, mend, damage):
    assert clean(tmp_path, changed({line: damage(line) for line in LINES})) == (SOUND, [])
    table = capsys.readouterr().out.splitlines()
    assert table[1].split()[:6] == ["mended:", mend, "4", "0.7%", "line", "20:"]
    assert table[2:] == ["Kept 600 of 600, with 4 mended; removed 0."]


@pytest.mark.parametrize(("usual", "other"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_the_corpus_own_unicode_form_wins(tmp_path, usual, other):
    def written(form, pairs):
        return [(left, unicodedata.normalize(form, right)) for left, right in pairs]

    mixed = written(other, SOUND[:100]) + written(usual, SOUND[100:])
    assert mixed != written(usual, SOUND)
    assert clean(tmp_path, mixed).kept == written(usual, SOUND)


@pytest.mark.parametrize(("first", "last", "by"), [(200, 260, 1), (200, 212, 2), (1, 600, 1), (100, 600, 45)])
def test_a_shifted_block_is_put_back(tmp_path, first, last, by):
    cleaned = clean(tmp_path, slipped(first, last, by))
    assert cleaned.kept == without(range(first, first + by))
    assert set(cleaned.reasons.values()) == {"misaligned"}


def test_a_third_of_the_corpus_may_be_swapped(tmp_path):
    assert (
        clean(tmp_path, [pair[::-1] if at % 3 == 0 else pair for at, pair in enumerate(SOUND)]).kept == SOUND
    )


def test_the_first_corpus_sets_the_direction_of_a_larger_one(tmp_path):
    first = write(tmp_path / "one.tsv", "".join(f"{left}\t{right}\n" for left, right in SOUND[:200]))
    second = write(tmp_path / "two.tsv", "".join(f"{right}\t{left}\n" for left, right in SOUND[200:]))
    assert clean_files(tmp_path, "--train", first, "--train", second).kept == SOUND


def test_names_numbers_and_placeholders_are_no_faults(tmp_path):
    pairs = changed(
        {5: ("Linux", "Linux"), 50: ("1984", "1984"), 99: (f"<file> {source(99)}", f"<file> {target(99)}")}
    )
    assert clean(tmp_path, pairs).kept == pairs


def test_a_copy_is_no_fault_where_both_sides_are_one_language(tmp_path):
    corrected = [(left.replace("the", "teh") if at % 2 else left, left) for at, (left, _) in enumerate(SOUND)]
    assert clean(tmp_path, corrected).kept == corrected


def with_a_sign_for_each_target_word():
    words = sorted({word for _, right in SOUND for word in right.lower().rstrip(".").split()})
    signs = {word: chr(0x4E00 + 7 * at) for at, word in enumerate(words)}
    return [
        (left, "".join(map(signs.get, right.lower().rstrip(".").split())) + "。") for left, right in SOUND
    ]


def test_a_script_without_spaces_is_judged_by_its_characters(tmp_path):
    pairs = with_a_sign_for_each_target_word()
    damaged = changed({20: (pairs[19][0], pairs[12][1]), 170: pairs[169][::-1]}, pairs)
    assert clean(tmp_path, damaged).kept == without([20], pairs)


def test_a_few_long_foreign_lines_do_not_outweigh_many_short_ones(tmp_path):
    pairs, words = with_a_sign_for_each_target_word(), " ".join(FINNISH).split()
    foreign = {
        line: (source(line), " ".join(random.Random(line).sample(words, 30))) for line in range(10, 600, 25)
    }
    assert clean(tmp_path, changed(foreign, pairs)).reasons == dict.fromkeys(foreign, "third language")


def test_excluded_sentences_match_on_either_side_in_any_case_and_tokenisation(tmp_path):
    sources = write(tmp_path / "test.en", source(3).lower().replace(".", " .") + "\n")
    table = write(tmp_path / "test.tsv", f"en\tde\nsomething else\t{target(8)}\n")
    cleaned = clean(tmp_path, SOUND, "--exclude", sources, "--exclude", table)
    assert cleaned.reasons == {3: "excluded", 8: "excluded"}
    assert cleaned.kept == without([3, 8])


def test_a_duplicate_in_a_later_corpus_is_the_one_that_goes(tmp_path):
    first, second = two_files(tmp_path, SOUND)["files"], two_files(tmp_path, SOUND[7:8], "more")["files"]
    (row,) = clean_files(tmp_path, "--train", *first, "--train", *second).rejected
    assert ("more.en" in row["file"], row["line"], row["reason"]) == (True, "1", "duplicate")


def test_too_few_pairs_to_learn_from_are_kept_and_that_is_said(tmp_path, capsys):
    assert clean(tmp_path, SOUND[:30]).kept == SOUND[:30]
    assert "fewer than 200 distinct pairs" in capsys.readouterr().err


def test_a_corpus_that_is_wrong_throughout_is_not_passed_in_silence(tmp_path, capsys):
    clean(tmp_path, list(zip((left for left, _ in SOUND), sorted(right for _, right in SOUND), strict=True)))
    assert "the sides fit no better than random lines would" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(6))
def test_a_small_corpus_whose_words_show_little_loses_no_sound_pair(tmp_path, seed):
    rng = random.Random(seed)

    def line(letters, words):
        return " ".join("".join(rng.choices(letters, k=rng.randint(3, 7))) for _ in range(words)) + "."

    lengths = [rng.randint(5, 25) for _ in range(220)]
    pairs = [(line("aeiklmnst", n), line("ouwbdgrhy", round(n * rng.uniform(0.6, 1.4)))) for n in lengths]
    assert clean(tmp_path, pairs).kept == pairs
