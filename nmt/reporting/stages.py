"""A boost folder's stages side by side, for the terminal and for the report."""

from nmt.scoring import SCORE_NAMES
from nmt.scoring.bootstrap import SIGNIFICANCE_LEVEL, described_p_value
from nmt.scoring.evaluation import FEWEST_LINES_TO_RESAMPLE
from nmt.storage.boost_record import ORIGINAL, TEACHER, BoostRecord, StageResult
from nmt.training.schedule import duration


def stage_table(record: BoostRecord) -> list[list[str]]:
    """The first row is the header."""
    metric = SCORE_NAMES[record.stages[0].metric]
    has_test = any(stage.test_score is not None for stage in record.stages)
    header = ["Stage", "Direction", "Synthetic", "Parameters", "Training", f"Valid {metric}", "Gain"]
    results = [record.stages[0], *record.teacher_results, *record.results[1:]]
    rows = [[*header, f"Test {metric}"], *(_row(stage, metric) for stage in results)]
    return [row if has_test else row[:-1] for row in rows]


def _row(stage: StageResult, usual_metric: str) -> list[str]:
    gain, metric = "", SCORE_NAMES[stage.metric]
    if stage.gain is not None and stage.p_value is not None:
        gain = f"{stage.gain:+.2f} {described_p_value(stage.p_value)}"
    return [
        stage.name,
        "-".join(stage.langs),
        f"{stage.synthetic_pairs:,}",
        f"{stage.parameters:,}" if stage.parameters else "",
        "" if stage.name == TEACHER else duration(stage.seconds),
        f"{stage.score:.2f} ± {stage.interval:.2f}" + ("" if metric == usual_metric else f" {metric}"),
        gain,
        "" if stage.test_score is None else f"{stage.test_score:.2f}",
    ]


def legend(record: BoostRecord) -> str:
    lines = record.validation_lines
    doubt = " So few pairs cannot be trusted to choose." if lines < FEWEST_LINES_TO_RESAMPLE else ""
    return (
        f"Validation is on the same {lines:,} real pairs. ± is the 95% interval. "
        f"* differs from the original (paired bootstrap, p < {SIGNIFICANCE_LEVEL}).{doubt}"
    )


def verdict(record: BoostRecord) -> str:
    """Once all stages have finished."""
    forward = [stage for stage in record.stages if not stage.is_reverse]
    metric = SCORE_NAMES[forward[0].metric]
    best = record.best_stage()
    sentences = []
    if best.name != ORIGINAL:
        chance = ", which may be chance" if (best.p_value or 0) >= SIGNIFICANCE_LEVEL else ""
        sentences.append(f"The best stage is {best.name}, by {best.gain:+.2f} {metric}{chance}.")
    elif any(not stage.is_student for stage in forward[1:]):
        sentences.append("Nothing helped: no stage beat the original.")
    if record.model != best.name:
        teacher = record.best_translator(is_reverse=False) or best
        whose = "the teacher" if teacher.name == TEACHER else f"its teacher, {teacher.name}"
        gain = forward[-1].score - teacher.score
        sentences.append(f"The model is {record.model}, at {gain:+.2f} {metric} from {whose}.")
    elif best.name == ORIGINAL:
        sentences.append("The original is kept.")
    if record.teacher:
        ways = [" to ".join(each.langs) for each in record.teacher.results if not record.is_left_out(each)]
        did = f"translated {' and '.join(ways)}" if ways else "beat no model of the run's, and was left out"
        sentences.append(f"The teacher, {record.teacher.described()}, {did}.")
    return " ".join(sentences)
