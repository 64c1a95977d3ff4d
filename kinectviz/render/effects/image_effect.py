"""Runs an image effect: its flow, its memory, and then its picture."""

import math

from kinectviz.model.clock import SECOND
from kinectviz.render.effects.bloom import Sheet
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext, eye_inputs
from kinectviz.render.effects.flow import Flow
from kinectviz.render.effects.passes import prefers_compute, run_pass
from kinectviz.render.effects.scene_textures import fitted
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA16F, PingPong
from kinectviz.render.panes import Rect
from kinectviz.render.particles.schedule import STEPS_PER_SECOND

_MOST_MEMORY_PIXELS = 1280 * 720
_LONGEST_STEP = 1 / 22
_MOST_STEPS = 4
_FIRST_STEP = 1 / 30


class ImageEffect:
    """In a split view it covers the first pane."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._sheet, self._flow = gpu, Sheet(gpu), Flow(gpu)
        self._picture, self._memory = (PingPong(gpu, RGBA16F, smooth=True) for _ in range(2))
        self._drawn_ns: int | None = None
        self._seconds = _FIRST_STEP

    def restart(self) -> None:
        self._drawn_ns = None

    def draw(self, stage: EffectContext, effect: Effect, uniforms: Inputs, numbers: dict[str, float]) -> None:
        gpu, scene, pane, clock = self._gpu, stage.scene, stage.panes[0], stage.clock
        is_compute = prefers_compute(gpu, scene) and not effect.file.needs_fragments
        programs = {job: effect.program(job, (*scene.defines, pane.define), is_compute) for job in effect.jobs}
        afresh = self._drawn_ns is None or any(step.wipes for step in stage.steps)
        elapsed = _FIRST_STEP if self._drawn_ns is None or afresh else (clock.time_ns - self._drawn_ns) / SECOND
        self._drawn_ns, self._seconds = clock.time_ns, elapsed if elapsed > 0 else self._seconds
        inputs = {
            **stage.inputs_for(*programs.values()),
            **eye_inputs(pane),
            **uniforms,
            "time": clock.shader_time(clock.running_ns * STEPS_PER_SECOND / SECOND),
            "frame_seconds": self._seconds,
            "beneath_picture": stage.canvas.texture,
        }
        size = pane.rect[2:]
        self._picture.fit(size, afresh)
        self._memory.fit(fitted(size, _MOST_MEMORY_PIXELS) if "remember" in programs else (1, 1), afresh)
        self._flow.fit(size, afresh)
        if elapsed > 0:  # while time stands still, the same picture is painted again from the same last one
            self._picture.swap()
        inputs["last_picture"] = self._picture.older.texture
        steps = min(math.ceil(elapsed / _LONGEST_STEP), _MOST_STEPS // 2 if stage.must_hurry else _MOST_STEPS)
        for _ in range(steps):
            inputs["step_seconds"] = min(elapsed / steps, _LONGEST_STEP)
            if "stir" in programs:
                self._flow.step(scene, programs["stir"].set(inputs, remembered=self._memory.newest.texture))
            if "remember" in programs:
                programs["remember"].set(inputs, self._flow.inputs, remembered=self._memory.newest.texture)
                self._memory.swap()
                run_pass(gpu, programs["remember"], self._memory.newest)
        programs["paint"].set(inputs, self._flow.inputs, remembered=self._memory.newest.texture)
        run_pass(gpu, programs["paint"], self._picture.newest)
        self._sheet.take(self._picture.newest, numbers["glow"], pane.rect[:2])

    def places(self, stage: EffectContext) -> list[Rect]:
        return [stage.panes[0].rect]

    def lay(self, laying: Inputs) -> None:
        self._sheet.lay(laying)

    def release(self) -> None:
        for part in (self._sheet, self._flow, self._picture, self._memory):
            part.release()
