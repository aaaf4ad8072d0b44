"""Claims jobs and runs each in a subprocess, so that a crash or a cancel frees all of its memory."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from kgrec.errors import KgrecError, Unavailable
from kgrec.settings import Settings
from kgrec.store import jobs, sources
from kgrec.store.database import Database
from kgrec.store.jobs import Lease, LeaseLost

from . import heartbeat
from .housekeeping import Housekeeping
from .triggers import Triggers

POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._triggers, self._housekeeping = Triggers(database, settings), Housekeeping(database, settings)
        self.stopping = threading.Event()

    def run(self) -> None:
        log.info("The worker is ready.")
        complaint = None
        while not self.stopping.is_set():
            try:
                self._triggers.queue_if_due()
                sources.queue_due(self._database)
                if lease := jobs.claim(self._database, self._settings.lease_seconds):
                    with suppress(LeaseLost):
                        self._supervise(lease)
                self._housekeeping.run_if_due(lease and jobs.get(self._database, lease.job_id).kind)
                heartbeat.beat(self._settings)
                complaint = None
            except (KgrecError, OSError) as error:
                if complaint != (complaint := str(error)):
                    log.warning("The worker will try again: %s", error)
            self.stopping.wait(POLL_SECONDS)

    def _supervise(self, lease: Lease) -> None:
        log.info("Job started.", extra={"fields": lease._asdict()})
        # The child exits when its standard input closes, so it cannot outlive a killed worker.
        with subprocess.Popen(self._command(lease), stdin=subprocess.PIPE, start_new_session=True) as child:
            try:
                self._keep_lease(lease, child)
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
        if self.stopping.is_set():
            jobs.hand_back(self._database, lease)
        job = jobs.get(self._database, lease.job_id)
        error = job.error if job.kind == "train" else None  # an import's error quotes its file
        log.info("Job ended.", extra={"fields": {**lease._asdict(), "state": job.state, "error": error}})
        if job.state == "running":
            killed = child.returncode == -signal.SIGKILL
            cause = (
                "was killed, perhaps for lack of memory"
                if killed
                else f"ended with status {child.returncode}"
            )
            jobs.retry(self._database, lease, f"its process {cause}")

    def _keep_lease(self, lease: Lease, child: subprocess.Popen[bytes]) -> None:
        """Renew the lease until the child ends. A cancel shows as a lost lease."""
        renewed = time.monotonic()
        while child.poll() is None and not self.stopping.wait(0.1):
            if time.monotonic() - renewed > min(self._settings.lease_seconds / 4, 2):
                renewed = time.monotonic()
                try:
                    jobs.renew(self._database, lease, self._settings.lease_seconds)
                    heartbeat.beat(self._settings)
                except Unavailable:
                    continue  # if another worker takes over meanwhile, this one cannot publish
                except LeaseLost:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(2)  # it may have just finished
                    return

    def _command(self, lease: Lease) -> list[str]:
        job = ["-m", "kgrec.training.worker.job", str(lease.job_id), str(lease.attempt)]
        processes = self._settings.train_processes
        if processes == 1 or jobs.get(self._database, lease.job_id).kind != "train":
            return [sys.executable, *job]
        return [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--standalone",
            "--local-addr=127.0.0.1",
            f"--nproc-per-node={processes}",
            *job,
        ]
