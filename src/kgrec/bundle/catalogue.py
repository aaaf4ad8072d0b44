"""The part that lets a bundle answer by itself: the catalogue, and the settings that say what events mean."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from kgrec.data.catalogue import ItemState
from kgrec.settings import Settings

from .format import Part
from .texts import Texts, pack


def catalogue_part(states: Iterable[ItemState], settings: Settings, about: Mapping[str, Any]) -> Part:
    """`about` is JSON that describes the training. A deleted item's id stays, as histories hold it."""
    # As text, because an item can be hidden for an infinite time, which JSON cannot spell.
    event_types = {
        name: {field: str(value) for field, value in given if value is not None}
        for name, given in settings.event_types.items()
    }
    items = pack("items", (msgspec.json.encode(state).decode() for state in states))
    return Part(items, {"event_types": event_types, "rating_scale": settings.rating_scale, "about": about})


def item_states(part: Part) -> list[ItemState]:
    return [ItemState(*msgspec.json.decode(text)) for text in Texts(part.arrays, "items")]
