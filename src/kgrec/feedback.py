"""What an event means: how much it says about taste, and for how long it hides its item."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Ints
from .history import Events

DAY = 86_400


class Meaning(NamedTuple):
    weight: float  # negative counts against similar items
    hides_for: float  # seconds


PLAIN = Meaning(1.0, np.inf)  # no type, or one that is not listed, such as purchase
BUILT_IN = {
    **dict.fromkeys(("view", "click"), Meaning(0.3, DAY)),
    **dict.fromkeys(("cart", "add_to_cart", "addtocart", "wishlist"), Meaning(0.7, 7 * DAY)),
    "like": PLAIN,
    "dislike": Meaning(-1.0, np.inf),
}


class Feedback:
    """Reads events whose `types` are positions in `type_names`, or come from `codes`."""

    def __init__(self, type_names: Sequence[str | None], configured: Mapping[str, Meaning]) -> None:
        meanings = BUILT_IN | {name.casefold(): meaning for name, meaning in configured.items()}
        names = [*((name or "").casefold() for name in type_names), *sorted(meanings)]
        self._codes = {name: code for code, name in enumerate(names) if name in meanings}
        self.table = np.array([meanings.get(name, PLAIN) for name in names])
        self.weights = self.table[:, 0].astype(np.float32)
        self._is_like = np.array(names) == "like"

    def codes(self, type_names: Iterable[str | None]) -> Ints:
        return np.array([self._codes.get(name.casefold(), 0) if name else 0 for name in type_names], np.int32)

    def likes(self, events: Events) -> set[int]:
        return set(events.items.compress(self._is_like.take(events.types)).tolist())

    def hidden(self, events: Events, now: float) -> Ints:
        """The items that these events hide at the moment, perhaps repeated."""
        if not np.count_nonzero(events.types):
            return events.items
        span = self.table[events.types, 1]
        still = (span > 0) & (events.timestamps + span > now)  # an undated event happened long ago
        hidden: Ints = events.items[still | np.isinf(span) | ~np.isnan(events.ratings)]
        return hidden
