import copy
from contextlib import nullcontext

import pytest
import torch

from nmt.backends.accelerator import Accelerator
from nmt.config.presets import PRESETS, TextSize, choose_settings
from nmt.config.schema import Config
from nmt.data.shapes import Shape
from nmt.model.loss import Objective
from nmt.model.network import Network
from nmt.search.forcing import SLOTS
from nmt.system.devices import slots_that_fit
from nmt.training import micro_batches
from nmt.training.micro_batches import fit, split
from nmt.training.optimizer import Optimizer
from nmt.training.update import Updater
from tests.backends.helpers import install
from tests.model.helpers import new_network, relative_error
from tests.training.meta_card import MetaCard
from tests.training.test_update import new_batch, squares, trained

GB, META, GPU = 2**30, torch.device("meta"), torch.device("cuda", 0)


@pytest.mark.parametrize("rdrop", [0.0, 2.5])
@pytest.mark.parametrize("parts", [2, 4, 8])
def test_a_batch_in_parts_gives_the_same_update(parts, rdrop):
    network, batch, cpu = new_network(), new_batch([3, 5, 2, 7, 1], [1, 9, 4, 4, 2]), torch.device("cpu")
    settings = {"speed": {"precision": "fp32"}, "training": {"rdrop": rdrop}}
    whole, parted = trained(network, [[batch]], cpu, **settings), trained(network, [], cpu, **settings)
    parted.parts = parts
    parted.update([batch], 1e-3)
    assert relative_error(squares(parted), squares(whole)) < 1e-4
    assert parted.totals() == pytest.approx(whole.totals(), rel=1e-4)


@pytest.mark.parametrize(("spare", "parts"), [(400, 1), (150, 2), (99, 4), (40, 8)])
def test_batches_are_split_to_leave_room_and_have_the_claimed_shape(monkeypatch, caplog, spare, parts):
    def claim(shapes):
        torch.empty(shapes[0].rows, dtype=torch.uint8, device=META)
        return shapes

    with caplog.at_level("INFO"), MetaCard(monkeypatch, total=240, free=spare):
        (shape,), found = fit(claim, [Shape(3, 2, 101)], GPU)
    assert found == parts and ("goes in" in caplog.text) == (parts > 1)
    batch = new_batch([3] * 101, [2] * 101)
    assert {(len(s), *t.shape) for s, t in split(batch.source, batch.target, parts)} == {shape}


@pytest.mark.parametrize(
    ("messages", "splits"),
    [
        (["CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"], True),
        (["cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"], True),
        (["operation failed due to a previous error during capture", "CUDA error: out of memory"], True),
        (["CUDA error: an illegal memory access was encountered"], False),
    ],
)
def test_each_librarys_way_of_lacking_memory_splits_the_batch(monkeypatch, messages, splits):
    def claim(shapes):
        if shapes[0].rows > 30:
            error = RuntimeError(messages[0])
            error.__context__ = RuntimeError(messages[-1])
            raise error

    with MetaCard(monkeypatch, total=240, free=240), nullcontext() if splits else pytest.raises(RuntimeError):
        assert fit(claim, [Shape(3, 2, 101)], GPU) == (None, 4)


def test_what_no_split_can_fit_is_out_of_memory(monkeypatch):
    with MetaCard(monkeypatch, total=100, free=100), pytest.raises(torch.OutOfMemoryError):
        fit(lambda shapes: torch.empty(1000, device=META), [Shape(3, 2, 101)], GPU)


def test_a_backward_pass_that_fails_keeps_none_of_its_tensors(monkeypatch):
    network, batch = new_network(), new_batch([3, 5], [4, 2])
    weights = install(network, Accelerator, torch.float32).weights

    def fail(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("nmt.backends.weights.LookUp.backward", fail)
    with pytest.raises(torch.OutOfMemoryError):
        network.backpropagate(torch.from_numpy(batch.source), torch.from_numpy(batch.target), Objective())
    assert not weights._deferred


@pytest.mark.long
@pytest.mark.parametrize("preset", PRESETS["cuda"], ids=lambda preset: f"{preset.most} pieces")
@pytest.mark.parametrize(
    ("gigabytes", "dtype"), [(15, torch.float32), (6, torch.bfloat16), (6, torch.float32)]
)
def test_the_automatic_settings_fit_small_cards_with_their_validation(monkeypatch, preset, gigabytes, dtype):
    triton = pytest.importorskip("triton")
    from nmt.backends.triton.accelerator import TritonAccelerator
    from nmt.backends.triton.fixed_search import FixedSearch
    from nmt.backends.triton.search import GpuSearch
    from nmt.search.hypotheses import SearchTask
    from nmt.search.options import SearchOptions

    monkeypatch.setattr(triton.runtime.KernelInterface, "__getitem__", lambda *_: lambda *_, **__: None)
    monkeypatch.setattr("nmt.backends.triton.search.slots_that_fit", lambda *a: slots_that_fit(*a[:2], GPU))
    config = Config(**choose_settings(TextSize(int(min(preset.most, 1e10)) // 20, 20, 100), "cuda"))
    shapes = [Shape(size, size, config.training.batch_tokens // size) for size in (20, 257)]

    def claim(shapes):
        for source, _, rows in shapes:
            ids = torch.zeros(source, rows, dtype=torch.int64, device=META)
            network.backpropagate(ids, ids, Objective(0.1, config.training.rdrop))

    # The driver's context and a desktop take some of the card.
    with MetaCard(monkeypatch, gigabytes * GB, (gigabytes - 0.8) * GB) as card:
        with META:
            network = Network(config.model, config.vocab.size)
        twin, optimizer = copy.deepcopy(network).eval(), Optimizer(network, config.optimizer, 1.0)
        install(network, TritonAccelerator, dtype).speed_up_optimizer(optimizer)
        install(twin, TritonAccelerator, dtype)
        search = GpuSearch(twin, graphs=False)
        card.empty_cache()
        parts = fit(claim, shapes, GPU)[1]
        graphs = torch.empty(card.peak - card.used, dtype=torch.uint8, device=META)  # they keep their pool
        tasks = [SearchTask([5] * (1 + line % 70)) for line in range(2000)]
        kept = [
            FixedSearch(search.weights, shape)
            for shape in dict(map(reversed, search._batches(tasks, SearchOptions())))
        ]
        with torch.no_grad():
            for each in kept:
                each.begin()
                each.step()
            slots = slots_that_fit(SLOTS["cuda"], config.model.width, GPU)
            twin(*[torch.zeros(32, slots // 32, dtype=torch.int64, device=META)] * 2)
        print(f"{parts} parts, {card.peak / GB:.1f} GB, of which {len(graphs) / GB:.1f} for the update")
    assert parts < micro_batches.MOST_PARTS and (parts == 1 or preset.width > 256)


@pytest.mark.gpu
@pytest.mark.parametrize("graphs", [True, False])
def test_a_real_shortage_splits_the_batches_and_keeps_the_update(device, graphs):
    network, batch = new_network(width=256), new_batch([60] * 2000, [60] * 2000)
    config = Config(speed={"precision": "fp32", "graphs": graphs})
    whole = trained(network, [[batch]], device, speed=config.speed)
    expected, needed = squares(whole), torch.cuda.memory_reserved(device)
    del whole
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(needed / 2 / torch.cuda.mem_get_info(device)[1], device)
    try:
        parted = Updater(copy.deepcopy(network), config, device, [Shape(60, 60, 2000)])
        parted.update([batch], 1e-3)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)
    assert parted.parts > 1 and relative_error(squares(parted), expected) < 1e-3
