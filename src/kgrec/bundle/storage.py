"""Where bundles are kept: a folder, or any fsspec URL with a local copy to map."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from kgrec.errors import InvalidInput, KgrecError, Unavailable
from kgrec.settings import Settings

from . import format
from .format import Bundle, Part

NAME_LENGTH = 20
STAGING = "staging-"


class Storage:
    """Shared by every API process and worker. Besides bundles, it holds the files of running jobs."""

    def __init__(self, settings: Settings) -> None:
        url = settings.bundle_url.get_secret_value() if settings.bundle_url else settings.folder("bundles")
        try:
            self.files, root = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise InvalidInput(f"KGREC_BUNDLE_URL: {error}") from None
        self.root: str = root.rstrip("/")
        self.is_remote = "file" not in self.files.protocol
        self.local = settings.folder("bundles") if self.is_remote else Path(self.root)
        self.local.mkdir(mode=0o700, parents=True, exist_ok=True)

    def save(self, parts: Mapping[str, Part]) -> str:
        """Store a bundle and return its checksum. Nothing reads it until the database names it."""
        try:
            with self._staging() as staging:
                checksum = format.write(staging, parts)
                if self.is_remote:
                    self.files.makedirs(self._remote(checksum), exist_ok=True)
                    for path in staging.iterdir():
                        self.files.put_file(str(path), f"{self._remote(checksum)}/{path.name}")
                self._move_in(staging, checksum)
        except OSError as error:
            cause = error.strerror or f"{error}; is the disk full?"  # NumPy reports only a short write
            raise KgrecError(f"The model could not be saved in {self.root}: {cause}") from error
        return checksum

    def open(self, checksum: str) -> Bundle:
        folder = self.local / name_of(checksum)
        if self.is_remote:
            with suppress(Unavailable):
                return format.read(folder, checksum)
            self._download(checksum)
        return format.read(folder, checksum)

    def names(self) -> list[str]:
        """The stored bundles, whether or not a version names them."""
        found = (Path(path).name for path in self.files.glob(f"{self.root}/*"))
        return [name for name in found if len(name) == NAME_LENGTH and not name.strip("0123456789abcdef")]

    def delete(self, name: str) -> None:
        """A process that has the bundle mapped keeps reading it until it lets go."""
        with suppress(FileNotFoundError):
            self.files.rm(f"{self.root}/{name}", recursive=True)

    def drop_local_copies(self, except_checksums: Iterable[str | None]) -> None:
        kept = {name_of(checksum) for checksum in except_checksums if checksum}
        for folder in self.local.iterdir() if self.is_remote else ():
            if folder.name not in kept and not folder.name.startswith(STAGING):
                shutil.rmtree(folder, ignore_errors=True)

    def _download(self, checksum: str) -> None:
        with self._staging() as staging:
            try:
                for path in self.files.find(self._remote(checksum)):
                    self.files.get_file(path, str(staging / Path(path).name))
            except OSError as error:
                raise Unavailable(f"The model could not be fetched from the bundle store: {error}") from error
            self._move_in(staging, checksum)

    def _remote(self, checksum: str) -> str:
        return f"{self.root}/{name_of(checksum)}"

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=STAGING, dir=self.local) as folder:
            yield Path(folder)

    def _move_in(self, staging: Path, checksum: str) -> None:
        """File by file, each atomically: the same bundle may be there already, mapped or damaged."""
        folder = self.local / name_of(checksum)
        folder.mkdir(mode=0o700, exist_ok=True)
        for path in staging.iterdir():
            path.replace(folder / path.name)
        for changed in (folder, self.local):
            descriptor = os.open(changed, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)


def name_of(checksum: str) -> str:
    return checksum[:NAME_LENGTH]
