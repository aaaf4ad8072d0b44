"""Finds items by title or id."""

import re
from collections.abc import Iterable, Sequence

from kgrec.data.catalogue import Catalogue

WORD = re.compile(r"\w+")


def search(catalogue: Catalogue, text: str) -> list[int]:
    """Items whose title holds every part of the text: by id, by title, by whole words, then by popularity."""
    words, names, found = set(WORD.findall(text.casefold())), list(catalogue.folded_names), []
    rows = _holding(names, text.casefold().split())
    named, exists, popularity = catalogue.find(text), catalogue.exists, catalogue.popularity
    for row in {*rows} if named is None or named >= len(names) else {*rows, named}:
        if exists[row]:
            own = set(WORD.findall(names[row])) if words else words
            misses = row != named, words != own, not words <= own
            found.append((misses, -popularity.item(row), catalogue.ids[row], row))
    return [row for *_, row in sorted(found)]


def matching(catalogue: Catalogue, text: str) -> list[int]:
    """Return the item with this id, and those whose title has a word that starts with each of the text's.

    So `tea` finds teapots and no steak. If no title has such words, a match inside a word will do, which
    also serves scripts that have no spaces.
    """
    folded, names = text.casefold(), catalogue.folded_names
    words = {_stem(word) for word in WORD.findall(folded)} or folded.split()
    inside = at_starts = _holding(names, words)
    for word in words:
        starts = re.compile(rf"(?<![^\W_]){re.escape(word)}").search
        at_starts = [row for row in at_starts if starts(names[row])]
    named = catalogue.find(text.strip())
    return [*(at_starts or inside), *([] if named is None else [named])]


def _stem(word: str) -> str:
    """Drop a plural's s, so that `mugs` finds a mug."""
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def _holding(names: Sequence[str], parts: Iterable[str]) -> Sequence[int]:
    rows: Sequence[int] = range(len(names))
    for part in sorted(set(parts), key=len, reverse=True):
        rows = [row for row in rows if part in names[row]]
    return rows
