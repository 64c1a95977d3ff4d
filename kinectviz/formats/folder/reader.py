"""An image folder as a take."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.calibration_json import calibration_from_json
from kinectviz.formats.folder import timing
from kinectviz.formats.folder.calibration_files import calibrate, calibrate_color, unless_overridden
from kinectviz.formats.folder.image_names import JOINTS, MANIFEST, file_named, find_images, left_out, stream_named
from kinectviz.formats.folder.images import ImageFile
from kinectviz.formats.folder.tum_lists import MAX_LIST_BYTES, Lists, read_lists
from kinectviz.formats.json_files import read_json_object
from kinectviz.formats.mcap.manifest import provenance_in
from kinectviz.formats.rosbag.storage import parts_in
from kinectviz.formats.skeletons.body_rows import BodyFrames
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.stamps import stamps_at_rate, stretched, tell_rate
from kinectviz.formats.table.reader import read_table
from kinectviz.formats.take import Take
from kinectviz.model.arrays import Doubles, Stamps
from kinectviz.model.calibration import with_intrinsics
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BodyFrame, Frame, Stream, anchor_of
from kinectviz.model.provenance import Marker, Provenance
from kinectviz.model.stamps import period_of
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_SIZES_SAMPLED = 5
_FOLDERS_SEARCHED = 50
_PLACES_NAMED = 8


def open_take(path: Path, options: SourceOptions) -> Take:
    """A folder without frames stands for the one folder in it that has some, as a Replica scene's `results`."""
    if file_named(path, "index.txt") and any(path.glob("d-*.pgm")):
        raise KinectVizError(
            f"{path} is a libfreenect dump, whose depth is raw disparity. Convert that to millimeters first, or "
            "play it through libfreenect's fakenect while `kinectviz record kinect1` runs."
        )
    images = find_images(path)
    if images or file_named(path, JOINTS, "depth.txt", MANIFEST):
        return FolderTake(path, options, images)
    if parts_in(path):  # a ROS 2 bag whose recorder was stopped before it wrote metadata.yaml
        from kinectviz.formats.rosbag import reader as bag

        return bag.open_take(path, options)
    folders = sorted(each for each in path.iterdir() if each.is_dir() and os.access(each, os.R_OK))
    inner = [each for each in folders[:_FOLDERS_SEARCHED] if Stream.DEPTH in find_images(each)]
    if len(inner) > 1:
        raise KinectVizError(f"{path} holds several image folders. Open one of them, such as {inner[0]}.")
    return FolderTake(inner[0], options, find_images(inner[0])) if inner else FolderTake(path, options, {})


class FolderTake(Take):
    def __init__(self, folder: Path, options: SourceOptions, found: dict[Stream, list[Path]]) -> None:
        self._folder = folder
        manifest = _read_manifest(folder)
        super().__init__(str(folder))
        stored = provenance_in(manifest, str(folder / MANIFEST))
        self.provenance = replace(stored, assumed={})
        lists = {} if manifest else read_lists(folder)
        self._images = {stream: [path for _, path in entries] for stream, entries in lists.items() if entries}
        if Stream.DEPTH not in lists:
            lists, self._images = {}, found
        unused = left_out(folder, {path for paths in self._images.values() for path in paths})
        self._bodies = self._read_joints(options)
        if not self._images and self._bodies is None:
            example = next((paths[0].relative_to(folder) for paths in unused.values()), "")
            raise KinectVizError(
                f"{folder} holds no frames{f' that are read, only files such as {example}' * bool(example)}. "
                "An image folder needs depth as 16-bit PNG, PGM, TIFF or .npy: in depth/, or named like "
                "0000_depth.png, or listed in depth.txt. To open a file in it, name that file."
            )
        self._report(unused)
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
        elif options.fps and (lists or "stamps_ns" in manifest):
            self._retime(options.fps, "rate" in stored.assumed)

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns = int(self.stamps[stream][position])
        if stream is Stream.BODIES:
            own = self._body_positions[position]
            if self._bodies is None or own is None:
                return BodyFrame(time_ns, time_ns, ())
            return self._bodies.frame(own, time_ns)
        image = ImageFile.read(self._images[stream][position], stream)
        lens = self.calibration.depth
        if stream is not Stream.COLOR and image.size != (lens.width, lens.height):
            raise KinectVizError(
                f"{image.name} is {image.size[0]}x{image.size[1]}, and the folder's depth is "
                f"{lens.width}x{lens.height}. Keep images of one size in a folder."
            )
        return image.frame(stream, time_ns, self._units_per_meter)

    def _recall_assumptions(self, stored: Provenance, options: SourceOptions) -> None:
        """What was assumed when the folder was exported still is, unless the user now states it."""
        stated = {"lens": options.intrinsics, "rate": options.fps, "depth unit": options.depth_scale}
        for what, message in stored.assumed.items():
            if not stated.get(what):
                self.assume(what, message)

    def _retime(self, fps: float, was_assumed: bool) -> None:
        """Plays an exported folder at another rate than the one that was assumed for it. Markers follow."""
        own = self.stamps[anchor_of(self.stamps)]
        if not was_assumed:
            log.warning("--fps has no effect on %s, which has times of its own.", self.name)
            return
        start_ns, factor = int(own[0]), SECOND / fps / period_of(own)
        self.stamps = {stream: stretched(stamps, start_ns, factor) for stream, stamps in self.stamps.items()}

        def moved(time: float) -> float:
            return start_ns / SECOND + (time - start_ns / SECOND) * factor

        markers = (Marker(moved(m.time), m.label, m.end and moved(m.end)) for m in self.provenance.markers)
        self.provenance = replace(self.provenance, markers=tuple(markers))
        self.note(f"{self.name} plays at {fps:g} fps (--fps).")

    def _own_stamps(self, lists: Lists, manifest: dict[str, Any], fps: float | None) -> dict[Stream, Stamps]:
        """Empty where the images have no times."""
        if lists:
            return {stream: np.array([stamp for stamp, _ in each], np.int64) for stream, each in lists.items()}
        if "stamps_ns" not in manifest:
            stamps = {} if fps else timing.stamps_in_names(self._images) or {}
            if stamps:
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
        path = file_named(self._folder, JOINTS)
        if path is None:
            return None
        file = SkeletonFile(path, options)
        bodies = read_table(file, may_be_empty=bool(self._images))
        self.note(file.report())
        for what, sentence in file.assumed.items():
            if what != "rate" or not self._images:  # with images, the folder's own timing decides
                self.assume(what, sentence)
        self.remedies = {key: text for key, text in file.remedies.items() if not (key == "rate" and options.fps)}
        return bodies

    def _report(self, unused: dict[Path, list[Path]]) -> None:
        for home, paths in list(unused.items())[:_PLACES_NAMED]:
            message = f"Left out {len(paths)} image(s) in {home}, such as {paths[0].name}"
            if Stream.DEPTH not in self._images and stream_named(f"{home.name} {paths[0].name}") is Stream.DEPTH:
                log.warning("%s. Depth is read from 16-bit PNG, PGM, TIFF and .npy, so convert them.", message)
            else:
                self.note(f"{message}: they are not named, listed or stored like those that are read.")
        if len(unused) > _PLACES_NAMED:
            self.note(f"Left out the images in {len(unused) - _PLACES_NAMED} more folders.")

    def _calibrate(self, manifest: dict[str, Any], options: SourceOptions) -> None:
        aligned = [stream for stream in Stream if stream in self._images and stream is not Stream.COLOR]
        depth = self._usual_image(aligned[0]) if aligned else None
        own = color = None
        if manifest.get("calibration") is not None:
            with unless_overridden(self, options):
                stored = calibration_from_json(manifest["calibration"], str(self._folder / MANIFEST))
                own = with_intrinsics(stored, options.intrinsics)
        try:
            color = self._usual_image(Stream.COLOR).size if own is None and Stream.COLOR in self._images else None
        except KinectVizError:
            if depth is None:
                raise  # else each color frame gives its warning when it is read
        self._units_per_meter = 1000.0
        if depth is None and color:
            calibrate_color(self, color, options.intrinsics)
        elif depth is None:
            self.calibration = own or usual_calibration()
        else:
            first = (
                None
                if aligned[0] is not Stream.DEPTH
                else np.zeros(0, np.uint16)
                if depth.decoded is None
                else depth.decoded
            )
            self._units_per_meter = calibrate(self, self._folder, depth.size, color, first, options, own)

    def _usual_image(self, stream: Stream) -> ImageFile:
        """Of the commonest size among the first few sound images. If none is, the first one's fault is raised."""
        images, faults = [], []
        for path in self._images[stream]:
            try:
                images.append(ImageFile.read(path, stream))
            except KinectVizError as error:
                faults.append(str(error))
            if len(images) == _SIZES_SAMPLED:
                break
        if not images:
            raise KinectVizError(faults[0])
        image = max(images, key=lambda image: sum(image.size == other.size for other in images))
        if stream is Stream.COLOR and image.kind.startswith(("16", "32", "64")):
            self.note(f"{self.name} has color as {image.kind}, of which only the top 8 bits are used.")
        elif "low byte" in image.kind:
            self.note(f"{self.name} has {stream} as {image.kind}.")
        return image

    def _join_bodies(self, bodies: BodyFrames, counts: dict[Stream, Doubles]) -> bool:
        """Give each depth frame its bodies. Images with `counts` take the table's times; says whether they did."""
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
    """What `export` keeps beside the images, or nothing."""
    path = file_named(folder, MANIFEST)
    if path is None:
        return {}
    manifest = read_json_object(path, MAX_LIST_BYTES)
    if manifest.get("version") != 1:
        raise KinectVizError(
            f"{path} is not of version 1, which this kinectviz reads. Upgrade, or remove the file."
        )
    if not isinstance(manifest.get("stamps_ns", {}), dict):
        raise KinectVizError(f"stamps_ns in {path} must hold a list for each stream. Mend the file or remove it.")
    return manifest
