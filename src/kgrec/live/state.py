"""One model version together with the present data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Self

from kgrec.bundle.data import TrainedData
from kgrec.bundle.format import Bundle
from kgrec.bundle.parts import DATA
from kgrec.bundle.storage import Storage
from kgrec.data.catalogue import UNKNOWN, Catalogue
from kgrec.data.feedback import Feedback
from kgrec.data.history import NO_EVENTS, Log, Profile
from kgrec.ranking.lists.audience import Population
from kgrec.ranking.recommender import Recommender, scale_for
from kgrec.settings import Settings
from kgrec.store import changes, deletions
from kgrec.store.changes import Head, Update
from kgrec.store.database import Database
from kgrec.store.histories import load_users
from kgrec.store.user_ids import every_user_id

from .popularity import Discounts
from .profiles import Profiles

ITEMS_AT_ONCE = 5_000  # a process keeps the memory that it once needed


class Live:
    """`read_changes` and `population` may run on any thread. Everything else belongs to one."""

    def __init__(self, database: Database, settings: Settings, head: Head, bundle: Bundle | None) -> None:
        self.database, self.settings, self.bundle = database, settings, bundle
        self.version = str(head.version) if bundle else None
        self.revision, self.stamp = head.revision, head.stamp
        # It may hold writes that the database has lost, in a restore or a failover to a lagging replica.
        self.has_diverged = False
        self._is_following = False
        self.trained = trained = TrainedData(bundle.parts[DATA]) if bundle else None
        self.feedback = Feedback(trained.type_names if trained else [None], settings.event_types)
        self.catalogue = Catalogue(trained.items() if trained else None)
        with database.connect() as connection:
            digests = deletions.Digests(connection)
            erased = deletions.revisions(connection, "user", trained.revision if trained else head.revision)
        self.profiles = Profiles(trained, self.catalogue, self.feedback, head.revision, digests)
        self.profiles.note_erasures(erased.items())
        self.profiles.note_changes(changes.changed_users(database, trained.revision) if trained else ())
        scale = scale_for(bundle, settings.rating_scale)
        self._discounts = Discounts(database, head.version if bundle else None, trained, self.feedback, scale)
        states = changes.changed_items(database, 0)
        while page := list(islice(states, ITEMS_AT_ONCE)):
            self.catalogue.update(page, self._discounts.by_item)

    @classmethod
    def open(cls, database: Database, settings: Settings) -> Self:
        """Load the present data, with the active version if there is one."""
        head = changes.head(database)
        return cls(database, settings, head, Storage(settings).open(head.checksum) if head.checksum else None)

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(
            self.bundle,
            self.catalogue,
            self.feedback,
            self.settings.rating_scale,
            lambda: self._discounts.last_time,
            lambda: self._discounts.choices,
        )

    def read_changes(self) -> Update:
        update = changes.update_since(self.database, self.revision)
        if update.items:
            self._discounts.follow([state.item_id for state in update.items])
        return update

    def apply(self, update: Update) -> None:
        self.profiles.note_changes(update.users)
        self.profiles.note_erasures(update.erased)
        if update.items:
            self.catalogue.update(update.items, self._discounts.by_item)
        # Loading can take longer than the journal keeps stamps, and loading again would not mend that.
        if self._is_following or update.stamp_then is not None:
            self.has_diverged |= update.stamp_then != self.stamp
        self.revision, self.stamp, self._is_following = update.head.revision, update.head.stamp, True

    def user_ids(self) -> list[str]:
        return every_user_id(self.database)

    def population(self) -> Population:
        """Return everyone as they are now. It blocks on the store, and any thread may ask."""
        trained, stored = self.trained, self.user_ids()
        # The store says who exists, since a scrub takes a deleted user out of the change log.
        changed = dict(changes.changed_users(self.database, trained.revision)) if trained else {*stored}
        loaded = load_users(self.database, [user_id for user_id in stored if user_id in changed])
        histories = [NO_EVENTS]
        for user_id in stored:
            if user := loaded.get(user_id):
                items, types = self.catalogue.rows(user.item_ids), self.feedback.codes(user.type_names)
                events = replace(user.events, items=items[user.events.items], types=types[user.events.types])
                histories.append(events[events.items != UNKNOWN])
            else:
                histories.append(trained.profile(user_id).events if trained else NO_EVENTS)
        log = Log.of_histories(histories)  # whose first, empty history is there because it needs one
        return Population(stored, Log(log.offsets[1:], log.events))

    def load_profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        """Return the users as they are now. It blocks on the store for those who changed since training."""
        found = {user_id: self.profiles.current(user_id) for user_id in user_ids}
        changed = [user_id for user_id, profile in found.items() if profile is None]
        loaded = {
            user_id: self.profiles.remember(user_id, stored, self.revision)
            for user_id, stored in load_users(self.database, changed).items()
        }
        return [found[user_id] or loaded[user_id] for user_id in user_ids]
