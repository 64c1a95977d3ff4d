"""Opens a folder of images as a recording."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.calibration_json import calibration_from_json
from kinectviz.formats.folder import timing
from kinectviz.formats.folder.calibration_files import unless_overridden
from kinectviz.formats.folder.capture_recording import CaptureRecording
from kinectviz.formats.folder.captures import capture_in
from kinectviz.formats.folder.image_names import JOINTS, MANIFEST, file_named, find_images, left_out
from kinectviz.formats.folder.image_recording import ImageRecording
from kinectviz.formats.folder.tum_lists import MAX_LIST_BYTES, Lists, read_lists
from kinectviz.formats.json_files import read_json_object
from kinectviz.formats.mcap.manifest import provenance_in
from kinectviz.formats.options import SkeletonOptions
from kinectviz.formats.recording import Recording
from kinectviz.formats.rosbag.storage import parts_in
from kinectviz.formats.skeletons.body_rows import BodyFrames
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.stamps import stamps_at_rate, tell_rate
from kinectviz.formats.table.reader import read_table
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.calibration import with_color_intrinsics, with_intrinsics
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BodyFrame, Frame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_FOLDERS_SEARCHED = 50


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens an image folder, a capture app's folder, or the folder of an interrupted ROS 2 bag.

    If the folder has no frames but exactly one sub-folder has depth images, that sub-folder is opened. The Replica
    data set keeps its images that way, in `results`.
    """
    if file_named(path, "index.txt") and any(path.glob("d-*.pgm")):
        raise KinectVizError(
            f"{path} is a libfreenect dump, whose depth is raw disparity. Convert that to millimeters first, or "
            "play it through libfreenect's fakenect while `kinectviz record kinect1` runs."
        )
    images = find_images(path)
    if file_named(path, JOINTS, "depth.txt", MANIFEST):
        return FolderRecording(path, options, images)
    if capture := capture_in(path, images):
        return CaptureRecording(path, options, capture)
    if images:
        return FolderRecording(path, options, images)
    if parts_in(path):  # a ROS 2 bag whose recorder was stopped before it wrote metadata.yaml
        from kinectviz.formats.rosbag import reader as bag

        return bag.open_take(path, options)
    folders = sorted(each for each in path.iterdir() if each.is_dir() and os.access(each, os.R_OK))
    inner = [each for each in folders[:_FOLDERS_SEARCHED] if Stream.DEPTH in find_images(each)]
    if len(inner) > 1:
        raise KinectVizError(f"{path} holds several image folders. Open one of them, such as {inner[0]}.")
    return open_take(inner[0], options) if inner else FolderRecording(path, options, {})


class FolderRecording(ImageRecording):
    """A recording of a plain image folder, of a folder with TUM's lists, or of one that `export` wrote.

    Bodies come from its joints.csv, if it has one.
    """

    def __init__(self, folder: Path, options: SourceOptions, found: dict[Stream, list[Path]]) -> None:
        self._folder = folder
        manifest = _read_manifest(folder)
        super().__init__(folder, found)
        stored = provenance_in(manifest, str(folder / MANIFEST))
        self.provenance = replace(stored, assumed={})
        lists = {} if manifest else read_lists(folder)
        self._images = {stream: [path for _, path in entries] for stream, entries in lists.items() if entries}
        if Stream.DEPTH not in lists:
            lists, self._images = {}, found
        self._bodies = self._read_joints(options)
        if not self._images and self._bodies is None:
            example = next((paths[0].relative_to(folder) for paths in left_out(folder, set()).values()), "")
            unread = f" that are read, only files such as {example}" if example else ""
            raise KinectVizError(
                f"{folder} holds no frames{unread}. "
                "An image folder needs depth as 16-bit PNG, PGM, TIFF, EXR or .npy: in depth/, or named like "
                "0000_depth.png, or listed in depth.txt. To open a file in it, name that file."
            )
        self.report_left_out(folder)
        self._calibrate(manifest, options)
        self._recall_assumptions(stored, options)
        self.stamps = self._own_stamps(lists, manifest, options.fps)
        is_timed = bool(self.stamps)
        counts = {} if is_timed or not self._images else timing.frame_counts(self._images, self.note)
        self.stamps |= {stream: stamps_at_rate(each, options.fps) for stream, each in counts.items()}
        self._body_positions: list[int | None] = []
        if self._bodies is not None:
            is_timed |= self._join_bodies(self._bodies, {} if options.fps else counts)
        if not is_timed and options.fps and self._bodies is not None:
            self.note(f"{folder} plays at {options.fps:g} fps, whatever times its joints table has (--fps).")
        elif not is_timed:
            tell_rate(self, options.fps)
        elif options.fps and "rate" in stored.assumed:
            self.retime(options.fps)
        elif options.fps and (lists or "stamps_ns" in manifest):
            log.warning("--fps has no effect on %s, which has times of its own.", self.name)

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns = int(self.stamps[stream][position])
        if stream is Stream.BODIES:
            own = self._body_positions[position]
            if self._bodies is None or own is None:
                return BodyFrame(time_ns, time_ns, ())
            return self._bodies.frame(own, time_ns)
        return super().load(stream, position)

    def _recall_assumptions(self, stored: Provenance, options: SourceOptions) -> None:
        """Notes again the guesses, such as a lens or a frame rate, that were stored with the folder when it was
        exported.

        A guess is left out if the user's options now give the real value.
        """
        stated = {"lens": options.intrinsics, "rate": options.fps, "depth unit": options.depth_scale}
        for what, message in stored.assumed.items():
            if not stated.get(what):
                self.assume(what, message)

    def _own_stamps(self, lists: Lists, manifest: dict[str, Any], fps: float | None) -> dict[Stream, Timestamps]:
        """Returns each stream's timestamps, from TUM's list files, from kinectviz.json or from the images' names.

        The result is empty if the folder has no times. Names are not read as times if `fps` is given.
        """
        if lists:
            return {stream: np.array([stamp for stamp, _ in each], np.int64) for stream, each in lists.items()}
        if "stamps_ns" not in manifest:
            stamps = {} if fps else timing.stamps_in_names(self._images) or {}
            if stamps:
                self.assumes_rate = True
                self.remedies = {
                    **self.remedies,
                    "rate": "Its images' names are taken as times. If they are not, give --fps.",
                }
            return stamps
        stored, name = manifest["stamps_ns"], self._folder / MANIFEST
        return {
            stream: timing.stored_stamps(stored.get(stream), paths, f"stamps_ns.{stream} in {name}")
            for stream, paths in self._images.items()
        }

    def _read_joints(self, options: SourceOptions) -> BodyFrames | None:
        """Returns the bodies in the folder's joints.csv, or None if it has no such file."""
        path = file_named(self._folder, JOINTS)
        if path is None:
            return None
        file = SkeletonFile(path, options)
        bodies = read_table(file, may_be_empty=bool(self._images))
        self.note(file.report())
        for what, sentence in file.assumed.items():
            if what != "rate" or not self._images:  # with images, the folder's own timing decides
                self.assume(what, sentence)
        self.remedies = dict(file.remedies)
        self.assumes_rate = file.assumes_rate and not options.fps
        self.used_options = frozenset(SkeletonOptions.declarations())
        return bodies

    def _calibrate(self, manifest: dict[str, Any], options: SourceOptions) -> None:
        """Sets the calibrations from kinectviz.json (`manifest`), or else from the folder's other files."""
        own = None
        name = str(self._folder / MANIFEST)
        override = (
            with_intrinsics if self._images.keys() & {Stream.DEPTH, Stream.INFRARED} else with_color_intrinsics
        )
        if manifest.get("calibration") is not None:
            with unless_overridden(self, options):
                own = override(calibration_from_json(manifest["calibration"], name), options.intrinsics)
                self.later_calibrations = [
                    (each["since_ns"], override(calibration_from_json(each, name), options.intrinsics))
                    for each in manifest.get("later_calibrations", ())
                ]
        depth, color = self.usual_images(needs_color=own is None)
        self.calibrate_by(self._folder, depth, color, options, own, is_unit_known=own is not None)

    def _join_bodies(self, bodies: BodyFrames, counts: dict[Stream, F64Array]) -> bool:
        """Matches the frames of joints.csv to the depth images, and returns whether that file's times are used.

        If the images have no times, `counts` gives each stream's frame numbers, and the images then get their
        timestamps from joints.csv.
        """
        depth = self._images.get(Stream.DEPTH)
        if depth is None or (bodies.numbers is None and bodies.is_timed and not counts):
            self.stamps[Stream.BODIES] = bodies.table.stamps
            self._body_positions = list(range(len(bodies.table.stamps)))
            return bodies.is_timed
        wanted = np.arange(len(bodies.table.stamps)) if bodies.numbers is None else bodies.numbers
        positions = {number: position for position, number in enumerate(wanted.tolist())}
        self._body_positions = [
            positions.get(number) for number in timing.depth_frame_numbers(depth, wanted).tolist()
        ]
        joined = [(place, own) for place, own in enumerate(self._body_positions) if own is not None]
        if len(joined) < len(wanted):
            log.warning(
                "%d frame(s) of joints.csv in %s have no depth image.", len(wanted) - len(joined), self.name
            )
        takes_times = bool(counts) and bodies.is_timed and len(joined) > 1
        if takes_times:
            places, rows = np.array(joined).T
            start_ns = bodies.table.stamps[rows[0]]
            since_ns = (bodies.table.stamps[rows] - start_ns).astype(np.float64)
            for stream, each in counts.items():
                offsets_ns = timing.extrapolate(each, counts[Stream.DEPTH][places], since_ns).clip(-(2**61), 2**61)
                self.stamps[stream] = start_ns + np.rint(offsets_ns).astype(np.int64)
        self.stamps[Stream.BODIES] = self.stamps[Stream.DEPTH]
        return takes_times


def _read_manifest(folder: Path) -> dict[str, Any]:
    """Returns the fields of the kinectviz.json that `export` writes beside the images, or nothing
    if it is absent.
    """
    path = file_named(folder, MANIFEST)
    if path is None:
        return {}
    manifest = read_json_object(path, MAX_LIST_BYTES)
    if manifest.get("version") != 1:
        raise KinectVizError(
            f"{path} is not of version 1, which this kinectviz reads. Upgrade, or remove the file."
        )
    if not isinstance(manifest.get("stamps_ns", {}), dict):
        raise KinectVizError(f"stamps_ns in {path} must hold a list for each stream. Correct or remove the file.")
    later = manifest.get("later_calibrations", [])
    if not isinstance(later, list) or not all(
        isinstance(each, dict) and type(each.get("since_ns")) is int for each in later
    ):
        raise KinectVizError(
            f"Each of later_calibrations in {path} must have since_ns. Correct or remove the file."
        )
    return manifest
