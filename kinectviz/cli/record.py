"""`kinectviz record`, which records a live source to a take, or converts a file to one."""

import logging
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from kinectviz.analysis.body_tracks import BodyTracks
from kinectviz.cli.arguments import (
    SOURCE_HELP,
    add_output,
    add_settings,
    add_trim,
    check_output,
    note_unused,
    pipeline_from,
    settings_from,
)
from kinectviz.drivers.registry import DEFAULT_SENSOR
from kinectviz.export.anonymous import AnonymousTake
from kinectviz.formats.users_text import has_placeholders, named, placeholders
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import names_a_source
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.inputs.marks import Marks
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.interrupts import stop_requests
from kinectviz.util.output_paths import dated_path
from kinectviz.util.progress import progress_bar

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.015
"""How often typed and OSC markers are looked for. It is under a frame, as they get their time only then."""


def add_arguments(parser: ArgumentParser) -> None:
    help_text = f"{SOURCE_HELP} (default: the one that --config names, else {DEFAULT_SENSOR})"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=help_text)
    add_output(parser, "OUT.mcap", "the recording to write")
    add_trim(parser)
    parser.add_argument("--compact", action="store_true", help="keep color as H.264; all else stays exact")
    parser.add_argument(
        "--meta",
        action="append",
        default=SUPPRESS,
        metavar="KEY=VALUE",
        help="metadata, which also fills {KEY} in OUT",
    )
    parser.add_argument(
        "--osc-in", default=SUPPRESS, metavar="[HOST:]PORT", help="take markers there; a bare port is loopback"
    )
    parser.add_argument("--typed-markers", action="store_true", help="drop a marker at each Enter")
    parser.add_argument(
        "--anonymous", action="store_true", help="copy only one person's joints and headless depth, undated"
    )
    parser.add_argument(
        "--body", type=int, action="append", metavar="ID", help="whom --anonymous keeps; may be given again"
    )
    add_settings(parser, common="streams skeletons fingers")


def run(arguments: Namespace) -> int:
    values = settings_from(arguments)
    pattern = arguments.output
    if arguments.source is None:
        arguments.source = str(arguments.config) if names_a_source(values) else DEFAULT_SENSOR
    metadata = ViewerOptions.of(values).meta
    if arguments.anonymous and "meta" not in arguments:
        metadata = {}  # a settings file's may name the person
    arguments.output = named(
        pattern, placeholders(metadata, date=dated_path(Path(), "").name), strict=bool(metadata)
    )
    if has_placeholders(arguments.output) and not metadata:
        log.warning("There is no --meta to fill into %s, so that is its name.", pattern)
    if arguments.body and not arguments.anonymous:
        raise KinectVizError("A take keeps everybody. Add --anonymous to keep only that --body, or leave it out.")
    check_output(arguments)
    unused = [name for name in (*TrackingOptions.declarations(), "sync") if name != "fingers"]
    if arguments.anonymous:
        note_unused(arguments, ["fingers"], "an anonymous copy has no fingers, since a hand's shape can identify.")
        values = values | {"fingers": False}
    note_unused(arguments, unused, "a take keeps every frame and everybody in view, raw. Give that on replay.")
    with ExitStack() as parts:
        pipeline = parts.enter_context(pipeline_from(arguments, values))
        trim = {"start": arguments.start, "seconds": arguments.seconds}
        if arguments.anonymous:
            pipeline = parts.enter_context(_anonymous(pipeline, arguments))
            trim = {}
        marks = Marks(pipeline)
        listeners = _listen(marks, arguments, parts)
        from kinectviz.recording.jobs import start_recording  # which loads MCAP

        marks.job = job = start_recording(
            pipeline,
            arguments.output,
            overwrite=arguments.force,
            metadata=metadata,
            compact=arguments.compact,
            **trim,
        )
        try:
            pipeline.wait_for_first_set()
        except KinectVizError:
            job.abandon()
            raise
        with stop_requests(job.stop) as requests:
            _watch(job, pipeline, listeners)
    if job.writer is None:
        raise KinectVizError(f"{pipeline.name} gave no frame after --start, so nothing was written.")
    if job.is_interrupted:
        log.warning("Interrupted: %s holds only %.1f s of %.1f s.", job.path, job.seconds, job.total_seconds)
        return 128 + requests[0]
    print(f"Wrote {job.path}: {job.summary}")
    return 0


def _anonymous(pipeline: Pipeline, arguments: Namespace) -> Pipeline:
    """Returns a pipeline that plays an anonymized copy of the source, with only the people that --body chooses."""
    people = BodyTracks(pipeline.excerpt(arguments.start, arguments.seconds))
    return pipeline_of(AnonymousTake(people, arguments.body or ()))


def _listen(marks: Marks, arguments: Namespace, parts: ExitStack) -> list[Callable[[], None]]:
    """Starts listening for timeline markers from the keyboard or OSC, and returns functions that poll for them.

    It is called before the recording starts, so that no file is created if the OSC port is already in use.
    """
    if marks.pipeline.transport.can_seek:
        if arguments.typed_markers or "osc_in" in arguments:
            log.warning("A file is copied at once, so it takes no markers meanwhile. Add them in the viewer.")
        return []
    if arguments.typed_markers:
        marks.read_lines()
    if (address := ShowOptions.of(settings_from(arguments)).osc_in) is None:
        return [marks.update]
    from kinectviz.show.inputs.osc import OscInput

    return [marks.update, parts.enter_context(closing(OscInput(address, marks, marks.is_recording))).update]


def _watch(job: "RecordJob", pipeline: Pipeline, listeners: list[Callable[[], None]]) -> None:
    """Shows a progress bar until the recording ends, and meanwhile calls `listeners`, which poll for markers."""
    if job.total_seconds is None:
        log.info("Recording %s to %s. Ctrl-C ends it.", pipeline.name, job.path)
    form = "{percentage:3.0f}%|{bar}| {desc}" if job.total_seconds else "Recording: {desc}"
    with progress_bar("", job.total_seconds, bar_format=form) as bar:
        while not job.has_finished(_POLL_SECONDS):
            for update in listeners:
                update()
            trouble = f" ({pipeline.trouble[0]})" if pipeline.trouble and pipeline.feed.is_silent else ""
            bar.set_description_str(job.summary + trouble, refresh=False)
            bar.update(min(job.seconds, job.total_seconds or 0) - bar.n)
