"""Implements `kinectviz export`, which writes joints, motion, a report, a cloud or images from its sources."""

import glob
import logging
import os
import re
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from kinectviz.analysis.angles import ANGLE_KINDS
from kinectviz.analysis.cycles import DIRECTIONS
from kinectviz.analysis.motion import LEAST_HERTZ, MAX_RATE, check_direction
from kinectviz.analysis.summary import summarize
from kinectviz.cli.arguments import (
    SOURCE_HELP,
    add_frame,
    add_number,
    add_settings,
    add_trim,
    note_unused,
    pipeline_from,
    settings_from,
)
from kinectviz.drivers.registry import names_a_device, shown_name
from kinectviz.export.job import Export
from kinectviz.export.kinds import EXPORTS, FOLDER, MEASURING, export
from kinectviz.export.summary_table import Row, summary_row, write_summary
from kinectviz.formats.export_record import has_record, record_path
from kinectviz.formats.users_text import has_placeholders, named, placeholders
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Number
from kinectviz.util.extras import import_extra
from kinectviz.util.output_paths import check_target

log = logging.getLogger(__name__)

_OPTIONS = dict.fromkeys(name for kind in EXPORTS.values() for name in kind.options)
_FILES = ", ".join(kind for kind in EXPORTS if kind != FOLDER)
_OTHER_TABLES = ("fingers", "blobs", "touches")
"""The settings whose flags ask for a table of something other than joints."""
_FOR_JOINTS = ("smooth", "fill_gaps", "lowpass", "resample", "angles", "zero_angles")
_FOR_TRACKS = ("surface", "empty_room")
"""The settings that only a table of blobs or touches uses."""
_SWITCHES = {
    "--smooth": "the viewer's smoothed joints, which lag; for measuring, use --lowpass",
    "--angles": "add clinical angles to a .csv",
    "--time-from-zero": "count time from the export's first frame",
    "--ros": "write an .mcap of standard ROS 2 messages",
    "--register": "lay depth over color, without distortion or mirroring",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"a file that ends in {_FILES}, or a folder; {{name}} is the source's name, {{meta.KEY}} its metadata",
    )
    parser.add_argument("--summary", type=Path, metavar="FILE.csv", help="write figures for each take and stretch")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")
    add_trim(parser)
    add_frame(parser, "the frame of a .ply, from 0 at --start (default: 0)")
    parser.add_argument(
        "--space",
        choices=("camera", "floor", "opensim"),
        help="the axes; opensim is floor, with the person facing +X (default: floor, but camera for .csv and .ply)",
    )
    parser.add_argument(
        "--body",
        type=int,
        metavar="ID",
        help="one person: their id, or 1 for the first to appear (default for motion: who is near and moving)",
    )
    hertz = Number(LEAST_HERTZ, MAX_RATE, "HZ")
    add_number(parser, "--fill-gaps", Number(0, MAX_SECONDS, "S"), "first, bridge gaps of up to this many seconds")
    add_number(parser, "--lowpass", hertz, "then filter without lag, to half power at this frequency")
    add_number(parser, "--resample", hertz, "then change to this rate")
    parser.add_argument(
        "--zero-angles",
        metavar="auto|LABEL|FROM,TO",
        help="count angles from quiet standing: the stillest half second, a stretch, or these seconds of the take",
    )
    parser.add_argument(
        "--direction",
        action="append",
        metavar="ANGLE=WAY",
        help=f"which way a repetition goes out: {', '.join(DIRECTIONS)} (default: from the anatomical position)",
    )
    for flag, help_text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", default=None, help=help_text)
    add_settings(parser, common=" ".join(_OTHER_TABLES))
    parser.set_defaults(usage_error=parser.error)


def run(arguments: Namespace) -> None:
    """Exports each source, and then writes any summary table.

    If one of several sources fails, the others are still exported, and the error is raised at the end.
    """
    if arguments.output is None and arguments.summary is None:
        arguments.usage_error("the following arguments are required: -o/--output or --summary")
    batch = _Batch(arguments, [path for name in arguments.sources for path in _matching(name)])
    count = len(batch.sources)
    failed = []
    for number, source in enumerate(batch.sources, 1):
        try:
            batch.export(source, f"[{number}/{count}] " if count > 1 else "")
        except KinectVizError as error:
            if count == 1:
                raise
            failed.append(shown := shown_name(source))
            log.warning("[%d/%d] %s failed: %s", number, count, shown, error)
            batch.rows.append({"take": shown, "error": str(error)})
    if arguments.summary:
        write_summary(arguments.summary, batch.rows)
        print(f"Wrote {len(batch.rows)} rows to {arguments.summary}")
    if failed:
        raise KinectVizError(f"{len(failed)} of {count} sources failed, as told above: {', '.join(failed)}.")


class _Batch:
    """Exports several sources with the same options, and collects their summary rows.

    Options that would be wrong for every source are refused before the first is opened.
    """

    def __init__(self, arguments: Namespace, sources: list[str]) -> None:
        self.sources = sources
        self.rows: list[Row] = []
        self._arguments = arguments = Namespace(**vars(arguments), source=sources[0])
        # Only a flag asks for one of these tables. A show's settings must not change what a table holds.
        for name in _OTHER_TABLES:
            setattr(arguments, name, getattr(arguments, name, None) or None)
        self._kind = None if arguments.output is None else _kind_of(arguments.output)
        self._written: dict[str, str] = {}
        _check_flags(arguments, self._kind)
        if sources[1:] and arguments.output and not has_placeholders(arguments.output):
            example = arguments.output.with_name("{name}" + arguments.output.suffix)
            raise KinectVizError(f'Each of {len(sources)} sources needs its own output, as in -o "{example}".')
        if arguments.summary is not None:
            if arguments.summary.suffix.lower() != ".csv":
                raise KinectVizError(f"--summary writes a table, so name it {arguments.summary.stem}.csv.")
            self._claim(arguments.summary, "--summary")
        if arguments.lowpass is not None:
            import_extra("scipy.signal", "study")
        if arguments.output is not None and not has_placeholders(arguments.output):
            self._check(arguments.output)  # before a slow source is opened

    def export(self, source: str, progress: str) -> None:
        """Exports one source, and adds its summary rows. `progress`, such as "[2/5] ", begins what is printed."""
        arguments = Namespace(**vars(self._arguments) | {"source": source})
        shown = shown_name(source)
        chosen = {each.name: getattr(arguments, each.name) for each in fields(Export)[1:]}
        values = settings_from(arguments) | {name: bool(getattr(arguments, name)) for name in _OTHER_TABLES}
        for name in ("gestures", *(() if arguments.blobs or arguments.touches else _FOR_TRACKS)):
            values.pop(name, None)  # `_check_flags` has said that they have no effect
        with pipeline_from(arguments, values).prepare() as pipeline:
            job = Export(pipeline, **chosen)
            kind = None if self._kind is None else EXPORTS[self._kind]
            if kind:
                metadata = pipeline.provenance.metadata
                words = placeholders(metadata, name=Path(shown).resolve().stem)
                job.output = named(arguments.output, words, strict=len(self.sources) > 1 or bool(metadata))
                self._claim(job.output, shown)
                if kind.record != "inside" and not has_record(job.output):
                    self._check(record_path(job.output))
                print(f"{progress}Wrote {export(job, kind)} to {job.output}", flush=True)
            if arguments.summary:
                job.require(Stream.BODIES)
                for id in job.summarized:
                    motion = job.motion_on_timeline(id)
                    floor = job.floor or job.people.floor
                    record = job.record(job.timeline_zero_ns, motion.processing, floor, id)
                    self.rows += [
                        summary_row(shown, record, each, floor) for each in summarize(motion, job.direction)
                    ]
                if progress and not kind:
                    print(f"{progress}Measured {shown}", flush=True)

    def _claim(self, target: Path, user: str) -> None:
        """Reserves an output path, and raises KinectVizError if it is already reserved or may not be replaced.

        `user` names the source or flag that will write there, for the error message.
        """
        key = os.path.abspath(target).casefold()  # noqa: PTH100 - `resolve` raises on a loop of links
        if key in self._written:
            raise KinectVizError(
                f"{target} is the output of {self._written[key]} too. Choose a name that tells them apart."
            )
        self._check(target)
        self._written[key] = user

    def _check(self, target: Path) -> None:
        """Raises KinectVizError if writing here would replace a source, or any file without --force."""
        if os.path.lexists(target):
            for source in self.sources:
                check_target(target, None if names_a_device(source) else source, force=True)
        check_target(target, None, self._arguments.force)


def _matching(name: str) -> list[str]:
    """Returns the paths that a name with wildcards stands for, since Windows leaves wildcards to the program."""
    return [name] if os.path.lexists(name) else sorted(glob.glob(name)) or [name]  # noqa: PTH207


def _kind_of(output: Path) -> str:
    """Returns the kind of export that an output path asks for: a file suffix such as ".csv", or FOLDER."""
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in EXPORTS:
        return suffix
    if output.is_file() or re.fullmatch(r"\.[a-z]\w{0,4}", suffix):
        raise KinectVizError(
            f"Cannot export to {output}. Name a file that ends in {_FILES}, or a folder. "
            "`kinectviz record` writes takes, and `kinectviz render` writes .png and .mp4."
        )
    if re.match(r"\.[a-z]", suffix):
        log.warning("%s will be a folder of images, not a %s file. Files can end in %s.", output, suffix, _FILES)
    return FOLDER


def _directions(given: list[str]) -> dict[str, str]:
    """Parses the ANGLE=WAY values of --direction into a dict from joint angle to the way that it moves as an
    exercise repetition begins, such as "decreasing".

    An angle that is named without left or right stands for both sides.
    """
    directions = {}
    for each in ",".join(given).split(","):
        name, is_pair, way = (part.strip() for part in each.partition("="))
        if not is_pair:
            raise KinectVizError(f"--direction takes ANGLE=WAY, as in knee_flexion=decreasing, not {each!r}.")
        for angle in ANGLE_KINDS.get(name, {"": name}).values():
            check_direction(angle, way)
            directions[angle] = way
    return directions


def _check_flags(arguments: Namespace, kind: str | None) -> None:
    """Raises KinectVizError for a flag that does not apply to this kind of export.

    It also sets the default of `arguments.space`, and parses `arguments.direction` in place. `kind` is None when
    only a summary is written, which allows the same flags as an HTML report.
    """
    declared = EXPORTS[kind or ".html"]
    kind = kind or "--summary"
    allowed = declared.options + (MEASURING if arguments.summary else ())
    for name in _OPTIONS:
        if getattr(arguments, name) is not None and name not in allowed:
            kinds = " and ".join(other for other, each in EXPORTS.items() if name in each.options)
            if name in MEASURING:
                kinds += " and --summary"
            raise KinectVizError(f"--{flag_name(name)} applies to {kinds}, not to {kind}. Leave it out.")
    for name in _FOR_JOINTS if arguments.fingers and not arguments.summary else ():
        if getattr(arguments, name) is not None:
            raise KinectVizError(f"--{flag_name(name)} applies to joints, not to --fingers. Leave it out.")
    tracks = "touches" if arguments.touches else "blobs" if arguments.blobs else None
    for name in (*_FOR_JOINTS, "body", "summary", *_OTHER_TABLES) if tracks else ():
        if name != tracks and getattr(arguments, name) is not None:
            raise KinectVizError(
                f"--{flag_name(name)} does not apply to a table of --{tracks}. Leave one of them out."
            )
    if arguments.zero_angles is not None and kind == ".csv" and not (arguments.angles or arguments.summary):
        raise KinectVizError("--zero-angles changes angles, and this table has none. Add --angles.")
    arguments.direction = arguments.direction and _directions(arguments.direction)
    if kind == ".mcap" and not arguments.ros:
        raise KinectVizError("Add --ros to export ROS 2's standard messages. `kinectviz record` writes a take.")
    if arguments.space not in (None, *declared.spaces):
        raise KinectVizError(
            f"--space {arguments.space} does not apply to {kind}: it is in {' or '.join(declared.spaces)} space."
        )
    arguments.space = arguments.space or declared.spaces[0]
    if arguments.time_from_zero and kind in (".trc", ".c3d", ".bvh", ".glb") and not arguments.summary:
        log.info("A %s file counts time from 0 also without --time-from-zero.", kind)
    limits = ("max_players",) if arguments.blobs else ("zone", "max_players")
    note_unused(arguments, limits, "everybody in view is exported. --body ID chooses one person.")
    note_unused(arguments, ["predict"], "an export keeps what was measured.")
    note_unused(arguments, ["gestures"], "an export has no events. Read them in Python, or send them over OSC.")
    if not tracks:
        note_unused(arguments, _FOR_TRACKS, "only a table of --blobs or --touches uses that.")
    if not arguments.smooth:
        smoothing = ("smoothing", "smoothing_cutoff", "smoothing_beta")
        note_unused(arguments, smoothing, "joints are exported raw, unless you add --smooth.")
