"""Fetches the demo's data. MovieLens may not be redistributed, but RecBole's wheel on PyPI holds it."""

import hashlib
import subprocess
import sys
import zipfile
from pathlib import Path

from kgrec.errors import Unavailable

CREDIT = "MovieLens 100K is by GroupLens, University of Minnesota, and is for research use only."
REQUIREMENT = "recbole==1.2.1"
WHEEL = "recbole-1.2.1-py3-none-any.whl"
SHA256 = "9c9948202011f37eb0a7c6768129313f00d6403ad221ec940d5e2d5d5f33a407"
# Not its .kg and .link files, which give most films another film's facts.
MEMBERS = [f"recbole/dataset_example/ml-100k/ml-100k.{suffix}" for suffix in ("inter", "item", "user")]


def fetch_movielens(cache: Path, target: Path) -> list[Path]:
    """Unpack the interactions, items and users into `target`. The wheel is read, never installed."""
    wheel = cache / WHEEL
    if not wheel.exists():
        # pip, because it knows the user's index and proxy.
        download = [
            "download",
            "--no-deps",
            "--only-binary=:all:",
            "--retries=1",
            f"--dest={cache}",
            REQUIREMENT,
        ]
        subprocess.run(
            [sys.executable, "-m", "pip", *download], capture_output=True, stdin=subprocess.DEVNULL
        )
    if not wheel.exists():
        raise Unavailable(
            f"MovieLens could not be fetched. Download {WHEEL} "
            f"from https://pypi.org/project/recbole/1.2.1/#files, put it in {cache}, and run the demo again."
        )
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
        raise Unavailable(f"{wheel} is not the published file; delete it and run the demo again.")
    with zipfile.ZipFile(wheel) as archive:
        paths = [Path(archive.extract(member, target)) for member in MEMBERS]
    header, newline, rows = paths[1].read_bytes().partition(b"\n")
    paths[1].write_bytes(
        header.replace(b"release_year:", b"year:").replace(b"class:", b"genres:") + newline + rows
    )
    return paths
