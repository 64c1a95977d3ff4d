"""An image layer shows a still picture, such as a logo or a backdrop."""

from kinectviz.render.content.content_layer import (
    WHITE,
    ContentLayer,
    Extent,
    box_extent,
    box_parameters,
    check_exists,
    first_pane,
    placed,
)
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.layer import LayerHost, Values
from kinectviz.render.effects.parameters import Parameter, stacking_parameters
from kinectviz.render.gl.gpu import Size
from kinectviz.render.gl.textures import Canvas

_LOGO_SIZE = 0.3
"""The default size of an image that is transparent anywhere, as a share of the picture."""


class ImageLayer(ContentLayer):
    """Shows an image file. By default an opaque one is as large as fits, and a transparent one is a small logo."""

    def __init__(self, host: LayerHost, name: str, source: str, use_compute: bool) -> None:
        super().__init__(host, name, source, use_compute)
        self.pictures.load({"image": source})
        texels = self.pictures.texels("image")
        assert texels is not None
        if texels[..., 3].min() < 255:
            self.parameters.update(box_parameters(_LOGO_SIZE, "contain"))

    @classmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        check_exists(source)
        image = Parameter("image", source, help="the file that is shown")
        return {**box_parameters(1.0, "contain"), "image": image, **stacking_parameters()}

    def extent(self, within: Size) -> Extent | None:
        texels = self.pictures.texels("image")
        return None if texels is None else box_extent((texels.shape[1], texels.shape[0]), self.values, within)

    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        texture = self.pictures.texture("image")
        content, shown = placed(texture.size, values, first_pane(effect_context, target).cell)
        program = self._gpu.program("content/image.frag").set(image=texture, tint=WHITE)
        texture.repeat_x = texture.repeat_y = False
        self._fill(program, target, content, shown, blend, opacity)
