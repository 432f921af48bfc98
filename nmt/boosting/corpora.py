"""Writes the text that a stage trains on, and gives it as the stage's `data` settings."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nmt.boosting.folder import BoostFolder
from nmt.boosting.original import Original
from nmt.boosting.plan import SOURCE, TARGET, RealLines, Stage, real_weight, search_options
from nmt.boosting.synthetic import SyntheticFilter, translate_lines
from nmt.formats.reader import Pair

log = logging.getLogger(__name__)

BACK_TRANSLATED = "<bt>"
MOST_WEIGHT = 1000  # the schema's


class Translators(NamedTuple):
    """The names of the best stages so far, by the side that they read."""

    forward: str
    reverse: str | None


class StageData(NamedTuple):
    settings: dict[str, Any]
    synthetic_pairs: int


class StageCorpora:
    """Every table is stored from source to target. A reverse stage reads its columns the other way round."""

    def __init__(self, original: Original, folder: BoostFolder, device: str) -> None:
        self._original, self._folder, self._device = original, folder, device
        self._filter = SyntheticFilter(original)

    def data(self, stage: Stage, translators: Translators) -> StageData:
        original, is_reverse = self._original, stage.role == "reverse"

        def corpus(name: str, pairs: Sequence[Pair], tag: str | None, weight: float = 1) -> dict[str, Any]:
            path = self._folder.write_table(name, original.langs, pairs).absolute()
            return {"files": [str(path)], "tag": tag, "weight": min(weight, MOST_WEIGHT)}

        own_tag = None if is_reverse else original.tag
        synthetic, count = [], 0
        for text in stage.texts:
            name, pairs = self._synthetic(text, translators, stage.role == "student")
            # The tag marks a source that a model wrote. A tag of the run's own may choose a language.
            has_written_source = text.side != is_reverse and text.is_new and stage.role != "student"
            if pairs:
                synthetic.append(
                    corpus(name, pairs, own_tag or (BACK_TRANSLATED if has_written_source else None))
                )
                count += len(pairs)
        if stage.texts and not count:
            log.warning(f"no synthetic pair is sound, so {stage.name} trains on the real pairs alone")
        chosen = [
            each for each in enumerate(original.corpora, 1) if not is_reverse or each[1].tag == original.tag
        ]
        factor = real_weight(sum(len(each.pairs) * each.weight for _, each in chosen), count)
        real = [
            corpus(f"real-{number}", each.pairs, None if is_reverse else each.tag, each.weight * factor)
            for number, each in chosen
        ]
        settings: dict[str, Any] = {"data.train": real + synthetic}
        for name, examples in (("valid", original.valid), ("test", [] if is_reverse else original.test)):
            tag = original.tag if name == "valid" or not examples else examples[0].tag
            if pairs := [(each.source, each.target) for each in examples if each.tag == tag]:
                settings[f"data.{name}"] = corpus(name, pairs, None if is_reverse else tag)
        settings["data.columns"] = [2, 1] if is_reverse else [1, 2]
        return StageData(settings, count)

    def translate(self, stage_name: str, lines: Sequence[str], **options: Any) -> list[str]:
        model, raw = self._model(stage_name), self._original.config.validation.raw
        return translate_lines(model, lines, self._device, self._folder.translations, raw=raw, **options)

    def _model(self, stage_name: str) -> Path:
        return self._folder.path / stage_name

    def _synthetic(
        self, text: RealLines, translators: Translators, for_student: bool
    ) -> tuple[str, list[Pair]]:
        by = translators[text.side]
        assert by is not None, "a reverse stage comes before any that needs it"
        name = f"{text.name}.{by}"
        log.info(f"Translating {len(text.lines):,} lines of {text.name} with {by}")
        options = search_options(self._original, text)
        tag = self._original.tag if text.side == SOURCE else None
        translations = self.translate(by, text.lines, tag=tag, **options)
        sides = (text.lines, translations) if text.side == SOURCE else (translations, text.lines)
        pairs, dropped = self._filter.sound(list(zip(*sides, strict=True)), 1 - text.side)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        log.info(f"  kept {len(pairs):,} pairs, dropped {reasons or 'none'}")
        if for_student and text.side == TARGET and pairs:  # it learns only what its teacher would write
            sources = list(dict.fromkeys(source for source, _ in pairs))
            return self._synthetic(RealLines(name, SOURCE, sources, True), translators, for_student)
        return name, pairs
