"""What a run takes from the model of `--init`, its parent: the vocabulary, the weights and the old text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nmt.config.schema import Config
from nmt.corpus.direction import check_against_the_model
from nmt.data.extension import ExtendedSubwords, extend, missing_characters
from nmt.data.replay import OldText
from nmt.data.survey import Survey
from nmt.data.vocabulary import sample_pairs
from nmt.formats.reader import Pair
from nmt.phrases.private_words import without_private_words
from nmt.storage.card import read_card
from nmt.storage.model_folder import TrainedModel, load_model
from nmt.text.languages import any_language_of, closeness
from nmt.text.subwords import Subwords, Vocabulary
from nmt.training.fine_tuning.parent_text import NoText, read_parent_text, reads_alike

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)

SAMPLE_CHARACTERS = 2_000_000
LEAST_VALID = 100  # pairs
FEW_PAIRS, SHOWN_PAIRS = 1000, 4500  # so few are trained gently, until about so many have been shown
ONLY_THE_LAST = 10_000  # updates between validations
SECONDS_A_CORRECTION = 0.2
# A vocabulary fits a side badly if it lacks this share of its characters, or new merges save this share.
MISSING_SHARE, SAVED_SHARE = 0.02, 0.2


@dataclass
class Parent:
    model: TrainedModel
    old_text: OldText | None  # only of the same languages
    why_no_text: str
    is_other_language: bool
    extensions: list[ExtendedSubwords | None]  # shared, or each side's; None where the old one fits
    misfit: str  # in words

    def presets(self, found: Survey) -> dict[str, object]:
        """What replaces the settings that a new model would get, by dotted name."""
        chosen: dict[str, object] = {}
        if found.holds_nothing_out:
            chosen["validation.every"] = ONLY_THE_LAST  # the old text would choose the least changed
            chosen["training.max_time"] = max(found.pairs, 100) * SECONDS_A_CORRECTION
        if self.is_other_language:
            return chosen
        chosen["optimizer.learning_rate"] = 1e-3
        if not (self.old_text and self.old_text.pairs):
            return chosen
        own = self.model.card.model  # more dropout than it is used to costs both old skill and new
        chosen |= {"model.dropout": own.dropout, "model.word_dropout": own.word_dropout}
        if found.pairs <= FEW_PAIRS:
            epochs = min(max(SHOWN_PAIRS // max(found.pairs, 1), 15), 100)
            chosen |= {"optimizer.learning_rate": 4e-4, "training.replay": 5, "training.epochs": epochs}
            if len(found.findings.valid) < LEAST_VALID:
                chosen["validation.every"] = ONLY_THE_LAST  # a choice would be by chance
        return chosen

    def vocabulary(self, config: Config) -> Vocabulary:
        sides = [side.subwords for side in self._sides(config)]
        return Vocabulary(sides[0], sides[-1])

    def weights(self, config: Config) -> dict[str, "Tensor"]:
        """A new piece starts as the mean of the pieces that spelled it."""
        import torch

        sides, weights = self._sides(config), self.model.network.weights()
        tables = {"source_embedding.weight": 0, "target_embedding.weight": -1, "untied_weight": -1}
        for name in tables.keys() & weights.keys():
            weights[name] = torch.stack([weights[name][ids].mean(0) for ids in sides[tables[name]].spellings])
        return weights

    def announce(self, config: Config, found: Survey) -> None:
        path, sides = config.training.init, zip(self._sides(config), self.model.vocabulary, strict=False)
        if added := sum(len(new.subwords) - len(old) for new, old in sides):
            log.info(
                f"Fine-tuning {path}, whose vocabulary fits the new text badly ({self.misfit}) and gets "
                f"{added:,} new pieces; --set vocab.extend=false keeps it, as an ensemble of the two needs"
            )
        else:
            log.info("Fine-tuning %s, with its vocabulary and shape", path)
            if self.misfit:
                log.info(f"vocab.extend is false, though the vocabulary fits the text badly ({self.misfit})")
        if not self.old_text:
            log.warning(
                f"what {path} has learned may be lost: none of its text can be mixed in or scored, "
                f"since {self.why_no_text}"
            )
        elif not self.old_text.pairs:
            log.info("The new data holds all of that run's sources, so nothing old is mixed in")
        if self.old_text and not self.old_text.valid:
            log.warning("the old validation score cannot be shown, since the new data holds all of that set")
        if (valid := len(found.findings.valid)) < LEAST_VALID and not found.holds_nothing_out:
            log.warning(
                f"the validation set has only {valid} {'pair' if valid == 1 else 'pairs'}, too few to "
                f"choose the best model by or to trust its score; give --valid with at least {LEAST_VALID}"
            )

    def _sides(self, config: Config) -> list[ExtendedSubwords]:
        return [
            new if new and config.vocab.extend else ExtendedSubwords(old, [[id] for id in range(len(old))])
            for new, old in zip(self.extensions, self.model.vocabulary, strict=False)
        ]


def study_parent(path: str, found: Survey) -> Parent:
    """Compares the model with the new text."""
    card = read_card(path)  # the wrong languages fail before torch is imported
    langs = card.langs_for(found.corpora.train[0].tag) if card.directions else card.langs
    check_against_the_model(found.corpora.train[0], found.langs, langs)
    model, sample = load_model(path), sample_pairs(found)
    sample = sample[:: sum(len(source) + len(target) for source, target in sample) // SAMPLE_CHARACTERS + 1]
    text = None
    names = zip(langs, found.langs, strict=True)  # one such as `src` tells nothing
    named = [bool(closeness(*both)) if all(map(any_language_of, both)) else None for both in names]
    same = False if False in named else all(named) or None  # None while the names cannot tell
    why = f"it translates {langs[0]} to {langs[1]}, and the new data is {found.langs[0]} to {found.langs[1]}"
    if same is not False:
        try:
            text = read_parent_text(path, model.vocabulary, found)
        except NoText as error:
            why = str(error)
    if text and same is None:
        same = all(named[side] or reads_alike(text, sample, side, model.vocabulary[side]) for side in (0, 1))
        why = "the new text seems to be in other languages"
        if all(map(any_language_of, langs)):
            why += f"; if it is not, give --langs {langs[0]} {langs[1]}"
    share = len(sample) / max(found.pairs, 1)
    extensions, misfit = _needed_extensions(model.vocabulary, sample, share, bool(same))
    is_other = bool(misfit) if same is None else not same
    return Parent(model, text if same else None, why, is_other, extensions, misfit)


def _needed_extensions(
    old: Vocabulary, sample: Sequence[Pair], share: float, is_same_pair: bool
) -> tuple[list[ExtendedSubwords | None], str]:
    """For the shared vocabulary or each side's, with the reasons. `sample` is `share` of the new pairs."""
    public = without_private_words(sample)
    texts = {name: [pair[side] for pair in public] for side, name in enumerate(Vocabulary._fields)}
    groups = [texts] if old.shared else [{name: lines} for name, lines in texts.items()]
    needed = [
        _needed_extension(subwords, sides, share, is_same_pair)
        for subwords, sides in zip(old, groups, strict=False)
    ]
    return [new for new, _ in needed], "; ".join(reason for _, reasons in needed for reason in reasons)


def _needed_extension(
    old: Subwords, sides: dict[str, list[str]], share: float, is_same_pair: bool
) -> tuple[ExtendedSubwords | None, list[str]]:
    reasons = []
    for name, lines in sides.items():
        missing = missing_characters(old, lines).total() / max(sum(map(len, lines)), 1)
        if missing > MISSING_SHARE:
            reasons.append(f"it lacks {missing:.0%} of the {name}'s characters")
    merges = old.units == "subwords"
    if not reasons and merges and is_same_pair:  # more merges would also cut the old text anew
        return None, []
    new = extend(old, [line for lines in sides.values() for line in lines], share)
    least = SAVED_SHARE if merges else MISSING_SHARE
    reasons = reasons or [
        f"new pieces shorten the {name} by {saved:.0%}"
        for name, lines in sides.items()
        if (saved := 1 - _pieces(new.subwords, lines) / _pieces(old, lines)) > least
    ]
    return new if reasons else None, reasons


def _pieces(subwords: Subwords, lines: Sequence[str]) -> int:
    return max(sum(map(len, subwords.encode_text(lines))), 1)
