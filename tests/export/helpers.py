import subprocess
import sys

from nmt.export.runtime import OnnxTranslator as open_export
from nmt.storage.model_folder import load_model
from tests.model.helpers import save_model
from tests.search.helpers import translator_of
from tests.support import output


def exported(model, place, *flags):
    """Saves `model` as `place`/model, and exports it as `place`/onnx."""
    save_model(model, place / "model")
    output("export", place / "model", "-o", place / "onnx", *flags)
    return place / "onnx"


def assert_as_nmt(folder, lines, **options):
    expected = translator_of(load_model(folder.parent / "model")).translate(lines, **options)
    assert open_export(folder).translate(lines, **options) == expected
    return expected


def script_command(folder, *flags):
    """A Python in which nmt, torch and onnx cannot be imported."""
    start = "import sys, runpy; sys.modules |= dict.fromkeys(['nmt', 'torch', 'onnx']); sys.argv.pop(0); "
    start += "runpy.run_path(sys.argv[0], run_name='__main__')"
    return [sys.executable, "-c", start, folder / "translate.py", "--threads", "1", *flags]


def run_script(folder, text, *flags):
    return subprocess.run(script_command(folder, *flags), input=text, capture_output=True, cwd="/")
