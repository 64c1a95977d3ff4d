"""`Worker`, which runs the pose model beside a live source, on threads of its own."""

import os
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from kinectviz.model.bodies import Tracking
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.tracking.pose.estimator import Estimate, Estimator

_LONGEST_WAIT_NS = 1500 * MILLISECOND
"""How long the estimated skeletons of a frame set with depth are waited for."""
_LONGEST_HOLD_NS = 600 * MILLISECOND
"""How long a frame set without depth is held back, picture and all, for its estimated skeletons."""
_CATCHING_UP = 0.8
"""Results that come in a bunch are let out at this fraction of the time between their stamps."""


class Worker:
    """Runs the pose model on a background thread, always on the newest frame set submitted, and returns bodies for
    every frame set. Those that the model had no time for get bodies interpolated between its estimates, so that
    people move smoothly. The public methods are for the thread that reads the live source.
    """

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._waiting: deque[tuple[FrameSet, int]] = deque()
        """The sets that have no result yet, each with the time until which it may wait."""
        self._estimates: deque[Estimate] = deque()
        self._last_stamp_ns = self._last_out_ns = 0
        self._is_catching_up = False
        self._changed = threading.Condition()
        self._newest: FrameSet | None = None
        self._is_closing = False
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._guarded_run, name="kinectviz-pose", daemon=True)

    @property
    def is_idle(self) -> bool:
        """Whether no submitted frame set is still waiting for its estimated bodies to be returned."""
        return not self._waiting

    def offer(self, frames: FrameSet, now_ns: int) -> None:
        """Submits a frame set to have its bodies estimated, and returns at once. The pose model runs on it next,
        unless a newer one is submitted first. Either way, `results` later returns bodies for it.
        """
        if self._thread.ident is None:
            self._thread.start()
        if frames.depth:
            self._waiting.append((replace(frames, parts={}), now_ns + _LONGEST_WAIT_NS))
        else:
            self._waiting.append((frames, now_ns + _LONGEST_HOLD_NS))
        with self._changed:
            self._newest = frames
            self._changed.notify()

    def results(self, now_ns: int) -> list[tuple[FrameSet, list[Frame]]]:
        """Returns (frame set, its estimated body frame and body index) for each frame set that is due, in order.

        A frame set without depth keeps its color image, and one with depth comes back emptied of its frames. An
        error on the model's thread is raised here.
        """
        if self._failure is not None:
            raise self._failure
        due = []
        while self._waiting:
            (frames, last_ns), estimates = self._waiting[0], self._estimates
            while len(estimates) > 1 and estimates[1].bodies.time_ns <= frames.time_ns:
                estimates.popleft()
            around = list(estimates)[:2]
            is_known = bool(around) and around[-1].bodies.time_ns >= frames.time_ns
            turn_ns = self._last_out_ns + _turn_ns(frames.time_ns - self._last_stamp_ns)
            is_its_turn = now_ns >= turn_ns or not self._last_out_ns
            if not (is_known and is_its_turn) and now_ns < last_ns:
                self._is_catching_up = is_known
                break
            self._waiting.popleft()
            self._last_stamp_ns = frames.time_ns
            # From its turn and not from this poll, or a device whose polls take a frame would never catch up.
            self._last_out_ns = min(turn_ns, now_ns) if self._is_catching_up else now_ns
            made = _between(around[0], around[-1], frames.time_ns) if is_known else _held(around)
            due.append((frames, [replace(frame, time_ns=frames.time_ns, arrival_ns=now_ns) for frame in made]))
        return due

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join()

    def _guarded_run(self) -> None:
        try:
            with ThreadPoolExecutor(min(MAX_PLAYERS, os.cpu_count() or 1), "kinectviz-pose") as pool:
                while (frames := self._next_set()) is not None:
                    self._estimates.append(self._estimator.estimate(frames, pool.map))
        except BaseException as error:  # noqa: BLE001 - raised again by `results`
            self._failure = error

    def _next_set(self) -> FrameSet | None:
        """Waits for a frame set to run the pose model on, and returns it, or None once the worker is closing."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest is not None or self._is_closing)
            frames, self._newest = self._newest, None
            return None if self._is_closing else frames


def _turn_ns(stamps_apart_ns: int) -> int:
    """Returns the least real time to leave between delivering two results whose timestamps are this far apart.

    It is a little shorter than that difference, so that a backlog clears gradually and not in a burst.
    """
    return round(_CATCHING_UP * stamps_apart_ns / MILLISECOND) * MILLISECOND


def _between(before: Estimate, after: Estimate, time_ns: int) -> tuple[Frame, ...]:
    """Returns (body frame, body index) for `time_ns`, with the joints interpolated between two pose estimates.

    Everything but the joints' positions comes from the estimate that is nearer in time.
    """
    (near, index), (far, _) = sorted((before, after), key=lambda each: abs(each.bodies.time_ns - time_ns))
    if far is near or (part := (time_ns - near.time_ns) / (far.time_ns - near.time_ns)) <= 0:
        return near, index
    goals = {body.id: body.positions for body in far.bodies}
    bodies = tuple(
        replace(body, positions=body.positions + (goals.get(body.id, body.positions) - body.positions) * part)
        for body in near.bodies
    )
    return replace(near, bodies=bodies), index


def _held(estimates: list[Estimate]) -> tuple[Frame, ...]:
    """Returns stand-in frames for a frame set whose pose estimate did not come in time.

    They are the last estimate's body frame, with its joints marked as inferred, and its body index. With no
    estimate yet, there is only an empty body frame.
    """
    if not estimates:
        return (BodyFrame(0, 0, ()),)
    last, index = estimates[-1]
    guesses = tuple(replace(body, tracking=body.tracking.clip(max=Tracking.INFERRED)) for body in last.bodies)
    return replace(last, bodies=guesses), index
