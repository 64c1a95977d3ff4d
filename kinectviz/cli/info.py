"""`kinectviz info`, which prints what a source holds."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

from kinectviz.cli.arguments import SOURCE_HELP, add_settings, note_unused, pipeline_from, settings_from
from kinectviz.model.errors import printable
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.source_info import survey

_GAPS_LISTED = 5
_MARKERS_LISTED = 50


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--json", action="store_true", help="print the same facts as JSON")
    add_settings(parser, common="depth_scale fps columns layout")


def run(arguments: Namespace) -> None:
    note_unused(arguments, TrackingOptions.declarations(), "every body is counted, as the source gave it.")
    # OpenEXR reports a damaged image on stdout, where it would spoil the JSON.
    with redirect_stdout(sys.stderr), pipeline_from(arguments, settings_from(arguments)).prepare() as pipeline:
        facts = survey(pipeline)
    print(json.dumps(facts, indent=2) if arguments.json else "\n".join(_lines(facts)))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    """Yields the facts about a source as lines for a terminal."""
    yield f"{facts['source']}{' (simulated)' if facts['simulated'] else ''}"
    watched = " watched live" if facts["live"] else ""
    yield f"  {'length':12}{facts['frames']} frames, {facts['duration_s']:.2f} s{watched}"
    for name, stream in facts["streams"].items():
        yield f"  {name:12}{', '.join(_stream_phrases(stream))}"
    if "bodies" in facts["streams"]:
        bodies = facts["bodies"]
        estimated = ", estimated by a pose model" if facts["bodies_from"] == "model" else ""
        yield (
            f"  {'people':12}{len(bodies['ids'])} seen, at most {bodies['most_at_once']} at once, "
            f"in {bodies['frames_with_bodies']} frames{estimated}"
        )
    for name, lens in facts["calibration"].items():
        pinhole = ", ".join(f"{key} {lens[key]:.2f}" for key in ("fx", "fy", "cx", "cy"))
        distorted = ", with distortion" if any(lens["radial"]) or any(lens["tangential"]) else ""
        yield f"  {name + ' lens':12}{pinhole}{distorted}{', mirrored' if lens['mirrored'] else ''}"
    for name, value in facts["details"].items():
        shown = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else str(value)
        if name not in ("dropped", "sensors"):
            yield f"  {name.replace('_', ' '):11} {shown or 'none'}"
        elif shown and name == "dropped":
            yield f"  {'recorder':12}could not keep up, and caused these of the drops: {shown}"
    yield from _provenance_lines(facts)


def _provenance_lines(facts: dict[str, Any]) -> Iterator[str]:
    """Yields the lines about a source's sensors, assumptions, metadata and markers."""
    for name, sensor in facts["sensors"].items():
        counts = "".join(f", {count} {stream}" for stream, count in sensor.get("frames", {}).items())
        yield f"  {'sensor':12}{name} at [{', '.join(f'{number:g}' for number in sensor['pose'])}]{counts}"
    for what, sentence in facts["assumed"].items():
        yield f"  {'assumed':12}{printable(what)}: {printable(sentence)}"
    for key, value in facts["metadata"].items():
        yield f"  {'metadata':12}{printable(key)} = {printable(value)}"
    for marker in facts["markers"][:_MARKERS_LISTED]:
        until = f" to {marker['until_s']:.2f}" if "until_s" in marker else ""
        yield f"  {'marker':12}{marker['at_s']:.2f}{until} s: {printable(marker['label'])}"
    if more := len(facts["markers"][_MARKERS_LISTED:]):
        yield f"  {'':12}and {more} more, which --json lists"


def _stream_phrases(stream: dict[str, Any]) -> Iterator[str]:
    """Yields phrases that describe one stream to the user. They give its image size, frame count, frame rate, mean
    time offset from its frame sets, and dropped frames.
    """
    if "width" in stream:
        yield f"{stream['width']}x{stream['height']} {stream.get('pixel_format', '')}".strip()
    yield f"{stream['frames']} frames"
    if stream["frames"] > 1:
        yield f"{stream['fps']:.1f} fps"
    if stream.get("skew_ms"):
        yield f"{stream['skew_ms']:.1f} ms from its set on average"
    if gaps := stream["gaps"]:
        places = ", ".join(f"{gap['at_s']:.2f}" for gap in gaps[:_GAPS_LISTED]) + (
            ", ..." if gaps[_GAPS_LISTED:] else ""
        )
        missing = sum(gap["missing"] for gap in gaps)
        yield f"{missing} dropped in {len(gaps)} {'gap' if len(gaps) == 1 else 'gaps'} (at {places} s)"
