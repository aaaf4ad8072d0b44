"""Keeps Prometheus metrics. Several workers' counters add up through files in PROMETHEUS_MULTIPROC_DIR."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kgrec.errors import Unavailable
from kgrec.schema.replies import JobState
from kgrec.store import jobs, sources, versions
from kgrec.store.database import Database

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
OWN = CollectorRegistry()
LATENCY = Histogram(
    "kgrec_request_seconds",
    "Time taken to answer.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=OWN,
)
_CACHE = Counter("kgrec_cache_lookups", "Lookups of a ranked pool.", ["result"], registry=OWN)
CACHE_HITS, CACHE_MISSES = _CACHE.labels("hit"), _CACHE.labels("miss")
LISTS = Counter(
    "kgrec_lists", "Lists served; the source `popular` is the fallback.", ["source"], registry=OWN
)
STALE = Counter("kgrec_stale_replies", "Replies given without a fresh read of the database.", registry=OWN)
EVENTS = Counter("kgrec_events_stored", "Events stored over HTTP.", registry=OWN)
# Finding a labelled series takes longer than counting in it.
latency_of, lists_from = cache(LATENCY.labels), cache(LISTS.labels)


class FromDatabase(Collector):
    """Reads the database at each scrape, so that every worker gives the same answer."""

    def __init__(self, database: Database | None) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        counts, declared = None, []
        if self._database:
            with suppress(Unavailable):
                active, counts = versions.active(self._database), jobs.count_by_state(self._database)
                declared = sources.every(self._database)
        yield GaugeMetricFamily("kgrec_database_up", "Whether the database answers.", counts is not None)
        if counts is None:
            return
        by_state = GaugeMetricFamily("kgrec_jobs", "Jobs in each state.", labels=["state"])
        for state in get_args(JobState):
            by_state.add_metric([state], counts.get(state, 0))
        yield by_state
        yield from _of_sources(declared)
        if active:
            yield GaugeMetricFamily("kgrec_model_version", "The active version.", active.version)
            yield GaugeMetricFamily(
                "kgrec_model_age_seconds", "Since it was trained.", time.time() - active.created_at
            )


def _of_sources(declared: list[sources.Source]) -> Iterator[Metric]:
    def gauge(name: str, meaning: str, value: Callable[[sources.Source], float | None]) -> Metric:
        family = GaugeMetricFamily(f"kgrec_source_{name}", meaning, labels=["source"])
        for source in declared:
            family.add_metric([source.name], value(source) or 0)
        return family

    yield gauge("failed", "Whether its last run failed.", lambda source: source.error is not None)
    yield gauge("last_run_timestamp_seconds", "When its last run ended.", lambda source: source.finished_at)
    yield gauge(
        "last_success_timestamp_seconds", "When its last good run ended.", lambda source: source.succeeded_at
    )


def of_all_workers() -> CollectorRegistry:
    registry = CollectorRegistry()
    if SHARED_FOLDER in os.environ:
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(OWN)
    return registry


def exposition(database: Database | None) -> bytes:
    registry = of_all_workers()
    registry.register(FromDatabase(database))
    return generate_latest(registry)
