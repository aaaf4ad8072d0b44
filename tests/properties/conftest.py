"""Each property runs a few fixed examples. For a search, with other examples each time:

pytest tests/properties --hypothesis-seed 7
"""

import pytest
from hypothesis import HealthCheck, settings
from support.servers import wait_until

from kgrec.store import jobs
from kgrec.store.database import Database
from kgrec.training.worker.job import run_job

SEARCH_FACTOR = 20


@pytest.fixture(scope="session")
def budget(pytestconfig):
    """`budget(examples)` gives Hypothesis's settings."""
    factor = SEARCH_FACTOR if pytestconfig.getoption("hypothesis_seed") else 1
    return lambda examples, **more: settings(
        max_examples=examples * factor,
        derandomize=factor == 1,
        suppress_health_check=list(HealthCheck),
        **more,
    )


@pytest.fixture(scope="session")
def work():
    """`work(api, job)` runs a queued job in this process, and returns it when any new version is served."""

    def run(api, job):
        database = Database.open(api.settings)
        run_job(database, api.settings, jobs.claim(database, 600))
        database.close()
        active = api.get("/admin/models")["active"]
        wait_until(lambda: api.get("/readyz")["model_version"] == active)
        return api.get(f"/admin/jobs/{job['id']}")

    return run
