"""The depth filters clean a depth image on the GPU, from R16UI to R16UI.

The frames themselves are never changed.
"""

import moderngl

from kinectviz.model.depth_filters import LONGEST_MEMORY_NS, SPATIAL_FILTERS
from kinectviz.model.frames import DepthFrame
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import R16UI, PingPong


class DepthFilters:
    """The pass that runs the chosen filters on one sensor's depth."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._steps = PingPong(gpu, R16UI)
        self._history = PingPong(gpu, R16UI)
        self._remembered_ns: int | None = None
        self._made_from: object = None
        self._result: moderngl.Texture | None = None

    def clean(self, frame: DepthFrame, context: FrameContext) -> moderngl.Texture:
        """Uploads a depth frame, and returns its texture after the filters that are switched on.

        The result is cached.
        """
        settings = context.settings
        chosen = [name for name in SPATIAL_FILTERS if getattr(settings, name)]
        made_from = frame, chosen, settings.smooth_time
        if self._result is not None and made_from == self._made_from:
            return self._result
        depth = context.images.depth(frame)
        self._gpu.opaque()
        for name in chosen:
            self._steps.turn(frame.size)
            self._gpu.program(f"filters/{name}.frag").set(
                depth=depth, focal=context.frames.calibration.depth.fy
            ).fill()
            depth = self._steps.newest.texture
        if settings.smooth_time:
            depth = self._smooth_in_time(depth, frame, settings.smooth_time)
        self._made_from = made_from
        self._result = depth
        return depth

    def _smooth_in_time(self, depth: moderngl.Texture, frame: DepthFrame, memory: float) -> moderngl.Texture:
        """Returns the depth averaged with earlier frames, which have the weight `memory`."""
        follows = self._remembered_ns is not None and 0 < frame.time_ns - self._remembered_ns < LONGEST_MEMORY_NS
        self._remembered_ns = frame.time_ns
        self._history.turn(frame.size)
        program = self._gpu.program("filters/smooth_time.frag")
        program.set(depth=depth, earlier=self._history.older.texture, memory=memory if follows else 0.0).fill()
        return self._history.newest.texture
