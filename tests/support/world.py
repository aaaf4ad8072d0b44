"""A small planted shop whose right answers are known.

Each user is loyal to one genre, which their club gives away. They like ten of its items, and dislike
one item of another genre. Whoever has both horror-0 and horror-9 ordered them together.
"""

from contextlib import closing
from tempfile import TemporaryDirectory

import numpy as np

from kgrec.data.history import Events, Log
from kgrec.data.snapshot import Snapshot
from kgrec.kernels.arrays import offsets_of
from kgrec.schema.records import Event, Item, Triple, User
from kgrec.settings import Settings
from kgrec.store import catalogue, events, snapshots, triples
from kgrec.store.database import Database

GENRES = ["horror", "musical", "western", "comedy", "drama", "anime"]
PER_GENRE, USERS, START = 30, 300, 1_700_000_000


def genre_of(item_id):
    return item_id.partition("-")[0]


def favourite(user_id):
    return GENRES[int(user_id[1:]) % len(GENRES)]


def planted_items():
    return [
        Item(
            item_id=f"{genre}-{n}",
            title=f"{genre.title()} No. {n}",
            attributes={"genres": [genre], "director": f"{genre.title()}son {n % 3}", "year": 1970 + n},
            metadata={"price": n + 0.5, "released": f"2020-01-{n + 1:02}", "box": {"size": "SML"[n % 3]}},
        )
        for genre in GENRES
        for n in range(PER_GENRE)
    ]


def planted_users():
    return [User(user_id=f"u{n}", attributes={"club": favourite(f"u{n}")}) for n in range(USERS)]


def planted_triples():
    return [
        Triple(head=item.item_id, relation="made_at", tail=f"{genre_of(item.item_id).title()}_Studios")
        for item in planted_items()
    ]


def planted_events(users=range(USERS), seed=0):
    random, found = np.random.default_rng(seed), []
    chances = 1 / (np.arange(PER_GENRE) + 5)
    for n in users:
        user_id, genre = f"u{n}", GENRES[n % len(GENRES)]
        other = GENRES[(n + random.integers(1, len(GENRES))) % len(GENRES)]
        picks = random.choice(PER_GENRE, 10, replace=False, p=chances / chances.sum())
        rated = [(f"{other}-{random.integers(PER_GENRE)}", 1)]
        rated += [(f"{genre}-{pick}", int(random.integers(4, 6))) for pick in picks]
        for step, (item_id, rating) in enumerate(rated):
            order_id = f"{n}" if item_id in ("horror-0", "horror-9") else f"{n}/{step}"
            when = {"timestamp": START + 3600 * step + n, "order_id": order_id}
            found.append(Event(user_id=user_id, item_id=item_id, rating=rating, **when))
    return found


def load_world(database):
    catalogue.put(database, "item", planted_items())
    catalogue.put(database, "user", planted_users())
    triples.add(database, planted_triples())
    events.add(database, [planted_events()])


def snapshot_of(pairs, timed=False, **more):
    """From (user_id, item_id) pairs in order, without a database."""
    user_ids, users = np.unique([user for user, _ in pairs], return_inverse=True)
    item_ids, items = np.unique([item for _, item in pairs], return_inverse=True)
    order, count = np.argsort(users, kind="stable"), len(pairs)
    times = np.arange(count, dtype=float) if timed else np.full(count, np.nan)
    columns = Events(
        items.astype(np.int32), np.full(count, np.nan, np.float32), times, np.zeros(count, np.int32)
    )
    log = Log(offsets_of(np.bincount(users)), columns[order])
    return Snapshot(
        user_ids.tolist(), item_ids.tolist(), log, order + 1, np.zeros(count, np.int32), [None], **more
    )


def snapshot_of_events(stored):
    with TemporaryDirectory() as home, closing(Database.open(Settings(home=home))) as database:
        events.add(database, [stored])
        return snapshots.read(database)


def planted_snapshot(in_full=False):
    """`in_full` adds the times and the ratings."""
    planted = planted_events()
    snapshot = snapshot_of(
        [(event.user_id, event.item_id) for event in planted],
        item_attributes={item.item_id: item.attributes for item in planted_items()},
        user_attributes={user.user_id: user.attributes for user in planted_users()},
        triples=[(fact.head, fact.relation, fact.tail) for fact in planted_triples()],
    )
    if in_full:
        snapshot.log.events.timestamps[:] = [planted[serial - 1].timestamp for serial in snapshot.serials]
        snapshot.log.events.ratings[:] = [planted[serial - 1].rating for serial in snapshot.serials]
    return snapshot
