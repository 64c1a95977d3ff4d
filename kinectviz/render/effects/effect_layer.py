"""An effect layer is a layer that runs a GLSL file: particles, an image effect, or a Shadertoy shader."""

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.effect_file import effect_path
from kinectviz.render.effects.image_effect import ImageEffect
from kinectviz.render.effects.layer import Layer, LayerHost, Stacking, Values
from kinectviz.render.effects.parameters import Parameter, stacking_parameters
from kinectviz.render.effects.shadertoy_effect import ShadertoyEffect
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.particles.system import ParticleSystem
from kinectviz.settings.layers import Value

_DARKEST_PAPER = 0.45
"""The lightness of background from which an effect's light starts to turn into pigment, so that it still shows."""
_PAPER = 0.8
"""The lightness of background at which an effect's light has wholly turned into pigment."""
_PLAIN_STACKING = {name: each.default for name, each in stacking_parameters().items()}

_Runner = ParticleSystem | ImageEffect | ShadertoyEffect


class EffectLayer(Layer):
    """Keeps one effect's file compiled, and draws it onto the rendered picture."""

    def __init__(self, host: LayerHost, name: str, source: str, use_compute: bool) -> None:
        super().__init__(host, name, source, use_compute)
        self.effect = Effect(
            host.gpu, effect_path(source), use_compute, host.is_interactive, lambda: host.may_compile(source)
        )
        self.runner: _Runner | None = None
        """The object that simulates and draws this kind of effect. It is None until the effect's file is read."""
        self._drawn_as: object = None

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The effect's parameters by name. There are none while its file has only ever been broken."""
        return self.effect.file.parameters if self.effect.has_file else {}

    @property
    def is_running(self) -> bool:
        return self.runner is not None and self.effect.is_running

    @property
    def is_stale(self) -> bool:
        return self.is_running and super().is_stale

    @property
    def error(self) -> KinectVizError | None:
        return self.effect.error or super().error

    @property
    def count(self) -> int | None:
        return self.runner.pool.count if isinstance(self.runner, ParticleSystem) else None

    @property
    def needs_motion(self) -> bool:
        return True

    def reads(self, uniform: str) -> bool:
        is_scene = uniform == "beneath_picture" and isinstance(self.runner, ShadertoyEffect)
        return self.effect.reads("iChannel0" if is_scene else uniform)

    def set_values(self, values: dict[str, Value], count: int | None) -> None:
        if not self.effect.has_file:
            return
        runner = self._suitable_runner()
        try:
            if isinstance(runner, ParticleSystem):
                own = values.get("particles")
                runner.prepare(
                    self.effect.file, max(own, 1) if self.has_own_count and isinstance(own, int) else count
                )
            super().set_values(values, count)
        except KinectVizError:
            if runner is not self.runner:
                runner.release()
            raise
        if runner is not self.runner:
            self._gpu.free(self.runner)
            self.runner = self._gpu.own(runner)
        self._drawn_as = None

    def reload_if_saved(self) -> bool:
        return self.effect.reload_if_saved() | super().reload_if_saved()

    def resume(self, values: dict[str, Value], count: int | None) -> None:
        try:
            self.set_values(values, count)
        except KinectVizError as error:
            self._gpu.free(self.runner)
            self.runner = None
            self.effect.report(error)

    def restart(self) -> None:
        self._drawn_as = None
        if self.runner is not None:
            self.runner.restart()

    def stacking(self, values: Values) -> Stacking:
        """Returns how the layer joins those behind it. A parameter that the effect declares itself is the
        effect's.
        """
        own = self.effect.file.uniforms
        return super().stacking(
            {name: plain if name in own else values[name] for name, plain in _PLAIN_STACKING.items()}
        )

    def render(self, effect_context: EffectContext, values: Values) -> None:
        """Advances the effect and renders it off screen, unless nothing has changed since the last call."""
        assert self.runner is not None
        super().render(effect_context, values)
        context = effect_context.frame_context
        drawn_as = (
            effect_context.clock.time_ns,
            effect_context.panes,
            context.frames,
            context.settings.revision,
            self.pictures.revision,
            values,
        )
        if drawn_as == self._drawn_as:
            return
        self._drawn_as = drawn_as
        file = self.effect.file
        uniforms: dict[str, object] = {}
        for name, uniform in file.uniforms.items():
            if file.parameters[name].kind != "image":
                uniforms[uniform] = values[name]
            elif not file.is_shadertoy or self.pictures.texels(name) is not None:
                uniforms[uniform] = self.pictures.texture(name)
        numbers = {name: float(value) for name, value in values.items() if isinstance(value, int | float)}
        self.runner.draw(effect_context, self.effect, uniforms, numbers)

    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        assert self.runner is not None
        is_over = self.stacking(values).blend == "over"
        lightness = sum(effect_context.frame_context.inputs["background"]) / 3 if is_over else 0.0
        paper = min(max((lightness - _DARKEST_PAPER) / (_PAPER - _DARKEST_PAPER), 0.0), 1.0)
        for rect in self.runner.viewports(effect_context):
            self.runner.blend(effect_context.painter, target, rect, blend, {"opacity": opacity, "paper": paper})

    def release(self) -> None:
        super().release()
        self._gpu.free(self.runner)
        self.effect.release()

    def _suitable_runner(self) -> _Runner:
        """Returns the runner for the kind of effect that the file now holds, which is a new one if that changed."""
        file, runner = self.effect.file, self.runner
        if file.is_shadertoy:
            return (
                runner
                if isinstance(runner, ShadertoyEffect)
                else ShadertoyEffect(self._gpu, self._host.is_interactive)
            )
        if file.is_image:
            return runner if isinstance(runner, ImageEffect) else ImageEffect(self._gpu)
        return runner if isinstance(runner, ParticleSystem) else ParticleSystem(self._gpu, self.use_compute)
