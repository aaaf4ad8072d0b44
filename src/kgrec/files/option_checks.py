"""Refuses options that have no effect, since the user meant something by them."""

from kgrec.errors import InvalidInput
from kgrec.wording import first_few, shown

from .column_names import normal
from .columns import MappedTable, listed
from .options import ImportOptions, is_named
from .table import Table


def check_names_exist(options: ImportOptions, columns: dict[Table, list[str]]) -> None:
    """`columns` has every name of each table, from before and after it was reshaped."""
    present, first = {normal(name) for names in columns.values() for name in names}, next(iter(columns))
    for name in (*options.columns.values(), *options.ignore):
        if normal(name) not in present:
            raise InvalidInput(f"No file has a column {shown(name)}; {first.name} has {listed(first)}.")
    for name in options.kinds:
        if not any(is_named(table.name, name) for table in columns):
            files = first_few([table.name for table in columns], 5)
            raise InvalidInput(f"--as names {shown(name)}, but the files are {files}.")


def check_options_apply(options: ImportOptions, tables: list[MappedTable]) -> None:
    for field, name in options.columns.items():
        used = (mapped.table.header[mapped.fields[field]] for mapped in tables if field in mapped.fields)
        if normal(name) not in map(normal, used):
            kinds = " and ".join(sorted({mapped.kind for mapped in tables}))
            raise InvalidInput(
                f"--column {field}={name} has no effect: the files hold {kinds}, which do not use it."
            )
    if options.allow_shrink and not options.replace:
        raise InvalidInput("--allow-shrink has no effect without --replace.")
    formats = {mapped.table.format.partition(",")[0] for mapped in tables}
    fields = {field for mapped in tables for field in mapped.fields}
    has_details = any(mapped.kind in ("items", "users") for mapped in tables)
    has_numbers = fields & {"rating", "value", "quantity", "timestamp"}
    idle = {
        "encoding": formats <= {"Parquet", "workbook"} and "the files are not text",
        "header": formats <= {"Parquet", "JSON", "JSON Lines", "XML"} and "the files name their own columns",
        "time_format": not (has_details or "timestamp" in fields) and "no column is the timestamp",
        "decimal": not (has_details or has_numbers) and "no column holds numbers",
    }
    for option, cause in idle.items():
        if cause and getattr(options, option):
            raise InvalidInput(f"--{option.replace('_', '-')} has no effect: {cause}.")
