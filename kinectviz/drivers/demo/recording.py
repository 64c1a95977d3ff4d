"""Offers the demo as an endless recording, which kinectviz also plays as a live sensor."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo.beam import Beam
from kinectviz.drivers.demo.helpers import Helpers
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.scenes import Crowd, scene_for
from kinectviz.drivers.demo.shot import RATE, Shot, stamp_ns, tick_ns
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.hands import SeenHand
from kinectviz.settings.source import SourceOptions

_INDEXED_SECONDS = 60
_LEAST_SETS_FOR_HELPERS = 120
"""A shorter pass is over before helper processes have started."""
_LEAST_THREADS_FOR_HELPERS = 4
"""With fewer cores, drawing and encoding need them all."""


class DemoRecording(Recording):
    """The demo as an endless recording, which makes any frame on request."""

    is_endless = True

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(source, simulated=True)
        own = self._options = DemoOptions.of(options.given())
        self.calibration = CALIBRATION
        ticks = np.fromiter(map(tick_ns, range(_INDEXED_SECONDS * RATE)), np.int64)
        self._scene = scene_for(own)
        self.stamps = {stream: ticks + stamp_ns(stream, 0) for stream in self._scene.streams}
        if "demo_people" in own.given() and not isinstance(self._scene, Crowd):
            self.note("--demo-people has no effect without --demo-scene crowd or crowd-slant.")
        self._mounting = Mounting(own.demo_pose, self._scene.scenery)
        self._beam = Beam()
        self._helpers: Helpers | None = None
        self._last = threading.local()
        """Each thread's last shot, as `shot`, from which the other streams' frames are likely to be wanted."""

    def stamp(self, stream: Stream, position: int) -> int:
        return stamp_ns(stream, position)

    def own_hands(self, time_ns: int) -> list[SeenHand] | None:
        if Stream.BODIES not in self._scene.streams:
            return None
        return Shot(self._scene, round(time_ns * RATE / SECOND), self._mounting).hands()

    def can_load_in_parallel(self) -> bool:
        return True

    @contextmanager
    def expecting_loads(self, sets: int, threads: int) -> Iterator[None]:
        if self._helpers is not None or sets < _LEAST_SETS_FOR_HELPERS or threads < _LEAST_THREADS_FOR_HELPERS:
            yield
            return
        with closing(Helpers(self._options, threads)) as self._helpers:
            try:
                yield
            finally:
                self._helpers = None

    def close(self) -> None:
        if (helpers := self._helpers) is not None:
            helpers.close()

    def load(self, stream: Stream, position: int) -> Frame:
        picture = self._beam.picture_in(position)
        helpers = self._helpers
        if picture is None and helpers is not None and (frame := helpers.frame(stream, position)) is not None:
            return frame
        shot: Shot | None = getattr(self._last, "shot", None)
        if shot is None or shot.number != position:
            shot = self._last.shot = Shot(self._scene, position, self._mounting)
        return shot.frame(stream, picture)
