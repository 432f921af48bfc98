"""Makes a copy of a fixture look as if it had been trained where the copy now lies.

A run stores absolute paths, partly under checksums. This follows format 1, which can no longer change.
"""

import hashlib
import json
from pathlib import Path


def relocate(folder, made_in):
    def moved(text):
        return text.replace(f"{made_in}/", f"{folder.as_posix()}/")

    for run in [config.parent for config in folder.rglob("config.yaml")]:
        survey = run / "data/survey.json"
        for file in filter(
            Path.exists, (run / "config.yaml", run / "train.log", run / "data/summary.json", survey)
        ):
            file.write_bytes(moved(file.read_bytes().decode()).encode())
        if any(run.glob("checkpoints/*")):
            record = edit_record(run, moved)
            if survey.exists():
                _sign_survey(survey, record["config"]["data"])


def edit_record(run, edit):
    """Passes the JSON text of the checkpoint's record through `edit`, and renews the checksum."""
    (path,) = (run / "checkpoints").iterdir()
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header, blank = json.loads(content[8:end]), "0" * 64
    metadata = header["__metadata__"]
    metadata.update(record=edit(metadata["record"]), sha256=blank)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    content = len(text).to_bytes(8, "little") + text + content[end:]
    path.write_bytes(content.replace(blank.encode(), _sha256(content).encode(), 1))
    return json.loads(metadata["record"])


def _sign_survey(path, data):
    """Otherwise the stored survey would be out of date, and no test would resume from one."""
    corpora = filter(None, [*data["train"], data["valid"], data["test"]])
    checksums = [_sha256(Path(name).read_bytes()) for corpus in corpora for name in corpus["files"]]
    content = json.loads(path.read_bytes())["content"] | {"key": _digest(data, checksums)}
    path.write_text(json.dumps({"digest": _digest(content), "content": content}))


def _digest(*parts):
    return _sha256(json.dumps([1, *parts]).encode())


def _sha256(content):
    return hashlib.sha256(content).hexdigest()
