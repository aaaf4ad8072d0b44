"""Items' attributes and metadata by field, so that a filter is a few array operations."""

import json
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np
from cachetools import LRUCache

from kgrec.data.catalogue import Catalogue
from kgrec.data.facts import as_text, values_of
from kgrec.kernels.arrays import Ints, Mask
from kgrec.schema.times import DAY, from_full_date

from .syntax import BadFilter, Comparison, Condition, Token, parse

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
LOOKS_ORDERED = re.compile(r"[-+.]?\d")
PADDED_DECIMAL = re.compile(r"-?\d+\.\d*0")
CACHED_MASK_BYTES = 32 << 20


def ordinal(text: str) -> float:
    """A number's value or a date's Unix time; NaN for other text."""
    if LOOKS_ORDERED.match(text):
        with suppress(ValueError):
            return float(text)
    seconds = from_full_date(text)
    return math.nan if seconds is None else seconds


class Column:
    """One entry for each value of each item. Entries are only appended; a newer edition outdates them."""

    def __init__(self) -> None:
        self.rows, self.editions, self.hashes = array("i"), array("i"), array("q")
        self.ordinals = array("d")

    def append(self, row: int, edition: int, text: str) -> None:
        self.rows.append(row)
        self.editions.append(edition)
        self.hashes.append(_hash(text))
        self.ordinals.append(ordinal(text))

    def keep(self, wanted: Mask) -> None:
        for name, values in vars(self).items():
            setattr(self, name, array(values.typecode, np.asarray(values)[wanted].tobytes()))


class FieldIndex:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._columns: dict[str, Column] = defaultdict(Column, {"item_id": Column(), "group_id": Column()})
        self._editions = np.zeros(0, np.int32)
        self._masks: LRUCache[str, Mask] = LRUCache(
            CACHED_MASK_BYTES, getsizeof=lambda mask: len(mask) + 20_000
        )
        self._indexed_since_tidy = 0
        self.reindex(np.arange(len(catalogue), dtype=np.int32))

    def reindex(self, rows: Ints) -> None:
        self._masks.clear()
        self._editions = np.pad(self._editions, (0, len(self._catalogue) - len(self._editions)))
        self._editions[rows] += 1
        for row, edition in zip(rows.tolist(), self._editions[rows].tolist(), strict=True):
            if state := self._catalogue.states[row]:
                own = {"item_id": state.item_id, "group_id": state.group_id}
                for details in (
                    own,
                    json.loads(state.attributes or "{}"),
                    json.loads(state.metadata or "{}"),
                ):
                    for name, value in _flattened(details):
                        self._columns[name].append(row, edition, as_text(value))
        self._indexed_since_tidy += len(rows)
        if self._indexed_since_tidy > 2 * len(self._editions):
            self._indexed_since_tidy = 0
            for column in self._columns.values():
                column.keep(np.asarray(column.editions) == self._editions[column.rows])

    def has(self, field: str) -> bool:
        return field in self._columns or any(name.startswith(field + ".") for name in self._columns)

    def matching(self, text: str) -> Mask:
        """Which catalogue rows pass a filter."""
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
        column = self._column(comparison.field)
        ordinals = np.asarray(column.ordinals)
        if comparison.operator == "=":
            passes = np.isin(column.hashes, [_hash(value.text) for value in comparison.values])
            for value in comparison.values:
                # 9.50 is 9.5 and a date is its whole day, but 007 is not 7.
                if ISO_DATE.match(value.text) or (
                    value.kind == "word" and PADDED_DECIMAL.fullmatch(value.text)
                ):
                    first, last = _span(value.text)
                    passes |= (ordinals >= first) & (ordinals <= last)
        else:
            first, last = _span(comparison.values[0].text)
            if math.isnan(first):
                raise BadFilter(f"{comparison.operator} needs a number or an ISO date", comparison.values[0])
            before = ordinals < first if comparison.operator in ("<", ">=") else ordinals <= last
            passes = before if "<" in comparison.operator else ~before & ~np.isnan(ordinals)
        rows = np.asarray(column.rows)[passes]
        mask = np.zeros(len(self._catalogue), bool)
        mask[rows[np.asarray(column.editions)[passes] == self._editions[rows]]] = True
        return mask

    def _column(self, field: Token) -> Column:
        for name in (field.text, re.sub(r"^(attributes|metadata)\.", "", field.text)):
            if name in self._columns:
                return self._columns[name]
        close = get_close_matches(field.text[:100], list(self._columns)[:1000], n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise BadFilter(f"no item has the field {field.text!r}{hint}", field)


def _hash(text: str) -> int:
    return hash(text.casefold())


def _span(text: str) -> tuple[float, float]:
    """The lowest and highest ordinal that a value covers."""
    first = ordinal(text)
    is_day = ":" not in text and from_full_date(text) is not None
    return first, first + DAY - 1e-6 if is_day else first


def _flattened(details: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values_of(details):
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, value
