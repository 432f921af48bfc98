import pytest

from nmt.boosting import synthetic
from nmt.boosting.synthetic import SyntheticFilter, own_engine, translate_lines
from nmt.translate.translator import Translator
from tests.boosting.helpers import TRAIN, UNSEEN, VALID


@pytest.mark.parametrize("side", [0, 1])
def test_translations_that_went_wrong_are_dropped_and_sound_ones_kept(original, side):
    given = max((pair[1 - side] for pair in UNSEEN[:50]), key=len)
    wrong = ["", given, "Oh.", "A big dog a dog a dog a dog sees a cat in it."]
    pairs = [(given, text) if side else (text, given) for text in wrong]
    kept, dropped = SyntheticFilter(original).sound([*UNSEEN[:50], TRAIN[0], *pairs], side)
    assert kept == UNSEEN[:50]
    assert set(dropped.values()) == {1} and len(dropped) == 5


def test_a_teachers_translation_must_have_all_its_characters_and_placeholders(original):
    source, target = max(UNSEEN[:50], key=lambda pair: len(pair[0]))
    pairs = [(f"{source} %s", f"{target} {end}") for end in ("%s", "% S", f"%s {synthetic.UNWRITTEN}")]
    kept, dropped = SyntheticFilter(original).sound(pairs, 1, by_teacher=True)
    assert kept == pairs[:1] and dropped == {"with other placeholders": 1, "with a missing character": 1}


def test_only_the_blocks_that_are_missing_or_damaged_are_translated_again(run, tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "BLOCK_LINES", 2)
    lines, translate, asked = [source for source, _ in UNSEEN[:6]], Translator.translate, []
    whole = translate_lines(own_engine("run", run, "cpu"), lines, tmp_path)
    assert whole == Translator.load(run).translate(lines)
    monkeypatch.setattr(Translator, "translate", lambda *a, **k: asked.extend(a[1]) or translate(*a, **k))
    first, second, _ = tmp_path.iterdir()
    first.unlink()
    second.write_text('["cut')
    assert translate_lines(own_engine("run", run, "cpu"), lines, tmp_path) == whole
    assert len(asked) == 4


def test_a_back_translation_that_hits_a_validation_source_is_dropped(original):
    source, target = VALID[0]
    kept, dropped = SyntheticFilter(original).sound([(source, f"Ja, {target}")], 0)
    assert not kept and dropped == {"in the validation or test set": 1}
