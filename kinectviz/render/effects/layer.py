"""A layer is one effect in the picture, with its parameter values and the image files that they name."""

from collections.abc import Mapping
from pathlib import Path

import moderngl
import numpy as np

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.bloom import start_blending
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.effect_file import effect_path, uniform_name
from kinectviz.render.effects.image_effect import ImageEffect
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.particles.system import ParticleSystem
from kinectviz.settings.layers import Value

_DARKEST_PAPER, _PAPER = 0.45, 0.8
"""The lightnesses of background between which an effect's light turns into pigment, so that it still shows."""
MAX_PICTURE_SIDE = 8192


class Layer:
    """Keeps one visual effect loaded, holds its parameter values, and draws it onto the rendered picture."""

    def __init__(self, gpu: Gpu, name: str, source: str, use_compute: bool, may_start_broken: bool) -> None:
        self.name, self.source = name, source
        """`name` addresses the layer's parameters, and `source` is what the `effect` setting calls it."""
        self.effect = Effect(gpu, effect_path(source), use_compute, may_start_broken)
        self.values: dict[str, Value] = {}
        """The value of each parameter, as it is set."""
        self.runner: ParticleSystem | ImageEffect | None = None
        """The object that simulates and draws this kind of effect. It is None until the effect has compiled."""
        self._gpu = gpu
        self._pictures: dict[str, moderngl.Texture] = {}
        self._drawn_as: object = None

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The effect's parameters by name. There are none while its file has never compiled."""
        return self.effect.file.parameters if self.effect.is_running else {}

    @property
    def has_own_count(self) -> bool:
        """Whether the effect sets its particle count by a parameter, and so ignores the `particles` setting."""
        return "particles" in self.parameters and self.parameters["particles"].kind == "int"

    @property
    def count(self) -> int | None:
        """The number of the effect's particles, or None if it has none."""
        return self.runner.pool.count if isinstance(self.runner, ParticleSystem) else None

    def set_values(self, values: dict[str, Value], count: int | None) -> None:
        """Sets the parameter values, and loads the images that they name. `count` is the `particles` setting."""
        if not self.effect.is_running:
            return
        gpu = self._gpu
        file = self.effect.file
        paths = {str(values[name]) for name, parameter in self.parameters.items() if parameter.kind == "image"}
        for path in paths - self._pictures.keys():
            self._pictures[path] = load_picture(gpu, path)
        runner = self.runner
        if runner is None or isinstance(runner, ImageEffect) != file.is_image:
            runner = ImageEffect(gpu) if file.is_image else ParticleSystem(gpu, self.effect.use_compute)
        if isinstance(runner, ParticleSystem):
            own = values.get("particles")
            runner.prepare(file, max(own, 1) if self.has_own_count and isinstance(own, int) else count)
        if runner is not self.runner:
            gpu.free(self.runner)
            self.runner = gpu.own(runner)
        gpu.free(*(self._pictures.pop(path) for path in self._pictures.keys() - paths))
        self.values = values
        self._drawn_as = None

    def restart(self) -> None:
        """Makes the effect drop its particles or stored images, and start again at the next draw."""
        self._drawn_as = None
        if self.runner is not None:
            self.runner.restart()

    def draw(self, effect_context: EffectContext, values: Mapping[str, Value], weight: float) -> None:
        """Renders the effect off screen with these parameter values, and blends it onto the canvas.

        If nothing has changed since the last call, the last rendering is blended again. During a cross-fade,
        `values` differ from the layer's own, and `weight` scales its opacity.
        """
        if self.runner is None:
            return
        file = self.effect.file
        context = effect_context.frame_context
        drawn_as = (
            effect_context.clock.time_ns,
            effect_context.panes,
            context.frames,
            context.settings.revision,
            values,
        )
        if drawn_as != self._drawn_as:
            self._drawn_as = drawn_as
            given = {name: self._pictures.get(str(values[name]), values[name]) for name in file.uniforms}
            uniforms = {uniform_name(name): value for name, value in given.items()}
            numbers = {name: float(value) for name, value in given.items() if isinstance(value, int | float)}
            self.runner.draw(effect_context, self.effect, uniforms, numbers)
        opacity = 1.0 if "opacity" in file.uniforms else values["opacity"]
        assert isinstance(opacity, int | float)
        blend = "over" if "blend" in file.uniforms else str(values["blend"])
        lightness = sum(context.inputs["background"]) / 3 if blend == "over" else 0.0
        paper = min(max((lightness - _DARKEST_PAPER) / (_PAPER - _DARKEST_PAPER), 0.0), 1.0)
        start_blending(self._gpu, blend)
        for rect in self.runner.viewports(effect_context):
            effect_context.canvas.use(rect)
            self.runner.blend({"opacity": opacity * weight, "paper": paper})

    def release(self) -> None:
        self._gpu.free(self.runner, *self._pictures.values())
        self.effect.release()


def load_picture(gpu: Gpu, path: str) -> moderngl.Texture:
    """Returns an image file as a repeating texture: premultiplied, bottom row first.

    An empty path gives plain white.
    """
    size, texels = (
        _decoded(Path(path), min(MAX_PICTURE_SIDE, gpu.max_texture_side)) if path else ((1, 1), b"\xff" * 4)
    )
    texture = gpu.own(gpu.ctx.texture(size, 4, texels))
    texture.build_mipmaps()
    return texture


def _decoded(path: Path, longest_side: int) -> tuple[tuple[int, int], bytes]:
    """Returns an image file's size, and its premultiplied RGBA bytes with the bottom row first."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as stored:
            if max(stored.size) > longest_side:
                raise KinectVizError(f"{path} is more than {longest_side} pixels a side. Use a smaller image.")
            image = ImageOps.exif_transpose(stored)
            assert image is not None
            if image.mode.startswith("I;16"):  # converting would clip it to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGBA").convert("RGBa").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
            return image.size, image.tobytes()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, huge, or no image"
        raise KinectVizError(f"Cannot read the image {path}: {cause}. Name a PNG or JPEG file.") from error
