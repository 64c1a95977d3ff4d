"""What one stream gives at one instant."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import ClassVar

import numpy as np

from kinectviz.model.arrays import F32Array, U8Array, U16Array, read_only
from kinectviz.model.bodies import Body
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_BODIES_IN_FRAME, check_image_size
from kinectviz.model.pixel_formats import PixelFormat, mix_to_rgb, rgb_from_samples

BACKGROUND = 255


class Stream(StrEnum):
    """In order of precedence: the first that a source has anchors its frame sets."""

    DEPTH = "depth"
    BODIES = "bodies"
    COLOR = "color"
    INFRARED = "infrared"
    BODY_INDEX = "body_index"


_BY_RANK = tuple(Stream)


def anchor_of(streams: Iterable[Stream]) -> Stream:
    """The stream that has one frame set for each of its frames."""
    return min(streams, key=_BY_RANK.index)


def lacks_the_streams(name: str, has: Collection[Stream]) -> KinectVizError:
    listed = ", ".join(stream for stream in Stream if stream in has)
    return KinectVizError(f"{name} has none of the --streams asked for. It has: {listed}.")


@dataclass(frozen=True, eq=False)
class Frame:
    stream: ClassVar[Stream]
    time_ns: int
    arrival_ns: int
    """By `clock.now_ns` on the machine that captured it. Files that keep no such time repeat `time_ns`."""
    sensor: str = field(default="", kw_only=True)
    """Set on its way into a take, for a frame of any sensor of a rig but the first."""

    @property
    def time(self) -> float:
        """Seconds on the source's own clock."""
        return self.time_ns / SECOND

    @property
    def arrived(self) -> float:
        """Seconds on `time.perf_counter` at which the frame reached the machine that captured it."""
        return self.arrival_ns / SECOND


class DepthCameraFrame(Frame):
    """An image as the depth camera sees it, held in its last field."""

    def __post_init__(self) -> None:
        name = fields(self)[-1].name
        object.__setattr__(self, name, read_only(getattr(self, name)))

    @property
    def size(self) -> tuple[int, int]:
        height, width = getattr(self, fields(self)[-1].name).shape
        return width, height


@dataclass(frozen=True, eq=False)
class DepthFrame(DepthCameraFrame):
    stream = Stream.DEPTH
    millimeters: U16Array
    """(H, W), along Z; 0 for no reading."""


@dataclass(frozen=True, eq=False)
class InfraredFrame(DepthCameraFrame):
    stream = Stream.INFRARED
    intensity: U16Array
    """(H, W), aligned with depth."""


@dataclass(frozen=True, eq=False)
class BodyIndexFrame(DepthCameraFrame):
    stream = Stream.BODY_INDEX
    indices: U8Array
    """(H, W), aligned with depth: a `Body.index`, or BACKGROUND."""


@dataclass(frozen=True, eq=False)
class BodyFrame(Frame):
    stream = Stream.BODIES
    bodies: tuple[Body, ...]
    floor: F32Array | None = None
    """(4,): the floor's unit normal, then the sensor's height, so that a point's height is n . p + w.

    Give it at any scale. One that is no plane, like the zeros of a sensor that sees no floor, becomes None.
    """

    def __post_init__(self) -> None:
        if len(self.bodies) > MAX_BODIES_IN_FRAME:
            raise KinectVizError(f"A frame holds {len(self.bodies)} bodies; the limit is {MAX_BODIES_IN_FRAME}.")
        if self.floor is not None:
            object.__setattr__(self, "floor", _unit_plane(self.floor))


def _unit_plane(given: F32Array) -> F32Array | None:
    with np.errstate(all="ignore"):
        length = np.linalg.norm(np.array(given[:3], np.float64))
        # A plane that was stored comes back bit for bit.
        plane = np.divide(given, 1 if abs(length - 1) < 1e-6 else length).astype(np.float32)
    return read_only(plane) if np.isfinite(plane).all() else None


@dataclass(frozen=True, eq=False)
class ColorFrame(Frame):
    """A color image in the layout that it came in."""

    stream = Stream.COLOR
    width: int
    height: int
    pixel_format: PixelFormat
    planes: tuple[U8Array, ...]
    """One (rows, pitch) array for each plane; a row may be padded past the image's width."""
    matrix: str = "bt601"
    color_range: str = "full"
    jpeg: bytes | None = None
    """The file that the planes were decoded from, so that it can be stored again unchanged."""

    def __post_init__(self) -> None:
        check_image_size(self.width, self.height, "A color frame")
        for layout, plane in zip(self.pixel_format.planes, self.planes, strict=True):
            rows, row_bytes = layout.shape(self.width, self.height)
            if plane.shape[0] < rows or plane.shape[1] < row_bytes:
                raise KinectVizError(
                    f"A {self.width}x{self.height} {self.pixel_format.name} frame needs a plane of {rows} rows of "
                    f"{row_bytes} bytes, and has one of {plane.shape[0]} rows of {plane.shape[1]}."
                )
        object.__setattr__(self, "planes", tuple(map(read_only, self.planes)))

    def rgb(self) -> U8Array:
        """A new (h, w, 3) array."""
        layout = self.pixel_format
        samples = [layout.samples(self.planes, channel, self.width, self.height) for channel in layout.channels]
        return mix_to_rgb(samples, rgb_from_samples(layout, self.matrix, self.color_range))
