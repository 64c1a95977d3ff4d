"""Writes the exports that hold images: a folder of them, and a ROS 2 bag."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from kinectviz.formats.folder.writer import write_image_folder
from kinectviz.formats.mcap.ros_export import write_ros_bag
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.rectifying import pinhole_error, through_one_pinhole
from kinectviz.sources.pipeline import Pipeline

log = logging.getLogger(__name__)

_NOTICED_METERS = 0.01


def export_folder(output: Path, pipeline: Pipeline, sets: Iterable[FrameSet], register: bool) -> str:
    """Writes the frame sets' images into a folder, and returns a few words on what was written.

    With `register`, depth is laid over color, without distortion or mirroring.
    """
    if pipeline.streams <= {Stream.BODIES, Stream.HANDS}:
        raise KinectVizError(f"{pipeline.name} has no images for a folder. Export its joints to a .csv file.")
    first, *others = pipeline.provenance.sensors or [""]
    if others:
        log.warning("A folder holds one sensor's images, those of %s. --ros keeps every sensor's.", first)
    if register:
        _check_depth(pipeline)
        return f"{write_image_folder(output, _registrable(sets, pipeline), through_one_pinhole)} frames"
    sets = _warning_of_distortion(sets, "intrinsic.json cannot hold this lens's distortion, so Open3D")
    return f"{write_image_folder(output, sets)} frames"


def export_ros(
    output: Path, pipeline: Pipeline, sets: Iterable[FrameSet], register: bool, floor: FloorSpace | None
) -> str:
    """Writes the frame sets as ROS 2 messages, and returns a few words on what was written.

    With `register`, depth is laid over color, without distortion or mirroring.
    """
    if not register:
        sets = _warning_of_distortion(sets, "A viewer that ignores the distortion in camera_info, as Rerun does,")
        return f"{write_ros_bag(output, sets, floor)} frames as ROS 2 messages"
    _check_depth(pipeline)
    with_color: set[str] = set()
    left_out = 0

    def prepared(sensor: str, view: FrameSet) -> FrameSet | None:
        """Returns one sensor's frame set registered, or None if it lacks an image that this needs.

        A topic's camera must not change, so a sensor that has had color needs it from then on.
        """
        nonlocal left_out
        if view.color is not None or (not sensor and Stream.COLOR in pipeline.streams):
            with_color.add(sensor)
        if view.depth is not None and (view.color is not None or sensor not in with_color):
            return through_one_pinhole(view)
        left_out += 1
        return None

    count = write_ros_bag(output, sets, floor, prepared)
    if left_out:
        log.warning("%d frames lack depth or color, so --register leaves their images out.", left_out)
    return f"{count} frames as ROS 2 messages"


def _check_depth(pipeline: Pipeline) -> None:
    """Raises KinectVizError if the source has no depth, which --register needs in order to align it with color."""
    if Stream.DEPTH not in pipeline.streams:
        raise KinectVizError(f"{pipeline.name} has no depth to register. Leave out --register.")


def _registrable(sets: Iterable[FrameSet], pipeline: Pipeline) -> Iterator[FrameSet]:
    """Yields the frame sets in which depth can be aligned to color.

    It skips a frame set that lacks depth or color although the source has that stream, because Open3D pairs the
    files of two folders by their order.
    """
    needed = pipeline.streams & {Stream.DEPTH, Stream.COLOR}
    kept = left_out = 0
    for frames in sets:
        if needed <= frames.parts.keys():
            kept += 1
            yield frames
        else:
            left_out += 1
    if not kept:
        raise KinectVizError(f"None of these frames of {pipeline.name} has depth and color. Add --streams depth.")
    if left_out:
        log.warning("%d frames lack depth or color, so --register leaves them out.", left_out)


def _warning_of_distortion(sets: Iterable[FrameSet], who: str) -> Iterator[FrameSet]:
    """Yields the frame sets unchanged, and warns once if ignoring the lens's distortion would misplace points.

    `who` begins the warning, and names the program that would ignore it.
    """
    is_checked = False
    for frames in sets:
        if not is_checked and frames.depth is not None and frames.depth.millimeters.any():
            is_checked = True
            if (meters := pinhole_error(frames)) >= _NOTICED_METERS:
                log.warning("%s puts points up to %.0f cm off. --register removes it.", who, 100 * meters)
        yield frames
