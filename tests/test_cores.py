import threading

import pytest

from kgrec.kernels import cores


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(cores, "_allowed", 2)


def test_calls_run_side_by_side_and_keep_their_order():
    both = threading.Barrier(2, timeout=60)

    def add(first, second):
        both.wait()
        return first + second

    assert cores.each(add, range(6), range(10, 16)) == [10, 12, 14, 16, 18, 20]


def test_a_failure_on_another_thread_reaches_the_caller():
    both, caller = threading.Barrier(2, timeout=60), threading.current_thread()

    def fail_elsewhere(_):
        both.wait()
        return 1 / (threading.current_thread() is caller)

    with pytest.raises(ZeroDivisionError):
        cores.each(fail_elsewhere, range(2), least=1)


@pytest.mark.parametrize(("count", "sizes"), [(0, []), (4, [4]), (13, [7, 6]), (25, [10, 10, 5])])
def test_blocks_cover_everything_once(count, sizes):
    blocks = [range(count)[block] for block in cores.blocks(count, least=5, most=10)]
    assert list(map(len, blocks)) == sizes and [n for block in blocks for n in block] == list(range(count))
