"""Runs whole updates on the meta device, compiling every kernel for an H100 instead of launching it.

The meta device raises on any read by the host, which would break a graph's capture. This runs in a process
of its own, because the other tests put Triton in its interpreter. Prints the kernels' names.
"""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from nmt.backends.triton.accelerator import TritonAccelerator
from nmt.backends.triton.common import idle
from nmt.config.schema import Config, ModelConfig
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.training.optimizer import Optimizer
from tests.backends.helpers import install


class Hopper:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def compile_instead_of_launching():
    """Returns a dictionary that fills with the compiled kernels."""
    compiled, run = {}, JITFunction.run

    def compile_only(kernel, *args, warmup, **options):
        result = run(kernel, *args, warmup=True, **options)
        compiled[result.hash] = result

    triton.runtime.driver.set_active(Hopper())
    JITFunction.run = compile_only
    return compiled


def compile_updates(cases):
    compiled = compile_instead_of_launching()
    idle.warmup(torch.float32, grid=(1,))
    for settings, pieces, rdrop, dtype in cases:
        network = Network(ModelConfig(**settings), pieces).to("meta")
        optimizer = Optimizer(network, Config().optimizer, 1.0)
        install(network, TritonAccelerator, dtype).speed_up_optimizer(optimizer)
        ids = torch.zeros(3, 5, dtype=torch.int64, device="meta")
        network.backpropagate(ids, ids, Objective(0.1, rdrop))
        optimizer.step()
    return list(compiled.values())


if __name__ == "__main__":
    mixed = {"width": 300, "encoder_cell": "gru", "attention": "dot", "heads": 1, "bridge": True}
    kernels = compile_updates(
        [({"width": 512}, 8000, 0.0, torch.bfloat16), (mixed, 9001, 2.5, torch.bfloat16)]
    )
    print(*sorted({kernel.name for kernel in kernels}))
