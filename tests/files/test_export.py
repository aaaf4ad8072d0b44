import csv
import itertools

import numpy as np
import pytest
from support.commands import kgrec

from kgrec.files import escaping
from kgrec.files.exporting import export
from kgrec.files.options import ExportKind
from kgrec.files.workspace import temporary_workspace
from kgrec.files.writing import write_csv
from kgrec.schema.records import Event, Item, Triple, User
from kgrec.store import catalogue, events, triples

AWKWARD = [
    "=SUM(A1)",
    "'=x",
    "-5",
    " padded ",
    "007",
    "NA",
    'a,"b"',
    '="1"',
    "'Til",
    "東京",
    "a|b",
    "user_id",
]
KINDS = [kind for kind in ExportKind if kind != "embeddings"]


def fill(shop):
    database = shop.database
    sent = [Event(user_id="7.0", item_id=key, type=key, value=-0.1, order_id=key) for key in AWKWARD]
    events.add(
        database, [[*sent, Event(user_id="7.0", item_id="x", event_id="@1", rating=1 / 3, timestamp=30000)]]
    )
    shop.load("user_id,item_id\n7.0,x\n7.0,x\nbo,x\n")
    events.merge(database, "bo", "7.0")
    details = {
        "attributes": {"a.b": ["x|y", 1], "code": "01", "new": True},
        "metadata": {"box": {"w": [1.5]}},
    }
    catalogue.put(
        database,
        "item",
        [Item(item_id=k, title=f"{k}\n", available=False, group_id=k, **details) for k in AWKWARD],
    )
    catalogue.put(database, "user", [User(user_id=key, **details) for key in AWKWARD])
    triples.add(database, [Triple(head=key, relation=key, tail="1.0") for key in AWKWARD])


def contents(shop):
    records = [catalogue.get(shop.database, kind, key) for kind in ("item", "user") for key in AWKWARD]
    return shop.events(" ".join(events.FIELDS)), shop.triples(), records


def exported(shop, kind, suffix="csv"):
    path = shop.folder / f"out-{KINDS.index(kind) if kind in KINDS else ''}.{suffix}"
    export(shop.database, shop.settings, ExportKind(kind), path, parquet=suffix == "parquet")
    return path


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet"])
def test_an_export_imports_as_the_same_data_and_never_doubles(any_shop, new_shop, suffix):
    fill(any_shop)
    before, copy = contents(any_shop), new_shop()
    paths = [exported(any_shop, kind, suffix) for kind in KINDS]
    copy.load(*paths)
    again = any_shop.load(*paths)
    assert contents(copy) == contents(any_shop) == before
    assert all(outcome.added == outcome.updated == 0 for outcome in again.outcomes.values())


def test_a_deleted_item_is_out_of_stock_in_a_fresh_home_and_stays_deleted_in_its_own(any_shop, new_shop):
    any_shop.load("user_id,item_id\nana,tea\nana,jam\n")
    catalogue.put(
        any_shop.database, "item", [Item(item_id=key, title="Old") for key in ("tea", "jam", "ham")]
    )
    for key in ("tea", "ham"):
        catalogue.delete(any_shop.database, "item", key)
    paths, fresh = [exported(any_shop, kind) for kind in ("interactions", "items")], new_shop()
    for home in (fresh, any_shop):
        home.load(*paths)
    assert [(fresh.item(key)["title"], fresh.item(key)["available"]) for key in ("tea", "jam")] == [
        (None, False),
        ("Old", True),
    ]
    for home in (fresh, any_shop):
        assert catalogue.existing_ids(home.database, "item", ["ham"]) == set()
    assert catalogue.existing_ids(any_shop.database, "item", ["tea"]) == set()


def test_no_exported_text_is_a_formula(shop):
    fill(shop)
    for kind in KINDS:
        with exported(shop, kind).open(newline="") as file:
            starts = {cell[:1] for row in csv.reader(file) for cell in row if cell != "-0.1"}
        assert not starts & {*"=+-@\t"}


def test_an_edited_row_of_an_export_is_a_new_event(shop):
    shop.load("user_id,item_id,timestamp\nana,tea,5\nana,jam,6\n")
    shop.load(exported(shop, "interactions").read_text().replace("ana,jam", "bo,jam"))
    assert shop.events() == [("ana", "tea"), ("ana", "jam"), ("bo", "jam")]


def test_escaping_is_reversible_for_every_short_text():
    texts = [
        "".join(parts)
        for n in range(1, 5)
        for parts in itertools.product(["'", "=", " ", '"', "1.0", "a"], repeat=n)
    ]
    with temporary_workspace() as workspace:
        cells = workspace.load(([escaping.escaped(text)] for text in texts), {"cell": "VARCHAR"})
        tidy = f"SELECT {escaping.trimmed('cell')} AS tidy FROM {cells}"
        assert [
            text for (text,) in workspace.all(f"SELECT {escaping.unescaped('tidy')} FROM ({tidy})")
        ] == texts


def test_embeddings_are_written_with_their_ids(shop, monkeypatch):
    vectors = {"item": (["007"], np.float32([[0.1, -2]])), "user": (["=a"], np.float32([[3, 4]]))}
    monkeypatch.setattr("kgrec.files.exporting.active_embeddings", lambda *_: vectors)
    assert exported(shop, "embeddings").read_text() == "id,kind,e0,e1\n007,item,0.1,-2\n'=a,user,3,4\n"


def test_a_failed_write_leaves_the_old_file(shop):
    path = shop.write("out.csv", "old")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["a"], ([1 / n] for n in (1, 0)))
    assert [(file.name, file.read_text()) for file in shop.folder.iterdir()] == [("out.csv", "old")]


def test_the_commands(shop):
    path = shop.write("a.csv", "Kunde;SKU\nana;tea\n")
    refused = kgrec(shop.settings, "import", path, "--column", "user=Kunde", succeeds=False)
    assert "--column: 'user' is not one of user_id" in refused.stderr
    assert "Interactions: 1 added" in kgrec(shop.settings, "import", path, "--column", "user_id=Kunde").stdout
    header, row = kgrec(shop.settings, "export", "interactions").stdout.splitlines()
    assert header.startswith("user_id,item_id,type,rating,timestamp,") and row.startswith("ana,tea,,,,")
    assert "1 interaction removed" in kgrec(shop.settings, "import", "--undo", 1).stdout
