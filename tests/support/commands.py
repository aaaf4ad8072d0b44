"""Runs the real command line."""

import os
import subprocess
import sys

KGREC = [sys.executable, "-m", "kgrec"]


def environment(settings, **extra):
    variables = {"KGREC_HOME": str(settings.home)}
    for name in ("database_url", "redis_url"):
        if secret := getattr(settings, name):
            variables[f"KGREC_{name.upper()}"] = secret.get_secret_value()
    return os.environ | variables | extra


def kgrec(settings, *arguments, succeeds=True, **variables):
    done = subprocess.run(
        [*KGREC, *map(str, arguments)], env=environment(settings, **variables), capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stderr
    assert "Traceback" not in done.stderr
    return done
