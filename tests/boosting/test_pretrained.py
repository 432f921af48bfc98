import json
import os
import shutil

import pytest
import safetensors.torch
import torch

transformers = pytest.importorskip("transformers")

from nmt.boosting import pretrained  # noqa: E402
from nmt.boosting.plan import SOURCE, TARGET  # noqa: E402
from nmt.boosting.synthetic import UNWRITTEN  # noqa: E402
from nmt.boosting.teacher import open_teacher  # noqa: E402
from nmt.cli.main import main  # noqa: E402
from tests.boosting import tiny_teachers  # noqa: E402
from tests.boosting.helpers import boost_command, record_of  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("teachers"), "t5 madlad nllb m2m100 opus opus_of_groups"
    return {name: getattr(tiny_teachers, name)(folder / name) for name in names.split()}


@pytest.fixture
def opus(models, tmp_path):
    return shutil.copytree(models["opus"], tmp_path / "opus")


def translator(folder, original, side=SOURCE):
    return open_teacher(str(folder), original, True, "cpu").engines[side].load()


def change_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(
    ("family", "side", "read", "first"),
    [
        ("t5", SOURCE, "▁translate▁English▁to▁German:▁Hi.</s>", None),
        ("madlad", SOURCE, "▁<2de>▁Hi.</s>", None),
        ("madlad", TARGET, "▁<2en>▁Hi.</s>", None),
        ("nllb", SOURCE, "eng_Latn▁Hi.</s>", "deu_Latn"),
        ("nllb", TARGET, "deu_Latn▁Hi.</s>", "eng_Latn"),
        ("m2m100", SOURCE, "__en__▁Hi.</s>", "__de__"),
        ("m2m100", TARGET, "__de__▁Hi.</s>", "__en__"),
        ("opus", SOURCE, "▁Hi.</s>", None),
        ("opus_of_groups", SOURCE, ">>deu<<▁Hi.</s>", None),
        ("opus_of_groups", TARGET, ">>eng<<▁Hi.</s>", None),
    ],
)
def test_each_family_is_told_its_languages_in_its_own_way(models, original, family, side, read, first):
    translate, seen = translator(models[family], original, side), []
    generate, pieces = translate._network.generate, translate._tokeniser.convert_ids_to_tokens

    def watched(**given):
        rows = generate(**given)
        seen.extend([pieces(given["input_ids"][0].tolist()), pieces(rows[0].tolist())])
        return rows

    translate._network.generate = watched
    assert len(translate(["Hi."])) == 1
    assert "".join(seen[0]) == read and (first is None or seen[1][1] == first)


@pytest.mark.parametrize(
    ("family", "language", "code"),
    [
        ("nllb", "ar", "arb_Arab"),
        ("nllb", "hau", "hau_Latn"),
        ("nllb", "zh", "zho_Hans"),
        ("nllb", "zh-TW", "zho_Hant"),
        ("nllb", "pt-BR", "por_Latn"),
        ("nllb", "no", "nob_Latn"),
        ("nllb", "fa", "pes_Arab"),
        ("nllb", "prs", "prs_Arab"),
        ("nllb", "sr-Latn", None),
        ("nllb", "chr", None),
        ("nllb", "src", None),  # which is no Sardinian
        ("m2m100", "nso", "ns"),
        ("m2m100", "fil", "tl"),
        ("m2m100", "fur", None),
        ("madlad", "zh", "zh"),
        ("madlad", "zh-Hant", "zh_Hant"),
        ("madlad", "ca", None),
        ("t5", "deu", "de"),
        ("t5", "fr", None),
        ("opus", "nl", None),
        ("opus_of_groups", "nl", None),
    ],
)
def test_a_language_gets_the_models_own_code_or_none(models, family, language, code):
    prompt = pretrained.Pretrained(str(models[family])).languages.prompt_for(("en", language))
    assert (prompt and prompt.codes[1]) == code


@pytest.mark.parametrize("family", ["opus", "nllb", "m2m100"])
def test_a_line_goes_in_by_sentences_and_is_never_cut_short(models, original, family):
    translate = translator(models[family], original)
    tokeniser = translate._tokeniser

    def copying(input_ids, forced_bos_token_id, **_):
        """It never ends a question."""
        asks = (input_ids == tokeniser.convert_tokens_to_ids("?")).any(1, keepdim=True)
        ids = input_ids.masked_fill(asks & (input_ids == tokeniser.eos_token_id), tokeniser.pad_token_id)
        return torch.cat([torch.full_like(ids[:, :1], tokeniser.eos_token_id), ids], 1)

    translate._network.generate = copying
    paragraph = " ".join(["The dog sees a cat.", "The king sleeps."] * 5)
    lines = ["A dog.", "", paragraph, f"A dog. The {'very ' * 20}old cat.", "A cat. A dog?", "A dog. €"]
    assert translate(lines) == ["A dog.", "", paragraph, "", "", f"A dog. {UNWRITTEN}"]


def test_a_teacher_that_is_no_better_is_scored_named_and_left_out(run, models, tmp_path, capsys):
    flags = "--teacher", models["opus_of_groups"], "--mono-source", run.parent / "mono.en"
    assert main(boost_command(run, tmp_path, *flags)) == 0
    out, log = capsys.readouterr()
    assert log.index("(licence: cc-by-4.0)") < log.index("so it is left out") < log.index("Plan, ")
    assert out.splitlines()[2].startswith("teacher ") and "and was left out." in out
    assert not list(tmp_path.glob("text/*teacher*")) and record_of(tmp_path)["teacher"]["parameters"] > 1000


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def pickle_weights(folder, **more):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    torch.save(weights | more, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def test_pickled_tensors_are_read_and_code_in_the_folder_is_not_run(opus, original, tmp_path):
    code = f"import os\nos.mkdir({str(tmp_path / 'ran')!r})\n"
    (opus / "custom_generate").mkdir()
    for name in ("own.py", "custom_generate/generate.py"):
        (opus / name).write_text(code)
    change_json(opus / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokeniser", None]})
    pickle_weights(opus)
    assert len(translator(opus, original)(["A dog."])) == 1 and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: change_json(f / "config.json", auto_map={"AutoModel": "own.Model"}), "nmt runs none"),
        (lambda f: change_json(f / "config.json", model_type="bert"), "of the type bert"),
        (lambda f: change_json(f / "tokenizer_config.json", target_lang="fr"), "reads en, and writes fr"),
        (lambda f: (f / "config.json").write_text("{"), "cannot be read"),
        (lambda f: (f / "source.spm").unlink(), "cannot be read"),
        (lambda f: (f / "model.safetensors").unlink(), "has no weights"),
        (lambda f: (f / "model.safetensors").write_text("cut"), "cannot be loaded"),
        (lambda f: pickle_weights(f, trap=Trap(f.parent / "ran")), "cannot be loaded"),
    ],
)
def test_a_model_that_does_not_suit_is_refused_before_any_work(run, opus, tmp_path, capsys, damage, message):
    damage(opus)
    assert main(boost_command(run, tmp_path / "out", "--teacher", opus)) == 2
    assert message in capsys.readouterr().err and os.listdir(tmp_path) == ["opus"]


@pytest.mark.parametrize("name", ["nobody/nothing", "./no such folder"])
def test_a_name_that_cannot_be_fetched_is_explained(run, tmp_path, monkeypatch, capsys, name):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert main(boost_command(run, tmp_path / "out", "--teacher", name)) == 2
    assert "is no folder, and could not be fetched" in capsys.readouterr().err


@pytest.mark.long
def test_t5_small_is_fetched_by_name_and_translates(original):
    teacher = open_teacher("google-t5/t5-small", original, True, "cpu")
    assert teacher.record.licence == "apache-2.0" and list(teacher.engines) == [SOURCE]
    assert teacher.engines[SOURCE].load()(["The house is wonderful."]) == ["Das Haus ist wunderbar."]
