import gzip
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import duckdb
import openpyxl
import pytest

from kgrec.errors import InvalidInput
from kgrec.files.ids import read_id_columns

CLEAN = "user_id,item_id,rating,timestamp\nMuñoz,007,4.5,1706745600\nNA,1e3,2,1706832000\n"
EXPECTED = [("Muñoz", "007", 4.5, 1706745600), ("NA", "1e3", 2, 1706832000)]
NAMES = CLEAN.split()[0].split(",")
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in EXPECTED]
HEADER, FIRST, SECOND = CLEAN.splitlines()


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return archive.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED_AS = {
    "g[1] it's.csv": CLEAN,
    "bom-crlf.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": ("sep=;\n" + CLEAN.replace(",", ";").replace("4.5", "4,5")),
    "unmarked-utf16.csv": CLEAN.encode("utf-16-le"),
    "colons.dat": CLEAN.replace(",", "::"),
    "spaces.txt": CLEAN.replace(",", " "),
    "untidy.csv": f"Customer report\nDate:,2024\n\n{HEADER},\r{FIRST},\n\n,,,\n{HEADER}\r\n{SECOND}\n\n",
    "padded.csv": CLEAN.replace(",", " ,\u00a0").replace("007", '="007"'),
    "frame.csv": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "names.csv": CLEAN.replace(HEADER, "Customer ID,StockCode,STARS,InvoiceDate"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped(
        **{"../a/data.csv": "x", "a/data.csv": CLEAN, "README.txt": "hi", "__MACOSX/._a.csv": "x"}
    ),
    "list.json": json.dumps(RECORDS, indent=1),
    "list.jsonl": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"count": 2, "data": RECORDS}),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
    "nested.jsonl": "\n".join(
        json.dumps({"user": {"id": r["user_id"]}} | dict(list(r.items())[1:])) for r in RECORDS
    ),
    "book.xlsx": workbook(
        notes=[["Read me"]],
        data=[["Report"], [], NAMES, [*EXPECTED[0][:3], datetime(2024, 2, 1)], EXPECTED[1]],
    ),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(shop, name):
    shop.load((name, SAVED_AS[name]))
    assert shop.events("user_id item_id rating timestamp") == EXPECTED


def test_parquet_types_become_the_same_values(shop):
    events, items = shop.folder / "a.parquet", shop.folder / "b.parquet"
    query = "SELECT 17850::DOUBLE AS user_id, 7 AS item_id, TIMESTAMPTZ '2024-02-01 01:00+01' AS timestamp"
    duckdb.sql(query).write_parquet(str(events))
    duckdb.sql("SELECT 7 AS item_id, ['a', 'b'] AS tags, {'w': 2} AS box").write_parquet(str(items))
    shop.load(events, items)
    assert shop.events("user_id item_id timestamp") == [("17850", "7", 1706745600)]
    assert (shop.item("7")["attributes"], shop.item("7")["metadata"]) == (
        {"tags": ["a", "b"]},
        {"box": {"w": 2}},
    )


def test_parquet_text_may_be_bytes_and_a_gap_nan(shop):
    events, items = shop.folder / "a.parquet", shop.folder / "b.parquet"
    rows = "(7, encode('Muñoz''s'), unhex('ff')), ('NaN'::DOUBLE, encode('b'), NULL)"
    duckdb.sql(f"FROM (VALUES {rows}) t(user_id, item_id, digest)").write_parquet(str(events))
    duckdb.sql("SELECT 1 AS item_id, [encode('é')] AS tags").write_parquet(str(items))
    summary = shop.load(events, items)
    assert (shop.events(), summary.files[0].skipped) == ([("7", "Muñoz's")], {"with no user": 1})
    assert shop.item("1")["attributes"] == {"tags": ["é"]}


def test_a_nan_that_a_parquet_files_statistics_omit_is_a_gap(shop):
    # From pyarrow: the users NaN and 7, and so a minimum and a maximum of 7. DuckDB writes no such file.
    shop.load(Path(__file__).with_name("nan_user.parquet"))
    assert shop.events() == [("7", "y")]


def test_a_partitioned_parquet_folder_keeps_the_columns_in_its_names(shop):
    rows = "('a', 1, 'add to cart', DATE '2024-02-01'), ('b', 2, NULL, DATE '2024-02-02')"
    log = duckdb.sql(f"FROM (VALUES {rows}) t(user_id, item_id, type, date)")
    log.write_parquet(str(shop.folder / "log"), partition_by=["date", "type"], write_partition_columns=False)
    shop.load(shop.folder / "log")
    assert shop.events("user_id type timestamp") == [
        ("a", "add to cart", 1706745600),
        ("b", None, 1706832000),
    ]


def test_ascii_is_utf8_however_late_the_first_accent_comes(shop):
    filler = "a,b," + "x" * 900_000 + "\n"
    summary = shop.load("user_id,item_id,note\n" + filler * 75 + "José,café,\n")
    assert (shop.events()[-1], summary.files[0].format) == (("José", "café"), "utf-8, commas")
    assert shop.load("user_id,item_id\na,b\n").files[0].format == "utf-8, commas"


@pytest.mark.parametrize(
    ("row", "encoding"), [("Muñoz,thé", "cp1252"), ("Жанна,чай", "cp1251"), ("Łoś,żur", "cp1250")]
)
def test_a_code_page_is_never_guessed(shop, row, encoding):
    content = f"user_id,item_id\n{row}\n".encode(encoding)
    with pytest.raises(InvalidInput, match=r"data.csv, line 2 is not utf-8.*--encoding"):
        shop.load(content)
    shop.load(content, encoding=encoding)
    assert shop.events() == [tuple(row.split(","))]


def test_a_file_of_two_encodings_is_refused_at_the_line_where_they_meet(shop):
    with pytest.raises(InvalidInput, match=r"line 5002 is not utf-8.*split it.*--encoding"):
        shop.load(("user_id,item_id\n" + "José,café\n" * 5000).encode() + "René,thé\n".encode("cp1252"))


def test_a_mix_of_scripts_is_still_utf8(shop):
    records = [*RECORDS, RECORDS[1] | {"item_id": "敦绑股酣"}]
    shop.load(("a.json", json.dumps(records, ensure_ascii=False, indent=1)))
    assert shop.events() == [("Muñoz", "007"), ("NA", "1e3"), ("NA", "敦绑股酣")]


def test_an_encoding_and_a_header_can_be_given(shop):
    shop.load("Жанна;чай\n".encode("cp1251"), encoding="cp1251", header=["user_id", "item_id"])
    assert shop.events() == [("Жанна", "чай")]


def test_a_quotation_mark_in_tsv_is_text(shop):
    shop.load(("a.tsv", 'item_id\ttitle\n1\t"Weird Al" Live\n2\t12" single\n'))
    assert [shop.item(key)["title"] for key in "12"] == ['"Weird Al" Live', '12" single']


REVIEWS = ["Fine", '"Sturdy is the word', "Use it daily", 'Mine measures 9"', "Good"]


@pytest.mark.parametrize("separator", ["\t", ",", ";", "|"])
@pytest.mark.parametrize("position", [0, 2, 3])
def test_stray_quotation_marks_swallow_no_rows(shop, separator, position):
    rows = [["user_id", "item_id", "timestamp"], *([f"u{n}", f"i{n}", str(n)] for n in range(5))]
    for row, review in zip(rows, ["review", *REVIEWS], strict=True):
        row.insert(position, review)
    shop.load("".join(separator.join(row) + "\n" for row in rows))
    assert shop.events("user_id item_id timestamp") == [(f"u{n}", f"i{n}", n) for n in range(5)]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quoted_cell_may_still_span_lines(shop, separator):
    titles = ["Tea\ngreen, loose", "Jam\n\nsweet, red\nin a jar, 200 g"]
    shop.load(f"item_id{separator}title\n" + "".join(f'{n}{separator}"{t}"\n' for n, t in enumerate(titles)))
    assert [shop.item(key)["title"] for key in "01"] == titles


def test_a_quotation_mark_that_is_never_closed_costs_only_its_row(shop):
    summary = shop.load('user_id,item_id\na,"x\nb,y\nc,"z"\nd,"w\ne,v', skip_bad_rows=True)
    assert (shop.events(), summary.files[0].skipped) == ([("b", "y"), ("c", "z"), ("e", "v")], {"bad": 2})


def test_rows_above_the_header_are_counted(shop):
    rows = [["Report"], ["a", "x"], ["b", "y"], ["user_id", "item_id"], ["c", "z"]]
    summary = shop.load("\n".join(map(",".join, rows)), ("a.xlsx", workbook(data=rows)))
    assert [(file.rows, file.skipped) for file in summary.files] == [(1, {"above the header": 2})] * 2


@pytest.mark.parametrize(
    "files",
    [
        {
            "u.data": "1\t2\t5\t99\n",
            "u1.base": "1\t2\t5\t99\n",
            "u.genre": "unknown|0\n",
            "u.item": (b"2|L\xe9on (1994)|01-Jan-1994||http://x|0|1" + b"|0" * 6 + b"|1" + b"|0" * 10).ljust(
                236_344, b"\n"
            ),
        },
        {
            "ratings.dat": "1::2::5::99\n",
            "movies.dat": b"2::L\xe9on (1994)::Action|Drama".ljust(171_308, b"\n"),
        },
        {"ratings.dat": "1::2::5::99\n", "movies.dat": "2::Léon (1994)::Action|Drama\n"},
        {
            "ratings.csv": "userId,movieId,rating,timestamp\n1,2,5.0,99\n",
            "movies.csv": "movieId,title,genres\n2,Léon (1994),Action|Drama\n",
            "links.csv": "movieId,imdbId,tmdbId\n2,0110413,101\n",
            "tags.csv": "userId,movieId,tag,timestamp\n1,2,hitman,100\n",
        },
    ],
    ids=["100K", "1M", "10M", "latest"],
)
def test_movielens_as_published(shop, files):
    shop.load(("ml.zip", zipped(**files)))
    assert shop.events("user_id item_id rating timestamp") == [("1", "2", 5, 99)]
    film = shop.item("2")
    assert (film["title"], film["attributes"]["year"]) == ("Léon (1994)", 1994)
    assert film["attributes"]["genres"] == ["Action", "Drama"]


def test_recbole_files_with_links(shop):
    shop.write("set/a.inter", "user_id:token\titem_id:token\nu\t1\nu\t2\n")
    shop.write(
        "set/a.item", "item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tToy Story\tComedy Drama\n"
    )
    shop.write("set/a.kg", "head_id:token\trelation_id:token\ttail_id:token\n10\tby\t2\n")
    shop.write("set/a.link", "item_id:token\tentity_id:token\n1\t10\n")
    summary = shop.load(shop.folder / "set")
    assert (shop.item("1")["title"], shop.item("1")["attributes"]) == (
        "Toy Story",
        {"class": ["Comedy", "Drama"]},
    )
    assert shop.triples() == [("1", "by", "entity:2")]  # entity 2 is not item 2
    assert (summary.coverage.items, summary.coverage.in_graph) == (2, 1)


def test_ntriples_with_links(shop):
    graph = (
        "# films\n<http://x/Heat> <http://x/o#director> <http://x/Mu\\u00F1oz> .\n"
        '<http://x/Heat> <http://x/year> "1995"^^<http://x/int> .\n'
        f'<http://x/Heat> <http://x/abstract> "{"long " * 99}"@en .\n'
        "_:b1 <http://x/about> <http://x/Heat>.\n"
    )
    summary = shop.load(("g.nt", graph), ("map.csv", "item_id,uri\n6,<http://x/Heat>\n"))
    assert shop.triples() == [
        ("6", "director", "http://x/Muñoz"),
        ("6", "year", '"1995"'),
        ("_:b1", "about", "6"),
    ]
    assert summary.outcomes["triples"].skipped == 1


def test_lists_of_ids(shop):
    def ids(content, *columns):
        return read_id_columns(shop.write("ids.csv", content), columns)

    assert ids("007\n7\n007\n", "user_id") == ids("id\n007\n7\n007\n", "item_id") == [["007", "7", "007"]]
    assert ids("note;SKU;Customer ID\nx;a;17850.0\n", "user_id", "item_id") == [["17850"], ["a"]]
    assert ids("user_id\n", "user_id") == [[]]
    with pytest.raises(InvalidInput, match="no item_id column"):
        ids("user_id,x\n1,2\n", "user_id", "item_id")
    with pytest.raises(InvalidInput, match="no user_id column"):
        ids("item_id\n1\n", "user_id")
