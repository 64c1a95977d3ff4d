"""Recognizes the folders that capture apps write, which keep their color, times and lens in places of their own.

Stray Scanner, 3D Scanner App, Record3D and the ARKitScenes data set hold an iPhone's or iPad's depth, which Apple
registers to color. RealSense Viewer's snapshots hold each camera's own view.
"""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from kinectviz.formats.folder.csv_rows import read_rows
from kinectviz.formats.folder.image_names import NUMBER, file_named, images_in, natural_order
from kinectviz.formats.folder.lens_files import Pinhole, by_lowercase, numbers_in, pinhole_in, units_in
from kinectviz.formats.folder.snapshots import Snapshot
from kinectviz.formats.folder.tum_lists import MAX_LIST_BYTES
from kinectviz.formats.json_files import read_json_object
from kinectviz.formats.skeletons.cells import plain_number
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.usual_calibration import Size
from kinectviz.util.progress import with_progress
from kinectviz.util.text_files import read_text

log = logging.getLogger(__name__)

Images = dict[Stream, list[Path]]
_Value = TypeVar("_Value")

_MAX_FRAME_FILE_BYTES = 2**20
_COLOR_VIDEOS = tuple(f"{name}.{ending}" for name in ("rgb", "color") for ending in ("mp4", "mov", "mkv", "avi"))
_ARKIT_DEPTHS = ("lowres_depth", "highres_depth")
_ARKIT_COLORS = ("lowres_wide", "vga_wide", "wide")
"""The folders of the color camera that depth is registered to, the one with the most frames first."""
_SCANNER_FRAME = re.compile(r"frame_[0-9]+\.json", re.IGNORECASE)


@dataclass
class Capture:
    """What a capture app, such as Record3D, stored in a folder: its images, times and lenses.

    They are matched by frame number, which is the same for images that were taken together.
    """

    title: str
    images: Images
    numbers: dict[Stream, F64Array]
    """The frame number of each image in `images`."""
    seconds: dict[float, float] = field(default_factory=dict)
    """The times that are known, by frame number."""
    fps: float | None = None
    lenses: dict[float, tuple[Pinhole, Size | None]] = field(default_factory=dict)
    """The lenses that are known, by frame number, each with the size of its image if that is stated."""
    video: Path | None = None
    """A video file that holds the color, with a picture for each frame number from 0."""
    is_unit_known: bool = True
    """Whether the depth is certainly in meters or whole millimeters, as ARKit's apps store it."""
    units_per_meter: dict[float, float] = field(default_factory=dict)
    """The depth unit by frame number, if each frame has its own."""
    is_registered: bool = True
    color_lens: tuple[Pinhole, Size | None] | None = None
    """The color camera's lens, if color is not registered to depth."""


def capture_in(folder: Path, found: Images) -> Capture | None:
    """Returns a description of the folder if a known app wrote it, or None.

    `found` is the result of `find_images`.
    """
    for reader in (_arkit_scenes, _scanner_app, _record3d, _stray_scanner, _changing_bop):
        if capture := reader(folder, found):
            return capture
    return snapshots_among(images_in(folder, (".raw", ".png")))


def snapshots_among(paths: Iterable[Path]) -> Capture | None:
    """Returns the RealSense snapshots among these files as a capture, or None if none has a readable .raw file."""
    shots = [shot for path in sorted(paths, key=natural_order) if (shot := Snapshot.of(path))]
    raws = [shot for shot in shots if shot.path.suffix.lower() == ".raw" and shot.is_described]
    pictures = [shot for shot in shots if shot.path.suffix.lower() == ".png" and shot.stream is not Stream.DEPTH]
    # The PNG of color is the picture itself, whatever format the camera sent. That of infrared has lost bits.
    best = {(shot.stream, shot.name): shot for shot in (*pictures, *raws)}
    best |= {(shot.stream, shot.name): shot for shot in pictures if shot.stream is Stream.COLOR}
    streams = {stream: [shot for shot in best.values() if shot.stream is stream] for stream in Stream}
    streams = {stream: own for stream, own in streams.items() if own}
    if not raws:
        return None
    anchors = next(streams[each] for each in (Stream.DEPTH, Stream.INFRARED, Stream.COLOR) if each in streams)
    times_ms = {shot.name: time[0] for shot in anchors if (time := shot.numbers("timestamp (ms)"))}
    is_timed = len(set(times_ms.values())) == len(anchors)
    names = sorted(times_ms, key=times_ms.__getitem__) if is_timed else [shot.name for shot in anchors]
    numbers = {name: float(number) for number, name in enumerate(names)}
    capture = Capture("RealSense snapshots", {}, {}, is_unit_known=False, is_registered=False)
    for stream, own in streams.items():
        paired = sorted((numbers[shot.name], shot.path) for shot in own if shot.name in numbers)
        if not paired and len(own) == len(anchors):
            paired = [(numbers[anchor.name], shot.path) for anchor, shot in zip(anchors, own, strict=True)]
            paired.sort()
        if paired:
            capture.numbers[stream] = np.array([number for number, _ in paired])
            capture.images[stream] = [path for _, path in paired]
    capture.seconds = {numbers[name]: time / 1000 for name, time in times_ms.items() if is_timed}
    capture.lenses = {numbers[shot.name]: lens for shot in anchors if (lens := shot.lens())}
    capture.color_lens = next(filter(None, (shot.lens() for shot in streams.get(Stream.COLOR, ()))), None)
    return capture


def _arkit_scenes(folder: Path, found: Images) -> Capture | None:
    """Returns a description of the folder if it is from the ARKitScenes data set, and otherwise None.

    Each file there is named VIDEO_SECONDS, and a .pincam file holds width, height, fx, fy, cx and cy.
    """
    homes = {
        stream: next((folder / name for name in names if (folder / name).is_dir()), None)
        for stream, names in ((Stream.DEPTH, _ARKIT_DEPTHS), (Stream.COLOR, (*_ARKIT_COLORS, "color")))
    }
    images = {stream: sorted(images_in(home), key=natural_order) for stream, home in homes.items() if home}
    if not images.get(Stream.DEPTH) or not (capture := _numbered("ARKitScenes", images)):
        return None
    if all("." in path.stem for path in images[Stream.DEPTH]):
        capture.seconds = {number: number for own in capture.numbers.values() for number in own.tolist()}

    def lens_in(path: Path) -> tuple[Pinhole, Size]:
        cells = {"numbers": read_text(path, _MAX_FRAME_FILE_BYTES).split()}
        width, height, fx, fy, cx, cy = numbers_in(cells, "numbers", 6).tolist()
        return (fx, fy, cx, cy), (int(width), int(height))

    files = (sorted((folder / f"{name}_intrinsics").glob("[!.]*[0-9].pincam")) for name in _ARKIT_COLORS)
    capture.lenses = _read_each(next(filter(None, files), []), lens_in)
    return capture


def _scanner_app(folder: Path, found: Images) -> Capture | None:
    """Returns a description of the folder if 3D Scanner App wrote it, and otherwise None.

    Such a folder has frame_N.json, depth_N.png and, for some frames, frame_N.jpg.
    """
    files = [path for path in images_in(folder, (".json",)) if _SCANNER_FRAME.fullmatch(path.name)]
    pictures = sorted(
        (each for each in images_in(folder) if each.name.lower().startswith("frame_")), key=natural_order
    )
    images = {Stream.DEPTH: found.get(Stream.DEPTH, []), Stream.COLOR: pictures}
    if not files or not (capture := _numbered("3D Scanner App", images)):
        return None

    def facts_in(path: Path) -> tuple[Pinhole | None, float | None]:
        stored = by_lowercase(read_json_object(path, _MAX_FRAME_FILE_BYTES))
        return (
            pinhole_in(stored, "intrinsics") if "intrinsics" in stored else None,
            float(numbers_in(stored, "time", 1)[0]) if "time" in stored else None,
        )

    facts = _read_each(files, facts_in)
    capture.lenses = {number: (pinhole, None) for number, (pinhole, _) in facts.items() if pinhole}
    capture.seconds = {number: time for number, (_, time) in facts.items() if time is not None}
    return capture if capture.lenses else None


def _record3d(folder: Path, found: Images) -> Capture | None:
    """Returns a description of the folder if it is Record3D's "EXR + JPG sequence", and otherwise None.

    Such a folder has depth/N.exr, rgb/N.jpg and metadata.json.
    """
    path = file_named(folder, "metadata.json", "metadata")
    if path is None or not (capture := _numbered("Record3D", found)):
        return None
    try:
        stored = by_lowercase(read_json_object(path, MAX_LIST_BYTES))
        if not {"k", "w", "h"} <= stored.keys():
            return None
        size = int(numbers_in(stored, "w", 1)[0]), int(numbers_in(stored, "h", 1)[0])
        capture.lenses = {0.0: (pinhole_in(stored, "K"), size)}
        for number, (fx, fy, cx, cy) in enumerate(_rows_in(stored, "perFrameIntrinsicCoeffs", 4)):
            capture.lenses[number] = (fx, fy, cx, cy), size
        capture.seconds = {number: time for number, (time,) in enumerate(_rows_in(stored, "frameTimestamps", 1))}
        fps = float(numbers_in(stored, "fps", 1)[0]) if "fps" in stored else 0
    except KinectVizError as error:
        log.warning("%s is not used: %s. Give --intrinsics and --fps.", path, str(error).rstrip("."))
        return None
    capture.fps = fps if 0.01 <= fps <= 1000 else None
    return capture


def _stray_scanner(folder: Path, found: Images) -> Capture | None:
    """Returns a description of the folder if Stray Scanner wrote it, and otherwise None.

    Such a folder has depth/N.png, rgb.mp4, camera_matrix.csv and odometry.csv. Other programs' depth images beside
    a color video are accepted too.
    """
    video = None if Stream.COLOR in found else file_named(folder, *_COLOR_VIDEOS)
    odometry = file_named(folder, "odometry.csv")
    if not (video or odometry) or Stream.DEPTH not in found or not (capture := _numbered("Stray Scanner", found)):
        return None
    capture.video = video
    rows = _table_rows(odometry) if odometry else []
    capture.seconds = {row["frame"]: row["timestamp"] for row in rows if {"frame", "timestamp"} <= row.keys()}
    capture.lenses = {
        row["frame"]: ((row["fx"], row["fy"], row["cx"], row["cy"]), None)
        for row in rows
        if {"frame", "fx", "fy", "cx", "cy"} <= row.keys()
    }
    if not capture.seconds:
        capture.title = "depth images beside a color video"
        capture.is_unit_known = False
        if video and len(capture.numbers[Stream.DEPTH]) > 1:  # they may count from 1
            capture.numbers = {stream: own - min(1, own[0]) for stream, own in capture.numbers.items()}
    return capture if video or capture.seconds else None


def _changing_bop(folder: Path, found: Images) -> Capture | None:
    """Returns a description of a BOP data set's folder whose lens or depth unit varies from image to image.

    Its scene_camera.json gives those. Any other folder gives None, so one whose images are all alike is read as a
    plain folder.
    """
    path = file_named(folder, "scene_camera.json")
    if path is None or Stream.DEPTH not in found or not (capture := _numbered("a BOP scene", found)):
        return None
    try:
        stored = read_json_object(path, MAX_LIST_BYTES)
        for number in capture.numbers[Stream.DEPTH].tolist():
            entry = stored.get(f"{number:.0f}")
            own = by_lowercase(entry if isinstance(entry, dict) else {})
            capture.lenses[number] = pinhole_in(own, "cam_K"), None
            capture.units_per_meter[number] = units_in(own) or 1000
    except KinectVizError:
        return None  # it is reported as any other file beside the images is
    is_alike = len({*capture.lenses.values()}) == len({*capture.units_per_meter.values()}) == 1
    return None if is_alike else capture


def _numbered(title: str, images: Images) -> Capture | None:
    """Returns a `Capture` of these images, using the last number in each file's name as its frame number.

    Returns None if there are no images, or if those numbers are missing or do not increase.
    """
    images = {stream: paths for stream, paths in images.items() if paths}
    numbers = {stream: np.array([_number_of(path) for path in paths]) for stream, paths in images.items()}
    counts_up = all(np.isfinite(own).all() and (np.diff(own) > 0).all() for own in numbers.values())
    return Capture(title, images, numbers) if images and counts_up else None


def _number_of(path: Path) -> float:
    """Returns the last number in the file's name, or NaN."""
    numbers = NUMBER.findall(path.stem)
    return float(numbers[-1]) if numbers else np.nan


def _read_each(paths: Sequence[Path], read: Callable[[Path], _Value]) -> dict[float, _Value]:
    """Returns the result of `read` for each file, by frame number. A damaged file is left out, with a warning."""
    values, errors = {}, []
    for path in with_progress(paths, "Reading each frame's lens", len(paths)):
        try:
            values[_number_of(path)] = read(path)
        except KinectVizError as error:
            errors.append(f"{path}. {error}")
    if errors:
        log.warning("Left out %d damaged file(s) that describe a frame, such as %s", len(errors), errors[0])
    return values


def _rows_in(stored: Mapping[str, Any], key: str, count: int) -> list[list[float]]:
    """Returns the rows of `count` numbers under a key, or an empty list if the key holds no list."""
    rows = stored.get(key.lower())
    return [numbers_in({key.lower(): row}, key, count).tolist() for row in (rows if isinstance(rows, list) else ())]


def _table_rows(path: Path) -> list[dict[str, float]]:
    """Parses Stray Scanner's odometry.csv, and returns a dict for each row with whichever of "timestamp", "frame",
    "fx", "fy", "cx" and "cy" it has. An incomplete row, such as the last one of an interrupted scan, is skipped.
    """
    rows = dropwhile(lambda row: "timestamp" not in row, read_rows(path, MAX_LIST_BYTES))
    names = next(rows, [])
    wanted = {
        name: place for place, name in enumerate(names) if name in ("timestamp", "frame", "fx", "fy", "cx", "cy")
    }
    return [
        {
            name: float(text)
            for name, place in wanted.items()
            if (text := plain_number(cells[place])) and np.isfinite(float(text))
        }
        for cells in rows
        if len(cells) >= len(names)
    ]
