from dataclasses import replace

import pytest
import safetensors.torch

from nmt.cli.main import main
from tests.model.helpers import save_model
from tests.search.helpers import random_model


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(model, *flags):
        save_model(model, tmp_path / "best")
        assert main(["inspect", str(tmp_path), *flags]) == 0
        return capsys.readouterr().out

    return run


def facts_in(text):
    return {line[:16].strip(): line[16:].strip() for line in text.splitlines()}


def test_a_model_is_described(inspect):
    model = random_model(
        tags=("<bt>",), encoder_cell="gru", encoder_layers=3, decoder_norm=False, coverage=True
    )
    card = model.card.model_copy(
        update={"steps": 12000, "valid_bleu": 41.256, "valid_loss": 1.5, "tokenize": "none"}
    )
    expected = {
        "Languages": "de → en",
        "Tags": "<bt>",
        "Encoder": "3 × GRU, bidirectional, layer norm",
        "Attention": "additive, 2 heads, coverage",
        "Decoder": "2 × LSTM",
        "Training steps": "12,000",
        "Best score": "validation BLEU 41.26 (tokenize none), loss 1.500",
        "Format version": "1",
    }
    assert facts_in(inspect(replace(model, card=card))).items() >= expected.items()


@pytest.mark.parametrize(("tied", "tables"), [(True, 1), (False, 2)])
def test_the_parts_add_up_to_the_stored_weights(inspect, tmp_path, tied, tables):
    model = random_model(tie_embeddings=tied, bridge=True)
    facts = facts_in(inspect(model))
    counts = {part: int(text.split()[0].replace(",", "")) for part, text in facts.items() if part.islower()}
    stored = safetensors.torch.load_file(tmp_path / "best" / "model.safetensors")
    total = sum(weight.numel() for weight in stored.values())
    assert facts["Parameters"] == f"{total:,}" and sum(counts.values()) == total
    assert counts.keys() - {"output layer"} == {"embeddings", "encoder", "bridge", "attention", "decoder"}
    assert counts["embeddings"] == tables * 12 * len(model.vocabulary.source) + 2  # and two position scales


def test_dot_prints_only_a_graph(inspect):
    graph = inspect(random_model(), "--dot")
    assert graph.startswith("digraph ") and graph.endswith("}\n") and '"cluster encoder"' in graph


def test_a_folder_that_is_no_model_gets_one_message(tmp_path, capsys):
    assert main(["inspect", str(tmp_path)]) == 2
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and "is no model" in output.err
