"""Turns bytes into lines of text."""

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
        raise _undecodable(source, encoding) from None


def _undecodable(source: Source, encoding: str) -> InvalidInput:
    """Name the first line that is not in the encoding, and what to do about it."""
    number, advice = 1, "import it alone and name its --encoding, such as cp1252 for Western Windows"
    with source.path.open(encoding=encoding, errors="replace") as file, suppress(UnicodeError):
        for number, line in numbered_lines(source, file):  # noqa: B007
            if "\ufffd" in line:
                break
            if encoding == "utf-8" and not line.isascii():
                advice = "split it and name each part's --encoding, since earlier lines are UTF-8"
    return InvalidInput(
        f"{source.name}, line {number} is not {encoding}. Save the file as UTF-8, or {advice}."
    )


def numbered_lines(source: Source, file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE_LENGTH + 1), ""), 1):
        if len(line) > limits.LINE_LENGTH:
            raise line_too_long(source, number)
        yield number, line


def line_too_long(source: Source, number: int) -> TooLarge:
    return TooLarge(
        f"{source.name}, line {number} is longer than the limit of {limits.LINE_LENGTH:,} characters."
    )
