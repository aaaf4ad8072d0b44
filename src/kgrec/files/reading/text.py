"""Bytes into lines of text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits

from .sources import Source


def encoding_of(source: Source) -> str:
    """Return UTF-8, unless the first bytes are those of UTF-16 or UTF-32.

    Nothing tells one code page from another for sure, and a wrong guess garbles ids and titles for good.
    """
    return json.detect_encoding(source.start(4))


@contextmanager
def opened(source: Source, encoding: str) -> Iterator[TextIO]:
    """Open a file so that every line ends in LF and a byte-order mark is gone."""
    try:
        with source.path.open(encoding=encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        line = _first_undecodable_line(source, encoding)
        raise InvalidInput(
            f"{source.name}, line {line} is not {encoding}. Save the file as UTF-8, "
            "or import it alone and name its --encoding, such as cp1252 for Western Windows."
        ) from None


def _first_undecodable_line(source: Source, encoding: str) -> int:
    with source.path.open(encoding=encoding, errors="replace") as file, suppress(UnicodeError):
        return next((number for number, line in numbered_lines(source, file) if "\ufffd" in line), 1)
    return 1  # UTF-16 without its byte-order mark


def numbered_lines(source: Source, file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE_LENGTH + 1), ""), 1):
        if len(line) > limits.LINE_LENGTH:
            raise line_too_long(source, number)
        yield number, line


def line_too_long(source: Source, number: int) -> TooLarge:
    return TooLarge(
        f"{source.name}, line {number} is longer than the limit of {limits.LINE_LENGTH:,} characters."
    )
