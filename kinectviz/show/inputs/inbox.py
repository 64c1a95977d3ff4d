"""Holds messages until the thread that draws has time for them, however many come."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.failures import Failure

log = logging.getLogger(__name__)

MAX_ADDRESSES = 256
MAX_MARKS_A_SECOND = 2000
_KEPT_FOR_AN_ADDRESS = 4
_MAX_REPORTS = 32
_SHARE_OF_TIME = 0.015
_MOST_AT_ONCE = 0.004
"""The most seconds that one call of `serve` may spend."""
_COSTLY_INTERVAL = 0.25
_FLOOD_A_SECOND = 2000
_LONGEST_REPORT = 300

Key = tuple[Hashable, Hashable]
"""An address, and what keeps messages to it apart that must not replace each other."""


class UnknownError(KinectVizError):
    """An OSC or MIDI message names a setting, parameter or control that does not exist.

    Such messages are counted as "unknown" instead of "bad".
    """


class Inbox:
    """Queues OSC or MIDI messages, and passes them to `handle` on the thread that draws, within a time budget.

    Messages are grouped by a key, such as their address, and only the newest valid one of each group is used.
    Groups are handled in the order in which their newest messages came. Every waiting group has its turn before
    newer messages do, or only the first few of many busy faders would ever be handled.
    """

    def __init__(self, name: str, handle: Callable[[Any, Any], None], is_costly: Callable[[Any], bool]) -> None:
        self.counts = Counter[str]()
        """How many messages were `done`, `bad` or `unknown`, or `skipped` for newer ones or for lack of room."""
        self._name = name
        self._handle = handle
        self._is_costly = is_costly
        self._waiting: dict[Key, list[Any]] = {}
        self._round: dict[Key, list[Any]] = {}
        self._is_behind = False
        self._lock = threading.Lock()
        self._reported: set[Hashable] = set()
        self._allowance = _MOST_AT_ONCE
        self._served_at = time.perf_counter()
        self._costly_at = 0.0
        self._second_began = 0.0
        self._skipped_before = 0
        self._recent: deque[float] = deque(maxlen=MAX_MARKS_A_SECOND)
        """When the last messages were served at once."""
        self._failure = Failure()

    @property
    def summary(self) -> str:
        """The counts of the messages, as text for the panel."""
        return ", ".join(f"{self.counts[what]} {what}" for what in ("done", "bad", "unknown", "skipped"))

    @property
    def may_report(self) -> bool:
        """Whether another warning about a bad message may be logged. Only a fixed number are logged in all."""
        return len(self._reported) < _MAX_REPORTS

    def put(self, key: Key, new: Sequence[Any], room: int = MAX_ADDRESSES) -> None:
        """Queues the messages in `new` under `key`, which identifies their address. Any thread may call it.

        They are dropped if nothing is waiting under this key, and `room` other keys already have messages waiting.
        """
        with self._lock:
            self._add(self._waiting, key, new, room)

    def serve_at_once(self, key: Key, value: Any) -> None:
        """Handles a message now, on the caller's thread, without queuing it.

        It is for messages that add a marker to a take, as the marker must get the time at which the message came.
        """
        now = time.perf_counter()
        if len(self._recent) == self._recent.maxlen and now - self._recent[0] < 1:
            self.count("skipped", 1)
            self.report(
                "marks", lambda: f"over {MAX_MARKS_A_SECOND} marks came in a second, and the rest are left out."
            )
            return
        self._recent.append(now)
        with self._failure.caught():
            self._serve(key, [value])

    def count(self, what: str, number: int) -> None:
        """Adds `number` to the count of "done", "bad", "unknown" or "skipped" messages. Any thread may call it."""
        with self._lock:
            self.counts[what] += number

    def report(self, address: Hashable, reason: Callable[[], object]) -> None:
        """Logs what is wrong with a message, unless an earlier one to this address has been reported."""
        if address not in self._reported and self.may_report:
            self._reported.add(address)
            text = "".join(each if each.isprintable() else "?" for each in str(reason())[:_LONGEST_REPORT])
            more = "" if self.may_report else " From here on, such messages are only counted."
            log.warning("%s: %s%s", self._name, text, more)

    def serve(self) -> None:
        """Handles waiting messages for at most a fixed share of the elapsed time. The rest go on waiting."""
        self._failure.raise_once()
        began = time.perf_counter()
        self._allowance = min(self._allowance + (began - self._served_at) * _SHARE_OF_TIME, _MOST_AT_ONCE)
        self._served_at = began
        spent = 0.0
        self._watch_for_flood(began)
        if not self._is_behind:
            with self._lock:
                for key, values in self._waiting.items():
                    self._add(self._round, key, values, MAX_ADDRESSES)
                self._waiting.clear()
        for key in list(self._round):
            self._is_behind = spent >= self._allowance
            if self._is_behind:
                break
            if self._is_costly(key):
                if began - self._costly_at < _COSTLY_INTERVAL and self._costly_at != began:
                    continue
                self._costly_at = began
            self._serve(key, self._round.pop(key))
            spent = time.perf_counter() - began
        self._allowance = max(self._allowance - spent, -_MOST_AT_ONCE)

    def _add(self, table: dict[Key, list[Any]], key: Key, new: Sequence[Any], room: int) -> None:
        old = table.pop(key, [])
        if old or len(table) < room:
            table[key] = [*old, *new[-_KEPT_FOR_AN_ADDRESS:]][-_KEPT_FOR_AN_ADDRESS:]
        self.counts["skipped"] += len(old) + len(new) - len(table.get(key, ()))

    def _serve(self, key: Key, values: list[Any]) -> None:
        """Handles the newest of the messages queued for one address. If it is refused, older ones are tried in
        turn.
        """
        while values:
            try:
                self._handle(key, values.pop())
            except KinectVizError as error:
                self.count("unknown" if isinstance(error, UnknownError) else "bad", 1)
                self.report(key[0], error.__str__)
            else:
                with self._lock:
                    self.counts.update(done=1, skipped=len(values))
                return

    def _watch_for_flood(self, now: float) -> None:
        if now - self._second_began >= 1:
            if self.counts["skipped"] - self._skipped_before > _FLOOD_A_SECOND and "flood" not in self._reported:
                self._reported.add("flood")
                log.warning("%s: messages are flooding in. Only the newest for each address is used.", self._name)
            self._second_began = now
            self._skipped_before = self.counts["skipped"]
