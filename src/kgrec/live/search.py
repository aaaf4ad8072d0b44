"""Finds items by title or id."""

from .catalogue import Catalogue


def search(catalogue: Catalogue, text: str) -> list[int]:
    """The item with that id, then those whose title holds every word, the most popular first."""
    words, states = text.casefold().split(), list(catalogue.states)
    exists, popularity = catalogue.exists.tolist(), catalogue.popularity.tolist()
    found = []
    for row, (state, is_there) in enumerate(zip(states, exists, strict=False)):
        if state and is_there:
            name = (state.title or state.item_id).casefold()
            if state.item_id == text or all(word in name for word in words):
                found.append((state.item_id != text, -popularity[row], state.item_id, row))
    return [row for *_, row in sorted(found)]
