"""A planted grocery with 600 customers, who each come back every week or every third week.

Each buys their own three staples on every visit, and one other item of their aisle. In the last weeks
everyone also wants the `hit`, which had no buyers for most of the log. The `fad` sold only at first.
"""

import numpy as np

from kgrec.schema.records import Event

DAY, START, WEEKS, CUSTOMERS, AISLES, PER_AISLE = 86_400, 1_700_000_000, 18, 600, 6, 30
END = START + 7 * DAY * WEEKS


def staples_of(customer):
    picks = np.random.default_rng(customer).choice(PER_AISLE, 3, replace=False)
    return [f"aisle{customer % AISLES}-{pick}" for pick in picks]


def grocery_events():
    random, found = np.random.default_rng(0), []
    for customer in range(CUSTOMERS):
        for week in range(customer % 3, WEEKS, 3 if customer % 2 else 1):
            items = [*staples_of(customer), f"aisle{customer % AISLES}-{random.integers(PER_AISLE)}"]
            items += ["fad"] * (week < 6 and random.random() < 0.5)
            items += ["hit"] * (week >= 12 and random.random() < 0.3)
            when = {"timestamp": START + 7 * DAY * week + 1000 * customer, "order_id": f"{customer}/{week}"}
            found += [Event(user_id=f"c{customer}", item_id=item, **when) for item in items]
    return found
