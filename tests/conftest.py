import os

import pytest
from hypothesis import settings as hypothesis_settings
from support.servers import running_postgres, running_redis

from kgrec.settings import Settings
from kgrec.store.database import Database

# Tests must never touch the data of whoever runs them.
for name in [name for name in os.environ if name.startswith("KGREC_")]:
    del os.environ[name]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_url():
    with running_redis() as (url, _):
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """An empty home, on each kind of database."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings(home=tmp_path / "home", database_url=url)


@pytest.fixture
def sqlite_settings(tmp_path):
    """An empty home, for tests that do not depend on the kind of database."""
    return Settings(home=tmp_path / "home")


@pytest.fixture
def database(settings):
    opened = Database.open(settings)
    yield opened
    opened.close()
