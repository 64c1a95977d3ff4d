"""Declares the options of an export, for the command and for Python alike, and checks that they suit its kind."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kinectviz.analysis.angles import ANGLE_KINDS
from kinectviz.analysis.cycles import DIRECTIONS
from kinectviz.analysis.motion import LEAST_HERTZ, MAX_RATE, check_direction
from kinectviz.export.kinds import EXPORTS, FOLDER, MEASURING
from kinectviz.formats import sequences
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.filters import FILTER_NAMES
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.declared import flag_name, warn_of_no_effect
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.kinds import Choice, Number, Switch, Text, ValueType
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.util.os_errors import writing_to

log = logging.getLogger(__name__)


class _BodyId(ValueType):
    """The type of a body's id, which may have more digits than a float holds."""

    metavar = "ID"

    def parse(self, value: Any) -> int:
        if not re.fullmatch(r"-?\d{1,20}", str(value)):
            raise ValueError(f"must be a whole number, not {value!r}.")
        return int(value)


class _Directions(ValueType):
    """The type of --direction, which is stored as a dict from a joint angle to the way that it moves as an exercise
    repetition begins, such as "decreasing". An angle that is named without left or right stands for both sides.
    """

    metavar = "ANGLE=WAY"
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            value = [f"{name}={way}" for name, way in value.items()]
        directions = {}
        for each in (",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)).split(","):
            name, is_pair, way = (part.strip() for part in each.partition("="))
            if not is_pair:
                raise ValueError(f"takes ANGLE=WAY, as in knee_flexion=decreasing, not {each!r}.")
            for angle in ANGLE_KINDS.get(name, {"": name}).values():
                check_direction(angle, way)
                directions[angle] = way
        return directions


class _Standing(Text):
    """The type of --zero-angles, which is text, or from Python also a pair of times."""

    def parse(self, value: Any) -> str:
        return super().parse(",".join(map(str, value)) if isinstance(value, list | tuple) else value)


_HERTZ = Number(LEAST_HERTZ, MAX_RATE, "HZ")
OPTIONS: dict[str, tuple[ValueType, str]] = {
    "summary": (Text("FILE.csv"), "write figures for each take and stretch"),
    "start": (Number(0, MAX_SECONDS, "S"), "begin this many seconds in"),
    "seconds": (Number(0.001, MAX_SECONDS), "stop after this many seconds"),
    "frame": (Number(0, 30 * MAX_SECONDS, whole=True), "one frame of a cloud or mesh, from 0 at --start"),
    "space": (
        Choice(("camera", "floor", "opensim")),
        "the axes; opensim is floor, with the person facing +X (default: floor, but camera for .csv and .ply)",
    ),
    "body": (
        _BodyId(),
        "one person: their id, or 1 for the first to appear (default for motion: who is near and moving)",
    ),
    "fill_gaps": (Number(0, MAX_SECONDS, "S"), "first, bridge gaps of up to this many seconds"),
    "lowpass": (_HERTZ, "then filter without lag, to half power at this frequency"),
    "resample": (_HERTZ, "then change to this rate"),
    "zero_angles": (
        _Standing("auto|LABEL|FROM,TO"),
        "count angles from quiet standing: the stillest half second, a stretch, or these seconds of the take",
    ),
    "direction": (
        _Directions(),
        f"which way a repetition goes out: {', '.join(DIRECTIONS)} (default: from the anatomical position)",
    ),
    "smooth": (Switch(), "the viewer's smoothed joints, which lag; for measuring, use --lowpass"),
    "angles": (Switch(), "add clinical angles to a .csv"),
    "time_from_zero": (Switch(), "count time from the export's first frame"),
    "ros": (Switch(), "write an .mcap of standard ROS 2 messages"),
    "register": (Switch(), "lay depth over color, without distortion or mirroring"),
    "character": (Text("FILE.glb|.gltf|.vrm"), "write this character, moving as the person does, to a .glb"),
}
"""The (type, help text) of each option that only an export has."""

DRAWING = {
    "mesh": "join the points of a .ply, .obj or .usdc into triangles",
    **{name: RenderSettings.declarations()[name].help for name in (*FILTER_NAMES, "bones")},
}
"""The help text of each drawing setting that an export uses. A settings file may give these too."""
READING = (*SourceOptions.declarations(), *TrackingOptions.declarations())
"""The names of the settings that say how a source is read and tracked."""
OTHER_TABLES = ("fingers", "blobs", "touches")
"""The settings whose flags ask for a table of something other than joints."""
FOR_TRACKS = ("surface", "empty_room")
"""The settings that only a table of blobs or touches uses."""
FILES = ", ".join(kind for kind in EXPORTS if kind != FOLDER)
"""The suffixes of the files that can be exported, as text for a message."""

_BY_KIND = dict.fromkeys(name for kind in EXPORTS.values() for name in kind.options)
_PROCESSING = ("fill_gaps", "lowpass", "resample")
_FOR_JOINTS = ("smooth", *_PROCESSING, "angles", "zero_angles")


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns an export's options in their stored forms, without those that are None, or are off and need not say
    so.

    Raises KinectVizError for a name or a value that is wrong.
    """
    known = [*OPTIONS, *DRAWING, *READING]
    options = {}
    for name, value in given.items():
        if name not in known:
            raise KinectVizError(f"An export has no option '{name}'. {suggestion(name, known)}")
        if value is None:
            continue
        if name in OPTIONS:
            value = OPTIONS[name][0].checked(value, f"--{flag_name(name)}")
        elif name in DRAWING:
            value = RenderSettings.checked(name, value)
        elif name in OTHER_TABLES:
            value = TrackingOptions.checked(name, value)
        if value is not False or name not in (*OPTIONS, *OTHER_TABLES):
            options[name] = value
    return options


def kind_of(output: Path) -> str:
    """Returns the kind of export that an output path asks for: a file suffix such as ".csv", or FOLDER."""
    with writing_to(output):
        suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in EXPORTS:
        if sequences.is_pattern(output) and not EXPORTS[suffix].can_be_sequence:
            raise KinectVizError(f"One {suffix} file holds all the frames, so leave the number out of {output}.")
        return suffix
    if output.is_file() or re.fullmatch(r"\.[a-z]\w{0,4}", suffix):
        raise KinectVizError(
            f"Cannot export to {output}. Name a file that ends in {FILES}, or a folder. "
            "`kinectviz record` writes takes, and `kinectviz render` writes .png and .mp4."
        )
    if re.match(r"\.[a-z]", suffix):
        log.warning("%s will be a folder of images, not a %s file. Files can end in %s.", output, suffix, FILES)
    return FOLDER


def check_kind(options: Mapping[str, Any], kind: str | None) -> None:
    """Raises KinectVizError for an option that does not apply to this kind of export.

    `kind` is None when only a summary is written, which allows the same options as an HTML report.
    """
    declared = EXPORTS[kind or ".html"]
    kind = kind or "--summary"
    has_summary = "summary" in options
    allowed = declared.options + (MEASURING if has_summary else ())
    for name in _BY_KIND:
        if options.get(name, False) is not False and name not in allowed:
            kinds = " and ".join(other for other, each in EXPORTS.items() if name in each.options)
            if name in MEASURING:
                kinds += " and --summary"
            raise KinectVizError(f"--{flag_name(name)} applies to {kinds}, not to {kind}. Leave it out.")
    if "character" in options:
        _refuse(options, _PROCESSING, "does not apply to --character, which moves as in the picture. Leave it out.")
    elif kind == ".glb":
        _refuse(
            options, ("fingers", "bones"), "applies to a .glb only with --character. Add that, or leave it out."
        )
    elif "fingers" in options and not has_summary:
        _refuse(options, _FOR_JOINTS, "applies to joints, not to --fingers. Leave it out.")
    for tracks in filter(options.get, ("touches", "blobs")):
        others = [name for name in (*_FOR_JOINTS, "body", "summary", *OTHER_TABLES) if name != tracks]
        _refuse(options, others, f"does not apply to a table of --{tracks}. Leave one of them out.")
    if "zero_angles" in options and kind == ".csv" and not ("angles" in options or has_summary):
        raise KinectVizError("--zero-angles changes angles, and this table has none. Add --angles.")
    if kind == ".mcap" and "ros" not in options:
        raise KinectVizError("Add --ros to export ROS 2's standard messages. `kinectviz record` writes a take.")
    if (space := options.get("space")) not in (None, *declared.spaces):
        raise KinectVizError(
            f"--space {space} does not apply to {kind}: it is in {' or '.join(declared.spaces)} space."
        )
    if "time_from_zero" in options and kind in (".trc", ".c3d", ".bvh", ".glb") and not has_summary:
        log.info("A %s file counts time from 0 also without --time-from-zero.", kind)


def note_unused(options: Mapping[str, Any], settings: Mapping[str, Any], kind: str | None) -> None:
    """Warns of the `settings` that do nothing in this kind of export, with these options."""

    def note(names: Iterable[str], reason: str) -> None:
        warn_of_no_effect(names, settings, reason)

    limits = ("max_players",) if "blobs" in options else ("zone", "max_players")
    note(limits, "everybody in view is exported. --body ID chooses one person.")
    note(["predict"], "an export keeps what was measured.")
    note(["gestures"], "an export has no events. Read them in Python, or send them over OSC.")
    if not options.keys() & {"blobs", "touches"}:
        note(FOR_TRACKS, "only a table of --blobs or --touches uses that.")
    if not options.keys() & {"smooth", "character"}:
        note(
            ("smoothing", "smoothing_cutoff", "smoothing_beta"), "joints are exported raw, unless you add --smooth."
        )
    if kind in (FOLDER, ".mcap"):
        note(filter(settings.get, FILTER_NAMES), "images are exported whole. A .ply, .obj or .usdc is filtered.")
    elif kind and "mesh" in EXPORTS[kind].options:
        note(filter(settings.get, ["remember_room"]), "an export has only what each frame shows.")


def _refuse(options: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """Raises KinectVizError, with its flag and then `reason`, for the first of `names` that is among the
    options.
    """
    for name in names:
        if name in options:
            raise KinectVizError(f"--{flag_name(name)} {reason}")
