import pytest
import torch


@pytest.fixture
def three_threads(monkeypatch):
    """Shares even the smallest work, unevenly."""
    monkeypatch.setattr("nmt.backends.cpu.kernels.ENTRIES_A_PART", 1)
    monkeypatch.setattr("nmt.backends.cpu.weights.PRODUCTS_AN_ENTRY", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
