"""Sums up the Prometheus counters of this server's workers."""

import hashlib
import os
import secrets
import time
from collections import Counter
from collections.abc import Mapping

import numpy as np

from kgrec.schema.replies import Traffic
from kgrec.service import metrics

# Probes, and what the dashboard polls, would drown out a quiet server's real traffic.
NOT_TRAFFIC = (
    *("other", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"),
    *("/dashboard", "/caller", "/overview", "/admin"),
)
# The workers of one server share a folder with a random name.
SERVER = hashlib.sha256(os.environ.get(metrics.SHARED_FOLDER, secrets.token_hex()).encode()).hexdigest()[:12]


def read() -> Traffic:
    within: dict[float, float] = {}
    totals: Counter[tuple[str, str]] = Counter()
    for family in metrics.of_all_workers().collect():
        for name, labels, value, *_ in family.samples:
            if "route" not in labels:
                totals[name, "".join(labels.values())] += int(value)
            elif labels["route"] == "/" or labels["route"].startswith(NOT_TRAFFIC):
                continue
            elif name == "kgrec_request_seconds_bucket":
                within[float(labels["le"])] = within.get(float(labels["le"]), 0) + value
            elif name == "kgrec_request_seconds_count":
                totals[name, labels["status"][0]] += int(value)

    def total(wanted: str) -> int:
        return sum(count for (name, _), count in totals.items() if name == wanted)

    return Traffic(
        server=SERVER,
        measured_at=time.time(),
        requests=total("kgrec_request_seconds_count"),
        server_errors=totals["kgrec_request_seconds_count", "5"],
        latency_ms={f"p{p}": round(1000 * quantile(within, p / 100), 2) for p in (50, 95, 99) if within},
        cache_hits=totals["kgrec_cache_lookups_total", "hit"],
        cache_misses=totals["kgrec_cache_lookups_total", "miss"],
        lists=total("kgrec_lists_total"),
        fallback_lists=totals["kgrec_lists_total", "popular"],
    )


def quantile(within: Mapping[float, float], share: float) -> float:
    """Estimate a quantile from cumulative buckets, linearly inside one, as Prometheus does."""
    bounds = sorted(within)[:-1]  # the last is infinite
    return float(np.interp(share * within[np.inf], [0, *map(within.__getitem__, bounds)], [0, *bounds]))
