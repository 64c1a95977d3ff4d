"""`Layers` is the stack of effects.

It loads those that the settings name, runs them on one clock, and fades between stacks.
"""

import logging
from collections.abc import Callable, Mapping, Sequence

from numpy.typing import ArrayLike

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.render.colormaps import PERSON_COLORS
from kinectviz.render.content.kinds import content_class
from kinectviz.render.effects import choices
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.effect_file import EffectFile, effect_path
from kinectviz.render.effects.effect_layer import EffectLayer
from kinectviz.render.effects.layer import Layer, LayerHost
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.pane_textures import PaneTextures
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.effects.person_points import PersonPoints
from kinectviz.render.effects.sound import Sound
from kinectviz.render.effects.stacking import Stacker
from kinectviz.render.found_buffer import FoundBuffer
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.framing import Framing
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.particles.schedule import Clock
from kinectviz.render.passes.points import Points
from kinectviz.render.skeleton_buffer import JointMotion, SkeletonBuffer
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import Value, effect_names, layer_names
from kinectviz.settings.looks import LOOKS

log = logging.getLogger(__name__)

_MODEL_START_NS = 10 * SECOND
"""How long a live source may give only color while its pose model starts."""


class Layers:
    """The stack of visual effects that are drawn over the point cloud or the sensor's images, back to front."""

    def __init__(self, gpu: Gpu, is_interactive: bool = False) -> None:
        """Creates an empty stack of effect layers.

        With `is_interactive`, an effect file that fails on first loading is reported in `error` and does not raise.
        """
        self.chosen: list[Layer] = []
        """The layers that the settings name, from the back to the front."""
        self.sound = Sound()
        self.live_values: dict[str, object] = {}
        """The values that text layers show as `{name}`. `{people}` is the number of players unless it is set
        here.
        """
        self.fade = 1.0
        """The progress of the fade that `begin_fade` started, from 0 to 1."""
        self.unfaded: Callable[[Layer], Mapping[str, Value]] = lambda layer: {}
        """Returns those parameter values of a layer that a fade must leave as they are, by name."""
        self.may_compile: Callable[[str], bool] = lambda effect: True
        """Returns whether a newly chosen effect may be compiled now. A live show first compiles it elsewhere."""
        self._gpu = gpu
        self._is_interactive = is_interactive
        self._drawn: list[Layer] = []
        """The layers that are drawn: the chosen ones, and those that are fading out."""
        self._before_fade: dict[Layer, tuple[dict[str, Value], float]] = {}
        self._configured: object = None
        self._checked: object = None
        self._clock: Clock | None = None
        self._joints = JointMotion()
        self._found = FoundBuffer(gpu)
        self._person_points = PersonPoints(gpu)
        self._pane_textures = PaneTextures(gpu, is_interactive)
        self._stacker = Stacker(gpu)
        self._player_count = 0
        self._has_warned_of_no_people = False
        self._host = LayerHost(gpu, is_interactive, self._shown_values, lambda effect: self.may_compile(effect))

    @property
    def is_running(self) -> bool:
        """Whether any layer has an effect to draw."""
        return any(layer.is_running for layer in self._shown)

    @property
    def _shown(self) -> list[Layer]:
        """The drawn layers that are not muted, and the muted ones that are still fading out."""
        fading = {layer for layer, (_, weight) in self._before_fade.items() if weight and self.fade < 1}
        return [layer for layer in self._drawn if not layer.is_muted or layer in fading]

    @property
    def error(self) -> str | None:
        """The error messages for the files that currently fail to load, one after another, or None if there
        are none.
        """
        return "\n".join(str(layer.error) for layer in self.chosen if layer.error) or None

    def parameter(self, key: str) -> Parameter:
        """Returns the parameter that the key NAME or LAYER.NAME stands for, and raises if there is none."""
        declared = _declarations(self.chosen)
        if found := choices.addressed(key, declared):
            return next(iter(found.values()))
        if declared:
            choices.check(key, None, declared)
        raise KinectVizError(f"No effect that is running has a parameter '{key}'. Choose the effect first.")

    def give_image(self, key: str, array: ArrayLike | None) -> None:
        """Shows an array in place of the file of the image parameter `key` (NAME or LAYER.NAME). None undoes that.

        The array is (height, width) gray, or (height, width, 3 or 4) RGB or RGBA, with the top row first. Floats
        run from 0 to 1, and uint8 and uint16 over their whole range. It is copied, and kept for as long as the
        layer.
        """
        self.parameter(key)
        found = choices.addressed(key, _declarations(self.chosen))
        layers = [layer for layer in self.chosen if layer.name in found and found[layer.name].kind == "image"]
        if not layers:
            raise KinectVizError(f"'{key}' is not an image. Name a parameter that is a `uniform sampler2D`.")
        for layer in layers:
            layer.pictures.give(key.rpartition(".")[2], array)

    def begin_fade(self) -> None:
        """Starts a cross-fade from the current effects and parameter values to those of the next settings.

        Call this just before the settings change, and then increase `self.fade` gradually from 0 to 1.
        """
        self._before_fade = {layer: self._faded(layer) for layer in self._drawn}
        self.fade = 0.0

    def configure(self, settings: RenderSettings, use_compute: bool) -> None:
        """Loads the effects and values that the settings name.

        If this raises, the layers that ran before stay in place.
        """
        sources = effect_names(settings.effect)
        wanted = sources, dict(settings.param), settings.look, settings.particles, use_compute
        if wanted != self._configured:
            self._configured = None
            self._choose(sources, settings, use_compute)
            self._configured = wanted
        if self.fade >= 1 and self._drawn != self.chosen:
            self._gpu.free(*(layer for layer in self._drawn if layer not in self.chosen))
            self._drawn = list(self.chosen)
            self._before_fade = {}
            if not any(layer.reads("past_newest") for layer in self.chosen):
                self._pane_textures.drop_past()
        self.follow_files(settings)

    def follow_files(self, settings: RenderSettings) -> bool:
        """Reloads the files that were saved, and returns whether the layers, or `error`, differ from those last
        drawn.
        """
        saved = [layer for layer in self.chosen if layer.reload_if_saved()]
        values = _values(self.chosen, settings) if saved else {}
        for layer in saved:
            layer.resume(values[layer.name], settings.particles)
        return bool(saved) or any(layer.is_stale for layer in self._shown)

    def forget_source(self) -> None:
        """Discards the learned depth of the empty room, which is used to find people, because the source is
        changing.
        """
        self._person_points.forget()
        self._found.forget()

    def follow(self, frames: FrameSet, time_ns: int, skeletons: SkeletonBuffer) -> None:
        """Advances the effects' clock to `time_ns`, and writes hand paths and joint velocities into `skeletons`.

        Call this before any shader reads that buffer.
        """
        self._player_count = len(frames.players)
        self._host.has_drawn = True
        if not self.is_running:
            self._clock = None  # or a layer that is no longer muted would have all that time to catch up on
            return
        if self._clock is None or self._clock.is_past(time_ns):
            self._clock = Clock(time_ns)
            self._joints = JointMotion()
            self._pane_textures.forget()
            for layer in self._drawn:
                layer.restart()
        if not any(layer.needs_motion for layer in self._shown):
            self._clock.time_ns = time_ns
            return
        self._clock.follow(frames, time_ns, skeletons.hands)
        self._joints.follow(frames, self._clock.hands.end_ns, skeletons.moving_joints)

    def draw(
        self,
        context: FrameContext,
        panes: Sequence[Pane],
        canvas: Canvas,
        points: Points,
        cloud: Inputs,
        framing: Framing,
        enlarge: Callable[[], Canvas] | None = None,
    ) -> None:
        """Advances every layer to the current time, and blends each onto `canvas`.

        `enlarge` returns the canvas at the output's full size, which is a copy if `canvas` is coarser. Text and
        other content is drawn there, so that it stays sharp.
        """
        if not self.is_running or (clock := self._clock) is None:
            return
        steps = list(clock.steps())
        joints = self._joints
        shared = {
            **self.sound.inputs,
            **clock.inputs,
            **joints.inputs,
            **self._found.inputs(context.frames, self._is_read),
            "joints_lag": joints.lag(clock.time_ns),
            "person_colors": [tuple(color) for color in PERSON_COLORS],
            "room_from_camera": context.world_from_camera.to_bytes(),
            "focus": framing.focus,
            "has_colors": context.frames.color is not None or context.settings.coloring != "auto",
        }
        must_hurry = self._is_interactive and self._gpu.info.is_software
        effect_context = EffectContext(
            context,
            panes,
            canvas,
            points,
            cloud,
            framing.streams,
            shared,
            clock,
            steps,
            must_hurry,
            joints,
            self._person_points,
            self._pane_textures,
            Painter(self._gpu, context),
        )
        self._host.source_ns = clock.time_ns - framing.start_ns
        if framing.streams == {Stream.COLOR}:
            self._warn_of_no_people()
        self._stacker.draw(effect_context, [(layer, *self._faded(layer)) for layer in self._shown], enlarge)

    def _warn_of_no_people(self) -> None:
        """Warns once if a layer needs the people's outlines, which a source of nothing but color cannot give."""
        is_settled = not self._is_interactive or self._host.source_ns > _MODEL_START_NS
        needy = [layer.name for layer in self._shown if layer.is_running and layer.needs_people]
        if needy and is_settled and not self._has_warned_of_no_people:
            self._has_warned_of_no_people = True
            log.warning(
                "The layer %s finds no people, as the source has only color. Give --skeletons model.", needy[0]
            )

    def _shown_values(self) -> Mapping[str, object]:
        """Returns the values that text layers can show, by name."""
        return {"people": self._player_count, **self.live_values}

    def _is_read(self, uniform: str) -> bool:
        """Returns whether any effect that is drawn reads the uniform of this name."""
        return any(layer.reads(uniform) for layer in self._shown)

    def _faded(self, layer: Layer) -> tuple[dict[str, Value], float]:
        """Returns (a layer's parameter values, its opacity factor from 0 to 1) at this point of a cross-fade."""
        end_weight = float(layer in self.chosen and not layer.is_muted)
        if self.fade >= 1:
            return layer.values, end_weight
        start, weight = self._before_fade.get(layer, ({}, 0.0))
        share = max(self.fade, 0.0)
        parameters = layer.parameters
        ends = {name: end for name, end in layer.values.items() if name in parameters}
        values = {name: parameters[name].interpolated(start.get(name), end, share) for name, end in ends.items()}
        values.update(self.unfaded(layer))
        return values, weight + (end_weight - weight) * share

    def _choose(self, sources: Sequence[str], settings: RenderSettings, use_compute: bool) -> None:
        """Sets `self.chosen` to a layer for each effect name or path in `sources`, reusing those already loaded."""
        gpu = self._gpu
        loaded = {(layer.name, layer.source, layer.use_compute): layer for layer in self._drawn}
        chosen: list[Layer] = []
        try:
            for name, source in zip(layer_names(sources), sources, strict=True):
                found = loaded.get((name, source, use_compute))
                kind = content_class(source) or EffectLayer
                chosen.append(found or gpu.own(kind(self._host, name, source, use_compute)))
            # A value that a saved file has outgrown is passed over, and only new ones are refused.
            checked = sources, dict(settings.param)
            if chosen and checked != self._checked:
                for key, value in settings.param.items():
                    choices.check(key, value, _declarations(chosen))
            self._checked = checked
            values = _values(chosen, settings)
            for layer in chosen:
                layer.set_values(values[layer.name], settings.particles)
        except KinectVizError:
            gpu.free(*(layer for layer in chosen if layer not in self._drawn))
            raise
        counted = [layer.name for layer in chosen if layer.has_own_count]
        is_idle = all(layer.has_own_count or layer.count is None for layer in chosen)
        if settings.particles and counted and is_idle and chosen != self.chosen:
            log.warning("--particles has no effect here. Use --param %s.particles=N.", counted[0])
        if self.fade >= 1 and not set(chosen) & set(self._drawn):
            self._clock = None
        drawn = list(chosen)
        for place, layer in enumerate(self._drawn):
            if layer not in chosen:
                drawn.insert(place, layer)
        self.chosen = chosen
        self._drawn = drawn


def parameters_of(source: str) -> dict[str, Parameter]:
    """Returns, by name, the parameters of the layer that one value of the `effect` setting names. It needs no
    GPU.
    """
    if kind := content_class(source):
        return kind.declared(source)
    return EffectFile(effect_path(source), lambda _: None).parameters


def _declarations(layers: Sequence[Layer]) -> choices.Declarations:
    return {layer.name: layer.parameters for layer in layers}


def _values(layers: Sequence[Layer], settings: RenderSettings) -> dict[str, dict[str, Value]]:
    """Returns a dict from layer name to that layer's parameter values by name.

    The preset that the `look` setting names overrides the defaults, and the `param` setting overrides both.
    """
    return choices.values_of(_declarations(layers), LOOKS.get(settings.look, {}).get("param", {}), settings.param)
