"""Bytes into lines of text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from charset_normalizer import from_bytes

from ...errors import InvalidInput, TooLarge
from .. import limits
from .sources import Source

ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
SAMPLE_BYTES = 2**20


def encoding_of(source: Source) -> str:
    """Judged by the first block that is not plain ASCII, however far into the file that is."""
    with source.path.open("rb") as file:
        while (block := file.read(SAMPLE_BYTES)) and block.isascii():
            pass
        while block and (block[-1] >= 0x80 or len(block) % 2) and (more := file.read(1)):
            block += more  # never half a character
    matches = from_bytes(block, cp_isolation=list(ENCODINGS), threshold=100, preemptive_behaviour=False)
    # Text that is valid UTF-8 is UTF-8, however odd its mix of scripts.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None:
        raise InvalidInput(
            f"{source.name} is not text in UTF-8, UTF-16 or Windows-1252; name its --encoding."
        )
    return ENCODINGS.get(match.encoding, match.encoding)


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
