import safetensors.torch
import torch

from nmt.config.schema import ModelConfig
from nmt.model.network import Network
from nmt.storage.model_folder import write_model
from nmt.text.special import EOS, PAD

NO_NORM = {"encoder_norm": False, "decoder_norm": False}
GRU = {"encoder_cell": "gru", "decoder_cell": "gru"}
FAMILY = {
    "lstm": {"word_dropout": 0.3},
    "lstm without norm, bridged, dot": NO_NORM | {"bridge": True, "attention": "dot", "encoder_layers": 1},
    "gru, bridged": GRU | {"bridge": True, "encoder_layers": 1},
    "gru without norm, one direction": GRU | NO_NORM | {"bidirectional": False, "encoder_layers": 1},
    "plain steps": {
        "encoder_cell": "rnn",
        "coverage": True,
        "self_attention_layers": 1,
        "tie_embeddings": False,
    },
}


def new_network(pieces=23, target_pieces=None, seed=0, **settings):
    """A small network whose gains and biases are off their starting values, so that they matter."""
    torch.manual_seed(seed)
    settings = {"width": 12, "dropout": 0.0, "word_dropout": 0.0} | settings
    network = Network(ModelConfig(**settings), pieces, target_pieces)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if not name.endswith("weight"):
                weight += 0.1 * torch.randn_like(weight)
    return network


def sentences(lengths, pieces=23, size=None, seed=0):
    """(S, B) random ids. Each row has its length, EOS included; 0 makes an empty row."""
    generator = torch.Generator().manual_seed(seed)
    ids = torch.randint(EOS + 1, pieces, (size or max(lengths), len(lengths)), generator=generator)
    for row, length in enumerate(lengths):
        ids[length:, row] = PAD
        ids[max(length - 1, 0) : length, row] = EOS
    return ids


def relative_error(actual, expected):
    return ((actual.double() - expected.double()).norm() / expected.double().norm().clamp(min=1e-2)).item()


def save_model(model, folder):
    weights = {name: weight.cpu().contiguous() for name, weight in model.network.weights().items()}
    write_model(safetensors.torch.save(weights), model.vocabulary, model.card, model.notes, folder)
