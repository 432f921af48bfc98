"""`nmt export`: writes a folder that translates without nmt or torch."""

import argparse
import logging
from pathlib import Path

from nmt.cli.outputs import refuse_inputs
from nmt.export.destination import refuse_taken
from nmt.storage.card import find_model
from nmt.system.extras import require_extra

EXAMPLE = """\
nmt export runs/demo -o demo-onnx --int8
echo "The dog sees a cat." | python demo-onnx/translate.py"""

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a run folder or a model folder")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="FOLDER", help="a new or empty folder"
    )
    parser.add_argument("--int8", action="store_true", help="store and multiply the matrices in 8 bits")
    parser.add_argument(
        "--with-text",
        action="store_true",
        help="take a run's private phrases along, to translate as the run does",
    )


def run(arguments: argparse.Namespace) -> None:
    from nmt.storage.model_folder import StoredModel

    require_extra("nmt export", "export")
    model = StoredModel(arguments.model if arguments.with_text else find_model(arguments.model))
    refuse_inputs("-o", arguments.output, arguments)
    refuse_taken(arguments.output)  # before torch is imported

    from nmt.export.exporter import export_model
    from nmt.reporting.description import describe

    difference = export_model(model, arguments.output, describe(model), arguments.int8)
    if model.is_private:
        logger.warning(
            "this export holds phrases and names of the training text: share it only as you would that"
        )
    elif arguments.with_text:
        logger.warning("--with-text adds nothing: only the folder of a finished run has private phrases")
    size = sum(file.stat().st_size for file in arguments.output.resolve().rglob("*") if file.is_file())
    logger.info(
        f"Wrote {arguments.output} ({size / 1e6:.1f} MB). Checked against the model: "
        f"its probabilities differ by {difference.mean:.2%} on average"
    )
