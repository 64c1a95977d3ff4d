"""Provides `kinectviz.view`, which opens the viewer and closes all its parts however it ends."""

import logging
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Unpack

from kinectviz.model.arguments import ViewArguments
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.wording import remembering_origins
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.files import GROUPS, gather, is_settings_file, with_needed_streams
from kinectviz.settings.kinds import Number
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.loop import ShowLoop
from kinectviz.show.script import OnFrame
from kinectviz.show.show import Show
from kinectviz.sources.opening import open_pipeline, pipeline_of
from kinectviz.sources.paced_sets import IteratedSets
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.skeletons.choice import open_with_skeletons
from kinectviz.sources.source import Source, replay_of
from kinectviz.util.interrupts import stop_requests
from kinectviz.viewer.asking import Asker
from kinectviz.viewer.notices import Notices
from kinectviz.viewer.viewer import Viewer
from kinectviz.viewer.window import Window

log = logging.getLogger(__name__)

Viewable = str | os.PathLike[str] | FrameSet | Iterable[FrameSet]

_SWITCH_INTERVAL = 0.0003
"""A picture lets go of the GIL at every draw call. At Python's usual 5 ms, waiting to get it back adds up."""


@remembering_origins()
def view(
    sets: Viewable,
    *,
    config: str | os.PathLike[str] | None = None,
    seconds: float | None = None,
    on_frame: OnFrame | None = None,
    **settings: Unpack[ViewArguments],
) -> None:
    """Opens the viewer on `sets`, which is a source, a source's name, or any iterable of frame sets. It returns
    when the window is closed, or after `seconds`.

    The keyword settings are the viewer's flags, as in `effect="sparks"`, and override those in a `config` file. An
    iterable is read on another thread, no faster than its timestamps say, and its last frame set stays in view. A
    source that is passed in is left open. `on_frame(show, frames)` is called before each frame set is drawn.
    """
    seconds = None if seconds is None else Number(0, MAX_SECONDS).checked(seconds, "seconds")
    asker = Asker(sets, config, settings, seconds)
    values = asker.run(lambda: gather(config, settings, *GROUPS, source=sets))
    if values.get("kiosk"):
        log.warning("From Python, kiosk only ignores input. `kinectviz --kiosk` also restarts after a fault.")
    with ExitStack() as parts:
        path = None if config is None else Path(config)
        asker.run(lambda: parts.enter_context(open_viewer(sets, values, path, on_frame))).run(seconds)


@contextmanager
def open_viewer(
    sets: Viewable, values: Mapping[str, Any], config: Path | None = None, on_frame: OnFrame | None = None
) -> Iterator[Viewer | ShowLoop]:
    """A context manager that opens the source and a window with the settings in `values`, and yields the `Viewer`.
    If the `window` setting is false, it yields a `ShowLoop`, which works without a window. Call `run` on either.
    """
    options = ShowOptions.of(values)
    values = {"fullscreen": True, **values} if options.kiosk else values
    config = Path(str(sets)) if config is None and is_settings_file(sets) else config
    with ExitStack() as parts:
        parts.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_INTERVAL)
        notices, library_log = Notices(), logging.getLogger("kinectviz")
        library_log.addHandler(notices)
        parts.callback(library_log.removeHandler, notices)
        if not library_log.isEnabledFor(logging.INFO):  # the window shows notes, whatever the program logs
            parts.callback(library_log.setLevel, library_log.level)
            library_log.setLevel(logging.INFO)
        show = parts.enter_context(closing(Show(pipeline_for(sets, values), values, config)))
        if options.window:
            window = parts.enter_context(closing(Window("kinectviz", show.settings.size, show.options)))
            ctx = window.ctx
        else:
            parts.callback(release_headless, ctx := headless_context())
        parts.callback((gpu := Gpu(ctx)).release)
        show.attach(gpu)
        loop = parts.enter_context(closing(ShowLoop(show, on_frame)))
        viewer = parts.enter_context(closing(Viewer(loop, window, notices))) if options.window else loop
        # An exception raised inside one of the window system's callbacks would be lost.
        with stop_requests(viewer.quit) as requests:
            yield viewer
        if signal.SIGINT in requests:
            raise KeyboardInterrupt


def pipeline_for(sets: Viewable, values: Mapping[str, Any]) -> Pipeline:
    """Returns a pipeline for anything that `view` accepts. Closing it leaves a caller's own source open."""
    if isinstance(sets, str | os.PathLike):
        return open_pipeline(sets, SourceOptions.of(with_needed_streams(dict(values))), TrackingOptions.of(values))
    options, tracking = SourceOptions.of(values), TrackingOptions.of(values)
    estimates = options.skeletons == "model"
    if unused := [name for name in options.given() if not (estimates and name in ("skeletons", "pose_model"))]:
        log.warning("%s can apply only to a source that is given by its name.", " and ".join(unused))
    if not estimates and isinstance(sets, Source) and (pipeline := replay_of(sets, tracking)):
        return pipeline
    own = IteratedSets(_iterable_of(sets))
    if estimates:
        options = SourceOptions(skeletons="model", pose_model=options.pose_model)
        return pipeline_of(open_with_skeletons(lambda _: own, options), options, tracking)
    return pipeline_of(own, tracking=tracking)


def _iterable_of(sets: object) -> Iterable[FrameSet]:
    if isinstance(sets, FrameSet):
        return [sets]
    if isinstance(sets, Iterable):
        return sets
    hint = " Call it, and pass what it returns." if callable(sets) else ""
    raise KinectVizError(f"The viewer shows a source, its name or an iterable of FrameSet, not {sets!r}.{hint}")
