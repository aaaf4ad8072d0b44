"""Runs the compose file's own commands and environment natively, with its paths and addresses mapped."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import redis
import yaml
from support.servers import free_port, program, running_postgres, wait_until
from support.service import reachable
from support.world import favourite, genre_of, planted_events

from kgrec.settings import Settings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_no_image_is_kept_across_a_switch_or_an_upgrade():
    on_cpu = yaml.safe_load((ROOT / "docker-compose.cpu.yml").read_text().replace("!reset", ""))["services"]
    built = [service for service in SERVICES.values() if "build" in service]
    assert {service["pull_policy"] for service in built} == {"build"}
    targets = {service["image"]: service["build"]["target"] for service in (*built, *on_cpu.values())}
    assert len(targets) == len(built) + len(on_cpu)
    assert set(targets.values()) <= set(re.findall(r" AS (\S+)", (ROOT / "Dockerfile").read_text()))


def test_the_apis_image_has_s3_and_no_torch(tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    listing = re.search(r"^RUN python( -c .*)", dockerfile, re.MULTILINE)[1]
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run(sys.executable + listing, shell=True, check=True, cwd=tmp_path)
    api, worker = (
        set(re.findall(r"^[\w-]+", (tmp_path / f"{n}.txt").read_text(), re.M)) for n in ("api", "worker")
    )
    assert "s3fs" in api and worker - api == {"torch", "torch-geometric"}


def test_only_the_api_is_published_and_only_on_loopback():
    assert {name: service["ports"] for name, service in SERVICES.items() if "ports" in service} == {
        "api": ["127.0.0.1:8000:8000"]
    }
    assert [name for name, service in SERVICES.items() if service.get("runtime") == "nvidia"] == [
        "worker",
        "api",
    ]
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["secrets"]


def test_the_stack_goes_from_import_through_retraining_to_a_recommendation(tmp_path):
    program("redis-server")
    api_port, db_port, redis_port = free_port(), free_port(), free_port()
    places = {
        "/secrets": f"{tmp_path}/secrets",
        "/data": f"{tmp_path}/data",
        "db:5432": f"127.0.0.1:{db_port}",
        "redis:6379": f"127.0.0.1:{redis_port}",
        "6379": str(redis_port),
        "8000": str(api_port),
        "0.0.0.0": "127.0.0.1",
        "$$": "$",
    }

    def native(text):
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    def environment_of(name):
        own = {key: native(value) for key, value in SERVICES[name].get("environment", {}).items()}
        return os.environ | own | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(name, command):
        return subprocess.run(
            list(map(native, command)), env=environment_of(name), capture_output=True, text=True
        )

    def up(name, *more):
        log = tmp_path / f"{name}.log"
        command = [*map(native, SERVICES[name]["command"]), *more]
        process = stack.enter_context(
            subprocess.Popen(
                command, env=environment_of(name), stdout=log.open("w"), stderr=subprocess.STDOUT
            )
        )
        stack.callback(process.terminate)
        process.log = log
        wait_until(lambda: is_healthy(name), 120)
        return process

    def is_healthy(name):
        kind, *command = SERVICES[name]["healthcheck"]["test"]
        return run(name, ["sh", "-c", *command] if kind == "CMD-SHELL" else command).returncode == 0

    (tmp_path / "secrets").mkdir()
    passwords = []
    for _ in range(2):
        assert run("secrets", SERVICES["secrets"]["command"]).returncode == 0
        passwords.append(Path(environment_of("db")["POSTGRES_PASSWORD_FILE"]).read_text())
    assert passwords[0] == passwords[1] and len(passwords[0]) >= 32
    assert not is_healthy("worker")

    with ExitStack() as stack:
        db = environment_of("db")
        stack.enter_context(running_postgres(db_port, db["POSTGRES_USER"], passwords[0])).new_database(
            db["POSTGRES_DB"]
        )
        up("redis", "--bind", "127.0.0.1")
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(f"postgresql://kgrec@127.0.0.1:{db_port}/kgrec")
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", redis_port).ping()
        settings = Settings(home=tmp_path / "data", _secrets_dir=tmp_path / "secrets")
        api = stack.enter_context(reachable(settings, api_port, up("api")))
        up("worker")
        assert run("api", ["kgrec", "keys", "admin"]).stdout.strip() == api.keys.admin

        log = "user_id,item_id\n" + "".join(
            f"{event.user_id},{event.item_id}\n" for event in planted_events()
        )
        upload = api.client.post(
            "/admin/import",
            files={"file": ("log.csv", log)},
            headers={"Authorization": f"Bearer {api.keys.admin}"},
        )
        assert api.finished(upload.json())["state"] == "succeeded"
        wait_until(lambda: api.reply("u1")["model_version"] == "1", 180)  # nobody asked for it
        assert api.finished(api.post("/admin/retrain", status=202))["state"] == "succeeded"
        wait_until(lambda: api.reply("u1")["model_version"] == "2")
        assert {genre_of(item) for item in api.top("u1", k=5)} == {favourite("u1")}
        wait_until(lambda: api.top("u1") and redis.from_url(settings.redis_url.get_secret_value()).keys())
        assert not (tmp_path / "data/kgrec.db").exists()
