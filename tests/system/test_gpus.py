"""Each machine is a mock of what its driver and its torch say."""

import sys
from types import SimpleNamespace

import pytest
import torch

import nmt
from nmt.system import gpus
from nmt.system.devices import device_name
from nmt.system.gpus import may_have_gpu, torch_build, why_gpu_is_unused

BUILT_FOR = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100"]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def make(driver=None, failure=0, cuda=None, hip=None, card=None, built=BUILT_FOR, amd=False, pci=""):
        def version(result):
            result._obj.value = driver

        library = SimpleNamespace(cuInit=lambda flags: failure, cuDriverGetVersion=version)
        monkeypatch.setattr(gpus, "_nvidia_library", lambda: library if driver else None)
        monkeypatch.setattr(gpus, "AMD_DRIVER", tmp_path if amd else tmp_path / "none")
        monkeypatch.setattr(gpus, "PCI_DEVICES", tmp_path / "pci")
        if pci:
            (tmp_path / "pci/0").mkdir(parents=True)
            (tmp_path / "pci/0/vendor").write_text(f"{pci}\n")
            (tmp_path / "pci/0/class").write_text("0x030000\n")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.version, "hip", hip)
        answers = {"is_available": bool(card), "current_device": 0, "device_count": 1, "get_arch_list": built}
        answers |= {"get_device_capability": card, "get_device_name": "Card"}
        answers |= {"get_device_properties": SimpleNamespace(gcnArchName=card)}
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    monkeypatch.setattr(sys, "platform", "linux")
    return make


@pytest.mark.parametrize(
    ("facts", "advice"),
    [
        ({"driver": 12040}, "built without CUDA. Run `pip uninstall torch`, and install a build for CUDA 12"),
        ({"driver": 12040, "cuda": "13.0"}, "up to 12.4, and this torch needs 13.0. Update the driver"),
        ({"driver": 13000, "cuda": "13.0", "failure": 803}, "fails with CUDA error 803"),
        ({"driver": 13000, "cuda": "13.0", "card": (6, 1)}, r"no code for the Card (sm_61), only for sm_75"),
        ({"driver": 13000, "cuda": "13.0", "card": (12, 0)}, "no code for the Card (sm_120)"),
        ({"hip": "7.0", "card": "gfx1031:xnack-", "built": ["gfx1030"], "amd": True}, "Card (gfx1031)"),
        ({"cuda": "13.0", "pci": "0x10de"}, "NVIDIA's driver is not installed"),
        ({"cuda": "13.0", "amd": True}, "built without ROCm"),
    ],
)
def test_an_unused_gpu_is_explained_and_asking_for_it_is_refused(machine, facts, advice):
    machine(**facts)
    assert device_name("auto") == "cpu" and advice in why_gpu_is_unused()
    with pytest.raises(nmt.UsageError) as raised:
        device_name("cuda")
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    "facts",
    [
        {"driver": 13000, "cuda": "13.2", "card": (7, 5)},
        {"driver": 13000, "cuda": "13.0", "card": (8, 9)},
        {"driver": 13000, "cuda": "13.0", "card": (9, 0)},
        {"driver": 13000, "cuda": "12.6", "card": (12, 0), "built": ["sm_90", "compute_90"]},
        {"hip": "7.0", "card": "gfx90a:sramecc+:xnack-", "built": ["gfx90a", "gfx942"], "amd": True},
    ],
)
def test_a_gpu_that_torch_has_code_for_is_taken(machine, facts):
    machine(**facts)
    assert (device_name("auto"), why_gpu_is_unused()) == ("cuda:0", None)


@pytest.mark.parametrize("facts", [{}, {"pci": "0x8086"}, {"driver": 12040, "failure": 100}])
def test_nothing_is_said_without_a_gpu(machine, facts):
    machine(**facts)
    assert why_gpu_is_unused() is None


def test_a_mac_is_told_that_its_gpu_is_not_used(machine, monkeypatch):
    machine()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    assert "Apple" in why_gpu_is_unused()


def test_training_and_translating_warn_unless_the_user_chose_the_cpu(machine, tiny, caplog, monkeypatch):
    def warnings(action):
        caplog.clear()
        action()
        return sum("a GPU is not used: this torch is built without" in line for line in caplog.messages)

    machine(driver=12040)
    assert warnings(lambda: tiny.train("--device", "auto")) == 1
    assert warnings(lambda: tiny.train(out=tiny.folder / "other")) == 0
    assert warnings(lambda: nmt.Translator.load(tiny.run)) == 1
    assert warnings(lambda: nmt.Translator.load(tiny.run, device="cpu")) == 0
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert warnings(lambda: nmt.Translator.load(tiny.run)) == 0


def test_the_build_is_known_without_importing_torch(monkeypatch):
    expected = torch_build()
    monkeypatch.setattr(gpus, "_nvidia_library", object)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delitem(sys.modules, "torch")
    assert torch_build() == expected and "torch" not in sys.modules
    assert may_have_gpu() == bool(expected.cuda or expected.hip)
