"""Looks at processes that a test started."""

import subprocess


def children_of(pid):
    return list(map(int, subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()))


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip() not in ("", "Z")
