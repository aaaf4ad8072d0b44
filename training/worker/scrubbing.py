"""Erases deleted users from a bundle, by replacing it with a copy under the same version."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from kgrec.bundle.data import TrainedData
from kgrec.bundle.format import Part
from kgrec.bundle.parts import DATA, KDGAT, RATINGS
from kgrec.bundle.storage import Storage, name_of
from kgrec.bundle.texts import Texts, Vocabulary, pack
from kgrec.errors import KgrecError
from kgrec.kernels.arrays import Array, Mask, offsets_of
from kgrec.store import changes, erasures, versions
from kgrec.store.database import Database
from kgrec.store.versions import Version

log = logging.getLogger(__name__)


def scrub(database: Database, storage: Storage, version: Version) -> None:
    if version.checksum is None:
        return
    try:
        parts = storage.open(version.checksum).parts
    except KgrecError as error:
        log.warning("Version %d cannot be checked for deleted users: %s", version.version, error)
        return
    if erased := _erased_users(database, parts, version):
        versions.replace_bundle(database, version.checksum, storage.save(_without(parts, erased)))
        storage.delete(name_of(version.checksum))
        log.info("Erased %d users from version %d.", len(erased), version.version)


def _erased_users(database: Database, parts: Mapping[str, Part], version: Version) -> set[str]:
    """Those with none left of the events that the version knew, or deleted if it knew only attributes."""
    data = TrainedData(parts[DATA])
    # A model that was carried over may hold users who had gone before this version was trained.
    models = [Vocabulary(parts[name].arrays, "user_ids") for name in (KDGAT, RATINGS) if name in parts]
    erased = set(set().union(*models)) - set(data.user_ids)
    changed = changes.changed_users(database, version.data_revision)
    rows = {user_id: row for user_id, _ in changed if (row := data.user_ids.find(user_id)) is not None}
    had_events = [user_id for user_id, row in rows.items() if len(data.log.of(row))]
    erased |= set(had_events) - erasures.with_events_up_to(database, version.last_event, had_events)
    return erased | erasures.deleted(database, list(rows.keys() - set(had_events)))


def _without(parts: Mapping[str, Part], erased: set[str]) -> dict[str, Part]:
    from kgrec.rating.erasure import without_users

    scrubbed = dict(parts)
    arrays, kept = _without_ids(parts[DATA], erased)
    log = TrainedData(parts[DATA]).log
    arrays |= pack("user_attributes", compress(Texts(arrays, "user_attributes"), kept))
    arrays |= log.events[kept[log.users]].columns() | {"offsets": offsets_of(np.diff(log.offsets)[kept])}
    scrubbed[DATA] = replace(parts[DATA], arrays=arrays)
    if KDGAT in parts:
        arrays, kept = _without_ids(parts[KDGAT], erased)
        arrays["user_vectors"] = arrays["user_vectors"][kept]
        for name in ("starts", "start_parts") if len(arrays["starts"]) > 1 else ():
            arrays[name] = arrays[name][np.append(kept, True)]
        scrubbed[KDGAT] = replace(parts[KDGAT], arrays=arrays)
    if RATINGS in parts:
        scrubbed[RATINGS] = without_users(parts[RATINGS], erased)
    return scrubbed


def _without_ids(part: Part, erased: set[str]) -> tuple[dict[str, Array], Mask]:
    user_ids = list(Texts(part.arrays, "user_ids"))
    kept = np.array([user_id not in erased for user_id in user_ids], bool)
    return {**part.arrays, **pack("user_ids", compress(user_ids, kept))}, kept
