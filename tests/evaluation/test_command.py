"""`kgrec evaluate` from end to end, on the planted world with its triples attached to the wrong items."""

import json
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter
from support.commands import kgrec
from support.world import planted_events, planted_items, planted_snapshot, snapshot_of

from kgrec.errors import Conflict
from kgrec.schema.recipes.evaluation import EvaluationRequest
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.records import Triple
from kgrec.settings import Settings
from kgrec.store import catalogue, changes, events, triples
from kgrec.store.database import Database
from kgrec.training.engine.run import Run
from kgrec.training.evaluation.evaluate import evaluate
from kgrec.training.evaluation.graph_study import with_shuffled_links
from kgrec.training.evaluation.report.output import write_report
from kgrec.training.evaluation.results import Evaluation

QUICK = ("--set=ranking.steps=30", "--set=ratings.steps=5", "--set=ratings.sweeps=12", "--threads=1")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    # Named outright, so that a trial which followed the environment would write to them.
    settings = Settings(home=folder / "home", database_url=f"sqlite:///{folder}/shop.db")
    database = Database.open(settings)
    catalogue.put(database, "item", planted_items())
    wrong = with_shuffled_links(planted_snapshot(), 1).triples
    triples.add(database, [Triple(head=head, relation=name, tail=tail) for head, name, tail in wrong])
    # Views were long ago, so serving would list their items again. Six users arrive after all the others.
    known = [event.model_copy(update={"type": "view"}) for event in planted_events(range(120))]
    late = [event.model_copy(update={"timestamp": 1.75e9}) for event in planted_events(range(120, 126))]
    events.add(database, [known + late])
    before = changes.head(database)
    bundles = {"KGREC_BUNDLE_URL": str(folder / "bundles")}
    text = kgrec(settings, "evaluate", "--graph", "--out", folder / "out", *QUICK, **bundles).stdout
    after = changes.head(database)
    database.close()
    results = json.loads((folder / "out/results.json").read_text())
    return SimpleNamespace(folder=folder, text=text, results=results, heads=(before, after))


def ndcg_of(part):
    return {name: found["value"] for name, found in part["ndcg"].items()}


def test_the_store_and_its_versions_are_left_alone(done):
    assert done.heads[0] == done.heads[1]
    assert not (done.folder / "bundles").exists()


def test_every_model_but_popularity_finds_the_planted_tastes(done):
    models = done.results["ranking"]["models"]
    assert done.results["setup"]["split"] == "time"
    for model in ("auto", "kdgat", "EASE", "item-kNN"):
        assert models[model]["ndcg"]["low"] > models["popular"]["ndcg"]["high"]
        assert f"{models[model]['ndcg']['value']:.4f}" in done.text
    # Lists that were crowded with items viewed long ago would fall far short of EASE's.
    assert models["kdgat"]["ndcg"]["value"] > 0.8 * models["EASE"]["ndcg"]["value"]
    assert done.results["ratings"]["pairs"] == done.results["setup"]["scored_pairs"]


def test_groups_add_up_and_new_users_get_the_same_popular_list_from_every_simple_method(done):
    ranking = done.results["ranking"]
    new, *others = (group for group in ranking["groups"] if group["name"] != "new items")
    assert (new["name"], new["users"]) == ("new users", 6)
    total = sum(group["users"] * ndcg_of(group)["auto"] for group in (new, *others))
    assert total / done.results["setup"]["scored_users"] == pytest.approx(
        ranking["models"]["auto"]["ndcg"]["value"]
    )
    assert ndcg_of(new)["EASE"] == ndcg_of(new)["item-kNN"] == ndcg_of(new)["popular"]


def test_right_attributes_place_new_items_and_wrong_triples_are_called_out(done):
    ndcg = ndcg_of(done.results["graph"]["new_items"])
    assert ndcg["with the graph"] > 1.5 * max(ndcg["without it"], ndcg["shuffled links"])
    assert "For new items, the graph helps:" in done.text
    (warning,) = done.results["warnings"]
    assert warning.startswith("The triples look attached to the wrong items") and warning in done.text


def test_the_page_needs_no_other_file_and_keeps_text_as_text(done, tmp_path):
    markup, tags, texts, parser = '<script src="x">&amp;</script>', [], [], HTMLParser()
    write_report(replace(TypeAdapter(Evaluation).validate_python(done.results), notes=[markup]), tmp_path)
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "report.html").read_text())
    sources = [value for _, attributes in tags for name, value in attributes if name in ("src", "href")]
    assert len(sources) == 7 and all(source.startswith("data:image/svg+xml") for source in sources)
    assert all(sentence in "".join(texts) for sentence in (markup, *done.results["findings"]))


@pytest.mark.parametrize(("graph", "cause"), [(False, "nothing to test on"), (True, "no graph")])
def test_data_that_cannot_answer_is_refused_before_training(graph, cause, sqlite_settings):
    request = EvaluationRequest(None, 10, 100, graph, TrainingRequest())
    with pytest.raises(Conflict, match=cause):
        evaluate(snapshot_of([("a", "1"), ("b", "2")]), request, sqlite_settings, Run())
