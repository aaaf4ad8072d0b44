"""Holds the OpenAPI document's examples. Tests send each body, and check each reply's shape."""

from typing import Any

PARAMETERS = {"user_id": "42", "item_id": "50", "job_id": 1, "version": 1}

_FIELDS = {"title": "Star Wars", "attributes": {"director": ["George Lucas"]}, "metadata": {"price": 9.5}}
_ITEM = {"item_id": "50", **_FIELDS, "available": True, "group_id": None}
_USER = {"user_id": "42", "title": None, "attributes": {"occupation": "writer"}, "metadata": {}}
_EVENT = {"user_id": "42", "item_id": "50", "type": "purchase", "rating": 5, "event_id": "order-7/1"}

BODIES: dict[str, Any] = {
    "put_item": _FIELDS,
    "put_items": [_ITEM],
    "patch_items": [{"item_id": "50", "metadata": {"price": 7.5}}],
    "put_user": {"attributes": _USER["attributes"]},
    "add_triples": [{"head": "50", "relation": "sequel", "tail": "172"}],
    "add_interactions": _EVENT,
    "merge_users": {"from_user_id": "visitor-9f2c"},
    "recommend": {"history": ["50", {"item_id": "172", "rating": 4}], "k": 5, "explain": True},
    "recommend_batch": {
        "requests": [{"user_id": "42", "k": 5}, {"user_id": "42", "filter": "price < 10"}],
        "distinct": True,
    },
    "predict_ratings": {"user_id": "42", "item_id": "50"},
    "find_paths": {"user_id": "42", "item_id": "50"},
    "retrain": {"only": "ranking", "seed": 1},
}

_REASON = {
    "text": "You liked Star Wars, which shares the actor Harrison Ford",
    "item_id": "50",
    "relation": "actors",
    "entity": "Harrison Ford",
}
_LISTED = {"item_id": "172", "title": "The Empire Strikes Back", "score": 0.83}
_LIST = {
    "user_id": "42",
    "model_version": "3",
    "source": "personalized",
    "items": [_LISTED | {"reasons": [_REASON]}],
}
_LUCAS = 'attribute:"director"=George Lucas'
_SUBGRAPH = {
    "item_id": "50",
    "nodes": [
        {"key": "item:50", "kind": "item", "id": "50", "label": "Star Wars", "hops": 0},
        {"key": _LUCAS, "kind": "attribute", "id": "George Lucas", "label": "George Lucas", "hops": 1},
        {"key": "item:7", "kind": "item", "id": "7", "label": "American Graffiti", "hops": 2},
    ],
    "edges": [{"head": head, "relation": "director", "tail": _LUCAS} for head in ("item:50", "item:7")],
}
_JOB = {
    "id": 1,
    "kind": "train",
    "state": "running",
    "trigger": "requested",
    "request": {"seed": 1},
    "stage": "Training ML-KDGATMoco",
    "progress": 0.4,
    "seconds_left": 9.5,
    "curves": {"loss": [[1, 0.69]]},
    "attempts": 1,
    "result": {},
    "error": None,
    "finished_at": None,
    "created_at": "2026-05-04T03:00:00Z",
    "started_at": "2026-05-04T03:00:01Z",
}
_QUEUED = _JOB | {"state": "queued", "attempts": 0, "progress": 0, "curves": {}}
_QUEUED |= dict.fromkeys(("stage", "seconds_left", "started_at"))
_VERSION = {
    "version": "3",
    "active": True,
    "pruned": False,
    "created_at": "2026-05-04T03:00:41Z",
    "data_revision": 12,
    "events": 100_000,
    "settings": {"device": "cpu"},
    "notes": [],
    "metrics": {"auto_ndcg@10": 0.22, "rmse": 0.86},
    "timings": {"total": 40.9},
}
_MODELS = {"active": "3", "held": False, "models": [_VERSION]}

REPLIES: dict[str, Any] = {
    "recommend_for_user": _LIST,
    "recommend": _LIST,
    "recommend_batch": {"results": [_LIST]},
    "predict_ratings": {
        "user_id": "42",
        "item_id": "50",
        "rating": 4.4,
        "interval": [3.4, 5.0],
        "source": "personalized",
        "model_version": "3",
    },
    "similar_items": {"item_id": "50", "model_version": "3", "source": "similar", "items": [_LISTED]},
    "similar_users": {"user_id": "42", "model_version": "3", "users": [{"user_id": "7", "score": 0.91}]},
    "item_audience": {"item_id": "50", "users": [{"user_id": "7", "score": 2.4}]},
    "user_interests": {
        "user_id": "42",
        "interests": [
            {"attribute": "genres", "value": "War", "score": 8.1, "items": 6, "filter": '"genres" = "War"'}
        ],
    },
    "item_neighbourhood": _SUBGRAPH,
    "find_paths": _SUBGRAPH,
    "add_interactions": {"stored": 1, "duplicates": 0},
    "list_interactions": {
        "user_id": "42",
        "interactions": [_EVENT | {"value": None, "timestamp": 1777863600.0, "order_id": None}],
    },
    "delete_interactions": {"deleted": 1},
    "merge_users": {"user_id": "42", "moved": 3},
    "search_items": {"total": 1, "items": [{"item_id": "50", "title": "Star Wars", "available": True}]},
    "put_items": {"saved": 1},
    "patch_items": {"saved": 1},
    "get_item": _ITEM | {"events": 583},
    "put_item": _ITEM,
    "get_user": _USER | {"events": 183},
    "put_user": _USER,
    "add_triples": {"stored": 1, "duplicates": 0},
    "retrain": _QUEUED,
    "import_files": _QUEUED | {"kind": "import", "request": {"files": ["orders.csv"]}},
    "list_jobs": {"jobs": [_JOB]},
    "get_job": _JOB,
    "cancel_job": _JOB | {"state": "cancelled", "seconds_left": None, "finished_at": "2026-05-04T03:00:09Z"},
    "list_sources": {
        "sources": [
            {
                "name": "feed",
                "location": "https://shop.example.com/feed.xml",
                "every_seconds": 3600,
                "state": "failed",
                "started_at": "2025-03-01T10:00:00Z",
                "finished_at": "2025-03-01T10:00:01Z",
                "succeeded_at": "2025-03-01T09:00:04Z",
                "error": "https://shop.example.com/feed.xml answered 503 Service Unavailable.",
                "import_id": None,
                "outcomes": {},
            }
        ]
    },
    "list_models": _MODELS,
    "activate_model": _MODELS,
    "get_caller": {"role": "admin", "example_user_ids": ["1", "10"]},
    "get_overview": {
        "events": 100_000,
        "users": 943,
        "items": 1682,
        "triples": 88_849,
        "items_in_graph": 1682,
        "model_version": "3",
        "model_age_seconds": 7200,
    },
    "get_traffic": {
        "server": "5d41402abc4b",
        "measured_at": 1777863600.0,
        "requests": 1200,
        "server_errors": 0,
        "latency_ms": {"p50": 1.8, "p95": 4.6, "p99": 9.1},
        "cache_hits": 700,
        "cache_misses": 250,
        "lists": 1000,
        "fallback_lists": 50,
    },
    "health": {"status": "ok"},
    "readiness": {"status": "ok", "model_version": "3", "stale": False, "indexes": {"items": "cpu"}},
}
