"""Runs an image effect's simulation on a grid of square cells that lies on the floor, wall or table."""

import math
from collections.abc import Mapping

from kinectviz.model.clock import SECOND
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.texel_pass import run_pass
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RGBA32F, PingPong
from kinectviz.render.particles.schedule import STEPS_PER_SECOND

MOST_CELLS = 120_000
_MOST_CELLS_ALONG = 2048
_SMALLEST_CELL = 0.001
_STEPS_PER_TICK = 2
"""The number of the grid's steps in each step of the effects' clock."""
_MOST_HURRIED_TICKS = 6
_USUAL_SET_SECONDS = 1 / 30
_LONGEST_SET_SECONDS = 0.25
_UNIFORM_OF_JOB = {
    "sense_cell": "sensed_cells",
    "summarize_cells": "cells_summary",
    "step_cell": "stepped_cells",
    "finish_cell": "finished_cells",
}
"""The name of the texture in shaders/lib/grid.glsl that holds the results of each of the effect's functions."""


def grid_for(extent: tuple[float, float], cell_size: float) -> tuple[Size, float]:
    """Returns (the columns and rows, a cell's side in meters) of a grid that covers a width and height in meters.

    The cells are larger than `cell_size` if there would otherwise be more than about `MOST_CELLS`.
    """
    width, height = extent
    side = max(cell_size, _SMALLEST_CELL, math.sqrt(width * height / MOST_CELLS), max(extent) / _MOST_CELLS_ALONG)
    return (math.ceil(width / side), math.ceil(height / side)), side


class SurfaceGrid:
    """The textures of one effect's simulation on the surface, and the passes that advance them.

    Its cells are sized in meters and its steps are fixed, so neither the picture's size nor its rate changes it.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.results = {job: PingPong(gpu, RGBA32F, smooth=True) for job in _UNIFORM_OF_JOB}
        """What each of the effect's grid functions last returned, by the function's name."""
        self._laid_as: object = None
        self._sensed_ns: int | None = None

    def advance(
        self,
        effect_context: EffectContext,
        programs: Mapping[str, Program],
        inputs: Inputs,
        cell_size: float,
        clear: bool,
    ) -> Inputs:
        """Brings the simulation up to the clock's time, and returns the uniforms by which shaders read it.

        It starts again with `clear`, or if the surface or the size of its cells has changed.
        """
        size, side = grid_for(inputs["surface_extent"], cell_size)
        laid_as = inputs["spot_from_camera"], size, side, tuple(programs)
        if clear or laid_as != self._laid_as:
            self._laid_as = laid_as
            self._sensed_ns = None
            for job, pair in self.results.items():
                pair.fit(size if job in programs and job != "summarize_cells" else (1, 1), clear=True)
        layout = {"cell_count": size, "cell_meters": side}

        def run(job: str, **uniforms: float) -> None:
            if job in programs:
                programs[job].set(inputs, layout, self._textures(), uniforms)
                self.results[job].swap()
                run_pass(self._gpu, programs[job], self.results[job].newest)

        if seconds := self._seconds_since_sensing(effect_context.frame_context.frames.time_ns):
            run("sense_cell", step_seconds=seconds)
            run("summarize_cells", step_seconds=seconds)
        ticks = effect_context.steps[-_MOST_HURRIED_TICKS:] if effect_context.must_hurry else effect_context.steps
        for tick in ticks:
            for part in range(_STEPS_PER_TICK):
                time = effect_context.clock.shader_time(tick.number + part / _STEPS_PER_TICK)
                run("step_cell", step_seconds=1 / (STEPS_PER_SECOND * _STEPS_PER_TICK), time=time)
        run("finish_cell")
        return {**layout, **self._textures()}

    def release(self) -> None:
        for pair in self.results.values():
            pair.release()

    def _textures(self) -> Inputs:
        return {_UNIFORM_OF_JOB[job]: pair.newest.texture for job, pair in self.results.items()}

    def _seconds_since_sensing(self, time_ns: int) -> float:
        """Notes the time of the frame set being drawn, and returns the seconds since the last one. They are 0 for
        the same set.
        """
        last_ns, self._sensed_ns = self._sensed_ns, time_ns
        if last_ns is None or time_ns < last_ns:
            return _USUAL_SET_SECONDS
        return min((time_ns - last_ns) / SECOND, _LONGEST_SET_SECONDS)
