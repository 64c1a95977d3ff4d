"""Gives a recording's frame sets by number, and puts off the decoding and tracking that the caller may not need."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import fields, replace
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.tracking.stage import Stage
from kinectviz.util.forks import ForkSafeLock

_FOR_TRACKING = (Stream.BODIES, Stream.HANDS)
_KEPT_BY_STAGES = ("index", "time_ns", "calibration", "provenance", "first_from_camera", "uncut_depth", "views")
"""The fields of a frame set that no stage changes. No stage changes a recording's images or bodies either."""

_Value = TypeVar("_Value")
_Part = TypeVar("_Part", bound=Frame)


class RandomAccess:
    """Loads a recording's frame sets by number, and tracks their people with the stages that `new_stage` makes.

    The stream that sets the pace (usually depth) and the bodies are loaded at once. Each other image is decoded
    when it is first read, and so is the tracking after a jump, except in a rig. Call `finish` before closing the
    recording.
    """

    def __init__(self, index: RecordingIndex, new_stage: Callable[[], Stage]) -> None:
        self._index = index
        self._new_stage = new_stage
        self._next_stage: dict[int, Callable[[], Stage]] = {}
        """A function that returns the stage last used, under the number of the set that the stage is ready for."""
        self._put_off: WeakValueDictionary[int, _Later[Any]] = WeakValueDictionary()
        self._keys = count()

    def set_at(self, number: int) -> FrameSet:
        """Returns the frame set with this number. Raises KinectVizError if the frame that sets its pace is damaged.

        The tracker is first fed the preceding second, unless this frame set directly follows the last one asked
        for.
        """
        if (last_stage := self._next_stage.pop(number, None)) is not None:
            stage = last_stage()
        elif self._index.take.provenance.sensors:
            # A rig's bodies are fused as they are loaded, so later the preceding second might come with other ids.
            stage = self._index.warmed_up(self._new_stage(), number)
        else:
            return self._tracked_later(self._loaded(number))
        frames = stage(self._loaded(number))
        self._next_stage = {number + 1: lambda: stage}
        return frames

    def finish(self) -> None:
        """Does the work that was put off for the frame sets that are still in use, so that they stay whole after
        the recording is closed.
        """
        self._next_stage = {}
        for reference in self._put_off.valuerefs():
            if (work := reference()) is not None:
                work.run()

    def _tracked_later(self, frames: FrameSet) -> FrameSet:
        """Returns the frame set in a form that is tracked, by a new stage, when its people are first read."""
        tracking = _Later(partial(_tracked_afresh, self._index, self._new_stage, frames))
        tracked = self._later(lambda: tracking.result()[1])  # which lets go of the stage once it has run

        def last_stage() -> Stage:
            tracked.run()
            return tracking.result()[0]

        self._next_stage = {frames.index + 1: last_stage}
        return _SetTrackedLater.of(frames, tracked.result)

    def _loaded(self, number: int) -> FrameSet:
        """Returns the untracked frame set with this number, whose other images are loaded when they are read."""
        at_once = (self._index.anchor, *_FOR_TRACKING)
        frames = self._index.load(number, at_once)
        # A rig's other sensors may have streams that the rig as a whole lacks.
        streams = Stream if frames.views else self._index.stamps
        others = {
            stream: self._later(partial(self._index.load, number, (stream,)))
            for stream in streams
            if stream not in at_once
        }
        views = {
            name: replace(view, parts=_LazyParts(view.parts, others, name)) for name, view in frames.views.items()
        }
        return replace(frames, parts=_LazyParts(frames.parts, others), views=views)

    def _later(self, work: Callable[[], _Value]) -> "_Later[_Value]":
        """Returns the work put off until its result is needed, or until `finish`."""
        later = self._put_off[next(self._keys)] = _Later(work)
        return later


def _tracked_afresh(
    index: RecordingIndex, new_stage: Callable[[], Stage], frames: FrameSet
) -> tuple[Stage, FrameSet]:
    """Returns (a new stage that has seen the preceding second and this frame set, the tracked frame set)."""
    stage = index.warmed_up(new_stage(), frames.index)
    return stage, stage(frames)


class _Later(Generic[_Value]):
    """A function call that is made once, by whichever thread first needs its result."""

    def __init__(self, work: Callable[[], _Value]) -> None:
        self._work: Callable[[], _Value] | None = work
        self._outcome: _Value | Exception
        self._lock = ForkSafeLock()

    def run(self) -> None:
        """Makes the call unless it has been made. Its exception is kept for `result` to raise."""
        with self._lock:
            if self._work is not None:
                try:
                    self._outcome = self._work()
                except Exception as error:  # noqa: BLE001 - `result` raises it
                    self._outcome = error
                self._work = None

    def result(self) -> _Value:
        """Returns what the call returned, or raises what it raised."""
        self.run()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


class _LazyParts(Mapping[Stream, Frame]):
    """The frames of a frame set by stream, some of which are loaded when they are first looked up.

    A damaged frame is missing, so listing the streams loads them all. The mapping is pickled as a dict.
    """

    def __init__(
        self, loaded: Mapping[Stream, Frame], others: Mapping[Stream, _Later[FrameSet]], view: str | None = None
    ) -> None:
        """`others` has a frame set for each stream that is not `loaded`. `view` names the rig's sensor whose
        frames are meant, if they are not those of the frame sets themselves.
        """
        self._loaded = loaded
        self._others = others
        self._view = view

    def __getitem__(self, stream: Stream) -> Frame:
        if stream not in self._others:
            return self._loaded[stream]
        frames = self._others[stream].result()
        return (frames if self._view is None else frames.views[self._view]).parts[stream]

    def __iter__(self) -> Iterator[Stream]:
        return (stream for stream in Stream if stream in self)

    def __len__(self) -> int:
        return sum(stream in self for stream in Stream)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class _SetTrackedLater(FrameSet):
    """A frame set that is tracked when something other than its images, bodies, time or calibration is first read.

    Replacing a field, copying and pickling each give a plain `FrameSet`.
    """

    _untracked: FrameSet
    _tracked: Callable[[], FrameSet]

    def __new__(cls, **values: Any) -> FrameSet:  # type: ignore[misc]  # `dataclasses.replace` calls the class
        return FrameSet(**values)

    @classmethod
    def of(cls, untracked: FrameSet, tracked: Callable[[], FrameSet]) -> FrameSet:
        """Returns a frame set that has the images and bodies of `untracked`, and all else of the one that `tracked`
        returns.
        """
        frames = object.__new__(cls)
        vars(frames).update(_untracked=untracked, _tracked=tracked)
        return frames

    def __getattribute__(self, name: str) -> Any:
        if name not in _FIELDS:
            return super().__getattribute__(name)
        return getattr(self._untracked if name in _KEPT_BY_STAGES else self._tracked(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy, (self._tracked(),)

    def _part(self, kind: type[_Part]) -> _Part | None:
        return (self._tracked() if kind.stream is Stream.HANDS else self._untracked)._part(kind)


_FIELDS = frozenset(each.name for each in fields(FrameSet))
