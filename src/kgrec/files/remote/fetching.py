"""Copies sources to local files, which are then imported as any others are."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

lazy import fsspec
lazy import httpx

from kgrec.errors import InvalidInput, KgrecError, TooLarge
from kgrec.files import limits
from kgrec.settings import Settings

from .location import Location
lazy from .queries import Cursor, run_query

SILENT_SECONDS = 60


class Fetched(NamedTuple):
    paths: list[Path]
    cursor: Cursor | None = None  # how far a query has been read
    is_empty: bool = False  # a query gave no rows


def check(locations: Sequence[Location], query: str | None) -> None:
    if query and not (len(locations) == 1 and locations[0].is_database):
        raise InvalidInput("--query goes with one database URL: postgresql://, mysql:// or sqlite:///.")
    if not query and any(location.is_database for location in locations):
        raise InvalidInput("Say what to read from the database with --query 'SELECT ...'.")


@contextmanager
def fetched(
    settings: Settings, texts: Sequence[str], query: str | None = None, cursor: Cursor | None = None
) -> Iterator[Fetched]:
    """Yield the local paths of files, URLs and buckets, or of a query's rows from the cursor on."""
    check(locations := list(map(Location, texts)), query)
    if not any(location.is_url for location in locations):
        yield Fetched(list(map(Path, texts)))
        return
    with TemporaryDirectory(prefix="upload-", dir=settings.folder("scratch")) as scratch:
        result = Fetched([])
        for number, location in enumerate(locations):
            (folder := Path(scratch, str(number))).mkdir()
            with _plain_errors(location):
                if query:
                    path, rows, cursor = run_query(location, query, folder, cursor)
                    result = Fetched([path], cursor, is_empty=not rows)
                elif location.scheme in ("http", "https"):
                    result.paths.append(_download(location, folder / location.file_name))
                else:
                    result.paths.append(_copy(location, folder) if location.is_url else Path(location.text))
        yield result


@contextmanager
def _plain_errors(location: Location) -> Iterator[None]:
    """Each driver has errors of its own, and any of them may quote the URL."""
    try:
        yield
    except KgrecError:
        raise
    except Exception as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0] or type(error).__name__
        raise KgrecError(f"{location} cannot be read: {location.hidden(cause)[:300].rstrip('.')}.") from None


def _download(location: Location, path: Path) -> Path:
    deadline = time.monotonic() + limits.DOWNLOAD_SECONDS
    with httpx.stream("GET", location.text, follow_redirects=True, timeout=SILENT_SECONDS) as reply:
        if reply.status_code != httpx.codes.OK:
            raise KgrecError(
                f"{location} answered {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}."
            )
        _check_size(location, int(reply.headers.get("content-length", 0)))
        with path.open("wb") as file:
            for block in reply.iter_bytes():
                file.write(block)
                _check_size(location, file.tell())
                if file.tell() > max(limits.SMALL_BYTES, limits.PACKING_RATIO * reply.num_bytes_downloaded):
                    raise TooLarge(
                        f"{location} unpacks to more than the limit of {limits.PACKING_RATIO} times its size."
                    )
                if time.monotonic() > deadline:
                    raise TooLarge(
                        f"{location} takes longer than the limit of {limits.DOWNLOAD_SECONDS // 60} minutes."
                    )
    return path


def _copy(location: Location, folder: Path) -> Path:
    """Copy one object, everything under a prefix, or whatever matches a pattern."""
    files, root = fsspec.url_to_fs(
        location.text, skip_instance_cache=True
    )  # an old instance has old listings
    is_pattern = "*" in root
    found = files.glob(root, detail=True) if is_pattern else files.find(root, detail=True)
    sizes = {
        name: about["size"] for name, about in found.items() if about["type"] == "file" and name[-1] != "/"
    }
    if not sizes:
        raise InvalidInput(f"{location} holds no files.")
    if len(sizes) > limits.FILES:
        raise TooLarge(f"{location} is past the limit of {limits.FILES:,} files in one import.")
    _check_size(location, sum(sizes.values()))
    if [*sizes] == [root]:
        files.get_file(root, str(folder / location.file_name))
        return folder / location.file_name
    base = PurePosixPath(root.partition("*")[0].rpartition("/")[0] if is_pattern else root)
    target = folder / (base.name.lstrip(".") or "files")
    for name in sizes:
        path = target.joinpath(
            *(part for part in PurePosixPath(name).relative_to(base).parts if part != "..")
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        files.get_file(name, str(path))
    return target


def _check_size(location: Location, size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise TooLarge(f"{location} is larger than the limit of {limits.UNPACKED_BYTES >> 30} GB.")
