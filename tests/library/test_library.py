import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from support.commands import kgrec as command
from support.service import in_process
from support.world import GENRES, PER_GENRE, planted_events, planted_items

import kgrec
from kgrec.errors import Conflict, InvalidInput, NotFound

QUICK = {"ranking.steps": 30, "ratings.steps": 5, "embedding_steps": 5, "sweeps": 12, "threads": 1}
NUMBERS = {item.item_id: number for number, item in enumerate(planted_items())}


def genre(item):
    return GENRES[item // PER_GENRE]


def log():
    rows = [(int(e.user_id[1:]), NUMBERS[e.item_id], e.rating, e.timestamp) for e in planted_events()]
    frame = pd.DataFrame(
        [*rows, (np.nan, 3, 5, 1.7e9), (1, 31, np.nan, np.nan)], columns=["Kunde", "SKU", "rating", "t"]
    )
    return frame.assign(timestamp=pd.to_datetime(frame.pop("t"), unit="s"))


def catalogue():
    items = planted_items()
    columns = {
        "title": [item.title for item in items],
        "genres": [item.attributes["genres"] for item in items],
    }
    return pl.DataFrame({"item_id": range(len(items)), **columns})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGREC_HOME", str(home := tmp_path_factory.mktemp("library") / "home"))
        patch.setenv("KGREC_DATABASE_URL", "postgresql://nobody@127.0.0.1:1/none")
        fitted = kgrec.fit(log(), catalogue(), columns={"user_id": "Kunde"}, **QUICK)
    assert not home.exists()
    return fitted


def test_everyone_gets_their_planted_genre_with_the_ids_and_the_kind_of_frame_that_went_in(model):
    lists = model.recommend(k=3)
    assert isinstance(lists, pd.DataFrame) and list(lists) == ["user_id", "item_id", "rank", "score"]
    assert sorted(lists["user_id"]) == sorted(list(range(300)) * 3) and list(lists["rank"][:4]) == [
        1,
        2,
        3,
        1,
    ]
    right = [
        genre(item) == GENRES[user % 6] for user, item in zip(lists["user_id"], lists["item_id"], strict=True)
    ]
    assert np.mean(right) > 0.95
    assert lists.merge(log(), left_on=["user_id", "item_id"], right_on=["Kunde", "SKU"]).empty
    assert any("1 row" in note for note in model.notes) and "ease" in model.signals


@pytest.mark.parametrize(
    ("users", "kind"),
    [
        (7, pd.DataFrame),
        ("7", pd.DataFrame),
        (np.array([7.0, 7.0]), pd.DataFrame),
        (pl.Series([7]), pl.DataFrame),
        (pl.LazyFrame({"Customer ID": [7]}), pl.DataFrame),
        (pa.chunked_array([[7]]), pa.Table),
    ],
)
def test_users_come_in_any_form(model, users, kind):
    found = model.recommend(users)
    assert isinstance(found, kind)
    assert pa.table(found).to_pydict() == pa.table(model.recommend([7])).to_pydict()


def test_it_takes_the_options_of_http(model):
    found = model.recommend(
        0, 2, filter="genres = anime", exclude=pd.Series([150]), fields=["title", "genres"]
    )
    assert [list(own) for own in found["genres"]] == [["anime"]] * 2 and 150 not in set(found["item_id"])
    assert found["title"].str.startswith("Anime").all()
    assert set(model.recommend(0, candidates=np.array([100, 101]))["item_id"]) <= {100, 101}
    visitor = model.recommend(history=[60, 61], explain=True, k=3)
    assert list(map(genre, visitor["item_id"])) == ["western"] * 3 and visitor["user_id"].isna().all()
    assert visitor["reasons"][0][0].startswith("You showed interest in Western")
    assert model.recommend([]).empty
    with pytest.raises(InvalidInput, match="colour"):
        model.recommend(0, colour="red")
    with pytest.raises(InvalidInput, match="user_id"):
        model.recommend([np.nan])


def test_similar_items_and_ratings(model):
    similar = model.similar([0, 60], k=4)
    assert list(similar) == ["item_id", "similar_id", "rank", "score"]
    assert list(map(genre, similar["similar_id"])) == ["horror"] * 4 + ["western"] * 4
    with pytest.raises(NotFound):
        model.similar("nothing")
    predicted = model.predict(pa.table({"user": [0, 0, 9999], "item": [1, 100, 1]}))
    assert predicted["user_id"].to_pylist() == [0, 0, 9999] and predicted.column_names[-1] == "rating"
    liked, other, _ = predicted["rating"].to_pylist()
    assert liked > 4 and liked > other


def test_a_saved_model_answers_alike_and_a_service_can_activate_it(model, tmp_path, sqlite_settings):
    model.save(folder := tmp_path / "saved")
    model.save(folder)
    expected = model.recommend([7, 8], explain=True)
    pd.testing.assert_frame_equal(kgrec.load(folder).recommend([7, 8], explain=True), expected)

    assert "kgrec import" in command(sqlite_settings, "activate", folder, succeeds=False).stderr
    log().rename(columns={"Kunde": "user_id"}).to_parquet(tmp_path / "log.parquet")
    catalogue().write_parquet(tmp_path / "items.parquet")
    command(sqlite_settings, "import", tmp_path / "log.parquet", tmp_path / "items.parquet")
    assert command(sqlite_settings, "activate", folder).stdout == "Version 1 is active.\n"
    shutil.rmtree(folder)
    assert (
        f"signals of version 1\n  {', '.join(model.signals)}\n" in command(sqlite_settings, "status").stdout
    )
    with in_process(sqlite_settings) as api:
        served = api.reply("7")["items"]
        assert [int(item["item_id"]) for item in served] == list(expected["item_id"][:10])
        assert [item["score"] for item in served] == approx(list(expected["score"][:10]), abs=1e-5)


def test_a_home_opens_with_its_present_data_and_can_be_saved(shop, tmp_path):
    shop.act("u1", bought := shop.top("u1")[0])
    home = kgrec.load(shop.settings.home)
    assert list(home.recommend("u1")["item_id"]) == shop.top("u1") and bought not in shop.top("u1")
    home.save(tmp_path / "saved")
    assert list(kgrec.load(tmp_path / "saved").recommend("u1")["item_id"]) == shop.top("u1")


def test_mistakes_are_named_and_lose_nothing(model, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(Conflict, match="other files"):
        model.save(tmp_path)
    with pytest.raises(NotFound, match="neither"):
        kgrec.load(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    with pytest.raises(InvalidInput, match="dimensions"):
        kgrec.fit(log(), dimension=8)
    with pytest.raises(InvalidInput, match="frame"):
        kgrec.fit([(1, 2)])
    with pytest.raises(Conflict, match="impression"):
        kgrec.fit(pl.DataFrame({"user_id": [1], "item_id": [2], "type": ["impression"]}))


def test_the_manuals_example_runs(model, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kgrec, "fit", lambda orders, items: model, raising=False)  # which has just run
    exec(
        re.search(r"```python\n(.*?)```", page, re.DOTALL)[1],
        names := {"orders": log(), "products": catalogue()},
    )
    assert len(names["everyone"]) == 3000
