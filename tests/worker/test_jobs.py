import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from kgrec.errors import Conflict
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.store import jobs, tables
from kgrec.training.worker.turn import training_turn


def expire_leases(database):
    with database.connect() as connection:
        connection.execute(
            sa.update(tables.jobs).where(tables.jobs.c.state == "running").values(lease_until=time.time() - 1)
        )


def test_a_like_job_that_is_waiting_is_returned_instead(database):
    with ThreadPoolExecutor(4) as pool:
        assert {
            job.id for job in pool.map(lambda _: jobs.enqueue(database, "train", {"seed": 1}), range(8))
        } == {1}
    assert jobs.enqueue(database, "train", {"seed": 2}).id == 2
    assert jobs.enqueue(database, "train", {}, "schedule").id == 1
    jobs.claim(database, 30)
    assert jobs.enqueue(database, "train", {"seed": 1}).id == 3  # the running one may miss newer events


def test_one_of_many_workers_gets_a_job_and_trainings_take_turns(database):
    for kind, number in (("train", 1), ("train", 2), ("import", 3)):
        jobs.enqueue(database, kind, {"n": number})
    with ThreadPoolExecutor(6) as pool:
        assert sorted(filter(None, pool.map(lambda _: jobs.claim(database, 30), range(6)))) == [
            (1, 1),
            (3, 1),
        ]


def test_a_worker_that_lost_its_lease_can_do_nothing(database):
    jobs.enqueue(database, "train", {})
    old = jobs.claim(database, 30)
    expire_leases(database)
    jobs.renew(database, old, 30)  # nobody has taken it yet
    assert jobs.claim(database, 30) is None
    expire_leases(database)
    assert jobs.claim(database, 30) == (1, 2)
    for act in (
        lambda: jobs.renew(database, old, 30),
        lambda: jobs.fail(database, old, "x"),
        lambda: jobs.hand_back(database, old),
    ):
        with pytest.raises(jobs.LeaseLost):
            act()
    assert jobs.get(database, 1).state == "running"


def test_retries_are_bounded_but_a_shutdown_is_not_one(database):
    jobs.enqueue(database, "train", {})
    for _ in range(4):
        jobs.hand_back(database, jobs.claim(database, 30))
    for _ in range(3):
        assert jobs.claim(database, 30)
        expire_leases(database)
    assert jobs.claim(database, 30) is None
    job = jobs.get(database, 1)
    assert (job.state, job.error) == ("failed", "Gave up after 3 attempts: its worker stopped answering")
    with pytest.raises(Conflict, match="already failed"):
        jobs.cancel(database, 1)


def test_the_train_command_replaces_an_automatic_training_and_keeps_others_waiting(database):
    jobs.enqueue(database, "train", {}, "first data")
    automatic = jobs.claim(database, 30)
    with training_turn(database, TrainingRequest(), report=pytest.fail):
        assert jobs.get(database, automatic.job_id).state == "cancelled"
        training, upload = jobs.enqueue(database, "train", {}), jobs.enqueue(database, "import", {})
        assert [jobs.claim(database, 30) for _ in range(2)] == [(upload.id, 1), None]
    assert jobs.claim(database, 30) == (training.id, 1)
