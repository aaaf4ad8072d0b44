"""kgrec as a library: frames in, frames out. It trains and scores with the code that the service runs."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from pydantic import BaseModel, ValidationError

from . import processes
from .bundle import format
from .bundle.catalogue import catalogue_part
from .bundle.format import Part
from .bundle.parts import CATALOGUE, DATA, RANKER
from .bundle.storage import Storage
from .data.actions import with_actions
from .data.history import NO_EVENTS, Profile
from .errors import Conflict, InvalidInput, NotFound, first_problem
from .files import frames
from .files.frame_records import is_frame
from .files.frames import Table
from .files.ids import read_id_columns
from .files.importing import import_paths
from .files.options import ImportOptions
from .kernels.arrays import Ints, offsets_of, rows_of
from .live.saved import about, current_data
from .live.state import Live
from .ranking.lists.model import Listing
from .ranking.standalone import Standalone
from .rating.pairs import Pairs
from .schema.options import AudienceOptions, ListOptions, SimilarOptions
from .schema.recipes.request import TrainingRequest
from .schema.requests import ListRequest
from .settings import Isolated, Settings, load_settings
from .store import changes, versions
from .store.database import Database


class Style(TypedDict):
    """How the data came in, and so how results go out."""

    library: str | None
    integer_ids: list[str]  # of user_id and item_id


class Model:
    """A trained recommender. `kgrec.fit` and `kgrec.load` make one."""

    def __init__(
        self, version: Standalone | Live, info: Mapping[str, Any], own_parts: Callable[[], dict[str, Part]]
    ) -> None:
        """`own_parts` gives those that a saved model needs besides the trained ones."""
        assert version.bundle
        self._version, self._parts, self._own_parts = version, version.bundle.parts, own_parts
        self._style: Style = info.get("style", Style(library=None, integer_ids=[]))
        self.metrics: dict[str, float] = info["metrics"]  # on held-out events
        self.notes: list[str] = info["notes"]
        self.signals: list[str] = self._parts[RANKER].info["signals"] if RANKER in self._parts else []

    def __repr__(self) -> str:
        return f"<kgrec.Model of {self._version.catalogue.exists.sum():,} items, with {self.metrics}>"

    def recommend(self, users: Any = None, k: int = 10, **options: Any) -> Any:
        """Return `user_id, item_id, rank, score` for these users, or for everyone.

        The options are those of `POST /recommendations`. A `history` or a `basket` without users is one
        unknown visitor's.
        """
        version, request = self._version, _list_options(ListRequest, k, options)
        users = request.user_id if users is None else users
        if users is None and options.keys() & {"history", "basket"}:
            user_ids, as_integers = list[Any]([None]), False
        else:
            user_ids, as_integers = self._ids(version.user_ids() if users is None else users, "user_id")
        listings = version.recommender.recommend_each(
            user_ids, lambda ids: self._profiles(ids, request), request
        )
        return self._lists(("user_id", "item_id"), user_ids, as_integers, listings, request, users)

    def similar(self, items: Any, k: int = 10, **options: Any) -> Any:
        """Return `item_id, similar_id, rank, score`. The options are those of `GET /items/{id}/similar`."""
        request, (item_ids, as_integers) = (
            _list_options(SimilarOptions, k, options),
            self._ids(items, "item_id"),
        )
        (profile,) = self._profiles([request.user_id], request)
        listings = (
            self._version.recommender.similar_items(item_id, profile, request) for item_id in item_ids
        )
        return self._lists(("item_id", "similar_id"), item_ids, as_integers, listings, request, items)

    def audience(self, items: Any, k: int = 10, **options: Any) -> Any:
        """Return `item_id, user_id, rank, score`. The options are those of `GET /items/{id}/audience`."""
        recommender, request = self._version.recommender, _list_options(AudienceOptions, k, options)
        item_ids, as_integers = self._ids(items, "item_id")
        targets = list(map(recommender.audience_target, item_ids))
        audiences = recommender.audiences(self._version.population())
        found = [audiences.of(target, request) for target in targets]
        users = [user for own in found for user in own]
        owners, ranks = _places(list(map(len, found)), request.offset)
        user_ids = [user["user_id"] for user in users]
        columns = {
            "item_id": frames.id_column(item_ids, as_integers).take(owners),
            "user_id": frames.id_column(user_ids, "user_id" in self._style["integer_ids"]),
            "rank": ranks,
            "score": np.array([user["score"] for user in users], np.float64),
        }
        return self._frame(columns, items)

    def predict(self, pairs: Table) -> Any:
        """Return `user_id, item_id, rating` for each row of a frame or file, in its order."""
        version, names = self._version, ("user_id", "item_id")
        ids = self._id_columns(pairs, names)
        asked = Pairs(version.catalogue, *ids)
        ratings = asked.estimates(version.recommender.predictor, version.load_profiles(asked.users)).ratings
        columns = {
            name: frames.id_column(column, name in self._style["integer_ids"])
            for name, column in zip(names, ids, strict=True)
        }
        return self._frame(columns | {"rating": ratings}, pairs)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to a folder, which may hold an earlier saved model but nothing else."""
        target = Path(folder).expanduser().resolve()
        if target.exists() and any(target.iterdir()) and not format.is_saved_model(target):
            raise Conflict(f"{target} holds other files than a saved model's; name a new or empty folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".kgrec-", dir=target.parent) as beside:
            (written := Path(beside, "new")).mkdir()
            format.write(written, {**self._parts, **self._own_parts()})
            if target.exists():
                target.rename(Path(beside, "old"))
            written.rename(target)

    def _profiles(self, user_ids: Sequence[str | None], options: ListOptions) -> list[Profile]:
        version, history = self._version, getattr(options, "history", ())
        stored = iter(version.load_profiles([user_id for user_id in user_ids if user_id is not None]))
        profiles = (Profile(NO_EVENTS, {}) if user_id is None else next(stored) for user_id in user_ids)
        return [with_actions(profile, history, version.catalogue, version.feedback) for profile in profiles]

    def _ids(self, given: Any, name: str) -> tuple[list[Any], bool]:
        """Return the distinct ids as text, and whether the result should have them as integers."""
        values = self._id_columns(given, [name])[0] if is_frame(given) else frames.values_in(given)
        as_integers = name in self._style["integer_ids"] or (bool(values) and isinstance(values[0], int))
        return list(dict.fromkeys(frames.id_texts(values, name))), as_integers

    def _id_columns(self, table: Table, names: Sequence[str]) -> list[list[str]]:
        with tempfile.TemporaryDirectory(prefix="kgrec-") as folder:
            return read_id_columns(frames.as_file(table, Path(folder), "ids"), names)

    def _lists(
        self,
        names: tuple[str, str],
        owners: Sequence[str | None],
        as_integers: bool,
        listings: Iterable[Listing],
        options: ListOptions,
        like: object,
    ) -> Any:
        found, recommender = list(listings), self._version.recommender
        lists, ranks = _places([len(listing.items.rows) for listing in found], options.offset)
        rows = np.concatenate([np.empty(0, np.int64), *(listing.items.rows for listing in found)])
        scores = np.concatenate([np.empty(0), *(listing.items.scores for listing in found)])
        listed, places = np.unique(rows, return_inverse=True)
        item_ids = [recommender.catalogue.ids[row] for row in listed.tolist()]
        columns = {
            names[0]: frames.id_column(owners, as_integers).take(lists),
            names[1]: frames.id_column(item_ids, "item_id" in self._style["integer_ids"]).take(places),
            "rank": ranks,
            "score": scores.round(6),
        }
        if options.explain:
            reasons = [
                [reason["text"] for reason in own] for listing in found for own in listing.reasons or ()
            ]
            columns["reasons"] = frames.any_column(reasons)
        described = listed.tolist() if options.fields else []
        details = [recommender.pages.flat_details(row, options.fields) for row in described]
        for name in dict.fromkeys(name for own in details for name in own if name not in columns):
            columns[name] = frames.any_column([own.get(name) for own in details]).take(places)
        return self._frame(columns, like)

    def _frame(self, columns: Mapping[str, Any], like: object) -> Any:
        return frames.frame_of(
            columns, frames.library_of(like) or self._style["library"] or frames.usual_library()
        )


def fit(
    interactions: Table, items: Table = None, users: Table = None, triples: Table = None, **settings: Any
) -> Model:
    """Train on frames or files, whose columns are recognised as `kgrec import` recognises them.

    The settings are those of `kgrec train` (`seed=1`, `only="ranking"`), of its `--set` (`dimensions=32`),
    of `kgrec import` (`columns={"user_id": "Kunde"}`), and `event_types` and `rating_scale`.
    """

    def taken(names: Iterable[str]) -> dict[str, Any]:
        return {name: settings.pop(name) for name in names if name in settings}

    meanings = _checked(Isolated.model_validate, taken(("event_types", "rating_scale")))
    reading = _checked(
        ImportOptions.model_validate, taken(ImportOptions.model_fields.keys() - {"kind", "dry_run"})
    )
    training = taken(TrainingRequest.model_fields.keys() - {"warm_start"})
    request = _checked(
        TrainingRequest.model_validate, training | {"settings": training.get("settings", {}) | settings}
    )
    tables = {"items": items, "users": users, "triples": triples, "interactions": interactions}
    # The data passes through a store of its own, so that it means exactly what it would in a service.
    with tempfile.TemporaryDirectory(prefix="kgrec-") as folder:
        scratch = meanings.model_copy(update={"home": Path(folder, "home")})
        with closing(Database.open(scratch)) as database:
            integer_ids, notes = _store(database, scratch, tables, reading)
            processes.call("kgrec.training.release.version:train_home", scratch, request)
            version = versions.active(database)
            assert version and version.checksum
            style = Style(library=frames.library_of(interactions), integer_ids=integer_ids)
            info = about(version) | {"style": style, "notes": [*notes, *version.notes]}
            catalogue = catalogue_part(changes.changed_items(database, 0), scratch, info)
        # Its arrays and indexes are mapped, and so outlive the folder.
        standalone = Standalone(Storage(scratch).open(version.checksum), catalogue)
    return Model(standalone, info, lambda: {CATALOGUE: catalogue})


def load(folder: str | PathLike[str] | None = None) -> Model:
    """Open a saved model, or the active version of a home. With no folder, that is the configured home."""
    if folder is not None and (Path(folder).expanduser() / format.MANIFEST).exists():
        bundle = format.read_saved_model(Path(folder).expanduser())
        return Model(Standalone(bundle, bundle.parts[CATALOGUE]), bundle.parts[CATALOGUE].info["about"], dict)
    settings = load_settings()
    if folder is not None and (home := Path(folder).expanduser().absolute()) != settings.home:
        settings = settings.model_copy(update={"home": home, "database_url": None, "bundle_url": None})
    if not settings.database_url and not (settings.home / "kgrec.db").exists():
        raise NotFound(f"{settings.home} is neither a saved model nor a home.")
    database = Database.open(settings)
    if (version := versions.active(database)) is None:
        raise Conflict(f"{settings.home} has no model yet: run `kgrec train`.")
    live = Live.open(database, settings)

    def own_parts() -> dict[str, Part]:
        assert live.bundle
        catalogue = catalogue_part(changes.changed_items(database, 0), settings, about(version))
        return {DATA: current_data(database, settings, live.bundle.parts)[0], CATALOGUE: catalogue}

    return Model(live, about(version), own_parts)


def _store(
    database: Database, settings: Settings, tables: Mapping[str, Table], options: ImportOptions
) -> tuple[list[str], list[str]]:
    """Import the tables. Return which of the ids were integers, and notes on rows that were left out."""
    integer_ids: list[str] = []
    notes: list[str] = []
    for kind, table in tables.items():
        if table is None:
            continue
        path, own = frames.as_file(table, settings.folder("frames"), kind), options
        if not frames.is_path(table):
            present = frames.column_names(path)
            columns = {field: name for field, name in options.columns.items() if name in present}
            changed = {
                "kind": kind,
                "columns": columns,
                "ignore": [n for n in options.ignore if n in present],
            }
            own = ImportOptions.model_validate(options.model_dump() | changed)
        elif kind != "interactions":
            own = ImportOptions.model_validate(
                options.model_dump() | {"kind": kind, "columns": {}, "ignore": []}
            )
        summary = import_paths(database, settings, [path], own, lambda stage, done: None, shares_options=True)
        notes += summary.warnings if kind == "interactions" else ()
        for file in summary.files:
            notes += (
                f"{rows:,} rows of the {kind} were skipped: {why}." for why, rows in file.skipped.items()
            )
            if kind == "interactions" and not frames.is_path(table):
                fields = {file.columns.get(name) for name in frames.integer_columns(path)}
                integer_ids = [name for name in ("user_id", "item_id") if name in fields]
    return integer_ids, notes


def _places(sizes: list[int], offset: int) -> tuple[Ints, Ints]:
    """Return the list and the rank of each row, for lists of these sizes one after another."""
    lists = rows_of(starts := offsets_of(sizes))
    return lists, np.arange(len(lists)) - starts[lists] + offset + 1


def _checked[M: BaseModel](validate: Callable[[dict[str, Any]], M], given: dict[str, Any]) -> M:
    try:
        return validate(given)
    except ValidationError as error:
        raise InvalidInput(first_problem(error)) from None


def _list_options[M: BaseModel](kind: type[M], k: int, options: Mapping[str, Any]) -> M:
    """Lists of ids may be series or arrays, and longer than one request may hold."""
    given = {"k": frames.values_in(k)[0], **options}
    ids = {
        name: frames.id_texts(frames.values_in(given.pop(name)), name)
        for name in ("exclude", "candidates", "basket")
        if given.get(name) is not None
    }
    if given.get("history") is not None:
        given["history"] = frames.actions_in(given["history"])
    if given.get("user_id") is not None:
        (given["user_id"],) = frames.values_in(given["user_id"])
    # The first of each stands in for the rest, so that an option which does not belong is still refused.
    given |= {name: own[:1] for name, own in ids.items()}
    return _checked(kind.model_validate, given).model_copy(update=ids)
