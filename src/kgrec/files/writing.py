"""Writes results to a file or to standard output."""

import csv
import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from kgrec.data.facts import as_text
from kgrec.errors import InvalidInput

from .escaping import escaped


def write_csv(out: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write UTF-8, gzipped if the name ends in .gz. In a spreadsheet, text stays text."""
    is_packed = out is not None and out.suffix.lower() == ".gz"
    with destination(out) as file, gzip.open(file, "wb", 6) if is_packed else nullcontext(file) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        try:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(header)
            writer.writerows(map(cells_of, rows))
        finally:
            text.detach()


def cells_of(row: Sequence[Any]) -> list[str]:
    return ["" if cell is None else escaped(cell) if isinstance(cell, str) else as_text(cell) for cell in row]


@contextmanager
def destination(out: Path | None) -> Iterator[BinaryIO]:
    """Open a file, or standard output for None. A file appears, or is replaced, only when complete."""
    if out is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
    elif out.exists() and not out.is_file():  # a pipe or a device
        with out.open("wb") as file:
            yield file
    else:
        target = out.resolve()
        if not target.parent.is_dir():
            raise InvalidInput(f"There is no folder {out.parent} to write {out.name} in.")
        unfinished = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            with unfinished.open("wb") as file:
                yield file
            if target.exists():
                unfinished.chmod(target.stat().st_mode)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
