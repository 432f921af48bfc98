"""The exported folder's README.md. Users' text stands only in code spans and code blocks."""

import re
from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from nmt import __version__
from nmt.errors import UsageError
from nmt.export.check import Difference
from nmt.export.interface import DECODER, ENCODER, OPSET
from nmt.storage.card import BEST_NAME
from nmt.storage.history import Run, read_run
from nmt.storage.model_folder import StoredModel
from nmt.text.lines import escaped
from nmt.text.profile import TextProfile
from nmt.translate.limits import longest_part
from nmt.translate.source_tags import SourceTags

TEMPLATE = Path(__file__).parent / "page.md.jinja"


def export_page(
    model: StoredModel, profile: TextProfile, description: str, int8: bool, difference: Difference
) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"code": code_span, "code_block": code_block, "file_names": file_names}
    run = _run_around(model.folder)
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        card=model.card,
        vocabulary=model.vocabulary,
        longest=longest_part(model.card.longest, profile),
        profile=profile,
        tags=SourceTags(profile, model.vocabulary.source),
        data=run and run.data,
        init=run and run.settings.get("training.init"),
        description=description,
        int8=int8,
        difference=difference,
        graphs=(ENCODER, DECODER),
        opset=OPSET,
        version=__version__,
    )


def _run_around(model_folder: Path) -> Run | None:
    """Only a run folder knows the corpora. A model is whole without one."""
    folder = model_folder.resolve()
    with suppress(UsageError, OSError):
        return read_run(folder.parent) if folder.name == BEST_NAME else None
    return None


def code_span(text: str) -> str:
    """Not for a table's cell, which even a code span's `|` would end."""
    text = _shown(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if "`" in text or text != text.strip() or not text else ""
    return f"{fence}{gap}{text}{gap}{fence}"


def code_block(text: str) -> str:
    return "\n".join(f"    {_shown(line)}" for line in text.split("\n"))


def file_names(paths: str) -> str:
    """The page is handed on, and the trainer's folders are nobody else's business."""
    return " + ".join(re.split(r"[/\\]", path.rstrip("/\\"))[-1] for path in paths.split(" + "))


def _shown(text: str) -> str:
    return escaped(text).encode(errors="backslashreplace").decode()
