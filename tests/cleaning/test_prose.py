import textwrap

import pytest

from nmt.alignment import sentence_alignment
from tests.cleaning.helpers import SOUND, clean_files, source, target, without
from tests.data.helpers import write

BOOK = SOUND[:300]


def aligned(folder, sources, targets, wrap=lambda paragraph: paragraph):
    """Each side has paragraphs of its own."""
    files = []
    for name, sentences, size in (("book.en", sources, 5), ("book.de", targets, 7)):
        paragraphs = (wrap(" ".join(sentences[at : at + size])) for at in range(0, len(sentences), size))
        files.append(write(folder / name, "\n\n".join(paragraphs) + "\n"))
    return clean_files(folder, "--train", *files, "--align")


def side(index, pairs):
    return [pair[index] for pair in pairs]


@pytest.mark.parametrize(
    "wrap", [lambda text: text, lambda text: textwrap.fill(text, 72)], ids=["long", "wrapped"]
)
def test_paragraphs_become_sentence_pairs(tmp_path, wrap):
    assert aligned(tmp_path, side(0, BOOK), side(1, BOOK), wrap) == (BOOK, [])


def test_a_sentence_that_one_text_lacks_is_rejected_with_its_own_file_and_line(tmp_path):
    cleaned = aligned(tmp_path, side(0, without([100], BOOK)), side(1, without([12], BOOK)))
    assert cleaned.kept == without([12, 100], BOOK)
    assert [(row["file"][-7:], *list(row.values())[1:]) for row in cleaned.rejected] == [
        ("book.en", "5", "unpaired sentence", source(12), ""),
        ("book.de", "29", "unpaired sentence", "", target(100)),
    ]


def test_one_sentence_pairs_with_two_in_either_direction(tmp_path):
    sources, targets = side(0, BOOK), side(1, BOOK)
    sources[50:52] = [f"{source(51)[:-1]}, and {source(52).lower()}"]
    targets[200:202] = [f"{target(201)[:-1]}, und {target(202).lower()}"]
    kept = aligned(tmp_path, sources, targets).kept
    assert [pair for pair in kept if pair not in BOOK] == [
        (sources[50], f"{target(51)} {target(52)}"),
        (f"{source(201)} {source(202)}", targets[200]),
    ]
    assert len(kept) == len(BOOK) - 2


def test_a_preface_that_only_one_text_has_is_passed_over(tmp_path):
    assert aligned(tmp_path, side(0, SOUND[-60:] + BOOK), side(1, BOOK)).kept == BOOK


def test_nothing_is_lost_where_one_window_meets_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(sentence_alignment, "WINDOW", 80)
    monkeypatch.setattr(sentence_alignment, "LOOK_AHEAD", 20)
    assert aligned(tmp_path, side(0, BOOK), side(1, without([60, 61, 150], BOOK))).kept == without(
        [60, 61, 150], BOOK
    )
