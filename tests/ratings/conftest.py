import csv
import shutil
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest
from support.service import in_process

from kgrec.files.importing import import_paths
from kgrec.files.options import ImportOptions
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.settings import Settings
from kgrec.store.database import Database
from kgrec.training.release.version import Watchers, train_and_publish

GENRES = ["horror", "musical", "western"]


class Cinema:
    """150 viewers rate 30 of 60 films: the film's quality, the viewer's mood, and 1.5 for their genre."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.quality, moods = random.normal(0, 0.5, 60), random.normal(0, 0.3, 150)
        self.known, self.unseen = [], []
        for user, mood in enumerate(moods):
            for step, item in enumerate(random.permutation(60)):
                stars = 2.6 + self.quality[item] + mood + 1.5 * (user % 3 == item % 3) + random.normal(0, 0.5)
                row = {
                    "user_id": f"u{user}",
                    "item_id": f"i{item}",
                    "rating": int(np.clip(round(stars), 1, 5)),
                }
                (self.known if step < 30 else self.unseen).append(row | {"timestamp": 10**9 + step})
        # Nobody has rated the last three.
        self.items = [
            {"item_id": f"i{n}", "genres": GENRES[n % 3], "director": f"d{n % 7}"} for n in range(63)
        ]


def fill(settings, tables):
    """Import each list of rows as a CSV file."""
    paths = [settings.folder("files") / f"{number}.csv" for number in range(len(tables))]
    for path, rows in zip(paths, tables, strict=True):
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    database = Database.open(settings)
    import_paths(database, settings, paths, ImportOptions(), lambda *_: None)
    database.close()


def train(settings, /, **request):
    database = Database.open(settings)
    try:
        request = TrainingRequest(**{"only": "ratings", "device": "cpu", "threads": 1} | request)
        return train_and_publish(database, settings, request, Watchers())[1]
    finally:
        database.close()


@pytest.fixture(scope="session")
def cinema():
    return Cinema()


@pytest.fixture(scope="session")
def cinema_homes(cinema, tmp_path_factory):
    homes = {preset: Settings(home=tmp_path_factory.mktemp(preset)) for preset in ("default", "paper")}
    for preset, settings in homes.items():
        fill(settings, [cinema.known, cinema.items])
        train(settings, preset=preset)
    return homes


@pytest.fixture
def serve(tmp_path):
    """Serves a copy of a home, or a new home with these tables and a model of them."""
    numbers = count()

    def start(*tables, copy_of=None, scale=None, **request):
        settings = Settings(home=tmp_path / f"home{next(numbers)}", rating_scale=scale)
        if copy_of:
            shutil.copytree(copy_of.home, settings.home)
        else:
            fill(settings, tables)
        trained = None if copy_of else train(settings, **request)
        api = stack.enter_context(in_process(settings))
        api.trained, api.train = trained, lambda: train(settings, **request)
        api.predict = lambda user_id, item_id, admin=False, **more: api.post(
            "/ratings/predict", {"user_id": user_id, "item_id": item_id, **more}, admin=admin
        )
        api.predict_rows = lambda rows: api.post(
            "/ratings/predict", {"pairs": [{key: row[key] for key in ("user_id", "item_id")} for row in rows]}
        )["predictions"]
        return api

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["default", "paper"])
def preset(request):
    return request.param


@pytest.fixture
def either(serve, cinema_homes, preset):
    """The cinema's API, with each preset."""
    return serve(copy_of=cinema_homes[preset])


@pytest.fixture
def box_office(serve, cinema_homes):
    """The same with the default preset alone."""
    return serve(copy_of=cinema_homes["default"])
