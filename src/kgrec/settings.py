"""Settings, read from KGREC_* environment variables."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from .errors import InvalidInput, first_problem


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KGREC_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("kgrec"), description="Where state lives.")
    database_url: SecretStr | None = Field(default=None, description="Default: SQLite in the home folder.")
    redis_url: SecretStr | None = Field(default=None, description="Default: a cache inside each process.")
    cache_ttl: int = Field(default=300, ge=0, description="Seconds; 0 turns caching off.")
    api_key: SecretStr | None = Field(default=None, description="Default: generated once.")
    admin_key: SecretStr | None = Field(default=None, description="Default: generated once.")
    rating_scale: Annotated[tuple[float, float] | None, NoDecode] = Field(
        default=None, description="Lowest and highest rating, as `1,5`. Ratings outside it are refused."
    )

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("rating_scale", mode="before")
    @classmethod
    def _low_and_high(cls, scale: object) -> object:
        if not isinstance(scale, str):
            return scale
        bounds = [float(bound) for bound in scale.strip("[]() ").split(",")]
        if len(bounds) != 2 or not bounds[0] < bounds[1]:
            raise ValueError("must be the lowest and the highest rating, such as 1,5")
        return bounds

    def folder(self, name: str = "") -> Path:
        """The home folder or a folder in it. It holds keys and personal data, so only its owner may enter."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(":")
        raise InvalidInput(f"KGREC_{name.upper()}:{cause}") from None
    except SettingsError as error:
        raise InvalidInput(f"A KGREC_* variable is not valid JSON: {error}") from None
