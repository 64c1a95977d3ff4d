"""Turns a show's settings into the frozen settings of each picture: it plays scenes, keyframes and `follow` rules.

`ShowLoop` and `Renderer` both make each picture with `SceneMixer.advance` and then `SceneMixer.draw`, by the
source's time. That is why the same settings look the same in both.
"""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.people import people_count
from kinectviz.render.compositor import Compositor
from kinectviz.render.easing import ease_in_out
from kinectviz.render.effects.layer import Layer
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.effects.sound import Sound
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.passes.dissolve import Dissolve
from kinectviz.render.passes.prompts import PromptPass
from kinectviz.settings.cues import PARAM, PLAYABLE, is_sound_file
from kinectviz.settings.drawing import RenderSettings, has_something_for
from kinectviz.settings.layers import effect_names
from kinectviz.settings.stack import SettingsStack, Values, with_changes
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.triggers import PEOPLE
from kinectviz.show.animation import parameter_at, setting_at, warn_of_idle_keyframes
from kinectviz.show.fades import fading_settings, share_after, values_in_fade
from kinectviz.show.inputs.analysis import SILENCE
from kinectviz.show.inputs.sound import SoundFile
from kinectviz.show.modulation import Modulation, between
from kinectviz.show.moments import Moment
from kinectviz.show.rehearsal import Rehearsal, can_rehearse, likely_values
from kinectviz.show.scenes import SceneSequence
from kinectviz.show.trigger_changes import TriggerChanges
from kinectviz.show.triggers.actions import commands_of
from kinectviz.show.triggers.cue_sheet import CueSheet
from kinectviz.show.validation import check_piece, check_settings, follows_sound, parameters_by_key, read_parameters
from kinectviz.tracking.gestures.library import library_of

log = logging.getLogger(__name__)

_ROWS_ALIKE = 360
"""Pictures whose heights differ by less than this mostly use the same shaders."""


@dataclass
class _Fade:
    """A transition in progress, from the drawing settings `start` to the current ones. `share` is its progress, 0
    to 1.
    """

    start: RenderSettings
    began: float | None
    """The time of its beginning. None stands for the next `advance`."""
    is_by_hand: bool
    """A fade that a person asked for goes by the wall clock, so that it also finishes while a replay is paused."""
    share: float = 0.0


class SceneMixer:
    """Works out the settings of each rendered picture from a show's settings, scenes, fades and `follow` rules.

    It owns the settings and the compositor that draws with them. Only the thread that draws may use it.
    """

    def __init__(
        self,
        values: Values,
        streams: Callable[[], Collection[Stream]],
        tracking: TrackingOptions | None = None,
        is_interactive: bool = False,
    ) -> None:
        """`values` holds the settings by name, and the file's named tables. Call `attach` before drawing.

        `streams` returns the source's streams; a view that needs any other is replaced. `tracking` is the options
        object that the source's tracker reads, and the mixer updates it for each scene. If settings cannot be
        drawn, an interactive mixer warns and goes on, while any other raises KinectVizError.
        """
        self.source_tracking = tracking or TrackingOptions()
        self.stack = SettingsStack({**self.source_tracking.given(), **values}, self._check)
        self.trigger_changes = TriggerChanges(self.stack)
        cues = self.stack.cues
        self.scenes = SceneSequence(values.get("scenes", {}), cues.scene)
        self.sound: Sequence[float] = SILENCE
        """The level, the beat and the bands, as last heard."""
        self.sound_file: SoundFile | None = None
        """The file that a show hears, in which a replay of the scenes finds the beats."""
        self.has_scene_by_hand = False
        """Whether a person has chosen a scene, after which the scenes no longer depend on the source alone."""
        self.keyed: dict[str, Any] = {}
        """The values that keyframes give at the playhead, by a setting's name or by `param.LAYER.NAME`."""
        self._playhead_seconds = 0.0
        self._streams = streams
        self._is_interactive = is_interactive
        self._compositor: Compositor | None = None
        self.rehearsal: Rehearsal | None = None
        """The thread that compiles shaders ahead. Only an interactive mixer on a GPU has one."""
        self._rehearsed: set[object] = set()
        """The circumstances in which the scenes `_rehearsed_scenes` have been rehearsed."""
        self._rehearsed_scenes = self.scenes.table
        self._frames: FrameSet | None = None
        """The newest frame set, kept only for rehearsals."""
        self._modulation = Modulation()
        self._followed: dict[str, Any] = {}
        self._shares: dict[str, float] = {}
        """Where the input of each `follow` rule lies in its range, by the rule's target."""
        self._fade: _Fade | None = None
        self._missed_views: set[tuple[str | None, str]] = set()
        self._has_warned_of_mixing = False
        self._undrawable: Values | None = None
        """The stack's values, if they have failed to draw."""
        self._drawn = RenderSettings().frozen_with({})
        """The settings of the last picture."""
        self._undrawn_seconds: float | None = None
        """The time of the newest moment, unless it has been drawn."""
        self.acting_at: float | None = None
        """The time on the source's clock of the trigger whose commands are running, if any."""
        self._failed_actions: set[tuple[str, str]] = set()
        if self.scenes.table or cues.follow or cues.scene or values.get("triggers"):
            check_piece({**self.source_tracking.given(), **values})
        self.cue_sheet = CueSheet(values)
        self.stack.enter_scene(self.scenes.values_of(self.scenes.current))
        self._update_tracking()
        warn_of_idle_keyframes(values)
        if cues.audio_offset and not is_sound_file(cues.audio or ""):
            log.warning("--audio-offset has no effect without a sound file. Give --audio FILE.")
        if cues.audio is None and follows_sound(values):
            log.info("Something follows sound, and there is none. Give --audio default, or --audio FILE.")

    def attach(self, gpu: Gpu) -> None:
        """Creates the compositor, which renders the image, on this GPU.

        Raises KinectVizError if the settings cannot be drawn on it.
        """
        self.stack.accept_assignments()
        self._drawn = self._frozen(self.stack.values)
        self._compositor = Compositor(gpu, self._drawn, self._is_interactive)
        self._compositor.layers.unfaded = self._unfaded_parameters
        self._dissolve = Dissolve(gpu, self._compositor.finishing)
        self.prompt_pass = PromptPass(gpu, self._compositor.finishing)
        if self._is_interactive and can_rehearse(gpu):
            self.rehearsal = gpu.own(Rehearsal())
            gpu.run_aside = self.rehearsal.run
            self._compositor.layers.may_compile = self._has_rehearsed

    @property
    def compositor(self) -> Compositor:
        """The compositor, which renders the image from the mixed settings. It exists only after `attach`."""
        assert self._compositor is not None
        return self._compositor

    @property
    def is_fading(self) -> bool:
        return self._fade is not None

    @property
    def state(self) -> object:
        """A value to compare with an earlier one. It changes when settings, `follow` rules, a fade or triggers call
        for a redraw.
        """
        cues = self.cue_sheet.prompts(self.scenes), dict(self.cue_sheet.board.counters)
        return self.stack.settings.revision, self.keyed, self._followed, self._fade and self._fade.share, cues

    def parameters(self) -> Mapping[str, Parameter]:
        """Returns the parameters of the effects that the settings name, by NAME and by LAYER.NAME."""
        settings, loaded = self.stack.settings, self.compositor.layers.chosen
        if tuple(layer.source for layer in loaded) == effect_names(settings.effect):
            return parameters_by_key({layer.name: layer.parameters for layer in loaded})
        with suppress(KinectVizError):  # raised again when they are drawn
            return parameters_by_key(read_parameters(settings))
        return {}

    # Changes

    def hear(self, sound: Sequence[float]) -> None:
        """Passes the current (loudness, beat, *frequency bands) to the effects and the `follow` rules."""
        level, beat, *bands = self.sound = sound
        self.compositor.layers.sound = Sound(level, tuple(bands), beat)

    def accept_assignments(self) -> None:
        """Checks and keeps the values that a program has assigned directly to the settings since the last rendered
        image.

        If they are invalid, an interactive mixer warns and discards them, and any other raises KinectVizError.
        """
        try:
            self.stack.accept_assignments()
        except KinectVizError as error:
            if not self._is_interactive:
                raise
            log.warning("%s", error)
            self.stack.discard_assignments()

    def choose_scene(self, name: str) -> None:
        """Fades to the scene that a person, a script or a trigger asks for."""
        self.scenes.check(name)
        self.accept_assignments()
        if name != self.scenes.current:
            self._begin_fade(self.acting_at, is_by_hand=self.acting_at is None)
        self.scenes.enter(name)
        self.stack.enter_scene(self.scenes.values_of(name))
        self.has_scene_by_hand = True

    def load(self, changes: Values) -> None:
        """Fades to these changes from a settings file, which may include its named tables.

        Every scene and trigger is checked first. After a KinectVizError, nothing has changed.
        """
        self.accept_assignments()
        scenes = self.scenes
        piece = with_changes(
            {**self.stack.beneath_scene(), "scenes": scenes.table, **self.cue_sheet.tables}, changes
        )
        check_piece(piece)
        if "animate" in changes:
            warn_of_idle_keyframes(piece)
        loaded = SceneSequence(piece.get("scenes", {}), changes.get("scene", scenes.current))
        is_new_scene = "scenes" in changes or loaded.current != scenes.current
        self._begin_fade(None, is_by_hand=True)  # before the check, which loads the new effects
        self.stack.load(changes, loaded.values_of(loaded.current) if is_new_scene else None)
        scenes.table = loaded.table
        self.cue_sheet.load(piece)
        self._failed_actions.clear()
        if loaded.current != scenes.current:
            scenes.enter(loaded.current)
        if "scene" in changes:
            self.has_scene_by_hand = False

    def jump_to(self, scenes: SceneSequence, seconds: float, earlier: Values) -> None:
        """Switches to the scene that should be on after a seek, and resumes any fade that would be under way.

        `scenes` replaces the mixer's own sequence, and must already have been advanced to `seconds`. `earlier`
        holds the settings that were in force just before its last change of scene.
        """
        self.accept_assignments()
        old, fade = self.scenes, self._fade
        self._undrawn_seconds = None
        self.scenes = scenes
        if scenes.current != old.current:
            self.stack.enter_scene(scenes.values_of(scenes.current))
        elif fade is not None and fade.began == scenes.changed_at:
            return
        self._end_fade()
        if scenes.changed_at is not None and seconds - scenes.changed_at < self.stack.cues.fade:
            with suppress(KinectVizError):  # a scene that cannot be drawn is reported when it is on
                self._check(earlier)  # loads the effects that are to fade out
                self._drawn = self._frozen(self._with_usable_view(dict(earlier)))
                self._begin_fade(scenes.changed_at, is_by_hand=False)

    # Each picture

    def advance(
        self,
        frames: FrameSet,
        moments: Sequence[Moment],
        seconds: float,
        run: Callable[..., object],
        wall_seconds: float | None = None,
        moves_scenes: bool = True,
        playhead_seconds: float | None = None,
    ) -> None:
        """Advances scenes, triggers, fades and `follow` rules to `seconds` on the source's clock.

        `frames` is the frame set to be drawn. `moments` has one for every frame set since the last call, drawn or
        not. `run` is called with the name and the arguments of each command that a trigger gives. A fade that the
        user started is timed by `wall_seconds`, or by `seconds` if that is None. Keyframes go by
        `playhead_seconds`, which leaves out the earlier laps of a loop, or likewise by `seconds`.
        """
        self.accept_assignments()
        self.trigger_changes.forget_replaced()
        scenes, cues, board = self.scenes, self.stack.cues, self.cue_sheet.board
        for moment, met in self.cue_sheet.see(moments, scenes, self.compositor.panes):
            before = scenes.current
            if moves_scenes and scenes.advance(moment, met):
                if scenes.current != before:
                    self._begin_fade(moment.seconds, is_by_hand=False)
                self.stack.enter_scene(scenes.values_of(scenes.current))
            for name in board.advance(moment, met, before):
                # Without a new set the replay may be paused, and a fade by its time would never end.
                with self.trigger_changes.noting():
                    self._act(name, moment.seconds if moments else None, run)
            self._undrawn_seconds = moment.seconds
        self.compositor.layers.live_values.update({PEOPLE: people_count(frames), **board.counters})
        if (fade := self._fade) is not None:
            now = wall_seconds if fade.is_by_hand and wall_seconds is not None else seconds
            if fade.began is None:
                fade.began = now
            fade.share = share_after(now - fade.began, cues.fade)
        self._playhead_seconds = seconds if playhead_seconds is None else playhead_seconds
        sound_seconds = seconds if wall_seconds is None else wall_seconds
        shares = self._modulation.shares(cues.follow, frames, self.sound, seconds, sound_seconds)
        self._shares = {target: round(share, 4) for target, share in shares.items()}
        parameters = self.parameters() if any(target.startswith(PARAM) for target in shares) else {}
        self._followed = {
            target: value
            for target in shares
            if (value := self._followed_value(target, parameters.get(target.removeprefix(PARAM)))) is not None
        }
        self.keyed = self._keyed_values()
        self._update_tracking()
        if self.rehearsal is not None and self.compositor.panes:
            self._rehearse(self.rehearsal, frames)

    def draw_prompts(self) -> None:
        """Draws the buttons, the cursors and any countdown over the picture that `draw` has just made."""
        self.prompt_pass.draw(self.cue_sheet.prompts(self.scenes), self.compositor.settings)

    def _rehearse(self, rehearsal: Rehearsal, frames: FrameSet) -> None:
        """Starts a rehearsal, unless there has been one in circumstances that call for the same shaders."""
        compositor, self._frames = self.compositor, frames
        if self.scenes.table is not self._rehearsed_scenes:
            self._rehearsed_scenes = self.scenes.table
            self._rehearsed.clear()
        size = compositor.finishing.size
        found = frames.players, frames.found_hands or frames.found_blobs, frames.views, frames.floor is not None
        circumstances = frozenset(frames.parts), *map(bool, found), compositor.view, size[1] // _ROWS_ALIKE
        if circumstances not in self._rehearsed and not rehearsal.is_busy:
            self._rehearsed.add(circumstances)
            rehearsal.start(likely_values(self.stack.beneath_scene(), self.scenes.table), frames, size)

    def _has_rehearsed(self, effect: str) -> bool:
        """Returns whether an effect can be compiled without holding the picture, and has it rehearsed if not."""
        if self.rehearsal is None or self._frames is None:
            return True  # there is no picture to hold yet
        compositor = self.compositor
        return self.rehearsal.has_rehearsed(
            effect, compositor.settings.given(), self._frames, compositor.finishing.size
        )

    def _act(self, name: str, seconds: float | None, run: Callable[..., object]) -> None:
        """Runs the commands of the named trigger. One that fails is reported once, and the others still run."""
        self.acting_at = seconds
        had_scene_by_hand = self.has_scene_by_hand
        try:
            for command, arguments in commands_of(name, self.cue_sheet.board.table[name], self.scenes.table):
                try:
                    run(command, *arguments)
                except KinectVizError as error:
                    if (name, command) not in self._failed_actions:
                        self._failed_actions.add((name, command))
                        log.warning("%s", error.prefixed(f"[triggers.{name}]"))
        finally:
            self.acting_at = None
        if not self.cue_sheet.board.table[name].on.after_word("key"):  # a replay of the take finds its scene again
            self.has_scene_by_hand = had_scene_by_hand

    def draw(self, draw: Callable[[], object]) -> None:
        """Gives the compositor the current settings, and calls `draw`, which must make the compositor draw.

        In a fade between settings that cannot be interpolated, `draw` is called twice and the two images are
        blended. If a fade or a `follow` rule leads to settings that cannot be drawn, the image is drawn without
        them. If the scene itself cannot be drawn, an interactive mixer goes on with the settings that it last drew
        with.
        """
        self.accept_assignments()
        self._undrawn_seconds = None
        if self._undrawable is not self.stack.values:
            try:
                self._draw_mixed_or_plain(draw)
                return
            except KinectVizError as error:
                if not self._is_interactive or self._frozen_unchecked(self.stack.values) is self._drawn:
                    raise
                log.warning("%s", error)
                self._undrawable = self.stack.values
        self._end_fade()
        self._draw_with(self._drawn.given(), draw)

    def _draw_mixed_or_plain(self, draw: Callable[[], object]) -> None:
        try:
            self._draw_mixed(draw)
        except KinectVizError as error:
            if not (self.is_fading or self._followed or self.keyed):
                raise
            self._draw_with(self.stack.values, draw)
            if not self._has_warned_of_mixing:
                self._has_warned_of_mixing = True
                log.warning(
                    "A fade, a keyframe or `follow` has led to settings that do not work, and is passed over: %s",
                    error,
                )

    def _draw_mixed(self, draw: Callable[[], object]) -> None:
        """Draws with the keyframes, the `follow` rules and any running fade applied to the settings.

        A fade interpolates the settings that it can. For the rest, it draws an old and a new image, and blends
        them.
        """
        target = self._with_usable_view(self._with_driven(self.stack.values))
        share = 1.0 if self._fade is None else ease_in_out(self._fade.share)
        if self._fade is not None and share >= 1:  # easing may round up to 1, where the layers' fade is over
            self._end_fade()
        if self._fade is None:
            self._draw_with(target, draw)
            return
        self.compositor.layers.fade = share
        gliding, switched = fading_settings(self._fade.start, self._frozen_unchecked(target), share)
        for name in (self.keyed.keys() - self._followed.keys()) | self._steadily_followed():  # they would lag
            gliding.pop(name, None)
            switched.pop(name, None)
        if switched:
            self._draw_with(with_changes(target, gliding | switched), draw)
            self._dissolve.keep()
        self._draw_with(target | gliding, draw)
        if switched:
            self._dissolve.mix(share)

    def _draw_with(self, values: Values, draw: Callable[[], object]) -> None:
        self.compositor.settings = settings = self._frozen(values)
        draw()
        self._drawn = settings

    def _check(self, values: Values) -> None:
        """Raises KinectVizError if these values cannot be drawn. It loads their effects, character and gestures."""
        settings = self._frozen(values)
        if values.get("gestures") != self.stack.values.get("gestures"):
            library_of(TrackingOptions.of(values))
        if (compositor := self._compositor) is not None:
            compositor.settings = settings
            try:
                compositor.apply_settings()
            except KinectVizError:
                compositor.settings = self._drawn
                raise

    def _frozen(self, values: Values) -> RenderSettings:
        """Returns the drawing settings among the values. Raises KinectVizError if they contradict each other."""
        settings = self._frozen_unchecked(values)
        check_settings(settings)
        return settings

    def _frozen_unchecked(self, values: Values) -> RenderSettings:
        return self._drawn.frozen_with(values)

    def _begin_fade(self, seconds: float | None, is_by_hand: bool) -> None:
        """Begins a fade from the last frame set's picture, even if the show skipped that set in an earlier fade."""
        start, old = self._drawn, self._fade
        if old is not None and not old.is_by_hand and old.began is not None and self._undrawn_seconds is not None:
            elapsed = self._undrawn_seconds - old.began
            values = self._with_driven(values_in_fade(old.start, self.stack.values, elapsed))
            start = self._frozen_unchecked(values)
            self.compositor.layers.fade = ease_in_out(share_after(elapsed, self.stack.cues.fade))
        self._fade = _Fade(start, seconds, is_by_hand)
        self.compositor.layers.begin_fade()

    def _end_fade(self) -> None:
        self._fade = None
        self.compositor.layers.fade = 1.0

    def _update_tracking(self) -> None:
        """Passes the tracking settings, as keyframes and `follow` rules drive them, to the source's tracker."""
        values = {**self.stack.values, **self.keyed, **self._followed}
        self.source_tracking.restore(
            {name: values[name] for name in TrackingOptions.declarations() if name in values}
        )

    def _keyed_values(self) -> dict[str, Any]:
        """Returns the values that keyframes give at the playhead, by a setting's name or by `param.LAYER.NAME`."""
        tracks = self.stack.cues.animate
        keyed = {
            name: setting_at(name, keyframes, self._playhead_seconds)
            for name, keyframes in tracks.items()
            if not name.startswith(PARAM)
        }
        if len(keyed) < len(tracks):
            for key, parameter in self.parameters().items():
                if "." in key and (value := self._keyed_parameter(key, parameter)) is not None:
                    keyed[PARAM + key] = value
        return keyed

    def _keyed_parameter(self, key: str, parameter: Parameter) -> Any:
        """Returns the value that keyframes give the parameter LAYER.NAME at the playhead.

        It returns None if the parameter has no keyframes, or if a `follow` rule drives it.
        """
        cues = self.stack.cues
        targets = PARAM + key, PARAM + key.rpartition(".")[2]
        keyframes = next((cues.animate[target] for target in targets if target in cues.animate), None)
        if keyframes is None or any(target in self._followed for target in targets):
            return None
        return parameter_at(parameter, keyframes, self._playhead_seconds)

    def _unfaded_parameters(self, layer: Layer) -> dict[str, Any]:
        """Returns, by name, the values of a layer's parameters that a fade leaves alone, even as the layer goes.

        Those are the values that keyframes give, and those of the `follow` rules that both scenes share.
        """
        values, followed = {}, self._steadily_followed()
        for name, parameter in layer.parameters.items():
            values[name] = self._keyed_parameter(f"{layer.name}.{name}", parameter)
            for target in (f"{PARAM}{name}", f"{PARAM}{layer.name}.{name}"):
                if target in followed and (value := self._followed_value(target, parameter)) is not None:
                    values[name] = parameter.fitted(value)
        return {name: value for name, value in values.items() if value is not None}

    def _steadily_followed(self) -> set[str]:
        """Returns the targets of the `follow` rules that stay the same through the change of scene under way."""
        if self._fade is None or self._fade.is_by_hand:
            return set()
        scenes = self.scenes
        own = (scenes.values_of(name).get("follow", {}) for name in (scenes.previous, scenes.current))
        return set(self._shares).intersection(self.stack.cues.follow).difference(*own)

    def _with_driven(self, values: Values) -> dict[str, Any]:
        """Returns a copy of the values with the current results of the keyframes, and then of the `follow`
        rules.
        """
        result = dict(values)
        for target, value in (self.keyed | self._followed).items():
            if not target.startswith(PARAM):
                result[target] = value
            elif (name := target.removeprefix(PARAM)) in self.parameters():
                result["param"] = result.get("param", {}) | {name: value}
        return result

    def _with_usable_view(self, values: dict[str, Any]) -> dict[str, Any]:
        """Returns the values, with the view replaced if the source has no stream for it, which would leave it
        black.

        The replacement is the view chosen outside the scene, or else the default view. It warns once for each scene
        and view.
        """
        missing = values.get("view")
        if missing is None or not (streams := self._streams()) or has_something_for(missing, streams):
            return values
        scene, beneath = self.scenes.current, self.stack.beneath_scene().get("view")
        view = beneath if beneath is not None and has_something_for(beneath, streams) else None
        if (scene, missing) not in self._missed_views:
            self._missed_views.add((scene, missing))
            log.warning(
                "The source has nothing for the %s view%s, so %s is shown in its place.",
                missing,
                "" if beneath == missing or scene is None else f" of the scene {scene}",
                f"the {view} view" if view else "its usual view",
            )
        return with_changes(values, {"view": view})

    def _followed_value(self, target: str, parameter: Parameter | None) -> Any:
        """Returns the value that the `follow` rule of `target` now gives it.

        If `target` is an effect parameter, `parameter` is its declaration. Without one, or if the parameter does
        not accept the value, it returns None.
        """
        rule, share = self.stack.cues.follow[target], self._shares[target]
        if not target.startswith(PARAM):
            kind: Any = PLAYABLE[target].kind
            low, high = rule.get("to") or (kind.low, kind.high)
            return between(low, high, share, kind)
        if parameter is None:
            return None
        value = between(*rule["to"], share) if "to" in rule else parameter.between(share)
        return value if parameter.fitted(value) is not None else None
