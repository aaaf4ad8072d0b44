import csv
import gzip
import socket

import pytest
from support.commands import kgrec
from support.service import in_process
from support.world import favourite, genre_of, planted_events
from typer.testing import CliRunner

from kgrec.cli import app
from kgrec.errors import KgrecError


def rows_of(done):
    return list(csv.DictReader(done.stdout.splitlines()))


def test_from_a_bare_log_to_recommendations(sqlite_settings, tmp_path):
    lines = [f"{event.user_id},{event.item_id},{2 ** (n % 15)}" for n, event in enumerate(planted_events())]
    (tmp_path / "log.csv.gz").write_bytes(
        gzip.compress("\n".join(["user_id,item_id,rating", *lines]).encode())
    )
    kgrec(sqlite_settings, "import", tmp_path / "log.csv.gz")
    trained = kgrec(sqlite_settings, "train", "--seed", 3, "--threads", 1)
    assert (
        "Version 1 is active: 3,300 events" in trained.stdout and "rating model was skipped" in trained.stdout
    )
    assert "Training ML-KDGATMoco" in trained.stderr

    rows = rows_of(kgrec(sqlite_settings, "recommend", "--all", "-k", 2))
    assert (
        list(rows[0]) == ["user_id", "item_id", "rank", "score"]
        and [row["rank"] for row in rows] == ["1", "2"] * 300
    )
    # A low play count is no dislike.
    assert sum(genre_of(row["item_id"]) == favourite(row["user_id"]) for row in rows) > 0.97 * len(rows)
    status = kgrec(sqlite_settings, "status").stdout
    assert "events    3,300" in status and "1 (active)" in status and "180 vectors, exact, on cpu" in status


@pytest.fixture
def run(sqlite_settings, monkeypatch):
    monkeypatch.setenv("KGREC_HOME", str(sqlite_settings.home))
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_line_and_the_api_give_the_same_lists(run, sqlite_settings, trained, tmp_path):
    (tmp_path / "users.csv").write_text("user_id\nu1\nfresh\nnobody\n")
    (tmp_path / "among.csv").write_text(
        "item_id\n" + "\n".join(among := ["drama-9", "musical-28", "anime-29", "anime-1"])
    )
    with in_process(trained(sqlite_settings)) as api:
        api.act("fresh", "anime-2")
        assert run("keys", "api").stdout.strip() == api.keys.api
        for arguments, query in [
            ([], {}),
            (["--model", "kdgat", "-k", 150], {"model": "kdgat", "k": 150}),
            (
                ["--among", tmp_path / "among.csv", "--filter", "year > 1975"],
                {"candidates": among, "filter": "year > 1975"},
            ),
        ]:
            done = run("recommend", "--users", tmp_path / "users.csv", *arguments)
            assert [(row["user_id"], row["item_id"], float(row["score"])) for row in rows_of(done)] == [
                (user_id, item["item_id"], item["score"])
                for user_id in ("u1", "fresh", "nobody")
                for item in api.reply(user_id, **query)["items"]
            ]
            assert "1 of 3 users got popular items" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "no interactions to train on"),
        (["train", "--set", "ranking.stpes=3"], "did you mean ranking.steps"),
        (["train", "--set", "learning_rate"], "KEY=VALUE"),
        (["recommend"], "one of --user, --users and --all"),
        (["recommend", "--user", "1", "-k", "0"], "k: Input should be greater than or equal to 1"),
        (["recommend", "--user", " "], "user_id: must not be empty"),
        (["recommend", "--user", "1", "--filter", "a ="], "filter: expected a value"),
        (["serve", "--no-auth", "--host", "0.0.0.0"], "only on loopback"),
    ],
)
def test_a_mistake_is_named(run, arguments, message):
    with pytest.raises(KgrecError, match=message):
        run(*arguments)


def test_a_mistake_is_one_line_and_a_failing_exit(sqlite_settings):
    assert kgrec(sqlite_settings, "status", succeeds=False, KGREC_CACHE_TTL="soon").stderr == (
        "Error: KGREC_CACHE_TTL: Input should be a valid integer, unable to parse string as an integer\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "already in use"
            in kgrec(sqlite_settings, "serve", "--port", taken.getsockname()[1], succeeds=False).stderr
        )


def test_every_command_has_help(run):
    for command in (
        "demo",
        "import",
        "train",
        "recommend",
        "predict",
        "export",
        "serve",
        "worker",
        "status",
        "keys",
        "backup",
        "restore",
        "audit",
    ):
        assert f"  {command} " in run("--help").stdout
        assert run(command, "--help").exit_code == 0
