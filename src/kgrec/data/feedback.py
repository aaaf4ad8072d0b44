"""Reads events by their types: which of them count, how much, and which items they hide."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Mask, read_only
from kgrec.kernels.compiling import kernel
from kgrec.schema.event_types import DAY, KIND_OF, MEANINGS, EventType, Meaning, kind_of, normal

from .history import Events, Log, last_occurrences
from .scale import Scale

KINDS = list(MEANINGS)
PURCHASE = KINDS.index("purchase")


class Feedback:
    """Reads events whose `types` are positions in `type_names`, or come from `codes`."""

    def __init__(self, type_names: Sequence[str | None], configured: Mapping[str, EventType]) -> None:
        given = {normal(name): changes for name, changes in configured.items()}
        names = [*(normal(name or "") for name in type_names), *sorted(KIND_OF.keys() - {""} | given.keys())]
        self._codes = {name: code for code, name in reversed(list(enumerate(names)))}
        meanings = [_meaning(name, given) for name in names]
        self.weights = np.array([meaning.weight for meaning in meanings], np.float32)
        self._hides_for = np.array([meaning.hides_for for meaning in meanings], np.float64)
        self.kinds = np.array([KINDS.index(kind_of(name)) for name in names], np.int32)
        self._undoes = np.array([KINDS.index(m.undoes) if m.undoes else -1 for m in meanings], np.int32)
        self._is_timed_by_hand = np.array([_is_timed(name, given) for name in names])
        self._always_hides = (self.weights < 0) | (self._undoes >= 0) & (self._hides_for > 0)
        self._spans_by_kinds: dict[tuple[str, ...], Floats] = {}
        self._is_like = self.kinds == KINDS.index("like")

    def codes(self, type_names: Iterable[str | None]) -> Ints:
        """Return each name's code. An unknown name gets that of a view."""
        view = self._codes["view"]
        return np.array([self._codes.get(normal(name), view) if name else 0 for name in type_names], np.int32)

    def likes(self, events: Events) -> set[int]:
        return set(events.items.compress(self._is_like.take(events.types)).tolist())

    def counted(self, events: Events) -> Events:
        """Return one user's events that say something about taste, and that no later one undid."""
        if not np.count_nonzero(events.types) or self.weights.take(events.types).all():
            return events
        return events[self._standing(events.items, events) & self._telling(events)]

    def counted_in(self, log: Log) -> Mask:
        """Return which events of a whole log `counted` would keep."""
        return self._standing(log.pairs(), log.events) & self._telling(log.events)

    def approves(self, types: Ints, ratings: Floats, scale: Scale | None) -> Mask:
        """Return which events speak for their item. A rating does so from the middle of its scale."""
        by_type: Mask = self.weights.take(types) > 0
        if scale is None:
            return by_type
        return np.where(np.isnan(ratings), by_type, ratings >= (scale.low + scale.high) / 2)

    def approved(self, log: Log, scale: Scale | None) -> Log:
        """Return what makes items popular: the counted events, less those whose user turned away."""
        log = log.where(self.counted_in(log))
        events, pairs = log.events, log.pairs()
        approves = self.approves(events.types, events.ratings, scale)
        if approves.all():
            return log
        decides = np.flatnonzero(~approves | ~np.isnan(events.ratings) | (self.weights[events.types] >= 1))
        verdicts = decides[last_occurrences(pairs[decides])]
        return log.where(~np.isin(pairs, pairs[verdicts[~approves[verdicts]]]))

    def undoes(self, types: Ints) -> Mask:
        return self._undoes.take(types) >= 0

    def rejected(self, events: Events) -> Ints:
        """Return the items that one user disliked or sent back, and has not chosen again since."""
        if not np.count_nonzero(against := self._always_hides.take(events.types)):
            return events.items[:0]
        decides = np.flatnonzero(against | (self.weights.take(events.types) >= 1))
        verdicts = decides[last_occurrences(events.items[decides])]
        return events.items[verdicts[against[verdicts]]]

    def hidden(self, events: Events, now: float, repeated_kinds: Collection[str] = ()) -> Ints:
        """Return the items that one user's events hide at the moment, perhaps repeated.

        A kind of event that people repeat hides nothing, unless a setting says for how long it does.
        """
        has_types = np.count_nonzero(events.types)
        if not has_types and not repeated_kinds:
            return events.items
        if not has_types and "purchase" in repeated_kinds:
            return events.items.compress(~np.isnan(events.ratings))
        span = self._spans(tuple(repeated_kinds)).take(events.types)
        still = (span > 0) & (events.timestamps + span > now)  # an undated event happened long ago
        hides = (still | np.isinf(span) | ~np.isnan(events.ratings)) & self._standing(events.items, events)
        hidden: Ints = events.items[hides]
        return hidden

    def _spans(self, repeated_kinds: tuple[str, ...]) -> Floats:
        if repeated_kinds not in self._spans_by_kinds:
            is_repeated = np.isin(self.kinds, [KINDS.index(kind) for kind in repeated_kinds])
            is_free = is_repeated & ~self._is_timed_by_hand & ~self._always_hides
            self._spans_by_kinds[repeated_kinds] = np.where(is_free, 0, self._hides_for)
        return self._spans_by_kinds[repeated_kinds]

    def _telling(self, events: Events) -> Mask:
        return (self.weights.take(events.types) != 0) | ~np.isnan(events.ratings)

    def _standing(self, pairs: Ints, events: Events) -> Mask:
        """Return which events no later event on the same user and item undid."""
        standing, undoes = np.ones(len(events), bool), self._undoes.take(events.types)
        if (undoing := undoes >= 0).any():
            at = np.flatnonzero(np.isin(pairs, pairs[undoing]))
            # Without a date to say otherwise, an event that undoes comes after the others.
            at = at[np.lexsort((undoing[at], np.nan_to_num(events.timestamps[at], nan=-np.inf), pairs[at]))]
            own = pairs[at].astype(np.int64), self.kinds.take(events.types[at]), undoes[at]
            standing[at] = ~_undone(*own, read_only(events.ratings[at]))
        return standing


def _is_timed(name: str, configured: Mapping[str, EventType]) -> bool:
    keys = (normal(kind_of(name)), name) if name else ()
    return any(key in configured and configured[key].hide_days is not None for key in keys)


def _meaning(name: str, configured: Mapping[str, EventType]) -> Meaning:
    """A setting for a kind, such as `purchase`, covers its other names too, unless they have their own."""
    meaning = MEANINGS[kind := kind_of(name)]
    for key in (normal(kind), name) if name else ():
        if (changes := configured.get(key)) and changes.weight is not None:
            meaning = Meaning(changes.weight, meaning.hides_for, None if changes.weight else meaning.undoes)
        if changes and changes.hide_days is not None:
            meaning = meaning._replace(hides_for=changes.hide_days * DAY)
    return meaning


@kernel()
def _undone(pairs: Ints, kinds: Ints, undoes: Ints, ratings: Floats) -> Mask:
    """A return takes back one purchase, and a removal every earlier cart. A rating always stands."""
    undone, owed = np.zeros(len(pairs), np.bool_), np.zeros(max(kinds.max(), undoes.max()) + 1, np.int64)
    for at in range(len(pairs) - 1, -1, -1):
        if at + 1 < len(pairs) and pairs[at] != pairs[at + 1]:
            owed[:] = 0
        if undoes[at] >= 0:
            owed[undoes[at]] += 1
        elif owed[kinds[at]] and np.isnan(ratings[at]):
            undone[at] = True
            owed[kinds[at]] -= kinds[at] == PURCHASE
    return undone
