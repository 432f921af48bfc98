"""What a caller may ask of the search. Reading this needs no torch."""

import math

from pydantic import Field

from nmt.config.schema import SearchConfig

FAST_MARGIN = 1.0  # the fast mode drops a hypothesis this far, in log-probability, behind the best
SHORTLIST_MARGIN = 1.5  # in its place beside a shortlist, since their losses add up
NEW_WORD_MARGIN = 3.0  # in its place with a new word: a name falls behind while it is being spelled
BANK_MARGIN = 4.0  # a bank's best keeps a place outside a shared beam unless it is this far behind


class SearchOptions(SearchConfig):
    """The stored search settings, and those that are chosen call by call.

    A field here is also a keyword of `Translator.translate` and a flag of `nmt translate`.
    """

    n_best: int = Field(default=1, ge=1, le=256, description="Translations for each line, best first.")
    max_ratio: float = Field(
        default=2.0, ge=0, le=100, description="Most target pieces for each source piece, plus ten."
    )
    coverage_penalty: float = Field(
        default=0.0, ge=0, le=100, description="Weight of the penalty on source pieces left unattended."
    )
    no_repeat: int = Field(default=0, ge=0, le=100, description="No run of this many pieces comes twice.")
    sample: bool = Field(default=False, description="Draw translations at random instead of searching.")
    temperature: float = Field(default=1.0, ge=0.001, le=100, description="Above 1 flattens the draw.")
    top_k: int | None = Field(default=None, ge=1, description="Draw from this many likeliest pieces.")
    top_p: float = Field(
        default=1.0, gt=0, le=1, description="Draw from the likeliest pieces with this much probability."
    )
    seed: int = Field(default=1, ge=0, lt=2**32, description="Seeds the draw.")
    attention: bool = Field(default=False, description="Also give attention weights and word alignments.")

    def beyond(self, honoured: set[str]) -> str | None:
        """The first option of the search that is asked for, and is not one of these."""
        others = (each for each in SearchOptions.model_fields.items() if each[0] not in honoured)
        return next((name for name, field in others if getattr(self, name) != field.default), None)


def margin_of(options: SearchOptions, fast: bool, margin: float = FAST_MARGIN) -> float:
    """A caller who asks for several translations wants those that are far behind too."""
    return margin if fast and options.n_best == 1 else math.inf
