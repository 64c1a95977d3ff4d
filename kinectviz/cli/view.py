"""Implements `kinectviz [SOURCE]`, which opens the viewer."""

import logging
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.cli.arguments import SOURCE_HELP, add_seconds, add_settings, note_unused, settings_from
from kinectviz.drivers.registry import DEMO, first_attached
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import GROUPS, is_settings_file, names_a_source
from kinectviz.settings.looks import OPENING_LOOK
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.trust import UntrustedError
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.util.output_paths import unused_path
from kinectviz.viewer.asking import Asker

log = logging.getLogger(__name__)

_DEMO_PICTURE_FRAME = 50
_OF_THE_SCREEN = {"size", "mirror", "resolution", "gpu_path", "particles"}
_PICTURE_CHOICES = {*RenderSettings.declarations(), "script", "follow", "animate"} - _OF_THE_SCREEN
"""The settings by which a user has begun to make a picture of their own, which the opening look would upset."""


def add_arguments(parser: ArgumentParser) -> None:
    help_text = f"{SOURCE_HELP} (default: a depth camera, else the demo)"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=help_text)
    common = "view look effect avatar mirror people_only fullscreen osc send"
    add_settings(parser, RenderSettings, ViewerOptions, OscOptions, CueOptions, ShowOptions, common=common)
    add_seconds(parser, "close after this many seconds")


def run(arguments: Namespace) -> int:
    from kinectviz.show import kiosk  # late, so that --help is quick

    asker = Asker(arguments.source, arguments.config, vars(arguments), arguments.seconds)
    try:
        _view(arguments, asker)
    except UntrustedError as error:
        if kiosk.is_watched():  # which passes this on to its log, and starts no other show
            log.warning("%s", error)
            return kiosk.NEEDS_A_PERSON
        if asker.intended().kiosk:
            kiosk.log_refusal(error)
        raise
    return 0


def _view(arguments: Namespace, asker: Asker) -> None:
    """Runs the viewer. With `--kiosk`, it runs the watchdog that starts the viewer and restarts it on failure."""
    from kinectviz.show import kiosk

    values = asker.run(lambda: settings_from(arguments))
    options = ShowOptions.of(values)
    if options.kiosk and not kiosk.is_watched():
        for group in GROUPS:  # a mistake in a flag would fail again at every start
            group.of(values)
        kiosk.keep_running(arguments.words)
        return
    from kinectviz.util.heap import share_one_heap
    from kinectviz.viewer.launch import open_viewer
    from kinectviz.viewer.window import NoDisplayError

    share_one_heap()
    if not options.window:
        note_unused(arguments, ("fullscreen", "screen", "panel", "panel_window", "vsync"), "there is no window.")
        if not (options.send or options.record or "osc" in values):
            log.warning("Without a window, nothing comes out. Add --send, --osc or --record.")
    named = arguments.config if arguments.source is None and names_a_source(values) else arguments.source
    source = first_attached(SourceOptions.of(values)) if named is None else named
    if source is None and options.kiosk:
        raise KinectVizError("No depth camera was found, and a kiosk never shows the demo unless it is named.")
    if source is None:
        log.info(
            "No depth camera was found, so this is the demo: a simulated sensor. `kinectviz doctor` says more."
        )
    try:
        with ExitStack() as parts:
            opening = partial(open_viewer, DEMO if source is None else source, values, arguments.config)
            viewer = asker.run(lambda: parts.enter_context(opening()))
            if arguments.config is None and not is_settings_file(source) and _leaves_picture_open(values):
                viewer.show.use_opening_look()
            viewer.run(arguments.seconds)
    except NoDisplayError:
        if named is not None or options.kiosk:
            raise
        print("There is no display here, so the demo (simulated data) is drawn to a picture instead.", flush=True)
        print(_draw_demo(values))


def _leaves_picture_open(values: dict[str, Any]) -> bool:
    """Returns whether these settings choose no picture, and show it to nobody but the person at the window."""
    options = ShowOptions.of(values)
    return options.window and not (options.kiosk or options.send or _PICTURE_CHOICES & values.keys())


def _draw_demo(values: dict[str, Any]) -> Path:
    """Draws one picture of the demo to a new PNG in the current folder, and returns its path."""
    from kinectviz.cli.render import render_still
    from kinectviz.sources.opening import open_pipeline

    path = unused_path(Path.cwd(), "kinectviz-demo", ".png")
    settings = RenderSettings.of(values if _PICTURE_CHOICES & values.keys() else {"look": OPENING_LOOK} | values)
    with open_pipeline(DEMO, SourceOptions.of(values), TrackingOptions.of(values)) as pipeline:
        render_still(pipeline, settings.given(), path, 0.0, _DEMO_PICTURE_FRAME)
    return path
