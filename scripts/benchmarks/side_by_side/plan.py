"""What one benchmark run is to measure, shared by all of its processes."""

from pathlib import Path

from pydantic import BaseModel

SOURCE, TARGET = "de", "en"
BEAM = 5
SEED = 1
DROPOUT = 0.3
LABEL_SMOOTHING = 0.1


class Plan(BaseModel):
    """The fields up to `scratch` are the flags of `peers.py`, whose help describes them."""

    data: Path
    folder: Path
    results: Path
    device: str
    systems: list[str]
    measures: list[str]
    steps: int
    max_time: float
    target_bleu: float
    validate_every: int
    width: int
    layers: int
    pieces: int
    batch_tokens: int
    equal_parameters: bool
    nmt_settings: list[str]
    nmt_model: Path | None
    translate_split: str
    translate_lines: int
    peer_batch: int
    peer_workers: int
    scratch: Path

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def trains(self) -> bool:
        return "train" in self.measures or "bleu" in self.measures

    @property
    def nmt_device(self) -> str:
        """As users leave it. A GPU that is asked for by name is checked first, which delays the start."""
        return "auto" if self.on_gpu else "cpu"

    @property
    def kept_speed_model(self) -> Path:
        return self.folder / "models" / "speed"

    def kept_model(self, system: str) -> Path:
        return self.folder / "models" / f"{system}-{self.width}{'' if system == 'nmt' else '.pt'}"

    def log(self, system: str) -> Path:
        return self.folder / "logs" / f"{system}.log"
