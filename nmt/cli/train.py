"""`nmt train`"""

import argparse
import logging
import os
from typing import TYPE_CHECKING

from nmt.cli.flags import add_reading_arguments, check_file_count, layout_settings
from nmt.config.overrides import FLAG_SETTINGS, read_overrides
from nmt.config.recipes import recipe_text
from nmt.config.strict_yaml import parse
from nmt.errors import UsageError
from nmt.scoring import SCORE_NAMES
from nmt.text.lines import escaped

if TYPE_CHECKING:
    from nmt.storage.result import TrainingResult

log = logging.getLogger(__name__)

EXAMPLE = """\
nmt train demo
nmt train --train news.de news.en --out runs/news
nmt train cpu --train pairs.tmx --langs de en --max-time 10m --set model.width=192"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt train [RECIPE] [--train FILE [FILE]] [options]"
    parser.add_argument(
        "recipe",
        nargs="?",
        metavar="RECIPE",
        help="a YAML file, or a name from `nmt recipes`; without one, settings are chosen for the data",
    )
    data = parser.add_argument_group("data (--train replaces all of the recipe's)")
    add_reading_arguments(data)
    data.add_argument("--valid", nargs="+", metavar="FILE", help="likewise; else held out of --train")
    data.add_argument("--test", nargs="+", metavar="FILE", help="likewise; the best model is scored on it")
    data.add_argument("--both-ways", action="store_true", default=None, help="one model for both directions")
    data.add_argument(
        "--related",
        nargs="+",
        action="append",
        metavar="FILE",
        help="another language's corpus, as help; kept only if it helps; may be repeated",
    )
    length = parser.add_argument_group(
        "length (any of these replaces the recipe's; the first reached ends the run)"
    )
    length.add_argument("--steps", metavar="N", help="updates")
    length.add_argument("--epochs", metavar="N", help="passes over the data")
    length.add_argument("--max-time", metavar="TIME", help="training time: 90, 90s, 10m, 2h or 7d")
    run = parser.add_argument_group("run")
    run.add_argument(
        "--out",
        metavar="RUN",
        help="the run folder; a run there resumes (default: runs/ and the recipe's name or languages)",
    )
    run.add_argument("--init", metavar="MODEL", help="fine-tune this model; a run's own data is mixed in")
    run.add_argument("--seed", metavar="N", help="for the weights, data order and dropout")
    run.add_argument("--device", metavar="D", help="auto, cpu, cuda or cuda:N (default: auto)")
    run.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any setting, such as optimizer.learning_rate=1e-3; may be repeated",
    )
    run.add_argument(
        "--dry-run", action="store_true", help="read the data and print every setting; do not train"
    )


def run(arguments: argparse.Namespace) -> None:
    from nmt.training.api import dry_run, train

    for flag, files in [
        *((name, files) for name in ("train", "related") for files in getattr(arguments, name) or ()),
        *((flag, getattr(arguments, flag) or []) for flag in ("valid", "test")),
    ]:
        check_file_count(flag, files, "RECIPE comes first, and ")
    settings = layout_settings(arguments)
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: write KEY=VALUE, such as --set model.width=512")
        if key in settings:
            log.warning(
                f"{settings[key].where} is given again by --set {assignment}, and only the last is used"
            )
        settings[key] = parse(value, f"--set {key}", numbered=False)
    flags = {name: getattr(arguments, name) for name in FLAG_SETTINGS}
    if arguments.dry_run:
        overrides = read_overrides(arguments.recipe, arguments.out, settings, **flags)
        print(recipe_text(dry_run(overrides)), end="")
        return
    result = train(arguments.recipe, out=arguments.out, settings=settings, **flags)
    if os.environ.get("RANK", "0") == "0":  # under torchrun, once
        _show(result)


def _show(result: "TrainingResult") -> None:
    from nmt.storage.result import read_rankings
    from nmt.storage.run_folder import RunFolder
    from nmt.training.fine_tuning.forgetting import read_old_scores
    from nmt.training.outcome import outcome_lines

    for sample in result.samples:
        for name, text in sample._asdict().items():
            print(f"{name + ':':<13}{escaped(text)}")
        print()
    folder = RunFolder(result.folder)
    if rankings := read_rankings(folder):
        print(*outcome_lines(folder, rankings, result.steps), "", sep="\n")
    for name, bleu, score in (
        ("validation", result.valid_bleu, result.valid_score),
        ("test", result.test_bleu, result.test_score),
    ):
        if score is not None and result.metric != "bleu":
            print(f"{name} {SCORE_NAMES[result.metric]}: {score:.2f}")
        if bleu is not None:
            print(f"{name} BLEU: {bleu:.2f}")
        if name == "validation" and (old_scores := read_old_scores(folder)):
            print(old_scores)
    print(f"model: {result.folder}")
