"""Scores every stage on the same real text, and tests its gain over the original."""

from pathlib import Path

import numpy as np

from nmt.boosting.corpora import StageCorpora
from nmt.boosting.original import Original
from nmt.boosting.plan import SOURCE, TARGET, reverse_tokeniser
from nmt.data.findings import Example
from nmt.scoring.bootstrap import interval_radius, paired_p_value, resampled_scores
from nmt.scoring.metrics import Measurement, Scorer
from nmt.storage.boost_record import ORIGINAL, TEACHER, StageResult
from nmt.storage.card import ModelCard, read_card
from nmt.storage.metrics import read_rows
from nmt.storage.run_folder import RunFolder


class Judge:
    def __init__(self, original: Original, folder: Path, corpora: StageCorpora) -> None:
        self._original, self._folder, self._corpora = original, folder, corpora
        self._baselines: dict[bool, tuple[float, np.ndarray]] = {}  # by `is_reverse`

    def result(self, name: str, is_reverse: bool, synthetic_pairs: int) -> StageResult:
        """The original comes first."""
        original, rows = self._original, read_rows(RunFolder(self._folder / name).metrics)
        card = self._reverse_card(name) if is_reverse else original.model.card
        measured = self._measure(name, card, is_reverse, original.valid)
        score, resamples = measured.corpus_score().score, resampled_scores(measured)
        result = StageResult(
            name=name,
            langs=original.langs[::-1] if is_reverse else original.langs,
            metric=card.metric,
            is_reverse=is_reverse,
            synthetic_pairs=synthetic_pairs,
            parameters=next((row.parameters for row in rows if row.parameters), None),
            seconds=max((row.seconds or 0 for row in rows), default=0),
            score=score,
            interval=interval_radius(resamples),
        )
        if name == ORIGINAL:
            self._baselines[is_reverse] = score, resamples
        elif baseline := self._baselines.get(is_reverse):
            result.gain = score - baseline[0]
            result.p_value = paired_p_value(result.gain, resamples - baseline[1])
        if original.test and not is_reverse:
            result.test_score = self._measure(name, card, False, original.test).corpus_score().score
        return result

    def _reverse_card(self, name: str) -> ModelCard:
        """The teacher is scored as the reverse model is, once there is one. A two-way card faces forward."""
        original, stage = self._original, self._folder / ("reverse-1" if name == TEACHER else name)
        if RunFolder(stage).best.is_dir() and not original.reverse_tag:
            return read_card(stage)
        changed = {"langs": original.langs[::-1], "tokenize": reverse_tokeniser(original)}
        return original.model.card.model_copy(update=changed)

    def _measure(self, name: str, card: ModelCard, is_reverse: bool, examples: list[Example]) -> Measurement:
        """`card` says how. Lines of another tag are not the teacher's task, and stay the original's."""
        translate, tag = self._corpora.translate, self._original.tag
        own = [each for each in examples if each.tag == tag]
        if is_reverse:
            outputs, references = translate(name, TARGET, [e.target for e in own]), [e.source for e in own]
        else:
            sources = [f"{e.tag} {e.source}" if e.tag and e.source else e.source for e in examples]
            outputs = translate(ORIGINAL if name == TEACHER else name, SOURCE, sources)
            references = [e.target for e in examples]
            if name == TEACHER:
                taught = iter(translate(name, SOURCE, [e.source for e in own]))
                outputs = [
                    next(taught) if e.tag == tag else o for e, o in zip(examples, outputs, strict=True)
                ]
        scorer = Scorer(card.langs[1], card.tokenize, card.lowercase)
        return scorer.measure(card.metric, outputs, [references])
