"""Pieces of messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """`1 user`, `1,200 users`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "..."


def shown(text: str, length: int = 60) -> str:
    """A user's text, fit for a one-line message."""
    return repr(shortened(text, length))
