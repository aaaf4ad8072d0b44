"""The planted world with a trained model. Training happens once; each test gets a database of its own."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields, replace

from filelock import FileLock

from kgrec.bundle.format import MANIFEST
from kgrec.bundle.storage import name_of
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
    shutil.copytree(source.home / "bundles", target.folder("bundles"), dirs_exist_ok=True)
    if not target.database_url:
        with (
            closing(sqlite3.connect(source.home / "kgrec.db")) as original,
            closing(sqlite3.connect(target.home / "kgrec.db")) as copy,
        ):
            original.backup(copy)
        return target
    with closing(Database.open(source)) as original, closing(Database.open(target)) as database:
        load_world(database)  # the same writes give the same revision, so the bundle fits
        with database.write() as (connection, _):
            versions.publish(connection, record_of(versions.active(original)))
    return target


def record_of(version):
    return versions.Trained(**{f.name: getattr(version, f.name) for f in fields(versions.Trained)})


def publish_again(settings, **changes):
    """A new version with the active one's bundle, or with the changes to its record."""
    with closing(Database.open(settings)) as database:
        record = replace(record_of(versions.active(database)), **changes)
        with database.write() as (connection, _):
            return versions.publish(connection, record)


def bundle_copy(settings, **changes):
    """The active bundle under another checksum, with changes to its manifest. Returns that and the folder."""
    with closing(Database.open(settings)) as database:
        original = settings.folder("bundles") / name_of(versions.active(database).checksum)
    manifest = json.dumps(json.loads((original / MANIFEST).read_text()) | changes).encode()
    checksum = hashlib.sha256(manifest).hexdigest()
    folder = shutil.copytree(original, original.with_name(name_of(checksum)))
    (folder / MANIFEST).write_bytes(manifest)
    return checksum, folder
