import pytest
from support.servers import running_pgbouncer

from kgrec.settings import Settings


@pytest.fixture(scope="session")
def pooled(postgres):
    with running_pgbouncer(postgres) as url_of:
        yield url_of


@pytest.fixture(params=["sqlite", "postgresql", "pgbouncer"])
def settings(request, tmp_path):
    """The store's tests also run behind a pooler in transaction mode."""
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    if request.param == "pgbouncer":
        url = request.getfixturevalue("pooled")(url)
    return Settings(home=tmp_path / "home", database_url=url)
