"""What a finished run reports."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nmt.errors import UsageError
from nmt.storage.card import read_card
from nmt.storage.metrics import MetricsRow, Sample, read_rows
from nmt.storage.ranking import RANKING_NAME, THIS_RUN, Ranking
from nmt.storage.run_folder import RunFolder
from nmt.storage.state import RunState
from nmt.text.directions import Direction, by_prefix


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    steps: int
    seconds: float  # of training, without start-up, validation and saving
    valid_bleu: float | None  # of the best model, with its phrases if the run uses them
    test_bleu: float | None  # None without a test set
    samples: tuple[Sample, ...]  # from the test set
    metric: str = "bleu"  # the one that suits the text: bleu, chrf or accuracy
    valid_score: float | None = None  # by that metric
    test_score: float | None = None


def read_result(folder: RunFolder, state: RunState) -> TrainingResult:
    rows: list[MetricsRow] = []
    with suppress(UsageError):  # then the test is made again
        rows = read_rows(folder.metrics, state.metrics_size)  # it comes after the last checkpoint
    test = rows[0] if rows and rows[0].kind == "test" else MetricsRow(kind="test", step=0)
    now, best = state.now, read_card(folder.best)
    ranking = read_ranking(folder)
    ranked = ranking.scores.get(THIS_RUN) if ranking.choice or ranking.memory else None
    valid_bleu = ranked.bleu if ranked else best.valid_bleu
    scores = best.metric, getattr(ranked, best.metric, best.valid_score), getattr(test, best.metric)
    return TrainingResult(folder.path, now.step, now.seconds, valid_bleu, test.bleu, test.samples, *scores)


def read_rankings(folder: RunFolder) -> dict[Direction, Ranking]:
    """Of each direction that has scores, the run's own pair first."""
    with suppress(UsageError):  # it has no model yet
        card = read_card(folder.best)
        directions = by_prefix(card.directions, card.langs)
        found = {each: read_ranking(folder, prefix) for prefix, each in directions.items()}
        return {each: ranking for each, ranking in found.items() if ranking.scores}
    return {}


def read_ranking(folder: RunFolder, prefix: str = "") -> Ranking:
    """An unfitted one unless the run has ended with its present best model; then ending it fits one."""
    with suppress(OSError, ValueError):
        ranking = Ranking.model_validate_json((folder.path / (prefix + RANKING_NAME)).read_bytes())
        if ranking.steps == read_card(folder.best).steps:
            return ranking
    return Ranking()
