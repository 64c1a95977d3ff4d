"""`kinectviz serve`, which offers a source to other machines."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.cli.arguments import (
    SOURCE_HELP,
    add_seconds,
    add_settings,
    note_unused,
    pipeline_from,
    settings_from,
)
from kinectviz.model.errors import KinectVizError
from kinectviz.network.keys import read_key
from kinectviz.network.links import Address
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.util.interrupts import until_stopped


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "--listen",
        default="7447",
        metavar="[HOST:]PORT",
        help="a bare port is for this machine alone (default: 7447)",
    )
    parser.add_argument(
        "--open", action="store_true", help="let anyone who reaches that address watch, without --key"
    )
    parser.add_argument("--loop", action="store_true", help="play a file again and again")
    add_seconds(parser, "stop after this many seconds (default: at the end of a file, or on Ctrl-C)")
    add_settings(parser, common="key streams skeletons fingers")


def run(arguments: Namespace) -> None:
    from kinectviz.network.serving import Serving

    values = settings_from(arguments)
    address = Address.parse(arguments.listen)
    key = read_key(Path(values["key"])) if "key" in values else None
    if key is not None and arguments.open:
        raise KinectVizError("--open lets in anyone, and --key only those who have it. Give one of them.")
    if key is None and not (address.is_loopback or arguments.open):
        raise KinectVizError(
            f"Anyone who reaches {address} would see the people in view. Make a key with `kinectviz key FILE` and "
            "give --key FILE at both ends, or add --open on a network that you trust."
        )
    unused = [name for name in TrackingOptions.declarations() if name != "fingers"]
    note_unused(arguments, unused, "frames are served raw. Give that to the client.")
    with pipeline_from(arguments, values) as pipeline:
        serving = Serving(pipeline, address, key, arguments.loop)
        with until_stopped():
            print(f"Serving {pipeline.label} at zenoh://{address}. Ctrl-C stops.", file=sys.stderr, flush=True)
            serving.run(arguments.seconds)
    server = serving.server
    shed = ", ".join(f"{count} {stream}" for stream, count in server.shed.items() if count)
    print(f"Sent {server.sent.total()} frames; {shed or 'nothing'} dropped.")
