"""Shows how far a long job has come, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")

_QUIET_SECONDS = 1.0


def with_progress(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    """A terminal gets one line that updates; a log gets a line now and then; a short job prints nothing."""
    on_terminal = sys.stderr.isatty()
    next_report = time.monotonic() + _QUIET_SECONDS
    reported = False
    try:
        for done, item in enumerate(items, start=1):
            yield item
            if time.monotonic() >= next_report:
                next_report = time.monotonic() + (0.2 if on_terminal else 5.0)
                amount = f"{done} of {total} frames ({done / total:.0%})" if total else f"{done} frames"
                print(f"\r{label}: {amount}" if on_terminal else f"{label}: {amount}\n", end="", file=sys.stderr)
                sys.stderr.flush()
                reported = True
    finally:
        if reported and on_terminal:
            print(file=sys.stderr)
