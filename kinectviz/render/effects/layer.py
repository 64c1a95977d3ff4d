"""One effect as a layer of the picture: keeps it loaded, holds its values, and has it drawn."""

from collections.abc import Mapping

import moderngl

from kinectviz.render.effects.bloom import start_blending
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.effect_file import effect_path
from kinectviz.render.effects.effect_names import uniform_name
from kinectviz.render.effects.image_effect import ImageEffect
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.effects.pictures import load_picture
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.particles.system import ParticleSystem
from kinectviz.settings.layers import Value

_DARKEST_PAPER, _PAPER = 0.45, 0.8
"""The backgrounds between which light turns to pigment."""


class Layer:
    def __init__(self, gpu: Gpu, name: str, source: str, use_compute: bool, may_start_broken: bool) -> None:
        self.name, self.source = name, source
        """What its parameters are addressed by, and what the `effect` setting calls it."""
        self.effect = Effect(gpu, effect_path(source), use_compute, may_start_broken)
        self.values: dict[str, Value] = {}
        """The parameters as they are set."""
        self.artist: ParticleSystem | ImageEffect | None = None
        self._gpu = gpu
        self._pictures: dict[str, moderngl.Texture] = {}
        self._drawn_as: object = None

    @property
    def parameters(self) -> dict[str, Parameter]:
        """None while its file has never been whole."""
        return self.effect.file.parameters if self.effect.is_running else {}

    @property
    def has_own_count(self) -> bool:
        return "particles" in self.parameters and self.parameters["particles"].kind == "int"

    @property
    def count(self) -> int | None:
        """Of its particles, if it has any."""
        return self.artist.pool.count if isinstance(self.artist, ParticleSystem) else None

    def take(self, values: dict[str, Value], count: int | None) -> None:
        """`count` is the `particles` setting."""
        if not self.effect.is_running:
            return
        gpu, file = self._gpu, self.effect.file
        paths = {str(values[name]) for name, parameter in self.parameters.items() if parameter.kind == "image"}
        for path in paths - self._pictures.keys():
            self._pictures[path] = load_picture(gpu, path)
        artist = self.artist
        if artist is None or isinstance(artist, ImageEffect) != file.is_image:
            artist = ImageEffect(gpu) if file.is_image else ParticleSystem(gpu, self.effect.use_compute)
        if isinstance(artist, ParticleSystem):
            own = values.get("particles")
            artist.prepare(file, max(own, 1) if self.has_own_count and isinstance(own, int) else count)
        if artist is not self.artist:
            gpu.free(self.artist)
            self.artist = gpu.own(artist)
        gpu.free(*(self._pictures.pop(path) for path in self._pictures.keys() - paths))
        self.values, self._drawn_as = values, None

    def restart(self) -> None:
        self._drawn_as = None
        if self.artist is not None:
            self.artist.restart()

    def draw(self, stage: EffectContext, values: Mapping[str, Value], weight: float) -> None:
        """`values` and `weight` differ from its own, and from 1, during a fade."""
        if self.artist is None:
            return
        file, scene = self.effect.file, stage.scene
        drawn_as = stage.clock.time_ns, stage.panes, scene.frames, scene.settings.revision, values
        if drawn_as != self._drawn_as:
            self._drawn_as = drawn_as
            given = {name: self._pictures.get(str(values[name]), values[name]) for name in file.uniforms}
            uniforms = {uniform_name(name): value for name, value in given.items()}
            numbers = {name: float(value) for name, value in given.items() if isinstance(value, int | float)}
            self.artist.draw(stage, self.effect, uniforms, numbers)
        opacity = 1.0 if "opacity" in file.uniforms else values["opacity"]
        assert isinstance(opacity, int | float)
        blend = "over" if "blend" in file.uniforms else str(values["blend"])
        lightness = sum(scene.inputs["background"]) / 3 if blend == "over" else 0.0
        paper = min(max((lightness - _DARKEST_PAPER) / (_PAPER - _DARKEST_PAPER), 0.0), 1.0)
        start_blending(self._gpu, blend)
        for rect in self.artist.places(stage):
            stage.canvas.use(rect)
            self.artist.lay({"opacity": opacity * weight, "paper": paper})

    def release(self) -> None:
        self._gpu.free(self.artist, *self._pictures.values())
        self.effect.release()
