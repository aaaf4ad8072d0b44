"""Opens folders and archives, down to plain files."""

import gzip
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.files.workspace import Workspace

from . import movielens

DATA_SUFFIXES = re.compile(
    r"\.(csv|tsv|tab|txt|psv|dat|json|jsonl|ndjson|parquet|pq|xls[xmb]?|ods|xml|rss|atom|nt"
    r"|inter|item|user|kg|link|gz|zip)$"
)
NOTES = re.compile(r"readme|licen[cs]e|changelog")
HIDDEN = (".", "~$", "__MACOSX")
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


class Source(NamedTuple):
    name: str
    path: Path

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.name).name.lower().removesuffix(".gz")

    def start(self, length: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(length)


class Sources:
    def __init__(self, workspace: Workspace, paths: Sequence[Path]) -> None:
        self._workspace = workspace
        self._room = limits.UNPACKED_BYTES
        self.left_out: list[str] = []
        self.files: list[Source] = []
        names = Counter(path.name for path in paths)
        for path in dict.fromkeys(paths):
            before = len(self.files)
            for source in self._listed(path, path.name if path.name and names[path.name] == 1 else str(path)):
                self._add(source, depth=0)
            if len(self.files) == before:
                raise InvalidInput(f"{path} holds no data files.")

    def _listed(self, path: Path, name: str) -> Iterator[Source]:
        if path.is_dir():
            members = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
            for member in self._wanted(name, list(members)):
                yield Source(f"{name}/{member}", members[member].absolute())
        elif path.is_file():
            yield Source(name, path.absolute())
        else:
            raise InvalidInput(f"There is no file or folder {path}.")

    def _wanted(self, container: str, members: list[str]) -> Iterator[str]:
        for member in sorted(members):
            parts = PurePosixPath(member.replace("\\", "/")).parts
            if any(part.startswith(HIDDEN) for part in parts):
                continue
            name = parts[-1].lower()
            is_data = name in movielens.LAYOUTS or (DATA_SUFFIXES.search(name) and not NOTES.match(name))
            if is_data and not movielens.is_extra(name, members):
                yield member
            else:
                self.left_out.append(f"{container}/{member}")

    def _add(self, source: Source, depth: int) -> None:
        if len(self.files) >= limits.FILES:
            raise TooLarge(f"{source.name} is past the limit of {limits.FILES:,} files in one import.")
        try:
            if source.start(2) == b"\x1f\x8b":
                with gzip.open(source.path) as packed:
                    self._unpack(source.name, packed, source.path.stat().st_size, depth)
            elif source.start(4) in (b"PK\3\4", b"PK\5\6"):
                self._add_zip(source, depth)
            else:
                self.files.append(source)
        except DAMAGE as error:
            cause = "it has a password" if "password" in str(error) else error
            raise InvalidInput(f"{source.name} cannot be unpacked: {cause}.") from None

    def _add_zip(self, source: Source, depth: int) -> None:
        with zipfile.ZipFile(source.path) as archive:
            members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
            if members.keys() & {"[Content_Types].xml", "mimetype"}:  # a workbook
                self.files.append(source)
                return
            wanted = [members[name] for name in self._wanted(source.name, list(members))]
            self._check_size(source.name, sum(m.file_size for m in wanted), source.path.stat().st_size)
            for member in wanted:
                with archive.open(member) as packed:
                    self._unpack(f"{source.name}/{member.filename}", packed, member.compress_size, depth)

    def _unpack(self, name: str, packed: IO[bytes] | gzip.GzipFile, packed_size: int, depth: int) -> None:
        if depth >= limits.ARCHIVE_DEPTH:
            raise TooLarge(f"{name} is past the limit of {limits.ARCHIVE_DEPTH} archives inside each other.")
        path = self._workspace.new_path()  # never a name from the archive
        with path.open("wb") as file:
            while block := packed.read(2**20):
                self._check_size(name, file.tell() + len(block), packed_size)
                file.write(block)
            self._room -= file.tell()
        self._add(Source(name, path), depth + 1)

    def _check_size(self, name: str, size: int, packed_size: int) -> None:
        if size > self._room:
            raise TooLarge(f"{name} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GB.")
        if size > max(limits.SMALL_BYTES, packed_size * limits.PACKING_RATIO):
            raise TooLarge(f"{name} unpacks to more than the limit of {limits.PACKING_RATIO} times its size.")
