"""Checks and copies the arrays given to `FrameSet.from_arrays`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinectviz.model.arrays import F64Array, as_numbers, check_type
from kinectviz.model.bodies import JOINT_COUNT, Body
from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.model.clock import to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import (
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthCameraFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.limits import MAX_CAMERAS_APART, check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.provenance import Provenance
from kinectviz.model.usual_calibration import Size, have_one_shape, refitted, usual_calibration

log = logging.getLogger(__name__)

_COLOR_FORMATS = {(): "gray", (3,): "rgb24", (4,): "rgba"}
_MAX_TIME = 9e9
_MOST_SCALING = 0.2
"""The share by which a rotation may change volumes, which leaves room for one that was fitted or rounded."""


def stamp_of(time: float) -> int:
    """Returns a caller's time in seconds as a stamp in nanoseconds, once it is checked."""
    seconds = float(as_numbers(time, "time", ()))
    if not abs(seconds) < _MAX_TIME:
        raise KinectVizError(f"time must be a finite number of seconds under {_MAX_TIME:g}, not {time}.")
    return to_ns(seconds)


def frames_from_arrays(
    time_ns: int,
    depth: ArrayLike | None,
    color: ArrayLike | None,
    bodies: Iterable[Body | ArrayLike] | None,
    body_index: ArrayLike | None,
    infrared: ArrayLike | None,
    floor: ArrayLike | None,
) -> dict[Stream, Frame]:
    """Returns a frame for each stream that is given, holding a checked copy of its array."""
    times = time_ns, time_ns
    frames: list[Frame] = []
    if depth is not None:
        frames.append(DepthFrame(*times, _image(depth, np.uint16, "depth (in millimeters)")))
    if bodies is not None or floor is not None:
        frames.append(_body_frame(time_ns, () if bodies is None else bodies, floor))
    if color is not None:
        frames.append(_color_frame(time_ns, color))
    if infrared is not None:
        frames.append(InfraredFrame(*times, _image(infrared, np.uint16, "infrared")))
    if body_index is not None:
        frames.append(BodyIndexFrame(*times, _image(body_index, np.uint8, "body_index")))
    if not frames:
        raise KinectVizError("A frame set needs at least one of depth, color, bodies, body_index and infrared.")
    return {frame.stream: frame for frame in frames}


def calibration_for(
    parts: Mapping[Stream, Frame],
    calibration: Calibration | None,
    intrinsics: Sequence[float] | None,
    mirrored: bool | None,
) -> Calibration:
    """Returns the calibration for a caller's frames: the one given, or else a typical one for their sizes."""
    check_type(
        calibration,
        Calibration | None,
        "calibration",
        "a Calibration, as in Calibration(depth_lens, color_lens, pose)",
    )
    check_type(mirrored, int | np.bool_ | None, "mirrored", "True or False")
    sizes = {frame.size for frame in parts.values() if isinstance(frame, DepthCameraFrame)}
    if calibration is not None:
        if intrinsics is not None or mirrored is not None:
            raise KinectVizError("A calibration already holds intrinsics and mirroring. Give one or the other.")
        _check_pose(calibration.color_from_depth)
        sizes.add((calibration.depth.width, calibration.depth.height))
    if len(sizes) > 1:
        found = " and ".join(f"{width}x{height}" for width, height in sorted(sizes))
        raise KinectVizError(f"depth, body_index, infrared and the calibration must be of one size, not {found}.")
    color = parts.get(Stream.COLOR)
    color_size = (color.width, color.height) if isinstance(color, ColorFrame) else None
    if calibration is not None:
        return _fitting_color(calibration, color_size) if color_size else calibration
    given = intrinsics.replace(",", " ").split() if isinstance(intrinsics, str) else intrinsics
    checked = None if given is None else tuple(as_numbers(given, "intrinsics (fx, fy, cx, cy)", (4,)).tolist())
    usual = usual_calibration(sizes.pop() if sizes else color_size or (512, 424), color_size, checked, mirrored)
    if color_size and not usual.color_from_depth[0, 3]:
        _warn_if_unregistered((usual.depth.width, usual.depth.height), color_size)
    return usual


def provenance_for(
    parts: Mapping[Stream, Frame], calibration: Calibration | None, intrinsics: Sequence[float] | None
) -> Provenance:
    """Returns the record of origin for frames made from a user's arrays.

    It notes that a typical lens is assumed if there are images but no calibration or intrinsics, and is otherwise
    empty.
    """
    if calibration is not None or intrinsics is not None or parts.keys() == {Stream.BODIES}:
        return Provenance()
    return Provenance(assumed={"lens": "The arrays came without intrinsics, so a typical lens is assumed."})


def _check_pose(pose: F64Array) -> None:
    """Raises KinectVizError unless a (4, 4) pose could lie between two cameras that see the same things."""
    is_rotation = abs(np.linalg.det(pose[:3, :3]) - 1) < _MOST_SCALING
    if (
        not is_rotation
        or not np.allclose(pose[3], (0, 0, 0, 1), atol=1e-6)
        or np.abs(pose[:3, 3]).max() >= MAX_CAMERAS_APART
    ):
        raise KinectVizError(
            "The calibration's color_from_depth must be a rotation, with a translation in meters in its last "
            "column, and 0, 0, 0, 1 as its last row. For OpenCV's R and T, use Calibration.from_opencv."
        )


def _fitting_color(calibration: Calibration, size: Size) -> Calibration:
    """Returns a calibration whose color lens suits color images of this size.

    If the aspect ratios agree, that is the one passed in. Otherwise it warns, and returns a copy whose color lens
    is refitted so that the image is not stretched.
    """
    own = calibration.color.width, calibration.color.height
    _warn_if_unregistered(own, size)
    return calibration if have_one_shape(own, size) else _refitted_color(calibration, size)


@cached_with_calibration
def _refitted_color(calibration: Calibration, size: Size) -> Calibration:
    """Returns the calibration with its color lens refitted to images of this size."""
    return replace(calibration, color=refitted(calibration.color, size), color_correction=None)


@lru_cache(maxsize=8)  # so that a loop over frames is told once
def _warn_if_unregistered(known: Size, color: Size) -> None:
    """Warns that colors may be misplaced if the image size `color` and the camera size `known` differ in aspect
    ratio.
    """
    if not have_one_shape(known, color):
        log.warning(
            "The %dx%d color is not of the shape of the %dx%d camera, so a color camera with square pixels is "
            "assumed, and color may lie beside its points. Give a calibration with both cameras.",
            *color,
            *known,
        )


def _whole_numbers(values: ArrayLike, dtype: type[np.unsignedinteger[Any]], name: str) -> NDArray[Any]:
    """Returns a copy of a caller's integer array in this dtype, or raises KinectVizError if it does not fit."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise KinectVizError(f"{name} must be an image, with rows of one length.") from error
    largest = np.iinfo(dtype).max
    if array.dtype.kind not in "ui":
        raise KinectVizError(f"{name} must be whole numbers, not {array.dtype}. Convert it to {dtype.__name__}.")
    if array.dtype != dtype and array.size and not 0 <= array.min() <= array.max() <= largest:
        raise KinectVizError(f"{name} must be from 0 to {largest}, not {array.min()} to {array.max()}.")
    return np.array(array, dtype, order="C")


def _image(values: ArrayLike, dtype: type[np.unsignedinteger[Any]], name: str) -> NDArray[Any]:
    """Returns a checked copy of a caller's one-channel image."""
    image = _whole_numbers(values, dtype, name)
    if image.ndim != 2:
        raise KinectVizError(f"{name} must have shape (height, width), not {image.shape}.")
    check_image_size(image.shape[1], image.shape[0], name)
    return image


def _color_frame(time_ns: int, values: ArrayLike) -> ColorFrame:
    """Returns a frame that holds a checked copy of a caller's gray, RGB or RGBA image."""
    image = _whole_numbers(values, np.uint8, "color")
    if image.ndim < 2 or image.shape[2:] not in _COLOR_FORMATS:
        raise KinectVizError(f"color must have shape (height, width, 3), not {image.shape}.")
    height, width = image.shape[:2]
    check_image_size(width, height, "color")
    layout = PIXEL_FORMATS[_COLOR_FORMATS[image.shape[2:]]]
    return ColorFrame(time_ns, time_ns, width, height, layout, (image.reshape(height, -1),))


def _body_frame(time_ns: int, bodies: Iterable[Body | ArrayLike], floor: ArrayLike | None) -> BodyFrame:
    """Returns a frame of a caller's bodies and floor. Bare positions become bodies with ids from 1."""
    if not np.iterable(bodies) or getattr(bodies, "shape", None) == (JOINT_COUNT, 3):
        raise KinectVizError("bodies must be a list, of Body or of (25, 3) positions. For one, give bodies=[body].")
    people = tuple(body if isinstance(body, Body) else Body(id, body) for id, body in enumerate(bodies, start=1))
    plane: Any = None if floor is None else as_numbers(floor, "floor", (4,))
    frame = BodyFrame(time_ns, time_ns, people, plane)
    if floor is not None and frame.floor is None:
        raise KinectVizError("floor must be four finite numbers: an upward normal, then the sensor's height.")
    return frame
