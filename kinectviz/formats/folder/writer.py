"""Writes frame sets as a folder of numbered images in Open3D's layout, which opens again as a source."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from kinectviz.formats.calibration_json import calibration_to_json
from kinectviz.formats.folder.image_names import JOINTS, MANIFEST
from kinectviz.formats.jpeg import own_jpeg
from kinectviz.formats.mcap.manifest import notes_to_json
from kinectviz.formats.png import COPIES_WHILE_ENCODING, png_bytes
from kinectviz.formats.table.writer import JointsTable
from kinectviz.model.arrays import larger_strips
from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import (
    SENSOR_STREAMS,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.lens import Lens
from kinectviz.model.markers import markers_among
from kinectviz.model.provenance import Provenance
from kinectviz.util.output_paths import replacing_entries
from kinectviz.util.parallel import in_parallel, usable_cores, worker_count

log = logging.getLogger(__name__)

_BYTES_PER_PIXEL = 3 * COPIES_WHILE_ENCODING
_PREPARING_BYTES_PER_PIXEL = 32
"""An allowance for the arrays that converting or registering an image needs on the way."""
_INTRINSIC = "intrinsic.json"
_IMAGE_STREAMS = tuple(stream for stream in SENSOR_STREAMS if stream is not Stream.BODIES)
_ENTRIES = (*(stream.value for stream in _IMAGE_STREAMS), JOINTS, _INTRINSIC, MANIFEST)


def write_image_folder(
    folder: Path, sets: Iterable[FrameSet], prepared: Callable[[FrameSet], FrameSet] = lambda frames: frames
) -> int:
    """Writes the frame sets, of which there must be at least one, to the folder as images, and returns their count.

    Several threads write a frame set each, as `prepared` returns it. The files of an earlier export are replaced
    only once everything is written, and other files are left alone.
    """
    with replacing_entries(folder, _ENTRIES.__contains__) as filled:
        sets = iter(sets)
        first = next(sets)
        pixels = sum(lens.width * lens.height for lens in (first.calibration.depth, first.calibration.color))
        workers = worker_count(pixels * (_BYTES_PER_PIXEL + _PREPARING_BYTES_PER_PIXEL))
        write = partial(_write_images, filled, prepared)
        # The first set is written alone, or every thread would work out its calibration's tables for itself.
        first = write((0, first))
        with closing(in_parallel(write, enumerate(sets, 1), workers, "images")) as written:
            return _describe(filled, chain([first], written))


def _write_images(
    folder: Path, prepared: Callable[[FrameSet], FrameSet], numbered: tuple[int, FrameSet]
) -> FrameSet:
    """Prepares the frame set of a (number, frame set) pair, writes its images, and returns the prepared set."""
    number, frames = numbered
    with larger_strips() if usable_cores() > 1 else nullcontext():
        frames = prepared(frames)
        for stream, frame in frames.parts.items():
            if stream in _IMAGE_STREAMS:
                (folder / stream).mkdir(exist_ok=True)
                _write_image(folder / stream / f"{number:06}", frame)
    return frames


def _describe(folder: Path, sets: Iterable[FrameSet]) -> int:
    """Writes joints.csv, intrinsic.json and kinectviz.json for these frame sets, and returns their count."""
    stamps: dict[str, list[int]] = defaultdict(list)
    calibrations: list[tuple[int, Calibration]] = []
    table = None
    times_ns: list[int] = []
    provenance = Provenance()
    with ExitStack() as files:
        for frames in sets:
            count = len(times_ns)
            provenance = frames.provenance
            if not calibrations or _differ(frames.calibration, calibrations[-1][1]):
                calibrations.append((frames.time_ns, frames.calibration))
            for stream, frame in frames.parts.items():
                if stream is Stream.BODIES:
                    table = table or JointsTable(
                        files.enter_context((folder / JOINTS).open("w", encoding="ascii", newline=""))
                    )
                    table.add(count, frames)
                elif stream in _IMAGE_STREAMS:
                    stamps[stream].append(frame.time_ns)
            times_ns.append(frames.time_ns)
    (_, first), *later = calibrations
    manifest: dict[str, Any] = {"calibration": calibration_to_json(first), "stamps_ns": stamps}
    if later:
        log.warning(
            "The calibration changes during this take. %s has each, and %s the first.", MANIFEST, _INTRINSIC
        )
        manifest["later_calibrations"] = [{"since_ns": since, **calibration_to_json(each)} for since, each in later]
    manifest |= {"simulated": provenance.simulated, "bodies_from": provenance.bodies_from}
    manifest |= {"assumed": dict(provenance.assumed)}
    manifest |= notes_to_json(replace(provenance, markers=markers_among(provenance.markers, times_ns)))
    # Depth that is opened without the manifest, as one image is, has its lens from this file alone.
    doubt = {"assumed": provenance.assumed["lens"]} if "lens" in provenance.assumed else {}
    _write_json(folder / _INTRINSIC, _open3d_intrinsic(first.depth) | doubt)
    _write_json(folder / MANIFEST, {"version": 1, **manifest})
    return len(times_ns)


def _differ(one: Calibration, other: Calibration) -> bool:
    """Returns whether two calibrations have different values. Two threads may each have made the same one."""
    return one is not other and calibration_to_json(one) != calibration_to_json(other)


def _write_image(stem: Path, frame: Frame) -> None:
    """Writes a frame as a PNG, or as its original JPEG if it has one."""
    pixels: Any
    match frame:
        case ColorFrame() if jpeg := own_jpeg(frame):
            stem.with_suffix(".jpg").write_bytes(jpeg)
            return
        case ColorFrame():
            pixels = frame.rgb()
        case DepthFrame(millimeters=pixels) | InfraredFrame(intensity=pixels) | BodyIndexFrame(indices=pixels):
            pass
    stem.with_suffix(".png").write_bytes(png_bytes(pixels))


def _open3d_intrinsic(lens: Lens) -> dict[str, Any]:
    """Returns a lens as the fields of Open3D's intrinsic.json."""
    by_columns = [float(value) for value in (lens.fx, 0, 0, 0, lens.fy, 0, lens.cx, lens.cy, 1)]
    return {"width": lens.width, "height": lens.height, "intrinsic_matrix": by_columns, "mirrored": lens.mirrored}


def _write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="ascii")
