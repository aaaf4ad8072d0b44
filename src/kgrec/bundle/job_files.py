"""A job's checkpoints or uploads, kept beside the bundles so that any worker finds them."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kgrec.errors import Unavailable

from .storage import Storage

FOLDER = "jobs"


class JobFiles:
    def __init__(self, storage: Storage, name: str) -> None:
        self._storage, self._name = storage, f"{FOLDER}/{name}"
        self._files, self._folder = storage.files, f"{storage.root}/{self._name}"

    def get(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), self._storage.reaching():
            content: bytes = self._files.cat_file(f"{self._folder}/{name}")
            return content
        return None

    def __setitem__(self, name: str, content: bytes) -> None:
        """Write a file whole or not at all, even if the process is killed."""
        with self._storage.writing(self._folder):
            self._files.pipe_file(partial := f"{self._folder}/{name}.partial", content)
            self._files.mv(partial, f"{self._folder}/{name}")

    def receive(self, name: str, source: BinaryIO) -> None:
        path = f"{self._folder}/{name}"
        try:
            with self._storage.writing(path.rpartition("/")[0]), self._files.open(path, "wb") as target:
                shutil.copyfileobj(source, target)
        except OSError as error:
            self.clear()
            raise Unavailable(f"The upload could not be stored: {error}") from error

    def fetch(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._storage.reaching():
            self._files.get_file(f"{self._folder}/{name}", str(target))

    def is_older(self, moment: float) -> bool:
        return self._storage.is_older(self._name, moment)

    def clear(self) -> None:
        with suppress(FileNotFoundError), self._storage.reaching():
            self._files.rm(self._folder, recursive=True)


def folder_names(storage: Storage) -> list[str]:
    return storage.listed(f"{storage.root}/{FOLDER}")
