"""Declares a request to train: a preset, and what to change in it."""

from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, JsonValue, ValidationError, model_validator

from kgrec.errors import first_problem
from kgrec.schema.records import Record

from . import ranking, ratings
from .ranking import RankingRecipe
from .ratings import RatingRecipe

Preset = Literal["default", "paper"]
Task = Literal["ranking", "ratings"]
Device = Literal["auto", "cpu", "cuda"]

MODELS: dict[str, tuple[type[BaseModel], dict[str, Any]]] = {
    "ranking": (RankingRecipe, ranking.PAPER),
    "ratings": (RatingRecipe, ratings.PAPER),
}


class Recipes(NamedTuple):
    ranking: RankingRecipe
    ratings: RatingRecipe


class TrainingRequest(Record, frozen=True):
    preset: Preset = "default"
    only: Task | None = Field(default=None, description="Carries the other over.")
    settings: dict[str, JsonValue] = Field(
        default_factory=dict, max_length=100, examples=[{"ranking.dimensions": 128}]
    )
    seed: int = Field(default=0, ge=0, lt=2**31)
    device: Device = "auto"
    threads: int | None = Field(default=None, ge=1, le=1024, description="Default: every core.")
    warm_start: bool = Field(
        default=False, description="Update the active version instead of starting afresh."
    )

    @model_validator(mode="after")
    def _has_valid_settings(self) -> Self:
        if self.recipes().ranking.attention == "static":
            raise ValueError(
                "setting ranking.attention: static attention cannot be served; "
                "`kgrec experiment ablations` measures it"
            )
        return self

    def recipes(self) -> Recipes:
        chosen = {
            model: dict(paper) if self.preset == "paper" else {} for model, (_, paper) in MODELS.items()
        }
        for key, value in self.settings.items():
            model, name = self._meaning_of(key)
            chosen[model][name] = value
        built: list[Any] = []
        for model, (recipe, _) in MODELS.items():
            try:
                built.append(recipe.model_validate(chosen[model]))
            except ValidationError as error:
                raise ValueError(f"setting {model}.{first_problem(error)}") from None
        return Recipes(*built)

    def settings_in_full(self) -> dict[str, JsonValue]:
        """Put each name after its model's, so that it means the same whichever models are trained."""
        return {".".join(self._meaning_of(key)): value for key, value in self.settings.items()}

    def _meaning_of(self, key: str) -> tuple[str, str]:
        """A bare name will do if only one of the models being trained has it."""
        known = {
            f"{model}.{name}": (model, name)
            for model, (recipe, _) in MODELS.items()
            for name in recipe.model_fields
        }
        matches = [
            full
            for full, (model, name) in known.items()
            if key == full or (key == name and self.only in (None, model))
        ]
        if len(matches) == 1:
            return known[matches[0]]
        if matches:
            raise ValueError(f"setting {key!r} could be {' or '.join(matches)}; say which")
        close = get_close_matches(key[:100], known, n=2, cutoff=0.5)
        raise ValueError(
            f"there is no setting {key!r}" + (f" (did you mean {' or '.join(close)}?)" if close else "")
        )
