"""What a trial may ask of a trained version. Users and items are rows of the snapshot that trained it."""

from dataclasses import dataclass
from typing import Literal

from kgrec.data.history import Log
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Floats, Ints

# What a list for a visit is to find: any of its items, those that the user had before, or the others.
Target = Literal["all", "repeats", "first_purchases"]


@dataclass(frozen=True)
class TopItems:
    """The answer is item rows [users, k], padded with -1. No list holds an item of its user's history."""

    model: str
    users: Ints
    k: int = 10
    among: Ints | None = None  # rank only these items


@dataclass(frozen=True)
class Ratings:
    """The answer is a predicted rating for each (user, item), or None if there is no rating model."""

    users: Ints
    items: Ints


@dataclass(frozen=True)
class NextVisits:
    """The answer is item rows [visits, k], padded with -1: what would have been listed before each visit."""

    model: str
    target: Target
    users: Ints
    histories: Log
    visits: Ints  # rows of `histories`
    times: Floats
    k: int


Question = TopItems | Ratings | NextVisits


def listable_ids(snapshot: Snapshot) -> list[str]:
    """Return the id of each item row. Catalogue items that the snapshot has no row for follow its own."""
    return [*snapshot.item_ids, *sorted(snapshot.item_attributes.keys() - set(snapshot.item_ids))]
