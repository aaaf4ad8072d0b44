import subprocess
import sys

from support.commands import environment

from kgrec.store import versions
from kgrec.store.database import Database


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
