"""Converts frame sets for programs that know only plain cameras: not mirrored, or even without distortion."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, F32Array, U8Array, strips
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
from kinectviz.model.registration import NOWHERE, Places, depth_seen_by_color, seen_by_color


def unmirrored(lens: Lens) -> Lens:
    """Returns the lens that a mirrored camera's images have once they are flipped."""
    if not lens.mirrored:
        return lens
    p1, p2 = lens.tangential
    return replace(lens, cx=lens.width - 1 - lens.cx, tangential=(p1, 0.0 - p2), mirrored=False)


def unmirrored_color(frame: ColorFrame) -> ColorFrame:
    """Returns the color frame flipped left to right."""
    return _with_rgb(frame, _interleaved(frame.rgb()[:, ::-1], 3))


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
    lens, pose, places = calibration.depth, IDENTITY, None
    if frames.color is not None:
        size = frames.color.width, frames.color.height
        lens, pose = calibration.color.resized(*size), calibration.color_from_depth
        if frames.infrared is None and frames.body_index is None:
            depth = depth_seen_by_color(depth, calibration, size)
        else:
            depth, places = seen_by_color(depth, calibration, size)

    def carried(image: NDArray[Any], blank: int) -> NDArray[Any]:
        """Returns an image that is aligned with depth as the pinhole camera sees it, with `blank` in the gaps."""
        return _straightened(image if places is None else _picked(image, places, blank), lens, blank)

    def converted(frame: Frame) -> Frame:
        """Returns one frame of the frame set as the pinhole camera sees it."""
        match frame:
            case DepthFrame():
                return replace(frame, millimeters=_straightened(depth, lens, 0))
            case InfraredFrame():
                return replace(frame, intensity=carried(frame.intensity, 0))
            case BodyIndexFrame():
                return replace(frame, indices=carried(frame.indices, BACKGROUND))
            case ColorFrame() if lens != _pinhole(lens):
                return _with_rgb(frame, _blended(frame.rgb(), *_resampling(lens)))
            case ColorFrame() if lens.mirrored:
                return unmirrored_color(frame)
            case BodyFrame():
                floor = None if frame.floor is None else moved_plane(frame.floor, pose)
                return replace(frame, bodies=tuple(moved_body(body, pose) for body in frame.bodies), floor=floor)
        return frame

    return FrameSet(
        frames.index,
        frames.time_ns,
        registered(unmirrored(_pinhole(lens))),
        {stream: converted(frame) for stream, frame in frames.parts.items()},
        provenance=frames.provenance,
        first_from_camera=frames.first_from_camera @ np.linalg.inv(pose),
    )


def _pinhole(lens: Lens) -> Lens:
    """Returns the lens without its distortion."""
    return replace(lens, radial=(), tangential=(0.0, 0.0))


def _straightened(image: NDArray[Any], lens: Lens, blank: int) -> NDArray[Any]:
    """Returns an image taken through `lens` without its distortion and mirroring, with `blank` in any gaps."""
    if lens != _pinhole(lens):
        return _picked(image, _resampling(lens)[1], blank)
    return np.ascontiguousarray(image[:, ::-1]) if lens.mirrored else image


@lru_cache(maxsize=4)
def _resampling(lens: Lens) -> tuple[F32Array, Places]:
    """Returns two maps for resampling an image taken through `lens` into one without distortion or mirroring.

    The first has the (2, H, W) fractional columns and rows of the new pixels in the old image, held to its edges.
    The second has the flat index of the nearest old pixel, or NOWHERE if that is off the image.
    """
    plain = unmirrored(_pinhole(lens))
    rays = Calibration(plain, plain).rays
    pixels = lens.project(np.dstack([rays, np.ones(rays.shape[:2])])).astype(np.float32)
    columns, rows = np.moveaxis(np.rint(pixels).astype(np.intp), -1, 0)
    is_inside = (columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)
    held = np.stack([pixels[..., 0].clip(0, lens.width - 1), pixels[..., 1].clip(0, lens.height - 1)])
    return held, np.where(is_inside, rows * lens.width + columns, NOWHERE)


def _picked(image: NDArray[Any], places: Places, blank: int) -> NDArray[Any]:
    """Returns the image's pixels at the flat indices in `places`, with `blank` where an index is NOWHERE (-1)."""
    padded, picked = np.append(image, image.dtype.type(blank)), np.empty(places.shape, image.dtype)
    for strip in strips(len(places), places.shape[1], CACHED_PIXELS):
        picked[strip] = padded.take(places[strip])
    return picked


def _blended(rgb: U8Array, pixels: F32Array, nearest: Places) -> U8Array:
    """Returns the image sampled at the (2, H, W) fractional columns and rows in `pixels`, by bilinear
    interpolation. It is black where `nearest` is NOWHERE.
    """
    height, width = nearest.shape
    # Pixels of four bytes are the quickest to fetch. One past the last column or row always has a weight of 0.
    words, blended = _interleaved(rgb, 4).view("<u4").ravel(), np.empty_like(rgb)
    steps = np.array([0, 1, width, width + 1])[:, None, None]
    for strip in strips(height, width, CACHED_PIXELS):
        low = np.floor(pixels[:, strip])
        (left, top), (across, down) = low.astype(np.int32), pixels[:, strip] - low
        first, is_inside = (top * width + left).astype(np.intp), nearest[strip] != NOWHERE
        corners = words.take(first + steps, mode="clip")
        weights = np.stack([row * column for row in (1 - down, down) for column in (1 - across, across)])
        weights *= is_inside.astype(np.float32)
        for component in range(3):
            levels = (corners >> 8 * component).astype(np.uint8).astype(np.float32)
            levels *= weights
            blended[strip, :, component] = (levels.sum(axis=0) + 0.5).astype(np.uint8)
    return blended


def _interleaved(rgb: U8Array, pixel_bytes: int) -> U8Array:
    """Returns a contiguous copy of an RGB image, in which each pixel is padded with zeros to `pixel_bytes`."""
    copy = np.zeros((*rgb.shape[:2], pixel_bytes), np.uint8)
    for component in range(3):  # NumPy would otherwise start a new loop for each pixel
        copy[..., component] = rgb[..., component]
    return copy


def _with_rgb(frame: ColorFrame, rgb: NDArray[np.uint8]) -> ColorFrame:
    """Returns a color frame with this frame's times and size, and these RGB pixels."""
    planes = (np.ascontiguousarray(rgb).reshape(frame.height, -1),)
    return ColorFrame(frame.time_ns, frame.arrival_ns, frame.width, frame.height, PIXEL_FORMATS["rgb24"], planes)
