"""Finds items by title or id."""

import re

from .catalogue import Catalogue

WORD = re.compile(r"\w+")


def search(catalogue: Catalogue, text: str) -> list[int]:
    """Items whose title holds every part of the text: by id, by title, by whole words, then by popularity."""
    parts, words, states = text.casefold().split(), set(WORD.findall(text.casefold())), list(catalogue.states)
    exists, popularity = catalogue.exists.tolist(), catalogue.popularity.tolist()
    found = []
    for row, (state, is_there) in enumerate(zip(states, exists, strict=False)):
        if state and is_there:
            name = (state.title or state.item_id).casefold()
            if state.item_id == text or all(part in name for part in parts):
                own = set(WORD.findall(name)) if words else words
                misses = state.item_id != text, words != own, not words <= own
                found.append((misses, -popularity[row], state.item_id, row))
    return [row for *_, row in sorted(found)]
