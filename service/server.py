"""Runs the API under uvicorn, with a training worker beside it."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.process import BaseProcess

import uvicorn
lazy from starlette.types import ASGIApp

from kgrec import logs
from kgrec.errors import InvalidInput
from kgrec.startup import heavy_imports
lazy from kgrec.settings import load_settings

SHUTDOWN_SECONDS = 20
RESTART_SECONDS = 5
OBJECTS_BETWEEN_COLLECTIONS = 100_000  # so that a batch of events is gone before the collector walks it

log = logging.getLogger(__name__)


def check_address(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InvalidInput(f"Cannot listen on {host}:{port} ({cause}); choose another with --port.") from None


def run(host: str, port: int, workers: int, keyless: bool, with_worker: bool, greeting: str) -> None:
    logs.configure()
    threading.Thread(target=_greet_when_listening, args=(host, port, greeting), daemon=True).start()
    with ExitStack() as stack:
        if with_worker:
            stack.enter_context(_training_worker(dict(os.environ)))
        # Requests are short, so threads within one call only cost time. This must precede NumPy's import.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
        os.environ["WEB_CONCURRENCY"] = str(workers)
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="kgrec-metrics-")
            )
        uvicorn.run(
            f"kgrec.service.server:{'keyless_' * keyless}app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=120,  # the first start compiles kernels
        )


def app(keyless: bool = False) -> ASGIApp:
    """Make the app. uvicorn calls this in each API process, after `run` has set the environment."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with heavy_imports():
        from kgrec.kernels import cores

        from .app import create_app
    cores.limit(max(cores.AVAILABLE // int(os.environ.get("WEB_CONCURRENCY", "1")), 1))
    logs.configure()
    return create_app(load_settings(), keyless)


def keyless_app() -> ASGIApp:
    return app(keyless=True)


def _stop_after(parent: BaseProcess) -> None:
    """Stop when the server is killed, or this process would hold its port against the next one."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _greet_when_listening(host: str, port: int, greeting: str) -> None:
    """Wait for the port, so that the greeting's example works as soon as it shows."""
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return print(greeting, flush=True)
        time.sleep(0.1)


@contextmanager
def _training_worker(environment: Mapping[str, str]) -> Iterator[None]:
    """Keep a worker running. It stops when its input closes, as it does if this process is killed."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            command = [sys.executable, "-m", "kgrec", "worker", "--beside-server"]
            # In a session of its own, so that Ctrl-C reaches it through this process alone.
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, start_new_session=True
            ) as worker:
                while worker.poll() is None and not stopping.wait(0.5):
                    pass
            if not stopping.wait(RESTART_SECONDS):
                log.warning(
                    "The training worker ended with status %d, so it is started again.", worker.returncode
                )

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join(SHUTDOWN_SECONDS)
