"""Turns data frames, and the values of NumPy, pandas and Arrow, into what JSON can hold."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import repeat
from statistics import fmean
from typing import Any, Protocol

from pydantic import BaseModel
lazy import narwhals

from kgrec.schema.records import Event, Item

from .column_names import METADATA_NAME, NAMES, PROSE_WORDS, URL, normal

DETAILS = ("attributes", "metadata")
LARGEST_EXACT_FLOAT = 2**53


class Frame(Protocol):
    """A pandas, Polars or Arrow table."""

    @property
    def columns(self) -> Any: ...


def plain(value: Any) -> Any:
    """Return the value in Python's own types. NaN, NaT and NA are None, and a mapping leaves them out."""
    if value is None or isinstance(value, str | int | bytes | BaseModel):
        return value
    if isinstance(value, float | Decimal):
        if math.isnan(value):
            return None
        # One NaN turns a column of integer ids into floats. A larger float has lost digits, and is refused.
        is_whole = math.fabs(value) < LARGEST_EXACT_FLOAT and value == int(value)
        return int(value) if is_whole else float(value)
    if isinstance(value, Mapping):
        pairs = ((plain(name), given, plain(given)) for name, given in value.items())
        return {name: part for name, given, part in pairs if part is not None or given is None}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if getattr(value, "ndim", None) == 0:  # NumPy's scalars, whose times `item` can turn into nanoseconds
        return plain((value.astype("datetime64[us]") if value.dtype.kind == "M" else value).item())
    if hasattr(value, "as_py"):  # Arrow's scalars
        return plain(value.as_py())
    if is_frame(value):
        return list(_rows(_columns(value)))
    return list(map(plain, value)) if isinstance(value, Iterable) else value


def records_of(given: Iterable[Any] | Frame, record: type[BaseModel]) -> Iterator[Any]:
    """Yield plain records. A frame's columns are recognised by the names that `kgrec import` knows."""
    if not is_frame(given):
        assert isinstance(given, Iterable)
        return map(plain, [given] if isinstance(given, Mapping) else given)
    others, fields = _columns(given), {}
    for field, declared in record.model_fields.items():
        if name := _column_for(field, others, record):
            fields[field] = others.pop(name)
        elif declared.is_required():
            raise ValueError(f"The frame has no {field} column.")
    if record is Event and (name := _column_for("quantity", others, record)):
        fields.setdefault("value", quantities := others[name])
        # Or an export of order lines would store its returns as purchases.
        fields["type"] = [
            "return" if isinstance(quantity, int | float) and quantity < 0 else event_type
            for quantity, event_type in zip(quantities, fields.get("type", repeat(None)), strict=False)
        ]
    return _items(fields, others) if record is Item else _rows(fields)


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def _columns(native: Any) -> dict[str, list[Any]]:
    frame = narwhals.from_native(native).lazy().collect()
    index = narwhals.maybe_get_index(frame)
    if index is not None and set(index.names) - {None, *frame.columns}:  # as after set_index("item_id")
        frame = narwhals.from_native(native.reset_index())
    return {str(column.name): list(map(plain, column.to_list())) for column in frame.iter_columns()}


def _rows(columns: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for cells in zip(*columns.values(), strict=True):
        yield {name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None}


def _column_for(field: str, names: Iterable[str], record: type[BaseModel]) -> str | None:
    groups = [{normal(field)}, *NAMES.get(field, ())]
    if field == "item_id" and record is Item:
        groups.append({"id"})
    for group in groups:
        if found := [name for name in names if normal(name) in group]:
            if len(found) > 1:
                raise ValueError(f"{field} could be the column {' or '.join(found)}; rename one to {field}.")
            return found[0]
    return None


def _items(fields: dict[str, list[Any]], others: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """The columns that hold no field join the attributes or the metadata."""
    places = {column: _place_of(column, cells) for column, cells in others.items()}
    for position, item in enumerate(_rows(fields)):
        if "title" in item:
            item["title"] = str(item["title"])
        for part in item.keys() & DETAILS:  # JSON text, as `kgrec export` writes it, or a struct or a map
            details = dict(json.loads(item[part] or "{}") if isinstance(item[part], str) else item[part])
            item[part] = {name: value for name, value in details.items() if value is not None}
        for column, (part, name) in places.items():
            if (cell := others[column][position]) is not None:
                if part == "attributes" and isinstance(cell, str) and "|" in cell:
                    cell = [value.strip() for value in cell.split("|") if value.strip()]
                item.setdefault(part, {})[name] = cell
        yield item


def _place_of(column: str, cells: list[Any]) -> tuple[str, str]:
    """Return the part of an item that a column belongs in, and its name there."""
    part, _, name = column.partition(".")
    if part in DETAILS and name:
        return part, name
    values = [value for cell in cells for value in (cell if isinstance(cell, list) else [cell])]
    texts = [value for value in values if isinstance(value, str)]
    is_metadata = (
        METADATA_NAME.fullmatch(normal(column))
        or any(isinstance(value, dict | list) for value in values)
        or 2 * sum(bool(re.fullmatch(URL, text)) for text in texts) > len(texts)
        or (texts and fmean(len(text.split()) / len(text.split("|")) for text in texts) > PROSE_WORDS)
    )
    return "metadata" if is_metadata else "attributes", column
