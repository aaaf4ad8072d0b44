"""The report as JSON, and as one page that needs no other file."""

import json
from base64 import b64encode
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

import jinja2

from kgrec.training.evaluation.intervals import LEVEL, RESAMPLES
from kgrec.training.evaluation.results import Evaluation

from .findings import findings, method, warnings
from .plots import plot
from .sections import sections


def write_report(evaluation: Evaluation, folder: Path) -> list[Path]:
    said = {"findings": findings(evaluation), "warnings": warnings(evaluation.graph)}
    template = files(__package__).joinpath("static/report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        **said,
        method=method(evaluation.setup),
        sections=[(section, b64encode(plot(section)).decode()) for section in sections(evaluation)],
        training=evaluation.setup.training,
        notes=evaluation.notes,
        level=f"{LEVEL:.0%}",
        resamples=f"{RESAMPLES:,}",
    )
    results = json.dumps(said | asdict(evaluation), indent=1, allow_nan=False)
    contents = {folder / "report.html": page, folder / "results.json": results}
    for path, text in contents.items():
        path.write_text(text + "\n", encoding="utf-8")
    return list(contents)
