"""Indexes items' attributes and metadata by field, so that a filter is a few array operations."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import batched
from typing import Any

import numpy as np
from cachetools import LRUCache

from kgrec.data.catalogue import Catalogue
from kgrec.data.facts import as_text, values_of
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.schema.times import DAY, from_full_date

from .syntax import BadFilter, Comparison, Condition, Token, parse

PREFIXES = ("attributes.", "metadata.")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
LOOKS_ORDERED = re.compile(r"[-+.]?\d")
PADDED_DECIMAL = re.compile(r"-?\d+\.\d*0")
CACHED_MASK_BYTES = 32 << 20
ITEMS_AT_ONCE = 1_000  # whose values are Python objects at one time
# One value of one item. An item's edition counts its changes, so older entries need not be found and removed.
ENTRY = np.dtype([("row", np.int32), ("edition", np.int32), ("hash", np.int64), ("ordinal", np.float64)])


def ordinal(text: str) -> float:
    """Return a number's value or a date's Unix time, and NaN for other text."""
    if LOOKS_ORDERED.match(text):
        with suppress(ValueError):
            return float(text)
    seconds = from_full_date(text)
    return math.nan if seconds is None else seconds


class Column:
    """Holds an entry for each value of one field. Entries that a reader has taken never change or move."""

    def __init__(self) -> None:
        self.entries = self._buffer = np.empty(0, ENTRY)

    def extend(self, entries: list[tuple[int, int, int, float]]) -> None:
        start, end = len(self.entries), len(self.entries) + len(entries)
        if end > len(self._buffer):
            self._buffer = np.concatenate([self.entries, np.empty(len(entries) + start // 4, ENTRY)])
        self._buffer[start:end] = entries
        self.entries = self._buffer[:end]

    def drop_outdated(self, editions: Ints) -> None:
        self.entries = self._buffer = self.entries[self.entries["edition"] == editions[self.entries["row"]]]


class FieldIndex:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        # By path, such as `attributes.colour` or `metadata.box.size`.
        self._columns: dict[str, Column] = defaultdict(Column, {"item_id": Column(), "group_id": Column()})
        self._editions = np.zeros(0, np.int32)
        self._masks: LRUCache[str, Mask] = LRUCache(
            CACHED_MASK_BYTES, getsizeof=lambda mask: len(mask) + 20_000
        )
        self._indexed_since_tidy = 0
        self.reindex(np.arange(len(catalogue), dtype=np.int32))

    def reindex(self, rows: Ints) -> None:
        self._editions = np.pad(self._editions, (0, len(self._catalogue) - len(self._editions)))
        self._editions[rows] += 1
        for chunk in batched(zip(rows.tolist(), self._editions[rows].tolist(), strict=True), ITEMS_AT_ONCE):
            entries = defaultdict(list)
            for row, edition in chunk:
                for path, text in self._values(row):
                    entries[path].append((row, edition, _hash(text), ordinal(text)))
            for path, added in entries.items():
                self._columns[path].extend(added)
        self._masks.clear()
        self._indexed_since_tidy += len(rows)
        if self._indexed_since_tidy > 2 * len(self._editions):
            self._indexed_since_tidy = 0
            for column in self._columns.values():
                column.drop_outdated(self._editions)

    def has(self, field: str) -> bool:
        """Say whether any item has this field, or an object of that name."""
        objects = tuple(path + "." for path in _paths(field))
        return bool(self._named(field)) or any(path.startswith(objects) for path in self._columns)

    def matching(self, text: str) -> Mask:
        """Return which catalogue rows pass a filter."""
        mask = self._masks.get(text)
        if mask is None or len(mask) != len(self._catalogue):
            mask = self._masks[text] = self._evaluate(parse(text))
        return mask

    def _evaluate(self, condition: Condition) -> Mask:
        if isinstance(condition, Comparison):
            return self._compare(condition)
        masks = [self._evaluate(operand) for operand in condition.operands]
        combined: Mask = np.all(masks, axis=0) if condition.operator == "and" else np.any(masks, axis=0)
        return ~combined if condition.operator == "not" else combined

    def _compare(self, comparison: Comparison) -> Mask:
        """An item passes if any one of its values does."""
        if not (columns := self._named(comparison.field.text)):
            raise self._unknown(comparison.field)
        mask = np.zeros(len(self._catalogue), bool)
        for entries in (column.entries for column in columns):
            passes = _passing(comparison, entries["hash"], entries["ordinal"])
            rows = entries["row"][passes]
            mask[rows[entries["edition"][passes] == self._editions[rows]]] = True
        return mask

    def _named(self, field: str) -> list[Column]:
        return [self._columns[path] for path in _paths(field) if path in self._columns]

    def _unknown(self, field: Token) -> BadFilter:
        paths = list(self._columns)[:1000]
        names = paths if field.text.startswith(PREFIXES) else [path.split(".", 1)[-1] for path in paths]
        close = get_close_matches(field.text[:100], names, n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        return BadFilter(f"no item has the field {field.text!r}{hint}", field)

    def _values(self, row: int) -> Iterator[tuple[str, str]]:
        """Yield the path and the text of each value that an item has."""
        if state := self._catalogue.states[row]:
            yield from _flattened({"item_id": state.item_id, "group_id": state.group_id}, "")
            yield from _flattened(json.loads(state.attributes or "{}"), "attributes.")
            yield from _flattened(json.loads(state.metadata or "{}"), "metadata.")


def _paths(field: str) -> list[str]:
    """Return what a name can mean: `colour` is an attribute or metadata, and `metadata.colour` is that."""
    return [prefix + field for prefix in ("", *PREFIXES)]


def _passing(comparison: Comparison, hashes: Ints, ordinals: Floats) -> Mask:
    if comparison.operator == "=":
        passes = np.isin(hashes, [_hash(value.text) for value in comparison.values])
        for value in comparison.values:
            # 9.50 is 9.5 and a date is its whole day, but 007 is not 7.
            if ISO_DATE.match(value.text) or (value.kind == "word" and PADDED_DECIMAL.fullmatch(value.text)):
                first, last = _span(value.text)
                passes |= (ordinals >= first) & (ordinals <= last)
        return passes
    first, last = _span(comparison.values[0].text)
    if math.isnan(first):
        raise BadFilter(f"{comparison.operator} needs a number or an ISO date", comparison.values[0])
    before = ordinals < first if comparison.operator in ("<", ">=") else ordinals <= last
    return before if "<" in comparison.operator else ~before & ~np.isnan(ordinals)


def _hash(text: str) -> int:
    return hash(text.casefold())


def _span(text: str) -> tuple[float, float]:
    """Return the lowest and the highest ordinal that a value covers."""
    first = ordinal(text)
    is_day = ":" not in text and from_full_date(text) is not None
    return first, first + DAY - 1e-6 if is_day else first


def _flattened(details: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in values_of(details):
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, as_text(value)
