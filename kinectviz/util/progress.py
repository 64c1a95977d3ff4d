"""Shows how far a long job has come."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

_Item = TypeVar("_Item")
_QUIET_SECONDS = 1.0

progress_file: ContextVar[Any] = ContextVar("progress_file", default=None)
"""What bars are written to. A command or the viewer sets it; a program that imports kinectviz gets no bars."""


def progress_bar(label: str, total: float | None = None, **style: Any) -> "tqdm[Any]":
    """A terminal gets one line that updates; a log gets a line now and then; a short job prints nothing."""
    file = progress_file.get()
    is_log = file is sys.stderr and not file.isatty()
    usual: dict[str, Any] = {"delay": _QUIET_SECONDS, "mininterval": 5.0 if is_log else 0.2, "unit": " frames"}
    return _bar_class()(desc=label, total=total, file=file, disable=file is None, miniters=0, **usual | style)


def with_progress(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    with progress_bar(label, total) as bar:
        for item in items:
            yield item
            bar.update()


@cache
def _bar_class() -> "type[tqdm[Any]]":
    """Without the thread and the semaphore that tqdm would leave behind in the user's program."""
    from tqdm import tqdm

    def refresh(bar: Any, *_: object, **__: object) -> None:
        with bar._lock:  # tqdm's own keeps the lock for good if the file raises, as one that is called off does
            tqdm.refresh(bar, nolock=True)

    return type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock(), "refresh": refresh})
