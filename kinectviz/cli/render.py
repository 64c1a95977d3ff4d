"""Implements `kinectviz render`, which writes a picture, a sequence of pictures or a video without a display."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from kinectviz.cli.arguments import (
    SOURCE_HELP,
    add_frame,
    add_number,
    add_output,
    add_settings,
    add_trim,
    check_output,
    pipeline_from,
    settings_from,
)
from kinectviz.formats import png, sequences
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.cues import CueOptions, is_sound_file
from kinectviz.settings.drawing import RenderSettings, has_something_for
from kinectviz.settings.files import with_needed_streams
from kinectviz.settings.kinds import Number
from kinectviz.settings.layers import TRANSPARENT
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.interrupts import stop_requests
from kinectviz.util.scratch import only_copy

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    add_output(parser, "OUT", "NAME.png, a sequence as NAME_%%04d.png, NAME.mp4, or NAME.mov for ProRes 4444")
    add_frame(parser, "the frame that a PNG shows, from 0 at --start")
    add_trim(parser)
    add_number(parser, "--output-fps", Number(0.01, 1000), "pictures a second (default: as the source has them)")
    add_settings(parser, RenderSettings, CueOptions, common="size view camera look effect background audio")


def run(arguments: Namespace) -> None:
    values = with_needed_streams(settings_from(arguments))
    settings, audio = RenderSettings.of(values), CueOptions.of(values).audio
    is_still = _check_output(arguments, settings)
    if audio is not None and not is_sound_file(audio):
        log.warning("render cannot listen to '%s', so there is no sound. Give --audio FILE.", audio)
        del values["audio"]
    with pipeline_from(arguments, values).prepare() as pipeline:
        if settings.is_given("view") and not has_something_for(settings.view, pipeline.streams):
            raise KinectVizError(
                f"--view {settings.view} has nothing to show, as {pipeline.name} gives only: "
                f"{', '.join(sorted(pipeline.streams))}. Choose another view."
            )
        tracking = pipeline.tracking
        has_others = Stream.HANDS in pipeline.streams or tracking.fingers or tracking.blobs or tracking.touches
        needs_bodies = settings.avatar or (settings.effect not in (None, "none") and not has_others)
        if needs_bodies and Stream.BODIES not in pipeline.streams:
            log.info(
                "%s has no skeletons for effects or figures to follow. --skeletons model finds some, and for "
                "effects, --blobs finds people in depth alone.",
                pipeline.name,
            )
        written = str(arguments.output)
        if is_still:
            render_still(pipeline, values, arguments.output, arguments.start, arguments.frame or 0)
        else:
            written = _render_moving(pipeline, values, arguments)
        print(f"Wrote {written}{' (simulated data)' if pipeline.simulated else ''}")


def render_still(pipeline: Pipeline, values: Mapping[str, Any], output: Path, start: float, frame: int) -> None:
    """Renders one frame set to a PNG file. It is number `frame`, counted from 0 at `start` seconds."""
    from kinectviz.show.offline_render import RenderJob, has_alpha

    with closing(RenderJob(pipeline, values, has_alpha(values, output))) as job:
        png.write_png(output, job.still(start, frame))


def _check_output(arguments: Namespace, settings: RenderSettings) -> bool:
    """Checks the output path against the other flags, and returns whether it is one PNG and not a video or a
    sequence.

    If --frame picks one image of a numbered sequence, `arguments.output` is changed to that image's path.
    """
    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (".png", ".mp4", ".mov"):
        raise KinectVizError(f"Cannot render to {output}: the name must end in .mov, .png or .mp4.")
    if suffix != ".png" and arguments.frame is not None:
        raise KinectVizError("--frame chooses a PNG's frame. To trim a video, use --start and --seconds.")
    if suffix == ".mp4" and settings.background == TRANSPARENT:
        log.warning("An .mp4 has no alpha, so its background is black. Use .mov or .png to keep it transparent.")
    is_sequence = suffix == ".png" and sequences.is_pattern(output)
    if is_sequence and arguments.frame is not None:
        arguments.output, is_sequence = sequences.numbered(output, arguments.frame), False
    for target in sequences.existing(output).values() if is_sequence else [arguments.output]:
        check_output(Namespace(**vars(arguments) | {"output": target}))
    is_still = suffix == ".png" and not is_sequence
    if is_still and arguments.output_fps is not None:
        log.warning("--output-fps has no effect on one picture. For a sequence, use a name like shot_%04d.png.")
    return is_still


def _render_moving(pipeline: Pipeline, values: Mapping[str, Any], arguments: Namespace) -> str:
    """Renders a video or a sequence of PNGs, and returns text that tells the user what was written, such as its
    path.
    """
    from kinectviz.formats.video.writer import usual_rate
    from kinectviz.show.offline_render import RenderJob, has_alpha, render_video

    output, start, seconds = arguments.output, arguments.start, arguments.seconds
    rate = None if arguments.output_fps is None else usual_rate(arguments.output_fps)
    # Ctrl-C is how a video of no known length ends, so it must not cut the encoder short.
    ending = stop_requests(pipeline.feed.stop) if not pipeline.has_random_access else nullcontext()
    with ending, only_copy(not pipeline.has_random_access):
        if output.suffix.lower() != ".png":
            render_video(pipeline, values, output, start, seconds, rate)
            return str(output)
        alpha = has_alpha(values, output)
        with closing(RenderJob(pipeline, values, alpha)) as job:
            pictures = (picture for _, picture in job.pictures(start, seconds, rate))
            count = png.write_sequence(output, pictures, alpha)
    return f"{count} {'picture' if count == 1 else 'pictures'}, from {sequences.numbered(output, 0)}"
