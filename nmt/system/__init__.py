"""The machine: devices, threads, the terminal, safe writes, signals and optional packages."""
