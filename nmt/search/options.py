"""What a caller may ask of the search. Reading this needs no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field, ValidationError

from nmt.config.schema import SearchConfig
from nmt.errors import UsageError


class SearchOptions(SearchConfig):
    """The stored search settings, and those that are chosen call by call."""

    n_best: int = Field(default=1, ge=1, le=256, description="Translations for each line, best first.")
    max_ratio: float = Field(
        default=2.0, ge=0, le=100, description="Most target pieces for each source piece, plus ten."
    )
    coverage_penalty: float = Field(
        default=0.0, ge=0, le=100, description="Weight of the penalty on source pieces left unattended."
    )
    no_repeat: int = Field(default=0, ge=0, le=100, description="No run of this many pieces comes twice.")
    prefix: str = Field(
        default="", max_length=100_000, description="Every translation starts with this text."
    )
    glossary: Path | dict[str, str] | None = Field(
        default=None, description="Terms to enforce: source term, tab, target term on each line."
    )
    protect: bool = Field(default=False, description="Copy URLs, e-mail addresses and placeholders.")
    tag: str | None = Field(default=None, description="The source tag, for lines that start with none.")
    sample: bool = Field(default=False, description="Draw translations at random instead of searching.")
    temperature: float = Field(default=1.0, ge=0.001, le=100, description="Above 1 flattens the draw.")
    top_k: int | None = Field(default=None, ge=1, description="Draw from this many likeliest pieces.")
    top_p: float = Field(
        default=1.0, gt=0, le=1, description="Draw from the likeliest pieces with this much probability."
    )
    seed: int = Field(default=1, ge=0, lt=2**32, description="Seeds the draw.")
    attention: bool = Field(default=False, description="Also give attention weights and word alignments.")
    first_line: int = Field(default=1, ge=1, description="The first line's number, for warnings and seeds.")


class Options(TypedDict, total=False):
    """`SearchOptions` as keyword arguments, for type checkers. None leaves the default."""

    beam: int | None
    length_penalty: float | None
    n_best: int | None
    max_ratio: float | None
    coverage_penalty: float | None
    no_repeat: int | None
    prefix: str | None
    glossary: str | Path | Mapping[str, str] | None
    protect: bool | None
    tag: str | None
    sample: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None
    attention: bool | None
    first_line: int | None


SAMPLING_ONLY = ("temperature", "top_k", "top_p", "seed")
CONFLICTS = (
    ("sample", "beam", "sampling has no beam; ask for several samples with --n-best"),
    ("sample", "coverage_penalty", "a penalty cannot change what is drawn"),
    ("sample", "glossary", "terms are placed by beam search"),
    ("sample", "protect", "protected spans are placed by beam search"),
    ("no_repeat", "glossary", "a term may have to repeat pieces"),
    ("no_repeat", "protect", "a protected span may have to repeat pieces"),
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def resolve_options(stored: SearchConfig, asked: Mapping[str, Any]) -> SearchOptions:
    """The model's stored settings under the caller's. An option that is None was not asked for."""
    given = {name: value for name, value in asked.items() if value is not None}
    try:
        options = SearchOptions(**stored.model_dump() | given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            known = ", ".join(SearchOptions.model_fields)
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
