import sys

import pytest
from support.world import load_world
from typer.testing import CliRunner

from kgrec.cli import app
from kgrec.errors import KgrecError
from kgrec.schema.recipes.experiments import EXPERIMENTS
from kgrec.settings import Settings
from kgrec.store import versions
from kgrec.store.database import Database

QUICK = "--epochs 1 --set steps=2 --set dimensions=8 --set contrast_batch=16"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    database = Database.open(Settings(home=(home := tmp_path_factory.mktemp("world"))))
    load_world(database)
    yield home
    assert versions.active(database) is None
    database.close()


@pytest.fixture
def experiment(world, tmp_path):
    def run(arguments, home=world):
        command = ["experiment", *arguments.split(), "--threads", "1", "--out", str(tmp_path)]
        done = CliRunner().invoke(app, command, env={"KGREC_HOME": str(home)}, catch_exceptions=False)
        lines = [line.split("|")[1:-1] for line in done.stdout.splitlines() if line.startswith("|")]
        (_, *headings), _, *rows = ([cell.strip() for cell in line] for line in lines)
        table = {label: dict(zip(headings, cells, strict=True)) for label, *cells in rows}
        return table, done.stderr.count("Run ")

    return run


def test_the_ranking_experiments_share_their_runs(experiment, tmp_path):
    tables, trained = {}, {}
    for name in ("comparison", "sparsity", "ablations", "edge-dropout", "temperature"):
        tables[name], trained[name] = experiment(f"{name} {QUICK}")
        assert {row.label for row in EXPERIMENTS[name].rows} <= set(tables[name])
        assert "| default" in (tmp_path / f"{name}.md").read_text(encoding="utf-8")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert list(trained.values()) == [8, 0, 3, 3, 3]
    assert tables["temperature"]["T=1"]["NDCG"] == tables["comparison"]["paper"]["NDCG"]
    table, count = experiment(f"ablations {QUICK} --row -d --seeds 2")
    assert count == 1 and list(table) == ["-d"] and float(table["-d"]["NDCG's s.d."]) > 0


def test_the_rating_experiments_share_theirs(experiment):
    pytest.importorskip("surprise")
    quick = "--folds 1 --set steps=21 --set embedding_steps=21"
    table, _ = experiment(f"ratings {quick} --row paper --row BiasedSVD")
    assert all(0.4 < float(row["MAE"]) < float(row["RMSE"]) < 1.3 for row in table.values())
    for name, label, loss in (("translations", "TransH", "triples"), ("learning-rate", "rate=0.13", "LSTM")):
        again, trained = experiment(f"{name} {quick} --row {label}")
        assert not trained and again[label]["RMSE"] == table["paper"]["RMSE"]
        assert float(again[label][f"last {loss} loss"]) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ablation", "choose from comparison, ablations"),
        ("ablations --row KGAT", "choose from paper, -d"),
        ("comparison --core 100", "lower --core"),
        ("comparison --set dimension=3", "did you mean"),
        ("ratings", r"pip install .*\[baselines\]"),
    ],
)
def test_a_mistake_is_one_sentence(experiment, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "surprise", None)
    with pytest.raises(KgrecError, match=message):
        experiment(arguments)


def test_an_empty_home_says_to_import(experiment, tmp_path):
    with pytest.raises(KgrecError, match="kgrec import"):
        experiment("comparison", home=tmp_path / "empty")
