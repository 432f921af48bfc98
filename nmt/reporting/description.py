"""A model in a few lines of text."""

from collections import Counter

from nmt.config.schema import ModelConfig
from nmt.model.network import Network
from nmt.scoring import SCORE_NAMES
from nmt.storage.card import ModelCard
from nmt.storage.model_folder import TrainedModel

# The first prefix that a weight's name starts with gives its part.
PARTS = {
    "source_embedding": "embeddings",
    "target_embedding": "embeddings",
    "decoder.attention": "attention",
    "untied_weight": "output layer",
}


def describe(model: TrainedModel) -> str:
    card, (source, target) = model.card, model.vocabulary
    parts = parameters_by_part(model.network)
    total, units = parts.total(), [source.units, target.units]
    rows = {
        "Languages": " → ".join(card.langs),
        "Tags": " ".join(card.tags),
        "Vocabulary": (
            f"{len(source):,} pieces, shared"
            if model.vocabulary.shared
            else f"{len(source):,} source and {len(target):,} target pieces"
        ),
        "Units": "" if set(units) == {"subwords"} else " → ".join(units),
        **_architecture(card.model),
        "Parameters": f"{total:,}",
        **{
            f"  {part}": f"{count:>{len(f'{total:,}')},}  {count / total:>4.0%}"
            for part, count in parts.items()
        },
        "Training steps": f"{card.steps:,}",
        "Longest source": f"{card.longest:,} pieces",
        "Best score": _score(card),
        "Search": f"beam {card.search.beam}, length penalty {card.search.length_penalty:g}",
        "Format version": str(card.format_version),
    }
    return "\n".join(f"{label:<16}{value}" for label, value in rows.items() if value)


def parameters_by_part(network: Network) -> Counter[str]:
    """A tied matrix counts once."""
    parts: Counter[str] = Counter()
    for name, weight in network.weights().items():
        part = next((part for prefix, part in PARTS.items() if name.startswith(prefix)), name.split(".")[0])
        parts[part] += weight.numel()
    return parts


def _architecture(config: ModelConfig) -> dict[str, str]:
    return {
        "Width": listed(config.width, "tied embeddings" if config.tie_embeddings else "untied embeddings"),
        "Encoder": listed(
            f"{config.encoder_layers} × {config.encoder_cell.upper()}",
            "bidirectional" if config.bidirectional else "one direction",
            config.encoder_norm and "layer norm",
            config.self_attention_layers and f"then {config.self_attention_layers} × self-attention",
        ),
        "Attention": listed(config.attention, heads(config.heads), config.coverage and "coverage"),
        "Decoder": listed(
            f"{config.decoder_layers} × {config.decoder_cell.upper()}",
            config.decoder_norm and "layer norm",
            config.bridge and "starts from the encoder's final state",
        ),
    }


def _score(card: ModelCard) -> str:
    if card.valid_bleu is None:
        return "not validated"
    name, score, tokenize = "BLEU", card.valid_bleu, card.tokenize
    if card.metric != "bleu" and card.valid_score is not None:
        name, score, tokenize = SCORE_NAMES[card.metric], card.valid_score, None
    how = listed(tokenize and f"tokenize {tokenize}", card.lowercase and "lowercased")
    said = f"validation {name} {score:.2f} ({how})" if how else f"validation {name} {score:.2f}"
    return said if card.valid_loss is None else f"{said}, loss {card.valid_loss:.3f}"


def listed(*facts: object) -> str:
    """Those that hold."""
    return ", ".join(str(fact) for fact in facts if fact)


def heads(count: int) -> str:
    return "1 head" if count == 1 else f"{count} heads"
