"""Settings, read from KGREC_* environment variables, or from files of those names in KGREC_SECRETS_DIR."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from .errors import InvalidInput, first_problem
from .schema.event_types import EventType


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KGREC_", env_ignore_empty=True, frozen=True, validate_default=False
    )

    home: Path = Field(default_factory=lambda: user_data_path("kgrec"), description="Where state lives.")
    database_url: SecretStr | None = Field(default=None, description="Default: SQLite in the home folder.")
    redis_url: SecretStr | None = Field(default=None, description="Default: a cache inside each process.")
    bundle_url: SecretStr | None = Field(
        default=None, description="A shared folder or fsspec URL for models. Default: in the home folder."
    )
    cache_ttl: int = Field(default=300, ge=0, description="Seconds; 0 turns caching off.")
    api_key: SecretStr | None = Field(default=None, description="Default: generated once.")
    admin_key: SecretStr | None = Field(default=None, description="Default: generated once.")
    rating_scale: Annotated[tuple[float, float] | None, NoDecode] = Field(
        default=None, description="Lowest and highest rating, as `1,5`. Ratings outside it are refused."
    )
    event_types: dict[str, EventType] = Field(
        default_factory=dict, description='JSON, such as {"purchase": {"weight": 2, "hide_days": 14}}.'
    )
    access_log: bool = Field(default=True, description="Log a line for each request.")
    auto_train: bool = Field(default=True, description="Whether workers start training by themselves.")
    retrain_cron: str = Field(default="0 3 * * *", description="When to retrain in full, in UTC; or `off`.")
    retrain_events: int | None = Field(
        default=None, ge=0, description="Retrain after this many new events; 0 for never. Default: 5% more."
    )
    keep_versions: int = Field(default=5, ge=1, description="How many versions can be rolled back to.")
    lease_seconds: float = Field(default=30, ge=1, description="A silent worker loses its job after this.")
    train_processes: int = Field(default=1, ge=1, description="Data-parallel processes: one for each GPU.")

    @field_validator("retrain_cron")
    @classmethod
    def _is_cron(cls, expression: str) -> str:
        from croniter import croniter

        if expression != "off" and not croniter.is_valid(expression, strict=True):
            raise ValueError("must be a cron expression such as `0 3 * * *`, or `off`")
        return expression

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("rating_scale", mode="before")
    @classmethod
    def _low_and_high(cls, scale: object) -> object:
        if not isinstance(scale, str):
            return scale
        with suppress(ValueError):
            low, high = map(float, scale.strip("[]() ").split(","))
            if low < high:
                return low, high
        raise ValueError("must be the lowest and the highest rating, such as 1,5")

    def folder(self, name: str = "") -> Path:
        """The home folder or a folder in it. It holds keys and personal data, so only its owner may enter."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name


class Isolated(Settings):
    """Settings that are only what they are given, whatever the environment says."""

    @classmethod
    def settings_customise_sources(cls, *_: object, **sources: Any) -> tuple[Any, ...]:
        return (sources["init_settings"],)


def load_settings() -> Settings:
    try:
        return Settings(_secrets_dir=os.environ.get("KGREC_SECRETS_DIR") or None)
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(":")
        raise InvalidInput(f"KGREC_{name.upper()}:{cause}") from None
    except SettingsError as error:
        raise InvalidInput(f"A KGREC_* variable is not valid JSON: {error}") from None
