"""Writes the client's argument types from the models in `kgrec.schema`. Run it after changing one of those.

A model's fields have the types that validation gives, such as `str` for an id. A caller needs the types that
it takes, such as `str | int`, and a type checker can read those only from source.
"""

import inspect
import subprocess
import sys
from pathlib import Path
from types import NoneType
from typing import Annotated, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from kgrec.schema import options, records, requests
from kgrec.schema.recipes.request import TrainingRequest

TARGET = Path(__file__).parents[1] / "src/kgrec/client/inputs.py"
MODELS = (
    *(records.Event, records.Item, records.Triple, options.SimilarOptions, TrainingRequest),
    *(requests.ListRequest, requests.Pair, requests.PredictOptions, requests.PathsOptions),
    *(
        options.AudienceOptions,
        requests.SimilarUsersQuery,
        requests.InterestsQuery,
        requests.NeighbourhoodQuery,
    ),
    *(requests.HistoryPage, requests.EventSelection, requests.SearchOptions, requests.JobsQuery),
)
SPELLINGS = (
    (records.Id, "Id"),
    (records.Timestamp, "float | str | datetime"),
    (list[records.Id], "Ids"),
    (JsonValue, "Any"),
    (NoneType, "None"),
)
HEAD = '''"""The types of the client's arguments. scripts/client_inputs.py writes them from `kgrec.schema`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

Id = str | int
Ids = list[str] | list[int] | list[Id] | tuple[Id, ...]  # not Sequence, which a lone id would pass for
'''


class Module:
    def __init__(self) -> None:
        self.classes: dict[str, str] = {}

    def declare(self, model: type[BaseModel]) -> str:
        """Add the model's TypedDict, after those that it uses, and return its name."""
        bases = [self.declare(base) for base in model.__bases__ if base not in (BaseModel, records.Record)]
        lines = [f"class {model.__name__}({', '.join(bases) or 'TypedDict'}, total=False):"]
        for name, annotation in inspect.get_annotations(model).items():
            spelt = self.spelt(annotation)
            lines.append(
                f"    {name}: {f'Required[{spelt}]' if model.model_fields[name].is_required() else spelt}"
            )
        self.classes[model.__name__] = "\n".join(lines if lines[1:] else [*lines, "    pass"])
        return model.__name__

    def spelt(self, annotation: object) -> str:
        origin, arguments = get_origin(annotation), get_args(annotation)
        for known, spelling in SPELLINGS:
            if annotation == known:
                return spelling
        if origin is Annotated:
            taken = [getattr(note, "json_schema_input_type", None) for note in arguments[1:]]
            return self.spelt(next((kind for kind in taken if isinstance(kind, Union)), arguments[0]))
        if origin is Literal:
            return f"Literal[{', '.join(map(repr, arguments))}]"
        if origin is Union:
            return " | ".join(map(self.spelt, arguments))
        if origin is dict:
            return f"Mapping[str, {self.spelt(arguments[1])}]"
        if origin is list or isinstance(origin, TypeAliasType):
            return f"Sequence[{self.spelt(arguments[0])}]"
        return self.declare(annotation) if issubclass(annotation, BaseModel) else annotation.__name__


def source() -> str:
    module = Module()
    for model in MODELS:
        module.declare(model)
    text = "\n\n".join([HEAD, *module.classes.values()])
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", TARGET]
    return subprocess.check_output(formatter, input=text, text=True)


if __name__ == "__main__":
    TARGET.write_text(source())
