"""What each split hides, and that none of it shows through."""

from dataclasses import replace

import numpy as np
import pytest
from support.world import snapshot_of

from kgrec.data.feedback import Feedback
from kgrec.data.history import Log
from kgrec.errors import Conflict
from kgrec.training.evaluation import splits
from kgrec.training.evaluation.rating_errors import hidden_ratings
from kgrec.training.evaluation.splits import default_split, split_by
from kgrec.training.evaluation.test_set import of_sampled_users, wanted


def shop(history, timed=True, **columns):
    """`a1 b2` is user a on item 1, then user b on item 2. Columns are by user, then in that order."""
    plain = snapshot_of([(word[0], word[1:]) for word in history.split()], timed)
    changed = {
        name: np.array(values, getattr(plain.log.events, name).dtype) for name, values in columns.items()
    }
    return replace(plain, log=Log(plain.log.offsets, replace(plain.log.events, **changed)))


def words(snapshot, log):
    rows = zip(log.users, log.events.items, strict=True)
    return " ".join(snapshot.user_ids[user] + snapshot.item_ids[item] for user, item in rows)


def parts(holdout):
    return words(holdout.visible, holdout.visible.log), words(holdout.visible, holdout.hidden)


def test_one_time_hides_everyone_s_future_and_asks_only_for_items_that_are_new_to_them():
    whole = shop("a1 b1 a2 b2 a3 b3 a4 a1 c9 c9 b7")
    holdout = splits.at_one_time(whole, share=0.4)
    assert parts(holdout) == ("a1 a2 a3 a4 b1 b2 b3", "b7 c9")
    stored = holdout.visible.compacted()
    assert (stored.user_ids, stored.item_ids) == (["a", "b"], ["1", "2", "3", "4"])
    assert words(stored, stored.log) == "a1 a2 a3 a4 b1 b2 b3"


def test_missing_dates_neither_move_the_cut_nor_count_as_late():
    whole = shop(
        "a0 a1 a2 a3 a4 a5 a6 a7 a8 a9", timestamps=[np.nan, 1, 2, 3, 4, 5, 6, np.nan, np.nan, np.nan]
    )
    assert parts(splits.at_one_time(whole))[1] == "a6"


def test_by_time_hides_each_user_s_last_items_and_all_that_came_after_them():
    assert parts(splits.by_time(shop("a1 a2 b1 a3 a4 a5 a1 a5 b2"), 0)) == ("a1 a2 a3 a4 b1 b2", "a5")


def test_ties_in_time_fall_at_random():
    whole = shop("a1 a2 a3 a4 a5", timestamps=[1, 2, 2, 2, 2])
    assert {parts(splits.by_time(whole, seed))[1] for seed in range(30)} == {"a2", "a3", "a4", "a5"}


def test_a_random_split_leaves_no_trace_of_time_or_order_and_keeps_repeats_together():
    history = " ".join(f"{user}{item:02}" for user in "ab" for item in [*range(50), *range(50)])
    holdout = splits.at_random(shop(history, ratings=([1] * 50 + [5] * 50) * 2), 0)
    known, log = holdout.visible, holdout.visible.log
    assert np.diff(holdout.hidden.offsets).tolist() == [10, 10]
    assert len(log.events) == 160 and not np.isin(log.pairs(), holdout.hidden.pairs()).any()
    assert np.isnan(log.events.timestamps).all()
    for user in range(2):
        items = log.of(user).items
        assert abs(np.corrcoef(items, known.serials[log.users == user])[0, 1]) < 0.4
    assert (log.latest_ratings().events.ratings == 5).all()


def test_new_items_lose_every_event():
    holdout = splits.of_items(shop("a1 a2 a3 a4 b1 b2 b3 b4 b4"), 0, share=0.5)
    assert len(set(holdout.hidden.events.items)) == 2 and len(holdout.hidden.events) == 4
    assert not set(holdout.hidden.events.items) & set(holdout.visible.log.events.items)


def test_the_default_split_needs_times_that_differ():
    history = "a1 a2 a3 a4 a5 a6"
    assert default_split(shop(history)) == "time"
    assert default_split(shop(history, timestamps=[7] * 6)) == default_split(shop(history, False)) == "random"
    with pytest.raises(Conflict, match="--split random"):
        split_by("user-time", shop(history, False), 0)


def test_a_dislike_is_no_hit_and_a_rating_outlives_a_later_view():
    whole = shop("a1 a2 a3 a4 a4", types=[0, 0, 1, 0, 2], ratings=[1, 2, np.nan, 4, np.nan])
    hidden = splits.at_one_time(whole, share=0.75).hidden
    assert words(whole, wanted(hidden, Feedback([None, "dislike", "view"], {}))) == "a4"
    assert hidden_ratings(whole, hidden).events.ratings.tolist() == [4]


def test_a_sampled_user_keeps_all_that_is_hidden():
    log = shop("a1 a2 b1 b2 c1 c2").log
    assert sorted(np.diff(of_sampled_users(log, 2, 0).offsets)) == [0, 2, 2]
