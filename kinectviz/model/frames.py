"""Defines the streams, and a frame class for each: what one stream gives at one instant."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, U8Array, U16Array, read_only
from kinectviz.model.bodies import Body
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.hands import Hand
from kinectviz.model.limits import MAX_BODIES_IN_FRAME, check_image_size
from kinectviz.model.pickling import ReadOnlyFields
from kinectviz.model.pixel_formats import PixelFormat, image_to_rgb, pixels_to_rgb, rgb_from_samples

BACKGROUND = 255
"""The value of a body-index pixel that belongs to nobody."""


class Stream(StrEnum):
    """The kinds of data that a source can give, such as depth, bodies and color.

    Their order matters. Of the streams that a source has, the one listed first sets the pace: each of its frames
    starts one frame set.
    """

    DEPTH = "depth"
    BODIES = "bodies"
    COLOR = "color"
    INFRARED = "infrared"
    BODY_INDEX = "body_index"
    HANDS = "hands"


SENSOR_STREAMS = tuple(stream for stream in Stream if stream is not Stream.HANDS)
"""The streams that a camera can give. Hands are worked out later, and are a stream only of takes and servers."""


_BY_RANK = tuple(Stream)


def anchor_of(streams: Iterable[Stream]) -> Stream:
    """Returns the stream that sets the pace among these: each of its frames starts one frame set.

    That is the one listed first in `Stream`, so it is depth whenever there is depth.
    """
    return min(streams, key=_BY_RANK.index)


def lacks_the_streams(name: str, has: Collection[Stream]) -> KinectVizError:
    """Returns the error for a source that has none of the streams that the user asked for."""
    listed = ", ".join(stream for stream in Stream if stream in has)
    return KinectVizError(f"{name} has none of the --streams asked for. It has: {listed}.")


@dataclass(frozen=True, eq=False, repr=False)
class Frame(ReadOnlyFields):
    """The base class of one timestamped item of a stream, such as a single depth image."""

    stream: ClassVar[Stream]
    """The stream that frames of this class belong to."""
    time_ns: int
    """The sensor's stamp in nanoseconds, on the source's own clock."""
    arrival_ns: int
    """When the frame reached the machine that captured it, by `clock.now_ns`.

    A file that keeps no such time repeats `time_ns`.
    """
    sensor: str = field(default="", kw_only=True)
    """The name of the rig's sensor that gave the frame, set as it is recorded. It is empty for the first sensor."""

    @property
    def time(self) -> float:
        """The sensor's stamp in seconds, on the source's own clock."""
        return self.time_ns / SECOND

    @property
    def arrived(self) -> float:
        """When the frame reached the machine that captured it, in seconds on `time.perf_counter`."""
        return self.arrival_ns / SECOND

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.time:.3f} s: {self._contents()}>"

    def _contents(self) -> str:
        """Returns a few words on what the frame holds, for its repr."""
        return "empty"


class DepthCameraFrame(Frame):
    """The base class of depth, infrared and body-index frames, which hold one image from the depth camera's view.

    A subclass must declare that image as its last dataclass field.
    """

    def __post_init__(self) -> None:
        name = fields(self)[-1].name
        object.__setattr__(self, name, read_only(getattr(self, name)))

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height in pixels."""
        height, width = getattr(self, fields(self)[-1].name).shape
        return width, height

    def _contents(self) -> str:
        width, height = self.size
        return f"{width}x{height}"


@dataclass(frozen=True, eq=False, repr=False)
class DepthFrame(DepthCameraFrame):
    """A depth image."""

    stream = Stream.DEPTH
    millimeters: U16Array
    """The (H, W) distance of each pixel along Z, with 0 for no reading."""


@dataclass(frozen=True, eq=False, repr=False)
class InfraredFrame(DepthCameraFrame):
    """An infrared image."""

    stream = Stream.INFRARED
    intensity: U16Array
    """The (H, W) brightness of each pixel, aligned with depth."""


@dataclass(frozen=True, eq=False, repr=False)
class BodyIndexFrame(DepthCameraFrame):
    """An image that says which person each depth pixel belongs to."""

    stream = Stream.BODY_INDEX
    indices: U8Array
    """The (H, W) `Body.index` of each pixel, or BACKGROUND, aligned with depth."""


@dataclass(frozen=True, eq=False, repr=False)
class BodyFrame(Frame):
    """The bodies that a sensor tracked at one instant, and the floor that it saw."""

    stream = Stream.BODIES
    bodies: tuple[Body, ...]
    """Each person in view."""
    floor: F32Array | None = None
    """The (4,) floor plane: its unit normal n, then the sensor's height w, so a point's height is n . p + w.

    It may be given at any scale. A value that is no plane, like the zeros of a sensor that sees no floor, becomes
    None.
    """

    def __post_init__(self) -> None:
        if len(self.bodies) > MAX_BODIES_IN_FRAME:
            raise KinectVizError(f"A frame holds {len(self.bodies)} bodies; the limit is {MAX_BODIES_IN_FRAME}.")
        if self.floor is not None:
            object.__setattr__(self, "floor", _unit_plane(self.floor))

    def _contents(self) -> str:
        return "1 body" if len(self.bodies) == 1 else f"{len(self.bodies)} bodies"


@dataclass(frozen=True, eq=False, repr=False)
class HandFrame(Frame):
    """The hands whose fingers were read at one instant."""

    stream = Stream.HANDS
    hands: tuple[Hand, ...]

    def _contents(self) -> str:
        return "1 hand" if len(self.hands) == 1 else f"{len(self.hands)} hands"


def _unit_plane(given: F32Array) -> F32Array | None:
    """Returns the plane scaled so that its normal has unit length, or None if it is no plane."""
    with np.errstate(all="ignore"):
        length = np.linalg.norm(np.array(given[:3], np.float64))
        # A plane that was stored comes back bit for bit.
        plane = np.divide(given, 1 if abs(length - 1) < 1e-6 else length).astype(np.float32)
    return read_only(plane) if np.isfinite(plane).all() else None


@dataclass(frozen=True, eq=False, repr=False)
class ColorFrame(Frame):
    """A color image, kept in the pixel format that it came in. `rgb()` converts it."""

    stream = Stream.COLOR
    width: int
    """The image's width in pixels."""
    height: int
    """The image's height in pixels."""
    pixel_format: PixelFormat
    """How the samples are laid out in the planes."""
    planes: tuple[U8Array, ...]
    """One (rows, pitch) array for each plane; a row may be padded past the image's width."""
    matrix: str = "bt601"
    """The matrix that converts YUV samples to RGB: "bt601" or "bt709"."""
    color_range: str = "full"
    """Whether YUV samples use the "full" or the "limited" range."""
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
        """Returns the image as a new (h, w, 3) uint8 RGB array."""
        return rgb_of(self, flipped=False)

    def _contents(self) -> str:
        return f"{self.width}x{self.height} {self.pixel_format.name}"


def rgb_of(frame: ColorFrame, flipped: bool) -> U8Array:
    """Returns a color frame as a new (h, w, 3) RGB array, with left and right exchanged if `flipped` is true."""
    weights = rgb_from_samples(frame.pixel_format, frame.matrix, frame.color_range)
    return image_to_rgb(frame.pixel_format, frame.planes, (frame.width, frame.height), weights, flipped)


def colors_at(frame: ColorFrame, columns: NDArray[Any], rows: NDArray[Any]) -> U8Array:
    """Returns the RGB colors that `frame.rgb()[rows, columns]` would, without converting the other pixels."""
    weights = rgb_from_samples(frame.pixel_format, frame.matrix, frame.color_range)
    return pixels_to_rgb(frame.pixel_format, frame.planes, columns, rows, weights)
