"""Runs the manual's own commands against a server that is taking writes."""

import re
import subprocess
from pathlib import Path

from support.commands import environment
from support.servers import program, wait_until
from support.service import served
from support.traffic import Ledger, repeating

from kgrec.settings import Settings

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def follow_the_manual(title, settings, folder):
    script = re.search(rf"^```bash\n# {title}\n(.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)[1]
    program("pg_dump" if settings.database_url else "sqlite3")
    subprocess.run(["bash", "-ec", script], cwd=folder, env=environment(settings), check=True)


def test_a_backup_taken_while_running_restores_whole(settings, trained, tmp_path, request):
    kind, ledger = "PostgreSQL" if settings.database_url else "SQLite", Ledger()
    with served(trained(settings), "--no-worker") as api:
        api.act("u1", api.top("u1")[0])
        right, keys = api.reply("u1"), api.keys
        with repeating(*[lambda: ledger.send(api)] * 2):
            wait_until(lambda: len(ledger.acknowledged) > 5)
            before = ledger.acknowledged[:]
            follow_the_manual(f"Back up {kind}", settings, tmp_path)
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0

    url = settings.database_url and request.getfixturevalue("postgres").new_database()
    restored = Settings(home=tmp_path / "restored", database_url=url)
    follow_the_manual(f"Restore {kind}", restored, tmp_path)
    with served(restored, "--no-worker") as api:
        assert (api.reply("u1"), api.keys) == (right, keys)
        assert api.act("u1", first := right["items"][0]["item_id"])["stored"] == 1
        assert first not in api.top("u1")
        assert url or (restored.home / "kgrec.db-wal").exists()  # or reads would wait for writes
    ledger.check(restored, before)
