"""The metrics, as counts for each line: sacreBLEU's, and for words accuracy and the symbol error rate."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU, CHRF, TER

from nmt.errors import UsageError
from nmt.scoring import WORD_METRICS
from nmt.system.extras import needs_extra
from nmt.text.languages import language_of
from nmt.text.units import LineShape, is_unspaced, shape_of

TER_MAX_WORDS = 500  # in one line; its search for shifts takes minutes on a line of thousands
MOST_SYMBOLS = 20_000  # in one line; the edit distance takes time by the square
MEAN_WORDS = 3  # in a line whose characters are counted
SAMPLE_LINES = 5000

COMPOSED = "|unicode:nfc"
_TOKENISERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_HAN, _OTHER_UNSPACED = re.compile("[\u3400-\u9fff]"), re.compile("[\u0e00-\u17ff\u3040-\u30ff]")

References = Sequence[Sequence[str]]  # one sequence of lines for each reference translation


class Score(NamedTuple):
    score: float
    signature: str


@dataclass(frozen=True)
class Measurement:
    """One metric's counts for each sentence, from which any subset or resample can be scored."""

    formula: Callable[[list[float]], float]
    counts: np.ndarray  # (sentences, statistics)
    signature: str

    def score_of(self, totals: np.ndarray) -> float:
        """The score of some sentences, given the sum of their rows of `counts`."""
        return float(self.formula(totals.tolist()))

    def corpus_score(self) -> Score:
        return Score(self.score_of(self.counts.sum(axis=0)), self.signature)


class Scorer:
    """Fails when built, not when first used, if its tokeniser is unknown or not installed."""

    def __init__(self, lang: str | None = None, tokenize: str | None = None, lowercase: bool = False) -> None:
        self.tokenize = tokenize or tokeniser_for(lang)
        self._lowercase = lowercase
        self._metrics = {
            "bleu": _build_bleu(self.tokenize, lowercase),
            "chrf": CHRF(lowercase=lowercase),
            "chrf++": CHRF(lowercase=lowercase, word_order=2),
            "ter": TER(),
        }

    def bleu(self, hypotheses: Sequence[str], references: References) -> Score:
        return self.measure("bleu", hypotheses, references).corpus_score()

    def token_count(self, line: str) -> int:
        return len(self._metrics["bleu"].tokenizer(line.rstrip()).split())

    def measure(self, name: str, hypotheses: Sequence[str], references: References) -> Measurement:
        """Of the texts in composed form. The signature says so if that changes a count."""
        _check_aligned(hypotheses, references)
        given = list(zip(hypotheses, *references, strict=True))
        rows = [tuple(normalize("NFC", line) for line in row) for row in given]
        changed = [at for at, row in enumerate(rows) if row != given[at]]
        measured = self._measure(name, rows)
        if (
            changed
            and (self._measure(name, [given[at] for at in changed]).counts != measured.counts[changed]).any()
        ):
            return replace(measured, signature=measured.signature + COMPOSED)
        return measured

    def _measure(self, name: str, rows: Sequence[Sequence[str]]) -> Measurement:
        """Each row is a hypothesis and its references."""
        if name in WORD_METRICS:
            return self._measure_words(name, rows)
        if name == "ter":
            for number, lines in enumerate(rows, 1):
                if (words := max(len(line.split()) for line in lines)) > TER_MAX_WORDS:
                    raise UsageError(f"line {number} has {words:,} words; TER takes at most {TER_MAX_WORDS}")
        metric = self._metrics[name]
        counts: list[list[float]] = []
        reference_counts = set()
        # One sentence at a time: sacreBLEU would hold every reference's n-grams at once.
        for hypothesis, *candidates in rows:
            # A blank extra reference is a missing one. As an empty text it would lift the brevity penalty.
            present = [[line] for line in candidates if line.strip()] or [[""]]
            counts += metric._extract_corpus_statistics([hypothesis], present)
            reference_counts.add(len(present))
        metric.num_refs = reference_counts.pop() if len(reference_counts) == 1 else -1
        return Measurement(
            lambda totals: metric._compute_score_from_stats(totals).score,
            np.array(counts, dtype=np.float64),
            metric.get_signature().format(),
        )

    def _measure_words(self, name: str, given: Sequence[Sequence[str]]) -> Measurement:
        rows = []
        for lines in given:
            hypothesis, *others = (
                " ".join((line.lower() if self._lowercase else line).split()) for line in lines
            )
            rows.append([hypothesis, *([line for line in others if line] or [""])])
        counts = {len(row) - 1 for row in rows}
        case = "lc" if self._lowercase else "mixed"
        signature = f"nrefs:{counts.pop() if len(counts) == 1 else 'var'}|case:{case}"
        if name == "accuracy":
            matches = [(hypothesis in accepted, 1) for hypothesis, *accepted in rows]
            return Measurement(_percentage, np.array(matches, np.float64), signature)
        by_character = _counts_characters([lines[1] for lines in given], self.tokenize)
        edits = _edit_counts(rows, by_character)
        units = "characters" if by_character else "symbols"
        return Measurement(_percentage, edits, f"{signature}|units:{units}")


def tokeniser_for(lang: str | None, references: Sequence[str] = (), for_bleu: bool = True) -> str:
    """By the language, or else by the references' script. Only BLEU itself is worth an extra.

    sacreBLEU knows only the exact code `zh`; here `zh-CN`, `zho_Hans` and `Chinese` mean the same.
    """
    own, sample = _TOKENISERS.get(language_of(lang or "") or ""), references[:: len(references) // 1000 + 1]
    if own and (for_bleu or "mecab" not in own):
        return own
    text = "".join(sample)
    if not is_unspaced(["".join(filter(str.isalpha, text))]):
        return "13a"
    return "zh" if len(_HAN.findall(text)) > 10 * len(_OTHER_UNSPACED.findall(text)) else "char"


def _check_aligned(hypotheses: Sequence[str], references: References) -> None:
    """sacreBLEU would silently score only as many lines as the shortest side has."""
    if any(isinstance(lines, str) for lines in (hypotheses, *references)):
        raise UsageError("hypotheses must be a list of lines, and references a list of such lists")
    if not hypotheses or not references:
        raise UsageError("there is nothing to score: it takes at least one line and one reference")
    for number, lines in enumerate(references, 1):
        if len(lines) != len(hypotheses):
            raise UsageError(
                f"there are {len(hypotheses):,} hypotheses, but reference {number} has {len(lines):,} lines"
            )


def _build_bleu(tokenize: str, lowercase: bool) -> BLEU:
    if tokenize not in BLEU.TOKENIZERS:
        raise UsageError(f"unknown tokeniser {tokenize!r}; choose from {', '.join(BLEU.TOKENIZERS)}")
    try:
        return BLEU(tokenize=tokenize, lowercase=lowercase, force=True)
    except (RuntimeError, OSError) as error:
        if not tokenize.endswith("-mecab"):
            raise _unfit_model(tokenize, error) from error
        needed = needs_extra(f"BLEU's {tokenize} tokeniser", tokenize[:2])
        raise UsageError(f"{needed}. Or choose the tokeniser `char`") from error


def _unfit_model(tokenize: str, error: Exception) -> UsageError:
    """sacreBLEU downloads a SentencePiece model once, and trusts whatever a cut download has left."""
    from sacrebleu.tokenizers.tokenizer_spm import SPM_MODELS
    from sacrebleu.utils import SACREBLEU_DIR

    name = SPM_MODELS.get(tokenize, {}).get("url", "").rpartition("/")[2]
    if (path := Path(SACREBLEU_DIR, "models", name)).is_file():
        return UsageError(f"BLEU's {tokenize} tokeniser has a damaged model; delete {path}, to fetch it anew")
    return UsageError(f"BLEU's {tokenize} tokeniser could not fetch its model: {error}")


def _percentage(totals: Sequence[float]) -> float:
    return 100 * totals[0] / max(totals[1], 1)


def are_words(references: Sequence[str]) -> bool:
    return shape_of(_some(references)) is not LineShape.TEXT


def _some(lines: Sequence[str]) -> list[str]:
    return [line for line in lines[:: len(lines) // SAMPLE_LINES + 1] if line.strip()] or [""]


def _counts_characters(references: Sequence[str], tokenize: str) -> bool:
    """Whether symbols are characters, and not what spaces set apart."""
    if tokenize in ("char", "none"):
        return tokenize == "char"
    some = _some(references)
    if shape_of(some) is LineShape.SYMBOLS:
        return False
    return is_unspaced(some) or fmean(len(line.split()) for line in some) <= MEAN_WORDS


def _edit_counts(rows: Sequence[Sequence[str]], by_character: bool) -> np.ndarray:
    """(lines, 2): the edits from each row's hypothesis to its nearest reference, and that one's length."""
    nearest = []
    for number, row in enumerate(rows, 1):
        split: list[Sequence[str]] = [line if by_character else line.split() for line in row]
        if (size := max(map(len, split))) > MOST_SYMBOLS:
            raise UsageError(
                f"line {number} has {size:,} symbols, and SER takes at most {MOST_SYMBOLS:,} a line"
            )
        counts = [(Levenshtein.distance(split[0], reference), len(reference)) for reference in split[1:]]
        nearest.append(min(counts, key=lambda each: (each[0], -each[1])))
    return np.array(nearest, np.float64)
