import subprocess
import sys

CALLEE = """
from kgrec.compiling import kernel

@kernel()
def number():
    return {}
"""
CALLER = """
from callee import number
from kgrec.compiling import kernel

@kernel()
def doubled():
    return 2 * number()
"""


def test_a_kept_kernel_is_used_again_until_one_that_it_calls_from_another_file_changes(tmp_path):
    def run(number):
        (tmp_path / "callee.py").write_text(CALLEE.format(number))
        script = "from caller import doubled; print(doubled(), len(doubled.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(3)] == [["2", "0"], ["2", "1"], ["6", "0"]]
