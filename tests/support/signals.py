"""Puts questions to the pipeline and its signals, with no bundle on disk and no FAISS."""

import numpy as np
import torch

from kgrec.data.feedback import Feedback
from kgrec.data.scale import STARS
from kgrec.ranking.pipeline import Pipeline
from kgrec.ranking.requests import Request, Requests
from kgrec.training.ranker.lists import ExactIndex

FEEDBACK = Feedback([None, "purchase"], {})  # the type names of the planted logs, in the order of their codes


def pipeline_of(parts):
    vectors = parts["kdgat"].arrays["item_vectors"]
    return Pipeline(parts, ExactIndex(vectors, np.arange(len(vectors)), torch.device("cpu")))


def request_of(snapshot, user):
    events, user_id = snapshot.log.of(user), snapshot.user_ids[user]
    return Request(
        events, snapshot.user_attributes.get(user_id, {}), user_id, events.items, events.timestamps[-1] + 60
    )


def requests_of(requests):
    return Requests(requests, FEEDBACK, STARS)
