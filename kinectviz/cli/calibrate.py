"""`kinectviz calibrate`, which finds a rig's sensors or a projector, and writes them into a settings file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.cli.arguments import add_number, add_settings, add_trim, pipeline_from, settings_from
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import is_settings_file, read_config
from kinectviz.settings.kinds import Number
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.sources.rigs.calibration import calibrate


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE.toml", help="a rig with [sensors.NAME] tables, or a show")
    # Its own name would be taken for the `projector` setting.
    parser.add_argument(
        "--projector", dest="finds_projector", action="store_true", help="find the show's projector, by stripes"
    )
    parser.add_argument("--marks", action="store_true", help="with --projector: stand on or touch four marks")
    screen = ViewerOptions.declarations()["screen"].kind
    assert isinstance(screen, Number)
    add_number(parser, "--screen", screen, "with --projector: the projector's screen, from 0")
    add_trim(parser)
    add_settings(parser, common="skeletons")


def run(arguments: Namespace) -> None:
    if arguments.finds_projector:
        from kinectviz.cli import calibrate_projector  # late, so that --help is quick

        calibrate_projector.run(arguments)
        return
    if arguments.marks or arguments.screen is not None:
        raise KinectVizError("--marks and --screen are for a projector. Add --projector, or leave them out.")
    path = Path(arguments.source)
    if not is_settings_file(path) or len(read_config(path).get("sensors", ())) < 2:
        raise KinectVizError(
            f"{path} is no rig. Give a .toml file with a [sensors.NAME] table for each of two or more sensors, "
            "or add --projector to find a projector."
        )
    with pipeline_from(arguments, settings_from(arguments)).prepare() as pipeline:
        placements = calibrate(pipeline, path, arguments.start, arguments.seconds)
    for name, each in placements.items():
        print(f"{name}: pose = {list(each.pose)}; {each}")
    print(f"Wrote {path}")
