"""Captures the depth of an empty room from a running source, and gives a captured one to the blob stage."""

import logging
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kinectviz.formats.empty_room import CAPTURE_AGAIN, read_empty_room
from kinectviz.model.arrays import U16Array
from kinectviz.model.errors import reported
from kinectviz.model.frame_set import FrameSet
from kinectviz.sources.sink import Sink
from kinectviz.tracking.blobs.points import depth_images, shows_the_same_room

log = logging.getLogger(__name__)

_CAPTURED_SETS = 15


class EmptyRoomCapture(Sink):
    """A listener that keeps each pixel's nearest reading over half a second of frame sets.

    The nearest reading fills the holes of single frames, and covers both sides of an edge that flickers.
    """

    def __init__(self) -> None:
        self.depths: dict[str, U16Array] = {}
        """Each sensor's image so far, by name. It is replaced and never changed, so any thread may read it."""
        self.is_complete = threading.Event()
        self._count = 0

    def on_set(self, frames: FrameSet) -> None:
        depths = dict(self.depths)
        for name, depth in depth_images(frames).items():
            before = depths.get(name, depth)
            if before.shape == depth.shape:
                depths[name] = np.where((before == 0) | ((depth > 0) & (depth < before)), depth, before)
        self.depths = depths
        self._count += 1
        if self._count >= _CAPTURED_SETS:
            self.is_complete.set()


class EmptyRoomFile:
    """The empty room that a source's settings name. It is read once, and again when they name another file."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._stored: dict[str, U16Array] = {}
        self._fitting: dict[str, U16Array] = {}
        self._warned_of: set[str] = set()

    def load(self, path: str | None) -> None:
        """Replaces the room with that of a file, or with none. Raises KinectVizError if the file cannot be read."""
        self._path = path
        self._stored, self._fitting, self._warned_of = {}, {}, set()
        if path is not None:
            self._stored = read_empty_room(Path(path))

    def depths(self, path: str | None, frames: FrameSet) -> Mapping[str, U16Array]:
        """Returns the file's depth images by sensor name, each from when its sensor is first seen to agree with it.

        A file other than the one last loaded is read now. If that fails it only warns, so that a show goes on.
        """
        if path != self._path:
            with reported():
                self.load(path)
        for name, depth in depth_images(frames).items() if self._stored else ():
            if name not in self._fitting:
                self._check(name, depth)
        return self._fitting

    def _check(self, name: str, depth: U16Array) -> None:
        """Accepts the file's image for a sensor if it agrees with that sensor's depth, or else warns once."""
        stored = self._stored.get(name)
        if stored is not None and shows_the_same_room(stored / 1000, depth / 1000):
            self._fitting = {**self._fitting, name: stored}
        elif name not in self._warned_of:
            self._warned_of.add(name)
            sensor = f"the sensor {name}" if name else "this sensor"
            log.warning("%s is not used, as it is not what %s sees. %s", self._path, sensor, CAPTURE_AGAIN)
