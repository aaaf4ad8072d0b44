"""Converts the files of a released format to the present one."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from kgrec.data.choices import Choices
from kgrec.data.feedback import Feedback
from kgrec.data.history import CLOCK_SLACK, Events, Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Array, rows_of

from .parts import ATTRIBUTES, RANKER, TOGETHER, signal_part

# Format 2 had one part `auto`, with three matrices stacked in one, and these columns by position.
MATRICES = ("ease", "neighbours", "transitions")
COLUMNS = (
    *(f"kdgat {weighting}" for weighting in ("all", "recent", "latest")),
    *(f"{matrix} {weighting}" for matrix in MATRICES for weighting in ("all", "recent", "latest", "rated")),
    *("facts all", "facts latest", "popularity users", "popularity mean rating"),
    *("stage position", "stage share", "trend period", "popularity history", "popularity relative"),
)
PENALTIES = ("neighbours disliked", "facts aversion")  # which its code applied after the ranker
EVENT_COLUMNS = ("items", "ratings", "timestamps", "types")


def from_format_2(source: Path, manifest: dict[str, Any], target: Path) -> dict[str, Any]:
    """Fill an empty folder, and return its manifest's parts. Files that stay the same are linked."""
    parts = dict(manifest["parts"])

    def load(part: str) -> dict[str, Array]:
        return {name: np.load(source / f"{part}.{name}.npy", mmap_mode="r") for name in parts[part]["arrays"]}

    written = {"data": _without_future_dates(load("data"))}
    data, about = load("data") | written["data"], parts["data"]["info"]
    log = Log(data["offsets"], Events(*(data[name] for name in EVENT_COLUMNS)))
    scale = parts["auto"]["info"]["scale"] if "auto" in parts else None
    approved = Feedback(about["type_names"], {}).approved(log, Scale(*scale) if scale else None)
    written["data"] |= Choices.of(approved).arrays()
    parts["data"] = parts["data"] | {
        "arrays": sorted(data | written["data"]),
        "info": about | {"clock": float(np.nanmax(data["timestamps"], initial=0))},
    }
    if "auto" in parts:
        signals, others = _split(load("auto"), info := parts["auto"]["info"])
        written |= others | {signal_part(name): arrays for name, arrays in signals.items()}
        parts |= {
            name: {"arrays": sorted(written[name]), "info": {}, "indexes": {}}
            for name in written.keys() - parts
        }
        parts[RANKER]["info"] = {
            "signals": list(signals),
            "columns": [*COLUMNS, *PENALTIES],
            "blend": dict(zip(COLUMNS, load("auto")["blend"].tolist(), strict=False)),
            "second_stage": info["second_stage"],
            "has_times": info["by_time"],
            "is_replayed": False,
            "repeated_kinds": [],
            "scale": info["scale"],
        }
        parts["content"] = parts["content"] | {"info": parts["content"]["info"] | {"mix": (1, 0, 0)}}
        del parts["auto"]
    for part, arrays in written.items():
        for name, array in arrays.items():
            np.save(target / f"{part}.{name}.npy", np.ascontiguousarray(array))
    for name in manifest["files"]:
        if not name.startswith("auto.") and not (target / name).exists():
            _link(source / name, target / name)
    return dict(sorted(parts.items()))


def _split(
    auto: dict[str, Array], info: dict[str, Any]
) -> tuple[dict[str, dict[str, Array]], dict[str, dict[str, Array]]]:
    """Return the arrays of each signal, and those of the other new parts."""
    statistics, count = auto["item_statistics"], len(auto["item_statistics"])

    def named(*names: str, prefix: str = "") -> dict[str, Array]:
        return {name: auto[prefix + name] for name in names}

    def matrix(name: str) -> dict[str, Array]:
        offsets = auto["offsets"][MATRICES.index(name) * count :][: count + 1]
        own = slice(offsets[0], offsets[-1])
        return {
            "offsets": offsets - offsets[0],
            "columns": auto["columns"][own],
            "values": auto["values"][own],
        }

    signals = {
        "kdgat": named("item_mean", "item_covariance"),
        **{name: matrix(name) for name in MATRICES},
        "facts": {},
        "popularity": {"statistics": statistics[:, :2]},
        "stage": {"stages": statistics[:, 2:]},
        "trend": {"period_starts": auto["period_starts"], "trends": auto["item_trends"]},
    }
    for name in () if info["by_time"] else ("transitions", "stage", "trend"):
        del signals[name]
    ranker = named("linear", "inner", "bias", "outer", prefix="ranker_")
    ranker["linear"] = np.pad(ranker["linear"], (0, len(PENALTIES)), constant_values=-1)
    ranker["inner"] = np.pad(ranker["inner"], ((0, len(PENALTIES)), (0, 0)))
    return signals, {
        RANKER: ranker,
        ATTRIBUTES: named("user_mean", "fact_leanings", "recent_popularity"),
        TOGETHER: named("offsets", "columns", "values", prefix="together_"),
    }


def _without_future_dates(data: dict[str, Array]) -> dict[str, Array]:
    """Return the columns of the histories again, if any event has to become undated and move to the front."""
    is_future = data["timestamps"] > time.time() + CLOCK_SLACK
    if not is_future.any():
        return {}
    data = data | {"timestamps": np.where(is_future, np.nan, data["timestamps"])}
    order = np.lexsort((~is_future, rows_of(data["offsets"])))
    return {name: data[name][order] for name in EVENT_COLUMNS}


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # some network file systems have no links
        target.write_bytes(source.read_bytes())
