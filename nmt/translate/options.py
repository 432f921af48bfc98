"""What a caller may ask of a translation. Reading this needs no torch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from nmt.config.schema import SearchConfig
from nmt.errors import UsageError
from nmt.search.options import SearchOptions
from nmt.storage.card import USUAL_RATIO


class TranslateOptions(SearchOptions):
    """The search's options, and those that concern text."""

    prefix: str = Field(
        default="", max_length=100_000, description="Every translation starts with this text."
    )
    glossary: Path | dict[str, str] | None = Field(
        default=None, description="Terms to enforce: a table or TBX."
    )
    memory: list[Path] = Field(
        default=[], description="A translation memory, in any format that training reads."
    )
    corrections: Path | None = Field(
        default=None, description="The most trusted memory, in TMX; by default a run's corrections.tmx."
    )
    no_memory: bool = Field(
        default=False, description="Use neither a run's training pairs nor its corrections as a memory."
    )
    protect: bool = Field(
        default=False, description="Protect markup even with --raw, or for a model of words."
    )
    protect_pattern: list[str] = Field(
        default=[], description="Also copy what this regular expression matches."
    )
    raw: bool = Field(default=False, description="Give the model each line as it is, and make no checks.")
    only: Literal["network", "phrases"] | None = Field(
        default=None, description="Translate with the `network` or the `phrases` alone."
    )
    encoding: str = Field(default="utf-8", description="Of the glossary and the memories.")
    to: str | None = Field(default=None, description="The target language, of a model that has several.")
    tag: str | None = Field(default=None, description="The source tag, for lines that start with none.")
    first_line: int = Field(default=1, ge=1, description="The first line's number, for warnings and seeds.")

    @field_validator("memory", "protect_pattern", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | os.PathLike) else value


SAMPLING_ONLY = ("temperature", "top_k", "top_p", "seed")
CONFLICTS = (
    ("sample", "beam", "sampling has no beam; ask for several samples with --n-best"),
    ("sample", "coverage_penalty", "a penalty cannot change what is drawn"),
    ("sample", "glossary", "terms are placed by beam search"),
    ("no_repeat", "glossary", "a term may have to repeat pieces"),
    ("raw", "memory", "a raw line goes to the model as it is"),
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def resolve_options(
    stored: SearchConfig, asked: Mapping[str, Any], max_ratio: float = USUAL_RATIO
) -> TranslateOptions:
    """The model's stored settings, overridden by the caller's. An option that is None was not asked for."""
    given = {name: value for name, value in asked.items() if value is not None}
    defaults: dict[str, Any] = {**stored.model_dump(), "max_ratio": max_ratio}
    try:
        options = TranslateOptions(**defaults | given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            known = ", ".join(TranslateOptions.model_fields)
            raise UsageError(f"{name} is not a search option; the options are {known}") from None
        raise UsageError(f"{flag(name)} {str(given[name])[:50]}: {first['msg'].lower()}") from None

    for name in SAMPLING_ONLY:
        if name in given and not options.sample:
            raise UsageError(f"{flag(name)} needs --sample")
    for one, other, reason in CONFLICTS:
        if given.get(one) and given.get(other):
            raise UsageError(f"{flag(one)} cannot be used with {flag(other)}: {reason}")
    if options.n_best > options.beam and not options.sample:
        if "beam" in given:
            raise UsageError(f"--n-best {options.n_best} cannot be more than --beam {options.beam}")
        return options.model_copy(update={"beam": options.n_best})
    return options
