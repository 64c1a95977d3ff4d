"""Opens the topics of one depth camera in a ROS bag as a recording."""

import logging
import re
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from kinectviz.formats.folder.calibration_files import (
    DEPTH_REMEDY,
    SAME_PLACE,
    calibrate_color,
    typical_calibration,
)
from kinectviz.formats.options import BagOptions
from kinectviz.formats.recording import Recording
from kinectviz.formats.rosbag.bag import Bag
from kinectviz.formats.rosbag.cameras import lens_of, pose_between, stated_units_per_meter
from kinectviz.formats.rosbag.images import COLOR, GRAY, WIDE, encoding_of, ros_frame
from kinectviz.formats.stamps import MAX_STAMP_NS, stamps_at_rate
from kinectviz.model.arrays import Timestamps
from kinectviz.model.calibration import Calibration, registered, with_intrinsics
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.frames import ColorFrame, DepthCameraFrame, Frame, Stream, anchor_of
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import Size, have_one_shape, refitted
from kinectviz.settings.source import SourceOptions
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_INFRARED = re.compile(r"infra|(?<![a-z])ir\d*(?![a-z])")
_ENCODINGS = {Stream.DEPTH: {*WIDE}, Stream.COLOR: {*COLOR, *GRAY}, Stream.INFRARED: {*WIDE, *GRAY}}
_FRAMES_TRIED = 10
_LATEST_NS = SECOND // 10


def open_take(path: Path, options: SourceOptions) -> "BagRecording":
    bag = Bag(path)
    try:
        return BagRecording(bag, options)
    except BaseException:
        bag.close()
        raise


class BagRecording(Recording):
    """A recording made of one depth, one color and one infrared topic of a ROS bag, as far as it has them."""

    def __init__(self, bag: Bag, options: SourceOptions) -> None:
        super().__init__(str(bag.path))
        self._bag = bag
        self.topics = tuple(bag.types)
        if bag.is_interrupted:
            log.warning("%s was never closed, or is cut short. Its whole messages are used.", self.name)
        encodings = {
            topic: encoding_of(bag.first(topic))
            for topic, kind in sorted(bag.types.items())
            if kind in ("Image", "CompressedImage")
        }
        self._topics = _choose_topics(encodings, BagOptions.of(options.given()).topics or "", self.name)
        wanted = {stream: topic for stream, topic in self._topics.items() if stream in (options.streams or ())}
        self._topics = wanted or self._topics
        depth = self._topics.get(Stream.DEPTH, "")
        usual_units = 1 if "f" in encodings.get(depth, "") else 1000
        self._units_per_meter = options.depth_scale or stated_units_per_meter(bag, depth) or usual_units
        self.assumes_rate = True
        self.used_options = frozenset(BagOptions.declarations())
        self.remedies = {"depth": DEPTH_REMEDY.format(self._units_per_meter), "rate": "Give its rate with --fps."}
        self._index(options.fps)
        self._sizes: dict[Stream, Size] = {}
        self._sizes = {stream: self._first_size(stream) for stream in self._topics}
        if depth and self._sizes.get(Stream.INFRARED) not in (None, self._sizes[Stream.DEPTH]):
            del self._topics[Stream.INFRARED], self.stamps[Stream.INFRARED]
        self.details = {"topics": {stream.value: topic for stream, topic in self._topics.items()}}
        self.note(
            f"Read {self.name} as: {'; '.join(f'{key} from {topic}' for key, topic in self._topics.items())}."
        )
        if others := [
            f"{topic} ({encodings[topic] or 'unknown'})"
            for topic in encodings
            if topic not in self._topics.values()
        ]:
            self.note(f"Left out the images of {', '.join(others[:12])} (--topics).")
        self.calibration = self._calibration(options.intrinsics)

    def load(self, stream: Stream, position: int) -> Frame:
        name = f"The {stream} frame {position} of {self.name}"
        stored_ns, earlier = self._stored[stream][position].tolist()
        message = next(islice(self._bag.messages(self._topics[stream], stored_ns), earlier, None), None)
        if message is None:
            raise KinectVizError(f"{name} is missing from the bag's index. Copy the bag again.")
        frame = ros_frame(message, stream, int(self.stamps[stream][position]), self._units_per_meter, name)
        if isinstance(frame, DepthCameraFrame) and frame.size != self._sizes.get(stream, frame.size):
            raise KinectVizError(f"{name} is not of the first one's size. Split the bag there.")
        return frame

    def close(self) -> None:
        self._bag.close()

    def _index(self, fps: float | None) -> None:
        """Reads the times of all frames into `stamps`, and notes in `_stored` how to find each frame in the bag.

        The timestamps in the messages' headers are used, unless they do not advance or the streams' clocks differ.
        Then the times at which the recorder stored the messages are used. An `fps` overrides both.
        """
        found: dict[str, list[tuple[int, int]]] = {topic: [] for topic in self._topics.values()}
        for topic, stored_ns, stamp_ns in with_progress(self._bag.times(found), f"Indexing {self.name}"):
            if abs(stored_ns) < MAX_STAMP_NS:
                found[topic].append((stored_ns, stamp_ns))
        times = {
            stream: np.array(sorted(found[topic], key=lambda each: each[0]), np.int64).reshape(-1, 2).T
            for stream, topic in self._topics.items()
        }
        anchor = times[anchor_of(times)]
        use_headers = all(
            stamps.any()
            and 2 * (np.diff(stamps) > 0).sum() >= len(stamps) - 1
            and (_overlap(stamps, anchor[1]) or not _overlap(stored, anchor[0]))
            for stored, stamps in times.values()
        )
        if not use_headers:
            self.note(f"The stamps in {self.name} are not of one running clock, so the bag's own times are used.")
        self._stored: dict[Stream, Timestamps] = {}
        """For each frame, when it was stored, and how many of its topic were stored before it at that very time."""
        self.stamps = {}
        for stream, (stored, stamps) in times.items():
            order = np.argsort(stamps if use_headers else stored, kind="stable")
            self._stored[stream] = np.stack(
                [stored, np.arange(len(stored)) - np.searchsorted(stored, stored)], axis=1
            )[order]
            self.stamps[stream] = (
                stamps_at_rate(np.arange(len(order)), fps) if fps else (stamps if use_headers else stored)[order]
            )
        if fps:
            self.note(f"{self.name} plays at {fps:g} fps and pairs in order, whatever times it has (--fps).")

    def _first_size(self, stream: Stream) -> Size:
        """Returns the size of the stream's first readable image."""
        fault = f"{self.name} has no image on {self._topics[stream]}."
        for position in range(min(len(self.stamps[stream]), _FRAMES_TRIED)):
            try:
                frame = self.load(stream, position)
            except KinectVizError as error:
                fault = str(error)
                continue  # reported when that frame is read
            if isinstance(frame, DepthCameraFrame | ColorFrame):
                return frame.size if isinstance(frame, DepthCameraFrame) else (frame.width, frame.height)
        raise KinectVizError(f"{fault} Or choose another topic, or none, with --topics {stream}=.")

    def _calibration(self, intrinsics: tuple[float, ...] | None) -> Calibration:
        """Returns the calibration from the bag's camera_info and tf topics, with typical values for what is
        missing.
        """
        own = next((stream for stream in (Stream.DEPTH, Stream.INFRARED) if stream in self._topics), None)
        color_size = self._sizes.get(Stream.COLOR)
        color = self._lens(Stream.COLOR, "color lens" if own else "lens", not own and bool(intrinsics))
        if own is None and color:
            return with_intrinsics(registered(color), intrinsics)
        if own is None:
            calibrate_color(self, self._sizes[Stream.COLOR], intrinsics)
            return self.calibration
        depth = self._lens(own, "lens", bool(intrinsics))
        if depth and intrinsics:
            depth = replace(depth, **dict(zip(("fx", "fy", "cx", "cy"), intrinsics, strict=True)))  # type: ignore[arg-type]
        if depth is None or color is None:
            return typical_calibration(self, self._sizes[own], color_size, depth or intrinsics, "camera_info")
        if (pose := pose_between(self._bag, self._topics[own], self._topics[Stream.COLOR])) is None:
            log.warning(
                "%s has no tf between its depth and color cameras, so near things may take the color beside them. "
                "Choose depth that is aligned to color with --topics, or record /tf_static.",
                self.name,
            )
            self.assume("color lens", SAME_PLACE)
        return Calibration(depth, color, np.eye(4) if pose is None else pose)

    def _lens(self, stream: Stream, what: str, is_overridden: bool) -> Lens | None:
        """Returns a stream's lens from its camera_info, scaled to its images, or None if the bag has none.

        If the lens is for images of another shape, that is noted as an assumption named `what`, such as "color
        lens", unless the user's own lens overrides it (`is_overridden`).
        """
        size = self._sizes.get(stream)
        tell = partial(self.doubt, f"{what} distortion", remedy="Choose its rectified topic with --topics.")
        if size is None or (lens := lens_of(self._bag, self._topics[stream], size, tell)) is None:
            return None
        if not have_one_shape((lens.width, lens.height), size) and not is_overridden:
            doubt = (
                f"The camera_info of {stream} is for {lens.width}x{lens.height} images, not {size[0]}x{size[1]}. "
                "It is assumed that both see equally wide, with square pixels."
            )
            self.doubt(what, doubt, "Give the lens with --intrinsics." if what == "lens" else "")
        return refitted(lens, size)


def _overlap(stamps: Timestamps, others: Timestamps) -> bool:
    """Returns whether the time spans of two series of stamps overlap, allowing for a little latency."""
    return len(others) > 0 and bool(
        others.min() - _LATEST_NS <= stamps.max() and stamps.min() <= others.max() + _LATEST_NS
    )


def _choose_topics(encodings: dict[str, str], stated: str, name: str) -> dict[Stream, str]:
    """Returns the topic for each stream.

    `stated` is the text of --topics, which wins. Otherwise the first depth topic is chosen, with the color and
    infrared topics whose names are most like it.
    """
    chosen: dict[Stream, str] = {}
    for item in filter(str.strip, stated.split(",")):
        key, _, topic = (part.strip() for part in item.partition("="))
        if key not in _ENCODINGS or not topic:
            raise KinectVizError(
                f"--topics takes pairs such as depth=/camera/depth,color=none,infrared=/ir, not '{item}'."
            )
        fitting = [each for each in encodings if encodings[each] in _ENCODINGS[Stream(key)]]
        if topic not in (*fitting, "none"):
            raise KinectVizError(f"{name} has no {key} images on {topic}. {suggestion(topic, fitting)}")
        chosen[Stream(key)] = topic
    for stream in _ENCODINGS:
        if stream in chosen:
            continue
        words = set(chosen.get(Stream.DEPTH, "").split("/")) - {
            "image",
            "image_raw",
            "image_rect_raw",
            "compressed",
        }
        ranks = {
            topic: (
                ("depth" in topic.lower()) == (stream is Stream.DEPTH),
                len(words & set(topic.split("/"))),
                encoding in COLOR,
                "compressed" not in topic,
            )
            for topic, encoding in encodings.items()
            if _stream_of(topic.lower(), encoding) is stream and topic not in chosen.values()
        }
        chosen[stream] = max(ranks, key=ranks.__getitem__, default="none")
    if not (topics := {stream: chosen[stream] for stream in _ENCODINGS if chosen[stream] != "none"}):
        listed = ", ".join(f"{each} ({kind})" for each, kind in encodings.items())
        held = f"Its image topics are {listed} (--topics). " if encodings else ""
        raise KinectVizError(
            f"{name} is a valid bag, but has no depth or color images that kinectviz reads. {held}"
            "Point clouds, Bayer images and video topics are not read: record a depth image and its camera_info."
        )
    return topics


def _stream_of(topic: str, encoding: str) -> Stream | None:
    """Returns the stream that a topic holds, judged by its name and encoding, or None if it is of no use."""
    if encoding in COLOR:
        return Stream.COLOR
    if encoding in (*WIDE, *GRAY) and _INFRARED.search(topic) and "depth_to_" not in topic:
        return Stream.INFRARED
    if encoding in WIDE:
        return None if re.search("disparity|confidence", topic) else Stream.DEPTH
    return Stream.COLOR if encoding in GRAY else None
