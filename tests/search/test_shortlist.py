import pytest

from nmt.alignment.word_table import WordTable
from nmt.search import shortlist
from nmt.search.hypotheses import SearchTask, Term
from nmt.storage.model_folder import WORD_TABLE_NAME
from tests.translate.helpers import PAIRS, _prepared


@pytest.fixture
def listed(monkeypatch):
    """The pieces on a sentence's list, as text, or None for all."""
    monkeypatch.setattr(shortlist, "COMMON_WORDS", 1)
    monkeypatch.setattr(shortlist, "TRANSLATIONS", 2)
    vocabulary, notes = _prepared(PAIRS)
    lists = shortlist.Shortlist(WordTable.from_bytes(notes[WORD_TABLE_NAME]), vocabulary)

    def pieces(text, prefix="", term=""):
        source, prefix, term = vocabulary.source.encode_text([text, prefix, term])
        own = lists.own(SearchTask(source, prefix, (Term(tuple(term), 0, 1),)))
        assert own is None or lists.common.isdisjoint(own)
        return own and {vocabulary.target.piece(id).lstrip("▁") for id in (*own, *lists.common)}

    return pieces


def test_a_list_has_the_sources_translations_its_own_pieces_and_all_digits(listed):
    assert listed("Hund sieht 77") >= {"dog", "sees", "Hund", "sieht", ".", *"0123456789"}
    assert listed("Hund sieht 77").isdisjoint({"woman", "street", "Frau"})


def test_a_list_has_what_is_forced(listed):
    assert listed("Hund", prefix="woman", term="street") >= {"woman", "street"}


def test_a_word_that_the_table_lacks_lifts_the_list(listed):
    assert listed("Hund sieht Zaphod") is None
