"""Prepares the GPU's search for what hides a point from the color camera, which is in shaders/lib/occlusion.glsl.

Whatever hides a point lies beside it in the depth image, along the line between the two cameras, and the nearer it
is, the farther beside. A coarse image of the nearest depth on that line lets most points end the search at once.
"""

from kinectviz.model.occlusion import baseline_of
from kinectviz.render.effects.texel_pass import pass_shaders, prefers_compute, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R32F, Canvas

_TILE = 8
"""The depth pixels along a tile's side. shaders/lib/occluder_tiles.glsl has the same number."""


class Occluders:
    """The passes that find, for each tile of one sensor's depth image, the nearest depth that can hide its
    points.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._within = Canvas(gpu, R32F)
        self._beside = Canvas(gpu, R32F)

    def update(self, context: FrameContext) -> Inputs:
        """Returns the uniforms of shaders/lib/occlusion.glsl for a frame set.

        It returns an empty dict if depth and color share one viewpoint, since no point can then be hidden.
        """
        frames, gpu = context.frames, self._gpu
        if (depth := frames.depth) is None or (baseline := baseline_of(frames.calibration)) is None:
            return {}
        width, height = depth.size
        for canvas in (self._within, self._beside):
            canvas.fit((-(-width // _TILE), -(-height // _TILE)))
        # Unfiltered, since what a filter drops is still in the color camera's way.
        readings = context.images.depth(depth)
        shaders = pass_shaders(prefers_compute(gpu, context))
        run_pass(gpu, gpu.program(*shaders, body="occluders_within.glsl").set(readings=readings), self._within)
        program = gpu.program(*shaders, body="occluders_beside.glsl")
        program.set(nearest_within=self._within.texture, baseline=(*baseline.direction, baseline.parallax))
        run_pass(gpu, program, self._beside)
        return {"readings": readings, "nearest_occluders": self._beside.texture, "color_center": baseline.center}
