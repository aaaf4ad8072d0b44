import csv
import gzip
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

from kgrec.errors import InvalidInput, TooLarge
from kgrec.files import limits
from kgrec.store import changes, tables

HEADER = "user_id,item_id,rating,timestamp\n"


def far_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ100000"] = "user_id", 1
    book.save(file)
    return file.getvalue()


FAULTS = [
    ("a.csv", "", "a.csv is empty"),
    ("a.csv", HEADER, "has no rows"),
    ("a.csv", "Kunde,item_id,rating\n1,2,3\n", "no user_id column among 'Kunde'"),
    ("a.csv", "Kunde,item_id\n1,2\n3,2\n", "no user_id column"),
    ("a.csv", "1,2,3\n4,5,6\n", "--header"),
    ("a.csv", "id,sku,title\n1,a,Tea\n", "item_id could be 'id' or 'sku'"),
    ("a.csv", "id,colour\n1,red\n", "items or users"),
    ("a.csv", "item_id,entity_id\n1,x\n", "together with their triples"),
    (
        "a.csv",
        f"Title\n{HEADER}a,b,1,\na,b,five,\n",
        "a.csv, line 4, column 'rating': 'five' is not a number",
    ),
    (
        "a.csv",
        'user_id,item_id,note\n\na,b,"two\nlines"\na,,x\n',
        "line 5, column 'item_id': the cell is empty",
    ),
    ("a.csv", f"{HEADER}a,b,inf,\n", "'inf' is past the limit"),
    ("a.csv", f"{HEADER}a,b,1,2024-02-30\n", "'2024-02-30' is not a date"),
    ("a.csv", f"{HEADER}a,b\0,1,\n", "control character"),
    ("a.csv", f"{HEADER}a,{'b' * 257},1,\n", "limit of 256"),
    ("a.csv", f"{HEADER}a,b,1,2\na,b", "line 3: the header has 4 columns, but this row has 2"),
    ("a.csv", f'{HEADER}a,"b,1,2\na,b,1,2\n', "line 2: a quotation mark is never closed"),
    ("a.csv", f"item_id,title\na,{'x' * 2001}\n", "line 2, column 'title'"),
    ("a.csv", "item_id,available\na,perhaps\n", "is not true or false"),
    ("a.jsonl", '{"item_id": 1}\n{"item_id": \n', "line 2: this is not valid JSON"),
    ("a.json", '[{"item_id": 1},\n{]', "line 2: this is not valid JSON"),
    ("a.nt", "<a> <b>\n", "line 1: this is not"),
    ("a.csv.gz", gzip.compress(HEADER.encode())[:-9], "cannot be unpacked"),
    ("a.parquet", b"PAR1 and no more", "cannot be read as Parquet"),
]
TOO_LARGE = [
    ("a.csv", HEADER + "a,b,1,2\n" * 60 + "x" * (limits.LINE_LENGTH + 1), "line 62 is longer than the limit"),
    ("a.json", "[" * 100_000, "nested deeper"),
    ("a.jsonl", '{"a":' * 33 + "1" + "}" * 33, "nested deeper"),
    ("a.gz", gzip.compress(bytes(limits.SMALL_BYTES + 1)), "250 times its size"),
    ("a.gz", gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))), "archives inside each other"),
    ("a.csv", "item_id" + ",a" * limits.COLUMNS, "1,000 columns"),
    ("a.xlsx", far_cell(), "cells in a sheet"),
]


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_named_and_nothing_is_stored(shop, name, content, message):
    beside = [] if "no rows" in message else [("good.csv", "user_id,item_id\na,b\n")]
    with pytest.raises(InvalidInput, match=message):
        shop.load(*beside, (name, content))
    assert (changes.head(shop.database).revision, shop.row_count(tables.events)) == (0, 0)


@pytest.mark.parametrize(("name", "content", "message"), TOO_LARGE, ids=[case[2] for case in TOO_LARGE])
def test_input_past_a_limit_is_refused(shop, name, content, message):
    with pytest.raises(TooLarge, match=message):
        shop.load((name, content))


def rows(count):
    return HEADER + "".join(f"a,b,1,{n:04}\n" for n in range(count))


def workbook_of(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for line in text.splitlines():
        book.active.append(line.split(","))
    book.save(file)
    return file.getvalue()


def unpacked_size(content):
    return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())


def zip_of(*contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.csv", content)
    return file.getvalue()


LOG, BOOK, DOCUMENT = rows(10), workbook_of(rows(10)), '[{"user_id": 1, "item_id": 2}]'
GZIPS = [(f"{name}.csv.gz", gzip.compress(LOG.encode())) for name in "ab"]
# Each limit is lowered to just what these files need.
AT_A_LIMIT = {
    "gzip files add up": ("UNPACKED_BYTES", 2 * len(LOG), GZIPS, "b.csv.gz unpacks to more than the limit"),
    "a zip's members add up": (
        "UNPACKED_BYTES",
        2 * len(LOG),
        [("a.zip", zip_of(LOG, LOG))],
        "a.zip unpacks",
    ),
    "files": ("FILES", 3, [*GZIPS, ("c.csv", LOG)], "c.csv is past the limit of 2 files"),
    "files in a zip": ("FILES", 3, [("a.zip", zip_of(LOG, LOG, LOG))], "a.zip/2.csv is past the limit"),
    "a document": ("JSON_BYTES", len(DOCUMENT), [("a.json", DOCUMENT)], "save it as JSON Lines"),
    "a workbook": (
        "WORKBOOK_BYTES",
        unpacked_size(BOOK),
        [("a.xlsx", BOOK)],
        "for a workbook; save it as CSV",
    ),
    "a sheet": ("SHEET_CELLS", 4 * 11, [("a.xlsx", BOOK)], "43 cells in a sheet"),
}


@pytest.mark.parametrize(("limit", "needed", "files", "message"), AT_A_LIMIT.values(), ids=AT_A_LIMIT)
def test_a_size_limit_admits_its_value_and_no_more(shop, monkeypatch, limit, needed, files, message):
    monkeypatch.setattr(limits, limit, needed - 1)
    with pytest.raises(TooLarge, match=message):
        shop.load(*files)
    assert not shop.events() and not (shop.settings.home / "importing").exists()
    monkeypatch.setattr(limits, limit, needed)
    shop.load(*files)
    assert shop.events()


def test_a_rating_outside_the_scale_is_a_bad_row(new_shop):
    with pytest.raises(InvalidInput, match="'6' is outside the rating scale of 1 to 5"):
        new_shop(rating_scale="1,5").load(f"{HEADER}a,b,5,\na,b,,\na,b,6,\n")


def test_a_misspelt_column_option_is_refused(shop):
    with pytest.raises(InvalidInput, match="No file has a column 'Kunde'"):
        shop.load(f"{HEADER}a,b,1,2\n", columns={"user_id": "Kunde"})


def test_bad_rows_can_go_to_a_side_file(shop):
    summary = shop.load(f"{HEADER}a,b,1,2\nragged\n=1+1,b,five,2\nc,d,1,2\n", skip_bad_rows=True)
    assert shop.events() == [("a", "b"), ("c", "d")]
    assert summary.outcomes["interactions"].skipped == 2
    assert list(csv.reader(Path(summary.bad_rows_file).read_text().splitlines())) == [
        ["file", "line", "column", "cause", "row"],
        ["data.csv", "3", "", "the header has 4 columns, but this row has 1", "ragged"],
        ["data.csv", "4", "rating", "'five' is not a number", "'=1+1,b,five,2"],
    ]


def test_a_dry_run_counts_what_an_import_would_do(shop):
    shop.load(f"{HEADER}a,b,1,2\n")
    files = (
        ("x.csv", f"{HEADER}a,b,1,2\nc,d,1,2\n"),
        ("y.csv", f"{HEADER}c,d,1,2\n"),
        ("z.csv", "sku,a\nb,1\n"),
    )
    rehearsal = shop.load(*files, dry_run=True)
    assert (changes.head(shop.database).revision, shop.row_count(tables.imports)) == (1, 1)
    assert rehearsal.files[0].sample[1] == {"user_id": "c", "item_id": "d", "rating": 1, "timestamp": 2}
    assert str(rehearsal.outcomes["interactions"]) == "1 added, 2 unchanged"
    assert shop.load(*files).outcomes == rehearsal.outcomes
