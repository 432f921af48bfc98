"""Runs updates and searches on the meta device, compiling every kernel for a GPU instead of launching it.

    python -m tests.backends.triton.compile_kernels TARGET update|search|widest...

The meta device raises on any read by the host, which would break a graph's capture. This runs in a process
of its own, because the other tests put Triton in its interpreter. Prints a line of JSON for each kernel.
"""

import json
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from nmt.backends.triton.accelerator import TritonAccelerator
from nmt.backends.triton.common import idle
from nmt.backends.triton.fixed_search import FixedSearch, SearchShape, StepWeights
from nmt.config.schema import Config, ModelConfig
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.training.optimizer import Optimizer
from tests.backends.helpers import install

MIXED = {"width": 300, "attention": "dot", "heads": 1, "bridge": True}
WIDEST = {"width": 4096, "heads": 1, "encoder_cell": "gru", "encoder_layers": 1, "decoder_layers": 1}
UPDATES = {  # the model's settings, its pieces, and R-Drop
    "update": [({"width": 512}, 8000, 0.0), (MIXED | {"encoder_cell": "gru"}, 9001, 2.5)],
    "widest": [(WIDEST, 128_000, 2.5)],
}
SEARCHES = {  # the last is the beam
    "search": [({"width": 512}, 8000, 5), (MIXED | {"decoder_cell": "gru", "coverage": True}, 9001, 1)],
    "widest": [(WIDEST, 128_000, 16)],
}


class Driver:
    def __init__(self, name):
        is_nvidia = name.startswith("sm_")
        self.target = GPUTarget("cuda", int(name[3:]), 32) if is_nvidia else GPUTarget("hip", name, 64)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return self.target


def compile_instead_of_launching(target):
    seen, run = set(), JITFunction.run

    def compile_only(kernel, *args, warmup, **options):
        result = run(kernel, *args, warmup=True, **options)
        if result.hash not in seen:
            seen.add(result.hash)
            facts = {"name": result.name, "shared": result.metadata.shared}
            facts["threads"] = result.metadata.num_warps * result.metadata.target.warp_size
            facts |= {"fuses": options.get("enable_fp_fusion"), "ptx": "inline_asm" in result.asm["ttir"]}
            print(json.dumps(facts))

    triton.runtime.driver.set_active(Driver(target))
    JITFunction.run = compile_only


def new_network(settings, pieces):
    with torch.device("meta"):
        return Network(ModelConfig(**settings), pieces)


def update(settings, pieces, rdrop, dtype):
    network = new_network(settings, pieces)
    optimizer = Optimizer(network, Config().optimizer, 1.0)
    install(network, TritonAccelerator, dtype).speed_up_optimizer(optimizer)
    ids = torch.zeros(3, 5, dtype=torch.int64, device="meta")
    network.backpropagate(ids, ids, Objective(0.1, rdrop))
    optimizer.step()
    idle[(1,)](ids)


@torch.no_grad()
def search(settings, pieces, beam, dtype):
    network = new_network(settings, pieces).eval()
    install(network, TritonAccelerator, dtype)
    fixed = FixedSearch(StepWeights(network), SearchShape(sentences=2, source=2, beam=beam, steps=9))
    fixed.begin()
    fixed.step()


if __name__ == "__main__":
    target, *jobs = sys.argv[1:]
    compile_instead_of_launching(target)
    for job in jobs:
        for work, cases in ((update, UPDATES), (search, SEARCHES)):
            for case in cases.get(job, []):
                work(*case, torch.float32 if target == "sm_75" else torch.bfloat16)
