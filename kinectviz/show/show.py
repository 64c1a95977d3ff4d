"""A show: a source in real time, its settings, and the picture that they make off screen. It needs no window."""

import logging
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinectviz.drivers.registry import DEMO, names_a_camera, names_a_device
from kinectviz.formats.users_text import new_take_path
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.frames import Stream
from kinectviz.render.camera import Camera
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.settings.declared import SettingsGroup, flag_name
from kinectviz.settings.drawing import RenderSettings, has_something_for, shows_infrared
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.demo_look import DemoLook
from kinectviz.show.early_upload import EarlyUpload
from kinectviz.show.effect_choice import EffectChoice
from kinectviz.show.idle_take import IdleTake
from kinectviz.show.now_playing import NowPlaying
from kinectviz.show.osc_out import OscOut
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.source_loader import SourceLoader
from kinectviz.show.unattended import UnattendedRecording
from kinectviz.sources.wiring import Pipeline
from kinectviz.util.output_paths import unused_path

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

OUTPUT_FOLDER = Path("recordings")

_ANIMATION_INTERVAL = {False: 1 / 250, True: 1 / 15}
"""Between pictures of one frame set, by whether GL is in software. With vsync, the display sets the pace."""
_ONLY_AT_THE_START = {"window", "kiosk", "record", "sensors", *SourceOptions.declarations()}


class Show:
    compositor: Compositor

    def __init__(self, pipeline: Pipeline, values: Mapping[str, Any], config: Path | None = None) -> None:
        """Starts a device at once, so that it warms up while a window opens. Then `attach` a GPU."""
        self.settings, self.options = RenderSettings.of(values), ViewerOptions.of(values)
        self.source_options, self.tracking = SourceOptions.of(values), pipeline.tracking
        self.osc_options, self.effects = OscOptions.of(values), EffectChoice(self.settings)
        self.patch_options = ShowOptions.of(values)
        self.config = config or unused_path(Path(), "kinectviz", ".toml")
        """The only settings file that saving may replace."""
        self.config_revision = 0
        """Grows whenever the show itself saves or loads that file."""
        self.source = self.shown = NowPlaying(pipeline)
        self.idle, self.osc = IdleTake(self.options, self.tracking), OscOut(self.osc_options, pipeline)
        self.recording: RecordJob | None = None
        is_unattended = self.patch_options.kiosk and self.patch_options.record
        self._unattended = UnattendedRecording(self._next_take, self._record) if is_unattended else None
        self.opening: SourceLoader | None = None
        self._demo_look = DemoLook(self.settings)
        self._speed = self.options.speed
        self._drawn: object = None
        self._drawn_from: object = None
        self._drawn_at = 0.0
        try:
            self.director = SceneMixer(self.settings, self.tracking, values)
            self.director.streams = lambda: self.shown.pipeline.streams
            self.idle.follow_options()
            self.osc.connect(self.osc_options.osc)
            self._begin()
            if self._unattended is not None:
                self._unattended.begin_if_due()
            elif self.patch_options.record:
                self.toggle_recording()
        except BaseException:
            self.close()
            raise
        self._good_settings = self.settings.given()

    @property
    def pipeline(self) -> Pipeline:
        return self.source.pipeline

    @property
    def camera(self) -> Camera:
        return self.compositor.camera

    @property
    def groups(self) -> tuple[SettingsGroup, ...]:
        return (
            self.settings,
            self.source_options,
            self.tracking,
            self.options,
            self.osc_options,
            self.director.cues,
            self.patch_options,
        )

    @property
    def shows_cloud(self) -> bool:
        return any(pane.view == "cloud" for pane in self.compositor.panes)

    @property
    def is_animated(self) -> bool:
        """Whether the picture changes between sets."""
        moves = self.compositor.layers.is_running or bool(self.settings.orbit)
        return moves and not self.shown.is_paused and self.shown.frames is not None

    def attach(self, gpu: Gpu) -> None:
        self.compositor = Compositor(gpu, RenderSettings(**self.settings.given()), is_interactive=True)
        self.director.attach(self.compositor)
        self._early_upload = EarlyUpload(self.compositor)
        self.animation_interval = _ANIMATION_INTERVAL[gpu.info.is_software]

    def values(self) -> dict[str, Any]:
        """All that has been chosen, apart from what the scene lays over it."""
        scenes = self.director.scenes
        others = (self.source_options, self.options, self.osc_options, self.patch_options)
        return (
            {name: value for group in others for name, value in group.given().items()}
            | scenes.beneath()
            | {"scenes": scenes.table}
        )

    def take_on(self, values: Mapping[str, Any], changed: Collection[str]) -> None:
        """Fades to these values, which `check_piece` has passed."""
        scenes, address = self.director.scenes, values.get("osc")
        scenes.table = dict(values.get("scenes", {}))
        wanted = (values.get("scene") if "scene" in changed else scenes.current, *scenes.table, None)
        self._demo_look.leave(changed)
        self.director.go(
            next(name for name in wanted if name in scenes.table or not (name or scenes.table)),
            scenes.own_part(values),
        )
        for group in (self.options, self.osc_options, self.patch_options):
            for name in group.declarations().keys() & set(changed) - _ONLY_AT_THE_START:
                if name in values:
                    setattr(group, name, values[name])
                else:
                    group.forget(name)
        if self.osc_options.declarations().keys() & set(changed):
            with reported():
                self.osc.connect(address)
        if "source" in changed and "source" in values:
            self.open_named_by(self.config, values)
        elif late := sorted(_ONLY_AT_THE_START & set(changed)):
            log.info("The change to %s applies at the next start.", " and ".join(map(flag_name, late)))

    def update(self, timeout: float) -> None:
        """Take in new frames, waiting this long for them."""
        was_held = self.source.frames is None
        for playing in filter(None, (self.source, self.idle.playing)):
            playing.update(timeout if playing is self.shown else 0.0)
        if was_held and self.source.playback is not None:
            self.source.playback.paused = self.source.frames is None
        self._follow_options()
        if (wanted := self.idle.in_place_of(self.source) or self.source) is not self.shown:
            self._put_on(wanted)
        if self.recording and self.recording.has_finished():
            self._finish_recording()
        if self._unattended is not None and self.recording is not None:
            self._unattended.note_frames(self.recording)
        elif self._unattended is not None and not self.pipeline.feed.is_over:
            self._unattended.begin_if_due()
        if self.opening and self.opening.result.done():
            opening, self.opening = self.opening, None
            with reported():
                self._switch_to(opening.result.result())
        if shows_infrared(self.settings) and self._can_add_infrared():
            self.pipeline.add(Stream.INFRARED)  # a sensor gives it only on request
            self.source = self.shown = NowPlaying(self.pipeline)
            self.idle.play(False)

    def advance(self) -> None:
        """Moves scenes, fades and following on to now. An idle take's people are not there, and call no scene."""
        source, events = self.source, self.source.take_events()
        if source.frames is not None and self.shown.frames is not None:
            self.director.advance(self.shown.frames, len(source.frames.players), events, now_ns() / SECOND)

    def refresh(self, size: Size, at_once: bool = False) -> bool:
        """Draws if the picture would differ, and says whether. Unless `at_once`, changes between sets are paced."""
        now, has_reloaded = time.perf_counter(), self.compositor.layers.follow_files(self.compositor.settings)
        has_changed = (self.director.state, self.camera.pose) != self._drawn_from
        is_time = now - self._drawn_at >= self.animation_interval
        is_due = (has_changed and at_once) or (is_time and (has_changed or self.is_animated))
        if not (has_reloaded or is_due or (self.shown.frames, size) != self._drawn):
            return False
        self.draw(size)
        self._drawn, self._drawn_from = (self.shown.frames, size), (self.director.state, self.camera.pose)
        self._drawn_at = now
        return True

    def draw(self, size: Size) -> None:
        """Settings that turn out not to work are taken back."""
        if (frames := self.shown.frames) is None:
            return
        compositor = self.compositor
        self._early_upload.listen_to(self.shown.pipeline)
        compositor.finishing.offers_legend = not self.patch_options.send
        time_ns = self.shown.effect_time_ns(between_sets=not compositor.gpu.info.is_software)
        draw = partial(compositor.draw, frames, time_ns, size)
        try:
            self.director.draw(draw)
        except KinectVizError as error:
            if self.settings.given() == self._good_settings:
                raise
            log.warning("%s", error)
            self.settings.restore(self._good_settings)
            self.director.draw(draw)
        self._good_settings = self.settings.given()
        self.osc.see_picture(compositor, size)

    def open(self, name: str | None, options: SourceOptions | None = None) -> None:
        """The old source plays on until the new one is ready. None only calls off what is being opened."""
        if self.opening is not None:
            self.opening.cancel()
        self.opening = None
        if name == self.pipeline.name and names_a_camera(name) and not self.pipeline.feed.is_over:
            log.info("%s is open already.", name)  # a sensor serves one reader, and heals by itself
        elif name is not None:
            self.opening = SourceLoader(name, options or SourceOptions(), self.tracking)

    def open_named_by(self, path: Path, values: Mapping[str, Any]) -> None:
        """What a settings file names, unless that is playing."""
        named = values.get("source", "")
        if not names_a_device(named) or named != self.pipeline.name:
            self.open(str(path), SourceOptions.of(values))

    def can_show(self, view: str) -> bool:
        return has_something_for(view, self.pipeline.streams) or (view == "infrared" and self._can_add_infrared())

    def toggle_recording(self) -> None:
        if self.recording is None:
            self._record(self._next_take())
        else:
            self.recording.stop()

    def close(self) -> None:
        with ExitStack() as parts:
            parts.callback(self.pipeline.close)
            parts.callback(self.idle.close)
            parts.callback(self.open, None)
            self._finish_recording()

    def _follow_options(self) -> None:
        with reported():
            self.idle.follow_options()
        if self.options.speed != self._speed:
            self._speed = self.options.speed
            if self.source.playback is not None:
                self.source.playback.speed = self._speed

    def _put_on(self, playing: NowPlaying) -> None:
        self.shown = playing
        self.idle.play(playing is self.idle.playing)
        self.compositor.forget_scene()

    def _switch_to(self, pipeline: Pipeline) -> None:
        self._finish_recording()
        old, self.source_options, self.source = self.pipeline, pipeline.options, NowPlaying(pipeline)
        self.osc.move_to(pipeline)
        self.camera.go_to(self.settings.camera)
        self._put_on(self.source)
        self._begin()
        old.close()
        if self._unattended is not None:
            self._unattended.begin_again()

    def _begin(self) -> None:
        settings, playback = self.settings, self.source.playback
        if settings.is_given("view") and not self.can_show(settings.view):
            log.info("%s has nothing for the %s view.", self.source.name, settings.view)
            settings.forget("view")
        if advice := self.source.skeleton_advice:
            log.info("%s", advice)
        self._demo_look.take_back()
        if self.pipeline.name == DEMO and not self.director.scenes.table:
            self._demo_look.lend()
        if playback is not None:
            # Held until its first set is taken, so that the start is seen, and is framed as `render` frames it.
            playback.speed, playback.paused = self.options.speed, True
        self.pipeline.start()

    def _next_take(self) -> Path:
        metadata = {**self.pipeline.provider.provenance.metadata, **self.options.meta}
        return new_take_path(OUTPUT_FOLDER, self.options.take_name, metadata)

    def _record(self, path: Path) -> "RecordJob":
        from kinectviz.recording.jobs import start_recording  # which loads MCAP

        self.recording = start_recording(self.pipeline, path, as_played=True, metadata=self.options.meta)
        return self.recording

    def _finish_recording(self) -> None:
        job, self.recording = self.recording, None
        if job is None:
            return
        has_ended_itself = job.has_finished()
        self.pipeline.detach(job)
        try:
            job.close()
            if job.writer is None:
                raise KinectVizError("No frame came, so nothing was recorded.")
        except KinectVizError as error:
            if self._unattended is not None and has_ended_itself:
                self._unattended.note_failure(job, error)
            else:
                log.warning("%s", error)
        else:
            log.info("Saved %s: %s.", job.path, job.summary)

    def _can_add_infrared(self) -> bool:
        return self.recording is None and self.pipeline.can_add(Stream.INFRARED)
