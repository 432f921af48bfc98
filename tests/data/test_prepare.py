import errno
import itertools
import json
import logging
import os
import shutil

import pytest

from nmt.arrays.store import Sentences, map_sentences, writing_sentences
from nmt.config.schema import DataConfig, VocabConfig
from nmt.corpus import corpora
from nmt.data import survey
from nmt.data.prepare import prepare
from nmt.errors import UsageError
from nmt.text.subwords import Vocabulary
from tests.data.helpers import PAIRS, SMALL, demo_subwords, prepared, stored_pairs, surveyed, two_files, write

TRAIN, VALID = PAIRS[:100], PAIRS[100:105]


@pytest.fixture
def valid(tmp_path):
    return two_files(tmp_path, VALID, "valid")


@pytest.fixture
def folder(tmp_path, caplog):
    caplog.set_level(logging.INFO, "nmt")
    return tmp_path / "run" / "data"


def versions(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("shared", [True, False])
def test_the_arrays_hold_the_text_whatever_the_block_size(tmp_path, folder, valid, monkeypatch, shared):
    monkeypatch.setattr("nmt.data.first_pass.BLOCK_CHARACTERS", 700)
    data = prepared(
        folder, two_files(tmp_path, TRAIN), valid=valid, vocab=VocabConfig(size=500, shared=shared)
    )
    assert stored_pairs(data) == TRAIN
    assert (data.valid, data.test, data.vocabulary.shared) == (VALID, [], shared)
    assert data.longest[""] == data.train[0].source.lengths.max()
    assert not data.train[0].source.tokens.flags.writeable  # it is mapped
    assert json.loads((folder / "summary.json").read_text()) == data.summary.model_dump(mode="json")


@pytest.mark.parametrize("size", [65_536, 128_000])
def test_the_highest_id_of_a_large_vocabulary_is_stored(tmp_path, size):
    with writing_sentences(tmp_path / "side", size) as append:
        append(Sentences.from_rows([[size - 1, 4], []]))
    stored = map_sentences(tmp_path / "side", size)
    assert [stored[row].tolist() for row in range(len(stored))] == [[size - 1, 4], []]


def test_unfit_pairs_are_dropped_and_counted_and_the_rest_stay_aligned(tmp_path, folder, valid, caplog):
    unfit = [("", "Leer."), ("Blank.", " "), ("the " * 61, "der"), ("x" * 9000, "x"), ("the", "der " * 30)]
    pairs = [pair for both in zip(unfit, TRAIN, strict=False) for pair in both] + TRAIN[5:]
    data = prepared(folder, two_files(tmp_path, pairs), valid=valid, max_length=60, clean=False)
    assert stored_pairs(data) == TRAIN
    assert "Read 105 pairs" in caplog.text
    assert "kept 100, dropped 5 (2 empty, 2 too long, 1 length ratio)" in caplog.text
    assert "WARNING" not in caplog.text


def test_nine_of_ten_pairs_too_long_is_a_warning(tmp_path, folder, valid, caplog):
    corpus = two_files(tmp_path, [("the dog", "der Hund"), *TRAIN[:9]])
    assert stored_pairs(prepared(folder, corpus, valid=valid, max_length=4)) == [("the dog", "der Hund")]
    assert "90% of" in caplog.text and "(9 too long)" in caplog.text
    assert stored_pairs(prepared(folder, corpus, max_length=4)) == [("the dog", "der Hund")]


def test_all_pairs_too_long_in_pieces_is_an_error_that_leaves_nothing(tmp_path, folder, valid):
    corpus = two_files(tmp_path, [(f"{n}.a.b.c.d.e", "x") for n in range(10)])
    with pytest.raises(UsageError, match="10 too long .*data.max_length"):
        prepared(folder, corpus, valid=valid, max_length=4)
    assert not folder.parent.exists()


def test_the_vocabulary_shrinks_for_two_lines_and_the_log_says_so(tmp_path, folder, caplog):
    data = prepared(folder, two_files(tmp_path, PAIRS[:2]), vocab=VocabConfig(size=8000))
    assert sorted(stored_pairs(data) + data.valid) == sorted(PAIRS[:2])
    assert f"{len(data.vocabulary.source)} pieces (shrunk from 8,000" in caplog.text


def test_held_out_pairs_share_no_source_with_any_corpus(tmp_path, folder):
    again = [(f" {source.replace(' ', '  ')}", f"Anders: {target}") for source, target in TRAIN]
    data = prepared(folder, two_files(tmp_path, TRAIN), two_files(tmp_path, again, "again"))
    held = {source for source, _ in data.valid}
    assert len(held) == 5
    for index in (0, 1):
        assert {source for source, _ in stored_pairs(data, index)} == {source for source, _ in TRAIN} - held


def test_without_cleaning_validation_sentences_seen_in_training_draw_a_warning(tmp_path, folder, caplog):
    valid = two_files(tmp_path, PAIRS[98:103], "valid")
    data = prepared(folder, two_files(tmp_path, TRAIN), valid=valid, clean=False)
    assert "2 of 5 validation sources are also in the training data" in caplog.text
    assert stored_pairs(data) == TRAIN


def test_rows_with_extra_cells_draw_a_warning_with_their_line(tmp_path, folder, valid, caplog):
    table = write(tmp_path / "a.tsv", "yes\tja\nno\tnein\ncut\tin two\tentzwei\n")
    prepared(folder, {"files": [table]}, valid=valid)
    assert "a.tsv, line 3: more cells" in caplog.text and "dropped 1 (1 extra cells)" in caplog.text


def test_corpora_keep_their_weights_and_tags(tmp_path, folder, valid):
    both = two_files(tmp_path, TRAIN, weight=3), two_files(tmp_path, PAIRS[150:], "back", tag="<bt>")
    data = prepared(folder, *both, valid=valid, test={**valid, "tag": "<bt>"})
    assert [corpus.weight for corpus in data.train] == [3, 1]
    encode = data.vocabulary.source.encode
    assert [data.train[0].source[7].tolist()] == encode([TRAIN[7][0]])
    assert [data.train[1].source[7].tolist()] == encode([f"<bt> {PAIRS[157][0]}"])
    assert data.train[1].source[7][0] == len(data.vocabulary.source) - 1
    assert (data.valid[0][0], data.test[0][0]) == (VALID[0][0], f"<bt> {VALID[0][0]}")


@pytest.mark.parametrize("tag", ["<old>", "<new>"])
def test_an_old_vocabulary_is_kept_and_encodes_tags_as_translation_will(tmp_path, folder, valid, tag):
    old = demo_subwords("<old>")
    data = prepared(folder, two_files(tmp_path, TRAIN, tag=tag), valid=valid, vocabulary=Vocabulary(old, old))
    assert data.vocabulary.source is old
    assert [data.train[0].source[row].tolist() for row in range(100)] == old.encode(
        [f"{tag} {en}" for en, _ in TRAIN]
    )


def test_synthetic_data_is_labelled(folder, caplog):
    data = prepare(survey.survey(DataConfig(synthetic=50), 1), SMALL, folder)
    assert data.summary.synthetic and "from synthetic English-German" in caplog.text


def test_unchanged_files_are_neither_parsed_nor_written_again(tmp_path, folder, monkeypatch):
    corpus = two_files(tmp_path, TRAIN)
    first, before = prepared(folder, corpus), versions(folder)
    monkeypatch.setattr(corpora, "read_two_files", lambda *_: pytest.fail("the text was read again"))
    for vocabulary in (None, first.vocabulary):
        again = prepared(folder, corpus, vocabulary=vocabulary)
        assert (stored_pairs(again), again.valid, again.summary) == (
            stored_pairs(first),
            first.valid,
            first.summary,
        )
    assert versions(folder) == before


def test_an_edit_that_keeps_size_and_time_is_noticed(tmp_path, folder, valid):
    corpus = two_files(tmp_path, TRAIN)
    prepared(folder, corpus, valid=valid)
    stats = [os.stat(path) for path in corpus["files"]]
    two_files(tmp_path, TRAIN[::-1])
    for path, stat in zip(corpus["files"], stats, strict=True):
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert stored_pairs(prepared(folder, corpus, valid=valid)) == TRAIN[::-1]


def test_other_settings_rebuild_the_arrays(tmp_path, folder, valid):
    corpus = two_files(tmp_path, TRAIN)
    assert prepared(folder, corpus, valid=valid).longest[""] > 10
    assert prepared(folder, corpus, valid=valid, max_length=10).longest[""] <= 10
    data = prepared(folder, corpus, valid=valid, vocab=VocabConfig(size=400))
    assert len(data.vocabulary.source) == 400 and stored_pairs(data) == TRAIN


def test_a_file_that_changes_after_the_survey_is_an_error(tmp_path, folder):
    found = surveyed(two_files(tmp_path, TRAIN), clean=False)  # cleaning reads it only once
    two_files(tmp_path, TRAIN[::-1])
    with pytest.raises(UsageError, match="changed while it was being read"):
        prepare(found, SMALL, folder)


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_any_damaged_file_is_rebuilt(tmp_path, folder, damage):
    corpus = two_files(tmp_path, TRAIN[:30])
    prepared(folder, corpus)
    good = {path: path.read_bytes() for path in folder.iterdir()}
    for path, content in good.items():
        if path.name == "rejected.tsv":  # the user's to edit
            continue
        middle = len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        path.write_bytes(flipped if damage == "flip" else content[:middle])
        if damage == "delete":
            path.unlink()
        prepared(folder, corpus)
        assert {path: path.read_bytes() for path in folder.iterdir()} == good


def test_a_kill_or_full_disk_at_any_write_leaves_nothing_wrong_to_be_trusted(
    tmp_path, folder, valid, monkeypatch
):
    old, new = two_files(tmp_path, TRAIN[:20], "old"), two_files(tmp_path, TRAIN[20:40], "new")
    real_sync, killed = os.fsync, tmp_path / "killed"
    for moment in itertools.count():
        shutil.rmtree(killed, ignore_errors=True)
        assert stored_pairs(prepared(folder, old, valid=valid)) == TRAIN[:20]

        def sync(descriptor, left=iter(range(moment))):  # noqa: B008
            if next(left, None) is None:
                shutil.copytree(folder, killed)  # as a kill would leave it, with nothing cleaned up
                raise OSError(errno.ENOSPC, "No space left on device")
            real_sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", sync)
            try:
                prepared(folder, new, valid=valid)
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC
        corpus, expected = (new, TRAIN[20:40]) if moment // 2 % 2 else (old, TRAIN[:20])
        assert stored_pairs(prepared(killed, corpus, valid=valid)) == expected
        assert not list(killed.glob(".*"))
    assert moment > 10
