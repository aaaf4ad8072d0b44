from hypothesis import given
from hypothesis import strategies as st

from kgrec.data import catalogue
from kgrec.store.changes import ItemState

changes = st.dictionaries(st.text("abc", min_size=1, max_size=3), st.integers(0, 9), min_size=1, max_size=8)


@given(st.lists(changes, max_size=6))
def test_the_order_of_ids_and_the_most_popular_items_follow_every_change(updates):
    items, events = catalogue.Catalogue(None), {f"b{n}": 5 for n in range(catalogue.LEADERS - 3)}
    for update in (dict(events), *updates):
        items.update([ItemState(item_id, count, *[None] * 6) for item_id, count in update.items()])
        events |= update
        assert [items.ids[row] for row in items.id_order.argsort()] == sorted(events)
        leaders = {items.ids[row] for row in items.most_popular}
        lowest = min((events[item_id] for item_id in leaders), default=10)
        assert leaders == {item_id for item_id, count in events.items() if count >= lowest}
