"""`kinectviz osc`, which sends a source's bodies over OSC in real time, without a window."""

import sys
from argparse import ArgumentParser, Namespace

from kinectviz.cli.arguments import (
    SOURCE_HELP,
    add_seconds,
    add_settings,
    note_unused,
    pipeline_from,
    settings_from,
)
from kinectviz.drivers.registry import DEFAULT_SENSOR, DEMO
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.osc import OscOptions
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.interrupts import until_stopped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    add_settings(parser, OscOptions, common="osc osc_dialect osc_joints max_players zone blobs touches fingers")
    parser.add_argument("--loop", action="store_true", help="play a file again and again")
    add_seconds(parser, "stop after this many seconds (default: at the end of a file, or on Ctrl-C)")


def run(arguments: Namespace) -> None:
    from kinectviz.outputs.osc.dialects import OBJECT_DIALECTS
    from kinectviz.outputs.osc.sender import OscSender, usual_objects

    values = settings_from(arguments)
    osc = OscOptions.of(values)
    sends_objects = osc.osc_dialect in OBJECT_DIALECTS
    if sends_objects or osc.osc_dialect == "vmc":
        note_unused(arguments, ["gestures"], f"{osc.osc_dialect} sends no events.")
        values.pop("gestures", None)
    if not sends_objects:
        unused = [name for name in ("blobs", "touches", "surface", "empty_room") if values.get(name)]
        note_unused(arguments, unused, "blobs and touches are sent only by --osc-dialect tuio or augmenta.")
        values = {name: value for name, value in values.items() if name not in unused}
    needs_images = sends_objects or values.get("fingers")
    if arguments.source in (DEFAULT_SENSOR, DEMO) and not needs_images:
        values.setdefault("streams", (Stream.BODIES,))
    with pipeline_from(arguments, values) as pipeline, until_stopped():
        objects = osc.osc_objects or usual_objects(pipeline)
        pipeline.attach(sender := OscSender(osc, objects=objects))
        _prepare(pipeline, objects if sends_objects else "bodies")
        streams = pipeline.streams if needs_images else [Stream.BODIES, Stream.HANDS]
        pipeline.play_only(streams, arguments.seconds, arguments.loop)
        pipeline.start().wait_for_first_set()
        print(f"Sending {pipeline.label} to {sender.address} as {osc.osc_dialect}. Ctrl-C stops.", file=sys.stderr)
        pipeline.run(arguments.seconds)
    if sender.dropped and not sender.sent:
        raise KinectVizError(f"Nothing could be sent to {sender.address}. Check the address and the network.")
    dropped = f"; {sender.dropped} dropped" if sender.dropped else ""
    print(
        f"Sent {sender.sent} frames{dropped}."
        if sender.sent
        else "Sent nothing: nobody was in view or in the zone."
    )


def _prepare(pipeline: Pipeline, what: str) -> None:
    """Switches on the search for the "bodies", "hands", "blobs" or "touches" that are to be sent.

    Raises KinectVizError if the source lacks the stream that they come from.
    """
    has = ", ".join(sorted(pipeline.streams))
    if what in ("blobs", "touches"):
        if Stream.DEPTH not in pipeline.streams:
            raise KinectVizError(f"{pipeline.name} has no depth to find {what} in, only {has}. Use another source.")
        if getattr(pipeline.tracking, what) is False:
            raise KinectVizError(f"With --no-{what} there are no {what} to send. Leave it out.")
        setattr(pipeline.tracking, what, True)
    elif not pipeline.streams & {Stream.BODIES, Stream.HANDS} and not pipeline.tracking.fingers:
        raise KinectVizError(
            f"{pipeline.name} gives no bodies to send, only {has}. "
            "Use a source with skeletons, and do not leave bodies out of --streams. "
            "For people in depth alone, give --osc-dialect tuio or augmenta."
        )
