"""Events from devices whose clocks are wrong must not change what is recent for everyone else."""

from pytest import approx
from support.service import in_process

from kgrec.bundle.storage import Storage
from kgrec.settings import Settings
from kgrec.store import versions
from kgrec.store.database import Database

DAY, END = 86_400, 1_700_000_000
# Forty people had the classic 90 days before the log ends, and twenty had the hit at its end.
LOG = [
    *((f"u{n}", "classic", END - 90 * DAY) for n in range(40)),
    *((f"u{n}", f"other{n % 5}", END - 60 * DAY) for n in range(40)),
    *((f"u{n}", "hit", END) for n in range(20)),
]
# Over a fifth of the events, so that no quantile of the times passes them by.
STRAYS = [(f"clock{n}", item_id) for n in range(15) for item_id in ("stray", "other0")]
FEW_STEPS = {"ranking.steps": 2, "ratings.steps": 1, "embedding_steps": 1, "sweeps": 4}


def imported(api, work, rows):
    lines = [f"{user},{item},{when},{1 + n % 5}" for n, (user, item, when) in enumerate(rows)]
    files = {"file": ("log.csv", "\n".join(["user_id,item_id,timestamp,rating", *lines]))}
    job = api.client.post("/admin/import", files=files, headers={"Authorization": f"Bearer {api.keys.admin}"})
    assert work(api, job.json())["state"] == "succeeded"


def train(api, work):
    job = api.post("/admin/retrain", {"settings": FEW_STEPS, "threads": 1}, status=202)
    assert work(api, job)["state"] == "succeeded"


def learned(api):
    """Every array of the active version, and the lists of some other users."""
    database = Database.open(api.settings)
    parts = Storage(api.settings).open(versions.active(database).checksum).parts
    database.close()
    arrays = {(part, name): array for part in parts for name, array in parts[part].arrays.items()}
    models = ("auto", "kg-lstm-usercf", "popular")
    return arrays, [api.reply(user_id, model=model) for user_id in ("u1", "u30") for model in models]


def test_a_date_in_2999_teaches_no_more_than_no_date(tmp_path, work):
    outcomes = []
    for when in ("2999-01-01", ""):
        with in_process(Settings(home=tmp_path / f"home{when}")) as api:
            imported(api, work, [*LOG, *((*stray, when) for stray in STRAYS)])
            train(api, work)
            outcomes.append(learned(api))
    (dated, dated_lists), (undated, undated_lists) = outcomes
    assert dated_lists == undated_lists
    differing = [name for name in dated if dated[name].tobytes() != undated[name].tobytes()]
    assert not differing


def test_popularity_keeps_its_present_when_2999_arrives_over_http(sqlite_settings, work):
    def popularity():
        return {item["item_id"]: item["score"] for item in api.reply("nobody")["items"]}

    with in_process(sqlite_settings) as api:
        rows = [*LOG, *((*stray, "2999-01-01T00:00:00Z") for stray in STRAYS)]
        api.post("/interactions", [{"user_id": u, "item_id": i, "timestamp": when} for u, i, when in rows])
        train(api, work)
        # A user counts half for every 30 days. One without a date counts as the mean of the others.
        mean = (40 / 8 + 40 / 4 + 20) / 100
        assert [popularity()[name] for name in ("hit", "classic", "stray")] == approx([20, 40 / 8, 15 * mean])
        api.act("late clock", "classic", timestamp="2999-06-01")
        assert [popularity()[name] for name in ("hit", "classic")] == approx([20, 40 / 8 + 1])
