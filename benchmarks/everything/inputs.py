"""Generates the small and the large inputs, each when a row first needs it."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import kinectviz
from benchmarks import geometry, study

ROOT = Path(__file__).parents[2]
RATE = 30
VISIT_SETS = 90
HEIGHTS = (1, 0.7)
"""The sizes that visitors have in turn, so that they are not taken for one person."""


@dataclass(frozen=True)
class Size:
    """How large a set of inputs is."""

    name: str
    source: str
    """The source of the images, which has two people from `first_set` on."""
    first_set: int
    sets: int
    motion_seconds: int
    picture: tuple[int, int]


SMALL = Size("small", str(ROOT / "recordings" / "demo.mcap"), 135, 15, 30, (640, 360))
LARGE = Size("large", "demo", 240, 60, 600, (1920, 1080))


class Inputs:
    """The inputs of one size. Their files go in `folder`, and whatever is opened is closed by `opened`."""

    def __init__(self, size: Size, folder: Path, opened: ExitStack) -> None:
        self.size = size
        self.folder = folder
        self.opened = opened
        self._numbers = count()
        self._kept = {}

    def new_path(self, name: str) -> Path:
        """Returns a path of this name in a new, empty folder."""
        (folder := self.folder / str(next(self._numbers))).mkdir()
        return folder / name

    def shared(self, make):
        """Returns `make(self)`, which is called only the first time."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return self._kept[make]

    @cached_property
    def sets(self) -> list[kinectviz.FrameSet]:
        """Consecutive frame sets with depth, color and bodies, in memory."""
        with kinectviz.open(self.size.source) as source:
            return list(source[self.size.first_set : self.size.first_set + self.size.sets])

    @property
    def frames(self) -> kinectviz.FrameSet:
        """The last of those frame sets."""
        return self.sets[-1]

    @cached_property
    def take(self) -> Path:
        """A take of those frame sets."""
        return self.record(self.sets)

    @cached_property
    def compact_take(self) -> Path:
        """A take of those frame sets, with its color as H.264."""
        return self.record(self.sets, compact=True)

    @cached_property
    def motion_take(self) -> Path:
        """A take of two people's bodies alone."""
        study.write_take(path := self.new_path("motion.mcap"), range(self.size.motion_seconds * RATE))
        return path

    @cached_property
    def visitors_take(self) -> Path:
        """That take as a gallery would have it: new people come every few seconds, and each visit is marked."""
        path = self.new_path("visitors.mcap")
        with kinectviz.open(self.motion_take) as source, kinectviz.Recorder(path) as recorder:
            for frames in source:
                visit, since = divmod(frames.index, VISIT_SETS)
                bodies = [
                    kinectviz.Body(2 * visit + number, body.positions * HEIGHTS[visit % len(HEIGHTS)])
                    for number, body in enumerate(frames.bodies)
                ]
                recorder.write(kinectviz.FrameSet.from_arrays(bodies=bodies, floor=frames.floor, time=frames.time))
                if not since:
                    recorder.mark(f"visit {visit}", frames.time, frames.time + 1)
        return path

    @cached_property
    def motion(self) -> kinectviz.Motion:
        """The motion of one of those people."""
        return kinectviz.Motion.read(self.motion_take)

    @cached_property
    def geometry_calls(self) -> dict:
        """The calls of benchmarks/geometry.py on `frames`, ours and the peers', by name."""
        return geometry.calls(self.frames, self.new_path("geometry").parent)

    def record(self, sets, **options) -> Path:
        """Writes frame sets to a new take, and returns its path."""
        with kinectviz.Recorder(path := self.new_path("take.mcap"), **options) as recorder:
            for frames in sets:
                recorder.write(frames)
        return path
