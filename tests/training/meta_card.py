"""A GPU of a given size, made of the meta device and a count of the bytes that its tensors would take."""

import weakref
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class MetaCard(TorchDispatchMode):
    """It knows nothing of fragmentation, nor of cuBLAS's workspace."""

    def __init__(self, monkeypatch, total, free):
        super().__init__()
        self.free, self.used, self.peak, self._known = free, 0, 0, set()
        answers = {
            "mem_get_info": lambda device: (free - self.peak, total),
            "memory_reserved": lambda device: self.peak,
            "empty_cache": self.empty_cache,
            "get_device_properties": lambda device: SimpleNamespace(total_memory=total),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    def empty_cache(self):
        self.peak = self.used

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        for tensor in result if isinstance(result, tuple | list) else [result]:
            if isinstance(tensor, torch.Tensor) and tensor.is_meta:
                self._take(tensor.untyped_storage())
        return result

    def _take(self, storage):
        if id(storage) not in self._known:
            if self.used + storage.nbytes() > self.free:
                raise torch.OutOfMemoryError("CUDA out of memory")
            self._known.add(id(storage))
            self.used += storage.nbytes()
            self.peak = max(self.peak, self.used)
            weakref.finalize(storage, self._give_back, id(storage), storage.nbytes())

    def _give_back(self, key, size):
        self._known.remove(key)
        self.used -= size
