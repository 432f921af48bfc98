"""Which stages there are, what each learns from, and its size and time. Nothing here touches a file."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from nmt.boosting.original import Original
from nmt.config import presets
from nmt.config.schema import Config
from nmt.config.settings import LENGTH_LIMITS, SHAPE, UNITS, Settings, all_values, flatten
from nmt.scoring.metrics import tokeniser_for
from nmt.storage.boost_record import ORIGINAL, BoostRecord
from nmt.storage.migrate import earlier_preset
from nmt.storage.model_folder import SUBWORDS_NAME, TARGET_SUBWORDS_NAME
from nmt.training.schedule import VALIDATIONS, Schedule, duration
from nmt.training.text_choices import size_of_text

SOURCE, TARGET = 0, 1
MONOLINGUAL_PER_PAIR, MOST_MONOLINGUAL = 30, 2_000_000  # sentences of each language
SYNTHETIC_PER_REAL = 3  # in an epoch, at most: the real pairs are weighted up to that
LENGTH_EXPONENT = 1 / 3  # eight times the pairs are trained twice as long
CONTINUED_LENGTH, CONTINUED_RATE = 0.5, 0.5  # of a stage that starts from an earlier one's weights
MOST_BEAM_LINES = 200_000  # more are translated greedily
FEWEST_PAIRS_TO_SAMPLE = 500_000  # with fewer, beam search back-translates better (Edunov et al., 2018)
# How the run was scored, and the machine's settings, hold for a student too.
SHARED_WITH_STUDENT = ("validation.metric", "validation.tokenize", "validation.lowercase", "validation.raw")
NOT_INHERITED = ("description", "validation.every", "validation.stop_at_bleu", "training.init")
TEXT_LIMITS = ("data.max_length", "data.max_ratio")
START_UP_SECONDS = 3.0
TRANSLATING = 0.6  # a line with a beam, against training on it once

Role = Literal["reverse", "forward", "student"]


class RealLines(NamedTuple):
    """Real lines of one side, which a model translates."""

    name: str
    side: int
    lines: list[str]
    is_new: bool  # not of the real pairs


@dataclass(frozen=True)
class Stage:
    name: str
    role: Role
    texts: list[RealLines]  # whose translations it trains on, beside the real pairs
    settings: dict[str, Any]  # all but its data, by dotted name
    start: str | None = None  # the stage whose weights it starts from

    @property
    def synthetic_lines(self) -> int:
        return sum(len(text.lines) for text in self.texts)

    def config(self) -> Config:
        return Settings(self.settings).config()


def most_monolingual(original: Original) -> int:
    return min(MONOLINGUAL_PER_PAIR * len(original.pairs), MOST_MONOLINGUAL)


def update_slots(config: Config) -> int:
    return config.training.batch_tokens * config.training.accumulation


def real_weight(real_pairs: float, synthetic_pairs: int) -> float:
    return round(max(synthetic_pairs / real_pairs / SYNTHETIC_PER_REAL, 1), 1)


def reverse_tokeniser(original: Original) -> str | None:
    """MeCab's tokenisers may not be installed."""
    return "char" if "mecab" in tokeniser_for(original.langs[SOURCE]) else None


def search_options(original: Original, text: RealLines) -> dict[str, Any]:
    if text.side == TARGET and len(original.pairs) >= FEWEST_PAIRS_TO_SAMPLE:
        return {"sample": True, "seed": original.config.seed}
    return {"beam": 1 if len(text.lines) > MOST_BEAM_LINES else original.config.search.beam}


def plan_stages(
    original: Original,
    monolingual: list[RealLines],
    rounds: int,
    student: Settings | None,
    is_taught: bool = False,
) -> list[Stage]:
    """`is_taught` if a teacher translates the sources."""
    real_source, real_target = (
        RealLines(name, side, list(dict.fromkeys(pair[side] for pair in original.pairs)), is_new=False)
        for side, name in enumerate(("real-source", "real-target"))
    )
    texts = monolingual or [real_source, real_target]
    if monolingual and is_taught:
        texts = [real_source, *monolingual]
    sources = [real_source, *(text for text in monolingual if text.side == SOURCE)]
    targets = [text for text in texts if text.side == TARGET]
    stages = []
    for number in range(1, rounds + 1):
        if targets and not original.reverse_tag:
            stages.append(_stage(original, "reverse", number, [*sources, *targets] if number > 1 else []))
        stages.append(_stage(original, "forward", number, texts))
    if student is not None:
        texts = [*sources, *(text for text in targets if text.is_new)]
        stages.append(Stage(f"student-{rounds}", "student", texts, _student_settings(original, student)))
    return stages


def _stage(original: Original, role: Role, number: int, texts: list[RealLines]) -> Stage:
    values, real = _inherited(original, role == "reverse"), sum(len(each.pairs) for each in original.corpora)
    slots: float = max(original.state.now.step * update_slots(original.config), original.state.tokens)
    growth = (1 + sum(len(text.lines) for text in texts) / real) ** LENGTH_EXPONENT
    goes_on_fine_tuning = bool(original.config.training.init) and role == "forward"
    start = ORIGINAL if goes_on_fine_tuning else None
    if goes_on_fine_tuning:
        slots *= growth
    else:
        values, slots = _for_new_model(original, values, slots, growth, texts)
    # Without new text, a new vocabulary and a new start have nothing to gain.
    if number > 1 or (role == "forward" and not any(text.is_new for text in texts)):
        start, slots = f"{role}-{number - 1}" if number > 1 else ORIGINAL, slots * CONTINUED_LENGTH
        values["optimizer.learning_rate"] *= CONTINUED_RATE
    if start:
        its_own = ("vocab.size", "vocab.model", "vocab.target_model", *UNITS, *SHAPE)
        values = Settings(values).without(*its_own).values | {"vocab.extend": False}
        if not goes_on_fine_tuning:
            values["training.replay"] = 0  # it would bring back the older, worse translations
    if texts:
        values["training.two_way_epochs"] = 0  # it does not go with tags
    steps = max(round(slots / update_slots(Settings(values).under("training").config())), 1)
    values |= {"training.steps": steps, "training.epochs": None}
    return Stage(f"{role}-{number}", role, texts, values, start)


def _for_new_model(
    original: Original, values: dict[str, Any], slots: float, growth: float, texts: list[RealLines]
) -> tuple[dict[str, Any], float]:
    """The run's settings, and its length in slots of a batch, fitted to a model that starts from nothing."""
    real, an_epoch = sum(len(each.pairs) for each in original.corpora), slots / original.state.now.epochs
    chosen = _preset(original, real, original.borrowed)
    if original.config.training.init:  # its settings suit a model that already knows much
        values, slots = values | chosen, _length(values | chosen, an_epoch)
    else:
        fingerprints = original.checkpoint.header.fingerprints
        chosen |= earlier_preset(fingerprints, real, original.device_type, original.reads_words)
    # Translations of the real pairs teach no new words, so only new text earns a larger model.
    pairs = real + sum(len(text.lines) for text in texts if text.is_new)
    larger, run = _preset(original, pairs, original.config.data.both_ways), all_values(original.config)
    values = values | {key: value for key, value in larger.items() if values.get(key) == chosen.get(key)}
    # If `nmt train` chose the run's length, a stage gets at least what it would choose for all the text.
    is_automatic = all(run[key] == chosen.get(key) for key in LENGTH_LIMITS)
    least = _length(larger, an_epoch * pairs / real) if is_automatic and pairs > real else 0
    return values, max(slots * growth, least)


def _length(values: dict[str, Any], an_epoch: float) -> float:
    """In slots of a batch."""
    config = Settings(values).under("training").config()
    return min(Schedule(config).steps * update_slots(config), Schedule(config).epochs * an_epoch)


def _inherited(original: Original, is_reverse: bool) -> dict[str, Any]:
    """The run's settings, without its data and its length."""
    values = _without_data(all_values(original.config))
    values = {key: value for key, value in values.items() if key not in (*NOT_INHERITED, *LENGTH_LIMITS)}
    if values["vocab.model"]:  # the model's own copies, since the user's files may be gone
        names = [SUBWORDS_NAME] if values["vocab.shared"] else [SUBWORDS_NAME, TARGET_SUBWORDS_NAME]
        paths = [str(original.model.folder.absolute() / name) for name in names]
        values |= zip(
            ("vocab.model", "vocab.target_model"), paths[::-1] if is_reverse else paths, strict=False
        )
    if is_reverse:
        values |= zip(UNITS, [values[key] for key in reversed(UNITS)], strict=True)
        values["validation.metric"] = "loss" if values["validation.metric"] == "loss" else "auto"
        values["validation.tokenize"] = reverse_tokeniser(original)
    return values


def _student_settings(original: Original, recipe: Settings) -> dict[str, Any]:
    run = all_values(original.config)
    values = {key: run[key] for key in ("seed", "speed.threads", *TEXT_LIMITS)} | _without_data(recipe.values)
    if any(corpus.tag for corpus in original.corpora):
        values["training.two_way_epochs"] = 0
    return values | {key: run[key] for key in SHARED_WITH_STUDENT}


def _without_data(values: dict[str, Any]) -> dict[str, Any]:
    """A stage's real pairs are as the run cleaned them, and its synthetic ones have their own filters."""
    kept = {key: value for key, value in values.items() if key in TEXT_LIMITS or not key.startswith("data.")}
    return kept | {"data.clean": False}


def _preset(original: Original, pairs: int, borrowed: float) -> dict[str, Any]:
    sample = [pair for corpus in original.corpora for pair in corpus.pairs]
    text = size_of_text(pairs, sample, borrowed)
    return flatten(presets.choose_settings(text, original.device_type, original.reads_words))


def plan_lines(
    original: Original, stages: Sequence[Stage], done: Collection[str], record: BoostRecord
) -> Iterator[str]:
    """The plan in words, with times that are scaled from what the original run took."""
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
            what = f"--{text.name}" if text.is_new else ("the real sources", "the real targets")[text.side]
            yield f"    with {len(text.lines):,} lines of {what}, {way} ({how})"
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
