"""Users' histories: from the bundle if they have not changed since, and otherwise from the store."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cachetools import LRUCache

from kgrec.bundle.data import TrainedData
from kgrec.data.actions import with_actions
from kgrec.data.catalogue import Catalogue
from kgrec.data.feedback import Feedback
from kgrec.data.history import NO_EVENTS, Profile
from kgrec.schema.records import Action
from kgrec.store.deletions import Digests
from kgrec.store.histories import StoredUser

# Changes are noted by hash, so memory is fixed however many users change. A collision costs one query.
SLOTS = 2**18
CACHED_EVENTS = 4_000_000  # at 20 bytes each
PROFILE_OVERHEAD = 50  # in events


class Profiles:
    def __init__(
        self,
        trained: TrainedData | None,
        catalogue: Catalogue,
        feedback: Feedback,
        revision: int,
        digests: Digests,
    ) -> None:
        self._trained, self._catalogue, self._feedback = trained, catalogue, feedback
        # With no bundle, everyone counts as changed.
        self._changed_at = array("q", [0 if trained else revision]) * SLOTS
        # Erasures are noted by digest, since a scrub takes the ids out of the change log.
        self._digests, self._erased_at = digests, dict[bytes, int]()
        self._loaded: LRUCache[str, tuple[int, Profile]] = LRUCache(
            CACHED_EVENTS, getsizeof=lambda entry: min(len(entry[1].events) + PROFILE_OVERHEAD, CACHED_EVENTS)
        )

    def note_changes(self, changes: Iterable[tuple[str, int]]) -> None:
        for user_id, revision in changes:
            slot = hash(user_id) % SLOTS
            self._changed_at[slot] = max(self._changed_at[slot], revision)

    def note_erasures(self, erasures: Iterable[tuple[bytes, int]]) -> None:
        self._erased_at.update(erasures)

    def current(self, user_id: str) -> Profile | None:
        """Return the user as they are now, or None if the store has to be asked."""
        changed_at = self._changed_at[hash(user_id) % SLOTS]
        if self._erased_at:
            changed_at = max(changed_at, self._erasure_of(user_id))
        if not changed_at:
            return self._as_trained(user_id)
        loaded_at, profile = self._loaded.get(user_id, (0, None))
        return profile if loaded_at >= changed_at else None

    def last_known(self, user_id: str) -> Profile:
        """Return the latest copy of a user, for when the store cannot be asked. None outlives an erasure."""
        loaded_at, profile = self._loaded.get(user_id, (0, None))
        if loaded_at < self._erasure_of(user_id):
            return Profile(NO_EVENTS, {}, user_id)
        return profile or self._as_trained(user_id)

    def remember(self, user_id: str, stored: StoredUser, revision: int) -> Profile:
        """Keep what a query found that began when the store had reached `revision`."""
        events = replace(
            stored.events,
            items=self._catalogue.enrol(stored.item_ids)[stored.events.items],
            types=self._feedback.codes(stored.type_names)[stored.events.types],
        )
        profile = Profile(events, stored.attributes, user_id)
        self._loaded[user_id] = revision, profile
        return profile

    def extended(self, profile: Profile, actions: Sequence[Action]) -> Profile:
        return with_actions(profile, actions, self._catalogue, self._feedback)

    def _erasure_of(self, user_id: str) -> int:
        return self._erased_at.get(self._digests.of_id(user_id), 0)

    def _as_trained(self, user_id: str) -> Profile:
        return self._trained.profile(user_id) if self._trained else Profile(NO_EVENTS, {}, user_id)
