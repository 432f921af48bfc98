"""Names the processor, without importing torch."""

import platform
import re
from pathlib import Path


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return name[1] if name else platform.processor() or platform.machine()
