"""Runs a Shadertoy shader, and gives it the inputs that the site would: time, a mouse and four channels."""

from datetime import datetime, timedelta
from functools import cache

import moderngl
import numpy as np

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.model.bodies import HandState, Joint
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.effects.bloom import LayerBlender
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.pictures import Picture
from kinectviz.render.effects.shadertoy_source import CHANNELS
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.render.panes import Pane, Rect
from kinectviz.render.particles.schedule import TIME_PERIOD
from kinectviz.render.skeleton_buffer import PARENTS_DEFINE

_TIME_PERIOD = 16 * TIME_PERIOD
"""The seconds after which `iTime` starts again. Until then a float holds it to a millisecond."""
_FIRST_STEP = 1 / 30
_NOISE_SIDE = 256
_SAMPLE_RATE = 44100.0
_FIXED_DATE = datetime(2000, 1, 1, 10, 10)
"""The date and time at which `iDate` starts when the picture is not live, so that every rendering is the same."""


class ShadertoyEffect:
    """Draws a shader's `mainImage` over the whole picture, or over the first pane of a split view."""

    def __init__(self, gpu: Gpu, is_live: bool) -> None:
        self._gpu = gpu
        self._is_live = is_live
        self._blender = LayerBlender(gpu)
        self._picture = Canvas(gpu, RGBA8, smooth=True)
        self._scene = Canvas(gpu, RGBA8, smooth=True)
        self._noise = Picture(gpu)
        self.restart()

    def restart(self) -> None:
        """Makes the next draw the shader's first frame, with the mouse not yet moved."""
        self._drawn_ns: int | None = None
        self._frame = 0
        self._step_seconds = _FIRST_STEP
        self._mouse = _Mouse()

    def draw(
        self, effect_context: EffectContext, effect: Effect, uniforms: Inputs, numbers: dict[str, float]
    ) -> None:
        """Runs the shader off screen for `blend` to use. `uniforms` has its parameters, but no empty channel."""
        pane, clock = effect_context.panes[0], effect_context.clock
        program = effect.program("shadertoy", (PARENTS_DEFINE,), False)
        if self._drawn_ns is not None and clock.time_ns > self._drawn_ns:
            self._frame += 1
            self._step_seconds = (clock.time_ns - self._drawn_ns) / SECOND
        self._drawn_ns = clock.time_ns
        running = clock.running_ns / SECOND
        channels = {
            name: uniforms.get(name) or self._default_channel(effect_context, name)
            for name in CHANNELS
            if name in effect.file.uniforms
        }
        size = pane.cell[2:]
        sizes = [(*(channels[name].size if name in channels else size), 1) for name in CHANNELS]
        self._picture.fit(size)
        self._picture.clear((0, 0, 0, 1))  # what the site shows of a pixel that is discarded
        self._gpu.opaque()
        program.set(
            uniforms,
            channels,
            iResolution=(*size, 1),
            iTime=running % _TIME_PERIOD,
            iTimeDelta=self._step_seconds,
            iFrameRate=1 / self._step_seconds,
            iFrame=self._frame,
            iMouse=self._mouse.follow(effect_context.frame_context.frames, pane, self._frame),
            iDate=_date_input(datetime.now() if self._is_live else _FIXED_DATE + timedelta(seconds=running)),
            iSampleRate=_SAMPLE_RATE,
            iChannelTime=(running % _TIME_PERIOD,) * len(CHANNELS),
            iChannelResolution=np.array(sizes, np.float32).tobytes(),
        ).fill()
        self._blender.prepare(effect_context.painter, self._picture, numbers["glow"], pane.cell[:2])

    def viewports(self, effect_context: EffectContext) -> list[Rect]:
        """Returns the rectangles of the rendered picture that the shader is blended over."""
        return [effect_context.panes[0].cell]

    def blend(self, painter: Painter, target: Canvas, rect: Rect, mode: str, inputs: Inputs) -> None:
        """Blends what `draw` made onto a rectangle of `target`, in the blend mode `mode`."""
        self._blender.blend(painter, target, rect, mode, {**inputs, "paper": 0.0})

    def release(self) -> None:
        for part in (self._blender, self._picture, self._scene, self._noise):
            part.release()

    def _default_channel(self, effect_context: EffectContext, name: str) -> moderngl.Texture:
        """Returns the texture of a channel that has no image: all that lies behind the layer, or else noise."""
        if name != CHANNELS[0]:
            return self._noise.send(_noise())
        canvas, (left, bottom, *size) = effect_context.canvas, effect_context.panes[0].cell
        self._scene.fit((size[0], size[1]))
        self._scene.use((-left, -bottom, *canvas.size))
        self._gpu.opaque()
        self._gpu.program("copy.frag").set(image=canvas.texture).fill()
        return self._scene.texture


class _Mouse:
    """Shadertoy's mouse, worked by a hand. A fist or a pinch holds the button down."""

    def __init__(self) -> None:
        self._place = np.zeros(2)
        """Where the hand was last seen, as shares of the picture from its bottom left."""
        self._pressed_at = np.zeros(2)
        self._pressed_frame: int | None = None

    def follow(self, frames: FrameSet, pane: Pane, frame: int) -> tuple[float, ...]:
        """Returns `iMouse` for the picture numbered `frame`, in pixels: (x, y, x of the press, y of the press).

        As on the site, the third is negative unless the button is down, and the fourth unless it has just gone
        down.
        """
        corner, size = np.array(pane.cell[:2]), np.array(pane.cell[2:])
        is_down = False
        for position, is_closed in _hands_in(frames):
            if np.isfinite(pixel := pane.project(position)).all():
                self._place = np.clip((pixel - corner) / size, 0.5 / size, 1)
                is_down = is_closed
                break
        if not is_down:
            self._pressed_frame = None
        elif self._pressed_frame is None:
            self._pressed_frame = frame
            self._pressed_at = self._place
        signs = np.where([is_down, self._pressed_frame == frame], 1, -1)
        return tuple(np.concatenate([self._place * size, signs * self._pressed_at * size]).tolist())


def _hands_in(frames: FrameSet) -> list[tuple[F32Array, bool]]:
    """Returns (position in camera space, whether it makes a fist or pinches) for each hand.

    The first player's right hand comes first, and the hands that have no body in view come last.
    """
    pinching = {(hand.body, hand.side) for hand in frames.found_hands if hand.is_pinching}
    of_players = [
        (player.positions[joint], state == HandState.CLOSED or (player.id, side) in pinching)
        for player in sorted(frames.players, key=lambda each: each.slot)
        for side, joint, state in (
            ("right", Joint.HAND_RIGHT, player.right_hand),
            ("left", Joint.HAND_LEFT, player.left_hand),
        )
        if player.tracking[joint]
    ]
    alone = [(hand.points.mean(axis=0), hand.is_pinching) for hand in frames.found_hands if hand.body is None]
    return of_players + alone


def _date_input(now: datetime) -> tuple[float, ...]:
    """Returns `iDate` for a moment: (year, month counted from 0, day of the month, seconds since midnight)."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return now.year, now.month - 1, now.day, (now - midnight).total_seconds()


@cache
def _noise() -> U8Array:
    """Returns a square of random RGBA bytes, which is always the same.

    Green is red again, and alpha is blue again, 37 texels right and 17 up. Shaders that make 3D noise from one read
    of the site's noise texture rely on that.
    """
    noise = np.random.default_rng(0).integers(0, 256, (_NOISE_SIDE, _NOISE_SIDE, 4), np.uint8)
    noise[..., 1::2] = np.roll(noise[..., ::2], (-17, 37), (0, 1))
    return noise
