"""Draws a sensor's points as its color camera sees them, so that the ones that it cannot see get no color."""

import moderngl

from kinectviz.model.occlusion import baseline_of
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R32UI, Canvas

_ROUNDS = 2**16


class Occluders:
    """The depth buffer of shaders/lib/occlusion.glsl, for one sensor."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._splatted, self._rasterized = Canvas(gpu, R32UI), Canvas(gpu, R32UI, depth=True)
        self._round = 0
        """Each round's values beat all earlier ones, which spares the compute path a pass that clears."""

    def update(self, scene: FrameContext) -> Inputs:
        """Draws the buffer, and returns its shader's inputs; none if both cameras are in one place."""
        frames, images, gpu = scene.frames, scene.images, self._gpu
        if frames.depth is None or (baseline := baseline_of(frames.calibration)) is None:
            return {}
        canvas = self._splatted if scene.use_compute else self._rasterized
        canvas.fit(baseline.size)
        self._round = self._round % (_ROUNDS - 1) + 1
        if self._round == 1 or not scene.use_compute:
            canvas.clear()
        inputs = {
            "color_center": baseline.center,
            "baseline": (*baseline.direction, baseline.parallax),
            "occluder_margin": baseline.margin,
            "occluder_step": baseline.step,
            "occluder_round": self._round,
        }
        # Unfiltered, since what a filter drops is still in the color camera's way.
        readings = {
            "depth": images.depth.send(frames.depth.millimeters),
            "rays": images.rays.send(frames.calibration.rays),
        }
        if scene.use_compute:
            canvas.texture.bind_to_image(0)
            program = gpu.program("occluders.comp").set(images.calibration_inputs, inputs, readings)
            program.dispatch_over(frames.depth.size)
        else:
            gpu.opaque(moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE)
            program = gpu.program("occluders.vert", "cloud_points.frag").set(
                images.calibration_inputs, inputs, readings
            )
            program.draw(moderngl.POINTS, 2 * frames.depth.millimeters.size)
        return {**inputs, "occluders": canvas.texture}
