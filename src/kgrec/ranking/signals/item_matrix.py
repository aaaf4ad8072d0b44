"""Serves any sparse item-item matrix: each weighting of the history, times the matrix."""

from typing import ClassVar, NamedTuple

import numpy as np

from kgrec.kernels.arrays import Floats, Ints, Ragged
from kgrec.kernels.compiling import kernel
from kgrec.kernels.hash_tables import AHEAD, EMPTY, claimed, slot_of, table_size
from kgrec.kernels.intrinsics import add_scaled, prefetch
from kgrec.ranking.preferences import MOST_ITEMS, WEIGHTINGS, Preferences
from kgrec.ranking.requests import Requests

from .base import Signal

WIDTH = len(WEIGHTINGS)


class Matrix(NamedTuple):
    """A CSR matrix whose row i holds what item i in a history says about other items."""

    offsets: Ints
    columns: Ints
    values: Floats


class Totals(NamedTuple):
    """The products, in one hash table for each request, so that a large catalogue costs no more."""

    offsets: Ints  # [B + 1] of each request's slots
    keys: Ints  # [slots] the item in each
    sums: Floats  # [slots, WIDTH]
    scales: Floats  # [B, WIDTH], which bring each sum to a root mean square of one over the catalogue


class ItemMatrix(Signal):
    """Its first columns are the four weightings."""

    reach: ClassVar[int] = MOST_ITEMS  # so many of a history's latest items are read

    def candidates(self, requests: Requests, count: int) -> Ints:
        return _best(requests.once(self._totals), self.blend, requests.hidden, self._item_count, count)

    def features(self, requests: Requests, items: Ints) -> Floats:
        return _scaled_sums(requests.once(self._totals), self._item_count, items, len(self.columns))

    def contributions(self, requests: Requests, position: int, items: Ints, slopes: Floats) -> Floats:
        by_sum = slopes[:, :WIDTH] * requests.once(self._totals).scales[position]
        return _contributions(self._matrix, requests.preferences, position, self.reach, items, by_sum)

    @property
    def _matrix(self) -> Matrix:
        return Matrix(self.arrays["offsets"], self.arrays["columns"], self.arrays["values"])

    @property
    def _item_count(self) -> int:
        return len(self.arrays["offsets"]) - 1

    def _totals(self, requests: Requests) -> Totals:
        return Totals(*_multiply(self._matrix, requests.preferences, self.reach))


@kernel()
def _multiply(matrix: Matrix, preferences: Preferences, reach: int) -> tuple[Ints, Ints, Floats, Floats]:
    (offsets, columns, values), items, weightings = matrix, preferences.items, preferences.weightings
    count, ends = len(offsets) - 1, preferences.offsets
    slots = np.zeros(len(ends), np.int64)
    for user in range(len(ends) - 1):
        entries = 0
        for j in range(max(ends[user], ends[user + 1] - reach), ends[user + 1]):
            entries += offsets[items[j] + 1] - offsets[items[j]]
        slots[user + 1] = slots[user] + table_size(count, entries)
    all_keys, all_sums = np.empty(slots[-1], np.int32), np.empty((slots[-1], WIDTH), np.float32)
    scales = np.empty((len(ends) - 1, WIDTH), np.float32)
    for user in range(len(ends) - 1):
        keys, sums = all_keys[slots[user] : slots[user + 1]], all_sums[slots[user] : slots[user + 1]]
        cells = sums.reshape(-1)
        for i in range(len(cells)):
            cells[i] = 0
        for i in range(len(keys) if len(keys) != count else 0):
            keys[i] = EMPTY
        for j in range(max(ends[user], ends[user + 1] - reach), ends[user + 1]):
            row, later = items[j], items[min(j + AHEAD, len(items) - 1)]
            prefetch(columns, offsets[later], offsets[later + 1])
            prefetch(values, offsets[later], offsets[later + 1])
            read = weightings[j, 0], weightings[j, 1], weightings[j, 2], weightings[j, 3]
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                add_scaled(sums, claimed(keys, columns[entry], count), read, values[entry])
        s0 = s1 = s2 = s3 = np.float32(1e-12)
        for i in range(len(keys)):
            s0, s1 = s0 + cells[4 * i] ** 2, s1 + cells[4 * i + 1] ** 2
            s2, s3 = s2 + cells[4 * i + 2] ** 2, s3 + cells[4 * i + 3] ** 2
        for r, squares in enumerate((s0, s1, s2, s3)):
            scales[user, r] = np.sqrt(count / squares)
    return slots, all_keys, all_sums, scales


@kernel()
def _best(totals: Totals, blend: Floats, hidden: Ragged, catalogue: int, count: int) -> Ints:
    """A positive float's leading bits grade it to within 3%, which finds the cut without sorting."""
    found = np.full((len(totals.scales), count), -1, np.int32)
    for user in range(len(found)):
        own = slice(totals.offsets[user], totals.offsets[user + 1])
        keys, cells, scales = totals.keys[own], totals.sums[own].reshape(-1), totals.scales[user]
        b0, b1, b2, b3 = (
            blend[0] * scales[0],
            blend[1] * scales[1],
            blend[2] * scales[2],
            blend[3] * scales[3],
        )
        blended, grades = np.empty(len(keys), np.float32), np.empty(len(keys), np.int16)
        for i in range(len(keys)):
            blended[i] = (
                b0 * cells[4 * i] + b1 * cells[4 * i + 1] + b2 * cells[4 * i + 2] + b3 * cells[4 * i + 3]
            )
        bits = blended.view(np.int32)
        for i in range(len(keys)):
            grades[i] = max(bits[i] >> 18, 0)
        for row in hidden.rows[hidden.offsets[user] : hidden.offsets[user + 1]]:
            grades[slot_of(keys, row, catalogue)] = 0
        cut = 0
        for bit in range(12, -1, -1):
            if _at_least(grades, cut + (1 << bit)) >= count:
                cut += 1 << bit
        cut = max(cut, 1)
        size, room_for_ties = 0, count - _at_least(grades, cut + 1)
        for slot, grade in enumerate(grades):
            if grade >= cut and (grade > cut or room_for_ties):
                found[user, size] = slot if len(keys) == catalogue else keys[slot]
                size, room_for_ties = size + 1, room_for_ties - (grade == cut)
    return found


@kernel(inline=True)
def _at_least(grades: Ints, least: int) -> int:
    count, bar = np.int32(0), np.int16(least)
    for slot in range(len(grades)):
        count = np.int32(count + (grades[slot] >= bar))
    return int(count)


@kernel()
def _scaled_sums(totals: Totals, catalogue: int, items: Ints, width: int) -> Floats:
    features = np.zeros((*items.shape, width), np.float32)
    for user in range(len(items)):
        own = slice(totals.offsets[user], totals.offsets[user + 1])
        keys, sums, scales = totals.keys[own], totals.sums[own], totals.scales
        for at in range(items.shape[1]):
            slot = slot_of(keys, max(items[user, at], 0), catalogue)
            for r in range(WIDTH):
                features[user, at, r] = sums[slot, r] * scales[user, r]
    return features


@kernel()
def _contributions(
    matrix: Matrix, preferences: Preferences, user: int, reach: int, rows: Ints, slopes: Floats
) -> Floats:
    (offsets, columns, values), items, weightings = matrix, preferences.items, preferences.weightings
    start, stop = preferences.offsets[user], preferences.offsets[user + 1]
    added, positions = np.zeros((len(rows), stop - start), np.float32), np.zeros(len(offsets), np.int16)
    for position, row in enumerate(rows):
        positions[row] = position + 1
    for j in range(max(start, stop - reach), stop):
        row, later = items[j], items[min(j + AHEAD, stop - 1)]
        prefetch(columns, offsets[later], offsets[later + 1])
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            position = positions[np.uint32(columns[entry])]
            if position > 0:
                for r in range(WIDTH):
                    added[position - 1, j - start] += (
                        values[entry] * weightings[j, r] * slopes[position - 1, r]
                    )
    return added
