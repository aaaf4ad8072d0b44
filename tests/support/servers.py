"""Throwaway PostgreSQL, PgBouncer, MySQL, Redis and S3 servers on loopback."""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pymysql
import pytest
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, ignoring=(), pause=0.03):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except ignoring:
            pass
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


class Postgres:
    def __init__(self, folder, port, role, password):
        self.bin = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
        self.folder, self.port, self.count = folder, port, 0
        self.url = f"postgresql://{role}:{password or ''}@127.0.0.1:{port}"
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        (folder / "password").write_text(password or "")
        access = ["--auth=scram-sha-256", f"--pwfile={folder}/password"] if password else ["--auth=trust"]
        self._run("initdb", f"--username={role}", *access, "--encoding=UTF8", "--no-locale", "--no-sync")

    def _run(self, name, *arguments):
        command = [self.bin.resolve().with_name(name), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-l", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self, name=None):
        self.count += 1
        name = name or f"test{self.count}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


@contextmanager
def running_postgres(port=None, role="kgrec", password=None):
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="kgrec-postgres-") as folder:
        server = Postgres(Path(folder), port or free_port(), role, password)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def running(command, is_ready, ignoring, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            wait_until(is_ready, ignoring=ignoring)
            yield process
        finally:
            process.kill()


@contextmanager
def running_pgbouncer(server):
    """Yields a function that gives the pooled URL of a database. Each transaction goes to another session."""
    port, config = free_port(), server.folder / "pgbouncer.ini"
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=kgrec\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_round_robin = 1\nserver_idle_timeout = 2\n"
    )

    def pooled(url):
        return url.replace(f":{server.port}/", f":{port}/")

    def is_ready():
        with psycopg.connect(pooled(f"{server.url}/postgres")):
            return True

    with running([program("pgbouncer", "/usr/sbin"), config], is_ready, psycopg.Error, user=server.user):
        yield pooled


@contextmanager
def running_redis(*options):
    """Yields the URL and the process."""
    port = free_port()
    command = [program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    url = f"redis://127.0.0.1:{port}"
    with running([*command, *map(str, options)], redis.from_url(url).ping, redis.RedisError) as process:
        yield url, process


@contextmanager
def running_mysql():
    """Yields the port. Its user `root` has no password."""
    with tempfile.TemporaryDirectory(prefix="kgrec-mysql-") as folder:
        port, user = free_port(), ["--user=root"] * (os.geteuid() == 0)
        command = [program("mysqld"), "--no-defaults", f"--datadir={folder}/data", "--skip-log-bin", *user]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        command += [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket", "--mysqlx=OFF"]

        def is_ready():
            with pymysql.connect(host="127.0.0.1", port=port, user="root"):
                return True

        with running(command, is_ready, pymysql.Error):
            yield port


def running_s3(port):
    def is_ready():
        with socket.create_connection(("127.0.0.1", port)):
            return True

    return running(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], is_ready, OSError
    )


@contextmanager
def relay(port, delay=0, own_port=0):
    """Yields a port that leads to another, after a delay for each connection. Leaving cuts them all."""
    sockets = []

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(delay)
            with socket.create_connection(("127.0.0.1", port)) as far:
                sockets.extend((far, self.request))
                (back := threading.Thread(target=pump, args=(far, self.request))).start()
                pump(self.request, far)
                back.join()

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = True

    with Server(("127.0.0.1", own_port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
            for each in sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
