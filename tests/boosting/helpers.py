"""A run on the demo grammar, small enough that a stage takes a fraction of a second."""

import json
from dataclasses import replace

from nmt.cli.main import main
from nmt.corpus import synthetic
from tests.scoring.helpers import write

PAIRS = list(synthetic.distinct_pairs(1000))
TRAIN, VALID, TEST, UNSEEN = PAIRS[:120], PAIRS[120:126], PAIRS[126:130], PAIRS[130:]
RECIPE = """\
device: cpu
vocab: {size: 420}
model: {width: 16, encoder_layers: 1, decoder_layers: 1, dropout: 0.1}
optimizer: {learning_rate: 0.03, warmup: 2, average: 0.5}
training: {steps: 4, batch_tokens: 128, copy_share: 0, phrase_share: 0, checkpoint_every: 2}
search: {beam: 1}
speed: {threads: 1}
"""
STUDENT = RECIPE.replace("width: 16", "width: 8")


def write_sides(stem, pairs):
    paths = [stem.with_suffix(suffix) for suffix in (".en", ".de")]
    for side, path in enumerate(paths):
        write(path, [pair[side] for pair in pairs])
    return list(map(str, paths))


def train_run(folder, *flags, train=TRAIN, valid=VALID):
    """Beside it are `student.yaml`, and new text in `mono.en` and `mono.de`."""
    (folder / "recipe.yaml").write_text(RECIPE)
    (folder / "student.yaml").write_text(STUDENT)
    write(folder / "mono.en", [source for source, _ in UNSEEN[:20]])
    write(folder / "mono.de", [target for _, target in UNSEEN[20:50]])
    words = ["train", folder / "recipe.yaml", "--out", folder / "run", *flags]
    for name, pairs in (("train", train), ("valid", valid), ("test", TEST)):
        words += [f"--{name}", *write_sides(folder / name, pairs)] if pairs else []
    assert main(list(map(str, words))) == 0
    return folder / "run"


def boost_command(run, out, *flags):
    return list(map(str, ["boost", run, "--out", out, *flags]))


def whole_request(run):
    mono = ["--mono-source", run.parent / "mono.en", "--mono-target", run.parent / "mono.de"]
    return [*mono, "--student", run.parent / "student.yaml"]


def record_of(folder):
    return json.loads((folder / "boost.json").read_bytes())


def with_settings(original, **sections):
    """As if the run had had these settings, given as `model={"width": 8}`."""
    config = original.config
    changed = {name: getattr(config, name).model_copy(update=values) for name, values in sections.items()}
    header = original.checkpoint.header.model_copy(update={"config": config.model_copy(update=changed)})
    return replace(original, checkpoint=replace(original.checkpoint, header=header))
