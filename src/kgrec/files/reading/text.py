"""Bytes into lines of text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import chardet

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits

from .sources import Source

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def encoding_of(source: Source) -> str:
    """Bytes that are no text at all count as UTF-8, whose reader then says what is wrong with them."""
    sample = source.start(limits.ENCODING_BYTES + 1)  # one more, so that chardet knows where it was cut
    found = chardet.detect(sample, max_bytes=limits.ENCODING_BYTES, include_encodings=ENCODINGS)
    return found["encoding"] or "utf-8"


@contextmanager
def opened(source: Source, encoding: str) -> Iterator[TextIO]:
    """Every line ends in LF, and a byte-order mark is gone."""
    try:
        with source.path.open(encoding=encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except UnicodeError:
        raise InvalidInput(f"{source.name} is not {encoding} throughout; name its --encoding.") from None


def numbered_lines(source: Source, file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE_LENGTH + 1), ""), 1):
        if len(line) > limits.LINE_LENGTH:
            raise line_too_long(source, number)
        yield number, line


def line_too_long(source: Source, number: int) -> TooLarge:
    return TooLarge(
        f"{source.name}, line {number} is longer than the limit of {limits.LINE_LENGTH:,} characters."
    )
