"""Where bundles are kept: a folder, or any fsspec URL with a local copy to map."""

import fcntl
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from kgrec.errors import InvalidInput, KgrecError, Unavailable
from kgrec.settings import Settings

from . import format
from .format import MANIFEST, Bundle, Part

NAME_LENGTH = 20
STAGING = "staging-"
# The home has a copy already. Another would hold stale checkpoints, and users who have been erased.
CACHE_LAYERS = re.compile(r"^(?:(?:file|simple|block)cache::)+")


class StoreUnavailable(Unavailable):
    """The bundle store cannot be reached, which says nothing about the files in it."""


class Storage:
    """Every API process and worker shares this. Besides bundles, it holds the files of running jobs."""

    def __init__(self, settings: Settings) -> None:
        self._home = settings.folder("bundles")
        url = settings.bundle_url.get_secret_value() if settings.bundle_url else str(self._home)
        try:
            self.files, root = fsspec.url_to_fs(CACHE_LAYERS.sub("", url))
        except (ImportError, ValueError) as error:
            raise InvalidInput(f"KGREC_BUNDLE_URL: {error}") from None
        self.root: str = root.rstrip("/")
        self.is_remote = not isinstance(self.files, LocalFileSystem)
        self.local = self._home if self.is_remote else Path(self.root)
        self.local.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.is_elsewhere = self.is_remote or not self.local.samefile(self._home)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Go around each use of `files`: it lists afresh, and gives a remote store's failures one type."""
        self.files.invalidate_cache()
        try:
            yield
        except (FileNotFoundError, KgrecError):
            raise
        except Exception as error:  # each file system has errors of its own
            if self.is_remote:
                raise StoreUnavailable(f"The bundle store is unavailable: {error}") from error
            raise

    @contextmanager
    def writing(self, folder: str) -> Iterator[None]:
        """Do as `reaching` does, around writes into a folder of the store."""
        with self.reaching():
            # Other paths start with a bucket, which needs no folders, and which this would create.
            if folder.startswith("/"):
                self.files.makedirs(folder, exist_ok=True)
            try:
                yield
            except FileNotFoundError as error:
                raise Unavailable(f"The bundle store is missing: {self.root}: {error}") from error

    def listed(self, folder: str) -> list[str]:
        """Return the names in a folder of the store."""
        with suppress(FileNotFoundError), self.reaching():
            return [Path(path).name for path in self.files.ls(folder, detail=False)]
        return []

    def save(self, parts: Mapping[str, Part]) -> str:
        """Store a bundle and return its checksum. Nothing reads it until the database names it."""
        try:
            with self._staging() as staging:
                checksum = format.write(staging, parts)
                if self.is_remote:
                    self._upload(staging, checksum)
                self._move_in(staging, checksum)
        except OSError as error:
            cause = error.strerror or f"{error}; is the disk full?"  # NumPy reports only a short write
            raise KgrecError(f"The model could not be saved in {self.root}: {cause}") from error
        return checksum

    def add(self, folder: Path, checksum: str) -> None:
        """Store a copy of a bundle that is in a folder."""
        if self.is_remote:
            self._upload(folder, checksum)
        else:
            with self._staging() as staging:
                for name in (*json.loads((folder / MANIFEST).read_bytes())["files"], MANIFEST):
                    flush(shutil.copyfile(folder / name, staging / name))
                self._move_in(staging, checksum)

    def open(self, checksum: str) -> Bundle:
        return self._fetched(checksum, format.read)

    def whole_folder(self, checksum: str) -> Path:
        """Return a folder on this machine that has a bundle's files, once they are checked."""
        return self._fetched(checksum, format.verified)

    def _fetched[R](self, checksum: str, read: Callable[[Path, str], R]) -> R:
        """Prefer the home's copy, which is the only one of a version from before the store was set."""
        if self.is_elsewhere:
            with suppress(Unavailable):
                return read(self._home / name_of(checksum), checksum)
        if self.is_remote:
            self._download(checksum)
        return read(self.local / name_of(checksum), checksum)

    def names(self) -> list[str]:
        """Return the stored bundles, whether or not a version names them."""
        return list(filter(_is_bundle, self.listed(self.root)))

    def delete(self, name: str) -> None:
        """Remove a bundle from the store. A process that has it mapped can read it until it lets go."""
        with suppress(FileNotFoundError), self.reaching():
            self.files.rm(f"{self.root}/{name}", recursive=True)

    def is_older(self, name: str, moment: float) -> bool:
        """Return whether nothing in a folder of the store has been written since a moment."""
        # Not every file system tells the time.
        with self.reaching(), suppress(FileNotFoundError, NotImplementedError):
            paths = self.files.find(folder := f"{self.root}/{name}") or [folder]
            return all(self.files.modified(path).timestamp() < moment for path in paths)
        return False

    def sync(self, checksums: Collection[str]) -> None:
        """Give the store those of these bundles that only the home has, and drop the home's other ones.

        The home keeps its copy of a bundle for as long as a version names it. A database with no versions
        may be the wrong one, so it decides nothing.
        """
        if not self.is_elsewhere or not checksums:
            return
        named = {name_of(checksum): checksum for checksum in checksums}
        for folder in self._home.iterdir():
            if checksum := named.get(folder.name):
                if (folder / MANIFEST).exists() and MANIFEST not in self.listed(self._remote(checksum)):
                    self.add(folder, checksum)
            elif _is_bundle(folder.name):
                shutil.rmtree(folder, ignore_errors=True)

    def _upload(self, folder: Path, checksum: str) -> None:
        with self.writing(self._remote(checksum)):
            for path in _manifest_last(folder):
                self.files.put_file(str(path), f"{self._remote(checksum)}/{path.name}")

    def _download(self, checksum: str) -> None:
        with self._staging() as staging:
            with suppress(FileNotFoundError), self.reaching():  # reading it then says what is missing
                for path in self.files.find(self._remote(checksum)):
                    self.files.get_file(path, str(staging / Path(path).name))
            self._move_in(staging, checksum)

    def _remote(self, checksum: str) -> str:
        return f"{self.root}/{name_of(checksum)}"

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=STAGING, dir=self.local) as folder:
            yield Path(folder)

    def _move_in(self, staging: Path, checksum: str) -> None:
        """Move each file atomically, since the same bundle may be there already, mapped or damaged."""
        folder = self.local / name_of(checksum)
        folder.mkdir(mode=0o700, exist_ok=True)
        for path in _manifest_last(staging):
            path.replace(folder / path.name)
        for changed in (folder, self.local):
            flush(changed)


def name_of(checksum: str) -> str:
    return checksum[:NAME_LENGTH]


def _is_bundle(name: str) -> bool:
    return len(name) == NAME_LENGTH and not name.strip("0123456789abcdef")


def _manifest_last(folder: Path) -> list[Path]:
    """Order a bundle's files so that a copy which has its manifest is whole."""
    return sorted(filter(Path.is_file, folder.iterdir()), key=lambda path: path.name == MANIFEST)


def flush(path: Path) -> None:
    """Put a file, or a folder's entries, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves the data in the drive's cache
            with suppress(OSError):  # a network drive has no such cache, and refuses
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
