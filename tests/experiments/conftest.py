import pytest
from support.world import planted_snapshot

from kgrec.schema.recipes.ranking import PAPER, RankingRecipe
from kgrec.training.experiments.protocol import split_by_user


@pytest.fixture(scope="session")
def split():
    return split_by_user(planted_snapshot(), 0)


@pytest.fixture(scope="session")
def recipe():
    """The preset `paper`, small and quick."""
    quick = {
        "dimensions": 16,
        "relation_dimensions": 8,
        "epochs": 12,
        "learning_rate": 0.05,
        "batch_size": 1024,
    }
    return RankingRecipe(**PAPER | quick | {"contrast_batch": 64, "queue_length": 128})
