"""Declares the options of every command that trains."""

from typing import Annotated

import typer
from pydantic import ValidationError

from kgrec.errors import InvalidInput, first_problem
from kgrec.schema.recipes.request import Device, Preset, TrainingRequest

PresetOption = Annotated[Preset, typer.Option(help="paper: the published recipes, far slower.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Such as ranking.steps=500; repeatable."),
]
Seed = Annotated[int, typer.Option(help="With the same threads, a CPU repeats a model exactly.")]
Threads = Annotated[int | None, typer.Option(help="Default: every core.")]
DeviceOption = Annotated[Device, typer.Option(help="auto: a GPU if there is one.")]


def training_request(changes: list[str] | None, **fields: object) -> TrainingRequest:
    try:
        return TrainingRequest.model_validate(fields | {"settings": dict(map(_setting, changes or []))})
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None


def _setting(text: str) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InvalidInput(f"--set needs KEY=VALUE, not {text!r}.")
    return key.strip(), None if value.lower() in ("none", "null") else value
