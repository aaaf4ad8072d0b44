"""Runs the manual's `sh` blocks as they are written, and checks its tables and links against the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from support.commands import environment
from support.service import in_process, served

from kgrec.schema.recipes.ranking import RankingRecipe
from kgrec.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
# In this order, because the examples name the first job and import. The client has a test of its own.
WITH_EXAMPLES = ["deployment", "data", "ratings", "README", "api", "rules", "models"]


def examples_in(page):
    return re.findall(r"^```sh\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def test_the_examples_run(sqlite_settings, trained, tmp_path):
    assert {page for page in PAGES if examples_in(page)} == {*WITH_EXAMPLES, "client"}
    orders = openpyxl.Workbook()
    for row in (["Customer ID", "SKU"], [42, "drama-1"], [7, 50]):
        orders.active.append(row)
    orders.save(tmp_path / "orders.xlsx")
    (tmp_path / "products.csv").write_text("SKU,title,genres,year\n50,Star Wars,Drama|Action,1977\n")
    (tmp_path / "pairs.csv").write_text("user_id,item_id\n42,50\n")
    variables = environment(
        trained(sqlite_settings), PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    with served(sqlite_settings, "--no-worker") as api:
        for example in (example for page in WITH_EXAMPLES for example in examples_in(page)):
            script = example.replace("localhost:8000", api.client.base_url.netloc.decode())
            script = script.replace("curl ", "curl --silent --fail-with-body ")
            done = subprocess.run(
                ["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0 and done.stdout, (example, done.stdout, done.stderr)


def test_every_setting_and_route_is_in_the_manual(sqlite_settings):
    for name in Settings.model_fields:
        assert f"`KGREC_{name.upper()}`" in PAGES["settings"].read_text()
    for name, field in RankingRecipe.model_fields.items():
        default = "–" if field.default is None else f"`{str(field.default).lower()}`"
        assert f"| `{name}` | {default} |" in PAGES["models"].read_text()
    manual = "".join(path.read_text() for path in PAGES.values())
    with in_process(sqlite_settings) as api:
        for path in api.client.app.openapi()["paths"]:
            assert re.search(re.sub(r"{\w+}", r"({id}|1)", path), manual), path


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.is_file(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
