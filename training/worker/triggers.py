"""When retraining starts by itself."""

import time
from datetime import UTC, datetime

from croniter import croniter

from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.replies import JobTrigger
from kgrec.settings import Settings
from kgrec.store import changes, counts, jobs, versions
from kgrec.store.database import Database
from kgrec.store.jobs import Job
from kgrec.store.versions import Version

SECONDS_BETWEEN = 2.0
NEW_SHARE, FEWEST_NEW = 0.05, 100
# Warm starts keep the rating model and drift from what a fresh start would learn, so they end here.
WARM_UP_TO = 1.25


class Triggers:
    """These go only by the database, so any number of workers queue one job between them."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._checked_at = -SECONDS_BETWEEN
        self._counted = (-1, 0)  # a revision and its number of events

    def queue_if_due(self) -> None:
        if self._settings.auto_train and time.monotonic() - self._checked_at >= SECONDS_BETWEEN:
            self._checked_at = time.monotonic()
            if due := self.due(time.time()):
                jobs.enqueue(self._database, "train", due[1].model_dump(), due[0])

    def due(self, now: float) -> tuple[JobTrigger, TrainingRequest] | None:
        # The last job before the version: if it finishes in between, the version is seen.
        last_job = next(iter(jobs.newest_first(self._database, 1, "train")), None)
        revision, active = changes.head(self._database).revision, versions.active(self._database)
        with self._database.connect() as connection:
            _, is_held = versions.choice(connection)
            if revision != self._counted[0]:
                self._counted = revision, counts.event_count(connection)
        events = self._counted[1]
        if is_held or not events or (last_job and last_job.state in ("queued", "running")):
            return None
        # A job that failed, was cancelled or lost to the active version is not repeated on the same data.
        attempts: list[Job | Version] = [attempt for attempt in (active, last_job) if attempt]
        tried = max(attempts, key=lambda attempt: attempt.created_at, default=None)
        if tried is None:
            return "first data", TrainingRequest()
        request = _request_like(active)
        # Publishing is itself one revision.
        if revision > tried.data_revision + isinstance(tried, Version) and self._is_scheduled(tried, now):
            return "schedule", request
        if not self._are_enough(events - tried.events, tried.events):
            return None
        is_warm = bool(active and events <= WARM_UP_TO * active.settings["events_at_full_training"])
        return "new events", request.model_copy(update={"warm_start": is_warm})

    def _is_scheduled(self, tried: Job | Version, now: float) -> bool:
        if self._settings.retrain_cron == "off":
            return False
        after = croniter(self._settings.retrain_cron, datetime.fromtimestamp(tried.created_at, UTC))
        return bool(after.get_next(float) <= now)

    def _are_enough(self, new: int, before: int) -> bool:
        if (wanted := self._settings.retrain_events) is not None:
            return 0 < wanted <= new
        return new >= max(NEW_SHARE * before, min(FEWEST_NEW, before), 1)


def _request_like(active: Version | None) -> TrainingRequest:
    """Return the request for an automatic training, which keeps the active version's preset and settings."""
    if active is None:
        return TrainingRequest()
    request = TrainingRequest.model_validate(active.settings["request"])
    return TrainingRequest(preset=request.preset, settings=request.settings_in_full())
