"""Takes pandas, Polars and Arrow frames in as files, and gives results back as the same kind."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, cast

import narwhals as nw
import pyarrow as pa
import pyarrow.parquet as pq

from kgrec.errors import InvalidInput
from kgrec.schema.records import Action, checked_id

from .frame_records import is_frame, plain, records_of

# A frame of any of the three libraries, or the path of whatever `kgrec import` reads.
type Table = Any


def is_path(table: Table) -> bool:
    return isinstance(table, str | PathLike)


def library_of(value: object) -> str | None:
    """Return the name of the library that made a frame or a series."""
    wrapped = nw.from_native(value, allow_series=True, pass_through=True)
    return (
        str(wrapped.implementation) if isinstance(wrapped, nw.DataFrame | nw.LazyFrame | nw.Series) else None
    )


def usual_library() -> str:
    return next(filter(find_spec, ("pandas", "polars", "pyarrow")))


def as_file(table: Table, folder: Path, name: str) -> Path:
    """Return the table's path. A frame is first written as Parquet, so that it is read as any file is."""
    if is_path(table):
        return Path(table).expanduser()
    if not is_frame(table):
        raise InvalidInput(f"{name}: must be a pandas, Polars or Arrow frame, or a path.")
    frame = nw.from_native(table).lazy().collect()
    pq.write_table(
        _from_pandas(table) if frame.implementation.is_pandas() else frame.to_arrow(),
        folder / f"{name}.parquet",
    )
    return folder / f"{name}.parquet"


def _from_pandas(frame: Any) -> pa.Table:
    """An index with a name is a column. Ids such as 85123 and "85123A" may share a column of objects."""
    frame = frame.reset_index(
        drop=not any(frame.index.names) or bool({*frame.index.names} & {*frame.columns})
    )
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except pa.ArrowException:
            columns.append(pa.array(column.map(plain, na_action="ignore").astype("string")))
    return pa.table(columns, names=list(map(str, frame.columns)))


def column_names(path: Path) -> list[str]:
    return list(pq.read_schema(path).names)


def integer_columns(path: Path) -> set[str]:
    """Return the columns of a written frame that hold numbers. As ids, floats are integers that met a NaN."""
    types = {field.name: getattr(field.type, "value_type", field.type) for field in pq.read_schema(path)}
    return {name for name, kind in types.items() if pa.types.is_integer(kind) or pa.types.is_floating(kind)}


def values_in(ids: Any) -> list[Any]:
    """Return one id, or those of a list, an array or a series, as Python's own values."""
    if isinstance(series := nw.from_native(ids, series_only=True, pass_through=True), nw.Series):
        ids = series.to_list()
    return [
        plain(value) for value in ([ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids)
    ]


def actions_in(history: Any) -> list[Any]:
    """Return a history that is a frame of events, or a list of ids or events."""
    return list(records_of(history, Action)) if is_frame(history) else values_in(history)


def id_texts(values: Sequence[Any], name: str) -> list[str]:
    try:
        return list(map(checked_id, values))
    except ValueError as error:
        raise InvalidInput(f"{name}: each id {error}.") from None


def id_column(ids: Sequence[str | None], as_integers: bool) -> pa.Array:
    """Return the ids as integers if they came as such, unless a later one is text."""
    texts = pa.array(ids, pa.string())
    try:
        integers = texts.cast(pa.int64()) if as_integers else texts
    except pa.ArrowInvalid:
        return texts
    return integers if integers.cast(pa.string()).equals(texts) else texts  # 007 is not 7


def any_column(values: Sequence[Any]) -> pa.Array:
    """Return an attribute's values as one column. If their types differ, they become text."""
    if any(isinstance(value, list) for value in values):
        values = [value if value is None or isinstance(value, list) else [value] for value in values]
    try:
        return pa.array(values)
    except pa.ArrowException, OverflowError:
        return pa.array([None if value is None else str(value) for value in values])


def frame_of(columns: Mapping[str, Any], library: str) -> Any:
    return nw.from_arrow(pa.table(dict(columns)), backend=cast(Any, library)).to_native()
