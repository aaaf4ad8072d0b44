import subprocess
import sys

CALLEE = """
from factor import FACTOR
from kgrec.kernels.compiling import kernel

@kernel()
def number():
    return {} * FACTOR
"""
CALLER = """
from callee import number
from kgrec.kernels.compiling import kernel

@kernel()
def doubled():
    return 2 * number()
"""


def test_a_kept_kernel_is_used_again_until_what_it_uses_from_other_files_changes(tmp_path):
    def run(number, factor):
        (tmp_path / "factor.py").write_text(f"FACTOR = {factor}")
        (tmp_path / "callee.py").write_text(CALLEE.format(number))
        script = "from caller import doubled; print(doubled(), len(doubled.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1, 1), run(1, 1), run(3, 1), run(3, 5)] == [["2", "0"], ["2", "1"], ["6", "0"], ["30", "0"]]
