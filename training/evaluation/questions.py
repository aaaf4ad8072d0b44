"""What a trial may ask of a trained version. Users and items are rows of the snapshot that trained it."""

from dataclasses import dataclass

from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import Ints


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


Question = TopItems | Ratings


def listable_ids(snapshot: Snapshot) -> list[str]:
    """The id of each item row. Catalogue items that the snapshot has no row for follow its own."""
    return [*snapshot.item_ids, *sorted(snapshot.item_attributes.keys() - set(snapshot.item_ids))]
