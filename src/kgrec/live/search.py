"""Finds items by title or id."""

import re
from collections.abc import Iterable

from kgrec.data.catalogue import Catalogue

WORD = re.compile(r"\w+")


def search(catalogue: Catalogue, text: str) -> list[int]:
    """Items whose title holds every part of the text: by id, by title, by whole words, then by popularity."""
    parts, words = text.casefold().split(), set(WORD.findall(text.casefold()))
    names, found = list(catalogue.folded_names), []
    rows: Iterable[int] = range(len(names))
    for part in sorted(set(parts), key=len, reverse=True):
        rows = [row for row in rows if part in names[row]]
    named, exists, popularity = catalogue.find(text), catalogue.exists, catalogue.popularity
    for row in {*rows} if named is None or named >= len(names) else {*rows, named}:
        if exists[row]:
            own = set(WORD.findall(names[row])) if words else words
            misses = row != named, words != own, not words <= own
            found.append((misses, -popularity.item(row), catalogue.ids[row], row))
    return [row for *_, row in sorted(found)]
