"""Joints that a file holds as one array."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.anatomy import arranged
from kinectviz.formats.skeletons.body_rows import SkeletonTake, blank_rows
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.layouts import ORDERS
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.settings.source import SourceOptions

_LAYOUTS_BY_NAME = {"d_skel": "utd-mhad"}


def holds_joints(array: NDArray[Any]) -> bool:
    """As (frames, joints, 3)."""
    return array.shape[1:] in [(len(order), 3) for order in ORDERS.values()] and array.itemsize > 1


def joints_take(path: Path, options: SourceOptions, joints: NDArray[Any], name: str) -> SkeletonTake:
    file = SkeletonFile(path, options, "frame", _LAYOUTS_BY_NAME.get(name))
    rows = blank_rows(len(joints))
    with np.errstate(over="ignore"):
        rows["positions"] = arranged(joints, file.order_of(joints.shape[1]))
    file.found(f"joints in {file.order}'s order")
    return SkeletonTake(file, gather(rows, file))
