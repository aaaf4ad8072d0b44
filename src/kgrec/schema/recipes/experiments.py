"""Declares the papers' experiments, each as the rows of its table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .request import Preset, Task

PAPER_ROW = "paper"
RANKING_BASELINES = ("KGAT", "KGCN", "LightGCN", "SGL", "SimGCL", "XSimGCL")
RATING_BASELINES = ("UserCF", "ItemCF", "SlopeOne", "SVD", "BiasedSVD", "NMF")


@dataclass(frozen=True)
class Row:
    """Names a baseline, or else the paper's own model, with changes to a preset."""

    label: str
    changes: Mapping[str, object] = field(default_factory=dict)
    preset: Preset = "paper"
    baseline: str | None = None


@dataclass(frozen=True)
class Experiment:
    title: str
    task: Task
    rows: tuple[Row, ...]
    reference: str = PAPER_ROW  # the row with the published settings
    is_sweep: bool = False
    by_history: bool = False
    loss: str | None = None  # the stage of training whose loss is compared


def _against(baselines: tuple[str, ...]) -> tuple[Row, ...]:
    return *(Row(name, baseline=name) for name in baselines), Row(PAPER_ROW), _DEFAULT


def _sweep(symbol: str, settings: tuple[str, ...], *values: float) -> tuple[Row, ...]:
    return *(Row(f"{symbol}={value:g}", dict.fromkeys(settings, value)) for value in values), _DEFAULT


_DEFAULT = Row("default", preset="default")

EXPERIMENTS = {
    "comparison": Experiment("ML-KDGATMoco and its baselines", "ranking", _against(RANKING_BASELINES)),
    "ablations": Experiment(
        "ML-KDGATMoco without dynamic attention (-d), MoCo (-m) or the projection (-p)",
        "ranking",
        (
            Row(PAPER_ROW),
            Row("-d", {"attention": "static"}),
            Row("-m", {"moco": False}),
            Row("-p", {"projection": False}),
            _DEFAULT,
        ),
    ),
    "sparsity": Experiment(
        "NDCG@10 by the length of a user's history", "ranking", _against(RANKING_BASELINES), by_history=True
    ),
    "edge-dropout": Experiment(
        "The share ρ of edges that a view drops",
        "ranking",
        _sweep("rho", ("interaction_dropout", "fact_dropout"), 0.05, 0.2, 0.5, 0.8),
        reference="rho=0.2",
        is_sweep=True,
    ),
    "temperature": Experiment(
        "InfoNCE's temperature T",
        "ranking",
        _sweep("T", ("contrast_temperature",), 0.05, 0.2, 1.0, 5.0),
        reference="T=1",
        is_sweep=True,
    ),
    "ratings": Experiment("KG-LSTM-UserCF and its baselines", "ratings", _against(RATING_BASELINES)),
    "translations": Experiment(
        "The embedding of KG-LSTM-UserCF's triples",
        "ratings",
        (*(Row(name, {"embedding": name.lower()}) for name in ("TransE", "TransH", "TransR")), _DEFAULT),
        reference="TransH",
        loss="triples",
    ),
    "learning-rate": Experiment(
        "The LSTM's learning rate",
        "ratings",
        _sweep("rate", ("learning_rate",), 0.01, 0.04, 0.13, 0.4, 1.0),
        reference="rate=0.13",
        is_sweep=True,
        loss="LSTM",
    ),
}
