"""Exports frame sets as a ROS 2 bag of standard messages, for programs that do not know a take's own messages.
docs/ros.md lists the topics.
"""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.formats.mcap.ros_messages import LINK_FROM_CAMERA, Messages
from kinectviz.model.arrays import F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, to_ns
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, BodyIndexFrame, ColorFrame, DepthFrame, Frame, InfraredFrame, Stream
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.markers import markers_among
from kinectviz.model.opencv_space import OPTICAL_FROM_CAMERA
from kinectviz.model.poses import rigid
from kinectviz.model.provenance import Provenance
from kinectviz.model.rectifying import unmirrored, unmirrored_color
from kinectviz.util.extras import import_extra
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import replacing
from kinectviz.util.scratch import partial_folder

log = logging.getLogger(__name__)

_LONE_SENSOR = "camera"
_ROOT = "camera_link"
_BAG_VERSION = 8
"""The last version of the bag format whose quality-of-service fields ROS 2 Humble reads."""
_LATEST_START_NS = (2**31 - MAX_SECONDS) * SECOND

_Preparing = Callable[[str, FrameSet], FrameSet | None]


def write_ros_bag(
    path: Path,
    sets: Iterable[FrameSet],
    floor: FloorSpace | None = None,
    prepared: _Preparing = lambda sensor, view: view,
) -> int:
    """Writes the frame sets as a ROS 2 bag in one .mcap file, and returns their count.

    `prepared` is called with each sensor's name and that sensor's own frame set. It returns the frame set whose
    images are to be written, or None to leave them out.
    """
    rosbag2 = import_extra("rosbags.rosbag2", "ros")
    count = 0
    with replacing(path) as partial, writing_to(path), partial_folder(partial.parent) as folder:
        # The library writes a folder, with a file of the same name in it.
        writer = rosbag2.Writer(folder / path.stem, version=_BAG_VERSION, storage_plugin=rosbag2.StoragePlugin.MCAP)
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        with writer:
            bag = None
            for count, frames in enumerate(sets, 1):  # noqa: B007 - returned
                bag = bag or _BagWriter(writer, frames, floor)
                bag.add(frames, prepared)
            if bag:
                bag.add_markers()
        (folder / path.stem / f"{path.stem}.mcap").replace(partial)
    return count


class _BagWriter:
    """Writes frame sets to an open rosbags writer as images, camera_info, transforms and skeletons."""

    def __init__(self, writer: Any, first: FrameSet, floor: FloorSpace | None) -> None:
        self._writer = writer
        self._messages = Messages()
        self._jpeg = JpegEncoder()
        self._connections: dict[str, Any] = {}
        self._provenance = first.provenance
        self._times_ns = [first.time_ns]
        self._names = _ros_names(first.provenance.sensors)
        self._last_ns: dict[str, int] = {}
        self._placed: dict[str, tuple[str, F64Array]] = {}
        if floor is not None:
            floor_from_camera = rigid(floor.floor_from_camera, (0, floor.plane[3], 0))
            self._placed[_ROOT] = "floor", LINK_FROM_CAMERA @ floor_from_camera @ LINK_FROM_CAMERA.T
        self._published = b""
        stamps = [frame.time_ns for view in (first, *first.views.values()) for frame in view.parts.values()]
        start_ns = min([first.time_ns, *stamps])
        self._shift_ns = 0 if 0 <= start_ns < _LATEST_START_NS else SECOND - start_ns
        if self._shift_ns:
            log.info("ROS has no time %.3f s, so the bag begins at 1 s.", start_ns / SECOND)
        self._start_ns = self._stamp(start_ns)
        self._write_provenance(first.provenance)

    def add(self, frames: FrameSet, prepared: _Preparing) -> None:
        """Writes a frame set's images, camera poses and bodies, skipping any that were already written with an
        earlier frame set.
        """
        self._times_ns.append(frames.time_ns)
        views = list(self._new_views(frames, prepared))
        self._write_transforms(views, frames.time_ns)
        for name, view in views:
            for stream, frame in view.parts.items():
                if stream is not Stream.BODIES and self._is_new(f"/{name}/{stream}", frame.time_ns):
                    self._add_image(name, frame, view.calibration)
        if isinstance(bodies := frames.parts.get(Stream.BODIES), BodyFrame) and self._is_new(
            "/bodies", bodies.time_ns
        ):
            time_ns = self._stamp(bodies.time_ns)
            header = self._messages.header(time_ns, _ROOT)
            self._write("/bodies/markers", time_ns, self._messages.skeleton_markers(header, bodies.bodies))
            self._write("/bodies/points", time_ns, self._messages.skeleton_points(header, bodies.bodies))

    def add_markers(self) -> None:
        """Writes the source's timeline markers that lie within the exported time to the topic /take/markers. Call
        it after all frames have been added.
        """
        for marker in markers_among(self._provenance.markers, self._times_ns):
            length = {} if marker.end is None else {"seconds": marker.end - marker.time}
            text = self._messages.text(json.dumps({"label": marker.label} | length))
            self._write("/take/markers", self._stamp(to_ns(marker.time)), text)

    def _write_provenance(self, provenance: Provenance) -> None:
        """Writes where the data came from, what was assumed about it, and its metadata, as JSON on the topic
        /take/about.
        """
        facts = {
            "simulated": provenance.simulated,
            "bodies_from": provenance.bodies_from,
            "assumed": dict(provenance.assumed),
            "metadata": dict(provenance.metadata),
        }
        self._write("/take/about", self._start_ns, self._messages.text(json.dumps(facts)), is_lasting=True)

    def _new_views(self, frames: FrameSet, prepared: _Preparing) -> Iterator[tuple[str, FrameSet]]:
        """Yields (the sensor's ROS name, its frames) for each sensor whose images in `frames` have not been written
        yet.

        Each sensor's frames are first passed through the callback `prepared`, which may alter them, or return None
        to skip them.
        """
        for sensor, view in (frames.views or {"": frames}).items():
            name = self._names.get(sensor) or next(iter(self._names.values()), _LONE_SENSOR)
            has_images = bool(view.parts.keys() - {Stream.BODIES, Stream.HANDS})
            if has_images and self._is_new(f"/{name}", view.time_ns) and (ready := prepared(sensor, view)):
                yield name, ready

    def _add_image(self, name: str, frame: Frame, calibration: Calibration) -> None:
        """Writes one image, unmirrored as ROS expects, and its camera_info."""
        lens = calibration.depth
        camera = "depth"
        if isinstance(frame, ColorFrame):
            lens, camera = calibration.color.resized(frame.width, frame.height), "color"
        messages = self._messages
        time_ns = self._stamp(frame.time_ns)
        header = messages.header(time_ns, _optical_frame(name, camera))
        topic = f"/{name}/{frame.stream}/image_raw"
        columns = slice(None, None, -1 if lens.mirrored else 1)
        match frame:
            case DepthFrame():
                self._write(topic, time_ns, messages.depth(header, frame.millimeters[:, columns]))
            case ColorFrame():
                jpeg = self._jpeg.encode(unmirrored_color(frame) if lens.mirrored else frame)
                self._write(f"{topic}/compressed", time_ns, messages.compressed(header, "jpeg", jpeg))
            case InfraredFrame(intensity=image) | BodyIndexFrame(indices=image):
                # Rerun would take a raw image of one channel for depth, and draw it as a cloud.
                self._write(f"{topic}/compressed", time_ns, messages.png(header, image[:, columns]))
        if self._is_new(info := f"/{name}/{camera}/camera_info", time_ns):
            self._write(info, time_ns, messages.camera_info(header, unmirrored(lens)))

    def _write_transforms(self, views: list[tuple[str, FrameSet]], time_ns: int) -> None:
        """Publishes the cameras' poses on /tf_static if they have changed.

        A late subscriber gets only the last message, so each message holds every transform.
        """
        for name, view in views:
            link_from_depth = LINK_FROM_CAMERA @ view.first_from_camera
            link_from_color = link_from_depth @ np.linalg.pinv(view.calibration.color_from_depth)
            for camera, pose in (("depth", link_from_depth), ("color", link_from_color)):
                self._placed[_optical_frame(name, camera)] = _ROOT, pose @ OPTICAL_FROM_CAMERA.T
        state = b"".join(pose.tobytes() for _, pose in self._placed.values())
        if state != self._published:
            stamp_ns = self._stamp(time_ns) if self._published else self._start_ns
            self._write("/tf_static", stamp_ns, self._messages.transforms(stamp_ns, self._placed), is_lasting=True)
            self._published = state

    def _stamp(self, time_ns: int) -> int:
        """Returns a sensor time shifted into the range that ROS can store."""
        return max(time_ns + self._shift_ns, 0)

    def _is_new(self, topic: str, time_ns: int) -> bool:
        """Returns whether this time differs from the last one seen for the topic, and remembers it. This avoids
        duplicates, since one frame of a slower stream or sensor appears in several frame sets.
        """
        is_new = self._last_ns.get(topic) != time_ns
        self._last_ns[topic] = time_ns
        return is_new

    def _write(self, topic: str, time_ns: int, message: Any, is_lasting: bool = False) -> None:
        """Writes one message, and declares its topic if new. With `is_lasting`, a new topic is declared as latched,
        so that late subscribers still get its last message.
        """
        store = self._messages.store
        if topic not in self._connections:
            qualities = [self._messages.lasting_quality()] if is_lasting else []
            self._connections[topic] = self._writer.add_connection(
                topic, message.__msgtype__, typestore=store, offered_qos_profiles=qualities
            )
        self._writer.write(self._connections[topic], time_ns, store.serialize_cdr(message, message.__msgtype__))


def _optical_frame(sensor: str, camera: str) -> str:
    return f"{sensor}_{camera}_optical_frame"


def _ros_names(sensors: Iterable[str]) -> dict[str, str]:
    """Returns a distinct ROS name for each sensor. ROS allows no hyphen and no double underscore in a name."""
    names: dict[str, str] = {}
    for sensor in sensors:
        name = "_".join(filter(None, sensor.replace("-", "_").split("_")))
        while name in names.values():
            name += "_2"
        names[sensor] = name
    return names
