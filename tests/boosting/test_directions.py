"""Boosting a run that has several directions, or that borrowed from a related language."""

from nmt.boosting.booster import Request, boost
from nmt.boosting.original import read_original
from nmt.cli.main import main
from nmt.storage.boost_record import BoostRecord, StageResult
from nmt.storage.card import read_card
from nmt.storage.ranking import OWN_NOTES
from nmt.training import related
from tests.boosting.helpers import PAIRS, TRAIN, UNSEEN, VALID, boost_command, train_run, whole_request
from tests.boosting.test_booster import trained_on
from tests.scoring.helpers import write

GERMAN = dict(PAIRS)
ENGLISH = {german: english for english, german in PAIRS}


def third_language(folder, pairs):
    english = write(folder / "more.en", [source for source, _ in pairs])
    return english, write(folder / "more.fr", [target[::-1].lower() for _, target in pairs])


def directions(model):
    return [str(each) for each in read_card(model).directions]


class Scripted:
    """Translates perfectly, but only into the language that it is asked for."""

    @classmethod
    def load(cls, *_, **__):
        return cls()

    def translate(self, lines, tag=None, **_):
        return [ENGLISH[line] if tag == "<2en>" else GERMAN[line.removeprefix("<2de> ")] for line in lines]


def test_a_two_way_run_is_its_own_reverse_model_and_stays_two_way(tmp_path, monkeypatch, capsys):
    run, out = train_run(tmp_path, "--both-ways"), tmp_path / "boosted"
    capsys.readouterr()
    monkeypatch.setattr("nmt.boosting.synthetic.Translator", Scripted)
    assert main(boost_command(run, out, *whole_request(run))) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:7]]
    stages = ("original", "forward-1", "student-1")
    assert rows == [[name, way] for name in stages for way in ("en-de", "de-en")]
    assert not (out / "reverse-1").exists()
    real, _, back_translated = (sorted(pairs) for _, pairs in trained_on(out / "forward-1"))
    assert real == sorted(TRAIN) and back_translated == sorted(UNSEEN[20:50])
    for name in stages:
        assert directions(out / name) == ["en to de", "de to en"]
    notes = [name for name in read_card(run).names_of(OWN_NOTES) if (run / name).exists()]
    assert any(name.startswith("2en.") for name in notes)
    assert all((out / "original" / name).read_bytes() == (run / name).read_bytes() for name in notes)


def test_a_two_way_stage_that_loses_more_one_way_than_it_gains_the_other_is_not_the_model():
    def results(is_reverse, *scores):
        return [
            StageResult(name=name, langs=("en", "de"), is_reverse=is_reverse, score=score, interval=0)
            for name, score in zip(("original", "forward-1"), scores, strict=True)
        ]

    record = BoostRecord(stages=results(False, 20, 21), other_ways=results(True, 20, 17))
    assert record.best_stage().name == record.best_translator(is_reverse=True).name == "original"
    assert record.best_translator(is_reverse=False).name == "forward-1"


def test_other_target_languages_are_kept_and_the_first_is_boosted(tmp_path):
    first = [
        write(tmp_path / f"a.{name}", [p[side] for p in TRAIN]) for side, name in enumerate(("en", "de"))
    ]
    flags = ["--train", *first, "--train", *third_language(tmp_path, UNSEEN[100:130])]
    run = train_run(tmp_path, *flags, train=None)
    original = read_original(run)
    assert [(each.langs, each.weight) for each in original.corpora] == [(("en", "de"), 1), (("en", "fr"), 1)]
    assert [each.source for each in original.valid] == [source for source, _ in VALID]
    boost(Request(run, tmp_path / "boosted", ((), [tmp_path / "mono.de"])))
    assert directions(tmp_path / "boosted/forward-1") == ["en to de", "en to fr"]
    assert read_card(tmp_path / "boosted/reverse-1").langs == ("de", "en")


def test_a_related_corpus_is_neither_translated_nor_trained_on_again(tmp_path, monkeypatch):
    monkeypatch.setattr(related, "_score", lambda result: float(result.folder.name == related.WITH))
    run = train_run(tmp_path, "--related", *third_language(tmp_path, UNSEEN[100:200]))
    assert read_original(run).config.data.related
    boost(Request(run, tmp_path / "boosted"))
    tag, real = trained_on(tmp_path / "boosted/forward-1")[0]
    assert tag is None and sorted(real) == sorted(TRAIN)
    assert [path.name for path in (tmp_path / "boosted/text").glob("real-?.tsv")] == ["real-1.tsv"]
