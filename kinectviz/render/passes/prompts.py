"""Draws what tells an audience how to act over the finished picture: buttons, cursors, a countdown and a flash."""

from dataclasses import dataclass

import moderngl
import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import RGBA8, Canvas, new_texture
from kinectviz.render.passes.post_process import PostProcess
from kinectviz.render.passes.projector import picture_from_screen
from kinectviz.render.text import text_image
from kinectviz.settings.areas import Region
from kinectviz.settings.drawing import RenderSettings

_Pair = tuple[float, float]
_Color = tuple[float, ...]

_WHITE = (1.0, 1.0, 1.0)
_RED = (1.0, 0.25, 0.2)
_SHADE = (0.0, 0.0, 0.0, 0.62)
_CURSOR_FILL = (0.3, 0.3, 0.3, 0.4)
_PRESSED_OPACITY = 0.15
_FLASH_OPACITY = 0.6
_MIDDLE = (0.5, 0.5)
_FILMING_PLACE = (0.5, 0.1)

# Sizes, as fractions of the picture's shorter side
_RIM = 0.011
_CORNER = 0.025
_LABEL = 0.042
_CURSOR = 0.045
_COUNTDOWN = 0.32
_NUMERAL = 0.19
_FILMING = 0.08

_LABEL_SHARE = 0.75
"""The share of a button's width and height that its label may fill."""
_MAX_TEXT_TEXTURES = 512


@dataclass(frozen=True)
class Button:
    """A region of the picture, with the progress from 0 to 1 of a hand that dwells in it."""

    region: Region
    progress: float


@dataclass(frozen=True)
class Countdown:
    """The whole seconds that are left before an action, with the progress from 0 to 1 through the present one.

    Without a `number`, it is the progress of a clip that is being filmed.
    """

    number: int | None
    progress: float


@dataclass(frozen=True)
class Prompts:
    """Everything that is drawn over one picture for its audience, and that photos and clips leave out."""

    buttons: tuple[Button, ...] = ()
    cursors: tuple[_Pair, ...] = ()
    """The hands' places, in fractions of the picture from its top left corner."""
    countdown: Countdown | None = None
    flash: float = 0.0
    """The strength, from 0 to 1, of the flash that shows that a photo was taken."""


class PromptPass:
    """Draws prompts over the finished picture, and reads the picture upright before it has them."""

    def __init__(self, gpu: Gpu, finishing: PostProcess) -> None:
        self._gpu = gpu
        self._finishing = finishing
        self._upright = Canvas(gpu, RGBA8)
        self._texts: dict[object, moderngl.Texture] = {}
        self._placement: dict[str, object] = {}

    def read_upright(self, settings: RenderSettings, size: Size) -> U8Array:
        """Returns the finished picture at this size, without its flips, turn and corner pin, as RGB."""
        picture = self._finishing.picture()
        if picture_from_screen(settings) is None and picture.size == size:
            return picture.read_rgb(is_bottom_first=True)
        self._upright.fit(size)
        self._upright.use()
        self._gpu.opaque()
        program = self._gpu.program("upright.frag")
        program.set(image=picture.texture, screen_from_picture=_screen_from_picture(settings)).fill()
        return self._upright.read_rgb(is_bottom_first=False)

    def draw(self, prompts: Prompts, settings: RenderSettings) -> None:
        """Draws the prompts over the finished picture, which was drawn with these settings."""
        if prompts == Prompts():
            return
        size = self._finishing.upright_size
        unit = min(size)
        self._placement = {"upright_size": size, "screen_from_picture": _screen_from_picture(settings)}
        self._finishing.picture().use()
        self._gpu.blend_over()
        for button in prompts.buttons:
            self._draw_button(button, size)
        for cursor in prompts.cursors:
            self._draw_circle(cursor, _CURSOR * unit, 0.0, _WHITE, _CURSOR_FILL)
        if (countdown := prompts.countdown) is not None:
            if countdown.number is None:
                self._draw_circle(_FILMING_PLACE, _FILMING * unit, countdown.progress, _WHITE, (*_RED, 1.0))
            else:
                self._draw_circle(_MIDDLE, _COUNTDOWN * unit, countdown.progress, _WHITE, _SHADE)
                self._draw_text(str(countdown.number), _MIDDLE, _NUMERAL * unit, size, _WHITE)
        if prompts.flash:
            self._draw_dial(_MIDDLE, size, 0.0, 0.0, _WHITE, (prompts.flash * _FLASH_OPACITY,) * 4)
        self._gpu.opaque()

    def _draw_button(self, button: Button, size: Size) -> None:
        region, unit = button.region, min(size)
        width, height = region.pixel_size(size)
        corner = min(width / 2, height / 2, _CORNER * unit) if isinstance(region.size, tuple) else width / 2
        pressed = button.progress * _PRESSED_OPACITY
        fill = (*(level * pressed for level in region.color), pressed + _SHADE[3] * (1 - pressed))
        self._draw_dial(region.place, (width, height), corner, button.progress, region.color, fill)
        if region.label:
            room = width * _LABEL_SHARE, height * _LABEL_SHARE
            self._draw_text(region.label, region.place, _LABEL * unit, room, region.color)

    def _draw_circle(self, place: _Pair, diameter: float, progress: float, color: _Color, fill: _Color) -> None:
        self._draw_dial(place, (diameter, diameter), diameter / 2, progress, color, fill)

    def _draw_dial(
        self, place: _Pair, sides: _Pair, corner: float, progress: float, color: _Color, fill: _Color
    ) -> None:
        """Draws a box with round corners, whose rim shows a progress. `sides` and `corner` are in pixels."""
        rim = _RIM * min(self._finishing.upright_size)
        box = self._box(place, (sides[0] + 2, sides[1] + 2))  # a pixel's margin, for a smooth edge
        self._gpu.program("prompt.vert", "prompt_dial.frag").set(
            self._placement,
            prompt_box=box,
            dial_shape=(sides[0] / 2, sides[1] / 2, corner, rim),
            dial_progress=progress,
            dial_color=color,
            dial_fill=fill,
        ).fill()

    def _draw_text(self, words: str, place: _Pair, pixels: float, room: _Pair, color: _Color) -> None:
        """Draws words, centered on a place, in letters of up to `pixels` that fit a (width, height) of `room`."""
        if (key := (words, pixels, room)) not in self._texts:
            if len(self._texts) >= _MAX_TEXT_TEXTURES:
                self._gpu.free(*self._texts.values())
                self._texts.clear()
            rgba = text_image(words, pixels, within=room, wrap=True)
            self._texts[key] = new_texture(self._gpu, (rgba.shape[1], rgba.shape[0]), RGBA8, smooth=True)
            self._texts[key].write(rgba.tobytes())
        texture = self._texts[key]
        self._gpu.program("prompt.vert", "prompt_text.frag").set(
            self._placement, prompt_box=self._box(place, texture.size), image=texture, dial_color=color
        ).fill()

    def _box(self, place: _Pair, sides: _Pair) -> tuple[float, float, float, float]:
        """Returns a rectangle as its shader takes it: (center x, center y, half width, half height) in pixels."""
        width, height = self._finishing.upright_size
        return place[0] * width, (1 - place[1]) * height, sides[0] / 2, sides[1] / 2


def _screen_from_picture(settings: RenderSettings) -> bytes:
    """Returns the 3x3 uniform that takes a place in the upright picture to its place in the finished one."""
    warp = picture_from_screen(settings)
    return (np.eye(3) if warp is None else np.linalg.inv(warp)).T.astype(np.float32).tobytes()
