"""What an exported folder runs: nmt's own stages and search, over ONNX graphs."""

import argparse
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to Microsoft

import numpy as np
import onnxruntime

from nmt.errors import RunError, UsageError
from nmt.search.batching import BUDGETS, batches, in_groups
from nmt.search.beam import Likeliest, search
from nmt.search.hypotheses import Forced, Found, Hypothesis, Prediction, SearchTask
from nmt.search.options import SearchOptions
from nmt.storage.model_folder import StoredModel
from nmt.text.lines import decode_lines
from nmt.text.special import BOS, EOS, PAD
from nmt.text.words import inside_word
from nmt.translate.postprocess.checks import WarningSummary
from nmt.translate.streaming import arrivals
from nmt.translate.translator import with_engine

FOLDER = Path(__file__).resolve().parents[2]  # once this file is in an export
GRAPHS = ("encoder.onnx", "decoder.onnx")
ROWS, SLOTS = 160, 8192  # in a batch: hypotheses, and hypotheses times source length


class ExportedModel(StoredModel):
    NETWORK_FILES = GRAPHS


class OnnxSearch:
    """A stepper, and the engine around it."""

    honoured = set(SearchOptions.model_fields)  # `OnnxTranslator` offers no option that this lacks

    def __init__(self, graphs: Iterable[bytes], threads: int, inside: Sequence[bool] = ()) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]) for graph in graphs
        )
        self._inside_word = inside

    def start(self, sources: Sequence[Sequence[int]]) -> None:
        *memory, self._state = self.encoder.run(None, {"source": _padded(sources)})
        self._memory = dict(zip(("keys", "values", "lengths"), memory, strict=True))
        self._sentences = np.arange(len(sources))

    def step(self, parents: np.ndarray, previous: np.ndarray, position: int) -> Prediction:
        self._sentences = self._sentences[parents]
        numbers = {"previous": previous, "position": position, "sentences": self._sentences}
        inputs = {name: np.asarray(each, np.int64) for name, each in numbers.items()}
        *prediction, self._state = self.decoder.run(
            None, inputs | self._memory | {"state": self._state[parents]}
        )
        return Prediction(*prediction)

    def search(self, tasks: Sequence[SearchTask], options: SearchOptions) -> Found:
        def answers(batch: list[SearchTask]) -> Found:
            return search(self, batch, options, Likeliest(len(batch), options.beam), self._inside_word)

        lengths = [len(task.source) + 1 for task in tasks]
        return in_groups(answers, batches(lengths, ROWS // options.beam, SLOTS // options.beam), tasks)

    def attention(self, tasks: Sequence[SearchTask], hypotheses: Sequence[Hypothesis]) -> list[np.ndarray]:
        return [
            self._replayed(task, [each.tokens])[1][0] for task, each in zip(tasks, hypotheses, strict=True)
        ]

    def force(self, tasks: Sequence[SearchTask], targets: Sequence[Sequence[list[int]]]) -> Forced:
        return [self._replayed(task, own)[0] if own else [] for task, own in zip(tasks, targets, strict=True)]

    def _replayed(self, task: SearchTask, targets: Sequence[list[int]]) -> list[list[np.ndarray]]:
        """For each target its pieces' log-probabilities (T,), and for each its attention (T, S)."""
        self.start([task.source])
        rows, pieces = np.arange(len(targets)), _padded([[BOS, *target] for target in targets])
        values, attention = [], []
        for position in range(pieces.shape[1] - 1):
            prediction = self.step(rows * bool(position), pieces[:, position], position)
            values.append(prediction.log_probabilities[rows, pieces[:, position + 1]])
            attention.append(prediction.attention)
        by_row = (np.stack(each, 1) for each in (values, attention))
        return [
            [row[: len(target) + 1] for row, target in zip(each, targets, strict=True)] for each in by_row
        ]

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        raise UsageError("an export's weights cannot be changed")


class OnnxTranslator:
    def __init__(self, folder: str | Path = FOLDER, threads: int = 0) -> None:
        """With `threads` at 0, ONNX Runtime chooses their number."""
        model = ExportedModel(folder)
        target = model.vocabulary.target
        engine = OnnxSearch(model.network_files, threads, inside_word(target))
        self.translator = with_engine([model], BUDGETS["cpu"], engine)

    def translate(
        self,
        lines: Sequence[str],
        tag: str | None = None,
        beam: int | None = None,
        raw: bool = False,
        to: str | None = None,
    ) -> list[str]:
        """A translation for each line. A blank line stays blank."""
        return self.translator.translate(lines, tag=tag, beam=beam, raw=raw, to=to)


def _padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """(B, S), with end marks."""
    longest = max(map(len, rows))
    return np.array([[*ids, EOS] + [PAD] * (longest - len(ids)) for ids in rows], np.int64)


def _answers(arguments: argparse.Namespace) -> Iterator[str]:
    """Of the lines that have arrived, so that a file goes in batches and a typed line at once."""
    translator = OnnxTranslator(threads=max(arguments.threads, 0)).translator
    summary, done = WarningSummary(), 0
    options = {name: getattr(arguments, name) for name in ("to", "tag", "beam", "raw")}
    translator.translate([], **options)  # refuses them before waiting for input
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    for lines in arrivals(decode_lines(stream, "standard input", "utf-8")):
        found = [best for best, *_ in translator.search(lines, first_line=done + 1, **options)]
        for best in found:
            summary.add(done := done + 1, best.warnings)
        yield "".join(f"{best.text}\n" for best in found)
    summary.log(done)


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Translates standard input to standard output, line by line."
    )
    parser.add_argument("--to", metavar="LANG", help="the target language, of a model that has several")
    parser.add_argument("--tag", help="the tag for lines that do not start with one")
    parser.add_argument("--beam", type=int, metavar="N", help="the beam's size; else the model's own")
    parser.add_argument("--raw", action="store_true", help="give the model each line as it is")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="else one for each core")
    logging.basicConfig(format="warning: %(message)s")
    try:
        for text in _answers(parser.parse_args()):
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(141)  # as on SIGPIPE; a normal exit would complain of the pipe again
    except KeyboardInterrupt:
        return 130
    except (OSError, UsageError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0
