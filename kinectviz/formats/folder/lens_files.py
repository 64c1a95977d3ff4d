"""Reads lenses from the loosely specified files of data sets: bare matrices, and ScanNet's, BOP's and Replica's."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from kinectviz.formats.folder.image_names import stream_named
from kinectviz.formats.json_files import read_json_object
from kinectviz.formats.skeletons.cells import plain_number
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.util.text_files import read_text

log = logging.getLogger(__name__)

MAX_CALIBRATION_BYTES = 64 * 2**20
Pinhole = tuple[float, float, float, float]
"""A pinhole lens as fx, fy, cx and cy."""

_NAME = re.compile(
    r"(?!.*(?:extrinsic|pose|traj|^\.))(?:.*(?:intrin|calib|cam(?![a-z])|camera)|_info|scene\d+_\d+\.txt|(?:.*_)?k[._])"
)
_DISTORTION = re.compile(r"d|coeffs|dist(?:ortion)?_?coef\w*|dist(?:ortion)?")
_IAI_NAME = re.compile("calib_(?:ir|color|depth)")
"""Matches the names of iai_kinect2's files, which state no image size and are read as a set elsewhere."""
_SUFFIXES = (".json", ".txt", ".csv", ".yaml", ".yml", ".xml", ".npy", ".ini")
_FOR_SEVERAL_FOLDERS = ("cam_params.json", "camera-intrinsics.txt", "camera.json")
_MATRIX_KEYS = ("cam_k", "intrinsic_matrix", "camera_matrix", "cameramatrix", "k", "m_calibrationdepthintrinsic")


@dataclass
class LensFacts:
    """What the files in and above a folder say about its lenses and its depth unit."""

    files: list[Path] = field(default_factory=list)
    """The files that contributed something."""
    lenses: dict[Stream, tuple[Pinhole, tuple[int, int] | None]] = field(default_factory=dict)
    """Each stream's lens, with the size of its images if stated. A lens that names no camera is
    taken as depth's.
    """
    distortions: dict[Stream, tuple[str, list[float]]] = field(default_factory=dict)
    """For each of those lenses, the name of its model and its terms."""
    units_per_meter: float | None = None
    unread: list[Path] = field(default_factory=list)
    """The files that are named like calibrations, but were not understood."""


def lens_facts(folder: Path) -> LensFacts:
    """Reads the calibration files in and above a folder. Where they disagree, the nearest file wins."""
    facts = LensFacts()
    for path in _candidates(folder):
        try:
            stored = _read(path)
            lenses, units, distortion = dict(_lenses(stored, path)), units_in(stored), _distortion_in(stored)
        except KinectVizError:
            lenses, units = {}, None  # the caller names it, if nothing else serves
        if lenses.keys() - facts.lenses.keys() or (units and not facts.units_per_meter):
            facts.files.append(path)
            facts.distortions = dict.fromkeys(list(lenses)[:1], distortion) | facts.distortions
            facts.lenses = lenses | facts.lenses
            facts.units_per_meter = facts.units_per_meter or units
        elif not lenses:
            facts.unread.append(path)
    return facts


def _distortion_in(stored: Mapping[str, Any]) -> tuple[str, list[float]]:
    """Returns the name of the distortion model in a file's fields, and its terms in OpenCV's order."""
    names = (stored.get(key) for key in ("distortion_model", "camera_model", "model"))
    model = next((str(name) for name in names if isinstance(name, str | int)), "")
    if key := next((key for key in stored if _DISTORTION.fullmatch(key) and stored[key] not in (None, [])), None):
        return model, numbers_in(stored, key, *range(1, 15)).tolist()
    order = "k1 k2 k3 k4" if "fisheye" in model.lower() else "k1 k2 p1 p2 k3 k4 k5 k6"
    return model, [float(numbers_in(stored, key, 1)[0]) if key in stored else 0.0 for key in order.split()]


def read_opencv_yaml(path: Path) -> dict[str, Any]:
    """Parses a YAML file, which may be in OpenCV's dialect, and returns it as a dict. The top-level keys are put in
    lowercase, and all scalars, including numbers, are left as text.
    """
    # OpenCV's first line is not valid YAML. The base loader leaves every tag alone, and every value a string.
    text = re.sub(r"(?m)^[ \t]*%YAML.*", "", read_text(path, MAX_CALIBRATION_BYTES))
    text = text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(3)
    try:
        stored = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise KinectVizError(f"{path} is not valid YAML{line}. Correct the file or remove it.") from error
    return by_lowercase(stored) if isinstance(stored, dict) else {}


def units_in(stored: Mapping[str, Any]) -> float | None:
    """Returns the depth units per meter that a file's fields state, or None.

    Data sets mean different things by their depth scale, so the meaning is guessed from its magnitude. Replica,
    ScanNet and Open3D give units per meter, BOP millimeters per unit, and RealSense meters per unit.
    """
    key = next((key for key in ("depth_scale", "png_depth_scale", "m_depthshift", "scale") if key in stored), None)
    if key is None or (scale := numbers_in(stored, key, 1)[0]) <= 0 or (key == "scale" and scale < 100):
        return None
    if scale >= 100:
        units = scale
    elif scale < 0.005:
        units = 1 / scale
    else:
        units = 1000 / scale
    return float(f"{units:.6g}")


def pinhole_in(stored: Mapping[str, Any], key: str, *counts: int) -> Pinhole:
    """Returns fx, fy, cx and cy from the camera matrix under `key`.

    The matrix must have 9 numbers, or a size given in `counts`, such as 12 for a 3x4 matrix. The position of its
    zeros shows whether it is stored by rows or by columns.
    """
    numbers = numbers_in(stored, key, 9, *counts)
    matrix = numbers.reshape(-1, 3 if len(numbers) == 9 else 4)[:3, :3]
    (fx, _, cx), (_, fy, cy), last_row = (matrix.T if matrix[2, :2].any() else matrix).tolist()
    if last_row != [0, 0, 1]:
        raise KinectVizError(f"Its '{key}' is not a camera matrix: one edge must be 0, 0, 1.")
    return fx, fy, cx, cy


def numbers_in(stored: Mapping[str, Any], key: str, *counts: int) -> F64Array:
    """Returns the numbers under `key` as a flat array.

    The remaining arguments, `counts`, are the lengths allowed. Any other length raises KinectVizError.
    """
    value = stored.get(key.lower())
    if isinstance(value, dict):
        value = value.get("data")
    rows: list[Any] = value if isinstance(value, list) else [value]
    # Flattened by hand and only one level deep, since YAML's aliases can nest a short file without limit.
    cells = [cell for row in rows[:17] for cell in (row[:17] if isinstance(row, list) else [row])]
    try:
        numbers = np.array([float(cell) for cell in cells])
    except (TypeError, ValueError, OverflowError):
        numbers = np.empty(0)
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise KinectVizError(f"Its '{key}' must hold {' or '.join(map(str, counts))} number(s).")
    return numbers


def by_lowercase(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the mapping with its keys stripped and in lowercase."""
    return {key.strip().lower(): value for key, value in stored.items()}


def _candidates(folder: Path) -> list[Path]:
    """Returns the files that may be calibrations: those in the folder, in its sub-folders, and up to two levels
    above.
    """
    named = sorted(path for path in folder.iterdir() if _NAME.match(path.name.lower()))
    inside = [
        path
        for each in named
        if each.is_dir()
        for path in sorted(each.iterdir())[:20]
        if "extrinsic" not in path.name
    ]
    above = [path for parent in folder.resolve().parents[:2] for path in sorted(parent.glob("[Cc][Aa][Mm]*"))]
    above = [path for path in above if path.name.lower() in _FOR_SEVERAL_FOLDERS]
    named.sort(key=lambda path: path.name != "scene_camera.json")
    return [path for path in (*named[:20], *inside, *above) if path.suffix.lower() in _SUFFIXES and path.is_file()]


def _read(path: Path) -> dict[str, Any]:
    """Parses a YAML, JSON or text calibration file, and returns its fields with lowercase keys.

    In a text file, four unlabeled numbers become fx, fy, cx and cy. Any other count becomes the matrix "k".
    """
    if path.suffix.lower() in (".yaml", ".yml") and not _IAI_NAME.fullmatch(path.stem.lower()):
        return read_opencv_yaml(path)
    if path.suffix.lower() == ".json":
        stored = by_lowercase(read_json_object(path, MAX_CALIBRATION_BYTES))
        inner = [
            each for key, each in stored.items() if isinstance(each, dict) and (key.isdecimal() or key == "camera")
        ]
        if any(each.get(key) != inner[0].get(key) for each in inner for key in ("cam_K", "depth_scale")):
            log.warning(
                "The lens or unit in %s changes by image, and the first is used. Open %s for each one's.",
                *(path, path.parent),
            )
        return stored | by_lowercase(inner[0]) if inner else stored
    if path.suffix.lower() not in (".txt", ".csv"):
        return {}
    stored, bare = {}, []
    for line in read_text(path, MAX_CALIBRATION_BYTES).split("\n")[:200]:
        key, text = re.fullmatch(r"(?:\s*([a-z]\w*)\s*[=:])?([^#]*).*", line.lower()).groups()  # type: ignore[union-attr]
        has_decimal_commas = "." not in text and re.search(r"\d[\s;]+[-\d]", text)
        cells = re.findall(r"[^\s;,\"\[\]()]+", text.replace(",", ".") if has_decimal_commas else text)
        if None not in (numbers := list(map(plain_number, cells))):
            stored[key or ""] = numbers
            bare += [] if key else numbers
    if len(bare) == 4:
        return dict(zip(("fx", "fy", "cx", "cy"), bare, strict=True))
    return stored | {"k": stored.get("k", []) + bare} if bare else stored


def _lenses(
    stored: Mapping[str, Any], path: Path
) -> Iterator[tuple[Stream, tuple[Pinhole, tuple[int, int] | None]]]:
    """Yields (stream, ((fx, fy, cx, cy), image size or None)) for each lens in a calibration file's fields."""
    own = Stream.COLOR if stream_named(path.stem) is Stream.COLOR else Stream.DEPTH
    for stream, matrices, ending, sides in (
        (
            own,
            _MATRIX_KEYS,
            "",
            ("width height", "w h", "image_width image_height", "xres yres", "m_depthwidth m_depthheight"),
        ),
        (Stream.DEPTH, (), "_depth", ("depthwidth depthheight",)),
        (
            Stream.COLOR,
            ("m_calibrationcolorintrinsic",),
            "_color",
            ("colorwidth colorheight", "m_colorwidth m_colorheight"),
        ),
    ):
        pair = _all_of(stored, sides, "")
        size = (int(pair[0]), int(pair[1])) if pair else None
        if key := next((key for key in matrices if key in stored), None):
            yield stream, (pinhole_in(stored, key, 12, 16), size)
        elif values := _all_of(stored, ("fx fy cx cy", "fx fy ppx ppy", "fx fy mx my"), ending):
            yield stream, ((values[0], values[1], values[2], values[3]), size)


def _all_of(stored: Mapping[str, Any], spellings: tuple[str, ...], ending: str) -> list[float]:
    """Looks up a group of numbers whose keys may be spelled in several ways, such as "width height" or "w h".

    Returns the values for the first of `spellings` whose keys, with `ending` appended, are all in `stored`. Returns
    an empty list if there is none.
    """
    for keys in ([key + ending for key in spelling.split()] for spelling in spellings):
        if all(key in stored for key in keys):
            return [float(numbers_in(stored, key, 1)[0]) for key in keys]
    return []
