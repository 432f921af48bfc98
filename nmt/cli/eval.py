"""`nmt eval`: scores translations, or a model, against references."""

import argparse
import logging
from collections import Counter
from functools import partial
from pathlib import Path

from nmt.cli.flags import add_translation_flags, asked_columns, asked_options
from nmt.cli.scored_texts import direction_of_files, open_sides, report_reading
from nmt.cli.streams import STANDARD_STREAM, is_stream
from nmt.corpus.one_side import OneSide, Role
from nmt.errors import UsageError
from nmt.scoring import DEFAULT_METRICS, METRIC_TITLES, WORD_METRICS
from nmt.scoring.evaluation import evaluate
from nmt.scoring.metrics import Scorer, are_words, tokeniser_for
from nmt.scoring.robustness import Translate, measure_robustness
from nmt.scoring.tables import System, json_lines, text_lines
from nmt.scoring.texts import Text, align, doubts
from nmt.storage.card import read_card
from nmt.text.languages import any_language_of, language_in_name
from nmt.translate.options import flag

EXAMPLE = """\
nmt eval --hyp output.en --ref test.en
nmt eval --hyp old.en --hyp new.en --ref test.en --by-length
nmt eval --model runs/de-en --src test.de --ref test.en --worst 5"""

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "nmt eval (--hyp FILE... | --model MODEL --src FILE) --ref FILE... [options]"
    files = parser.add_argument_group("what to score")
    system = files.add_mutually_exclusive_group(required=True)
    several: dict = {"action": "extend", "nargs": "+", "metavar": "FILE"}
    system.add_argument(
        "--hyp", **several, help="translations (- is stdin); several are tested against the first"
    )
    system.add_argument("--model", help="a run or model folder that translates --src")
    files.add_argument(
        "--ref", **several, required=True, help="references, in any format that training reads"
    )
    files.add_argument("--src", metavar="FILE", help="the source text")
    files.add_argument("--encoding", metavar="NAME", help="of all text files (default: utf-8)")
    files.add_argument("--columns", nargs=2, metavar=("SRC", "TGT"), help="of tables, as in training")
    files.add_argument("--device", metavar="D", help="auto (the default), cpu, cuda or cuda:N")
    add_translation_flags(parser)

    how = parser.add_argument_group("how to score (a model's validation settings are its defaults)")
    how.add_argument(
        "--metrics",
        nargs="+",
        type=str.lower,
        choices=METRIC_TITLES,
        metavar="NAME",
        help=f"among {', '.join(METRIC_TITLES)} (default: {' '.join(DEFAULT_METRICS)}, "
        f"and for words also {' '.join(WORD_METRICS)})",
    )
    how.add_argument(
        "--lang", metavar="TGT", help="the target language; chooses BLEU's tokeniser, and a file's side"
    )
    how.add_argument("--tokenize", metavar="NAME", help="BLEU's tokeniser: 13a, intl, char, zh, none, ...")
    how.add_argument(
        "--lowercase", action=argparse.BooleanOptionalAction, help="ignore case in BLEU and chrF"
    )

    output = parser.add_argument_group("what to print")
    output.add_argument(
        "--confidence", action="store_true", help="95%% intervals; always on for several --hyp"
    )
    output.add_argument("--by-length", action="store_true", help="BLEU by the length of the reference")
    output.add_argument("--worst", type=int, default=0, metavar="N", help="the N lines with the lowest chrF")
    output.add_argument(
        "--robustness",
        action="store_true",
        default=None,
        help="also score --src in capitals, joined and so on",
    )
    output.add_argument(
        "--baselines",
        action="store_true",
        default=None,
        help="also score copying, the closest training pair, and the phrases and the network alone",
    )
    output.add_argument("--json", action="store_true", help="one JSON object for each system, unrounded")


def run(arguments: argparse.Namespace) -> None:
    _check_combination(arguments)
    if arguments.model:
        texts = _read_for_model(arguments)
    else:
        texts = _read_texts(arguments, ("", arguments.lang or language_in_name(Path(arguments.hyp[0])) or ""))
    outputs, references = texts["hyp"], [reference.lines for reference in texts["ref"]]
    sources = texts["src"][0].lines if texts["src"] else []
    for_words = arguments.model and read_card(arguments.model).metric == "accuracy"
    wanted = arguments.metrics or (WORD_METRICS if for_words or are_words(references[0]) else DEFAULT_METRICS)
    arguments.metrics = arguments.metrics or list(dict.fromkeys([*DEFAULT_METRICS, *wanted]))
    for_bleu = "bleu" in arguments.metrics or arguments.by_length or bool(arguments.robustness)
    scorer = Scorer(None, arguments.tokenize or tokeniser_for(arguments.lang, references[0], for_bleu))
    _warn_of_unused_flags(arguments)
    if arguments.model:
        translate, outputs, from_memory = _translated(sources, arguments)

    systems = _evaluated(outputs, references, scorer.tokenize, arguments)
    if arguments.model:
        systems[0].from_memory = from_memory
    if arguments.robustness:
        systems[0].robustness = measure_robustness(translate, sources, references, scorer.tokenize)
    for doubt in doubts(outputs[:1] if arguments.model else outputs, texts["ref"], scorer, wanted):
        logger.warning(doubt)
    print(*(json_lines if arguments.json else text_lines)(systems, sources, arguments.by_length), sep="\n")


def _evaluated(
    outputs: list[Text], references: list[list[str]], tokenize: str, arguments: argparse.Namespace
) -> list[System]:
    """The first is the baseline of the others."""
    systems: list[System] = []
    for output in outputs:
        evaluation = evaluate(
            output.lines,
            references,
            tokenize=tokenize,
            lowercase=bool(arguments.lowercase),
            metrics=arguments.metrics,
            confidence=arguments.confidence or len(outputs) > 1,
            baseline=systems[0].evaluation if systems else None,
            worst=0 if arguments.baselines and systems else arguments.worst,
        )
        systems.append(System(output.name, evaluation))
    return systems


def _read_texts(arguments: argparse.Namespace, langs: tuple[str, str]) -> dict[Role, list[Text]]:
    """Whole files, each in the order of the first."""
    texts: dict[Role, list[Text]] = {"hyp": [], "ref": [], "src": []}
    names = arguments.hyp or [], arguments.ref, [arguments.src] if arguments.src else []
    piped: dict[str, Text] = {}  # these can be read only once
    sides, columns = list[OneSide](), asked_columns(arguments)
    for role, files in zip(texts, names, strict=True):
        for name in files:
            if name in piped:
                texts[role].append(piped[name])
                continue
            for side in open_sides(name, role, arguments.encoding, langs, columns):
                sides.append(side)
                side.follow(sides[0])
                texts[role].append(Text(side.name, list(side.lines)))
                report_reading(side, f"--{role}")
                if name == STANDARD_STREAM or is_stream(name):
                    piped[name] = texts[role][-1]
    if columns and not any(side.has_both for side in sides):
        raise UsageError("--columns needs a file that is a table; standard input and pipes are read as lines")
    align([*texts["hyp"], *texts["ref"], *texts["src"]])
    if not any(line.strip() for reference in texts["ref"] for line in reference.lines):
        raise UsageError(f"{texts['ref'][0].name} has only blank lines")
    return texts


def _check_combination(arguments: argparse.Namespace) -> None:
    if arguments.model is not None and not (arguments.model and arguments.src):
        raise UsageError("--model needs a folder, and --src with the text to translate")
    for name in (*asked_options(arguments), "fast", "device", "robustness", "baselines"):
        if arguments.hyp and getattr(arguments, name) not in (None, False):
            raise UsageError(f"{flag(name)} applies to --model, not to --hyp")
    if arguments.worst < 0:
        raise UsageError(f"--worst must be 0 or more, not {arguments.worst}")


def _warn_of_unused_flags(arguments: argparse.Namespace) -> None:
    if arguments.hyp and arguments.src and not arguments.worst:
        logger.warning("--src changes no score: beside --hyp, it is only shown by --worst")
    if not arguments.model and arguments.lang and not any_language_of(arguments.lang):
        logger.warning(f"--lang {arguments.lang} names no language that is known, so it chooses no tokeniser")
    if arguments.lowercase is not None and set(arguments.metrics) == {"ter"}:
        logger.warning(
            f"--{'' if arguments.lowercase else 'no-'}lowercase is ignored: TER always ignores case"
        )


def _read_for_model(arguments: argparse.Namespace) -> dict[Role, list[Text]]:
    """Also settles the direction, and takes the model's way of scoring as the default."""
    from nmt.storage.model_folder import StoredModel
    from nmt.translate.direction_choice import DirectionChooser

    model, files = StoredModel(arguments.model), (arguments.src, arguments.ref[0])
    card, to = model.card, arguments.to or (arguments.lang if len(model.card.directions) > 1 else None)
    asked, langs = direction_of_files(model, *files, to, arguments.tag, arguments.lang)
    texts = _read_texts(arguments, langs)
    _, target, arguments.tag = asked or DirectionChooser(model).of_text(texts["src"][0].lines)
    if not arguments.lang and not arguments.tokenize:
        arguments.lang, arguments.tokenize = target, card.tokenize if target == card.langs[1] else None
    if arguments.lowercase is None:
        arguments.lowercase = card.lowercase
    return texts


def _translated(
    sources: list[str], arguments: argparse.Namespace
) -> tuple[Translate, list[Text], Counter[str]]:
    """The model as a function, its output followed by the baselines', and which memories gave its lines."""
    from nmt.storage.model_folder import StoredModel
    from nmt.translate.translator import Translator, refuse_unreadable

    translator = Translator.load(arguments.model, device=arguments.device or "auto", fast=arguments.fast)
    options = asked_options(arguments) | ({"encoding": arguments.encoding} if arguments.encoding else {})
    refuse_unreadable(translator, sources, len(sources), arguments.src, options)
    found = [best for best, *_ in translator.search(sources, **options)]
    outputs = {arguments.model: [each.text for each in found]}
    if arguments.baselines:
        from nmt.translate.baselines import baselines

        model = StoredModel(arguments.model).towards(arguments.tag)
        outputs |= baselines(model, translator, sources, options)
    texts = [Text(name, lines) for name, lines in outputs.items()]
    from_memory = Counter[str](each.origin for each in found if each.origin != "machine")
    return partial(translator.translate, **options), texts, from_memory
