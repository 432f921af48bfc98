"""Translates standard input to standard output, line by line, with the model in this folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent))

from nmt.export.runtime import OnnxTranslator, main

__all__ = ["OnnxTranslator"]

if __name__ == "__main__":
    sys.exit(main())
