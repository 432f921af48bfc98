"""Runs what the search captures on the meta device, compiling its kernels for an H100 in place of launches.

The meta device raises on any read by the host, which would break a capture. Prints the kernels' names.
"""

import torch

from nmt.backends.accelerator import Accelerator
from nmt.backends.triton.fixed_search import FixedSearch, SearchShape, StepWeights
from nmt.config.schema import ModelConfig
from nmt.model.network import Network
from tests.backends.helpers import install
from tests.backends.triton.compile_update import compile_instead_of_launching

CASES = [
    ({"width": 512}, 8000, 5),
    ({"width": 300, "decoder_cell": "gru", "attention": "dot", "coverage": True, "bridge": True}, 9001, 1),
]


def compile_searches(cases):
    compiled = compile_instead_of_launching()
    for settings, pieces, beam in cases:
        network = Network(ModelConfig(encoder_layers=1, **settings), pieces).eval().to("meta")
        install(network, Accelerator, torch.bfloat16)
        search = FixedSearch(StepWeights(network), SearchShape(sentences=2, source=2, beam=beam, steps=9))
        with torch.no_grad():
            search.begin()
            search.step()
    return list(compiled.values())


if __name__ == "__main__":
    print(*sorted({kernel.name for kernel in compile_searches(CASES)}))
