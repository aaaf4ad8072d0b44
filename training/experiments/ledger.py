"""Finished runs, and the checkpoints of unfinished ones, in a folder that all experiments share."""

import hashlib
import io
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Array

Result = dict[str, Array]


@dataclass(frozen=True)
class Folder:
    path: Path

    def get(self, name: str) -> bytes | None:
        return file.read_bytes() if (file := self.path / name).exists() else None

    def __setitem__(self, name: str, content: bytes) -> None:
        """Write the file whole or not at all, even if the process is killed."""
        self.path.mkdir(exist_ok=True)
        (partial := self.path / f"{name}.partial").write_bytes(content)
        partial.replace(self.path / name)


class Ledger:
    """A run is named by a digest of the data, its configuration and kgrec's version."""

    def __init__(self, path: Path, snapshot: Snapshot) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self._folder, self._basis = Folder(path), {"data": _digest_of(snapshot), "kgrec": version("kgrec")}

    def result(self, configuration: Mapping[str, object], compute: Callable[[Folder], Result]) -> Result:
        """`compute` is given a folder for its checkpoints, and is not called if the run has finished."""
        described = json.dumps({**self._basis, **configuration}, sort_keys=True)
        name = hashlib.sha256(described.encode()).hexdigest()[:20]
        checkpoints = Folder(self._folder.path / name)
        with FileLock(self._folder.path / f"{name}.lock"):  # a second experiment waits, and then reads it
            if (content := self._folder.get(f"{name}.npz")) is None:
                result = compute(checkpoints) | {"configuration": np.array(described)}
                np.savez(packed := io.BytesIO(), allow_pickle=False, **result)
                self._folder[f"{name}.npz"] = content = packed.getvalue()
            shutil.rmtree(checkpoints.path, ignore_errors=True)
        return dict(np.load(io.BytesIO(content), allow_pickle=False))


def _digest_of(snapshot: Snapshot) -> str:
    described = (snapshot.item_attributes, snapshot.user_attributes, snapshot.triples)
    digest = hashlib.sha256(json.dumps([snapshot.user_ids, snapshot.item_ids, *described]).encode())
    for array in (snapshot.log.offsets, *snapshot.log.events.columns().values()):
        digest.update(array.tobytes())
    return digest.hexdigest()
