"""Builds ROS 2's standard messages from our images, lenses and bodies, with the classes of the rosbags library."""

import colorsys
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.model.arrays import F64Array, U16Array
from kinectviz.model.bodies import NO_PARENT, Body, existing_parents
from kinectviz.model.clock import SECOND
from kinectviz.model.lens import Lens
from kinectviz.model.poses import moved, rigid
from kinectviz.model.rotations import quaternions_of
from kinectviz.util.extras import import_extra

LINK_FROM_CAMERA = rigid(np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]]), (0, 0, 0))
"""The matrix from camera space to ROS's body axes: X forward, Y left, Z up."""

_JOINT_METERS = 0.05
"""The diameter of the sphere that marks a joint."""
_BONE_METERS = 0.02
"""The width of the line that marks a bone."""
_ALONG_A_BONE = np.linspace(0, 1, 10)[1:-1, None, None]
_NO_JOINT = 255
_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("body", "<u2"), ("joint", "u1"), ("tracking", "u1")])
_FIELD_TYPES = {"float32": 7, "uint16": 4, "uint8": 2}
_NO_BYTES = np.empty(0, np.uint8)


class Messages:
    """A factory of ROS 2 messages. Each method returns one message, and `store` serializes them."""

    def __init__(self) -> None:
        typesys = import_extra("rosbags.typesys", "ros")
        self.store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)

    def lasting_quality(self) -> Any:
        """Returns the quality-of-service profile of a topic whose last message a late subscriber still gets."""
        kinds = import_extra("rosbags.interfaces", "ros")
        never = kinds.QosTime(0, 0)
        kept = (kinds.QosHistory.KEEP_LAST, 1, kinds.QosReliability.RELIABLE, kinds.QosDurability.TRANSIENT_LOCAL)
        return kinds.Qos(*kept, never, never, kinds.QosLiveliness.AUTOMATIC, never, False)

    def header(self, time_ns: int, frame: str) -> Any:
        return self._new("std_msgs/Header", self._new("builtin_interfaces/Time", *divmod(time_ns, SECOND)), frame)

    def text(self, text: str) -> Any:
        return self._new("std_msgs/String", text)

    def depth(self, header: Any, millimeters: U16Array) -> Any:
        data = np.ascontiguousarray(millimeters, "<u2").view(np.uint8)
        return self._new("sensor_msgs/Image", header, *millimeters.shape, "16UC1", 0, data.shape[1], data.ravel())

    def png(self, header: Any, gray: NDArray[Any]) -> Any:
        """Returns a CompressedImage message that holds an 8-bit or 16-bit gray image as PNG."""
        file, encoding = BytesIO(), f"mono{8 * gray.itemsize}"
        Image.fromarray(np.ascontiguousarray(gray)).save(file, "png", compress_level=1)
        return self.compressed(header, f"{encoding}; png compressed {encoding}", file.getvalue())

    def compressed(self, header: Any, kind: str, data: bytes) -> Any:
        return self._new("sensor_msgs/CompressedImage", header, kind, np.frombuffer(data, np.uint8))

    def camera_info(self, header: Any, lens: Lens) -> Any:
        terms = np.array([*lens.radial[:2], *lens.tangential, *lens.radial[2:]])
        model, terms = ("rational_polynomial", terms) if terms[5:].any() else ("plumb_bob", terms[:5])
        projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]], np.float64)
        matrices = (matrix.ravel() for matrix in (projection[:, :3], np.eye(3), projection))
        whole = self._new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        return self._new(
            "sensor_msgs/CameraInfo", header, lens.height, lens.width, model, terms, *matrices, 0, 0, whole
        )

    def transforms(self, time_ns: int, placed: Mapping[str, tuple[str, F64Array]]) -> Any:
        """Returns a TFMessage. `placed` gives each tf frame's parent, and the frame's pose in that parent."""
        stamped = []
        for child, (parent, pose) in placed.items():
            shift = self._new("geometry_msgs/Vector3", *pose[:3, 3])
            turn = self._new("geometry_msgs/Quaternion", *quaternions_of(pose[None, :3, :3])[0])
            transform = self._new("geometry_msgs/Transform", shift, turn)
            stamped.append(
                self._new("geometry_msgs/TransformStamped", self.header(time_ns, parent), child, transform)
            )
        return self._new("tf2_msgs/TFMessage", stamped)

    def skeleton_markers(self, header: Any, bodies: Sequence[Body]) -> Any:
        """Returns a MarkerArray of the bodies' joints and bones.

        It first clears all markers, so that a body that has left does not stay on screen.
        """
        kinds = self.store.types["visualization_msgs/msg/Marker"]
        markers = [
            self._marker(header, "", 0, kinds.ARROW, kinds.DELETEALL, 1.0, (1.0, 1.0, 1.0), np.empty((0, 3)))
        ]
        for body in bodies:
            positions, joints, bones = _skeleton(body)
            shapes = ((kinds.SPHERE_LIST, _JOINT_METERS, joints), (kinds.LINE_LIST, _BONE_METERS, bones.ravel()))
            color = colorsys.hsv_to_rgb(body.id * 97 % 256 / 256, 0.7, 1.0)
            markers += [
                self._marker(header, f"body_{body.id}", number, shape, kinds.ADD, size, color, positions[own])
                for number, (shape, size, own) in enumerate(shapes)
                if len(own)
            ]
        return self._new("visualization_msgs/MarkerArray", markers)

    def skeleton_points(self, header: Any, bodies: Sequence[Body]) -> Any:
        """Returns a PointCloud2 of the joints and of dots along the bones, for Rerun, which draws no markers."""
        rows = []
        for number, body in enumerate(bodies):
            positions, joints, bones = _skeleton(body)
            dots = positions[bones[:, 0]] * _ALONG_A_BONE + positions[bones[:, 1]] * (1 - _ALONG_A_BONE)
            rows += [(*positions[joint].tolist(), number, joint, body.tracking[joint]) for joint in joints]
            rows += [(*dot, number, _NO_JOINT, 0) for dot in dots.reshape(-1, 3).tolist()]
        fields = [
            self._new("sensor_msgs/PointField", name, offset, _FIELD_TYPES[kind.name], 1)
            for name, (kind, offset, *_) in (_POINT.fields or {}).items()
        ]
        data = np.array(rows, _POINT).view(np.uint8)
        return self._new(
            "sensor_msgs/PointCloud2", header, 1, len(rows), fields, False, _POINT.itemsize, len(data), data, True
        )

    def _marker(
        self,
        header: Any,
        name: str,
        number: int,
        shape: int,
        action: int,
        size: float,
        color: Sequence[float],
        points: F64Array,
    ) -> Any:
        """Returns a Marker of one color at the origin, with every field that we do not use left empty."""
        origin, unturned = (
            self._new("geometry_msgs/Point", 0, 0, 0),
            self._new("geometry_msgs/Quaternion", 0, 0, 0, 1),
        )
        return self._new(
            "visualization_msgs/Marker",
            header=header,
            ns=name,
            id=number,
            type=shape,
            action=action,
            pose=self._new("geometry_msgs/Pose", origin, unturned),
            scale=self._new("geometry_msgs/Vector3", size, size, size),
            color=self._new("std_msgs/ColorRGBA", *color, 1.0),
            lifetime=self._new("builtin_interfaces/Duration", 0, 0),
            frame_locked=False,
            points=[self._new("geometry_msgs/Point", *point) for point in points.tolist()],
            colors=[],
            texture_resource="",
            texture=self._new("sensor_msgs/CompressedImage", header, "", _NO_BYTES),
            uv_coordinates=[],
            text="",
            mesh_resource="",
            mesh_file=self._new("visualization_msgs/MeshFile", "", _NO_BYTES),
            mesh_use_embedded_materials=False,
        )

    def _new(self, kind: str, /, *fields: Any, **named: Any) -> Any:
        """Returns a message of a type such as "std_msgs/Header"."""
        return self.store.types[kind.replace("/", "/msg/")](*fields, **named)


def _skeleton(body: Body) -> tuple[F64Array, NDArray[np.intp], NDArray[np.intp]]:
    """Returns a body as (all joint positions in ROS's axes, the indices of its tracked or inferred joints, the
    bones between those joints as pairs of parent and child indices).
    """
    joints, parents = np.flatnonzero(body.tracking), existing_parents(body.tracking.astype(bool).tolist())
    bones = np.array([(parents[joint], joint) for joint in joints if parents[joint] != NO_PARENT], np.intp)
    return moved(body.positions, LINK_FROM_CAMERA), joints, bones.reshape(-1, 2)
