from dataclasses import replace

import numpy as np
import pytest
from support.world import snapshot_of

from kgrec.schema.recipes.experiments import EXPERIMENTS
from kgrec.training.engine.holdout import hits_in
from kgrec.training.engine.run import Run
from kgrec.training.evaluation.metrics import RANKING
from kgrec.training.experiments import trials
from kgrec.training.experiments.ledger import Ledger
from kgrec.training.experiments.protocol import fold, k_core
from kgrec.training.experiments.summary import history_groups, summarise


def test_the_core_is_peeled_until_nothing_changes_and_repeats_do_not_count():
    square = [(user, item) for user in "ab" for item in "xy"]
    chain = [("c", "y"), ("c", "z"), ("d", "z"), ("d", "w"), ("d", "w"), ("a", "x")]
    core = k_core(snapshot_of(square + chain), 2)
    assert (core.user_ids, core.item_ids, len(core.log.events)) == (["a", "b"], ["x", "y"], 5)


def test_five_folds_test_each_rating_once_and_hide_its_earlier_ratings():
    snapshot = snapshot_of([(f"u{user}", f"i{item}") for user in range(5) for item in range(4)] * 2)
    rated = replace(snapshot.log.events, ratings=np.arange(40, dtype=np.float32))
    folds = [fold(replace(snapshot, log=replace(snapshot.log, events=rated)), 0, n) for n in range(5)]
    tested = np.concatenate([each.hidden.events.ratings for each in folds])
    assert sorted(tested) == [n for n in range(40) if n % 8 >= 4]
    for each in folds:
        assert len(each.visible.log.events) == 32
        assert not np.isin(each.visible.log.pairs(), each.hidden.pairs()).any()


def test_no_model_learns_from_the_test_and_no_list_holds_a_known_item(monkeypatch, recipe, split):
    lists = []
    monkeypatch.setattr(trials, "ranking_metrics", lambda found, *_: lists.append(found) or {})
    hidden = split.test.hidden
    other = replace(hidden, events=replace(hidden.events, items=hidden.events.items[::-1]))
    for test in (split.test, replace(split.test, hidden=other)):
        trials.rank(None, recipe.model_copy(update={"epochs": 4}), split._replace(test=test), Run())
    assert np.array_equal(*lists)
    assert not hits_in(lists[0], split.test.users, split.test.visible.log).any()


def test_history_groups_have_equal_totals():
    lengths = np.array([12, 6, 6, 4, 4, 4, 1, 2, 2, 2, 2, 3])
    groups = history_groups(lengths)
    assert list(groups) == ["1–3", "4–4", "6–6", "12–12"]
    assert [lengths[group].sum() for group in groups.values()] == [12] * 4


def test_the_table_by_hand():
    def runs(*levels):
        return [dict.fromkeys(RANKING, np.linspace(0, 2 * level, 30)) | {"epoch": 7} for level in levels]

    ablations = replace(EXPERIMENTS["ablations"], rows=EXPERIMENTS["ablations"].rows[:2])
    row = summarise(ablations, {"paper": runs(0.3, 0.5), "-d": runs(0.2, 0.4)}).table["-d"]
    assert (row["NDCG"], row["NDCG's s.d."], row["best epoch"]) == ("0.3000", "0.1414", "7, 7")
    assert row["NDCG against paper"] == "-25.0% (-25.0%, -25.0%)"  # every user loses a quarter


def test_the_ledger_keeps_checkpoints_until_a_run_ends_and_tells_data_apart(tmp_path):
    def interrupted(shelf):
        shelf["half"] = b"\x07"
        raise KeyboardInterrupt

    def finish(shelf):
        return {"from": np.array(list(shelf.get("half") or b"\x00"))}

    one, other = snapshot_of([("ana", "tea")]), snapshot_of([("ana", "tea")], triples=[("tea", "is", "hot")])
    with pytest.raises(KeyboardInterrupt):
        Ledger(tmp_path, one).result({"seed": 0}, interrupted)
    assert Ledger(tmp_path, one).result({"seed": 1}, finish)["from"] == 0
    assert Ledger(tmp_path, other).result({"seed": 0}, finish)["from"] == 0
    assert Ledger(tmp_path, one).result({"seed": 0}, finish)["from"] == 7
    assert Ledger(tmp_path, one).result({"seed": 0}, interrupted)["from"] == 7
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
