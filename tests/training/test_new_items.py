import numpy as np
import scipy.sparse as sp
from pytest import approx
from support.world import snapshot_of

from kgrec.kernels.arrays import Ragged
from kgrec.ranking.kdgat.encoder import UserEncoder
from kgrec.ranking.kdgat.estimates import Estimator
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.training.engine.run import Run
from kgrec.training.pipeline import train


def series_shop(titles_tell):
    """Each user owns three of a series' five volumes. Vectors of two dimensions mix the series up."""
    random = np.random.default_rng(0)
    pairs = [(f"u{n}", f"{n % 100}-{volume}") for n in range(600) for volume in random.choice(5, 3, False)]
    words = ["".join(random.choice(list("abcdefgh"), 8)) for _ in range(100)]
    titles = {
        item: f"The {words[int(item[:-2]) if titles_tell else random.integers(100)]} {item[-1]}"
        for _, item in pairs
    }
    snapshot = snapshot_of(pairs, item_titles=titles, item_attributes={item: {} for item in titles})
    return train(
        snapshot, TrainingRequest(only="ranking", settings={"steps": 10, "dimensions": 2}), Run()
    ).parts


def test_shared_words_count_where_they_tell_and_their_likeness_is_the_tf_idf_cosine():
    assert series_shop(titles_tell=False)["content"].info["mix"][1] == 0
    parts = series_shop(titles_tell=True)
    content = parts["content"]
    assert content.info["mix"][1] > 0

    offsets, facts, idf = (content.arrays[name] for name in ("offsets", "facts", "idf"))
    rows = sp.csr_array((idf[facts], facts, offsets)).toarray()
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    profile = rows[liked := np.int32([0, 1, 70])].sum(axis=0)
    found = Estimator(content, UserEncoder(parts["kdgat"])).likeness(
        liked, Ragged(offsets.copy(), facts.copy())
    )
    assert found == approx(rows @ profile / np.linalg.norm(profile), abs=1e-5) and found.max() > 0.8
