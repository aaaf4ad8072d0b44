"""Times the import of a Shopify orders export against that of the same events as a plain log.

    python benchmarks/import_orders.py --lines 1000000 [--notes]

The export has Shopify's 79 columns, and an order's own cells only on its first line. With `--notes`, one
order in a hundred has a note of two lines.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import measured

HEADER = Path(__file__).parents[1] / "tests/files/exports/shopify-orders/orders_export.csv"
# Orders of three lines over a year, five for each buyer, of 5,000 items.
LINES = """
CREATE VIEW lines AS SELECT i, i // 3 AS number, i % 3 = 0 AS is_first, '#' || (1000 + number) AS order_id,
    'buyer' || hash(number) % ({lines} // 15 + 1) || '@example.com' AS user_id,
    floor(5000 * (hash(i, 2) % 1000003 / 1000003) ** 2)::INTEGER AS item, 'SKU-' || item AS item_id,
    1 + hash(i, 3) % 3 AS quantity, 1700000000 + number * 3 * 31536000 // {lines} AS timestamp,
    strftime(make_timestamp((timestamp - 14400) * 1000000), '%Y-%m-%d %H:%M:%S -0400') AS local_time
FROM range({lines}) numbers(i);
COPY (SELECT user_id, item_id, quantity, timestamp, order_id FROM lines) TO '{folder}/plain.csv';
COPY (SELECT {cells} FROM lines) TO '{folder}/export.csv';
"""
ON_EVERY_LINE = {
    "Name": "order_id",
    "Email": "user_id",
    "Created at": "local_time",
    "Lineitem quantity": "quantity",
    "Lineitem name": "'Stoneware mug number ' || item",
    "Lineitem price": "(5 + item % 90) || '.50'",
    "Lineitem sku": "item_id",
    "Lineitem requires shipping": "true",
    "Lineitem taxable": "true",
    "Lineitem fulfillment status": "'fulfilled'",
    "Lineitem discount": "'0.00'",
    "Vendor": "'Maker ' || item % 40",
}
ON_FIRST_LINE = {"Financial Status": "IF(number % 50 = 0, 'partially_refunded', 'paid')", "Id": "number"}
ON_FIRST_LINE |= dict.fromkeys(("Paid at", "Fulfilled at"), "local_time")


def cell(name, has_notes):
    if name in ON_EVERY_LINE:
        return ON_EVERY_LINE[name]
    if name == "Notes" and has_notes:
        return "IF(i % 300 = 0, 'Please ring twice.' || chr(10) || 'Thank you', NULL)"
    is_empty = name.startswith(("Tax ", "Note", "Cancelled", "Lineitem"))
    return "NULL" if is_empty else f"IF(is_first, {ON_FIRST_LINE.get(name, "'text ' || number % 997")}, NULL)"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--notes", action="store_true")
    arguments = parser.parse_args()
    names = HEADER.read_text().partition("\n")[0].split(",")
    cells = ", ".join(f'{cell(name, arguments.notes)} AS "{name}"' for name in names)
    with tempfile.TemporaryDirectory() as folder:
        sql = LINES.format(lines=arguments.lines, cells=cells, folder=folder)
        measured([sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", sql])
        figures = {}
        for name in ("plain", "export"):
            command = [sys.executable, "-m", "kgrec", "import", f"{folder}/{name}.csv"]
            figures[name] = measured(command, KGREC_HOME=f"{folder}/{name}", KGREC_DATABASE_URL="")
            print(f"{name}: {figures[name]}")
    print(f"wall ratio: {figures['export'].seconds / figures['plain'].seconds:.2f}")


if __name__ == "__main__":
    main()
