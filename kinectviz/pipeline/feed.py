"""Frame sets in real time, from a live reader or from playback."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from types import TracebackType
from typing import Self

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.pipeline.live_pairing import StreamStats

SetListener = Callable[[FrameSet], None]

MAX_CARRIED_EVENTS = 1024


class Feed(ABC):
    """Runs a thread that hands every set to the listeners, and keeps the newest for whoever asks."""

    def __init__(self, thread_name: str) -> None:
        self.skipped = 0
        """Sets that a newer one replaced before they were taken."""
        self.set_listeners: tuple[SetListener, ...] = ()
        """Called with every set as it falls due, so they must return at once. Replace the tuple to change it."""
        self._changed = threading.Condition()
        self._newest: FrameSet | None = None
        self._failure: BaseException | None = None
        self._closing = False
        self._finished = False
        self._thread = threading.Thread(target=self._guarded_run, name=thread_name, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.close()

    @property
    def ended(self) -> bool:
        """Whether `take` will never again return a set or raise."""
        with self._changed:
            return self._finished and self._newest is None and self._failure is None

    def start(self) -> Self:
        if self._thread.ident is None:
            self._thread.start()
        return self

    def take(self, timeout: float = 0.0) -> FrameSet | None:
        """The newest set not yet taken, with the events of those skipped. Raises what the thread raised."""
        with self._changed:
            if timeout > 0:
                self._changed.wait_for(lambda: self._newest is not None or self._finished, timeout)
            newest, self._newest = self._newest, None
            if newest is None:
                self.raise_failure()
            return newest

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def close(self) -> None:
        """Join the thread. A failure that nobody has yet seen is raised here."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join()
        self._finished = True
        self.raise_failure()

    @abstractmethod
    def stats(self) -> dict[Stream, StreamStats]: ...

    @abstractmethod
    def _run(self) -> None: ...

    def _publish(self, frames: FrameSet) -> None:
        for listener in self.set_listeners:
            listener(frames)
        self._offer(frames)

    def _offer(self, frames: FrameSet) -> None:
        with self._changed:
            if self._newest is not None:
                self.skipped += 1
                if self._newest.events:
                    frames = replace(frames, events=(*self._newest.events, *frames.events)[-MAX_CARRIED_EVENTS:])
            self._newest = frames
            self._changed.notify_all()

    def _guarded_run(self) -> None:
        try:
            self._run()
        except BaseException as error:  # noqa: BLE001 - raised again on the consumer's thread
            self._failure = error
        finally:
            with self._changed:
                self._finished = True
                self._changed.notify_all()
