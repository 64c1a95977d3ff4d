"""Converts frame sets for programs that know only plain cameras: not mirrored, or even without distortion."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import (
    BACKGROUND,
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
)
from kinectviz.model.lens import Lens
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.poses import IDENTITY, moved_body, moved_plane
from kinectviz.model.registration import NOWHERE, Places, seen_by_color


def unmirrored(lens: Lens) -> Lens:
    """Returns the lens that a mirrored camera's images have once they are flipped."""
    if not lens.mirrored:
        return lens
    p1, p2 = lens.tangential
    return replace(lens, cx=lens.width - 1 - lens.cx, tangential=(p1, 0.0 - p2), mirrored=False)


def unmirrored_color(frame: ColorFrame) -> ColorFrame:
    """Returns the color frame flipped left to right."""
    return _with_rgb(frame, frame.rgb()[:, ::-1])


def pinhole_error(frames: FrameSet) -> float:
    """Returns the farthest, in meters, that any of the frame set's points moves if lens distortion is ignored."""
    lens, points = frames.calibration.depth, frames.points()
    rays = Calibration(_pinhole(lens), lens).rays
    return float(np.nan_to_num(np.linalg.norm(rays * points[..., 2:] - points[..., :2], axis=-1)).max())


def through_one_pinhole(frames: FrameSet) -> FrameSet:
    """Returns the frame set as one unmirrored, undistorted camera would see it, with all images aligned by pixel.

    The frame set must have depth. If it has color, the new camera stands where the color camera does. The result is
    in the new camera's space, so bodies and the floor are transformed too.
    """
    assert frames.depth is not None
    calibration, depth = frames.calibration, frames.depth.millimeters
    if frames.color is None:
        lens, pose, places = calibration.depth, IDENTITY, np.arange(depth.size).reshape(depth.shape)
    else:
        size = frames.color.width, frames.color.height
        lens, pose = calibration.color.resized(*size), calibration.color_from_depth
        depth, places = seen_by_color(depth, calibration, size)
    plain = unmirrored(_pinhole(lens))
    pixels, nearest = _resampling(lens, plain)
    places = _picked(places, nearest, NOWHERE)

    def converted(frame: Frame) -> Frame:
        """Returns one frame of the frame set as the pinhole camera sees it."""
        match frame:
            case DepthFrame():
                return replace(frame, millimeters=_picked(depth, nearest, 0))
            case InfraredFrame():
                return replace(frame, intensity=_picked(frame.intensity, places, 0))
            case BodyIndexFrame():
                return replace(frame, indices=_picked(frame.indices, places, BACKGROUND))
            case ColorFrame() if lens != _pinhole(lens):
                return _with_rgb(frame, _blended(frame.rgb(), pixels) * (nearest != NOWHERE)[..., None])
            case ColorFrame() if lens.mirrored:
                return unmirrored_color(frame)
            case BodyFrame():
                floor = None if frame.floor is None else moved_plane(frame.floor, pose)
                return replace(frame, bodies=tuple(moved_body(body, pose) for body in frame.bodies), floor=floor)
        return frame

    return FrameSet(
        frames.index,
        frames.time_ns,
        registered(plain),
        {stream: converted(frame) for stream, frame in frames.parts.items()},
        provenance=frames.provenance,
        first_from_camera=frames.first_from_camera @ np.linalg.inv(pose),
    )


def _pinhole(lens: Lens) -> Lens:
    """Returns the lens without its distortion."""
    return replace(lens, radial=(), tangential=(0.0, 0.0))


@lru_cache(maxsize=4)
def _resampling(lens: Lens, plain: Lens) -> tuple[F32Array, Places]:
    """Returns two maps for resampling an image taken through `lens` into one taken through the pinhole lens
    `plain`.

    For each new pixel, the first has its fractional column and row in the old image. The second has the flat index
    of the nearest old pixel, or NOWHERE if that is off the image.
    """
    rays = Calibration(plain, plain).rays
    pixels = lens.project(np.dstack([rays, np.ones(rays.shape[:2])])).astype(np.float32)
    columns, rows = np.moveaxis(np.rint(pixels).astype(np.intp), -1, 0)
    is_inside = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
    return pixels, np.where(is_inside, rows * lens.width + columns, NOWHERE)


def _picked(image: NDArray[Any], places: Places, blank: int) -> NDArray[Any]:
    """Returns the image's pixels at the flat indices in `places`, with `blank` where an index is NOWHERE (-1)."""
    return np.append(image, image.dtype.type(blank))[places]


def _blended(rgb: NDArray[np.uint8], pixels: F32Array) -> NDArray[np.uint8]:
    """Returns the image sampled at fractional pixels, by bilinear interpolation."""
    height, width = rgb.shape[:2]
    inside = pixels.clip(0, np.array((width - 1, height - 1), np.float32))
    low = np.floor(inside)
    across, down = (inside - low)[..., :1], (inside - low)[..., 1:]
    padded = np.pad(rgb, ((0, 1), (0, 1), (0, 0))).reshape(-1, 3)
    first = low[..., 1].astype(np.intp) * (width + 1) + low[..., 0].astype(np.intp)
    top, bottom = (
        padded.take(left, axis=0) * (1 - across) + padded.take(left + 1, axis=0) * across
        for left in (first, first + width + 1)
    )
    return np.asarray(top * (1 - down) + bottom * down + 0.5, np.uint8)


def _with_rgb(frame: ColorFrame, rgb: NDArray[np.uint8]) -> ColorFrame:
    """Returns a color frame with this frame's times and size, and these RGB pixels."""
    planes = (np.ascontiguousarray(rgb).reshape(frame.height, -1),)
    return ColorFrame(frame.time_ns, frame.arrival_ns, frame.width, frame.height, PIXEL_FORMATS["rgb24"], planes)
