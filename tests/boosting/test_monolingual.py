import textwrap
import unicodedata

import pytest

from nmt.boosting.monolingual import MonolingualReader
from nmt.boosting.original import read_original
from nmt.errors import UsageError
from tests.boosting.helpers import TEST, TRAIN, UNSEEN, VALID, train_run
from tests.scoring.helpers import write

GERMAN = [target for _, target in UNSEEN[:40]]
ENGLISH = [source for source, _ in UNSEEN[:40]]
GREEK = "Ο σκύλος βλέπει μια μικρή γάτα στον κήπο."


@pytest.fixture
def read(original, tmp_path):
    def read(lines, most=1000, side=1, run=original):
        write(tmp_path / "text.txt", lines)
        reader = MonolingualReader(run, side)
        return reader.read([tmp_path / "text.txt"], "utf-8", most), reader.dropped

    return read


@pytest.mark.parametrize("lines", [[" ".join(GERMAN)], textwrap.wrap(" ".join(GERMAN), 70)])
def test_paragraphs_become_sentences_even_when_wrapped(read, lines):
    assert sorted(read(lines)[0]) == sorted(GERMAN)


def test_what_cannot_teach_is_dropped_and_counted(read):
    faulty = [
        GERMAN[0].upper(),
        TRAIN[0][1],
        ENGLISH[0],
        GREEK,
        "12 345",
        "Der B\ufffdr.",
        "Hund " * 99,
    ]
    kept, dropped = read([*GERMAN, "", *faulty])
    assert sorted(kept) == sorted(GERMAN)
    assert dropped == {
        "duplicates": 1,
        "in the training text": 1,
        "in another language": 2,
        "without a letter": 1,
        "with a broken encoding": 1,
        "too long": 1,
    }


def test_no_validation_or_test_sentence_gets_through_in_any_spelling(read):
    hidden = f"{GERMAN[0]} {VALID[0][1]} {GERMAN[1]}"
    disguised = [TEST[0][1].lower().rstrip(".?"), f"<p>{unicodedata.normalize('NFD', VALID[1][1])}</p>"]
    kept, dropped = read([hidden, *disguised])
    assert sorted(kept) == sorted(GERMAN[:2]) and dropped == {"in the validation or test set": 3}


def test_text_is_brought_into_the_form_of_the_runs_own(read):
    lines = [f"<b>{unicodedata.normalize('NFD', line)}</b>".replace(" ", "\u00a0 ") for line in GERMAN]
    assert sorted(read(lines)[0]) == sorted(GERMAN)


def test_too_much_text_gives_the_same_sample_in_any_order(read):
    kept, dropped = read(GERMAN, most=10)
    assert len(kept) == 10 and dropped.total() == 30
    assert read(GERMAN[::-1], most=10)[0] == kept


def test_text_in_the_other_language_is_refused_with_the_right_flag(read):
    with pytest.raises(UsageError, match=r"--mono-target .*text.txt: 40 of 40 .* goes with --mono-source"):
        read(ENGLISH)
    assert sorted(read(ENGLISH, side=0)[0]) == sorted(ENGLISH)


def test_a_file_with_nothing_new_is_refused(read):
    with pytest.raises(UsageError, match=r"holds no new sentence in de \(dropped 6 in the validation"):
        read([target for _, target in VALID])


def test_text_on_another_subject_vouches_for_its_own_words(read):
    stranger = "Government experts quickly justify budgets."
    relatives = [f"{line[:-1]} {word}." for line in ENGLISH for word in stranger[:-1].lower().split()]
    assert stranger not in read([*ENGLISH, stranger], side=0)[0]
    kept, _ = read([*relatives, stranger, GREEK, *GERMAN[:5]], side=0)
    assert stranger in kept and not {GREEK, *GERMAN}.intersection(kept)


@pytest.mark.slow
def test_a_list_of_words_is_neither_joined_nor_split(read, tmp_path):
    words = [f"{a}{b}{c}{d}" for a in "bdkl" for b in "aeiu" for c in "mnrs" for d in "aeo"]
    pairs = [(word, f"{word}n") for word in words]
    run = read_original(train_run(tmp_path, train=pairs[:120], valid=pairs[120:130]))
    assert sorted(read(words[130:], side=0, run=run)[0]) == words[130:]
