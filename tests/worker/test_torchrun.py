import os
import subprocess
import sys

from support.commands import environment

from kgrec.store import versions
from kgrec.store.database import Database

COUNTS_THREADS = """
import os, numba, numpy, threadpoolctl, torch
from kgrec.training.engine import distributed
from kgrec.training.engine.run import use_threads

def show():
    print(torch.get_num_threads(), numba.get_num_threads())

distributed.lift_thread_limit(None)
use_threads(None)
with distributed.sharing_cores():
    show()
show()
print(os.environ["OMP_NUM_THREADS"], min(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
"""


def test_under_torchrun_processes_share_the_cores_and_then_the_first_has_them_all():
    given = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    printed = subprocess.check_output(
        [sys.executable, "-c", COUNTS_THREADS], env=os.environ | given, text=True
    )
    assert printed.splitlines() == ["1 1", "2 2", "2 2"]


def test_two_processes_under_torchrun_match_one(sqlite_settings, trained):
    settings = trained(sqlite_settings)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [*launch, "-m", "kgrec", "train", "--only", "ranking", "--device", "cpu"]
    done = subprocess.run(
        command, env=environment(settings, GLOO_SOCKET_IFNAME="lo"), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    two, one = versions.newest_first(Database.open(settings))
    assert two.metrics["kdgat_ndcg@10"] != one.metrics["kdgat_ndcg@10"]  # it did split the work
    assert two.metrics["kdgat_ndcg@10"] > 0.93 * one.metrics["kdgat_ndcg@10"] > 0.25
