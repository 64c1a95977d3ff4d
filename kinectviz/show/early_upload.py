"""Takes the copying of each set's images off the drawing thread."""

from kinectviz.model.frame_set import FrameSet
from kinectviz.render.compositor import Compositor
from kinectviz.sources.sink import Sink
from kinectviz.sources.wiring import Pipeline


class EarlyUpload(Sink):
    def __init__(self, compositor: Compositor) -> None:
        self._compositor = compositor
        self._pipeline: Pipeline | None = None

    def listen_to(self, pipeline: Pipeline) -> None:
        """And to no other."""
        if pipeline is not self._pipeline:
            if self._pipeline is not None:
                self._pipeline.detach(self)
            self._pipeline = pipeline
            pipeline.attach(self)

    def on_set(self, frames: FrameSet) -> None:
        self._compositor.offer(frames)
