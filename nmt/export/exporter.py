"""Traces a model, writes its folder, and checks the result."""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import onnx
from jinja2 import Environment, StrictUndefined

from nmt import __version__
from nmt.errors import RunError, UsageError
from nmt.export import check
from nmt.export.destination import new_folder
from nmt.export.int8 import quantised
from nmt.export.runtime import GRAPHS, ExportedModel
from nmt.export.tracing import OPSET, trace_graphs
from nmt.model.network import Network
from nmt.storage.card import BEST_NAME
from nmt.storage.history import Run, file_names, read_run
from nmt.storage.model_folder import SUBWORDS_NAME, TARGET_SUBWORDS_NAME, StoredModel, write_model
from nmt.storage.run_folder import hand_on_corrections
from nmt.system.files import write_file
from nmt.text.lines import escaped
from nmt.translate.languages import SourceTags
from nmt.translate.limits import longest_part

PACKAGE, COPY_NAME = Path(__file__).parents[1], "nmt_pipeline"
OWN_MODULE = re.compile(rb"\bnmt(?=\.[a-z]| import )")
NOT_COPIED = (
    *("__pycache__", "boosting", "cli", "configs", "cpu", "doctor", "documents", "model", "reporting"),
    *("scoring", "serve", "standalone", "training", "triton"),
)
MAX_WEIGHTS = 500_000_000  # an ONNX file holds 2 GiB
TEMPLATE = Path(__file__).parent / "page.md.jinja"


def export_model(model: StoredModel, folder: Path, description: str, int8: bool) -> check.Difference:
    """Returns how far the result is from the model. `description` goes on the page."""
    _refuse_weights(model.network, model.folder)
    with new_folder(folder) as staged:
        try:
            graphs = trace_graphs(model.network)
        except RuntimeError as error:  # an edit to the model may use an operation that ONNX lacks
            raise RunError(f"the model's code cannot be exported: {_first_line(error)}") from error
        _write_program(model, staged)
        if model.run and model.corrections:
            hand_on_corrections(model.corrections, staged)
        try:
            difference = _write_model(model, graphs, staged, check.ROUNDING)
            check.check_script(staged, model)
            if int8:  # only now, as the tolerance that it needs would hide a small fault
                difference = _write_model(model, map(quantised, graphs), staged, check.QUANTISING)
        except (RunError, OSError):
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise check.mismatch(f"it does not run: {_first_line(error)}") from error
        write_file(staged / "README.md", export_page(model, description, int8, difference).encode())
    return difference


def _refuse_weights(network: Network, model_folder: Path) -> None:
    weights = list(network.parameters())
    if sum(weight.numel() for weight in weights) + network.output_table.numel() > MAX_WEIGHTS:
        raise UsageError(
            f"{model_folder} is too large to export: the limit is {MAX_WEIGHTS:,} weights, "
            "with the output layer's counted twice"
        )
    if not all(weight.isfinite().all() for weight in weights):
        raise UsageError(f"{model_folder} cannot be exported: its weights have diverged, and are not numbers")


def _first_line(error: Exception) -> str:
    return (str(error) or repr(error)).partition("\n")[0][:300]


def _write_model(
    model: StoredModel, graphs: Iterable[onnx.ModelProto], folder: Path, allowed: check.Difference
) -> check.Difference:
    """A model folder with graphs in the place of its weights, which are read back and checked."""
    contents = {name: graph.SerializeToString() for name, graph in zip(GRAPHS, graphs, strict=True)}
    for content in contents.values():
        onnx.checker.check_model(content)
    write_model(None, model.vocabulary, model.card, model.current_notes() | contents, folder)
    return check.check_graphs(ExportedModel(folder).network_files, model.network, allowed)


def _copy_renamed(source: str | Path, target: str | Path) -> None:
    """Under a name of its own, so that it is never taken for an installed nmt."""
    content = Path(source).read_bytes()
    renamed = OWN_MODULE.sub(COPY_NAME.encode(), content) if Path(source).suffix == ".py" else content
    Path(target).write_bytes(renamed)


def _write_program(model: StoredModel, folder: Path) -> None:
    shutil.copytree(
        PACKAGE, folder / COPY_NAME, ignore=shutil.ignore_patterns(*NOT_COPIED), copy_function=_copy_renamed
    )
    for file in (check.SCRIPT_NAME, "requirements.txt"):
        _copy_renamed(PACKAGE / "export" / "standalone" / file, folder / file)
    card, vocabulary = model.card, model.vocabulary
    subwords = [SUBWORDS_NAME, SUBWORDS_NAME if vocabulary.shared else TARGET_SUBWORDS_NAME]
    settings = {
        "langs": card.langs,
        "subwords": subwords,
        "units": [side.units for side in vocabulary],
        "beam": card.search.beam,
        "length_penalty": card.search.length_penalty,
        "max_ratio": card.max_ratio,
        "longest": longest_part(card.longest, model.profile()),
        "tags": _tags_of(model),
        "directions": [each._asdict() for each in model.directions()],
    }
    write_file(folder / "settings.json", (json.dumps(settings, indent=2) + "\n").encode())


def _tags_of(model: StoredModel) -> dict[str, list[int]]:
    ways = [model.towards(each.tag) for each in model.directions()]
    return {tag: ids for way in ways for tag, ids in SourceTags(way).items()}


def export_page(model: StoredModel, description: str, int8: bool, difference: check.Difference) -> str:
    """The folder's README.md. Users' text stands only in code spans and code blocks."""
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"code": code_span, "code_block": code_block, "file_names": file_names}
    run = _run_around(model.folder)
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        card=model.card,
        vocabulary=model.vocabulary,
        profile=model.profile(),
        tags=_tags_of(model),
        data=run and run.data,
        init=run and run.settings.get("training.init"),
        description=description,
        int8=int8,
        with_text=model.is_private,
        difference=difference,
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


def _shown(text: str) -> str:
    return escaped(text).encode(errors="backslashreplace").decode()
