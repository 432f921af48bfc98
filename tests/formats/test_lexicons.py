import pytest

from nmt.errors import UsageError
from tests.data.helpers import pairs_of, write

LEXICON = ";;; Model-written\ncat K AE T\nread R IY D\nread(1) R EH D\ndog D AO G # a pet\n"
ENTRIES = [("cat", "K AE T"), ("read", "R IY D"), ("read", "R EH D"), ("dog", "D AO G")]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_headword_ends_at_the_first_space(tmp_path, saved):
    assert pairs_of(write(tmp_path / "a.dict", saved(LEXICON))) == ENTRIES


def test_a_list_of_words_needs_no_suffix(tmp_path):
    pairs = [("Hund", "dog"), ("Katze", "cat"), ("Haus", "house")]
    assert pairs_of(write(tmp_path / "a.txt", "\n".join(map(" ".join, pairs)))) == pairs


def test_sentences_are_no_lexicon(tmp_path):
    with pytest.raises(UsageError, match="line 1: no tab"):
        pairs_of(write(tmp_path / "a.txt", "The dog runs.\nA cat sleeps here.\nIt rains.\n"))
