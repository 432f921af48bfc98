import numpy as np
import pytest

from nmt import UsageError
from nmt.backends.native import build
from nmt.backends.native.library import load_library, usable_sets


def test_the_library_builds():
    assert all(path.exists() for path in build.build())


def test_the_best_instruction_set_is_the_default(monkeypatch):
    monkeypatch.delenv("NMT_ISA", raising=False)
    assert load_library().instruction_set == usable_sets()[-1]


def test_the_library_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("NMT_ISA", "none")
    assert load_library() is None


def test_an_instruction_set_that_the_processor_lacks_is_refused(monkeypatch):
    monkeypatch.setenv("NMT_ISA", "avx2" if "neon" in usable_sets() else "neon")
    with pytest.raises(UsageError, match="this processor runs only portable"):
        load_library()
    monkeypatch.setenv("NMT_ISA", "sse")
    with pytest.raises(UsageError, match="NMT_ISA=sse is unknown"):
        load_library()


def test_a_library_of_other_sources_is_not_found(monkeypatch, tmp_path):
    files = build.source_files()
    edited = tmp_path / "edited.c"
    edited.write_bytes(files[0].read_bytes() + b"\n")
    assert all(path.exists() for path in build.library_paths().values())
    monkeypatch.setattr(build, "source_files", lambda: [edited, *files[1:]])
    assert not any(path.exists() for path in build.library_paths().values())


def elementary(library, x):
    x = np.asarray(x, np.float32)
    results = np.empty((3, len(x)), np.float32)
    library.c.elementary_functions(x.ctypes.data, len(x), *(row.ctypes.data for row in results))
    return results


def test_exp_sigmoid_and_tanh_are_accurate(library):
    small = np.geomspace(1e-30, 79, 20_001)
    x = np.concatenate([-small, small, np.linspace(-10, 10, 20_001)]).astype(np.float32).astype(float)
    np.testing.assert_allclose(elementary(library, x), [np.exp(x), 1 / (1 + np.exp(-x)), np.tanh(x)], 3e-7)


def test_exp_sigmoid_and_tanh_saturate_and_keep_a_nan(library):
    expected = [[0, np.exp(88), np.nan], [0, 1, np.nan], [-1, 1, np.nan]]
    np.testing.assert_allclose(elementary(library, [-np.inf, np.inf, np.nan]), expected, 1e-6, 1e-30)
