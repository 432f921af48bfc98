"""One update: gradients of some batches, summed over workers, and the optimiser's step."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.distributed as distributed
from torch import Tensor

from nmt.backends.choose import choose
from nmt.backends.graphs import UpdateGraphs
from nmt.config.schema import Config
from nmt.data.batches import Batch
from nmt.data.shapes import Shape
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.training.micro_batches import fit, split
from nmt.training.optimizer import Optimizer, Totals


class Updater:
    def __init__(
        self, network: Network, config: Config, device: torch.device, shapes: Sequence[Shape]
    ) -> None:
        """On a GPU this claims all the memory that training needs, so a shortage shows at once."""
        training, on_gpu = config.training, device.type == "cuda"
        self.device, self._seed = device, config.seed
        self._rank, self._workers = 0, 1
        if distributed.is_available() and distributed.is_initialized():
            self._rank, self._workers = distributed.get_rank(), distributed.get_world_size()
        # Dividing by the nominal size, not the real one, makes a nearly empty batch weigh little.
        scale = 1 / (training.batch_tokens * training.accumulation * self._workers)
        self.optimizer = optimizer = Optimizer(network.to(device).train(), config.optimizer, scale)
        objective = Objective(training.label_smoothing, training.rdrop)
        self.backend = choose("Training", network, config.speed, objective=objective, optimizer=optimizer)
        self._backpropagate = partial(backpropagate, network, objective, optimizer.loss)
        self._generator = (
            torch.cuda.default_generators[device.index or 0] if on_gpu else torch.default_generator
        )
        self._graphs: UpdateGraphs | None = None
        self.parts = 1  # of a batch
        if on_gpu:
            torch.cuda.set_device(device)
            self._graphs, self.parts = fit(self._claim_memory, shapes, device)

    def _claim_memory(self, shapes: Sequence[Shape]) -> UpdateGraphs | None:
        if self.backend.graphs:
            return UpdateGraphs(self._backpropagate, self.optimizer, shapes)
        for source, target, rows in shapes:
            padding = torch.zeros(source + target, rows, dtype=torch.int64, device=self.device)
            self._backpropagate(*padding.split([source, target]))
        return None

    def update(self, batches: Sequence[Batch], rate: float) -> None:
        """`batches` are those of all workers. Each takes its share."""
        for batch in batches[self._rank :: self._workers]:
            # A batch's dropout depends on nothing but its number: not on the worker, nor on a restart.
            self._generator.manual_seed(self._seed * 0x9E3779B1 + batch.position.batches)
            for part in split(batch.source, batch.target, self.parts):
                if self._graphs:
                    self._graphs.backpropagate(*part)
                else:
                    self._backpropagate(*(torch.from_numpy(ids).to(self.device) for ids in part))
        if self._workers > 1:
            distributed.all_reduce(self.optimizer.sums)
        self.optimizer.rate.fill_(rate)
        (self._graphs or self.optimizer).step()

    def totals(self) -> Totals:
        """Waits for the device."""
        return self.optimizer.totals()

    def state(self) -> dict[str, Tensor]:
        return self.optimizer.state()


def backpropagate(
    network: Network, objective: Objective, loss: Tensor, source: Tensor, target: Tensor
) -> None:
    loss += network.backpropagate(source, target, objective)
