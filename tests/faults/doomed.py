"""`doomed.py N import PATH...` or `doomed.py N publish` gets SIGKILL at the Nth line of storing code.

Lines, unlike milliseconds, are the same moments on any machine. If it lives, it prints how many it reached.
"""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import kgrec.store
from kgrec.settings import load_settings
from kgrec.store import versions
from kgrec.store.database import Database

ROOT = Path(kgrec.store.__file__).parents[1]
WATCHED = (str(ROOT / "store"), str(ROOT / "bundle"))
last, command, *paths = sys.argv[1:]
settings, reached = load_settings(), set()
database = Database.open(settings)


def trace(frame, event, _):
    if not frame.f_code.co_filename.startswith(WATCHED):
        return None
    reached.add((frame.f_code, frame.f_lineno))
    if len(reached) == int(last):
        os.kill(os.getpid(), signal.SIGKILL)
    return trace


if command == "import":
    from kgrec.files.importing import import_paths
    from kgrec.files.options import ImportOptions

    def report(stage, done):
        if stage == "Checking":
            sys.settrace(trace)

    import_paths(database, settings, list(map(Path, paths)), ImportOptions(), report)
else:
    from support.trained import record_of

    from kgrec.bundle.storage import Storage
    from kgrec.training.release.publishing import publish

    storage, active = Storage(settings), versions.active(database)
    parts = dict(storage.open(active.checksum).parts)
    parts["data"] = replace(parts["data"], info=parts["data"].info | {"attempt": last})  # a new checksum
    sys.settrace(trace)
    publish(database, storage, parts, record_of(active))
print(len(reached))
