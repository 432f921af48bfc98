"""Traces a model, writes its folder, and checks the result."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx

from nmt.errors import RunError, UsageError
from nmt.export.check import (
    QUANTISING,
    ROUNDING,
    SCRIPT_NAME,
    Difference,
    check_graphs,
    check_script,
    mismatch,
    open_export,
)
from nmt.export.destination import new_folder
from nmt.export.int8 import quantised
from nmt.export.interface import DECODER, ENCODER
from nmt.export.page import export_page
from nmt.export.tracing import trace_graphs
from nmt.model.network import Network
from nmt.storage.model_folder import SUBWORDS_NAME, TARGET_SUBWORDS_NAME, StoredModel
from nmt.system.files import write_file
from nmt.text.profile import TextProfile
from nmt.translate import cutting
from nmt.translate.limits import longest_part
from nmt.translate.source_tags import SourceTags

STANDALONE = Path(__file__).parent / "standalone"
SHARED_IMPORT = "from nmt.translate.cutting import even_cuts, sentence_cuts"
MAX_WEIGHTS = 500_000_000  # an ONNX file holds 2 GiB


def export_model(model: StoredModel, folder: Path, description: str, int8: bool = False) -> Difference:
    """Returns how far the result is from the model. `description` goes on the page."""
    network, profile = model.network, model.profile()
    _refuse_weights(network, model.folder)
    with new_folder(folder) as staged:
        graphs = _traced(network)
        _write_all_but_graphs(model, profile, staged)
        with _checking():
            _write_graphs(graphs, staged)
            exported = open_export(staged)
            difference = check_graphs(exported, network, ROUNDING)
            check_script(exported, model)
            if int8:  # only now, as the tolerance that it needs would hide a small fault
                _write_graphs([quantised(graph) for graph in graphs], staged)
                difference = check_graphs(open_export(staged), network, QUANTISING)
        write_file(staged / "README.md", export_page(model, profile, description, int8, difference).encode())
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


def _traced(network: Network) -> list[onnx.ModelProto]:
    try:
        return list(trace_graphs(network))
    except RuntimeError as error:  # an edit to the model may use an operation that ONNX lacks
        raise RunError(f"the model's code cannot be exported: {_first_line(error)}") from error


@contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except (RunError, OSError):
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise mismatch(f"it does not run: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return (str(error) or repr(error)).partition("\n")[0][:300]


def _write_graphs(graphs: list[onnx.ModelProto], folder: Path) -> None:
    for signature, graph in zip((ENCODER, DECODER), graphs, strict=True):
        onnx.checker.check_model(content := graph.SerializeToString())
        write_file(folder / signature.file, content)


def _script() -> str:
    """With the code of the one module that it shares with nmt in the place of its import."""
    shared = inspect.getsource(cutting).split('"""\n', 1)[1].strip()  # without its docstring
    script = (STANDALONE / SCRIPT_NAME).read_text(encoding="utf-8")
    return script.replace(SHARED_IMPORT, f"{shared}\n")


def _write_all_but_graphs(model: StoredModel, profile: TextProfile, folder: Path) -> None:
    card, vocabulary = model.card, model.vocabulary
    subwords = [SUBWORDS_NAME, SUBWORDS_NAME if vocabulary.shared else TARGET_SUBWORDS_NAME]
    settings = {
        "langs": card.langs,
        "subwords": subwords,
        "units": [side.units for side in vocabulary],
        "beam": card.search.beam,
        "length_penalty": card.search.length_penalty,
        "max_ratio": card.max_ratio,
        "longest": longest_part(card.longest, profile),
        "tags": SourceTags(profile, vocabulary.source),
    }
    contents = {name: side.model_proto for name, side in zip(subwords, vocabulary, strict=True)}
    contents[SCRIPT_NAME] = _script().encode()
    contents["requirements.txt"] = (STANDALONE / "requirements.txt").read_bytes()
    contents["settings.json"] = (json.dumps(settings, indent=2) + "\n").encode()
    for name, content in contents.items():
        write_file(folder / name, content)
