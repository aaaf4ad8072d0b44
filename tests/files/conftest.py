import shutil
from collections import Counter
from itertools import count

import pytest
import sqlalchemy as sa

from kgrec.files.importing import import_paths, undo_import
from kgrec.files.options import ImportOptions
from kgrec.settings import Settings
from kgrec.store import catalogue, tables
from kgrec.store.database import Database


class Shop:
    """A home, a folder of files, and the means to look at what is stored."""

    def __init__(self, settings, folder):
        self.settings, self.folder, self.database = settings, folder, Database.open(settings)
        folder.mkdir(exist_ok=True)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, *files, report=lambda *_: None, **options):
        """Each file is a path, a (name, content) pair, or the content of a CSV file."""
        named = (("data.csv", file) if isinstance(file, str | bytes) else file for file in files)
        paths = [self.write(*file) if isinstance(file, tuple) else file for file in named]
        return import_paths(self.database, self.settings, paths, ImportOptions(**options), report)

    def undo(self, summary):
        return undo_import(self.database, summary.import_id, lambda *_: None)

    def select(self, query):
        with self.database.connect() as connection:
            return [tuple(row) for row in connection.execute(query)]

    def events(self, names="user_id item_id"):
        columns = tables.events.c[tuple(names.split())]
        return self.select(sa.select(*columns).where(tables.event_is_visible).order_by(tables.events.c.id))

    def triples(self):
        query = sa.select(*tables.triples.c["head", "relation", "tail"]).where(tables.triple_is_visible)
        return self.select(query.order_by(tables.triples.c.id))

    def item(self, item_id):
        return catalogue.get(self.database, "item", item_id)

    def row_count(self, table):
        return self.select(sa.select(sa.func.count()).select_from(table))[0][0]

    def check_change_log(self):
        """Its counts must equal a plain count of the visible events."""
        counted = Counter(pair for ids in self.events() for pair in zip(("user", "item"), ids, strict=True))
        logged = self.select(sa.select(*tables.changes.c["kind", "key", "events"]))
        assert {(kind, key): events for kind, key, events in logged if events} == counted


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("migrated"))
    Database.open(settings).close()
    return settings.home


@pytest.fixture
def new_shop(migrated_home, tmp_path):
    """Makes empty shops on SQLite, by copying one, which is quicker than migrating."""
    shops, numbers = [], count()

    def make(**settings):
        home = shutil.copytree(migrated_home, tmp_path / f"home{next(numbers)}")
        shops.append(Shop(Settings(home=home, **settings), tmp_path / "files"))
        return shops[-1]

    yield make
    for made in shops:
        made.database.close()


@pytest.fixture
def shop(new_shop):
    return new_shop()


@pytest.fixture
def any_shop(settings, tmp_path):
    """On each kind of database."""
    made = Shop(settings, tmp_path / "files")
    yield made
    made.database.close()
