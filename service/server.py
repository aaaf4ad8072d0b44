"""Runs the API under uvicorn, with a training worker beside it."""

import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import uvicorn

from kgrec import logs
from kgrec.errors import InvalidInput

SHUTDOWN_SECONDS = 20
RESTART_SECONDS = 5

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
            f"kgrec.service.process:{'keyless_' * keyless}app",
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


def _greet_when_listening(host: str, port: int, greeting: str) -> None:
    """So that the example in it works as soon as it shows."""
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return print(greeting, flush=True)
        time.sleep(0.1)


@contextmanager
def _training_worker(environment: Mapping[str, str]) -> Iterator[None]:
    """Keeps one running. It stops when its standard input closes, as it does if this process is killed."""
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
