"""Runs slow work off the thread that draws."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_Result = TypeVar("_Result")


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Starts `work` on a thread of its own, and returns the future of its result.

    Unlike an executor's, the thread never delays the program's exit, even if a dead network drive blocks it.
    """
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again by the future
            result.set_exception(error)

    threading.Thread(target=run, name="kinectviz-background", daemon=True).start()
    return result
