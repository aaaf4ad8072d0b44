"""What a released version stored opens whole. `make_homes.py` made the homes and recorded their answers."""

import csv
import io
import json
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx
from support.commands import kgrec
from support.service import ids, in_process
from support.world import favourite, genre_of

from kgrec.settings import Settings
from kgrec.store.database import Database
from kgrec.training.worker.housekeeping import tidy_versions

RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/sqlite.tar.xz"))


@pytest.fixture(
    params=[(release, kind) for release in RELEASES for kind in ("sqlite", "postgresql")], ids="-".join
)
def released(request, tmp_path):
    """The settings of an unpacked home, and what its release answered."""
    (release, kind), url = request.param, None
    with tarfile.open(Path(__file__).parent / release / f"{kind}.tar.xz") as archive:
        archive.extractall(tmp_path)
    if kind == "postgresql":
        server = request.getfixturevalue("postgres")
        url, psql = server.new_database(), server.bin.resolve().with_name("psql")
        restore = [psql, "--set=ON_ERROR_STOP=1", "--file", tmp_path / "database.sql", url]
        subprocess.run(restore, check=True, capture_output=True)
    return Settings(home=tmp_path / "home", database_url=url), json.loads(
        (tmp_path / "answers.json").read_text()
    )


def rows_of(text):
    return [
        {k: v for k, v in row.items() if k != "kgrec_identity"} for row in csv.DictReader(io.StringIO(text))
    ]


def test_a_copy_of_its_home_restores_into_postgresql(released, postgres, tmp_path):
    settings, answers = released
    backup = settings.home
    if settings.database_url:
        kgrec(settings, "backup", backup := tmp_path / "backup")
    moved = Settings(home=tmp_path / "moved", database_url=postgres.new_database())
    kgrec(moved, "restore", backup)
    assert rows_of(kgrec(moved, "export", "interactions").stdout) == rows_of(
        answers["exports"]["interactions"]
    )
    assert "FAISS indexes" in kgrec(moved, "status").stdout


def test_the_data_and_its_imports_are_whole(released, tmp_path):
    settings, answers = released
    for kind, text in answers["exports"].items():
        rows = rows_of(kgrec(settings, "export", kind).stdout)
        is_deleted = {"item_id": "anime-28", "available": "false"}.items()  # which 0.1.0 left out
        assert [row for row in rows if not is_deleted <= row.items()] == rows_of(text)
    kgrec(
        settings, "import", *(tmp_path / "files" / f"{name}.csv" for name in ("ratings", "undated", "dated"))
    )
    assert rows_of(kgrec(settings, "export", "interactions").stdout) == rows_of(
        answers["exports"]["interactions"]
    )

    kgrec(settings, "import", "--undo", 4)
    kgrec(settings, "import", "--undo", 6)
    kgrec(settings, "import", "--undo", 2)
    with in_process(settings) as api:
        assert api.get("/items/drama-3")["title"] == "Drama No. 3"
        assert api.get("/users/shopper")["events"] == 2
        api.get("/users/u119", status=404)
        api.get("/items/anime-28", status=404)
        assert api.act("late", "horror-1", event_id="e-1") == {"stored": 0, "duplicates": 1}


def test_its_rows_do_not_double_when_their_files_grow(released, tmp_path):
    settings, _ = released
    undated, dated = (tmp_path / "files" / f"{name}.csv" for name in ("undated", "dated"))
    with in_process(settings) as api:
        api.call("DELETE", "/users/shopper/interactions", item_id="comedy-3")
    undated.write_text(undated.read_text() + "shopper,comedy-6\n")
    assert "1 added, 4 unchanged" in kgrec(settings, "import", undated).stdout
    for path in (undated, dated):
        header, *rows = path.read_text().splitlines()
        path.write_text(f"{header},price\n" + "".join(f"{row},5\n" for row in rows))
        assert "Interactions: 0 added" in kgrec(settings, "import", path).stdout
    undated.write_text("user_id,item_id\n" + "".join(f"shopper,comedy-{n}\n" for n in (7, 2, 1, 2)))
    assert "1 added, 3 unchanged" in kgrec(settings, "import", undated).stdout
    stored = rows_of(kgrec(settings, "export", "interactions").stdout)
    assert sorted((row["item_id"], row["value"]) for row in stored if row["user_id"] == "shopper") == [
        *((f"comedy-{n}", "5") for n in (1, 2, 2, 4, 5, 6)),
        ("comedy-7", ""),
    ]


def test_the_keys_and_the_models_answer_as_they_did(released):
    settings, answers = released
    with in_process(settings) as api:
        assert {"api": api.keys.api, "admin": api.keys.admin} == answers["keys"]
        for user_id, then in answers["lists"]["kdgat"].items():
            now = api.reply(user_id, model="kdgat")
            assert now["model_version"] == "1"
            assert ids(now) == [item["item_id"] for item in then]
            assert [item["score"] for item in now["items"]] == approx(
                [item["score"] for item in then], abs=1e-5
            )
        pairs = [{key: then[key] for key in ("user_id", "item_id")} for then in answers["ratings"]]
        now = api.post("/ratings/predict", {"pairs": pairs})["predictions"]
        assert [each["rating"] for each in now] == approx(
            [each["rating"] for each in answers["ratings"]], abs=2e-4
        )
        for user_id in answers["lists"]["auto"].keys() - {"late", "shopper", "u119"}:
            now = api.reply(user_id)
            assert now["source"] == "personalized"
            assert ids(now) == [item["item_id"] for item in answers["lists"]["auto"][user_id]]
            assert genre_of(ids(now)[0]) == favourite(user_id)


def test_a_user_whom_the_release_deleted_stays_deleted_and_loses_their_id(released, holders, tmp_path):
    settings, _ = released
    assert holders(settings, "u119")
    with closing(Database.open(settings)) as database:
        tidy_versions(database, settings)
    assert holders(settings, "u119") == set() != holders(settings, "u118")

    old_files = [tmp_path / "files" / f"{name}.csv" for name in ("ratings", "users", "items")]
    assert "11 of deleted users" in kgrec(settings, "import", *old_files).stdout
    assert holders(settings, "u119") == set()
    with in_process(settings) as api:
        api.get("/items/anime-28", status=404)
        api.call("PUT", "/users/u119", {})
        kgrec(settings, "import", *old_files)
        assert (api.get("/users/u119")["events"], api.get("/users/u119")["attributes"]) == (0, {})
