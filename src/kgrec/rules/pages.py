"""Applies a request's rules to a model's scores."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from kgrec.data.catalogue import Catalogue
from kgrec.errors import InvalidInput
from kgrec.kernels.arrays import Floats, Ints, Mask
from kgrec.schema.options import ListOptions

from .arrangement import Order, boosted, diversified, one_per_group
from .fields import FieldIndex
from .scored import Scored, best
from .syntax import BadFilter, quoted

Scorer = Callable[[Ints], Scored]  # gives those of the rows that it can score


class Pages:
    def __init__(self, catalogue: Catalogue, similarity_of: Callable[[Ints], Floats]) -> None:
        self._catalogue, self._similarity_of = catalogue, similarity_of

    @cached_property
    def fields(self) -> FieldIndex:
        """The index is built on first use, since it reads every item."""
        index = FieldIndex(self._catalogue)
        self._catalogue.on_redescribed.append(index.reindex)
        return index

    def page(self, head: Scored, rest: Scorer, options: ListOptions, left_out: Ints) -> Scored:
        """List the model's best few, then its other items by score, and last those that it cannot score."""
        order = self._tiers(head, rest, self._eligible(options, left_out))
        if options.boost:
            factors = np.ones(len(self._catalogue))
            for boost in options.boost:
                factors[self._matching("boost", boost.filter)] *= boost.factor
            order = boosted(order, factors)
        if self._catalogue.has_groups:
            order = one_per_group(order, self._catalogue.group)
        if options.diversity:
            order = diversified(order, options.diversity, self._similarity_of)
        for name in options.fields:
            if name not in ("*", "attributes", "metadata", "title") and not self.fields.has(name):
                raise InvalidInput(f"fields: no item has the field {name!r}")
        items = order(options.offset + options.k)
        return items.at(slice(options.offset, None)) if options.offset else items

    def variants_of(self, row: int) -> Ints:
        """Return the item and the others of its group."""
        if (group := self._catalogue.group(row)) is None:
            return np.array([row])
        alike = np.flatnonzero(self.fields.matching(f"group_id = {quoted(group)}")).tolist()
        return np.array([other for other in alike if self._catalogue.group(other) == group])

    def with_variants(self, item_ids: list[str]) -> list[str]:
        rows = self._catalogue.rows(item_ids).tolist()
        return [self._catalogue.ids[variant] for row in rows for variant in self.variants_of(row).tolist()]

    def details(self, row: int, names: list[str]) -> dict[str, Any]:
        """Return the fields of one item that the option `fields` names."""
        state = self._catalogue.states[row]
        assert state is not None
        details: dict[str, Any] = {"group_id": state.group_id} if {"*", "group_id"} & set(names) else {}
        for kind, text in (("attributes", state.attributes), ("metadata", state.metadata)):
            details[kind] = json.loads(text or "{}")
            if "*" not in names and kind not in names:
                details[kind] = _picked(details[kind], [name.removeprefix(f"{kind}.") for name in names])
        return details

    def flat_details(self, row: int, names: list[str]) -> dict[str, Any]:
        """Return the same fields as the columns of a table."""
        details = self.details(row, names)
        title = {"title": self._catalogue.title(row)} if {"*", "title"} & {*names} else {}
        return {**title, **details.pop("metadata"), **details.pop("attributes"), **details}

    def _eligible(self, options: ListOptions, left_out: Ints) -> Mask:
        eligible = self._catalogue.available.copy()
        eligible.put(left_out, False)
        if options.candidates is not None:
            eligible &= self._having(options.candidates)
        if options.exclude:
            eligible &= ~self._having(options.exclude)
        return eligible & self._matching("filter", options.filter) if options.filter else eligible

    def _having(self, item_ids: list[str]) -> Mask:
        having = np.zeros(len(self._catalogue) + 1, bool)  # the spare last entry takes the unknown ids
        having[self._catalogue.rows(item_ids)] = True
        return having[:-1]

    def _matching(self, parameter: str, text: str) -> Mask:
        try:
            return self.fields.matching(text)
        except BadFilter as error:
            raise InvalidInput(f"{parameter}: {error}") from None

    def _tiers(self, head: Scored, rest: Scorer, eligible: Mask) -> Order:
        catalogue, leading = self._catalogue, head.at(eligible.take(head.rows))
        scored = None

        def first(count: int) -> Scored:
            nonlocal scored
            items = leading.at(slice(count))
            if len(items.rows) < count:
                if scored is None:
                    eligible[head.rows] = False
                    scored = rest(np.flatnonzero(eligible))
                    eligible[scored.rows] = False
                items = items.then(best(scored, count - len(items.rows), catalogue.id_order))
            if len(items.rows) < count:
                rows = np.flatnonzero(eligible)
                popular = Scored(rows, catalogue.popularity[rows])
                items = items.then(best(popular, count - len(items.rows), catalogue.id_order))
            return items

        return first


def _picked(details: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Keep the named keys. As in a filter, a dot reaches into an object."""
    picked = {}
    for key, value in details.items():
        if key in names:
            picked[key] = value
        elif isinstance(value, dict | list):
            inner = [name.removeprefix(f"{key}.") for name in names if name.startswith(f"{key}.")]
            if inner:
                picked[key] = _picked(value, inner) if isinstance(value, dict) else value
    return picked
