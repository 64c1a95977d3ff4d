"""Decides which source a show has on screen: its own, the one that it is opening, or the idle take."""

import logging
from contextlib import ExitStack

from kinectviz.drivers.registry import names_a_camera
from kinectviz.model.clock import now_ns, to_ns
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.people import people_count
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.now_playing import NowPlaying
from kinectviz.show.source_loader import SourceLoader
from kinectviz.sources.opening import open_pipeline, pipeline_of
from kinectviz.sources.pipeline import Pipeline

log = logging.getLogger(__name__)


class IdleTake:
    """The recording that `--idle-take` names, which plays in place of the source while nobody is in view."""

    def __init__(self, options: ViewerOptions, tracking: TrackingOptions) -> None:
        self.playing: NowPlaying | None = None
        self._options = options
        self._tracking = tracking
        self._name: str | None = None

    def follow_options(self) -> None:
        """Opens the recording that the `idle_take` option names, paused, in place of the old one, if that option
        has changed.
        """
        if self._options.idle_take == self._name:
            return
        self._name = self._options.idle_take
        self.close()
        if self._name is not None:
            named = open_pipeline(self._name, tracking=self._tracking)
            if not named.has_random_access:
                raise KinectVizError(f"--idle-take must be a file, a folder or 'demo', not {named.name}.")
            self.playing = NowPlaying(pipeline_of(named.stored().take, tracking=self._tracking))
            self.play(False)
            self.playing.pipeline.start()

    def in_place_of(self, source: NowPlaying) -> NowPlaying | None:
        """Returns the recording to display in place of `source`, once nobody has been seen for `--idle-after`
        seconds.

        Otherwise it returns None.
        """
        is_deserted = now_ns() - source.somebody_seen_ns > to_ns(self._options.idle_after)
        has_somebody = source.frames is not None and people_count(source.frames) > 0
        return self.playing if is_deserted and not has_somebody else None

    def play(self, is_shown: bool) -> None:
        """Plays the idle recording if it is on screen (`is_shown`), and pauses it otherwise."""
        if self.playing is not None:
            self.playing.transport.paused = not is_shown

    def close(self) -> None:
        old, self.playing = self.playing, None
        if old is not None:
            old.pipeline.close()


class SourceSwitcher:
    """Owns a running show's sources: the current one, the recording that plays while nobody is in view, and the
    next source while that opens.
    """

    def __init__(self, pipeline: Pipeline, options: ViewerOptions, is_real_time: bool) -> None:
        self.source = NowPlaying(pipeline, is_real_time)
        """The show's own source, which is recorded and sent over OSC."""
        self.shown = self.source
        """What is on screen: `source`, or the idle take."""
        self.idle = IdleTake(options, pipeline.tracking)
        self.opening: SourceLoader | None = None
        self._options = options
        self._tracking = pipeline.tracking
        self._speed = options.speed

    def start(self) -> None:
        """Starts the source. A replay stays paused until the show has its first frame set.

        The show then gets its depth range and floor from the same frame set as `kinectviz render` does.
        """
        self.source.transport.speed = self._options.speed
        self.source.transport.paused = True
        self.source.pipeline.start()

    def update(self, timeout: float) -> bool:
        """Fetches new frames, waiting up to `timeout` seconds.

        Returns whether the screen has just switched between the source and the idle take, which plays while nobody
        is in view.
        """
        source = self.source
        was_held = source.frames is None
        for playing in filter(None, (source, self.idle.playing)):
            playing.update(timeout if playing is self.shown else 0.0)
        if was_held:
            source.transport.paused = source.frames is None
        with reported():
            self.idle.follow_options()
        if self._options.speed != self._speed:
            source.transport.speed = self._speed = self._options.speed
        before, self.shown = self.shown, self.idle.in_place_of(source) or source
        if self.shown is not before:
            self.idle.play(self.shown is not source)
        return self.shown is not before

    def open(self, name: str, options: SourceOptions | None = None) -> None:
        """Begins to open another source. The old source plays on until `take_opened` returns the new one."""
        self.cancel_opening()
        pipeline = self.source.pipeline
        if name == pipeline.name and names_a_camera(name) and not pipeline.feed.is_over:
            log.info("%s is open already.", name)  # a sensor serves one reader, and heals by itself
        else:
            self.opening = SourceLoader(name, options or SourceOptions(), self._tracking)

    def cancel_opening(self) -> None:
        opening, self.opening = self.opening, None
        if opening is not None:
            opening.cancel()

    def take_opened(self) -> Pipeline | None:
        """Returns the source that has just finished opening, if any. Raises what kept it from opening."""
        if self.opening is None or not self.opening.result.done():
            return None
        opening, self.opening = self.opening, None
        return opening.result.result()

    def switch_to(self, pipeline: Pipeline) -> None:
        """Makes a pipeline the show's source, and shows it. The caller closes the old one."""
        pipeline.detach(self.source.scene_clock)  # a sensor that was opened anew has taken over the old sinks
        self.source = self.shown = NowPlaying(pipeline)
        self.idle.play(False)

    def close(self) -> None:
        with ExitStack() as parts:
            parts.callback(self.source.pipeline.close)
            parts.callback(self.idle.close)
            self.cancel_opening()
