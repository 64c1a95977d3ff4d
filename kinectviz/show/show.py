"""Joins the parts of a show: a source, its settings, and the rendered picture that they make."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinectviz.drivers.registry import DEMO
from kinectviz.model.errors import reported
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.recording.annotations import Annotations
from kinectviz.render.camera import Camera
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.settings.config import SHOW_TABLES
from kinectviz.settings.drawing import DEMO_LOOK, has_something_for, shows_infrared
from kinectviz.settings.looks import OPENING_LOOK, opening_settings
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.show.effect_choice import EffectChoice
from kinectviz.show.history import History, NotesEdit, Snapshot
from kinectviz.show.now_playing import NowPlaying
from kinectviz.show.osc_out import OscOut
from kinectviz.show.recorder import ShowRecorder
from kinectviz.show.rigging import RigCalibration
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.source_loader import SourceLoader
from kinectviz.show.switcher import IdleTake, SourceSwitcher
from kinectviz.show.triggers.outlets import Outlets
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.sink import Sink
from kinectviz.util.output_paths import unused_path

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

_ANIMATION_INTERVAL = 1 / 250
"""The shortest time between two pictures of one frame set. With vsync, the display sets the pace."""
_SOFTWARE_ANIMATION_INTERVAL = 1 / 15
_OF_THE_WINDOW = ("fullscreen", "panel", "panel_window")
"""Changing these settings is a way of looking at a show, and so is no step to undo."""


class Show:
    """A source, its settings and their picture, which is drawn off screen. A `ShowLoop` runs it.

    `sources` plays and switches sources, `mixer` resolves the settings and draws, and `recorder` records the
    source. Only the thread that draws may use a show.
    """

    def __init__(
        self, pipeline: Pipeline, values: Mapping[str, Any], config: Path | None = None, is_real_time: bool = True
    ) -> None:
        """Starts the source at once, so that a camera warms up while a window opens. Then `attach` a GPU.

        A show without `is_real_time` is for rendering to a file. It starts no source, records and sends nothing,
        and raises KinectVizError for settings that cannot be drawn, where a real-time show warns and goes on.
        """
        self.is_real_time = is_real_time
        self.own_config = config
        """The only settings file that saving may replace, or None until one is saved or loaded."""
        self.config_revision = 0
        """A count that grows whenever the show itself saves or loads that file."""
        self.file_values: Mapping[str, Any] | None = None
        """That file's values by name, without any edits to it that are not in force. None until it is read."""
        self.file_tables = {heading: values.get(heading, {}) for heading in SHOW_TABLES}
        """The scenes, triggers, regions and zones as they last came from that file, or went into it."""
        self.calibration: RigCalibration | None = None
        """The calibration of the rig, while one runs."""
        self._drawn: tuple[FrameSet | None, Size] | None = None
        self._drawn_from: object = None
        self._drawn_at = 0.0
        self._has_opening_look = False
        with ExitStack() as unless_ready:
            unless_ready.callback(pipeline.close)
            self.source_options = SourceOptions.of(values)
            self.mixer = SceneMixer(values, self._streams_to_show, pipeline.tracking, is_real_time)
            unless_ready.pop_all()
        self.stack = stack = self.mixer.stack
        self.settings = stack.settings
        self.tracking = stack.tracking
        self.cues = stack.cues
        self.options = stack.options
        self.osc_options = stack.osc_options
        self.show_options = stack.show_options
        self.effects = EffectChoice(stack)
        self.sources = SourceSwitcher(pipeline, self.options, is_real_time)
        self.osc = OscOut(pipeline)
        self.outlets = Outlets(is_real_time)
        is_unattended = self.show_options.kiosk and self.show_options.record
        self.recorder = ShowRecorder(pipeline, self.options, is_unattended)
        self.history = History(self.snapshot)
        if not is_real_time:
            return
        self.mixer.cue_sheet.board.may_fire = self.outlets.has_room_for
        try:
            self.idle.follow_options()
            self.osc.connect(self.osc_options)
            with self.history.unattended():
                self._adapt_to_source()
            if self.show_options.record:
                self.recorder.start()  # first, so that the take has the source's first sets
            self.sources.start()
        except BaseException:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"<Show of {self.source.name}>"

    @property
    def config(self) -> Path:
        """The path that saving writes to: the show's own settings file, or else a name that no file has."""
        return self.own_config or unused_path(Path(), "kinectviz", ".toml")

    @property
    def source(self) -> NowPlaying:
        """The show's own source, even while the idle take (played when nobody is in view) is on screen instead."""
        return self.sources.source

    @property
    def shown(self) -> NowPlaying:
        """The source on screen: the show's own, or the recording that plays while nobody is in view."""
        return self.sources.shown

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline of the main source, even while the idle recording (played when nobody is in view) is on
        screen.
        """
        return self.source.pipeline

    @property
    def idle(self) -> IdleTake:
        return self.sources.idle

    @property
    def opening(self) -> SourceLoader | None:
        """The loader of the next source, while one is being opened."""
        return self.sources.opening

    @property
    def recording(self) -> "RecordJob | None":
        """The job that is recording the source to a file, or None."""
        return self.recorder.job

    @property
    def compositor(self) -> Compositor:
        return self.mixer.compositor

    @property
    def camera(self) -> Camera:
        """The virtual camera of the cloud view."""
        return self.compositor.camera

    @property
    def shows_cloud(self) -> bool:
        """Whether the last rendered image includes the 3D point cloud view."""
        return any(pane.view == "cloud" for pane in self.compositor.panes)

    @property
    def is_animated(self) -> bool:
        """Whether a running effect or an orbiting camera changes the rendered picture even when no new frame set
        comes.
        """
        moves = self.compositor.layers.is_running or bool(self.settings.orbit)
        return moves and not self.shown.is_paused and self.shown.frames is not None

    @property
    def owes_triggers_a_picture(self) -> bool:
        """Whether triggers need a picture now, even if nobody looks: for a photo, or of a new frame set."""
        is_new = self._drawn is None or self._drawn[0] is not self.shown.frames
        return self.outlets.booth.wants_photo or (is_new and self.mixer.cue_sheet.needs_pictures)

    def attach(self, gpu: Gpu) -> None:
        """Gives the show the GPU to draw on."""
        self.mixer.attach(gpu)
        self._early_upload = _EarlyUpload(self.compositor)
        self.animation_interval = _SOFTWARE_ANIMATION_INTERVAL if gpu.info.is_software else _ANIMATION_INTERVAL

    def use_opening_look(self) -> None:
        """Shows this source and later ones in the opening look, beneath all that the user chooses."""
        self._has_opening_look = True
        with self.history.unattended():
            self.stack.set_demo_layer(opening_settings(self.pipeline.streams))

    def values(self) -> dict[str, Any]:
        """Returns the explicitly chosen settings by name, source options included, without the current scene's
        overrides.
        """
        return self.source_options.given() | self.stack.beneath_scene()

    def piece_values(self) -> dict[str, Any]:
        """Returns `values`, together with the scenes, triggers, regions and zones under their headings."""
        return {**self.values(), "scenes": self.mixer.scenes.table, **self.mixer.cue_sheet.tables}

    def window_values(self) -> dict[str, Any]:
        """Returns the chosen settings that a `snapshot` leaves out, such as `fullscreen`, by name."""
        return {name: value for name, value in self.stack.beneath_scene().items() if name in _OF_THE_WINDOW}

    def snapshot(self) -> Snapshot:
        """Returns all that the operator can change and undo, other than a take's markers and metadata."""
        values = {name: value for name, value in self.piece_values().items() if name not in _OF_THE_WINDOW}
        scene, poses = self.mixer.scenes.current, dict(self.pipeline.provenance.sensors)
        return Snapshot(values, scene, self.stack.scene_edit_layer, poses, self.pipeline.name)

    @contextmanager
    def moving_camera(self, goes_on: bool = False) -> Iterator[Camera]:
        """Yields the camera, and makes its move a step to undo. With `goes_on`, it joins the move before."""
        before = self.camera.as_setting()
        yield self.camera
        if self.history.is_attended and (after := self.camera.as_setting()) != before:
            self.history.record_camera(before, after, goes_on)
            self.edit_scenes_camera()

    def edit_scenes_camera(self) -> None:
        """Makes the camera's place an edit to the current scene, if that scene has a camera of its own.

        The next scene then brings its own camera, even if the two scenes had the same one.
        """
        scene, place = self.mixer.scenes.values_of(self.mixer.scenes.current), self.camera.as_setting()
        if "camera" in scene:
            edits = {name: value for name, value in self.stack.scene_edit_layer.items() if name != "camera"}
            if place != scene["camera"]:
                edits["camera"] = place
            with self.history.unattended():  # the move is a step already
                self.stack.restore(self.stack.beneath_scene(), scene, edits)

    def annotations(self) -> Annotations:
        """Returns the markers and metadata of the recording that is being made, or else of the one that plays."""
        return Annotations(self.pipeline, self.recording, lambda *edit: self.history.record_notes(NotesEdit(*edit)))

    def can_show(self, view: str) -> bool:
        """Returns whether the source has a stream that this view can display.

        For the infrared view, it is enough that the camera could be reopened with that stream.
        """
        return has_something_for(view, self.pipeline.streams) or (view == "infrared" and self._can_add_infrared())

    def update(self, timeout: float) -> None:
        """Fetches new frames, waiting up to `timeout` seconds, and acts on any background work that has finished.

        That work is a recording, a rig's calibration, or the opening of another source.
        """
        self.mixer.accept_assignments()
        if self.sources.update(timeout):
            self.compositor.forget_source()
        self.recorder.update()
        if self.calibration is not None and self.calibration.result.done():
            calibration, self.calibration = self.calibration, None
            with reported(), self.history.unattended(False):  # the operator asked for it
                calibration.apply(self.sources)
        with reported():
            if (opened := self.sources.take_opened()) is not None:
                self._switch_to(opened)
        if shows_infrared(self.settings) and self._can_add_infrared():
            reopened = self.pipeline.reopened_with(Stream.INFRARED)  # a sensor gives it only on request
            self.recorder.move_to(reopened)
            self.osc.move_to(reopened)
            self.sources.switch_to(reopened)

    def advance(self, run: Callable[..., object]) -> None:
        """Advances scenes, triggers, fades and `follow` rules to the source's time. `run` runs a command by name.

        Only the show's own source fires scenes and triggers, and not the idle take that plays while nobody is in
        view.
        """
        if any(trigger.sound for trigger in self.mixer.cue_sheet.board.table.values()):
            self.outlets.prepare_speaker()
        self.outlets.update(self.source.scene_clock.seconds)
        if self.source.frames is not None:
            self._ask_for_people(self.source.frames)
            self.mixer.cue_sheet.ask_for_fingers(self.source.frames)
        if self.shown.frames is not None:
            self.source.scene_clock.advance(self.mixer, self.shown.frames, run)

    def refresh(self, size: Size, at_once: bool = False) -> bool:
        """Renders at `size` if the rendered picture would differ from the last one, and returns whether it did.

        Changes between two frame sets wait for `animation_interval`, unless `at_once` is set.
        """
        now = time.perf_counter()
        has_reloaded = self.compositor.layers.follow_files(self.compositor.settings)
        has_changed = (self.mixer.state, self.camera.pose) != self._drawn_from
        is_time = now - self._drawn_at >= self.animation_interval
        is_due = (has_changed and at_once) or (is_time and (has_changed or self.is_animated))
        is_due |= self.outlets.booth.wants_photo
        if not (has_reloaded or is_due or (self.shown.frames, size) != self._drawn):
            return False
        self.draw(size)
        self._drawn = self.shown.frames, size
        self._drawn_from = self.mixer.state, self.camera.pose
        self._drawn_at = now
        return True

    def draw(self, size: Size) -> None:
        """Draws the newest frame set, if there is one."""
        if (frames := self.shown.frames) is None:
            return
        compositor = self.compositor
        if self.is_real_time:
            self._early_upload.listen_to(self.shown.pipeline)
            compositor.finishing.offers_legend = not self.show_options.send
        time_ns = self.shown.effect_time_ns(between_sets=not compositor.gpu.info.is_software)
        booth = self.outlets.booth
        self.mixer.draw(partial(compositor.draw, frames, time_ns, size, may_hurry=not booth.wants_photo))
        with reported():
            read = partial(self.mixer.prompt_pass.read_upright, compositor.settings)
            booth.see(self.source.scene_clock.seconds, compositor.finishing.upright_size, read)
        self.mixer.draw_prompts()
        self.osc.see_picture(compositor, size)

    def send_osc(self, address: str | None) -> None:
        """Sends bodies and events to this address from now on. None, or a bad address, stops the sending."""
        self.stack.change({"osc": None})
        self.osc.connect(OscOptions(**self.osc_options.given(), osc=address))
        self.stack.change({"osc": address})

    def close(self) -> None:
        """Finishes any recording, photo or clip that is being made, and closes the sources."""
        with ExitStack() as parts:
            parts.callback(self.sources.close)
            parts.callback(self.outlets.close)
            self.recorder.finish()

    def _ask_for_people(self, frames: FrameSet) -> None:
        """Makes a source without skeletons look for blobs, if a scene, a trigger or the idle take needs people."""
        streams, listened = self.pipeline.streams, self.mixer.cue_sheet.listened
        has_skeletons = Stream.BODIES in streams and not self.source.skeleton_advice
        counts_people = self.options.idle_take is not None or any(each.crowds or each.zones for each in listened)
        if counts_people and Stream.DEPTH in streams and not has_skeletons:
            frames.demand.note_read("blobs")

    def _switch_to(self, pipeline: Pipeline) -> None:
        old = self.pipeline
        self.recorder.move_to(pipeline)
        self.osc.move_to(pipeline)
        self.sources.switch_to(pipeline)
        self.source.scene_clock.begin_anew()
        self.source_options = pipeline.options
        self.camera.go_to(self.settings.camera)
        self.compositor.forget_source()
        with reported():
            self._adapt_to_source()
        self.sources.start()
        old.close()

    def _adapt_to_source(self) -> None:
        """Resets the view if the source has no stream for it, and renews the opening look or the demo's default
        effect, if nothing else is chosen.
        """
        view = self.settings.view
        if self.settings.is_given("view") and not self.can_show(view):
            log.info("%s has nothing for the %s view.", self.source.name, view)
            self.stack.change({"view": None})
        if advice := self.source.skeleton_advice:
            log.info("%s", advice)
        if self._has_opening_look and self.settings.look == OPENING_LOOK:
            self.stack.set_demo_layer(opening_settings(self.pipeline.streams))
        else:
            is_plain_demo = self.pipeline.name == DEMO and not self.mixer.cue_sheet.listened
            self.stack.set_demo_layer(DEMO_LOOK if is_plain_demo else {})

    def _streams_to_show(self) -> frozenset[Stream]:
        """Returns the streams of the source on screen, with infrared if its camera will give that when asked."""
        streams = self.shown.pipeline.streams
        return streams | {Stream.INFRARED} if self.shown is self.source and self._can_add_infrared() else streams

    def _can_add_infrared(self) -> bool:
        return self.recording is None and self.pipeline.can_add(Stream.INFRARED)


class _EarlyUpload(Sink):
    """Copies each frame set's images into the GPU's mapped buffers on the source's thread.

    That spares the drawing thread the copy.
    """

    def __init__(self, compositor: Compositor) -> None:
        self._compositor = compositor
        self._pipeline: Pipeline | None = None

    def listen_to(self, pipeline: Pipeline) -> None:
        """Starts receiving frame sets from this pipeline, and stops receiving them from the previous one."""
        if pipeline is not self._pipeline:
            if self._pipeline is not None:
                self._pipeline.detach(self)
            self._pipeline = pipeline
            pipeline.attach(self)

    def on_set(self, frames: FrameSet) -> None:
        self._compositor.offer(frames)
