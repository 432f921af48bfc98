import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import nmt
from nmt.backends.native import library as loader
from nmt.cli.main import main
from nmt.storage.model_folder import PROFILE_NAME, WORD_TABLE_NAME, write_model
from tests.model.helpers import save_model
from tests.search.helpers import learned_model, random_model, translator_of
from tests.support import FIXTURES

RUNS = ["8012cf0/cpu_recipe", "8012cf0/no_recipe"]
TERMS = {"baum": "oak tree", "rot": "crimson"}
LINES = ["hund sieht 25 baum", "rot {name} katze", "<b>blau</b> hund %s 3,5", "", "katze. Hund sieht baum"]


def assert_same_translations(found, expected):
    for ours, theirs in zip(sum(found, []), sum(expected, []), strict=True):
        assert (ours.text, ours.pieces, ours.warnings) == (theirs.text, theirs.pieces, theirs.warnings)
        assert ours.alignment == theirs.alignment
        np.testing.assert_allclose(ours.log_probabilities, theirs.log_probabilities, atol=1e-3)
        np.testing.assert_allclose(ours.attention, theirs.attention, atol=1e-4)


def natively_and_plain(monkeypatch, new_translator, lines, **options):
    native = new_translator()
    found = list(native.search(lines, attention=True, **options))
    assert native._searcher._stepped is None  # PyTorch was never asked
    monkeypatch.setenv("NMT_ISA", "none")
    return found, list(new_translator().search(lines, attention=True, **options))


@pytest.mark.parametrize("raw", [False, True])
def test_numbers_placeholders_and_terms_stay_native_and_come_out_as_with_pytorch(monkeypatch, raw):
    options = {"raw": raw, "protect": True, "glossary": TERMS, "n_best": 2}
    found, expected = natively_and_plain(
        monkeypatch, lambda: translator_of(learned_model()), LINES, **options
    )
    assert_same_translations(found, expected)
    assert "oak tree" in found[0][0].text and "{name}" in found[1][0].text


@pytest.mark.parametrize("name", RUNS)
def test_a_released_model_translates_natively_as_with_pytorch(monkeypatch, name):
    lines = json.loads((FIXTURES / name / "expected.json").read_bytes())["sources"]
    both = natively_and_plain(
        monkeypatch, lambda: nmt.Translator.load(FIXTURES / name / "run", device="cpu"), lines, n_best=3
    )
    assert_same_translations(*both)


def test_the_fast_mode_keeps_a_sure_models_words_and_what_is_protected(library):
    fast = translator_of(learned_model(), fast=True)
    assert fast.translate(["hund sieht baum", "rot katze"]) == ["dog sees tree", "red cat"]
    (text,) = fast.translate(["rot {name} 25 baum"], protect=True, glossary=TERMS)
    assert all(part in text for part in ("crimson", "{name}", "25", "oak tree"))


@pytest.mark.parametrize("flags", [["--fast"], ["--device", "cpu", "--format", "jsonl", "--n-best", "2"]])
def test_translating_imports_no_torch(tmp_path, unbroken, flags):
    (tmp_path / "terms.tsv").write_text("zwei\tKöter\n", encoding="utf-8")
    code = "import sys; sys.modules['torch'] = None; from nmt.cli.main import main; sys.exit(main())"
    words = ["translate", unbroken, "--protect", "--glossary", tmp_path / "terms.tsv"]
    done = subprocess.run(
        [sys.executable, "-c", code, *words, *flags],
        input="eins zwei 12 {cats}.\n",
        capture_output=True,
        encoding="utf-8",
        cwd=FIXTURES.parents[2],
    )
    assert done.returncode == 0, done.stderr
    assert "Köter" in done.stdout and "{cats}" in done.stdout and "PyTorch" not in done.stderr


def test_translating_without_a_glossary_or_memory_imports_no_reader_of_corpora(unbroken):
    code = "import sys; sys.modules['nmt.formats'] = None; from nmt.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "translate", unbroken, "--device", "cpu"]
    done = subprocess.run(command, input="eins\n", capture_output=True, text=True, cwd=FIXTURES.parents[2])
    assert (done.returncode, done.stdout.count("\n")) == (0, 1), done.stderr


@pytest.mark.parametrize(
    ("models", "options", "said"),
    [
        ([{"encoder_cell": "gru"}], {}, "does not cover the gru cell"),
        ([{"decoder_cell": "rnn"}], {}, "does not cover the rnn cell"),
        ([{"self_attention_layers": 1}], {}, "does not cover self-attention"),
        ([{}, {"decoder_cell": "gru"}], {}, "does not cover the gru cell"),
    ],
)
def test_what_the_engine_lacks_takes_pytorch_and_the_log_says_so_once(caplog, models, options, said):
    with caplog.at_level("INFO"):
        translator = translator_of(*(random_model(**settings) for settings in models))
        assert all(translator.translate(["hund"], **options)[0] for _ in range(2))
    (message,) = caplog.messages
    assert "with PyTorch" in message and said in message


def test_the_engine_says_nothing(caplog):
    with caplog.at_level("INFO"):
        translator_of(random_model()).translate(["hund"], no_repeat=2, coverage_penalty=0.1, prefix="dog")
        translator_of(random_model(), random_model()).translate(["hund"], sample=True, top_k=3)
    assert not caplog.messages


def test_without_the_library_a_translation_says_how_to_get_it(monkeypatch, caplog):
    monkeypatch.delenv("NMT_ISA", raising=False)
    monkeypatch.setattr(loader, "usable_sets", list)
    assert translator_of(learned_model()).translate(["rot katze"]) == ["red cat"]
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "python -m nmt.backends.native.build" in record.message


def with_weights(change):
    def damage(model, folder):
        write_model(change(model.weight_arrays()), model.vocabulary, model.card, {}, folder)

    return damage


def with_settings(**settings):
    def damage(model, folder):
        card = model.card.model_copy(update={"model": model.card.model.model_copy(update=settings)})
        save_model(replace(model, card=card), folder)

    return damage


def with_note(name, content):
    return lambda model, folder: save_model(replace(model, notes={name: content}), folder)


def changed(weights, change):
    return safetensors.numpy.save({name: np.ascontiguousarray(change(w)) for name, w in weights.items()})


DAMAGE = {
    "not safetensors": (with_weights(lambda _: b"\xff" * 99), "weights do not fit"),
    "cut short": (with_weights(lambda weights: changed(weights, np.copy)[:-4]), "weights do not fit"),
    "smaller": (with_weights(lambda weights: changed(weights, lambda w: w[:-1])), "weights do not fit"),
    "diverged": (with_weights(lambda weights: changed(weights, lambda w: w * np.nan)), "not numbers"),
    "huge": (with_settings(width=4096, encoder_layers=64, decoder_layers=64), "weights do not fit"),
    "other heads": (with_settings(heads=3), "weights do not fit"),
    "no layers": (with_settings(decoder_layers=0), "model.json is damaged"),
    "word table": (with_note(WORD_TABLE_NAME, b"nmt word table 1\n?"), "word_table.bin is damaged"),
    "profile": (with_note(PROFILE_NAME, b"{}"), "profile.json is damaged"),
}


@pytest.mark.parametrize("flags", [[], ["--fast"]])
@pytest.mark.parametrize("name", DAMAGE)
def test_a_model_that_is_wrong_under_right_checksums_gets_one_message(
    tmp_path, monkeypatch, capsys, name, flags
):
    damage, message = DAMAGE[name]
    damage(random_model(), tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"hund\n")))
    assert main(["translate", str(tmp_path), "--device", "cpu", *flags]) in (1, 2)
    out, error = capsys.readouterr()
    assert not out and message in error and error.count("\n") == 1
