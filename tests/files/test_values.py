import pytest

from kgrec.errors import InvalidInput


def column(name, *cells, separator=","):
    rows = (separator.join(("u", f"i{n}", f'"{cell}"')) for n, cell in enumerate(cells))
    return "\n".join((separator.join(("user_id", "item_id", name)), *rows))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,5", "1.234", "N/A"], [4.5, 1234, None]),
        (["$1,234.50", "1,234"], [1234.5, 1234]),
        (["1 234,5 €", "1,234"], [1234.5, 1.234]),
        (["４．５", "−1"], [4.5, -1]),
        (["1.234", "nan", "-2e3"], [1.234, None, -2000]),
    ],
)
def test_numbers(shop, cells, expected):
    shop.load(column("value", *cells))
    assert shop.events("value") == [(number,) for number in expected]


@pytest.mark.parametrize(("cell", "separator", "expected"), [("1,234", ",", 1.234), ("1.234", ";", 1234)])
def test_an_ambiguous_number_needs_a_choice(shop, cell, separator, expected):
    with pytest.raises(InvalidInput, match="--decimal"):
        shop.load(column("value", cell, separator=separator))
    shop.load(column("value", cell, separator=separator), decimal=",")
    assert shop.events("value") == [(expected,)]


def test_a_data_frames_whole_numbers_lose_their_point_but_other_ids_keep_it(shop):
    summary = shop.load("user_id,item_id\n17850.0,1.0\n,2\n13.0,1.5\n")
    assert shop.events() == [("17850", "1.0"), ("13", "1.5")]
    assert summary.files[0].skipped == {"with no user": 1}


def test_a_shops_orders(shop):
    summary = shop.load(
        "InvoiceNo,StockCode,Quantity,UnitPrice,CustomerID\n"
        "1,tea,2,9.5,\n1,jam,1,3,ana\n2,tea,1,9.5,\nC3,tea,-2,9.5,ana\n,tea,1,9.5,\n"
    )
    assert shop.events("user_id item_id value order_id") == [
        ("ana", "tea", 2, "1"),
        ("ana", "jam", 1, "1"),
        ("order:2", "tea", 1, "2"),
        ("ana", "tea", 2, "C3"),
    ]
    assert summary.files[0].skipped == {"with no user": 1}
    assert shop.events("type")[-1] == ("return",)


def test_the_summary_names_unknown_event_types(new_shop):
    shop = new_shop(event_types={"Poke": {"weight": 1}})
    (warning,) = shop.load(column("type", "Product Viewed", "wink", "zap", "zap", "poke", "")).warnings
    assert warning.startswith("Unknown event types count as views: 'zap', 'wink'.")


def test_two_id_columns_need_a_choice(shop):
    content = "user_id,Customer ID,Artikel\na,b,c\n"
    with pytest.raises(InvalidInput, match=r"'user_id' or 'Customer ID'.*--column user_id="):
        shop.load(content, columns={"item_id": "Artikel"})
    shop.load(content, columns={"item_id": "Artikel", "user_id": "Customer ID"})
    assert shop.events() == [("b", "c")]


def test_a_catalogues_columns(shop):
    prose = "a tin of tea that was picked by hand on a hill"
    shop.load(
        "SKU,Name,tags,year,zip,photo,blurb,secret,in stock,sizes\n"
        f"""a,Tea,green | loose,1995,01234,https://x/a,{prose},s,no,"['S', 'M']"\n"""
        "b,'Til Dawn,NA,unknown,55555,,,s,,\nc,,,2001.5,,,,s,yes,\n",
        ignore=["secret"],
    )
    assert shop.item("a") == {
        "item_id": "a",
        "title": "Tea",
        "attributes": {"tags": ["green", "loose"], "year": 1995, "zip": ["01234"], "sizes": ["S", "M"]},
        "metadata": {"photo": "https://x/a", "blurb": prose},
        "available": False,
        "group_id": None,
        "events": 0,
    }
    assert shop.item("b")["attributes"] == {"tags": ["NA"], "year": ["unknown"], "zip": ["55555"]}
    assert (shop.item("b")["title"], shop.item("c")["attributes"]) == ("'Til Dawn", {"year": 2001.5})


def test_a_row_of_totals_is_not_an_item(shop):
    summary = shop.load("sku,brand,price\na,Le\u00a0Thé,2\nb,Le Thé,3\nTotal,,5\n")
    assert (summary.outcomes["items"].added, summary.files[0].skipped) == (2, {"of totals": 1})
    assert shop.item("a")["attributes"] == {"brand": ["Le Thé"], "price": 2}


def test_a_row_of_totals_is_not_an_event(shop):
    summary = shop.load("user_id,item_id,quantity\nana,tea,2\nbo,total,3\nTotal,,5\n")
    assert (shop.events(), summary.files[0].skipped) == ([("ana", "tea"), ("bo", "total")], {"of totals": 1})


def test_a_catalogue_import_changes_only_the_columns_it_has(any_shop):
    any_shop.load("item_id,title,colour,size\na,Tea,red,S\nb,Jam,red,S\n")
    summary = any_shop.load("item_id,colour\na,\nb,red\nc,blue\n")
    assert (any_shop.item("a")["title"], any_shop.item("a")["attributes"]) == ("Tea", {"size": ["S"]})
    assert str(summary.outcomes["items"]) == "1 added, 1 updated, 1 unchanged"


def test_the_summary_warns_of_ids_that_do_not_match(shop):
    shop.load("user_id,item_id\n1,007\n2,008\n")
    files = {
        "i.csv": "item_id,title\n7,Tea\n",
        "u.csv": "user_id,age\nu1,3\n",
        "t.csv": "head,relation,tail\nx,r,y",
    }
    items, users, graph = shop.load(*files.items(), dry_run=True).warnings
    assert "2 of the 2 items" in items and "'007'" in items and "'7'" in items
    assert "2 of the 2 users" in users
    assert "No triple names an item" in graph
    assert shop.load("item_id,title\n007,Tea\n008,Jam\n").warnings == []
