from nmt.alignment.word_table import WordTable
from nmt.alignment.word_table_learning import learn_word_table
from nmt.data.text_statistics import count_profile
from nmt.storage.model_folder import PROFILE_NAME, WORD_TABLE_NAME, notes_of
from nmt.translate.translator import languages_of
from tests.translate.helpers import PAIRS, corpus_of, scripted

RARE = [("A dog sees Zorvanek and 48213.", "Ein Hund sieht Zorvanek und 48213.")] * 5
RARE += [
    ("A dog sees Quillabrandt.", "Ein Hund sieht Kwillabrant."),
    ("A dog sees the lantern.", "Ein Hund sieht die Laterne."),
] * 3
ENGLISH_FIRST = (*((target, source.lower().capitalize()) for source, target in PAIRS[:-1]), *RARE)


def words_in(notes):
    table = WordTable.from_bytes(notes[WORD_TABLE_NAME])
    return " ".join([notes[PROFILE_NAME].decode(), *table.source_words, *table.target_words]).lower()


def test_notes_lose_rare_names_and_numbers_whenever_they_were_stored():
    corpus, vocabulary = corpus_of(ENGLISH_FIRST)
    profile, table = count_profile([corpus], vocabulary), learn_word_table([corpus], [0], vocabulary, 1)
    whole = {PROFILE_NAME: profile.model_dump_json().encode(), WORD_TABLE_NAME: table.to_bytes()}
    older = languages_of(scripted(pairs=ENGLISH_FIRST)).model
    older = type(older)(older.network, vocabulary, older.card, whole)
    for notes in (notes_of(profile, table), notes_of(older.profile(), older.word_table())):
        for private in ("zorvanek", "quillabrandt", "kwillabrant", "48213"):
            assert private in words_in(whole) and private not in words_in(notes)
        assert "berlin" in words_in(notes) and "lantern" in words_in(notes)
