"""Every setting, with its type, range, default and description."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

MAX_PIECES = 1024  # in one sentence, its end mark included

CellName = Literal["lstm", "gru", "rnn"]
UnitsChoice = Literal["auto", "subwords", "characters", "symbols"]
Language = Annotated[str, Field(min_length=1)]


def _columns(value: object) -> int | str:
    """One number, or several in the form `1,3`."""
    parts = [
        str(part).strip() for part in (value if isinstance(value, list | tuple) else str(value).split(","))
    ]
    if not parts or not all(part.isdecimal() and len(part) < 10 and int(part) for part in parts):
        raise PydanticCustomError("column", "Should be a number from 1, or several such as 1,3")
    return int(parts[0]) if len(parts) == 1 else ",".join(parts)


Column = Annotated[int | str, BeforeValidator(_columns)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Download(Section):
    """A file that is fetched once, checked and cached."""

    url: str = Field(description="Where to fetch the file.")
    sha256: str = Field(pattern="^[0-9a-fA-F]{64}$", description="The SHA-256 of the file as served.")


class Corpus(Section):
    """One body of parallel text."""

    files: list[str | Download] = Field(
        min_length=1, max_length=2, description="A source and a target file, or one file with both sides."
    )
    weight: float = Field(default=1.0, gt=0, le=1000, description="Times that an epoch sees each pair.")
    tag: str | None = Field(default=None, description="A mark put before each source, such as `<bt>`.")
    langs: tuple[Language, Language] | None = Field(default=None, description="Overrides `data.langs`.")
    columns: tuple[Column, Column] | None = Field(default=None, description="Overrides `data.columns`.")
    encoding: str | None = Field(default=None, description="Overrides `data.encoding`.")
    by_machine: bool = Field(default=False, description="A model wrote one side, so it is no memory.")


class DataConfig(Section):
    """The text to learn from."""

    train: list[Corpus] = Field(default=[], description="The training corpora.")
    valid: Corpus | None = Field(default=None, description="Validation text; held out of `train` if unset.")
    test: Corpus | None = Field(default=None, description="Text that the best model is scored on at the end.")
    related: list[Corpus] = Field(
        default=[], description="Corpora of other languages, which are learned first, and kept if they help."
    )
    both_ways: bool = Field(default=False, description="Also learn each corpus from target to source.")
    language_tags: tuple[str, ...] | None = Field(
        default=None,
        description="Each target language gets a tag where there are several; these always. `[]` makes none.",
    )
    synthetic: int = Field(
        default=0,
        ge=0,
        le=1_000_000,
        description="Generate this many English-German pairs in place of files.",
    )
    langs: tuple[Language, Language] | None = Field(
        default=None, description="Source and target language, or column names; else taken from the files."
    )
    columns: tuple[Column, Column] | None = Field(
        default=None, description="Source and target column of a table, from 1; `1,3` joins two."
    )
    encoding: str = Field(default="utf-8", description="The encoding of text files.")
    clean: bool = Field(
        default=True,
        description="Mend or drop faulty training pairs, and drop the sources of `valid` and `test`.",
    )
    keep_mt: bool = Field(
        default=False, description="Train on units that are marked as machine translations."
    )
    max_length: int = Field(
        default=256, ge=2, le=MAX_PIECES, description="Drop training pairs with more pieces on a side."
    )
    max_ratio: float = Field(
        default=9.0, ge=1, description="Drop training pairs with one side this many times the other's length."
    )
    holdout: int = Field(
        default=1000,
        ge=0,
        le=100_000,
        description="Most pairs to hold out when there is no `valid`. With 0, `init` lends its own.",
    )


class VocabConfig(Section):
    """The subword vocabulary."""

    size: int = Field(default=8000, ge=300, le=128_000, description="Pieces; shrinks if the text is small.")
    shared: bool = Field(default=True, description="One vocabulary for source and target.")
    model: str | None = Field(
        default=None, description="A SentencePiece model to use instead of training one."
    )
    target_model: str | None = Field(default=None, description="The target's own, if `shared` is false.")
    dropout: float = Field(
        default=0.0, ge=0, lt=1, description="Subword regularisation: the chance of undoing each merge."
    )
    extend: bool = Field(
        default=True, description="With `training.init`: add pieces if that model's fit the text badly."
    )
    stand_ins: bool = Field(
        default=True, description="Train on text without its markup, and with stand-ins for its placeholders."
    )
    source_units: UnitsChoice = Field(
        default="auto", description="What the source is cut into; `symbols` are what spaces set apart."
    )
    target_units: UnitsChoice = Field(default="auto", description="The same for the target.")


class ModelConfig(Section):
    """The network."""

    width: int = Field(
        default=256, ge=8, le=4096, multiple_of=2, description="Size of embeddings and states."
    )
    encoder_layers: int = Field(default=2, ge=1, le=64, description="Recurrent layers in the encoder.")
    decoder_layers: int = Field(default=2, ge=1, le=64, description="Recurrent layers in the decoder.")
    encoder_cell: CellName = Field(default="lstm", description="The encoder's cell.")
    decoder_cell: CellName = Field(default="lstm", description="The decoder's cell.")
    encoder_norm: bool = Field(default=True, description="Layer norm inside the encoder's cells.")
    decoder_norm: bool = Field(default=True, description="Layer norm inside the decoder's cells.")
    bidirectional: bool = Field(default=True, description="The encoder reads in both directions.")
    bridge: bool = Field(default=False, description="Start the decoder from the encoder's final state.")
    self_attention_layers: int = Field(
        default=0, ge=0, le=64, description="Self-attention layers on top of the encoder."
    )
    attention: Literal["additive", "dot"] = Field(default="additive", description="How keys are scored.")
    heads: int = Field(default=2, ge=1, le=64, description="Attention heads; must divide `width`.")
    coverage: bool = Field(default=False, description="Attention sees what it has already attended to.")
    tie_embeddings: bool = Field(
        default=True, description="One matrix for target and output, and for the source if `vocab.shared`."
    )
    initial_weights: Literal["glorot", "scaled_normal"] = Field(
        default="scaled_normal", description="Glorot uniform, or normal with deviation 1/√(inputs + hidden)."
    )
    dropout: float = Field(default=0.3, ge=0, lt=1, description="Dropout on embeddings and between layers.")
    word_dropout: float = Field(default=0.1, ge=0, lt=1, description="The chance of blanking an input piece.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide width ({self.width})")
        return self


class OptimizerConfig(Section):
    """The weight update and its schedule."""

    name: Literal["rmsprop", "adam"] = Field(default="rmsprop", description="The update rule.")
    learning_rate: float = Field(default=4e-3, gt=0, le=10, description="The peak rate.")
    warmup: int = Field(default=200, ge=0, description="Updates over which the rate rises to its peak.")
    decay: Literal["cosine", "linear", "none"] = Field(
        default="cosine", description="How the rate falls to zero over the run."
    )
    rho: float = Field(default=0.98, gt=0, lt=1, description="Decay of the mean squared gradient.")
    momentum: float = Field(default=0.9, ge=0, lt=1, description="On RMSProp's step, or Adam's first beta.")
    weight_decay: float = Field(default=0.1, ge=0, le=10, description="Decoupled decay of the matrices.")
    clip_norm: float | None = Field(default=1.0, gt=0, description="Largest norm of the whole gradient.")
    clip_value: float | None = Field(default=None, gt=0, description="Largest size of one gradient entry.")
    average: float = Field(
        default=0.998, ge=0, lt=1, description="Decay of the weight average that is validated and shipped."
    )


class TrainingConfig(Section):
    """The run. It ends at the first of `epochs`, `steps` and `max_time` that is set and reached."""

    epochs: int | None = Field(default=None, ge=1, description="Passes over the data; 30 if no limit is set.")
    steps: int | None = Field(default=None, ge=1, description="Updates.")
    max_time: float | None = Field(default=None, gt=0, description="Seconds of training.")
    batch_tokens: int = Field(
        default=4096, ge=8, le=1_048_576, description="Slots on a batch's longer side, padding included."
    )
    accumulation: int = Field(default=1, ge=1, le=4096, description="Batches per update on each worker.")
    label_smoothing: float = Field(default=0.1, ge=0, lt=1, description="Mass spread over all pieces.")
    rdrop: float = Field(
        default=0.0, ge=0, le=100, description="R-Drop: weight of the divergence of two dropout passes."
    )
    two_way_epochs: int = Field(
        default=0, ge=0, description="First epochs in which half of the pairs are trained in reverse."
    )
    related_share: float = Field(
        default=0.7, gt=0, le=1, description="The first part of the run, in which `data.related` is mixed in."
    )
    copy_share: float = Field(
        default=0.42, ge=0, le=1, description="Share of pairs in which words become made-up names or numbers."
    )
    phrase_share: float = Field(
        default=0.2, ge=0, le=1, description="Words and short phrases added as pairs, for each real pair."
    )
    ranking: bool = Field(
        default=True,
        description="Count phrases too, and rank their translations with the network's if that wins.",
    )
    init: str | None = Field(default=None, description="A model to fine-tune, which fixes the shape.")
    replay: float = Field(
        default=1.0, ge=0, le=100, description="With `init`: that run's pairs mixed in, for each new pair."
    )
    log_every: int = Field(default=100, ge=1, description="Updates between log lines.")
    checkpoint_every: int = Field(default=10_000, ge=1, description="Most updates between checkpoints.")
    checkpoint_minutes: float = Field(default=5.0, gt=0, description="Most minutes between checkpoints.")
    keep_checkpoints: int = Field(default=2, ge=1, description="Checkpoints to keep, beside the best model.")
    tensorboard: bool = Field(default=False, description="Also log to `tensorboard/` in the run folder.")


class ValidationConfig(Section):
    """How the best model is chosen."""

    every: int | None = Field(
        default=None,
        ge=1,
        description="Updates between validations; else ten a run, 50 to 10,000 updates apart.",
    )
    metric: Literal["auto", "bleu", "chrf", "accuracy", "loss"] = Field(
        default="auto", description="What makes a model the best; `auto` is the one that suits the text."
    )
    beam: int | None = Field(default=None, ge=1, le=256, description="Beam size; `search.beam` if unset.")
    patience: int | None = Field(default=None, ge=1, description="Stop after this many without a new best.")
    stop_at_bleu: float | None = Field(default=None, gt=0, le=100, description="Stop on reaching this BLEU.")
    tokenize: str | None = Field(default=None, description="sacreBLEU's tokeniser; else by target language.")
    lowercase: bool = Field(default=False, description="Score without regard to case.")
    raw: bool = Field(default=False, description="Give the model each line as it is, as `--raw` does.")
    samples: int = Field(default=5, ge=0, le=100, description="Sentences whose translations are logged.")

    @property
    def score_name(self) -> Literal["bleu", "chrf", "accuracy"]:
        """The score that is shown first."""
        return "bleu" if self.metric == "auto" or self.metric == "loss" else self.metric


class SearchConfig(Section):
    """Stored with the model, as the defaults for translating with it."""

    beam: int = Field(default=5, ge=1, le=256, description="Beam size.")
    length_penalty: float = Field(
        default=1.0, ge=0, le=10, description="A score is the log-probability over length to this power."
    )


class SpeedConfig(Section):
    """How the arithmetic is done. Any choice gives the same model, within rounding."""

    precision: Literal["auto", "bf16", "fp32"] = Field(
        default="auto",
        description="Of matrix operands; `auto` is bf16 where the device has it. Under 128 wide, fp32.",
    )
    fused: bool = Field(default=True, description="Use the fast time loops, loss and optimiser.")
    whole_pass: bool = Field(
        default=True,
        description="On a CPU, each thread takes its own sentences forward and back, if that is faster.",
    )
    graphs: bool = Field(default=True, description="Replay updates as CUDA graphs on a GPU.")
    shapes: int = Field(default=24, ge=1, le=256, description="Most batch shapes, each one graph, on a GPU.")
    threads: int | None = Field(default=None, ge=1, le=1024, description="CPU threads; else all cores.")


class Config(Section):
    """A recipe."""

    description: str = Field(default="", description="One line that `nmt recipes` shows.")
    seed: int = Field(default=1, ge=0, lt=2**32, description="Seeds the weights, data order and dropout.")
    device: str = Field(
        default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="`auto`, `cpu`, `cuda` or `cuda:N`."
    )
    data: DataConfig = DataConfig()
    vocab: VocabConfig = VocabConfig()
    model: ModelConfig = ModelConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    training: TrainingConfig = TrainingConfig()
    validation: ValidationConfig = ValidationConfig()
    search: SearchConfig = SearchConfig()
    speed: SpeedConfig = SpeedConfig()

    @model_validator(mode="after")
    def _reversed_pairs_are_possible(self) -> Self:
        tagged = any(corpus.tag for corpus in self.data.train)
        if self.training.two_way_epochs and (tagged or not self.vocab.shared):
            raise ValueError("training.two_way_epochs needs vocab.shared, and corpora without tags")
        return self
