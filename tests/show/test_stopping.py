import signal
import threading
import time
from contextlib import suppress

import pytest

from kinectviz.util.interrupts import stopping_as_by_ctrl_c, until_stopped
from tests.sources.fakes import eventually


def request():
    signal.raise_signal(signal.SIGTERM)


def dropped_by_a_library():
    with suppress(BaseException):
        request()


def dropped_by_python():
    type("Doomed", (), {"__del__": lambda _: request()})()


@pytest.mark.parametrize("drop", [dropped_by_a_library, dropped_by_python])
@pytest.mark.parametrize("ends_first", [False, True])
@pytest.mark.filterwarnings("error")
def test_a_request_that_is_dropped_comes_again(drop, ends_first):
    def work():
        drop()
        eventually(lambda: ends_first, 10)

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt), stopping_as_by_ctrl_c() as requests:
        work()
    assert requests[0] == signal.SIGTERM
    assert threading.active_count() <= threads


def test_tidying_up_is_left_in_peace():
    with stopping_as_by_ctrl_c() as requests:
        with until_stopped():
            try:
                request()
            finally:
                request()
                time.sleep(0.15)
        time.sleep(0.15)
    assert requests == [signal.SIGTERM] * 2
