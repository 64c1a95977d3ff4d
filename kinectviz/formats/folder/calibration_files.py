"""Finds the calibration and depth unit of images: from the user, from files beside them, or else typical values."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from kinectviz.formats.azure.calibration import azure_calibration
from kinectviz.formats.depth_values import usual_units_per_meter
from kinectviz.formats.distortion import with_distortion
from kinectviz.formats.folder.image_names import file_named
from kinectviz.formats.folder.lens_files import (
    MAX_CALIBRATION_BYTES,
    LensFacts,
    Pinhole,
    by_lowercase,
    lens_facts,
    numbers_in,
    pinhole_in,
    read_opencv_yaml,
)
from kinectviz.formats.folder.tum_lists import TUM_UNITS_PER_METER, lists_depth
from kinectviz.formats.json_files import read_json_object
from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration, registered, with_intrinsics
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.model.usual_calibration import (
    ASSUMED_COLOR_LENS,
    V2_COLOR,
    V2_DEPTH,
    Size,
    color_only_calibration,
    have_one_shape,
    usual_calibration,
    usual_color_lens,
    usual_lens,
)
from kinectviz.settings.source import SourceOptions
from kinectviz.util.text_files import read_text

log = logging.getLogger(__name__)

DEPTH_REMEDY = (
    "It is read at {:g} units a meter. If it has another unit, give that with --depth-scale: 1000 for "
    "millimeters, 1 for meters, 5000 for TUM's, 8000 with a Kinect v1's player bits, 10000 for 0.1 mm."
)
_ARKIT_COLOR_SIZES = {(256, 192): ((1920, 1440), (1440, 1080), (960, 720))}
"""For each size of an iPhone's depth, the image sizes for which its apps may state the lens."""
SAME_PLACE = "No pose is stated between the depth and color cameras, so they are assumed to be in one place."
_TYPICAL_COLOR = "The color camera's lens and place are not stated, so typical ones are assumed."


def calibrate(
    take: Recording,
    folder: Path,
    depth: Size,
    color: Size | None,
    first: NDArray[Any] | None,
    options: SourceOptions,
    own: Calibration | None = None,
    is_unit_known: bool | None = None,
) -> float:
    """Sets the recording's calibration, and returns how many of its depth's units make a meter.

    `depth` and `color` are the image sizes, and `first` has a depth image's values, from which the unit may be
    guessed. `own` is a calibration that the caller already has; without one, the folder's files are searched.
    `is_unit_known` says that the depth is certainly in meters or millimeters, so the unit is not reported as
    assumed. By default it is true if `own` is given.
    """
    if color and not have_one_shape(depth, color) and Stream.COLOR not in (options.streams or [*Stream]):
        color = None
    facts = lens_facts(folder) if own is None else LensFacts()
    if folder.name.lower().startswith("depth") and own is None and not facts.files and not facts.unread:
        folder, facts = folder.parent, lens_facts(folder.parent)
    stored = own
    if is_unit_known is None:
        is_unit_known = own is not None
    with unless_overridden(take, options):
        stored = own or _stored_calibration(take, folder, facts, depth, color, options.intrinsics)
    if stored is None and facts.unread and options.intrinsics is None:
        log.warning(
            "%s may be a calibration, and is not understood. Give its numbers with --intrinsics.", facts.unread[0]
        )
    take.calibration = stored or typical_calibration(take, depth, color, options.intrinsics, "calibration")
    units = options.depth_scale or facts.units_per_meter
    if units is None and own is None and lists_depth(folder, Path(take.name)):
        units = TUM_UNITS_PER_METER
        take.assume(
            "depth unit", f"The folder has TUM's lists, so depth is read at {units} units a meter (--depth-scale)."
        )
    elif units and not options.depth_scale:
        take.note(f"{take.name} has depth at {units:g} units a meter, as the files beside it say (--depth-scale).")
    elif units is None and first is not None:
        units = usual_units_per_meter(first)
        take.assumes_depth_unit = own is None and not is_unit_known and units > 1  # floats are surely meters
        if not is_unit_known:
            unit = "mm" if units > 1 else "m"
            take.assume("depth unit", f"The source states no unit, so depth is read in {unit} (--depth-scale).")
    take.remedies = {**take.remedies, "depth": DEPTH_REMEDY.format(units or 1000)}
    return units or 1000


@contextmanager
def unless_overridden(take: Recording, options: SourceOptions) -> Iterator[None]:
    """Turns an error about a broken calibration in the block into a note, if the user has given --intrinsics."""
    try:
        yield
    except KinectVizError as error:
        if options.intrinsics is None:
            raise
        take.note(f"--intrinsics stands in for a broken file. {error}")


def typical_calibration(
    take: Recording, depth: Size, color: Size | None, known: Lens | tuple[float, ...] | None, lacking: str
) -> Calibration:
    """Returns a typical sensor's calibration for these image sizes, and notes its assumptions on the recording.

    `known` is the depth lens or its (fx, fy, cx, cy), if available. `lacking` names the missing data in messages.
    Color with a different aspect ratio from the depth gets a lens of its own.
    """
    if known is None:
        take.assume(
            "lens",
            f"The source has no {lacking}, so a typical {usual_lens(depth)[0]}'s is assumed for its "
            f"{depth[0]}x{depth[1]} depth (--intrinsics).",
        )
    usual = registered(known, color) if isinstance(known, Lens) else usual_calibration(depth, color, known)
    if color is None or have_one_shape(depth, color):
        return usual
    take.assume("color lens", _TYPICAL_COLOR)
    if usual.color_from_depth[0, 3]:
        return usual
    log.warning(
        "%s: its %dx%d color is not of the shape of its %dx%d depth, so it is not registered to it. A typical "
        "color camera in the same place is assumed, and color may lie beside its points. Add both cameras' %s "
        "(for an Azure Kinect's images, its calibration.json), or leave color out with --streams depth.",
        *(take.name, *color, *depth, lacking),
    )
    return Calibration(usual.depth, usual_color_lens(usual.depth, color))


def calibrate_color(
    take: Recording, size: Size, intrinsics: tuple[float, ...] | None, mirrored: bool = False
) -> None:
    """Sets the calibration of a recording that has color and no depth."""
    take.calibration = color_only_calibration(size, intrinsics, mirrored)
    if intrinsics is None:
        take.assume("lens", ASSUMED_COLOR_LENS)


def _stored_calibration(
    take: Recording,
    folder: Path,
    facts: LensFacts,
    depth: Size,
    color: Size | None,
    intrinsics: tuple[float, ...] | None,
) -> Calibration | None:
    """Returns the calibration in the folder's files, or None.

    It tries Open3D's intrinsic.json, iai_kinect2's YAML files, Azure Kinect's calibration.json, and then the lenses
    that were found in other files, which are in `facts`.
    """
    path = file_named(folder, "intrinsic.json", "intrinsics.json", "camera_intrinsic.json")
    stored = by_lowercase(read_json_object(path, MAX_CALIBRATION_BYTES)) if path else {}
    if path and ("intrinsic_matrix" in stored or not facts.lenses):
        with _errors_naming(path):
            lens = usual_calibration(
                depth, None, intrinsics or _open3d_intrinsics(stored, depth), _mirrored(stored)
            ).depth
        if isinstance(assumed := stored.get("assumed"), str) and intrinsics is None:
            take.assume("lens", assumed)
        return _with_color(take, lens, color)
    if calibration := _iai_calibration(take, folder, depth, color):
        return with_intrinsics(calibration, intrinsics)
    path = file_named(folder, "calibration.json")
    try:
        if path and "CalibrationInformation" in read_text(path, MAX_CALIBRATION_BYTES):
            text = json.dumps(read_json_object(path, MAX_CALIBRATION_BYTES))
            calibration = with_intrinsics(azure_calibration(text.encode(), depth, color), intrinsics)
            take.note(f"{take.name} has its calibration from {path}.")
            return calibration
        path = facts.files[0] if facts.lenses else None
        return _from_lenses(take, facts, depth, color, intrinsics) if path else None
    except KinectVizError as error:  # its name alone made it a calibration, so the images still open
        facts.unread.clear()
        if intrinsics is None:
            log.warning("%s is not used: %s. Give the lens with --intrinsics.", path, str(error).rstrip("."))
        return None


def _from_lenses(
    take: Recording, facts: LensFacts, depth: Size, color: Size | None, intrinsics: tuple[float, ...] | None
) -> Calibration:
    """Returns a calibration from the lenses in `facts`, fitted to the images, with typical values for the rest."""
    lenses = {
        stream: _fitted(*each, depth if stream is Stream.DEPTH else color or depth, color)
        for stream, each in facts.lenses.items()
        if stream is Stream.DEPTH or color or len(facts.lenses) == 1
    }
    doubt = partial(take.doubt, "lens distortion", remedy="Undistort the images first.")
    for stream in lenses.keys() & facts.distortions.keys():
        lenses[stream] = with_distortion(lenses[stream], *facts.distortions[stream], doubt)
    take.note(f"{take.name} has its lens from {' and '.join(map(str, facts.files))} (--intrinsics).")
    if Stream.DEPTH not in lenses and color and not have_one_shape(depth, color):
        lenses[Stream.DEPTH] = usual_lens(depth)[1]
        if intrinsics is None:
            kind = usual_lens(depth)[0]
            take.assume("lens", f"The lens is the color camera's. A typical {kind}'s is assumed for depth.")
    lens = lenses.get(Stream.DEPTH) or lenses[Stream.COLOR].resized(*depth)
    usual = usual_calibration(depth, None, intrinsics or (lens.fx, lens.fy, lens.cx, lens.cy)).depth
    is_stated = Stream.DEPTH in facts.lenses or (color is None or have_one_shape(depth, color))
    lens = replace(usual, radial=lens.radial, tangential=lens.tangential) if is_stated else usual
    if color is None or len(lenses) == 1:
        return _with_color(take, lens, color)
    pose = usual_calibration(depth, color).color_from_depth
    if not pose[0, 3] and abs(lenses[Stream.COLOR].resized(*depth).fx / lens.fx - 1) > 0.02:
        log.warning("%s gives no pose between its two cameras, so color may lie beside its points.", take.name)
        take.assume("color lens", SAME_PLACE)
    return Calibration(lens, replace(lenses[Stream.COLOR], mirrored=lens.mirrored), pose)


def _with_color(take: Recording, lens: Lens, color: Size | None) -> Calibration:
    """Returns a calibration for this depth lens, with an assumed color camera.

    For a Kinect v2, that camera is placed beside the depth camera. For any other sensor, the color image is assumed
    to be registered to depth where that is possible.
    """
    depth = lens.width, lens.height
    usual = usual_calibration(depth, color, (lens.fx, lens.fy, lens.cx, lens.cy), lens.mirrored)
    if usual.color_from_depth[0, 3]:
        if color:
            take.assume("color lens", _TYPICAL_COLOR)
        return replace(usual, depth=lens)
    return typical_calibration(take, depth, color, lens, "calibration")


def size_seen_by(pinhole: Pinhole, size: Size, color: Size | None) -> Size:
    """Guesses the image size for which the intrinsics `pinhole` (fx, fy, cx, cy) were stated, and returns it.

    It tries `size`, `color` and then an iPhone's color sizes, and picks the first whose middle is near (cx, cy). If
    none is, it returns `size`.
    """
    candidates = (size, color or size, *_ARKIT_COLOR_SIZES.get(size, ()))
    return next((each for each in candidates if _is_centered(pinhole, each)), size)


def _is_centered(pinhole: Pinhole, size: Size) -> bool:
    return abs(pinhole[2] / size[0] - 0.5) < 0.12 and abs(pinhole[3] / size[1] - 0.5) < 0.12


def _fitted(
    pinhole: tuple[float, float, float, float], stated: Size | None, size: Size, color: Size | None
) -> Lens:
    """Returns a lens with the intrinsics `pinhole` (fx, fy, cx, cy), scaled to images of `size`.

    `stated` is the image size that the intrinsics are for, which is guessed if it is None. Raises KinectVizError if
    they cannot be for such images.
    """
    own = stated or size_seen_by(pinhole, size, color)
    lens = Lens(*own, *pinhole)
    if not have_one_shape(own, size) or not (0 < lens.cx < own[0] and 0 < lens.cy < own[1]):
        raise KinectVizError(f"it is not for {size[0]}x{size[1]} images")
    if not stated and not _is_centered(pinhole, own):
        log.warning(
            "A lens centered on %g, %g may be for other images than %dx%d (--intrinsics).", *pinhole[2:], *own
        )
    return lens if own == size else lens.resized(*size)


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Rewords a KinectVizError in the block so that it names this calibration file, and what to do about it."""
    try:
        yield
    except KinectVizError as error:
        raise KinectVizError(
            f"{path} is not a usable calibration. {error} Correct the file, remove it, or give --intrinsics."
        ) from error


def _open3d_intrinsics(stored: Mapping[str, Any], depth: Size) -> tuple[float, ...]:
    """Returns fx, fy, cx and cy from the fields of Open3D's intrinsic.json, scaled to the depth's size."""
    fx, fy, cx, cy = pinhole_in(stored, "intrinsic_matrix")
    width, height = (
        int(numbers_in(stored, key, 1)[0]) if key in stored else side
        for key, side in zip(("width", "height"), depth, strict=True)
    )
    lens = Lens(width, height, fx, fy, cx, cy)
    if (width, height) == depth:
        return fx, fy, cx, cy
    if abs(width / height - depth[0] / depth[1]) > 0.01:
        raise KinectVizError(
            f"It is for {width}x{height} images, and the depth is {depth[0]}x{depth[1]}; --intrinsics overrides it."
        )
    lens = lens.resized(*depth)
    return lens.fx, lens.fy, lens.cx, lens.cy


def _mirrored(stored: Mapping[str, Any]) -> bool:
    """Returns the file's "mirrored" field, which is false if absent."""
    word = str(stored.get("mirrored")).strip().lower()
    if word not in ("true", "1", "1.0", "yes", "false", "0", "0.0", "no", "none"):
        raise KinectVizError("Its 'mirrored' must be true or false.")
    return word in ("true", "1", "1.0", "yes")


def _iai_calibration(take: Recording, folder: Path, depth: Size, color: Size | None) -> Calibration | None:
    """Returns the Kinect v2 calibration in the calib_*.yaml files of the iai_kinect2 ROS package, or None."""
    ir_path, color_path, pose_path = (
        file_named(folder, f"calib_{name}.yaml", f"calib_{name}.yml") for name in ("ir", "color", "pose")
    )
    if color_path and depth[0] * 9 == depth[1] * 16:
        # iai_kinect2 rectifies the depth that it registers to the color camera.
        lens = replace(_iai_lens(color_path, V2_COLOR), radial=(), tangential=(0.0, 0.0))
        return registered(lens.resized(*depth), color)
    if not (ir_path or color_path or pose_path) or depth != (V2_DEPTH.width, V2_DEPTH.height):
        return None
    if not (ir_path and color_path and pose_path):
        take.assume(
            "color lens" if ir_path else "lens",
            "The folder lacks one of calib_ir, calib_color and calib_pose.yaml, so typical values stand in for it.",
        )
    if shift_path := file_named(folder, "calib_depth.yaml", "calib_depth.yml"):
        shift = read_opencv_yaml(shift_path).get("depthshift")
        if (
            isinstance(shift, str)
            and re.fullmatch(r"[-+]?[0-9]+\.?[0-9]*(e[-+]?[0-9]{1,2})?", shift)
            and float(shift)
        ):
            take.assume("depth shift", f"Depth is used as stored, without the depthShift of {float(shift):.1f} mm.")
    usual = usual_calibration(depth, mirrored=False)
    pose = usual.color_from_depth
    if pose_path:
        stored = read_opencv_yaml(pose_path)
        with _errors_naming(pose_path):
            pose = pose_from_opencv(numbers_in(stored, "rotation", 9), numbers_in(stored, "translation", 3))
    depth_lens = _iai_lens(ir_path, V2_DEPTH) if ir_path else usual.depth
    if color == depth:
        return registered(depth_lens)
    color_lens = _iai_lens(color_path, V2_COLOR) if color_path else usual.color
    return Calibration(depth_lens, color_lens.resized(*color) if color else color_lens, pose)


def _iai_lens(path: Path, like: Lens) -> Lens:
    """Returns the lens in one of iai_kinect2's files. They state no image size, so that of `like` is used."""
    stored = read_opencv_yaml(path)
    with _errors_naming(path):
        lens = Lens(like.width, like.height, *pinhole_in(stored, "cameraMatrix"))
        return with_distortion(
            lens, "opencv", numbers_in(stored, "distortionCoefficients", 4, 5, 8).tolist(), log.warning
        )
