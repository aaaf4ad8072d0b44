"""Every item that a process knows of, in memory, by row."""

from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from kgrec.errors import NotFound
from kgrec.kernels.arrays import Array, Floats, Ints, Mask

from .history import Events

UNKNOWN = -1
LEADERS = 200
COLUMNS = {"exists": np.bool_, "available": np.bool_, "popularity": np.float64}


class ItemState(NamedTuple):
    """An item as serving needs it. All but the first two are None for one that only events name."""

    item_id: str
    events: int
    title: str | None
    attributes: str | None  # JSON, left unparsed because few requests look inside
    metadata: str | None
    available: bool | None
    group_id: str | None
    deleted: bool | None


class TrainedItems(NamedTuple):
    """The items of a bundle, with their popularity and their number of events at training."""

    ids: list[str]
    popularity: Floats
    events: Ints


class Catalogue:
    """The bundle's items come first, in its order. Rows are added but never reused."""

    def __init__(self, trained: TrainedItems | None) -> None:
        self.ids: list[str] = []
        self.states: list[ItemState | None] = []
        self.folded_names: list[str] = []  # titles, or else ids, for searching
        self._rows: dict[str, int] = {}
        self._columns: dict[str, Array] = {name: np.zeros(64, dtype) for name, dtype in COLUMNS.items()}
        self._id_order = self._by_id = np.empty(0, np.int32)
        self._leaders: Ints | None = None
        self._bar = 0.0
        self.has_groups = False  # or had
        self.on_redescribed: list[Callable[[Ints], None]] = []
        self._trained = trained
        self.enrol(trained.ids if trained else [])

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def exists(self) -> Mask:
        return self._columns["exists"][: len(self.ids)]

    @property
    def available(self) -> Mask:
        """It exists, and may be recommended."""
        return self._columns["available"][: len(self.ids)]

    @property
    def popularity(self) -> Floats:
        """Recent users as of training, plus every event since that speaks for the item."""
        return self._columns["popularity"][: len(self.ids)]

    @property
    def id_order(self) -> Ints:
        """Each item's place among the sorted ids, which is how ties break."""
        if len(self._by_id) < len(self.ids):
            key = self.ids.__getitem__
            added = sorted(range(len(self._by_id), len(self)), key=key)
            self._by_id = np.insert(
                self._by_id, [bisect(self._by_id, key(row), key=key) for row in added], added
            )
            self._id_order = np.empty(len(self), np.int32)
            self._id_order[self._by_id] = np.arange(len(self))
        return self._id_order

    @property
    def most_popular(self) -> Ints:
        """Every row whose popularity is above a bar, which about `LEADERS` rows pass. In no order."""
        if self._leaders is None:
            self._bar = (
                float(np.quantile(self.popularity, 1 - LEADERS / len(self))) if len(self) > LEADERS else 0
            )
            self._leaders = np.flatnonzero(self.popularity > self._bar)
        return self._leaders

    def title(self, row: int) -> str | None:
        return state.title if (state := self.states[row]) else None

    def group(self, row: int) -> str | None:
        return state.group_id if (state := self.states[row]) else None

    def find(self, item_id: str) -> int | None:
        row = self._rows.get(item_id)
        return row if row is not None and self._columns["exists"][row] else None

    def row_of(self, item_id: str) -> int:
        if (row := self.find(item_id)) is None:
            raise NotFound(f"There is no item {item_id!r}.")
        return row

    def rows(self, item_ids: Sequence[str]) -> Ints:
        """UNKNOWN for an id that was never stored."""
        return np.fromiter(map(self._rows.get, item_ids, repeat(UNKNOWN)), np.int32, len(item_ids))

    def existing_rows(self, item_ids: Sequence[str]) -> Ints:
        """UNKNOWN for a deleted item too."""
        rows = self.rows(item_ids)
        return np.where(self._columns["exists"].take(rows), rows, np.int32(UNKNOWN))

    def enrol(self, item_ids: Sequence[str]) -> Ints:
        """Rows for stored ids. A new one does not exist until `update` says that it does."""
        for item_id in item_ids:
            if item_id not in self._rows:
                self._rows[item_id] = len(self.ids)
                self.ids.append(item_id)
                self.states.append(None)
        for name, column in self._columns.items():
            if len(column) < len(self):
                self._columns[name] = np.pad(column, (0, 2 * len(self) - len(column)))
        self.folded_names += [""] * (len(self) - len(self.folded_names))  # last, since any thread may search
        return self.rows(item_ids)

    def update(self, states: Sequence[ItemState], discounts: Mapping[str, int] | None = None) -> None:
        """Take in changed items, and tell the listeners which of them have a new description.

        `discounts` is how far each item's events since training overstate its popularity.
        """
        rows = self.enrol([state.item_id for state in states])
        redescribed = []
        for row, state in zip(rows.tolist(), states, strict=True):
            if (old := self.states[row]) is None or _description(old) != _description(state):
                redescribed.append(row)
            # Equal strings are kept once, since every process holds all of this.
            metadata = "{}" if state.metadata == "{}" else state.metadata
            state = state._replace(item_id=self.ids[row], metadata=metadata)
            self.states[row] = state
            name = state.title or state.item_id
            self.folded_names[row] = name if name == (folded := name.casefold()) else folded
            self.has_groups |= bool(state.group_id)
        exists = np.array([s.events > 0 if s.deleted is None else not s.deleted for s in states], bool)
        self.exists[rows] = exists
        self.available[rows] = exists & np.array([s.available is not False for s in states], bool)
        popularity = np.array([state.events for state in states], np.float64)
        if discounts:
            popularity -= [discounts.get(state.item_id, 0) for state in states]
        if self._trained:
            old_rows = rows < len(self._trained.events)
            then = rows[old_rows]
            popularity[old_rows] += self._trained.popularity[then] - self._trained.events[then]
        if ((self.popularity[rows] > self._bar) != (popularity > self._bar)).any():
            self._leaders = None
        self.popularity[rows] = np.maximum(popularity, 0)
        for listener in self.on_redescribed if redescribed else ():
            listener(np.array(redescribed, np.int32))


def _description(state: ItemState) -> tuple[str | None, ...]:
    return state.title, state.attributes, state.metadata, state.group_id


class ItemMap:
    """Between the catalogue's rows and one model's, which differ if the model was carried over."""

    def __init__(self, catalogue: Catalogue, model_item_ids: Iterable[str]) -> None:
        self._catalogue, self.to_catalogue = catalogue, catalogue.enrol(list(model_item_ids))
        self._to_model = np.full(len(catalogue) + 1, UNKNOWN, np.int32)  # the last entry stands for UNKNOWN
        self._to_model[self.to_catalogue] = np.arange(len(self.to_catalogue))

    def to_model(self, catalogue_rows: Ints) -> Ints:
        """UNKNOWN for an item that the model was not trained on."""
        if len(table := self._to_model) <= len(ids := self._catalogue.ids):
            table = self._to_model = np.pad(table, (0, len(ids)), constant_values=UNKNOWN)
        return table.take(catalogue_rows)

    def among(self, catalogue_rows: Ints) -> tuple[Ints, Ints]:
        """Those that the model was trained on, in the catalogue's rows and in its own."""
        rows = self.to_model(catalogue_rows)
        return catalogue_rows[rows != UNKNOWN], rows[rows != UNKNOWN]

    def known(self, events: Events) -> Events:
        """Return the events in the model's rows, without those on other items."""
        events = Events(self.to_model(events.items), events.ratings, events.timestamps, events.types)
        return events[~unknown] if np.count_nonzero(unknown := events.items == UNKNOWN) else events
