import threading
import time
from contextlib import closing
from itertools import count

import pytest

from kinectviz.util import parallel
from kinectviz.util.parallel import in_parallel, worker_count


def test_results_keep_their_order_while_the_work_overlaps():
    together = threading.Barrier(3, timeout=10)

    def late_if_early(number):
        together.wait()
        time.sleep(0.003 * (2 - number % 3))
        return number

    assert list(in_parallel(late_if_early, range(9), 3, "test")) == list(range(9))


def test_endless_items_are_taken_only_a_few_ahead_and_closing_ends_the_threads():
    numbers = count()
    with closing(in_parallel(lambda number: time.sleep(0.01), numbers, 3, "test")) as results:
        next(results)
    assert next(numbers) <= 5
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("kinectviz-test")]


def test_an_error_comes_in_its_turn():
    results = in_parallel(lambda number: 6 // number, [3, 2, 0, 1], 4, "test")
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize(
    ("cores", "megabytes", "expected"), [(2, 1, 2), (16, 30, 16), (128, 1, 32), (128, 256, 4), (128, 5000, 1)]
)
def test_threads_grow_with_the_cores_until_memory_limits_them(monkeypatch, cores, megabytes, expected):
    monkeypatch.setattr(parallel, "usable_cores", lambda: cores)
    assert worker_count(megabytes * 2**20) == expected
