"""Describes every route once, for both clients. A method has the name of its OpenAPI operation."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack
from uuid import uuid4

from pydantic import BaseModel

from kgrec.files.frame_records import Frame, plain, records_of
from kgrec.schema import records, replies, requests

from . import inputs
from .call import Call, Parts, route, segment
from .inputs import Id


def _query(options: Mapping[str, Any]) -> dict[str, Any]:
    query = {name: value for name, value in plain(options).items() if value is not None}
    for name in query.keys() & {"candidates", "ids"}:
        if not query[name]:
            raise ValueError(f"{name}: is empty, which in a URL would mean every item")
    for name in query.keys() & {"exclude", "candidates", "basket", "fields"}:
        if not isinstance(query[name], str):  # in a URL, a bare comma would part an entry in two
            query[name] = [str(entry).replace(",", "\\,") for entry in query[name]]
    return query


def _in_parts(
    method: str, path: str, given: Iterable[Any] | Frame, record: type[BaseModel], body: object = ()
) -> Parts[Any]:
    return Call[Any](method, path, body=body).carrying(records_of(given, record), record)


class ListRoutes:
    @route
    def recommend_for_user(
        self, user_id: Id, **options: Unpack[inputs.RecommendOptions]
    ) -> Call[replies.ListReply]:
        """List the best items for a stored user. One who is unknown gets popular items."""
        return Call("GET", f"/users/{segment(user_id)}/recommendations", _query(options))

    @route
    def recommend(self, **request: Unpack[inputs.ListRequest]) -> Call[replies.ListReply]:
        """List the best items for a `user_id`, a `history` or both. It takes long lists of ids."""
        return Call("POST", "/recommendations", body=request)

    @route
    def recommend_batch(
        self, requests: Sequence[inputs.ListRequest], *, distinct: bool = False
    ) -> Call[replies.BatchReply]:
        return Call("POST", "/recommendations/batch", body={"requests": requests, "distinct": distinct})

    @route
    def predict_rating(
        self, item_id: Id, **options: Unpack[inputs.PredictOptions]
    ) -> Call[replies.OnePrediction]:
        return Call("POST", "/ratings/predict", body={"item_id": item_id, **options})

    @route
    def predict_ratings(
        self, pairs: Iterable[inputs.Pair] | Frame, **options: Unpack[inputs.PredictOptions]
    ) -> Parts[replies.Predictions]:
        return _in_parts("POST", "/ratings/predict", pairs, requests.Pair, {**options, "pairs": []})

    @route
    def similar_items(self, item_id: Id, **options: Unpack[inputs.SimilarOptions]) -> Call[replies.ListReply]:
        return Call("GET", f"/items/{segment(item_id)}/similar", _query(options))

    @route
    def item_audience(self, item_id: Id, **options: Unpack[inputs.AudienceOptions]) -> Call[replies.Audience]:
        return Call("GET", f"/items/{segment(item_id)}/audience", _query(options))

    @route
    def similar_users(
        self, user_id: Id, **options: Unpack[inputs.SimilarUsersQuery]
    ) -> Call[replies.SimilarUsers]:
        return Call("GET", f"/users/{segment(user_id)}/similar", _query(options))

    @route
    def user_interests(
        self, user_id: Id, **options: Unpack[inputs.InterestsQuery]
    ) -> Call[replies.Interests]:
        return Call("GET", f"/users/{segment(user_id)}/interests", _query(options))

    @route
    def item_neighbourhood(
        self, item_id: Id, **options: Unpack[inputs.NeighbourhoodQuery]
    ) -> Call[replies.Subgraph]:
        return Call("GET", f"/items/{segment(item_id)}/neighbourhood", _query(options))

    @route
    def find_paths(self, item_id: Id, **options: Unpack[inputs.PathsOptions]) -> Call[replies.Subgraph]:
        return Call("POST", "/paths", body={"item_id": item_id, **options})


class InteractionRoutes:
    @route
    def add_interactions(
        self, *events: inputs.Event | Iterable[inputs.Event] | Frame
    ) -> Parts[replies.Stored]:
        """An event with no `event_id` gets one before it is first sent, so no retry can store it twice."""
        named = (
            {**event, "event_id": uuid4().hex} if event.get("event_id") is None else event
            for given in events
            for event in records_of(given, records.Event)
        )
        return Call[replies.Stored]("POST", "/interactions", body=[]).carrying(named, records.Event)

    @route
    def list_interactions(
        self, user_id: Id, **page: Unpack[inputs.HistoryPage]
    ) -> Call[replies.Interactions]:
        return Call("GET", f"/users/{segment(user_id)}/interactions", page)

    @route
    def delete_interactions(
        self, user_id: Id, **selection: Unpack[inputs.EventSelection]
    ) -> Call[replies.Deleted]:
        """No selection deletes the whole history. A None is refused, so that it cannot mean that."""
        return Call("DELETE", f"/users/{segment(user_id)}/interactions", selection, repeatable=False)

    @route
    def merge_users(self, user_id: Id, *, from_user_id: Id) -> Call[replies.Merged]:
        body = {"from_user_id": from_user_id}
        return Call("POST", f"/users/{segment(user_id)}/merge", body=body, repeatable=False)


class CatalogueRoutes:
    @route
    def search_items(
        self, q: str = "", **options: Unpack[inputs.SearchOptions]
    ) -> Call[replies.SearchResults]:
        """Search by title, or look up `ids`."""
        return Call("GET", "/items", _query({"q": q, **options}))

    @route
    def put_items(self, items: Iterable[inputs.Item] | Frame) -> Parts[replies.Saved]:
        return _in_parts("POST", "/items", items, records.Item)

    @route
    def patch_items(self, patches: Iterable[inputs.Item] | Frame) -> Parts[replies.Saved]:
        return _in_parts("PATCH", "/items", patches, records.Item)

    @route
    def get_item(self, item_id: Id) -> Call[replies.StoredItem]:
        return Call("GET", f"/items/{segment(item_id)}")

    @route
    def put_item(self, item_id: Id, **fields: Unpack[inputs.ItemFields]) -> Call[replies.SavedItem]:
        return Call("PUT", f"/items/{segment(item_id)}", body=fields)

    @route
    def delete_item(self, item_id: Id) -> Call[None]:
        return Call("DELETE", f"/items/{segment(item_id)}", repeatable=False)

    @route
    def get_user(self, user_id: Id) -> Call[replies.StoredUser]:
        return Call("GET", f"/users/{segment(user_id)}")

    @route
    def put_user(self, user_id: Id, **fields: Unpack[inputs.UserFields]) -> Call[replies.SavedUser]:
        return Call("PUT", f"/users/{segment(user_id)}", body=fields)

    @route
    def delete_user(self, user_id: Id) -> Call[None]:
        return Call("DELETE", f"/users/{segment(user_id)}", repeatable=False)

    @route
    def add_triples(self, triples: Iterable[inputs.Triple] | Frame) -> Parts[replies.Stored]:
        return _in_parts("POST", "/triples", triples, records.Triple)


class AdminRoutes:
    @route
    def retrain(self, **request: Unpack[inputs.TrainingRequest]) -> Call[replies.Job]:
        return Call("POST", "/admin/retrain", body=request, repeatable=False)

    @route
    def import_files(self, /, *paths: str | Path, **options: Any) -> Call[replies.Job]:
        """The options are those of `kgrec import`, such as `dry_run=True`."""
        return Call("POST", "/admin/import", body=options, files=list(map(Path, paths)), repeatable=False)

    @route
    def list_jobs(self, **options: Unpack[inputs.JobsQuery]) -> Call[replies.Jobs]:
        return Call("GET", "/admin/jobs", _query(options))

    @route
    def get_job(self, job_id: int) -> Call[replies.Job]:
        return Call("GET", f"/admin/jobs/{segment(job_id)}")

    @route
    def cancel_job(self, job_id: int) -> Call[replies.Job]:
        return Call("DELETE", f"/admin/jobs/{segment(job_id)}")

    @route
    def list_sources(self) -> Call[replies.Sources]:
        return Call("GET", "/admin/sources")

    @route
    def list_models(self) -> Call[replies.Models]:
        return Call("GET", "/admin/models")

    @route
    def activate_model(self, version: str | int) -> Call[replies.Models]:
        return Call("POST", f"/admin/models/{segment(version)}/activate")


class StatusRoutes:
    @route
    def get_caller(self) -> Call[replies.Caller]:
        return Call("GET", "/caller")

    @route
    def get_overview(self) -> Call[replies.Overview]:
        return Call("GET", "/overview")

    @route
    def get_traffic(self) -> Call[replies.Traffic]:
        return Call("GET", "/overview/traffic")

    @route
    def health(self) -> Call[replies.Health]:
        return Call("GET", "/healthz")

    @route
    def readiness(self) -> Call[replies.Readiness]:
        return Call("GET", "/readyz")

    @route
    def prometheus_metrics(self) -> Call[str]:
        return Call("GET", "/metrics")
