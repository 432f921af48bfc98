"""Writes the text that a stage trains on, and gives it as the stage's `data` settings."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from nmt.boosting.folder import BoostFolder
from nmt.boosting.original import Original
from nmt.boosting.plan import SOURCE, TARGET, RealLines, Stage, real_weight, search_options
from nmt.boosting.synthetic import Engine, SyntheticFilter, own_engine, translate_lines
from nmt.config.settings import flatten
from nmt.data.findings import Example
from nmt.formats.reader import Pair
from nmt.storage.boost_record import TEACHER, BoostRecord
from nmt.text.special import BACK_TRANSLATED

log = logging.getLogger(__name__)

MOST_WEIGHT = 1000  # the schema's


class StageCorpora:
    """Every table is stored from source to target. A reverse stage reads its columns the other way round."""

    def __init__(
        self, original: Original, folder: BoostFolder, device: str, teacher: Mapping[int, Engine]
    ) -> None:
        self._original, self._folder, self._device, self._teacher = original, folder, device, teacher
        self._filter = SyntheticFilter(original)

    def data(self, stage: Stage, record: BoostRecord) -> tuple[dict[str, Any], int]:
        """With the number of synthetic pairs."""
        synthetic, count = [], 0
        for text in stage.texts:
            name, pairs = self._synthetic(text, record, stage.role == "student")
            if pairs:
                tag = self._synthetic_tag(stage, text, _translator(record, text))
                synthetic.append(self._table(name, pairs, tag) | {"by_machine": True})
                count += len(pairs)
        if stage.texts and not count:
            log.warning(f"no synthetic pair is sound, so {stage.name} trains on the real pairs alone")
        original, is_reverse = self._original, stage.role == "reverse"
        data: dict[str, Any] = {
            "train": self._real(is_reverse, count) + synthetic,
            "columns": [2, 1] if is_reverse else [1, 2],
        }
        if original.is_auto_tagged and not is_reverse:
            data["both_ways"] = original.config.data.both_ways
            data["language_tags"] = [*dict.fromkeys(each.tag for each in original.model.card.directions)]
        valid = _with_tag(original.valid, original.tag)
        data["valid"] = self._table("valid", valid, None if is_reverse else original.tag)
        if original.test and not is_reverse:
            tag = original.test[0].tag
            data["test"] = self._table("test", _with_tag(original.test, tag), tag)
        return flatten({"data": data}), count

    def translate(self, name: str, side: int, lines: Sequence[str], **options: Any) -> list[str]:
        """`side` is that of the lines."""
        path, raw = self._folder.path / name, self._original.config.validation.raw
        engine = self._teacher[side] if name == TEACHER else own_engine(name, path, self._device)
        if side == TARGET and self._original.reverse_tag:
            options["tag"] = self._original.reverse_tag
        return translate_lines(engine, lines, self._folder.translations, raw=raw, **options)

    def _table(
        self, name: str, pairs: Sequence[Pair], tag: str | None, weight: float = 1, langs: Pair | None = None
    ) -> dict[str, Any]:
        """Writes it, and returns it as a corpus of a recipe. Its header may give it its tag."""
        path = self._folder.write_table(name, langs or self._original.langs, pairs).absolute()
        tag = None if self._original.is_auto_tagged else tag
        return {"files": [str(path)], "tag": tag, "weight": min(weight, MOST_WEIGHT)}

    def _real(self, is_reverse: bool, synthetic_pairs: int) -> list[dict[str, Any]]:
        chosen = {
            f"real-{number}": corpus
            for number, corpus in enumerate(self._original.corpora, 1)
            if not is_reverse or corpus.tag == self._original.tag
        }
        factor = real_weight(sum(len(each.pairs) * each.weight for each in chosen.values()), synthetic_pairs)
        return [
            self._table(name, each.pairs, None if is_reverse else each.tag, each.weight * factor, each.langs)
            for name, each in chosen.items()
        ]

    def _synthetic_tag(self, stage: Stage, text: RealLines, by: str) -> str | None:
        """It marks a model's source, or a teacher's style. But the run's own tag may choose a language."""
        is_reverse = stage.role == "reverse"
        if self._original.tag and not is_reverse:
            return self._original.tag
        has_written_source = text.side == (SOURCE if is_reverse else TARGET)
        is_marked = by == TEACHER or (has_written_source and text.is_new)
        return BACK_TRANSLATED if is_marked and stage.role != "student" else None

    def _synthetic(self, text: RealLines, record: BoostRecord, for_student: bool) -> tuple[str, list[Pair]]:
        by = _translator(record, text)
        name = f"{text.name}.{by}"
        log.info(f"Translating {len(text.lines):,} lines of {text.name} with {by}")
        options = search_options(self._original, text)
        tag = self._original.tag if text.side == SOURCE else None
        translations = self.translate(by, text.side, text.lines, tag=tag, no_memory=True, **options)
        sides = (text.lines, translations) if text.side == SOURCE else (translations, text.lines)
        pairs, dropped = self._filter.sound(list(zip(*sides, strict=True)), 1 - text.side, by == TEACHER)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        log.info(f"  kept {len(pairs):,} pairs, dropped {reasons or 'none'}")
        if for_student and text.side == TARGET and pairs:  # it learns only what its teacher would write
            sources = list(dict.fromkeys(source for source, _ in pairs))
            return self._synthetic(RealLines(name, SOURCE, sources, True), record, for_student)
        return name, pairs


def _translator(record: BoostRecord, text: RealLines) -> str:
    """The best so far, a stage or the teacher."""
    best = record.best_translator(is_reverse=text.side == TARGET)
    assert best, "a reverse stage comes before any that needs it"
    return best.name


def _with_tag(examples: Sequence[Example], tag: str | None) -> list[Pair]:
    return [(each.source, each.target) for each in examples if each.tag == tag]
