"""A bundle's folder: `manifest.json`, `PART.NAME.npy` and `PART.NAME.faiss`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from kgrec.errors import Conflict, InvalidInput, Unavailable
from kgrec.kernels.arrays import Array

from .parts import CATALOGUE
from .upgrade import from_format_2

FORMAT = 3
CONVERSIONS = {2: from_format_2}  # of each released format
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class IndexSpec:
    """Asks for a FAISS inner-product index over one of a part's arrays."""

    vectors: str
    queries: str | None = None  # the array whose rows are typical queries; default: the vectors themselves
    cosine_over: int | None = None  # index this many leading columns, scaled to unit length


@dataclass(frozen=True)
class Part:
    """One model's share of a bundle. It has its own ids, so it can be carried into a later bundle."""

    arrays: Mapping[str, Array]
    info: Mapping[str, Any] = field(default_factory=dict)  # JSON
    indexes: Mapping[str, IndexSpec] = field(default_factory=dict)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    checksum: str
    parts: Mapping[str, Part]
    built_indexes: Mapping[str, Mapping[str, Any]]  # by `PART.NAME`: kind, size and measured recall


def write(folder: Path, parts: Mapping[str, Part]) -> str:
    """Fill an empty folder, and return the checksum that covers all of it."""
    specs = {}
    for part_name, part in parts.items():
        for name, array in part.arrays.items():
            np.save(folder / f"{part_name}.{name}.npy", np.ascontiguousarray(array), allow_pickle=False)
        specs[part_name] = {name: asdict(spec) for name, spec in part.indexes.items()}
    described = {
        name: {"arrays": sorted(part.arrays), "info": part.info, "indexes": specs[name]}
        for name, part in parts.items()
    }
    return _seal(folder, described, _build_indexes(folder, specs))


def read(folder: Path, checksum: str | None = None) -> Bundle:
    """Check every file, then map the arrays read-only. Without a checksum, the manifest is believed."""
    checksum = checksum or _digest(folder / MANIFEST)
    _verify(folder / MANIFEST, checksum)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise Conflict(
            f"The model has format {manifest['format']}, from a newer kgrec; this release reads {FORMAT}."
        )
    if manifest["format"] not in (FORMAT, *CONVERSIONS):
        raise Conflict("The model is from an earlier kgrec; `kgrec train` replaces it.")
    if manifest["format"] != FORMAT:
        return replace(_converted(folder, manifest), checksum=checksum)
    _verify_files(folder, manifest)
    parts = {
        name: Part(
            arrays={array: mapped(folder / f"{name}.{array}.npy") for array in part["arrays"]},
            info=part["info"],
            indexes={index: IndexSpec(**spec) for index, spec in part["indexes"].items()},
        )
        for name, part in manifest["parts"].items()
    }
    return Bundle(folder, checksum, parts, manifest["built_indexes"])


def verified(folder: Path, checksum: str) -> Path:
    """Check every file of a bundle of any format, and return its folder."""
    _verify(folder / MANIFEST, checksum)
    _verify_files(folder, json.loads((folder / MANIFEST).read_bytes()))
    return folder


def read_saved_model(folder: Path) -> Bundle:
    try:
        bundle = read(folder)
    except (OSError, ValueError, LookupError, TypeError):
        bundle = None
    if bundle is None or CATALOGUE not in bundle.parts:
        raise InvalidInput(f"{folder} is not a model that `model.save` wrote.")
    return bundle


def is_saved_model(folder: Path) -> bool:
    """Return whether the folder holds a saved model and nothing else."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return CATALOGUE in manifest["parts"] and {p.name for p in folder.iterdir()} <= {
            MANIFEST,
            *manifest["files"],
        }
    return False


def _converted(folder: Path, manifest: dict[str, Any]) -> Bundle:
    """Convert a bundle once, into a folder inside it. Its own files stay, for replicas not yet upgraded."""
    target = folder / f"format-{FORMAT}"
    with FileLock(folder / "converting.lock"):
        with suppress(Unavailable, FileNotFoundError, ValueError):
            return read(target)
        _verify_files(folder, manifest)
        shutil.rmtree(target, ignore_errors=True)  # what a killed or damaged conversion left
        target.mkdir()
        _seal(target, CONVERSIONS[manifest["format"]](folder, manifest, target), manifest["built_indexes"])
        return read(target)


def _seal(folder: Path, parts: Mapping[str, Any], built_indexes: Mapping[str, Any]) -> str:
    """Write the manifest, which comes last, and return its checksum."""
    files = {path.name: _digest(path) for path in sorted(folder.iterdir())}
    manifest = {"format": FORMAT, "parts": parts, "built_indexes": built_indexes, "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False), encoding="utf-8")
    for path in folder.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    return _digest(folder / MANIFEST)


def mapped(path: Path) -> Array:
    # A plain view: slicing NumPy's memmap class costs several times as much.
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def _build_indexes(folder: Path, specs: Mapping[str, Any]) -> Any:
    """In a child, because torch and FAISS each bring an OpenMP runtime and can crash side by side."""
    child = subprocess.run(
        [sys.executable, "-m", "kgrec.bundle.indexing", str(folder)],
        input=json.dumps(specs),
        capture_output=True,
        text=True,
    )
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
        raise Unavailable(f"The FAISS indexes could not be built: {cause}")
    return json.loads(child.stdout)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _verify_files(folder: Path, manifest: Mapping[str, Any]) -> None:
    for name, digest in manifest["files"].items():
        _verify(folder / name, digest)


def _verify(path: Path, digest: str) -> None:
    if not path.is_file() or _digest(path) != digest:
        raise Unavailable(f"The model file {path} is missing or damaged; restore it, or run `kgrec train`.")
