"""What the benchmarks share: running commands, timing them, and scoring their lists."""

import csv
import math
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.peak_mb:,.0f} MB"


def measured(command: Sequence[object], **variables: str) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), env=os.environ | variables, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"{shlex.join(map(str, command))} failed:\n{output.read()}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Home:
    """A throwaway kgrec home."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.variables = {"KGREC_HOME": str(folder)}

    def kgrec(self, *arguments: object) -> Cost:
        return measured([sys.executable, "-m", "kgrec", *arguments], **self.variables)

    def load(self, interactions: Path, data: Path) -> Cost:
        """The interactions, with whichever of a data set's other files exist."""
        others = [path for kind in ("items", "users", "triples") for path in data.glob(f"{kind}.csv*")]
        return self.kgrec("import", interactions, *others)

    def version(self):
        from kgrec.settings import Settings
        from kgrec.store import versions
        from kgrec.store.database import Database

        return versions.active(Database.open(Settings(home=self.folder)))


@contextmanager
def fresh_home() -> Iterator[Home]:
    for name in [name for name in os.environ if name.startswith("KGREC_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="kgrec-benchmark-") as folder:
        yield Home(Path(folder))


@contextmanager
def running(command_for, **variables):
    """A server on a free port, once it listens. Yields the port and the process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [word for word in command_for(port) if word], env=os.environ | variables, **quiet
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield port, server
        finally:
            server.terminate()


def kgrec_server(*options, **variables):
    command = [sys.executable, "-m", "kgrec", "serve", "--no-worker", *options, "--port"]
    return running(lambda port: [*command, str(port)], **variables)


def rows_in(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def items_by_user(path: Path) -> dict[str, list[str]]:
    found = defaultdict(list)
    for row in rows_in(path):
        found[row["user_id"]].append(row["item_id"])
    return found


def ndcg_at_10(lists: dict[str, list[str]], test: Path) -> float:
    """The mean over every test user; one with no list scores zero."""
    gains = [1 / math.log2(position + 2) for position in range(10)]
    scores = []
    for user_id, items in items_by_user(test).items():
        relevant = set(items)
        found = sum(
            gain for gain, item in zip(gains, lists.get(user_id, ()), strict=False) if item in relevant
        )
        scores.append(found / sum(gains[: len(relevant)]))
    return sum(scores) / len(scores)


def peer_command(text: str, **places: Path) -> tuple[str, list[str]]:
    """`NAME=COMMAND`, with each {place} filled in."""
    name, _, command = text.partition("=")
    return name, [word.format(**places) for word in shlex.split(command)]
