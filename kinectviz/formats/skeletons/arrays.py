"""Reads joints that a file holds as one array of shape (frames, joints, 3), as NumPy and MATLAB files do."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.anatomy import arranged, likeliest_order
from kinectviz.formats.skeletons.body_rows import blank_rows, tracking_by_visibility
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.layouts import DATA_SETS, ORDERS, WITHOUT_SENSOR
from kinectviz.formats.skeletons.recording import SkeletonRecording
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.settings.source import SourceOptions
from kinectviz.util.text_files import check_file_size

_LAYOUTS_BY_NAME = {"d_skel": "utd-mhad"}
_WITH_VISIBILITY = (len(ORDERS["mediapipe"]), 4)
_JOINT_COUNTS = range(5, 1000)
_FRAMES_AT_ONCE = 2**14
_FRAMES_SAMPLED = 256


class StoredArray(Protocol):
    """An array in memory or in a file, with its frames along its first axis."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, frames: slice, /) -> NDArray[Any]: ...


def holds_joints(array: StoredArray) -> bool:
    """Returns whether the array's shape is (frames, joints, 3), with as many joints as a known skeleton format has.

    MediaPipe's landmarks may have their visibility as a fourth value.
    """
    shapes = [_WITH_VISIBILITY, *((len(order), 3) for order in ORDERS.values())]
    return array.shape[1:] in shapes and array.dtype.itemsize > 1


def may_hold_joints(array: StoredArray) -> bool:
    """Returns whether the array holds floats of shape (frames, joints, 3), with any plausible number of joints."""
    return array.shape[2:] == (3,) and array.shape[1] in _JOINT_COUNTS and array.dtype.kind == "f"


def joints_recording(path: Path, options: SourceOptions, joints: StoredArray, name: str) -> SkeletonRecording:
    """Returns the array as a recording of one person. `name` is the array's name, which may reveal its data set."""
    file = SkeletonFile(path, options, "frame", _LAYOUTS_BY_NAME.get(name))
    check_file_size(path, MAX_SKELETON_BYTES)
    file.check_count(count := joints.shape[0])
    if file.order is None and (likeliest := _order_without_sensor(joints)):
        file = SkeletonFile(path, options, "frame", likeliest if likeliest in DATA_SETS else None)
        file.order = file.hints.choices["order"] = likeliest
        file.assumed["joint order"] = f"The joints have no names, and are assumed to be in {likeliest}'s order."
    order = file.order_of(joints.shape[1])
    rows = blank_rows(count)
    for start in range(0, count, _FRAMES_AT_ONCE):
        frames = slice(start, start + _FRAMES_AT_ONCE)
        with np.errstate(over="ignore"):
            values = arranged(joints[frames], order)
            rows["positions"][frames] = values[..., :3]
        if joints.shape[1:] == _WITH_VISIBILITY:
            rows["tracking"][frames] = tracking_by_visibility(values[..., 3])
    file.found(f"joints in {file.order}'s order")
    return SkeletonRecording(file, gather(rows, file))


def _order_without_sensor(joints: StoredArray) -> str | None:
    """Returns the name of the joint order that best fits the array's joint count and body proportions.

    It returns None unless that is the order of a pose model or a body model, as opposed to a depth sensor's.
    """
    middle = max(0, joints.shape[0] - _FRAMES_SAMPLED) // 2
    _, name = likeliest_order(joints[middle : middle + _FRAMES_SAMPLED][..., :3].astype(np.float64))
    return name if name in WITHOUT_SENSOR else None
