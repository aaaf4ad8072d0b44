"""The planted world with a trained model. Training happens once; each test gets a database of its own."""

import shutil
from dataclasses import fields

from filelock import FileLock

from kgrec.settings import Settings
from kgrec.store import versions
from kgrec.store.database import Database

from .commands import kgrec
from .world import load_world

# The published recipe takes one step an epoch on so little data, so it gets a higher rate.
OPTIONS = {
    "default": [],
    "paper": [
        *("--preset", "paper", "--only", "ranking"),
        *(
            f"--set={change}"
            for change in ("epochs=40", "learning_rate=0.02", "contrast_batch=128", "queue_length=256")
        ),
    ],
}


def trained_home(shared_folder, preset):
    settings = Settings(home=shared_folder / f"trained-{preset}")
    with FileLock(shared_folder / f"{preset}.lock"):
        database = Database.open(settings)
        if versions.active(database) is None:
            load_world(database)
            kgrec(settings, "train", *OPTIONS[preset])
        database.close()
    return settings


def copy_trained(source, target):
    """The same writes give the same revision, so the bundle fits the new database too."""
    original, database = Database.open(source), Database.open(target)
    version = versions.active(original)
    load_world(database)
    shutil.copytree(source.home / "bundles", target.folder("bundles"), dirs_exist_ok=True)
    with database.write() as (connection, _):
        versions.publish(
            connection,
            versions.Trained(**{f.name: getattr(version, f.name) for f in fields(versions.Trained)}),
        )
    original.close()
    database.close()
    return target
