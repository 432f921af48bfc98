"""Installs the peers into a folder of their own, as pure Python, to run on the torch at hand."""

import shutil
import subprocess
import sys
from pathlib import Path

# Without their dependencies: OpenNMT-py would replace torch with a release before 2.3.
PACKAGES = (
    "OpenNMT-py==3.5.1",
    "joeynmt==2.3.0",
    "configargparse>=1.7,<2",
    "importlib_metadata==8.5.0",
    "subword-nmt==0.3.8",
    "zipp==3.21.0",
)

# OpenNMT-py imports these for text transforms that the benchmark does not use.
UNUSED_MODULES = {"ahocorasick": "", "fasttext": "", "spacy": ""}


def packages_folder(folder: Path) -> Path:
    return folder / "packages"


def install_peers(folder: Path) -> None:
    """Needs the network only the first time."""
    packages = packages_folder(folder)
    stamp, wanted = packages / "installed.txt", "\n".join(PACKAGES)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing the peers in {packages}", file=sys.stderr)
        options = ["--quiet", "--no-deps", "--no-compile", "--upgrade", "--target", str(packages)]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, *PACKAGES], check=True)
        stamp.write_text(wanted)
    for name, source in UNUSED_MODULES.items():
        (packages / f"{name}.py").write_text(source)
    shutil.copyfile(Path(__file__).with_name("pyonmttok_stand_in.py"), packages / "pyonmttok.py")
