"""The choice between the plain blend, a fitted blend and a network, on lists whose rule is known."""

import numpy as np
import pytest

from kgrec.ranking.ranker import Ranker
from kgrec.training.engine.run import Run
from kgrec.training.ranker.fit import Choice, choose_ranker
from kgrec.training.ranker.lists import Lists

BLEND = np.float32([1, 0, 0, 0])
IS_PENALTY = np.array([False, False, False, True])


def chosen(rule, users=1500):
    """The answer of each list is its best entry by the rule, with some noise."""
    random = np.random.default_rng(0)
    x = random.standard_normal((users, 30, 4), np.float32)
    x[..., 3] = 0
    liking = rule(x) + 0.3 * random.gumbel(size=x.shape[:2])
    hits = liking == liking.max(axis=1, keepdims=True)
    lists = Lists(x, np.ones_like(hits), hits, np.ones(users, int), np.arange(users), np.zeros(users, bool))
    plain = Ranker.blend(BLEND - IS_PENALTY)
    given = Choice("plain blend", plain, lists.ndcg(plain))
    return choose_ranker(lists, given, BLEND, ~IS_PENALTY, IS_PENALTY, Run()), given


@pytest.mark.parametrize(
    ("rule", "users", "names"),
    [
        (lambda x: x[..., 0], 1500, ["plain blend"]),
        (lambda x: x[..., 1], 100, ["plain blend"]),  # too few users to tell
        (lambda x: x[..., 1], 1500, ["fitted blend", "learned ranker"]),
        (lambda x: x[..., 1] * x[..., 2], 1500, ["learned ranker"]),
    ],
)
def test_the_plain_blend_stays_unless_something_surely_beats_it(rule, users, names):
    choice, given = chosen(rule, users)
    assert choice.name in names
    assert choice is given or choice.ndcg.mean() > given.ndcg.mean() + 0.2
    assert choice.ranker.linear[3] == -1 and not choice.ranker.inner[3].any()
