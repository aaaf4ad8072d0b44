import os
import subprocess
import sys

# Tests run side by side on little data, where more threads only wait for each other.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest
from hypothesis import settings as hypothesis_settings
from support.servers import running_postgres, running_redis
from support.service import in_process
from support.trained import copy_trained, trained_home

from kgrec.settings import Settings
from kgrec.startup import heavy_imports
from kgrec.store.database import Database

# Tests must never touch the data of whoever runs them.
for name in [name for name in os.environ if name.startswith("KGREC_")]:
    del os.environ[name]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with heavy_imports():
        return (yield)


@pytest.fixture(autouse=True)
def _exact_floats():
    """Training in this process turns denormal numbers off, which later property tests would notice."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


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


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """`trained(settings, preset)` fills an empty home with the planted world and a model of it."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent
    return lambda settings, preset="default": copy_trained(trained_home(shared, preset), settings)


@pytest.fixture
def api(settings, trained):
    """The trained world's API, on each kind of database."""
    with in_process(trained(settings)) as running:
        yield running


@pytest.fixture
def shop(sqlite_settings, trained):
    """The same on SQLite alone, for what does not depend on the kind of database."""
    with in_process(trained(sqlite_settings)) as running:
        yield running


@pytest.fixture
def empty_api(settings):
    with in_process(settings) as running:
        yield running


@pytest.fixture
def holders(request):
    """`holders(settings, *texts)` gives each (file, text) where the home, or its PostgreSQL, has the text."""

    def search(settings, *texts):
        contents = {
            str(path.relative_to(settings.home)): bytes(path) + path.read_bytes()
            for path in settings.home.rglob("*")
            if path.is_file()
        }
        if settings.database_url:
            pg_dump = request.getfixturevalue("postgres").bin.resolve().with_name("pg_dump")
            contents["database"] = subprocess.check_output(
                [pg_dump, settings.database_url.get_secret_value()]
            )
        return {(name, text) for name, found in contents.items() for text in texts if text.encode() in found}

    return search
