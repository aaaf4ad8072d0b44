"""The general shapes of exports, under names that no fixture in `exports` has."""

import io
import json
import zipfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from kgrec.errors import InvalidInput, TooLarge
from kgrec.schema.records import Event
from kgrec.store import catalogue, events, tables


def lines(*records):
    return "\n".join(map(json.dumps, records))


def availability(shop):
    return dict(shop.select(sa.select(*tables.items.c["item_id", "available"])))


ORDERS = {
    "nested": [
        (
            "orders.json",
            json.dumps(
                {
                    "orders": [
                        {
                            "id": 1,
                            "customer": {"id": "ana"},
                            "line_items": [{"id": 8, "sku": "tea"}, {"id": 9, "sku": "jam"}],
                        },
                        {"id": 2, "customer": None, "line_items": [{"id": 10, "sku": "tea"}]},
                    ]
                }
            ),
        )
    ],
    "with a payment's id": [
        (
            "orders.json",
            '[{"id": 1, "transaction_id": "", "customer_id": "ana", '
            '"line_items": [{"sku": "tea"}, {"sku": "jam"}]},'
            '{"id": 2, "transaction_id": "p", "customer_id": 0, "line_items": [{"sku": "tea"}]}]',
        )
    ],
    "report": [
        "Day,Order name,Customer ID,Product variant SKU,Net items sold\n"
        "2024-03-01,1,ana,tea,1\n2024-03-01,1,ana,jam,1\n2024-03-01,1,ana,,0\n2024-03-02,2,,tea,1\n"
    ],
    "list in a cell": ['order_id,user_id,items\n1,ana,"[""tea"",""jam""]"\n2,,"[""tea""]"\n'],
    "wide": ["Order ID,Customer,Item 1,Qty 1,Item 2,Qty 2\n1,ana,tea,1,jam,2\n2,,tea,1,,\n"],
    "continued": ["Order Reference,Customer,Order Lines/Product\n1,ana,tea\n,,jam\n2,,tea\n"],
    "under a heading": ["Order Number,Buyer,SKU,Quantity\n1,ana,,\n1,,tea,1\n1,,jam,1\n2,,tea,1\n"],
    "two files": [
        ("orders.csv", "id,customer_id,created_at\n1,ana,2024-03-01\n2,0,2024-03-02\n"),
        ("order_items.csv", "id,order_id,product_id\n7,1,tea\n8,1,jam\n9,2,tea\n"),
    ],
    "XML": [
        (
            "orders.xml",
            '<orders><order id="1"><customer>ana</customer><items><item sku="tea"/><item sku="jam"/></items>'
            '</order><order id="2"><items><item sku="tea"/></items></order></orders>',
        )
    ],
    "with no SKUs": [
        "Name,Email,Financial Status,Lineitem name,Lineitem sku\n1,ana,paid,tea,\n1,,,jam,\n2,,paid,tea,\n"
    ],
}


@pytest.mark.parametrize("files", ORDERS.values(), ids=ORDERS)
def test_orders_in_any_shape_give_the_same_events(shop, files):
    shop.load(*files)
    assert shop.events("user_id item_id order_id") == [
        ("ana", "tea", "1"),
        ("ana", "jam", "1"),
        ("order:2", "tea", "2"),
    ]


def test_a_bad_entry_is_reported_at_its_line(shop):
    log = lines(
        {"user": "ana", "items": []}, {"user": "ana", "items": [{"id": "a"}, {"id": "b", "quantity": "x"}]}
    )
    with pytest.raises(InvalidInput, match=r"line 2, column 'items.quantity': 'x' is not a number"):
        shop.load(("log.jsonl", log))


def test_a_wide_log_with_notes_of_several_lines_names_the_right_line(shop):
    header = "user_id,item_id,rating,note" + "".join(f",x{n}" for n in range(20))
    rows = ['ana,tea,5,"ring\ntwice"', "bob,tea,4,", 'cy,jam,five,"a\nb\nc"', "di,jam,3,"]
    with pytest.raises(InvalidInput, match="line 5, column 'rating'"):
        shop.load("\n".join([header, *(row + "," * 20 for row in rows)]))


def test_a_counter_named_event_id_does_not_swallow_events(shop):
    common = {
        "amplitude_id": 1,
        "event_id": 1,
        "event_type": "view",
        "event_properties": {"product_id": "tea"},
    }
    shop.load(("log.jsonl", lines(*({"device_id": d, "user_id": None, "uuid": d} | common for d in "ab"))))
    assert shop.events() == [("a", "tea"), ("b", "tea")]


def test_lookup_tables_name_their_ids(shop):
    shop.load(
        ("products.csv", "product_id,product_name,aisle_id,brand_id\n1,Tea,7,2\n"),
        ("aisles.csv", "aisle_id,aisle\n7,drinks\n8,jams\n"),
        ("brands.csv", "id,name\n2,Harrowby\n"),
    )
    assert shop.item("1")["title"] == "Tea"
    assert shop.item("1")["attributes"] == {
        "aisle_id": ["7"],
        "brand_id": ["2"],
        "aisle": ["drinks"],
        "brand": ["Harrowby"],
    }


def test_the_latest_value_of_a_property_counts_and_others_stay(shop):
    shop.load("item_id,colour\nb,red\n")
    header = "timestamp,item_id,property,value\n"
    shop.load(("1.csv", f"{header}9,a,colour,green\n1,b,size,4\n"), ("2.csv", f"{header}5,a,colour,blue\n"))
    assert shop.item("a")["attributes"] == {"colour": ["green"]}
    assert shop.item("b")["attributes"] == {"colour": ["red"], "size": 4}


LOGIN = "user_id,anonymous_id,event,item_id,timestamp\nana,v1,login,,20\n"
BROWSING = "user_id,anonymous_id,event,item_id,timestamp\n,v1,view,tea,10\n,v2,view,jam,11\n"


def test_a_login_links_a_visitor_whichever_comes_first(new_shop):
    for order in ([LOGIN, BROWSING], [BROWSING, LOGIN, BROWSING]):
        shop = new_shop()
        for content in order:
            shop.load(content)
        assert shop.events() == [("ana", "tea"), ("v2", "jam")]
        shop.check_change_log()


def test_undo_gives_a_visitor_their_events_back(any_shop):
    events.add(any_shop.database, [[Event(user_id="v1", item_id="tea")]])
    summary = any_shop.load(LOGIN)
    assert any_shop.events() == [("ana", "tea")]
    any_shop.undo(summary)
    assert any_shop.events() == [("v1", "tea")]
    assert any_shop.row_count(tables.merges) == 0
    any_shop.check_change_log()


def test_a_linked_visitor_is_erased_with_the_user_and_stays_so(shop):
    files = ("1.csv", BROWSING), ("2.csv", LOGIN)
    shop.load(*files)
    catalogue.delete(shop.database, "user", "ana")
    shop.load(*files)
    assert shop.events() == [("v2", "jam")]
    assert shop.row_count(tables.merges) == 0


def test_a_shared_device_belongs_to_neither_user(shop):
    shop.load(BROWSING + "ana,v1,view,jam,20\nbob,v1,view,jam,30\n")
    assert [user for user, _ in shop.events()] == ["v1", "v2", "ana", "bob"]


def test_user_0_of_a_rating_data_set_is_a_user(shop):
    shop.load("user_id,item_id,rating\n0,0,5\n0,1,4\n1,0,3\n")
    assert shop.events() == [("0", "0"), ("0", "1"), ("1", "0")]


def test_availability_in_its_usual_spellings(shop):
    shop.load(
        "id,title,availability,status\na,A,In Stock,active\nb,B,out of stock,active\n"
        "c,C,backorder,active\nd,D,in_stock,draft\n"
    )
    shop.load("sku,title,status\ne,E,Released\n")
    shop.load("sku,Stock,Track Inventory\nf,0,by product\ng,0,none\nh,3,by product\n")
    assert [key for key, available in sorted(availability(shop).items()) if not available] == ["b", "d", "f"]


def test_values_are_read_for_what_they_are(shop):
    shop.load(
        "item_id,price,material,city,category,gtin,supplier_id\n"
        'a,15.00 USD,"wool, silk","Austin, TX",Home > Kitchen > Mugs,4000000000100,17\n'
        'b,"1,200.50 USD",wool,"Dallas, TX","Food, Beverages & Tobacco",4000000000117,18\n'
    )
    assert shop.item("a")["attributes"] == {
        "price": 15,
        "material": ["wool", "silk"],
        "city": ["Austin, TX"],
        "category": ["Home > Kitchen > Mugs"],
        "category_levels": ["Home", "Home > Kitchen", "Home > Kitchen > Mugs"],
        "supplier_id": ["17"],
    }
    assert shop.item("a")["metadata"] == {"gtin": "4000000000100"}
    assert shop.item("b")["attributes"]["category"] == ["Food, Beverages & Tobacco"]


def test_variants_take_what_only_their_parent_says(shop):
    shop.load(
        "ID,Type,SKU,Name,Regular price,Tags,Parent,Attribute 1 name,Attribute 1 value(s)\n"
        '1,variable,,Mug,,"gift, sale",,Colour,"Red, Grey"\n2,variation,MUG-R,Mug - Red,9,,id:1,Colour,Red\n'
    )
    variant = shop.item("MUG-R")
    assert variant["group_id"] == shop.item("1")["group_id"] == "1"
    assert (variant["attributes"]["Tags"], variant["attributes"]["Colour"]) == (["gift", "sale"], ["Red"])


@pytest.mark.parametrize(
    "content",
    [
        "sku,store_view_code,name,qty,created_at,configurable_variations\n"
        '7,,Tee,5,2024-03-01,\n7,de,Hemd,,,\nT,,Tee,0,2024-03-01,"sku=7,size=S"\n',
        "Item,ID,Name,SKU,Inventory Tracking\nProduct,1,Tee,T,variant\nVariant,5,,7,\nImage,9,,,\n",
        "Title,URL handle,SKU,Option1 name,Option1 value\nTee,T,6,Size,S\n,T,'7,,L\n",
    ],
    ids=["listed by the parent", "below the parent", "under one handle"],
)
def test_variants_are_grouped_however_they_are_listed(shop, content):
    assert shop.load(content).outcomes["items"].added == 2
    assert (shop.item("7")["title"], shop.item("7")["group_id"]) == ("Tee", "T")


@pytest.mark.parametrize(("used", "together"), [("7", True), ("TEA", True), ("7", False), ("TEA", False)])
def test_of_two_ids_the_one_that_the_log_uses_counts(shop, used, together):
    files = (
        ("log.csv", f"user_id,item_id\nana,{used}\n"),
        ("items.csv", "id,sku,title\n7,TEA,Tea\n8,JAM,Jam\n"),
    )
    for batch in [files[::-1]] if together else [files[:1], files[1:]]:
        shop.load(*batch)
    assert shop.item(used)["title"] == "Tea"


SALES = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1,10,Postage Stamp Album,2,2024-03-01,4.5,ana
1,POST,POSTAGE,1,2024-03-01,18,ana
2,10,Postage Stamp Album,1,2024-03-02,4.5,bob
2,11,Baby Carriage,1,2024-03-02,90,bob
2,12,Next Day Carriage,1,2024-03-02,15,bob
C3,10,Postage Stamp Album,-2,2024-03-03,4.5,ana
4,11,damaged,-5,2024-03-04,0,
"""


def test_one_order_export_describes_items_and_sets_fees_aside(shop):
    summary = shop.load(SALES)
    assert (shop.item("11")["title"], shop.item("11")["attributes"]) == ("Baby Carriage", {"UnitPrice": 90})
    assert availability(shop) == {"10": True, "11": True, "12": False, "POST": False}
    assert "'POST (POSTAGE)'" in summary.warnings[0]
    assert shop.events("user_id item_id type value")[-1] == ("ana", "10", "return", 2)
    assert summary.files[0].skipped == {"returns with no user": 1}
    shop.load("item_id,available\nPOST,true\n")  # as the warning says
    assert not shop.load(SALES).warnings
    assert availability(shop)["POST"]


@pytest.mark.parametrize("order", ["together", "catalogue first", "log first"])
def test_a_log_never_overrides_a_catalogue(shop, order):
    log, items = ("log.csv", SALES), ("items.csv", "item_id,title,UnitPrice\n10,Album,5\n")
    for files in {
        "together": [[items, log]],
        "catalogue first": [[items], [log]],
        "log first": [[log], [items]],
    }[order]:
        shop.load(*files)
    assert (shop.item("10")["title"], shop.item("10")["attributes"]) == ("Album", {"UnitPrice": 5})


def test_a_handle_or_an_address_makes_no_log(shop):
    summary = shop.load(
        ("a.csv", "user_id,handle\n1,ana\n"), ("b.csv", "item_id,name,contact_email\n1,Inn,a@b.org\n")
    )
    assert [file.kind for file in summary.files] == ["users", "items"]


def test_a_buyers_name_is_no_title(shop):
    shop.load("user_id,name,item_id\n1,Ana Lima,tea\n1,Ana Lima,jam\n2,Bob Roy,mug\n")
    assert shop.row_count(tables.items) == 0


def test_an_order_that_is_cancelled_later_is_taken_back(shop):
    export = "order_id,status,user_id,item_id\n1,{},ana,tea\n1,,ana,jam\n"
    shop.load(export.format("completed"))
    shop.load(export.format("cancelled"))
    assert shop.events("item_id type") == [("tea", None), ("jam", None), ("tea", "cancel"), ("jam", "cancel")]


def test_the_summary_of_many_files_fits_a_screen(shop):
    summary = shop.load(*((f"{day}.csv", f"user_id,item_id\nana,{day}\n") for day in range(12)))
    assert len(summary.files) == 12
    assert str(summary).startswith("0.csv and 11 more like it: 12 interactions")
    assert len(str(summary).splitlines()) < 8


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (SALES, {"kind": "items"}, "is a log, since it has 'InvoiceNo'"),
        ("Kunde,sku,title,date,qty\na,1,Tea,2024-03-01,1\n", {}, r"--column user_id=NAME\.$"),
        ("user_id,item_id,rating\na,1,5\nb,2,4\n", {"kind": "items"}, "is a log, since it has 'user_id'"),
        ("user_id,item_id\na,1\na,2\n", {"kind": "users"}, "cannot list users"),
        ("Kunde,item_id\na,1\nb,1\n", {}, "no catalogue, since its items repeat"),
        ("order_id,user_id\n1,ana\n", {}, "together with its orders' lines"),
        ("user_id,item_id,x\na,b,c\n", {"columns": {"available": "x"}}, "available=x has no effect"),
        ("user_id,item_id\na,b\n", {"time_format": "seconds"}, "--time-format has no effect"),
        ("user_id,item_id\na,b\n", {"kinds": {"other.csv": "items"}}, "--as names 'other.csv'"),
        ("<rss><channel><item><id>1</id></item><item>", {}, "cut short"),
        ("<!DOCTYPE html><html><body><p>Log in</p></body></html>", {}, "a web page"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><a><item><id>&x;</id></item></a>', {}, "declares XML entities"),
        ("<a>" * 40, {}, "nested deeper"),
        pytest.param(f"<a><item><id>{'x' * 1_100_000}</id></item></a>", {}, "longer than", id="long element"),
        pytest.param(
            f"<a><item>{''.join(f'<c{n}/>' for n in range(1100))}</item></a>", {}, "1,000 columns", id="wide"
        ),
    ],
)
def test_what_would_give_wrong_data_is_refused(shop, content, options, message):
    with pytest.raises(InvalidInput, match=message):
        shop.load(content, **options)


def test_as_names_one_file_and_a_title_column_serves_a_log(shop):
    log = "user_id,item_id,Text\nana,tea,Green tea\n"
    shop.load(
        ("a.csv", "id,age\nana,31\n"), ("b.csv", log), kinds={"a.csv": "users"}, columns={"title": "Text"}
    )
    assert catalogue.get(shop.database, "user", "ana")["attributes"] == {"age": 31}
    assert shop.item("tea")["title"] == "Green tea"


def test_an_overwritten_row_is_not_unchanged(shop):
    outcome = shop.load("item_id,title\na,Tea\na,Jam\nb,Mug\nb,Mug\n").outcomes["items"]
    assert (outcome.added, outcome.overwritten, outcome.unchanged) == (2, 1, 1)


@pytest.mark.parametrize(
    "far", [None, '<row r="1000000">' + "<c><v>1</v></c>" * 100 + "</row>"], ids=["placed", "counted"]
)
def test_a_far_cell_is_refused_without_a_dimension(shop, far):
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(Path(__file__).with_name("far_nodim.xlsx")) as book,
        zipfile.ZipFile(copy, "w") as out,
    ):
        for name in book.namelist():
            is_replaced = far and "worksheets/" in name
            out.writestr(
                name,
                f"<worksheet><sheetData>{far}</sheetData></worksheet>" if is_replaced else book.read(name),
            )
    with pytest.raises(TooLarge, match="20,000,000 cells"):
        shop.load(("far.xlsx", copy.getvalue()))
