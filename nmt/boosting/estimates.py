"""The plan in words, with times that are scaled from what the original run took."""

from collections.abc import Collection, Iterator, Sequence

from nmt.boosting.original import Original
from nmt.boosting.plan import SOURCE, Stage, search_options, update_slots
from nmt.config.schema import Config
from nmt.storage.boost_record import ORIGINAL, BoostRecord
from nmt.training.schedule import VALIDATIONS, Schedule, duration

START_UP_SECONDS = 3.0
TRANSLATING = 0.6  # a line with a beam, against training on it once
TEXT_NAMES = {
    "real-source": "the real sources",
    "real-target": "the real targets",
    "mono-source": "--mono-source",
    "mono-target": "--mono-target",
}


def plan_lines(
    original: Original, stages: Sequence[Stage], done: Collection[str], record: BoostRecord
) -> Iterator[str]:
    source, target = original.langs
    yield f"Plan, from {len(original.pairs):,} real pairs:"
    total, shapes = 0.0, {ORIGINAL: original.config}
    taught = {int(each.is_reverse) for each in record.teacher_results if not record.is_left_out(each)}
    texts = {text.name: text for stage in stages for text in stage.texts if text.side in taught}
    if record.teacher and texts and not any(stage.texts and stage.name in done for stage in stages):
        lines = sum(len(text.lines) for text in texts.values())
        total = lines * record.teacher.seconds_a_line
        yield f"  teacher: up to {lines:,} lines, about {duration(total)}"
    for stage in stages:
        shapes[stage.name] = shapes[stage.start] if stage.start else stage.config()
        seconds = 0 if stage.name in done else _seconds(original, stage, shapes[stage.name])
        total += seconds
        direction = f"{target} to {source}" if stage.role == "reverse" else f"{source} to {target}"
        start = f", on from {stage.start}" if stage.start else ""
        length = Schedule(stage.config()).describe()
        time = f"about {duration(seconds)}" if seconds else "done"
        yield f"  {stage.name}: {direction}{start}, {length}, {time}"
        for text in stage.texts:
            search = search_options(original, text)
            how = "sampling" if search.get("sample") else f"beam {search['beam']}"
            how = "by the teacher, unless a stage beats it" if text.side in taught else how
            way = "translated" if text.side == SOURCE else "back-translated"
            yield f"    with {len(text.lines):,} lines of {TEXT_NAMES[text.name]}, {way} ({how})"
    if total:
        yield f"Expected time: about {duration(total)}, at the speed at which {original.folder.path} trained"


def _seconds(original: Original, stage: Stage, shape: Config) -> float:
    run, config, now = original.config, stage.config(), original.state.now
    real = sum(len(corpus.pairs) * corpus.weight for corpus in original.corpora)
    pairs_seen = now.epochs * real
    pairs_an_update = pairs_seen / now.step * update_slots(config) / update_slots(run)
    schedule = Schedule(config)
    pairs = min(schedule.steps * pairs_an_update, schedule.epochs * (real + stage.synthetic_lines))
    a_pair = now.seconds / pairs_seen * _work(shape) / _work(run)
    passes = (2 if config.training.rdrop else 1) / (2 if run.training.rdrop else 1)
    training = min(pairs * a_pair * passes, schedule.seconds)
    lines = stage.synthetic_lines + (VALIDATIONS + 1) * len(original.valid) + len(original.test)
    return START_UP_SECONDS + training + lines * a_pair * TRANSLATING


def _work(config: Config) -> int:
    """Multiplications for a token, roughly."""
    width, layers = config.model.width, 18 * config.model.encoder_layers + 16 * config.model.decoder_layers
    return width * (width * layers + config.vocab.size)
