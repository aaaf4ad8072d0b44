"""Declares the settings of ML-KDGATMoco."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class RankingRecipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The defaults are the default preset. A setting left at None is derived from the size of the data."""

    # The network
    dimensions: int | None = Field(default=None, ge=2, le=1024, description="d, the embedding size.")
    layers: int = Field(default=1, ge=1, le=4, description="L, the hops mixed into a node.")
    attention: Literal["dynamic", "static"] = Field(
        default="dynamic", description="static is KGAT's, the ablation -d. It cannot be served."
    )
    attention_dimensions: int = Field(default=16, ge=1, le=256, description="Rows of the attention's W.")
    transform_rank: int | None = Field(default=8, ge=1, le=1024, description="Of Transform; None is full.")
    relation_dimensions: int = Field(default=16, ge=1, le=1024, description="TransR's relation space.")
    slope: float = Field(default=1.0, ge=0, le=1, description="Of Bi-Interaction's LeakyReLU.")
    readout_units: int | None = Field(
        default=None, ge=0, le=4096, description="Of the readout; softmax only."
    )
    message_dropout: float | None = Field(default=None, ge=0, lt=1, description="On each layer's output.")
    user_embeddings: bool = Field(default=False, description="Otherwise a user is only their history.")
    prune: bool = Field(default=True, description="Drop dead-end entities and facts stated twice.")

    # The main loss
    objective: Literal["softmax", "bpr"] = Field(default="softmax", description="Hide and predict, or BPR.")
    temperature: float | None = Field(default=None, ge=0.03, le=10, description="Of the softmax.")
    negatives: int = Field(default=4096, ge=2, description="A larger catalogue is sampled down to this.")
    interaction_dropout: float = Field(default=0.35, gt=0, lt=1, description="ρ for interactions.")
    fact_dropout: float = Field(default=0.2, ge=0, lt=1, description="ρ for the other edges.")

    # The auxiliary losses
    kg_weight: float = Field(default=0.01, ge=0, description="λ₂, the weight of TransR.")
    contrast_weight: float = Field(default=0.01, ge=0, description="λ₃, the weight of InfoNCE.")
    auxiliary_every: int = Field(default=8, ge=1, description="Steps between auxiliary losses.")
    contrast_temperature: float = Field(default=1.0, ge=0.03, description="T in InfoNCE.")
    contrast_batch: int = Field(default=256, ge=1, le=65_536, description="Nodes contrasted at each level.")
    moco: bool = Field(default=True, description="Otherwise negatives come from the batch, the ablation -m.")
    projection: bool = Field(default=True, description="Otherwise InfoNCE reads e* itself, the ablation -p.")
    queue_length: int = Field(default=1024, ge=1, le=262_144, description="Negatives in each MoCo queue.")
    momentum: float | None = Field(default=None, ge=0, lt=1, description="m, of the key encoder.")

    # Optimisation
    batch_size: int | None = Field(default=None, ge=1, description="Users (softmax) or interactions (BPR).")
    learning_rate: float = Field(default=0.02, gt=0, description="Adam's, for embeddings.")
    layer_rate: float = Field(default=0.003, ge=0, description="The layers' learning rate, as a share of it.")
    l2: float = Field(default=0.0, ge=0, description="λ₄.")
    steps: int | None = Field(default=None, ge=1, description="The most steps before the refit.")
    epochs: int | None = Field(default=None, ge=1, description="The same in epochs, validating after each.")
    patience: int = Field(default=3, ge=1, description="Worse validations in a row before stopping.")
    tolerance: float = Field(default=0.04, ge=0, lt=1, description="A smaller relative fall is chance.")
    stop_on: Literal["ndcg", "recall"] = Field(default="ndcg", description="The validation metric, at 10.")
    refit: float = Field(default=0.5, ge=0, le=10, description="Further steps on all events, as a share.")


# Rong et al., Scientific Reports, 2024, doi:10.1038/s41598-024-74516-z
PAPER: dict[str, Any] = {
    "dimensions": 64,
    "transform_rank": None,
    "relation_dimensions": 64,
    "slope": 0.01,
    "message_dropout": 0.1,
    "user_embeddings": True,
    "prune": False,
    "objective": "bpr",
    "interaction_dropout": 0.2,
    "auxiliary_every": 1,
    "contrast_batch": 512,
    "momentum": 0.999,
    "batch_size": 4096,
    "learning_rate": 0.001,
    "layer_rate": 1.0,
    "l2": 1e-5,
    "epochs": 500,
    "patience": 50,
    "tolerance": 0.0,
    "stop_on": "recall",
    "refit": 0.0,
}
