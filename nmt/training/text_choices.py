"""Settles the settings that are `auto`: each side's units, and the metric that chooses the best model."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from nmt.config.overrides import Overrides
from nmt.config.presets import TextSize
from nmt.config.schema import Config, ValidationConfig
from nmt.config.settings import UNITS, Settings
from nmt.data.survey import Survey
from nmt.data.vocabulary import own_vocabulary
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.scoring.metrics import tokeniser_for
from nmt.scoring.texts import BLEU_ORDER, WORD_TOKENISERS
from nmt.text.subwords import Units, Vocabulary
from nmt.text.units import USUAL_SHARE, LineShape, ends_in_stops, is_unspaced, shape_of, tags_in
from nmt.text.words import TOKEN

log = logging.getLogger(__name__)

AUTOMATIC = (*UNITS, "validation.metric")
SAMPLE_PAIRS, ENOUGH_PAIRS = 3000, 30
COMMON, BYTES_PER_PIECE = 10, 3  # times in the sample; and in a word that is rarer
LONGEST_WORD = 30  # symbols in an average line; longer ones are too seldom wholly right to choose by
SHORT_SHARE = 0.75  # of the references, with too few tokens for BLEU
NATURAL_UNITS: dict[LineShape, Units] = {
    LineShape.TEXT: "subwords",
    LineShape.WORD: "characters",
    LineShape.SYMBOLS: "symbols",
}


def settled(settings: Settings) -> Settings:
    return settings.without(*(key for key in AUTOMATIC if settings.values.get(key) == "auto"))


def choose_for_text(
    found: Survey, overrides: Overrides, parent: Vocabulary | None
) -> tuple[dict[str, object], bool]:
    """Defaults in the place of the schema's, and whether the model reads words and so takes their presets.

    `parent` is the vocabulary of the model that is fine-tuned.
    """
    config = overrides.given.under("vocab", "validation").config()
    samples = _samples(found)
    shapes = _shapes(samples)
    finished = parent or own_vocabulary(config.vocab, ())
    units = _units_of(finished, overrides.given) if finished else _units_for(shapes, config, overrides)
    sources = [source for sample in samples for source, _ in sample]
    for_words = units[0] != "subwords" and not ends_in_stops(sources)
    are_words = LineShape.TEXT not in shapes or for_words and units[1] != "subwords"
    if parent and units[0] == "subwords":  # its old text is scored the same way
        are_words = False
    metric, reason = _metric_for(_references(found, samples), are_words, found.langs[1], config.validation)
    if reason and config.validation.metric == "auto":
        log.info(f"The best model is chosen by {reason} (validation.metric changes that)")
    defaults: dict[str, object] = dict(zip(AUTOMATIC, (*units, metric), strict=True))
    if units[0] != units[1]:
        defaults["vocab.shared"] = False
    if units != ("subwords", "subwords"):  # both swap and cut whole words
        defaults |= {"training.copy_share": 0.0, "training.phrase_share": 0.0, "training.ranking": False}
    if units != ("subwords", "subwords") or config.validation.raw:  # its tags are part of its text
        defaults["vocab.stand_ins"] = False
    return defaults, for_words


def size_of_text(pairs: int, sample: Sequence[Pair], borrowed: float) -> TextSize:
    """Before there is a vocabulary: a common word will be one piece, and a rare one several."""
    sample = sample[:: len(sample) // SAMPLE_PAIRS + 1]
    lengths = []
    for side in (0, 1):
        counts = Counter(token for pair in sample for token in TOKEN.findall(pair[side]))
        rare = [max(len(word.encode()) / BYTES_PER_PIECE, 1) * n for word, n in counts.items() if n < COMMON]
        lengths.append((sum(rare) + sum(n for n in counts.values() if n >= COMMON)) / max(len(sample), 1))
    return TextSize(pairs, max(lengths), len(set("".join(chain(*sample)))), borrowed)


def _samples(found: Survey) -> list[list[Pair]]:
    """Of each corpus. Where the validation set shows sentences, the corpora need not be read again."""
    examples = found.findings.valid
    valid = [(each.source, each.target) for each in examples[:: len(examples) // 200 + 1]]
    if len(valid) >= ENOUGH_PAIRS and set(_shapes([valid])) == {LineShape.TEXT}:
        return [valid]
    corpora = range(len(found.corpora.train))
    blocks = (next(filter(None, found.training_blocks(index, "sampling")), []) for index in corpora)
    size = max(SAMPLE_PAIRS // len(corpora), ENOUGH_PAIRS)
    return [block[:: len(block) // size + 1] for block in blocks if block] or [valid]


def _references(found: Survey, samples: Sequence[Sequence[Pair]]) -> list[str]:
    references = [example.target for example in found.findings.valid]
    if len(references) < ENOUGH_PAIRS:
        references += [target for sample in samples for _, target in sample]
    return [line for line in references if line]


def _shapes(samples: Sequence[Sequence[Pair]]) -> tuple[LineShape, LineShape]:
    """The source's and the target's."""
    sources, targets = ([[pair[side] for pair in sample] for sample in samples] for side in (0, 1))
    shapes = _shape_of_side(sources), _shape_of_side(targets)
    if set(shapes) != {LineShape.WORD, LineShape.TEXT}:
        return shapes
    has_word_sources = shapes[0] is LineShape.WORD
    words = list(chain(*(sources if has_word_sources else targets)))
    if sum(bool(tags_in(line)) for line in words) >= USUAL_SHARE * len(words):
        return LineShape.WORD, LineShape.WORD  # an inflected form may be several words
    # Beside sentences, a short line without spaces is a sentence too, and a word is a label.
    return shapes if has_word_sources and not is_unspaced(sources[0]) else (LineShape.TEXT, LineShape.TEXT)


def _shape_of_side(corpora: Sequence[list[str]]) -> LineShape:
    """A word list beside a corpus of sentences is more text to translate."""
    return min(map(shape_of, corpora), key=[LineShape.TEXT, LineShape.WORD, LineShape.SYMBOLS].index)


def _units_of(vocabulary: Vocabulary, given: Settings) -> tuple[Units, Units]:
    units = vocabulary.source.units, vocabulary.target.units
    for key, own in zip(UNITS, units, strict=True):
        if given.values.get(key, "auto") not in ("auto", own):
            raise UsageError(
                f"{given.origins[key]}: {key} is {given.values[key]}, "
                f"but the vocabulary of --init or vocab.model has {own}"
            )
    return units


def _units_for(shapes: Sequence[LineShape], config: Config, overrides: Overrides) -> tuple[Units, Units]:
    asked = config.vocab.source_units, config.vocab.target_units
    source, target = (
        NATURAL_UNITS[shape] if wish == "auto" else wish for shape, wish in zip(shapes, asked, strict=True)
    )
    if source == target == "subwords":
        return source, target
    described = (
        f"both sides as {source}" if source == target else f"the source as {source}, the target as {target}"
    )
    if set(asked) == {"auto"} and (key := _asks_for_subwords(overrides, source != target)):
        log.warning(
            f"this text is best read with {described}, but {key} asks for subwords. "
            f"Leave it out, or give --set {UNITS[0]}={source} --set {UNITS[1]}={target}"
        )
        return "subwords", "subwords"
    log.info(f"Reading {described} ({UNITS[0]} and {UNITS[1]} change that)")
    return source, target


def _asks_for_subwords(overrides: Overrides, units_differ: bool) -> str | None:
    """A setting of the user's own that the chosen units would undo. A built-in recipe is for any text."""
    own = overrides.flags if overrides.built_in else overrides.given
    asked = own.only("vocab.size", "vocab.dropout", "vocab.shared", "training.two_way_epochs").config()
    wishes = {
        "vocab.size": "vocab.size" in own.values,
        "vocab.dropout": asked.vocab.dropout,
        "vocab.shared": units_differ and "vocab.shared" in own.values and asked.vocab.shared,
        "training.two_way_epochs": units_differ and asked.training.two_way_epochs,
    }
    return next((key for key, is_wished in wishes.items() if is_wished), None)


def _metric_for(
    references: Sequence[str], are_words: bool, language: str, validation: ValidationConfig
) -> tuple[str, str]:
    """With the reason, unless it is BLEU."""
    if are_words and fmean(len(line.split()) for line in references) <= LONGEST_WORD:
        return "accuracy", "accuracy, since the text is words"
    tokeniser = validation.tokenize or tokeniser_for(language)
    if tokeniser not in (*WORD_TOKENISERS, "none"):
        return "bleu", ""
    if is_unspaced(references):
        return "chrf", "chrF, since BLEU cannot find the words of a script without spaces"
    tokens = (len(line.split() if tokeniser == "none" else TOKEN.findall(line)) for line in references)
    if sum(count < BLEU_ORDER for count in tokens) > SHORT_SHARE * len(references):
        return "chrf", "chrF, since the validation lines are too short for BLEU"
    return "bleu", ""
