"""The engine's ARM code, compiled by zig and run by qemu-user."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nmt.backends.native import build
from nmt.backends.native.library import load_library
from tests.backends.native.helpers import Case, DrawnShortlist, assert_same_results, plain_results
from tests.backends.native.test_matmul import SHAPES, matmul, operands

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("arm") / "engine"
    files = [Path(__file__).with_name("emulated.c"), *build.source_files()]
    build.compile_files(build.ZIG, "neon", files, output, "-target", "aarch64-linux-musl")
    return output


def call(program, function, weight_count, arrays, processor="neoverse-n1"):
    given = [b"" if array is None else array.tobytes() for array in arrays]
    sent = b"".join(len(each).to_bytes(8, "little") + each for each in given)
    command = ["qemu-aarch64", "-cpu", processor, program, function, str(weight_count)]
    answer = io.BytesIO(subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=True).stdout)
    for array, before in zip(arrays, given, strict=True):
        if (after := answer.read(len(before))) != before:
            array.flat = np.frombuffer(after, array.dtype)


@pytest.fixture
def emulated(program, monkeypatch):
    class EmulatedModel:
        def __init__(self, library, sizes, common, weights):
            self.weight_count, self.arrays = len(weights), [sizes, common, *weights]

        def run(self, function, *arrays):
            call(program, function, self.weight_count, [*self.arrays, *arrays])

    monkeypatch.setattr("nmt.backends.native.engine.PackedModel", EmulatedModel)


@pytest.mark.parametrize("seed", range(20))
def test_arm_finds_what_the_plain_search_does(emulated, seed):
    case = Case(seed)
    assert_same_results(case.results(case.native(None)), plain_results(seed))


def test_arm_takes_a_shortlist(emulated):
    case = Case(5)
    shortlist = DrawnShortlist(case)
    found = case.results(case.native(None, shortlist=shortlist))
    assert_same_results(found, case.results(case.plain(shortlist=shortlist)))


@pytest.mark.parametrize("shape", SHAPES)
def test_int8_gives_the_same_bits_on_arm(program, shape):
    x, weight = operands(*shape)
    y = np.zeros((len(x), len(weight)), np.float32)
    call(program, "engine_matmul", 0, [np.array([*shape, True], np.int32), x, weight, y])
    assert np.array_equal(y, matmul(load_library(), x, weight, True))


def test_an_arm_without_dot_products_is_recognised(program):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        call(program, "engine_matmul", 0, [], processor="cortex-a53")
    assert refusal.value.returncode == 2
