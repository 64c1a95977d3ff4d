"""`kinectviz calibrate`, which finds the poses of a rig's sensors and writes them into its file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.cli.arguments import add_settings, add_trim, pipeline_from, settings_from
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import is_settings_file, read_config
from kinectviz.sources.rigs.calibration import calibrate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="RIG.toml", help="a settings file with two or more [sensors.NAME] tables")
    add_trim(parser)
    add_settings(parser, common="skeletons")


def run(arguments: Namespace) -> None:
    path = Path(arguments.source)
    if not is_settings_file(path) or len(read_config(path).get("sensors", ())) < 2:
        raise KinectVizError(
            f"{path} is no rig. Give a .toml file with a [sensors.NAME] table for each of two or more sensors."
        )
    with pipeline_from(arguments, settings_from(arguments)).prepare() as pipeline:
        placements = calibrate(pipeline, path, arguments.start, arguments.seconds)
    for name, each in placements.items():
        print(f"{name}: pose = {list(each.pose)}; {each}")
    print(f"Wrote {path}")
