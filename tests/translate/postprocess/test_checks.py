import pytest

from nmt.translate.postprocess.checks import WarningSummary
from tests.translate.helpers import PAIRS, best, scripted, word_for_word

LINE = "Ein Mann trägt keinen Hut im Park."


def test_a_right_translation_has_no_warning_and_the_confidence_of_its_pieces():
    found = [first for first, *_ in scripted().search([source for source, _ in PAIRS[:50]])]
    assert [each.warnings for each in found] == [{}] * 50
    assert found[0].confidence == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("name", "detail", "line", "script"),
    [
        ("unseen_characters", "北京", "Ein Mann in 北京.", word_for_word),
        ("untranslated", "keinen", LINE, lambda text: "A man carries hat in-the park."),
        ("untranslated", "Mann", LINE, lambda text: "A carries no hat in-the park."),
        ("repetition", "hat", LINE, lambda text: "A man carries no hat hat hat in-the park."),
        ("repetition", "狗", "Ein Hund.", lambda text: "一只狗狗狗。"),
        ("length", "times the expected", LINE, lambda text: "A."),
        ("length_cap", "pieces", "Hut.", lambda text: "A man and the dog " * 9),
        ("placeholder", "https://a.org", "Ein Mann sieht https://a.org im Park.", lambda text: "A man."),
    ],
)
def test_each_doubt_is_a_named_warning(name, detail, line, script):
    assert detail in best(scripted(script), line).warnings[name]


def test_a_source_that_repeats_itself_may_be_translated_so():
    assert "repetition" not in best(scripted(), "Ein Hund Hund Hund sieht den Ball.").warnings


def test_a_line_has_the_mean_confidence_of_its_sentences_and_the_warning_of_the_worst(monkeypatch):
    each = iter([0.1, 0.9])
    monkeypatch.setattr("nmt.storage.ranking.Confidence.of", lambda *_: next(each))
    found = best(scripted(), f"{LINE} {LINE}")
    assert found.confidence == pytest.approx(0.5) and found.warnings == {"low_confidence": "0.10"}


def test_low_confidence_is_a_warning():
    assert best(scripted(sureness=0.1), LINE).warnings == {"low_confidence": "0.10"}


def test_a_lost_term_is_put_back_and_is_a_warning():
    found = best(
        scripted(lambda text: "A man sees."),
        "Ein Mann sieht Xylokraxler.",
        glossary={"Xylokraxler": "gadget"},
    )
    assert "gadget" in found.text and found.warnings["term"] == "gadget"


def test_the_summary_counts_each_kind_and_names_its_first_lines(caplog):
    summary = WarningSummary()
    for line in range(3, 12):
        summary.add(line, {"untranslated": "nicht\x1b"} | ({"length": "x"} if line == 4 else {}))
    summary.log(2000)
    assert caplog.messages == [
        "a source word whose translation is missing, in 9 of 2,000 lines: "
        "line 3 ('nicht\\x1b'), 4, 5, 6, 7, ...",
        "a length far from the expected, in 1 of 2,000 lines: line 4 ('x')",
    ]
