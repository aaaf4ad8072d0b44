"""Erases deleted users from a bundle, by replacing it with a copy under the same version."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate, compress

import numpy as np

from kgrec.bundle.data import TrainedData
from kgrec.bundle.format import Part
from kgrec.bundle.item_facts import ATTRIBUTE, entity_key
from kgrec.bundle.parts import CONTENT, DATA, KDGAT, RATINGS
from kgrec.bundle.storage import Storage, name_of
from kgrec.bundle.texts import Texts, pack
from kgrec.data.facts import Fact, FactScheme
from kgrec.errors import KgrecError
from kgrec.kernels.arrays import Array, Mask, offsets_of
from kgrec.store import changes, deletions, erasures, versions
from kgrec.store.database import Database
from kgrec.store.versions import Version
lazy from kgrec.rating.erasure import without_users

USER_FACT_NODE = '\x1f["user"'  # how the graph's name for a value of a user's attribute starts

log = logging.getLogger(__name__)


def scrub(database: Database, storage: Storage, version: Version) -> None:
    """Erase from one version the users who have gone, and whatever only they gave it a name for."""
    if version.checksum is None:
        return
    try:
        parts = storage.open(version.checksum).parts
    except KgrecError as error:
        log.warning("Version %d cannot be checked for deleted users: %s", version.version, error)
        return
    erased, entities = _erased_users(database, parts, version), _erased_entities(database, parts, version)
    if any(erased.values()) or entities:
        scrubbed = _without_entities(_without_unheld_facts(_without_users(parts, erased)), entities)
        versions.replace_bundle(database, version.checksum, storage.save(scrubbed))
        storage.delete(name_of(version.checksum))
        log.info("Erased %d users from version %d.", len(set().union(*erased.values())), version.version)


def _trained_at(version: Version, part: str) -> int:
    """Return a revision that a part's data is no older than. One that was carried over may be of any age."""
    request = version.settings["request"]
    is_carried = {
        KDGAT: request["only"] == "ratings",
        RATINGS: request["only"] == "ranking" or request["warm_start"],
    }
    is_foreign = part != DATA and version.settings.get("from_folder")
    return 0 if is_foreign or is_carried.get(part) else version.data_revision


def _erased_users(database: Database, parts: Mapping[str, Part], version: Version) -> dict[str, set[str]]:
    """Return, for each part, its users who were deleted or have none left of the events that it knew."""
    data = TrainedData(parts[DATA])
    changed = (user_id for user_id, _ in changes.changed_users(database, version.data_revision))
    had_events = [u for u in changed if (row := data.user_ids.find(u)) is not None and len(data.log.of(row))]
    present = set(data.user_ids) - set(had_events)
    present |= erasures.with_events_up_to(database, version.last_event, had_events)
    erased = {}
    with database.connect() as connection:
        for name in parts.keys() & {DATA, KDGAT, RATINGS}:
            user_ids = set(Texts(parts[name].arrays, "user_ids"))
            deleted = deletions.find(connection, "user", user_ids, _trained_at(version, name))
            erased[name] = (user_ids - present) | deleted.keys()
    return erased


def _erased_entities(database: Database, parts: Mapping[str, Part], version: Version) -> set[str]:
    """Return the nodes that only the triples of deleted users named: their ids, and such as their e-mails."""
    since = _trained_at(version, KDGAT)
    with database.connect() as connection:
        digests, deleted = deletions.Digests(connection), deletions.revisions(connection, "user", since)
        traces = deletions.traces_of_users(connection, since)
    if KDGAT not in parts or not deleted:
        return set()
    prefix = entity_key("")
    names = {key[len(prefix) :] for key in Texts(parts[CONTENT].arrays, "names") if key.startswith(prefix)}
    names |= set(Texts(parts[KDGAT].arrays, "nodes")) - set(Texts(parts[KDGAT].arrays, "item_ids"))
    traced = {name for name in names if digests.of_id(name) in deleted or digests.of_value(name) in traces}
    return traced - erasures.still_in_graph(database, list(traced))


def _without_users(parts: Mapping[str, Part], erased: Mapping[str, set[str]]) -> dict[str, Part]:
    scrubbed = dict(parts)
    arrays, kept = _without_ids(parts[DATA], erased[DATA])
    log = TrainedData(parts[DATA]).log
    arrays |= pack("user_attributes", compress(Texts(arrays, "user_attributes"), kept))
    arrays |= log.events[kept[log.users]].columns() | {"offsets": offsets_of(np.diff(log.offsets)[kept])}
    scrubbed[DATA] = replace(parts[DATA], arrays=arrays)
    if KDGAT in parts:
        arrays, kept = _without_ids(parts[KDGAT], erased[KDGAT])
        arrays["user_vectors"] = arrays["user_vectors"][kept]
        for name in ("starts", "start_parts") if len(arrays["starts"]) > 1 else ():
            arrays[name] = arrays[name][np.append(kept, True)]
        scrubbed[KDGAT] = replace(parts[KDGAT], arrays=arrays)
    if RATINGS in parts:
        scrubbed[RATINGS] = without_users(parts[RATINGS], erased[RATINGS])
    return scrubbed


def _without_ids(part: Part, erased: set[str]) -> tuple[dict[str, Array], Mask]:
    user_ids = list(Texts(part.arrays, "user_ids"))
    kept = np.array([user_id not in erased for user_id in user_ids], bool)
    return {**part.arrays, **pack("user_ids", compress(user_ids, kept))}, kept


def _without_unheld_facts(parts: Mapping[str, Part]) -> dict[str, Part]:
    """Take the names off the attribute values that no remaining user has. Their rows keep their places."""
    scrubbed, plain = dict(parts), FactScheme({})
    described = filter(None, set(Texts(parts[DATA].arrays, "user_attributes")))
    held = {fact for text in described for fact in plain.facts(json.loads(text))}

    def kept(facts: Iterable[Fact], buckets: Mapping[str, object]) -> list[Fact]:
        """A range of numbers is nobody's own. No attribute has an empty name, so the stand-ins match none."""
        return [
            (name, value) if (name, value) in held or (name in buckets and " " in value) else ("", str(row))
            for row, (name, value) in enumerate(facts)
        ]

    if part := parts.get(KDGAT):
        facts = kept(part.info["user_facts"], part.info["user_buckets"])
        named = set(facts)
        nodes = (
            "" if node.startswith(USER_FACT_NODE) and tuple(json.loads(node[1:])[1:]) not in named else node
            for node in Texts(part.arrays, "nodes")
        )
        arrays = {**part.arrays, **pack("nodes", nodes)}
        scrubbed[KDGAT] = replace(part, arrays=arrays, info={**part.info, "user_facts": facts})
    if part := parts.get(RATINGS):
        traits = kept(part.info["traits"], part.info["trait_edges"])
        scrubbed[RATINGS] = replace(part, info={**part.info, "traits": traits})
    return scrubbed


def _without_entities(parts: dict[str, Part], entities: set[str]) -> dict[str, Part]:
    """Take the names off these nodes. Their rows keep their places, so no score changes."""
    if not entities:
        return parts
    kdgat, content, keys = parts[KDGAT], parts[CONTENT], set(map(entity_key, entities))
    nodes = pack("nodes", ("" if node in entities else node for node in Texts(kdgat.arrays, "nodes")))
    names = list(Texts(content.arrays, "names"))
    is_erased = np.array([name in keys for name in names], bool)
    # A repeat of the name before keeps the names sorted, and a search finds the first.
    sorted_names = accumulate(("" if name in keys else name for name in names), max)
    # Reasons cite only those of the stored facts that have a relation.
    relations = np.where(is_erased[content.arrays["facts"]], ATTRIBUTE, content.arrays["relations"])
    return parts | {
        KDGAT: replace(kdgat, arrays={**kdgat.arrays, **nodes}),
        CONTENT: replace(
            content, arrays={**content.arrays, **pack("names", sorted_names), "relations": relations}
        ),
    }
