"""Runs an image effect, which paints every pixel, and the fluid simulation that such an effect may stir."""

import math
from itertools import pairwise

from kinectviz.model.clock import SECOND
from kinectviz.render.effects.bloom import LayerBlender
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext, eye_inputs
from kinectviz.render.effects.painter import Painter
from kinectviz.render.effects.pane_textures import fitted
from kinectviz.render.effects.surface_grid import SurfaceGrid
from kinectviz.render.effects.texel_pass import engine_pass, prefers_compute, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RG32F, RGBA16F, Canvas, PingPong
from kinectviz.render.panes import Rect
from kinectviz.render.particles.schedule import STEPS_PER_SECOND

_MOST_MEMORY_PIXELS = 1280 * 720
_LONGEST_STEP = 1 / 22
_MOST_STEPS = 4
_FIRST_STEP = 1 / 30
_LEVELS = 6
_COARSEST_CELLS = 45


class ImageEffect:
    """Draws an image effect, which is one that paints every pixel and has no particles.

    It runs the effect's GLSL functions: `stir` drives a fluid simulation, `remember` updates a texture that lasts
    between frames, and `paint` gives the colors. `grid` runs those that simulate on the surface. In a split view it
    covers only the first pane.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._blender = LayerBlender(gpu)
        self._flow = Flow(gpu)
        self.grid = SurfaceGrid(gpu)
        self._picture, self._memory = (PingPong(gpu, RGBA16F, smooth=True) for _ in range(2))
        self._drawn_ns: int | None = None
        self._seconds = _FIRST_STEP

    def restart(self) -> None:
        """Makes the next draw clear the textures that the effect keeps between frames, and stop its fluid."""
        self._drawn_ns = None

    def draw(
        self, effect_context: EffectContext, effect: Effect, uniforms: Inputs, numbers: dict[str, float]
    ) -> None:
        """Advances the effect to the current time, and paints it off screen for `blend` to use.

        `numbers` has the values of the effect's numeric parameters, by name.
        """
        gpu = self._gpu
        context = effect_context.frame_context
        pane = effect_context.panes[0]
        clock = effect_context.clock
        is_compute = prefers_compute(gpu, context) and not effect.file.needs_fragments
        programs = {job: effect.program(job, (*context.defines, pane.define), is_compute) for job in effect.jobs}
        clear = self._drawn_ns is None or any(step.wipes for step in effect_context.steps)
        elapsed = _FIRST_STEP if self._drawn_ns is None or clear else (clock.time_ns - self._drawn_ns) / SECOND
        self._drawn_ns, self._seconds = clock.time_ns, elapsed if elapsed > 0 else self._seconds
        inputs = {
            **effect_context.inputs_for(*programs.values()),
            **eye_inputs(pane),
            **uniforms,
            "time": clock.shader_time(clock.running_ns * STEPS_PER_SECOND / SECOND),
            "frame_seconds": self._seconds,
            "beneath_picture": effect_context.canvas.texture,
        }
        size = pane.rect[2:]
        self._picture.fit(size, clear)
        self._memory.fit(fitted(size, _MOST_MEMORY_PIXELS) if "remember" in programs else (1, 1), clear)
        self._flow.fit(size, clear)
        if elapsed > 0:  # while time stands still, the same picture is painted again from the same last one
            self._picture.swap()
        inputs["last_picture"] = self._picture.older.texture
        if effect.file.has_grid:
            inputs |= self.grid.advance(effect_context, programs, inputs, numbers["cell_size"], clear)
        steps = min(
            math.ceil(elapsed / _LONGEST_STEP), _MOST_STEPS // 2 if effect_context.must_hurry else _MOST_STEPS
        )
        for _ in range(steps):
            inputs["step_seconds"] = min(elapsed / steps, _LONGEST_STEP)
            if "stir" in programs:
                self._flow.step(context, programs["stir"].set(inputs, remembered=self._memory.newest.texture))
            if "remember" in programs:
                programs["remember"].set(inputs, self._flow.inputs, remembered=self._memory.newest.texture)
                self._memory.swap()
                run_pass(gpu, programs["remember"], self._memory.newest)
        programs["paint"].set(inputs, self._flow.inputs, remembered=self._memory.newest.texture)
        run_pass(gpu, programs["paint"], self._picture.newest)
        gpu.end_pass()
        self._blender.prepare(effect_context.painter, self._picture.newest, numbers["glow"], pane.rect[:2])

    def viewports(self, effect_context: EffectContext) -> list[Rect]:
        """Returns the rectangles of the rendered picture that the effect is blended over."""
        return [effect_context.panes[0].rect]

    def blend(self, painter: Painter, target: Canvas, rect: Rect, mode: str, inputs: Inputs) -> None:
        """Blends what `draw` painted onto a rectangle of `target`, in the blend mode `mode`."""
        self._blender.blend(painter, target, rect, mode, inputs)

    def release(self) -> None:
        for part in (self._blender, self._flow, self.grid, self._picture, self._memory):
            part.release()


class Flow:
    """A 2D simulation of an incompressible fluid in a closed box, which image effects can stir.

    It uses the method of "Stable Fluids" (Stam 1999) on a staggered grid.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.velocity = PingPong(gpu, RG32F, smooth=True)
        """The velocity in cells a second, across each cell's left and bottom sides."""
        self._levels = [PingPong(gpu, RG32F, smooth=True) for _ in range(_LEVELS)]
        """The multigrid levels, from the finest. Each holds the pressure, and what its Laplacian should be."""

    @property
    def inputs(self) -> Inputs:
        return {"flow_velocity": self.velocity.newest.texture}

    def fit(self, picture: Size, clear: bool) -> None:
        """Sizes the fluid's grids to the aspect ratio of `picture`. With `clear`, it also stops all motion."""
        root = math.sqrt(picture[0] / picture[1])
        across, down = (min(max(round(math.sqrt(_COARSEST_CELLS) * side), 2), 24) for side in (root, 1 / root))
        for pair, halvings in ((self.velocity, 0), *zip(self._levels, range(_LEVELS), strict=True)):
            pair.fit((across << _LEVELS - 1 - halvings, down << _LEVELS - 1 - halvings), clear)

    def step(self, context: FrameContext, stirring: Program) -> None:
        """Advances the flow by one step.

        The program `stirring` advects it and adds the effect's forces. A pressure solve then removes its
        divergence.
        """
        stirring.set(self.inputs)
        self._into(self.velocity, stirring)
        finest = self._levels[0]
        self._run(context, "DIVERGE", finest, self.velocity)
        # One multigrid V-cycle, starting from the last step's pressure.
        for finer, coarser in pairwise(self._levels):
            self._run(context, "RELAX", finer)
            self._run(context, "RESTRICT", coarser, finer)
        for _ in range(2):
            self._run(context, "RELAX", self._levels[-1])
        for coarser, finer in pairwise(reversed(self._levels)):
            self._run(context, "CORRECT", finer, coarser)
            self._run(context, "RELAX", finer)
        self._run(context, "PROJECT", self.velocity, finest)

    def release(self) -> None:
        for pair in (self.velocity, *self._levels):
            pair.release()

    def _run(self, context: FrameContext, job: str, target: PingPong, other: PingPong | None = None) -> None:
        """Runs one stage of the fluid's pressure solver, such as "RELAX", and writes the result to `target`.

        The stage, which is in shaders/layers/pressure.glsl, reads `target` and may also read `other`.
        """
        program = engine_pass(self._gpu, context, "pressure", (job,))
        self._into(target, program.set(own=target.newest.texture, other=(other or target).newest.texture))

    def _into(self, target: PingPong, program: Program) -> None:
        """Swaps the two canvases of `target`, and runs a shader program to fill the one that is now the newest."""
        target.swap()
        run_pass(self._gpu, program, target.newest)
