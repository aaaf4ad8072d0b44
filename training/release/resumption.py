"""A checkpoint only fits the data that it was trained on, so a job keeps its snapshot beside it."""

import io
import json
from dataclasses import fields

import numpy as np

from kgrec.bundle.job_files import JobFiles
from kgrec.data.history import Events, Log
from kgrec.data.snapshot import Snapshot

NAME = "snapshot"
ARRAYS = ("log", "serials", "orders")


class SnapshotShelf:
    """Saves the snapshot along with the first checkpoint. `basis` names the version that was active."""

    def __init__(self, files: JobFiles, snapshot: Snapshot, basis: int | None) -> None:
        self._files, self._snapshot, self._basis = files, snapshot, basis
        self._saved = False

    def get(self, name: str) -> bytes | None:
        return self._files.get(name)

    def __setitem__(self, name: str, content: bytes) -> None:
        if not self._saved:
            self._files[NAME], self._saved = _packed(self._snapshot, self._basis), True
        self._files[name] = content


def saved_snapshot(files: JobFiles, basis: int | None) -> Snapshot | None:
    """What an earlier attempt trained on. If that cannot be resumed, its checkpoints are removed."""
    if content := files.get(NAME):
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        rest = json.loads(arrays["rest"].tobytes())
        if rest.pop("basis") == basis:
            log = Log(arrays["offsets"], Events(*(arrays[column.name] for column in fields(Events))))
            return Snapshot(log=log, serials=arrays["serials"], orders=arrays["orders"], **rest)
    files.clear()
    return None


def _packed(snapshot: Snapshot, basis: int | None) -> bytes:
    rest = {name: value for name, value in vars(snapshot).items() if name not in ARRAYS} | {"basis": basis}
    arrays = {"offsets": snapshot.log.offsets, "serials": snapshot.serials, "orders": snapshot.orders}
    arrays |= snapshot.log.events.columns() | {"rest": np.frombuffer(json.dumps(rest).encode(), np.uint8)}
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()
