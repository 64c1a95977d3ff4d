"""Converts frame sets for programs that know only plain cameras: not mirrored, or even without distortion."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, F32Array, U8Array, U16Array, strips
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
    Stream,
    rgb_of,
)
from kinectviz.model.lens import Lens, columns_and_rows
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.poses import IDENTITY, moved_body, moved_plane
from kinectviz.model.registration import NOWHERE, Places, depth_seen_by_color, is_registered, seen_by_color

_BLANKS = {Stream.DEPTH: 0, Stream.INFRARED: 0, Stream.BODY_INDEX: BACKGROUND}
"""What each of the depth camera's images holds where it shows nothing."""
_WEIGHT_BITS = 8
"""Blended pixels are weighted in 256ths, so that a weighted sum of levels fits in 16 bits."""
_RED_AND_BLUE = 0xFF00FF
"""The bits of red and blue in a pixel's 32-bit word. Each has room to be weighted, so both are summed at once."""
_GREEN = 0x00FF00
_HALF_LEVELS = 0x808080
"""Half a level in 256ths, at each color's place in the word. Starting from it rounds a sum."""


def unmirrored(lens: Lens) -> Lens:
    """Returns the lens that a mirrored camera's images have once they are flipped."""
    if not lens.mirrored:
        return lens
    p1, p2 = lens.tangential
    return replace(lens, cx=lens.width - 1 - lens.cx, tangential=(p1, 0.0 - p2), mirrored=False)


def unmirrored_color(frame: ColorFrame) -> ColorFrame:
    """Returns the color frame flipped left to right."""
    return _with_rgb(frame, rgb_of(frame, flipped=True))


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
    calibration = frames.calibration
    lens, pose = calibration.depth, IDENTITY
    if frames.color is not None:
        lens, pose = (
            calibration.color.resized(frames.color.width, frames.color.height),
            calibration.color_from_depth,
        )
    images = _depth_camera_images(frames, lens)

    def converted(frame: Frame) -> Frame:
        """Returns one frame of the frame set as the pinhole camera sees it."""
        match frame:
            case DepthFrame():
                return replace(frame, millimeters=images[frame.stream])
            case InfraredFrame():
                return replace(frame, intensity=images[frame.stream])
            case BodyIndexFrame():
                return replace(frame, indices=images[frame.stream])
            case ColorFrame() if lens != _pinhole(lens):
                return _with_rgb(frame, _blended(frame.rgb(), *_blending(lens)))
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


def _depth_camera_images(frames: FrameSet, lens: Lens) -> dict[Stream, NDArray[Any]]:
    """Returns a frame set's depth image, and its infrared and body index if it has them, as `lens` would show them
    without distortion or mirroring. `lens` is the color camera's if the set has color.
    """
    assert frames.depth is not None
    calibration, depth, size = frames.calibration, frames.depth.millimeters, (lens.width, lens.height)
    others = {Stream.INFRARED: frames.infrared, Stream.BODY_INDEX: frames.body_index}
    images: dict[Stream, NDArray[Any]] = {stream: image for stream, image in others.items() if image is not None}
    if frames.color is not None and images and not is_registered(calibration, size):
        depths, sources, shown = seen_by_color(depth, calibration, size)
        images = {Stream.DEPTH: depths} | {stream: image.take(sources) for stream, image in images.items()}
        shown = _straightened(shown, lens, NOWHERE)
        return dict(zip(images, _picked(shown, [(images[each], _BLANKS[each]) for each in images]), strict=True))
    images[Stream.DEPTH] = depth if frames.color is None else depth_seen_by_color(depth, calibration, size)
    return {each: np.ascontiguousarray(_straightened(images[each], lens, _BLANKS[each])) for each in images}


def _pinhole(lens: Lens) -> Lens:
    """Returns the lens without its distortion."""
    return replace(lens, radial=(), tangential=(0.0, 0.0))


def _straightened(image: NDArray[Any], lens: Lens, blank: int) -> NDArray[Any]:
    """Returns an image taken through `lens` without its distortion and mirroring, with `blank` in any gaps.

    The result may be a view of the image.
    """
    if lens != _pinhole(lens):
        return _picked(_nearest(lens), [(image, blank)])[0]
    return image[:, ::-1] if lens.mirrored else image


def _old_pixels(lens: Lens) -> tuple[F32Array, F32Array, NDArray[np.bool_]]:
    """Finds where the pixels of an image without distortion or mirroring lie in one that is taken through `lens`.

    Returns three (H, W) arrays: the fractional columns, the fractional rows, and whether each is on that image.
    """
    plain = unmirrored(_pinhole(lens))
    rays = Calibration(plain, plain).rays
    columns, rows = np.empty((2, lens.height, lens.width), np.float32)
    for strip in strips(lens.height, lens.width):
        x, y = np.moveaxis(rays[strip], -1, 0).astype(np.float64)
        columns[strip], rows[strip] = columns_and_rows(lens, x, y, np.ones_like(x))
    column, row = np.rint(columns), np.rint(rows)
    return columns, rows, (column >= 0) & (column < lens.width) & (row >= 0) & (row < lens.height)


@lru_cache(maxsize=4)
def _nearest(lens: Lens) -> Places:
    """Returns, for each pixel of an image without distortion or mirroring, the flat index of the nearest pixel in
    one that is taken through `lens`, or NOWHERE if that is off the image.
    """
    columns, rows, is_inside = _old_pixels(lens)
    return np.where(
        is_inside, np.rint(rows).astype(np.int32) * lens.width + np.rint(columns).astype(np.int32), NOWHERE
    )


@lru_cache(maxsize=4)
def _blending(lens: Lens) -> tuple[Places, U16Array]:
    """Returns the tables by which an image taken through `lens` is interpolated into one without distortion or
    mirroring, in which each pixel blends a block of 2 by 2 old ones.

    They are (the (H, W) flat index of each block's top left pixel, the (4, H, W) weights of its pixels in 256ths).
    """
    columns, rows, is_inside = _old_pixels(lens)
    firsts, weights = np.empty(columns.shape, np.int32), np.empty((4, *columns.shape), np.uint16)
    for strip in strips(lens.height, lens.width, CACHED_PIXELS):
        column, row = columns[strip].clip(0, lens.width - 1), rows[strip].clip(0, lens.height - 1)
        left, top = np.floor(column), np.floor(row)
        firsts[strip] = top.astype(np.int32) * lens.width + left.astype(np.int32)
        across, down = column - left, row - top
        shares = np.stack([each * other for each in (1 - down, down) for other in (1 - across, across)])
        weights[:, strip] = _apportioned(shares, 2**_WEIGHT_BITS) * is_inside[strip]
    return firsts, weights


def _apportioned(shares: F32Array, total: int) -> U16Array:
    """Returns whole numbers that add up to `total` along the first axis, where the `shares` add up to 1.

    Those with the largest remainders are rounded up, which keeps a blend with these weights within a level.
    """
    exact = shares * total
    whole = exact.astype(np.uint16)
    remainders, ranks = exact - whole, np.zeros(shares.shape, np.uint16)
    for one, other in combinations(range(len(shares)), 2):
        is_less = remainders[one] < remainders[other]
        ranks[one] += is_less
        ranks[other] += ~is_less
    whole += ranks < total - whole.sum(axis=0, dtype=np.uint16)
    return whole


def _picked(places: Places, images: Sequence[tuple[NDArray[Any], int]]) -> list[NDArray[Any]]:
    """Returns, for each (image, blank value) pair, the image's pixels at the flat indices in `places`, with the
    blank value where an index is NOWHERE (-1).
    """
    padded = [np.append(image, image.dtype.type(blank)) for image, blank in images]
    results = [np.empty(places.shape, each.dtype) for each in padded]
    for strip in strips(len(places), places.shape[1], CACHED_PIXELS):
        indices = places[strip].astype(np.intp)
        for values, result in zip(padded, results, strict=True):
            values.take(indices, out=result[strip], mode="wrap")
    return results


def _blended(rgb: U8Array, firsts: Places, weights: U16Array) -> U8Array:
    """Returns a new RGB image in which each pixel is a weighted sum of a block of 2 by 2 pixels of `rgb`.

    `firsts` has the flat index of each block's top left pixel, and `weights` the (4, H, W) weights in 256ths.
    """
    height, width = firsts.shape
    # Each pixel is fetched as a 32-bit word. Blocks may reach past the last row, where their weights are 0.
    padded = np.pad(rgb.ravel(), (0, 3 * (width + 1) + 1))
    words, blended = sliding_window_view(padded, 4)[::3].view("<u4").flatten(), np.empty_like(rgb)
    for strip in strips(height, width, CACHED_PIXELS):
        places = firsts[strip].astype(np.intp)
        red_and_blue, green = np.empty((2, *places.shape), np.uint32)
        red_and_blue[:], green[:] = _RED_AND_BLUE & _HALF_LEVELS, _GREEN & _HALF_LEVELS
        for step, weight in zip((0, 1, width, width + 1), weights[:, strip].astype(np.uint32), strict=True):
            pixels = words[step:].take(places)
            red_and_blue += (pixels & _RED_AND_BLUE) * weight
            green += (pixels & _GREEN) * weight
        for component, sums in enumerate((red_and_blue, green, red_and_blue)):
            blended[strip, :, component] = sums >> (8 * component + _WEIGHT_BITS)
    return blended


def _with_rgb(frame: ColorFrame, rgb: NDArray[np.uint8]) -> ColorFrame:
    """Returns a color frame with this frame's times and size, and these RGB pixels."""
    planes = (np.ascontiguousarray(rgb).reshape(frame.height, -1),)
    return ColorFrame(frame.time_ns, frame.arrival_ns, frame.width, frame.height, PIXEL_FORMATS["rgb24"], planes)
