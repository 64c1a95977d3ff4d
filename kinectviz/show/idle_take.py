"""The take that plays while nobody is in view."""

from kinectviz.model.clock import now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.now_playing import NowPlaying
from kinectviz.sources.wiring import Pipeline, open_pipeline


class IdleTake:
    def __init__(self, options: ViewerOptions, tracking: TrackingOptions) -> None:
        self.playing: NowPlaying | None = None
        self._options, self._tracking = options, tracking
        self._name: str | None = None

    def follow_options(self) -> None:
        """Opens the one that they name, paused, if that is another one."""
        if self._options.idle_take == self._name:
            return
        self._name = self._options.idle_take
        self.close()
        if self._name is not None:
            named = open_pipeline(self._name, tracking=self._tracking)
            if named.index is None:
                raise KinectVizError(f"--idle-take must be a file, a folder or 'demo', not {named.name}.")
            self.playing = NowPlaying(Pipeline(named.index.take, tracking=self._tracking))
            self.play(False)
            self.playing.pipeline.start()

    def in_place_of(self, source: NowPlaying) -> NowPlaying | None:
        """Itself, once the source has long shown nobody."""
        is_lonely = now_ns() - source.somebody_seen_ns > to_ns(self._options.idle_after)
        has_player = source.frames is not None and bool(source.frames.players)
        return self.playing if is_lonely and not has_player else None

    def play(self, is_shown: bool) -> None:
        if self.playing and self.playing.playback:
            self.playing.playback.paused = not is_shown

    def close(self) -> None:
        old, self.playing = self.playing, None
        if old is not None:
            old.pipeline.close()
