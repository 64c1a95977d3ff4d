"""`kinectviz calibrate SHOW.toml --projector`, which lines a show's picture up with the room."""

import logging
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from math import isclose
from pathlib import Path
from typing import Any

from kinectviz.cli.arguments import note_unused, pipeline_from, settings_from
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import is_settings_file
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.projector.marks import visit_marks
from kinectviz.show.projector.saving import save_calibration
from kinectviz.show.projector.scan import scan
from kinectviz.show.projector.screen import Screen
from kinectviz.sources.pipeline import Pipeline
from kinectviz.tracking.projector.fitting import ProjectorFit, TooLittleSeenError, fit_projector
from kinectviz.viewer.window import NoDisplayError, Window
from kinectviz.viewer.window_screen import WindowScreen

log = logging.getLogger(__name__)

_DEMO_ROUTE = "demo:projector"
_SAME_SHAPE = 0.002
"""Two pictures have one shape if their proportions differ by less than this share."""

Found = tuple[Projector | None, Surface | None, str]
"""(The projector, the lit surface, the report for the user)."""


def run(arguments: Namespace) -> None:
    path = Path(arguments.source)
    if not is_settings_file(path):
        raise KinectVizError(f'{path} is no settings file. Give a .toml file with a line like source = "kinect".')
    if arguments.start or arguments.seconds:
        log.warning("--start and --seconds have no effect with --projector.")
    arguments.accepted = arguments.accepted | {"send"}
    values = settings_from(arguments)
    by_touch = bool(values.get("touches") and not values.get("blobs"))
    with ExitStack() as parts:
        pipeline = parts.enter_context(pipeline_from(arguments, _sensing(values, arguments.marks)))
        _check_source(pipeline.prepare())
        uses_window = not pipeline.simulated and _shows_in_a_window(values)
        if not uses_window:
            note_unused(arguments, ["screen"], "the pictures are sent, and no window is opened.")
        screen = parts.enter_context(_open_screen(values, uses_window, pipeline.simulated))
        found = None if arguments.marks else _by_codes(screen, pipeline)
        projector, surface, report = found or _by_marks(screen, pipeline, by_touch)
    window = {"fullscreen": True} | ({"screen": values["screen"]} if "screen" in values else {})
    save_calibration(path, values, projector, surface, window if uses_window else {})
    if uses_window and not values.get("fullscreen"):
        log.info("Set fullscreen = true, since only a picture that fills the screen lines up.")
    print(report)
    print(f"Wrote {path}")


def _sensing(values: Mapping[str, Any], by_marks: bool) -> dict[str, Any]:
    """Returns a show's settings as the calibration's source needs them: depth and color, and nothing predicted.

    An earlier surface is set aside, as the sensor may have moved.
    """
    left_out = {"skeletons", "pose_model", "gestures", "fingers", "blobs", "touches", "predict", "surface"}
    own = {name: value for name, value in values.items() if name not in left_out}
    uses_color = not by_marks and Stream.COLOR in (SourceOptions.of(values).streams or Stream)
    return own | {"streams": (Stream.DEPTH, Stream.COLOR) if uses_color else (Stream.DEPTH,)}


def _check_source(pipeline: Pipeline) -> None:
    """Raises KinectVizError unless the source is live and has depth."""
    if pipeline.has_random_access and not pipeline.stored().is_endless:
        raise KinectVizError(
            f"The source of {pipeline.name} is a recording, which cannot see the projector. Name a live sensor."
        )
    if Stream.DEPTH not in pipeline.streams:
        raise KinectVizError(f"{pipeline.name} gives no depth to find a projector in. Use a depth camera.")


def _shows_in_a_window(values: Mapping[str, Any]) -> bool:
    """Returns whether a show's projector is fed by its window, and not only by the outputs of `send`."""
    options = ShowOptions.of(values)
    if not (options.window or options.send):
        raise KinectVizError(
            "The show has neither a window nor `send`, so no picture reaches a projector. Add one."
        )
    return options.window and (not options.send or values.get("fullscreen", options.kiosk or "screen" in values))


@contextmanager
def _open_screen(values: Mapping[str, Any], uses_window: bool, is_demo: bool) -> Iterator[Screen]:
    """A context manager that yields the screen for a show's settings. The demo's is its own simulated projector."""
    options = ShowOptions.of({**values, "send": (_DEMO_ROUTE,)} if is_demo else values)
    size = options.send_size or RenderSettings.of(values).size
    with ExitStack() as parts:
        if not uses_window:
            parts.callback(release_headless, ctx := headless_context())
            parts.callback((gpu := Gpu(ctx)).release)
            yield parts.enter_context(closing(Screen(gpu, size, options)))
            return
        viewing = ViewerOptions(fullscreen=True, screen=ViewerOptions.of(values).screen)
        try:
            window = parts.enter_context(closing(Window("kinectviz calibration", size, viewing)))
        except NoDisplayError as error:  # its own remedies are for other commands
            raise KinectVizError(
                "There is no display to show the calibration on. Run this on the projector's desktop, "
                "or give the file `send` and `window = false`."
            ) from error
        parts.callback((gpu := Gpu(window.ctx)).release)
        screen = parts.enter_context(closing(WindowScreen(window, gpu, options)))
        width, height = screen.size
        if options.send and not isclose(width / height, size[0] / size[1], rel_tol=_SAME_SHAPE):
            raise KinectVizError(
                f"The picture is sent at {size[0]}x{size[1]}, and would not fill the screen of {width}x{height}. "
                f'Add send-size = "{width}x{height}" to the file.'
            )
        yield screen


def _by_codes(screen: Screen, pipeline: Pipeline) -> Found | None:
    """Calibrates by Gray codes. If they cannot be read, it says why and returns None."""
    if Stream.COLOR not in pipeline.streams:
        log.info("The sensor or its `streams` has no color to see stripes with, so four marks are shown.")
        return None
    try:
        fit = fit_projector(*screen.play(scan(screen.size), pipeline.sets(0, MAX_SECONDS)), screen.size)
    except TooLittleSeenError as error:
        log.warning("%s Four marks are shown instead. Ctrl-C stops.", error)
        return None
    return fit.projector, fit.surface, _report(fit)


def _by_marks(screen: Screen, pipeline: Pipeline, by_touch: bool) -> Found:
    """Calibrates by four marks that are stood on or touched."""
    pipeline.tracking.update({"blobs": not by_touch, "touches": True})
    try:
        surface, miss = screen.play(visit_marks(screen.size, by_touch), pipeline.sets(0, MAX_SECONDS))
    except TooLittleSeenError as error:
        raise KinectVizError(
            f"{error} Nothing was written. Calibrate again, in a darker room if you can."
        ) from None
    error_line = (
        "The error is not known: four marks always fit, and nobody went to the fifth."
        if miss is None
        else f"The fifth mark, which took no part in the fit, is off by {miss:.1f} pixels."
    )
    return None, surface, f"{_described(surface)}\n{error_line}\nLight lines up on the surface, and not above it."


def _report(fit: ProjectorFit) -> str:
    """Returns the lines that tell the user what Gray codes have found."""
    lines = [
        f"Read {fit.point_count} points in {fit.coverage:.0%} of the picture. "
        f"The fit misses them by a median {fit.error:.1f} pixels."
    ]
    if fit.surface is not None:
        lines.append(_described(fit.surface))
    if fit.projector is None:
        lines.append(
            f"{fit.why_no_projector} So light lines up on the surface alone. "
            "To light people too, put some large boxes well before it, remove the camera line, and calibrate again."
        )
    else:
        lens, (x, y, z, *_) = fit.projector.lens, fit.projector.pose
        lines.append(
            f"The projector is at {x:.2f}, {y:.2f}, {z:.2f} m, with a throw ratio of {lens.fx / lens.width:.2f}. "
            f"A third of the way toward it, the fit is uncertain by {fit.nearer_error:.1f} pixels."
        )
    return "\n".join(lines)


def _described(surface: Surface) -> str:
    """Returns a sentence that gives the lit surface's size."""
    return f"The picture covers {surface.size[0]:.2f} by {surface.size[1]:.2f} m."
