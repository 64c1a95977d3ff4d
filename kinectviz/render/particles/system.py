"""Runs a particle effect: steps its pool, and draws it as light or as shapes."""

import math

import moderngl

from kinectviz.model.clock import SECOND
from kinectviz.render.effects.bloom import Sheet
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext, eye_inputs
from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.render.effects.effect_names import uniform_name
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RGBA16F, Canvas
from kinectviz.render.panes import Pane, Rect
from kinectviz.render.particles.light import Light
from kinectviz.render.particles.pool import Pool, default_count
from kinectviz.render.particles.schedule import STEPS_PER_SECOND, Births, merged

_LONGEST_SHUTTER = 0.1
_STREAK_BUDGET = 4_000_000
"""Pixels of streak in a picture. With more particles, each draws a shorter piece of its own."""
_CROWD = 2_000_000
_HURRIED_WORK = 24_000
"""Steps of a particle that software GL can take for one live picture."""
_USUAL_SHAPES = 8_000
"""Shapes do not share out their light, so their count is the same on any GPU."""
_SOLIDS = ("cubes", "balls")


class ParticleSystem:
    pool: Pool

    def __init__(self, gpu: Gpu, use_compute: bool) -> None:
        self._gpu, self._use_compute = gpu, use_compute
        self._light, self._sheet = Light(gpu, use_compute), Sheet(gpu)
        self._shapes = Canvas(gpu, RGBA16F, smooth=True, depth=True)
        self._file: EffectFile | None = None
        self._births: Births | None = None
        self._drawn_ns: int | None = None

    def prepare(self, file: EffectFile, count: int | None) -> None:
        gpu, old = self._gpu, self._file
        count = count or (default_count(gpu, self._use_compute) if file.shape == "streaks" else _USUAL_SHAPES)
        if old is None or self.pool.count != count:
            pool = Pool(gpu, count, self._use_compute)
            if old is not None:
                self.pool.release()
            self.pool, self._births = pool, None
        elif file is not old:
            self.pool.forget_programs()
            if file.is_born_anywhere != old.is_born_anywhere:
                self._births = None
        self._file = file

    def restart(self) -> None:
        self._births = self._drawn_ns = None

    def draw(self, stage: EffectContext, effect: Effect, uniforms: Inputs, numbers: dict[str, float]) -> None:
        clock, pool, defines = stage.clock, self.pool, stage.scene.defines
        is_light = effect.file.shape == "streaks"
        stepper = effect.program("step", defines, self._use_compute)
        drawers: list[tuple[Pane, Program]] = []
        for pane in stage.panes:
            switches = switched_on(BEHIND_CLOUD=stage.cloud and pane.view == "cloud", CROWDED=pool.count >= _CROWD)
            variant = (*defines, pane.define, *switches)
            drawers.append((pane, effect.program(effect.jobs[1], variant, self._use_compute and is_light)))
        inputs = {
            **stage.inputs_for(stepper, *(program for _, program in drawers)),
            **uniforms,
            "particle_count": pool.count,
            "since_step": (clock.time_ns - clock.simulated_ns) / SECOND,
        }
        births = self._births = self._births or Births(pool.count, not effect.file.is_born_anywhere)
        self._gpu.opaque()
        stepper.set(inputs)
        steps = merged(stage.steps, max(_HURRIED_WORK // pool.count, 2)) if stage.must_hurry else stage.steps
        for step in steps or ([] if births.has_begun else [clock.step_in_place]):
            stepper.set(time=clock.shader_time(step.number), joints_lag=stage.joints.lag(step.end_ns))
            pool.step(stepper.set(births.inputs(step, numbers["lifetime"])))
        elapsed = math.inf if self._drawn_ns is None else (clock.time_ns - self._drawn_ns) / SECOND
        self._drawn_ns = clock.time_ns
        if is_light:
            self._draw_light(stage, drawers, inputs, elapsed, numbers)
        else:
            self._draw_shapes(stage, drawers, inputs, effect.file.shape in _SOLIDS)
            self._sheet.take(self._shapes, numbers["glow"])

    def places(self, stage: EffectContext) -> list[Rect]:
        return [pane.rect for pane in stage.panes]

    def lay(self, laying: Inputs) -> None:
        (self._light if self._file and self._file.shape == "streaks" else self._sheet).lay(laying)

    def release(self) -> None:
        for part in (self._light, self._sheet, self._shapes, self.pool):
            part.release()

    def _draw_light(
        self,
        stage: EffectContext,
        drawers: list[tuple[Pane, Program]],
        inputs: Inputs,
        elapsed: float,
        numbers: dict[str, float],
    ) -> None:
        pool, trail = self.pool, numbers["trail"]
        # Without the last picture to build on, a longer streak stands in for the trail.
        builds_on_last = 0 < elapsed <= 2 * _LONGEST_SHUTTER
        exposure = {
            "shutter": min(elapsed if builds_on_last else 1 / STEPS_PER_SECOND + trail, _LONGEST_SHUTTER),
            "longest_streak": min(max(_STREAK_BUDGET / pool.count - 1, 0), 64),
        }
        kept = math.exp(-elapsed / trail) if builds_on_last and trail > 0 else 0.0
        atlas = self._light.begin(stage.canvas.size, kept)
        for pane, program in drawers:
            pool.draw(program.set(inputs, pane.inputs, stage.cloud, atlas, exposure))
        self._light.gather(numbers["glow"])

    def _draw_shapes(
        self, stage: EffectContext, drawers: list[tuple[Pane, Program]], inputs: Inputs, are_solid: bool
    ) -> None:
        self._shapes.fit(stage.canvas.size)
        self._shapes.clear()
        if are_solid:
            self._gpu.opaque(moderngl.DEPTH_TEST)
        else:
            self._gpu.blend_over()
        for pane, program in drawers:
            self._shapes.use(pane.rect)
            program.set(inputs, eye_inputs(pane), stage.cloud, sprite_image=inputs.get(uniform_name("sprite")))
            self.pool.draw(program)
