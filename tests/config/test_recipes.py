import pytest

from nmt.config.overrides import read_overrides
from nmt.config.recipes import built_in_recipes, find_recipe, read_recipe, recipe_text
from nmt.config.schema import Config, Corpus, Download
from nmt.config.settings import Settings
from nmt.errors import UsageError

SHA = "ab" * 32


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "recipe.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recipe(path).config()

    return read


def test_scalars_are_read_by_the_type_of_their_setting(read):
    config = read(
        "seed: 010\ndescription: 12\ndata: {langs: [no, on]}\nvocab: {shared: no}\n"
        "optimizer: {learning_rate: 1e-3, decay: none, clip_norm: none, warmup: 1_000}\n"
        "training: {steps: 1e5, max_time: 1.5h}\nvalidation: {tokenize: none, every: null}\n"
    )
    assert (config.seed, config.description, config.data.langs) == (10, "12", ("no", "on"))
    assert config.vocab.shared is False
    optimizer = config.optimizer
    assert (optimizer.learning_rate, optimizer.decay, optimizer.clip_norm) == (0.001, "none", None)
    assert (optimizer.warmup, config.training.steps, config.training.max_time) == (1000, 100_000, 5400)
    assert (config.validation.tokenize, config.validation.every) == ("none", None)


CLEAN = "description: für\nmodel:\n  encoder_cell: gru\n  width: 64\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.rstrip(),
        "---\n# mine\n" + CLEAN + "training:\n",
        "Description: für\nMODEL:\n  Encoder-Cell: GRU\n  Width: '64'\n",
        '{"description": "für", "model": {"encoder_cell": "gru", "width": 64}}',
    ],
)
def test_a_recipe_reads_the_same_however_it_was_saved(read, saved):
    config = read(saved)
    assert (config.description, config.model.encoder_cell, config.model.width) == ("für", "gru", 64)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("optimizer:\n  learnig_rate: 1", r"recipe.yaml, line 2: .*learnig_rate.*`optimizer.learning_rate`"),
        ("training:\n  learning_rate: 1", "line 2: .*did you mean `optimizer.learning_rate`"),
        ("epochs: 3", "line 1: .*did you mean `training.epochs`"),
        ("optimiser: {}", "did you mean `optimizer`"),
        ("model.width: 8", "indent a setting under its section"),
        ("search: {zzz: 1}", "search has beam, length_penalty"),
        ("data:\n  train:\n    - files: a\n      wieght: 2", "line 4: .*`data.train.0.weight`"),
        ("model:\n  width: 8\n  Width: 16", "line 3: `width` is repeated.*line 2"),
        ("model: {}\nseed: 1\nmodel: {}", "line 3: `model` is repeated"),
        ("\nmodel:\n  width: 9", "line 3: model.width is '9': should be a multiple of 2"),
        ("model:\n  dropout: 0,3", "line 2: model.dropout is '0,3': should be a valid number"),
        ("model:\n  dropout: nan", "model.dropout"),
        ("model:\n  width:", "line 2: model.width is empty"),
        ("model:\n  width: [8]", "line 2: model.width cannot be a list"),
        ("model:\n  width: 10\n  heads: 4", r"line 3: heads \(4\) must divide width \(10\)"),
        ("model:\n  encoder_cell: lsmt", "'lstm', 'gru' or 'rnn'"),
        ("model: big", "line 1: model must hold `key: value` settings"),
        ("data:\n  langs: de", "line 2: data.langs needs two values"),
        ("data:\n  train: [a, b, c]", "line 2: data.train.0.files .* at most 2"),
        ("data:\n  train: {url: x, sha256: abc}", "line 2: data.train.0.files.0.sha256 is 'abc'"),
        ("data:\n  train: {url: x}", "line 2: data.train.0.files.0.sha256 is missing"),
        ("data:\n  train: https://example.invalid/a.tsv", "line 2: .*sha256"),
        ("training: {max_time: soon}", "90, 90s, 10m, 2h"),
        ("- a\n- b", "a recipe must hold `key: value` settings"),
        ("model:\n\twidth: 8", "line 2: .*spaces, not tabs"),
        ("seed: [1", "line 1: not valid YAML"),
        ("seed: 1\n---\nseed: 2", "line 2: not valid YAML"),
        ("seed: !!python/name:os.getpid ''", "line 1: YAML tags are not supported"),
        ("# nothing\n", "holds no settings"),
        ("seed:\xa01\nmodel: {}", "no-break space"),
        ("[a]: 1", "a key must be a name"),
        (b"seed: 1\ndescription: caf\xe9\n", "line 2: not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 300_000, "larger than 256 kB"),
        (BOMB, "check its aliases"),
        ("seed: &again [*again]", "check its aliases"),
        ("[" * 100_000, "nested more than 16 deep"),
    ],
    ids=["size", "bomb", "cycle", "depth"],
)
def test_a_recipe_past_the_limits_is_refused(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("written", "corpora"),
    [
        ("a.tsv", [["a.tsv"]]),
        ("[a.de, a.en]", [["a.de", "a.en"]]),
        ("{files: a.tsv}", [["a.tsv"]]),
        ("[[a.de, a.en], b.tsv]", [["a.de", "a.en"], ["b.tsv"]]),
        ("[{files: [a.de, a.en]}, [b.tsv]]", [["a.de", "a.en"], ["b.tsv"]]),
    ],
)
def test_corpora_have_shorthand_and_paths_start_at_the_recipe(read, tmp_path, written, corpora):
    expected = [Corpus(files=[str(tmp_path / name) for name in names]) for names in corpora]
    assert read(f"data:\n  train: {written}").data.train == expected


def test_two_downloads_are_one_corpus(read):
    config = read(f"data:\n  train:\n  - {{url: a, sha256: {SHA}}}\n  - {{url: b, sha256: {SHA}}}")
    assert config.data.train == [Corpus(files=[Download(url=name, sha256=SHA) for name in "ab"])]


def test_model_paths_start_at_the_recipe(read, tmp_path):
    config = read("vocab: {model: ../own.model}\ntraining: {init: base}")
    assert config.vocab.model == str(tmp_path.parent / "own.model")
    assert config.training.init == str(tmp_path / "base")


def test_resolved_settings_are_a_recipe_for_the_same_settings(read):
    config = read(
        "description: 'NULL'\ndata:\n  langs: [no, 'nUll']\n  valid: v.tsv\n"
        "  train: [{files: ['a: #ü.de', a.en], tag: '<bt>', weight: 0.5, columns: [2, 1]}]\n"
        "optimizer: {learning_rate: 1e-7, clip_norm: ~}\ntraining: {max_time: 1e20}"
    )
    assert read(recipe_text(config)) == config
    assert read(recipe_text(Config())) == Config()


@pytest.mark.parametrize("name", built_in_recipes())
def test_each_built_in_recipe_is_valid_and_described(name):
    assert read_recipe(find_recipe(name)).config().description


def test_a_built_in_recipe_is_found_beside_a_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").mkdir()
    assert find_recipe("demo") == find_recipe("Demo") == built_in_recipes()["demo"]
    with pytest.raises(UsageError, match="did you mean demo"):
        find_recipe("demoo")


def resolve(tmp_path, text, settings=None, **flags):
    (tmp_path / "r.yaml").write_text(text)
    return read_overrides(tmp_path / "r.yaml", None, settings, **flags).applied_to(Settings()).config()


def test_a_length_flag_replaces_every_limit_of_the_recipe(tmp_path):
    recipe = "training: {epochs: 3, max_time: 60, batch_tokens: 99}"
    training = resolve(tmp_path, recipe, steps=7).training
    assert (training.steps, training.epochs, training.max_time, training.batch_tokens) == (7, None, None, 99)
    training = resolve(tmp_path, recipe, steps=7, max_time="10m").training
    assert (training.steps, training.epochs, training.max_time) == (7, None, 600)


def test_train_flag_replaces_all_of_the_recipes_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    recipe = "data: {train: a, valid: b, test: c, langs: [de, en], columns: [2, 3], max_length: 50}"
    data = resolve(tmp_path, recipe, train=[["x.fr", "x.it"]]).data
    assert data.train == [Corpus(files=[str(tmp_path.parent / name) for name in ("x.fr", "x.it")])]
    assert (data.valid, data.test, data.langs, data.columns, data.max_length) == (None, None, None, None, 50)


def test_a_bad_flag_is_named_rather_than_the_recipe(tmp_path):
    with pytest.raises(UsageError, match="^--steps: training.steps is 0"):
        resolve(tmp_path, "training: {steps: 5}", steps=0)
    with pytest.raises(UsageError, match=r"^settings\['model.widht'\]: .*`model.width`"):
        resolve(tmp_path, "seed: 1", {"model.widht": 8})
