"""A translation model of Hugging Face's, run by `transformers`' own code and never by the model's."""

import json
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.utils import enable_progress_bars

from nmt.backends.choose import choose_precision
from nmt.boosting.synthetic import UNWRITTEN
from nmt.config.schema import SpeedConfig
from nmt.errors import UsageError
from nmt.formats.reader import Pair
from nmt.system.files import sha256_of
from nmt.text.language_codes import LanguageTag, tag_of_code, usual_script
from nmt.text.languages import any_language_of
from nmt.text.normalising import Normaliser
from nmt.text.sentences import SentenceSplitter

MODEL_TYPES = ("m2m_100", "nllb-moe", "marian", "t5")  # NLLB is built as M2M-100 is, and MADLAD as T5
# Languages that these models name by another code than their usual one.
ALIASES = {"ns": "nso", "nb": "no", "pbt": "ps", "quy": "qu", "fuv": "ff"}
FEWEST_TO_COUNT = 9  # languages, from which an error no longer lists them
SMALL_FILES = ("*.json", "*.model", "*.spm")
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
# Of its generation settings, only these are taken: others make `transformers` fetch code.
SPECIAL_TOKENS = ("decoder_start_token_id", "eos_token_id", "pad_token_id", "bad_words_ids")
MOST_TOKENS = 512  # in a sentence
BATCH_TOKENS = 2048


class Prompt(NamedTuple):
    codes: Pair  # the model's own names for the two languages
    prefix: str = ""  # of the source text
    first_token: int | None = None  # of the translation; the tokeniser then marks the source's language


class KnownLanguages(NamedTuple):
    sources: list[str]
    targets: list[str]
    prompt: Callable[[Pair], Prompt | None]  # by its own codes

    def prompt_for(self, langs: Pair) -> Prompt | None:
        source, target = _own_code(langs[0], self.sources), _own_code(langs[1], self.targets)
        return self.prompt((source, target)) if source and target else None

    def described(self) -> str:
        reads, writes = (
            " ".join(sorted(set(codes)))
            if len(set(codes)) < FEWEST_TO_COUNT
            else f"{len(set(codes))} languages"
            for codes in (self.sources, self.targets)
        )
        return f"it reads {reads}, and writes {writes}" if reads and writes else "it names no language"


class Pretrained:
    def __init__(self, name: str) -> None:
        """Fetches only small files, so that a model which does not suit costs no long download."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._name, self._is_local = name, Path(name).is_dir()
        self._folder = self._fetch(*SMALL_FILES, "README.md")
        with self._explaining("cannot be read"):
            config = json.loads((self._folder / "config.json").read_bytes())
            if config.get("auto_map") or config.get("quantization_config"):
                raise UsageError(
                    f"--teacher {name} needs code from outside `transformers`, and nmt runs none"
                )
            if config.get("model_type") not in MODEL_TYPES:
                raise UsageError(
                    f"--teacher {name} is of the type {config.get('model_type')}, which is no translation "
                    "model that nmt knows; it takes NLLB, M2M-100, OPUS-MT, MADLAD, T5 and its own"
                )
            self.tokeniser = transformers.AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
            readme = self._folder / "README.md"
            card = readme.read_text("utf-8", "replace") if readme.is_file() else ""
            self.languages = _languages_of(config, self.tokeniser, card)
        found = re.search(r"^license:[\s'\"\[-]*([\w.+-]+)", card, re.MULTILINE)
        self.licence = found[1] if found else None

    @cached_property
    def checksums(self) -> dict[str, str]:
        """Fetches the weights."""
        if sys.stderr.isatty():
            with warnings.catch_warnings(action="ignore"):  # that the environment forbids them
                enable_progress_bars()
        for pattern in WEIGHTS:
            if weights := list(self._fetch(pattern, revision=self._folder.name).glob(pattern)):
                files = [*weights, *(file for each in SMALL_FILES for file in self._folder.glob(each))]
                with self._explaining("cannot be read"):
                    return {file.name: sha256_of(file) for file in sorted(files)}
        raise UsageError(f"--teacher {self._name} has no weights: it needs {' or '.join(WEIGHTS)}")

    def network(self, device: str) -> Any:
        with self._explaining("cannot be loaded"):
            network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                self._folder,
                dtype=choose_precision(torch.device(device), SpeedConfig())[0],
                trust_remote_code=False,
                weights_only=True,  # a pickle may then hold tensors, and no code
                attn_implementation="eager",  # its config could name a kernel to download
            )
            special = {name: getattr(network.generation_config, name) for name in SPECIAL_TOKENS}
            network.generation_config = transformers.GenerationConfig(**special)
            return network.to(device)

    def _fetch(self, *patterns: str, revision: str | None = None) -> Path:
        if self._is_local:
            return Path(self._name)
        with self._explaining("is no folder, and could not be fetched from the Hugging Face Hub"):
            return Path(snapshot_download(self._name, revision=revision, allow_patterns=list(patterns)))

    @contextmanager
    def _explaining(self, what: str) -> Iterator[None]:
        """These libraries raise errors of any class for a bad name or file, and warn programmers."""
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except UsageError:
            raise
        except Exception as error:
            cause = textwrap.shorten(str(error), 300)
            raise UsageError(f"--teacher {self._name} {what}: {type(error).__name__}: {cause}") from None


class PretrainedTranslator:
    """One way. These models learned from single sentences, and drop some of a paragraph's."""

    def __init__(
        self, model: Pretrained, prompt: Prompt, device: str, splitter: SentenceSplitter, style: Normaliser
    ) -> None:
        self._tokeniser, self._network, self._prompt = model.tokeniser, model.network(device), prompt
        self._splitter, self._style = splitter, style
        self._most = min(MOST_TOKENS, getattr(self._network.config, "max_position_embeddings", MOST_TOKENS))

    def __call__(self, lines: Sequence[str], **_: Any) -> list[str]:
        """A line is blank if a sentence was too long to read or to finish. Options do not apply."""
        split = [
            [text for a, b in pairwise([0, *self._splitter.ends(line), None]) if (text := line[a:b].strip())]
            for line in lines
        ]
        done = self._sentences(list(dict.fromkeys(text for texts in split for text in texts)))
        joined = (
            " ".join(map(done.__getitem__, texts)) if all(map(done.get, texts)) else "" for texts in split
        )
        return [self._style.familiar(self._style(re.sub("(?<=[。！？]) ", "", text))) for text in joined]

    def _sentences(self, texts: list[str]) -> dict[str, str]:
        if self._prompt.first_token is not None:
            self._tokeniser.src_lang = self._prompt.codes[0]
        ids = {text: self._tokeniser(self._prompt.prefix + text)["input_ids"] for text in texts}
        readable = (text for text in texts if len(ids[text]) <= self._most)
        waiting, done = iter(sorted(readable, key=lambda text: -len(ids[text]))), dict[str, str]()
        for longest in waiting:
            batch = [longest, *islice(waiting, BATCH_TOKENS // len(ids[longest]))]
            given = self._tokeniser.pad({"input_ids": [ids[text] for text in batch]}, return_tensors="pt")
            rows = self._network.generate(
                **given.to(self._network.device),
                max_length=min(3 * len(ids[longest]) + 10, self._most),
                forced_bos_token_id=self._prompt.first_token,
            )
            done |= zip(batch, map(self._text, rows.tolist()), strict=True)
        return done

    def _text(self, row: list[int]) -> str:
        tokeniser, written = self._tokeniser, row[1 if self._prompt.first_token is None else 2 :]
        if tokeniser.eos_token_id not in written:
            return ""
        special = set(tokeniser.all_special_ids) - {tokeniser.unk_token_id}
        text = tokeniser.decode([i for i in written if i not in special], clean_up_tokenization_spaces=False)
        return text.replace(tokeniser.unk_token, UNWRITTEN).strip()


def _languages_of(config: dict[str, Any], tokeniser: Any, card: str) -> KnownLanguages:
    """How each family names its languages, and is told which to write. `card` is the model's README."""
    vocabulary = tokeniser.get_vocab()

    def codes_in(pattern: str, texts: Iterable[str] = vocabulary) -> list[str]:
        return [found[1] for text in texts if (found := re.fullmatch(pattern, text))]

    if config["model_type"] == "marian":  # OPUS-MT needs a tag only if it has several targets
        sources, targets = (_opus_codes(side, tokeniser, card) for side in ("source", "target"))
        tags = codes_in(r">>(\w+)<<")
        return KnownLanguages(
            sources, tags or targets, lambda pair: Prompt(pair, f">>{pair[1]}<< " if tags else "")
        )
    if hasattr(tokeniser, "get_lang_id"):  # M2M-100
        codes = list(tokeniser.lang_code_to_id)
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, "", tokeniser.get_lang_id(pair[1])))
    if config["model_type"] != "t5":  # NLLB
        codes = codes_in(r"([a-z]{3}_[A-Z][a-z]{3})")
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, "", vocabulary[pair[1]]))
    if codes := codes_in(r"<2([a-z]{2,3}(?:_[A-Z]\w+)?)>"):  # MADLAD, whose <2CA> is Canada and not Catalan
        return KnownLanguages(codes, codes, lambda pair: Prompt(pair, f"<2{pair[1]}> "))
    prompts = {
        (found[1], found[2]): Prompt((found[1], found[2]), task.get("prefix", ""))
        for name, task in (config.get("task_specific_params") or {}).items()
        if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", name))
    }
    return KnownLanguages([pair[0] for pair in prompts], [pair[1] for pair in prompts], prompts.get)


def _opus_codes(side: str, tokeniser: Any, card: str) -> list[str]:
    """The tokeniser may name only a group, such as `ROMANCE` or `mul`, whose members the card lists."""
    listed = re.findall(rf"^[*-]\W*{side} language(?:s|\(s\))?\W*:(.*)", card, re.IGNORECASE | re.MULTILINE)
    names = re.split(r"[\s,+]+", " ".join([getattr(tokeniser, f"{side}_lang") or "", *listed]))
    return [name for name in names if name[:2].islower() and tag_of_code(name)]


def _own_code(language: str, codes: Iterable[str]) -> str | None:
    """The nearest of `codes`: `zho_Hant` for `zh-TW`. A script that `language` spells out must agree."""
    wanted = _tag(language) if any_language_of(language) else None
    if not wanted:
        return None
    script, found = usual_script(wanted), []
    for code in codes:
        if (tag := _tag(code)) and tag.language == wanted.language:
            is_other_script = usual_script(tag) not in (script, None)
            if not (is_other_script and script in wanted.subtags):
                is_other_code = re.split("[-_]", code)[0] != re.split("[-_]", language.lower())[0]
                found.append((is_other_script, is_other_code, len(tag.subtags ^ wanted.subtags), code))
    return min(found)[-1] if found else None


def _tag(code: str) -> LanguageTag | None:
    tag = tag_of_code(ALIASES.get(code, code))
    return tag and tag._replace(language=ALIASES.get(tag.language, tag.language))
