"""Translates standard input to standard output, line by line, with the model in this folder."""

import argparse
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to Microsoft

import numpy as np
import onnxruntime
from sentencepiece import SentencePieceProcessor

from nmt.text.repetition import TargetHabits
from nmt.translate.cutting import even_cuts, sentence_cuts

FOLDER = Path(__file__).resolve().parent
PAD, UNK, BOS, EOS = range(4)
MAX_PIECES = 1023  # in a translation
MAX_LINE = 1_000_000  # characters
ROWS, SLOTS = 160, 8192  # in a batch: hypotheses, and hypotheses times source length

LINE_BREAKS = re.compile("[\0\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
UNSPACED = re.compile(  # scripts without spaces
    r"[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)


class Pieces:
    """The graphs' ids are the four special ones, then the subword model's other pieces in order."""

    def __init__(self, file: Path) -> None:
        self.model = model = SentencePieceProcessor(model_proto=file.read_bytes())
        special = [model.pad_id(), model.unk_id(), model.bos_id(), model.eos_id()]
        self.model_ids = special + [id for id in range(model.get_piece_size()) if id not in special]
        self.ids = {model_id: id for id, model_id in enumerate(self.model_ids)}

    def encode(self, text: str) -> list[int]:
        line_feed = self.model.piece_to_id("<0x0A>")
        if "▁" in text and self.model.is_byte(line_feed):  # SentencePiece would take that mark for a space
            mark = [self.model.piece_to_id(f"<0x{byte:02X}>") for byte in "▁".encode()]
            found = self.model.encode(text.replace("\n", " ").replace("▁", "\n"))
            return [self.ids[id] for each in found for id in (mark if each == line_feed else [each])]
        return [self.ids[id] for id in self.model.encode(text)]

    def decode(self, ids: Sequence[int]) -> str:
        model_ids = [self.model_ids[id] for id in ids if EOS < id < len(self.model_ids)]  # no tags
        return LINE_BREAKS.sub(" ", self.model.decode(model_ids)) if model_ids else ""


class OnnxTranslator:
    def __init__(self, folder: str | Path = FOLDER, threads: int = 0) -> None:
        """With `threads` at 0, ONNX Runtime chooses their number."""
        self.settings = settings = json.loads(Path(folder, "settings.json").read_bytes())
        self.source, self.target = (Pieces(Path(folder, name)) for name in settings["subwords"])
        self.habits = TargetHabits(**settings["habits"])
        self.inside_word = [mark == "1" for mark in settings["inside_word"]]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(Path(folder, name), options, ["CPUExecutionProvider"])
            for name in ("encoder.onnx", "decoder.onnx")
        )

    def translate(self, lines: Sequence[str], tag: str | None = None, beam: int | None = None) -> list[str]:
        """A translation for each line. A blank line stays blank."""
        beam, known = self.settings["beam"] if beam is None else beam, self.settings["tags"]
        if isinstance(lines, str):
            raise ValueError("expected a list of lines, not one string")
        if not 1 <= beam <= 256:
            raise ValueError("the beam must be from 1 to 256")
        if tag is not None and tag not in known:
            raise ValueError(
                f"the tag {tag} is unknown to this model, which has {', '.join(known) or 'none'}"
            )
        parts = [self.parts(line, tag) for line in lines]
        waiting = sorted({source for line in parts for source in line}, key=len)
        found: dict[tuple[int, ...], list[int]] = {}
        while waiting:
            size = max(1, min(ROWS, SLOTS // (len(waiting[-1]) + 1)) // beam)
            batch = waiting[-size:]
            found.update(zip(batch, self.search(batch, beam), strict=True))
            wrong = [
                ids for ids in batch if self.habits.limits_for(ids).are_broken(found[ids], self.inside_word)
            ]
            found.update(zip(wrong, self.search(wrong, beam, limited=True) if wrong else [], strict=True))
            del waiting[-size:]
        return [joined([self.target.decode(found[source]) for source in line]) for line in parts]

    def parts(self, line: str, tag: str | None = None) -> list[tuple[int, ...]]:
        """A line's ids. One that is longer than any in training is cut into sentences, and then halved."""
        line = line if self.settings["units"][0] == "subwords" else line.replace("\t", " ")
        tags, (first, _, rest) = self.settings["tags"], line.partition(" ")
        tag, text = (first, rest.strip()) if first in tags else (tag, line.strip())
        return self.fitted(text, tags.get(tag, []), at_stops=True) if text else []

    def fitted(self, text: str, tag: list[int], at_stops: bool) -> list[tuple[int, ...]]:
        ids = (*tag, *self.source.encode(text))
        load = len(ids) / self.settings["longest"]
        cuts = load > 1 and (at_stops and sentence_cuts(text) or even_cuts(text, load))
        if not cuts:
            return [ids]
        parts = (text[start:end].strip() for start, end in itertools.pairwise([0, *cuts, len(text)]))
        return [each for part in parts if part for each in self.fitted(part, tag, at_stops=False)]

    def search(self, sources: Sequence[Sequence[int]], beam: int, limited: bool = False) -> list[list[int]]:
        """Beam search. A hypothesis that ends keeps its place, so a sentence's beam narrows to nothing."""
        count, longest, penalty = len(sources), max(map(len, sources)), self.settings["length_penalty"]
        source = np.array([[*ids, EOS] + [PAD] * (longest - len(ids)) for ids in sources], np.int64)
        keys, values, lengths, state = self.encoder.run(None, {"source": source})
        caps = np.minimum((self.settings["max_ratio"] * (lengths - 1)).astype(np.int64) + 10, MAX_PIECES)
        room, best_scores, best = np.full(count, beam), np.full(count, -np.inf), {}
        limits = [self.habits.limits_for(ids) for ids in sources] if limited else []
        # A row for each live hypothesis, in order of sentence.
        sentences, totals = np.arange(count, dtype=np.int64), np.zeros(count, np.float32)
        tokens = np.full((count, 1), BOS, np.int64)

        while len(sentences):
            position = tokens.shape[1] - 1
            inputs = {"previous": tokens[:, -1], "position": np.array(position, np.int64), "state": state}
            inputs |= {"sentences": sentences, "keys": keys, "values": values, "lengths": lengths}
            scores, state = self.decoder.run(["log_probabilities", "next_state"], inputs)
            scores[:, : EOS if position else EOS + 1] = -np.inf  # no special piece, and no empty translation
            for row, sentence in enumerate(sentences if limited else ()):
                barred = limits[sentence].barred_after(tokens[row, 1:].tolist(), self.inside_word)
                too_short = position < min(limits[sentence].shortest, caps[sentence])
                scores[row, [*barred, EOS] if too_short else [*barred]] = -np.inf
            scores[caps[sentences] == position, EOS + 1 :] = -np.inf  # it must end here

            # Each row offers its likeliest pieces, and each sentence keeps as many as it has room for.
            rows, offers = np.arange(len(scores)), []
            for _ in range(room[sentences].max()):
                pieces = scores.argmax(1)
                offers.append((rows, pieces, totals + scores[rows, pieces]))
                scores[rows, pieces] = -np.inf
            rows, pieces, totals = (np.stack(each, 1).ravel() for each in zip(*offers, strict=True))
            sentences = sentences[rows]
            order = np.lexsort((-totals, sentences))
            ranks = np.arange(len(order)) - np.searchsorted(sentences, sentences)
            kept = order[(ranks < room[sentences]) & (totals[order] > -np.inf)]
            rows, sentences, totals = rows[kept], sentences[kept], totals[kept]
            tokens = np.column_stack([tokens[rows], pieces[kept]])

            ended = tokens[:, -1] == EOS
            for sentence, total, row in zip(sentences[ended], totals[ended], tokens[ended], strict=True):
                room[sentence] -= 1
                if (score := float(total) / (position + 1) ** penalty) > best_scores[sentence]:
                    best_scores[sentence], best[sentence] = score, row[1:-1].tolist()
            # A total only falls, so a sentence is done when no row could win even at the greatest length.
            hopeful = ~ended & (totals / (caps[sentences] + 1.0) ** penalty > best_scores[sentences])
            live = ~ended & np.isin(sentences, sentences[hopeful])
            sentences, totals, tokens, state = sentences[live], totals[live], tokens[live], state[rows[live]]
        return [best[sentence] for sentence in range(count)]


def joined(texts: Sequence[str]) -> str:
    line = ""
    for text in filter(None, texts):
        line += text if not line or UNSPACED.match(line[-1]) and UNSPACED.match(text) else " " + text
    return line


def arrivals() -> Iterator[list[str]]:
    """The whole lines that have arrived, so that a file goes in batches and a typed line at once."""
    rest, done, data = b"", 0, b"start"
    while data:
        data = os.read(0, 1 << 16)
        *lines, rest = (rest + data).split(b"\n")
        if rest and not data:  # the last line has no end, or the file has only CR
            lines += [rest] if done else rest.removesuffix(b"\r").split(b"\r")
        elif len(rest) > 4 * MAX_LINE:
            lines.append(rest)  # to be refused
        yield [checked(line, number) for number, line in enumerate(lines, done + 1)]
        done += len(lines)


def checked(line: bytes, number: int) -> str:
    text = line.decode(errors="surrogateescape")
    if len(text) > MAX_LINE:
        raise ValueError(f"standard input, line {number}: longer than the limit of {MAX_LINE:,} characters")
    if re.search("[\udc80-\udcff]", text) or number == 1 and "\0" in text:
        raise ValueError(f"standard input, line {number}: not UTF-8 text")
    return text.rstrip("\r").removeprefix("\ufeff")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tag", help="the tag for lines that do not start with one")
    parser.add_argument("--beam", type=int, metavar="N", help="the beam's size; else the model's own")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="else one for each core")
    arguments = parser.parse_args()
    try:
        translator = OnnxTranslator(threads=max(arguments.threads, 0))
    except Exception as error:  # ONNX Runtime's errors share no other base
        parser.exit(2, f"error: a file beside {__file__} is missing or damaged: {error}\n")
    try:
        translator.translate([], arguments.tag, arguments.beam)  # refuses them before waiting for input
        for lines in arrivals():
            texts = translator.translate(lines, arguments.tag, arguments.beam)
            sys.stdout.buffer.write("".join(f"{text}\n" for text in texts).encode())
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(141)  # as on SIGPIPE; a normal exit would complain of the pipe again
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
