"""Reads what a ROS bag says about its cameras: their lenses, the pose between them, and the unit of depth."""

import logging
import re
from collections.abc import Callable
from itertools import chain, islice
from typing import Any

import numpy as np

from kinectviz.formats.distortion import with_distortion
from kinectviz.formats.rosbag.bag import Bag
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.model.rotations import rotations_of
from kinectviz.model.usual_calibration import Size

log = logging.getLogger(__name__)

_TRANSFORMS_READ = 500


def lens_of(bag: Bag, topic: str, size: Size, doubt: Callable[[str], None]) -> Lens | None:
    """Returns an image topic's lens, read from the `camera_info` topic in the closest enclosing namespace.

    The lens is for the image size that `camera_info` states, or for `size` if it states none. Returns None if there
    is no such topic, or it is not filled in. `doubt` is called with a sentence about any distortion that a `Lens`
    cannot represent.
    """
    homes = {
        re.sub(r"(?:/info)?/?camera_info$|[^/]*$", "", name, count=1).rstrip("/"): name
        for name, kind in bag.types.items()
        if kind == "CameraInfo"
    }
    home = max((home for home in homes if topic.startswith(f"{home}/")), key=len, default=None)
    if home is None:
        return None
    info = {key.lower(): value for key, value in vars(bag.first(homes[home])).items()}
    # Some drivers fill in only P, since their images need no rectifying.
    is_rectified = info["p"][0] > 0 and ("rect" in topic or not info["k"][0] > 0)
    (fx, _, cx), (_, fy, cy), _ = (
        info["p"].reshape(3, 4)[:, :3] if is_rectified else info["k"].reshape(3, 3)
    ).tolist()
    if not fx:
        return None
    roi, width, height = info["roi"], info["width"] or size[0], info["height"] or size[1]
    try:
        lens = Lens(roi.width or width, roi.height or height, fx, fy, cx - roi.x_offset, cy - roi.y_offset)
        return lens if is_rectified else with_distortion(lens, info["distortion_model"], info["d"].tolist(), doubt)
    except KinectVizError as error:
        log.warning("%s: %s is not used. %s", bag.path, homes[home], error)
        return None


def pose_between(bag: Bag, depth_topic: str, color_topic: str) -> F64Array | None:
    """Returns the (4, 4) transform from the depth camera's space to the color camera's, or None if the bag has
    none. It is read from RealSense's own topics, or else from tf.
    """
    own = [topic.removesuffix("image/data") + "tf/0" for topic in (depth_topic, color_topic)]
    if all(bag.types.get(topic) == "Transform" for topic in own):
        depth, color = (_matrix(bag.first(topic)) for topic in own)
        pose = color @ np.linalg.inv(depth)
    else:
        topics = [topic for topic, kind in bag.types.items() if kind.lower() == "tfmessage"]
        messages = chain(*(islice(bag.messages(topic), _TRANSFORMS_READ) for topic in topics))
        parents = {each.child_frame_id.lstrip("/"): each for message in messages for each in message.transforms}
        (root, depth), (other_root, color) = (
            _in_root(bag.first(topic).header.frame_id, parents) for topic in (depth_topic, color_topic)
        )
        if root != other_root or not root:
            return None
        pose = np.linalg.inv(color) @ depth
    try:
        return pose_from_opencv(pose[:3, :3], pose[:3, 3])
    except KinectVizError:
        return None  # the caller says that there is none


def stated_units_per_meter(bag: Bag, depth_topic: str) -> float | None:
    """Returns the depth units per meter that a RealSense bag states, or None. Other bags do not state a unit, since
    ROS fixes it only by convention.
    """
    sensor = depth_topic.partition("/Depth_")[0]
    for topic in (f"{sensor}/option/Depth{space}Units/value" for space in " _"):
        if topic in bag.types and re.fullmatch(
            r"0\.\d*[1-9]\d*|[1-9][\d.]*e-\d\d", text := str(bag.first(topic).data)
        ):
            return float(f"{1 / float(text):.6g}")
    return None


def _in_root(frame: str, parents: dict[str, Any]) -> tuple[str, F64Array]:
    """Returns the root of a tf frame's tree, and the frame's pose in that root."""
    frame, pose, left = frame.lstrip("/"), np.eye(4), dict(parents)
    while step := left.pop(frame, None):
        frame, pose = step.header.frame_id.lstrip("/"), _matrix(step.transform) @ pose
    return frame, pose


def _matrix(transform: Any) -> F64Array:
    """Returns a ROS Transform message as a (4, 4) matrix."""
    pose = np.eye(4)
    pose[:3, :3] = rotations_of([getattr(transform.rotation, axis) for axis in "xyzw"])
    pose[:3, 3] = [getattr(transform.translation, axis) for axis in "xyz"]
    return pose
