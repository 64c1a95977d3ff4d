"""Blends layers onto the picture in turn, clips them, and keeps content sharp while the effects are drawn
coarsely.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.layer import Layer, Stacking, Values
from kinectviz.render.effects.painter import start_blending
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RGBA8, Canvas


class Stacker:
    """Draws a stack of layers, from the back to the front."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._sheet = Canvas(gpu, RGBA8, smooth=True)
        """A clear canvas for one layer at a time, which is then clipped or enlarged on its way to the picture."""
        self._large_sheet = Canvas(gpu, RGBA8, smooth=True)

    def draw(
        self,
        effect_context: EffectContext,
        stack: Sequence[tuple[Layer, Values, float]],
        enlarge: Callable[[], Canvas] | None,
    ) -> None:
        """Draws each (layer, its parameter values, a factor for its opacity) onto the context's canvas.

        At the first layer that `is_sharp`, it calls `enlarge` and goes on with the canvas that this returns.
        """
        running = [each for each in stack if each[0].is_running]
        canvas = target = effect_context.canvas
        for place, (layer, values, weight) in enumerate(running):
            if layer.is_sharp and enlarge is not None and target is canvas:
                target = enlarge()
            layer.render(effect_context, values)
            stacking = layer.stacking(values)
            stacking = replace(stacking, opacity=stacking.opacity * weight)
            self._blend(effect_context, layer, values, stacking, target)
            # Effects look at the coarse canvas to see what lies behind them.
            if target is not canvas and any(each.reads("beneath_picture") for each, *_ in running[place + 1 :]):
                self._blend(effect_context, layer, values, stacking, canvas)

    def _blend(
        self, effect_context: EffectContext, layer: Layer, values: Values, stacking: Stacking, target: Canvas
    ) -> None:
        """Blends one layer onto `target`: directly, or by way of a sheet if it is to be clipped or enlarged."""
        if not stacking.opacity:
            return
        size = target.size if layer.is_sharp else effect_context.canvas.size
        if stacking.clip == "none" and size == target.size:
            layer.paint(effect_context, values, target, stacking.blend, stacking.opacity)
            return
        sheet = self._sheet if size == effect_context.canvas.size else self._large_sheet
        sheet.fit(size)
        effect_context.painter.clear(sheet)
        layer.paint(effect_context, values, sheet, "over", stacking.opacity)
        program, inputs = self._clipping(effect_context, stacking.clip)
        target.use()
        start_blending(self._gpu, stacking.blend)
        program.set(inputs, sheet=sheet.texture, target_size=target.size).fill()

    def _clipping(self, effect_context: EffectContext, clip: str) -> tuple[Program, Inputs]:
        """Returns (the program that copies a sheet through the mask that `clip` names, the mask's uniforms)."""
        pane = effect_context.panes[0]
        if clip == "not-cloud" and pane.view != "cloud":
            clip = "not-people"  # an image leaves no gaps to show through
        defines = switched_on(
            PEOPLE=clip == "people",
            NOT_PEOPLE=clip == "not-people",
            NOT_CLOUD=clip == "not-cloud" and effect_context.cloud,
        )
        program = self._gpu.program("content/clip.frag", defines=defines)
        width, height = effect_context.canvas.size
        shares = tuple(each / side for each, side in zip(pane.rect, (width, height, width, height), strict=True))
        return program, {**effect_context.inputs_for(program), **effect_context.cloud, "pane_shares": shares}
