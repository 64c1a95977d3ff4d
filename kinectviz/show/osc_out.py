"""Sends a show's bodies and events over OSC."""

from typing import TYPE_CHECKING

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.osc.players import on_depth_image
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.gpu import Size
from kinectviz.render.panes import Pane
from kinectviz.render.passes.projector import picture_from_screen, upright_size
from kinectviz.settings.osc import OscOptions
from kinectviz.sources.pipeline import Pipeline

if TYPE_CHECKING:
    from kinectviz.outputs.osc.sender import OscSender


class OscOut:
    """Holds a show's OSC sender, moves it to each new source, and tells it where joints lie in the rendered
    picture.

    The sender is attached to the current source's pipeline, and is closed with it.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.sender: OscSender | None = None
        self._picture: tuple[Pane, Size, F64Array | None] | None = None

    def connect(self, options: OscOptions) -> None:
        """Replaces the sender with one for these options. If they have no address, nothing is sent."""
        old, self.sender = self.sender, None
        if old is not None:
            self._pipeline.detach(old)
            old.close()
        if options.osc is not None:
            from kinectviz.outputs.osc.sender import OscSender, usual_objects

            self.sender = OscSender(OscOptions(**options.given()), self._on_picture, usual_objects(self._pipeline))
            self._pipeline.attach(self.sender)

    def move_to(self, pipeline: Pipeline) -> None:
        """Moves the OSC sender to another source's pipeline, so that it sends that source's bodies and events from
        now on.
        """
        if self.sender is not None:
            self._pipeline.detach(self.sender)
            pipeline.attach(self.sender)
        self._pipeline = pipeline

    def see_picture(self, compositor: Compositor, size: Size) -> None:
        """Remembers the view and the size of the last rendered image, so that joints can be sent as positions in
        that image.
        """
        settings = compositor.settings
        self._picture = compositor.panes[0], upright_size(size, settings), picture_from_screen(settings)

    def _on_picture(self, frames: FrameSet, points: F32Array) -> F64Array:
        """Projects camera-space points onto the last rendered picture, or onto the depth image before there is one.

        It returns (x, y) as fractions of the size from the top left, which may lie outside 0 to 1. It runs on the
        thread that sends OSC.
        """
        if self._picture is None:
            return on_depth_image(frames, points)
        pane, size, warp = self._picture
        places = np.column_stack([pane.project(points) / size, np.ones(len(points))])
        places = places if warp is None else places @ np.linalg.inv(warp).T
        return np.asarray(places[:, :2] / places[:, 2:] * (1, -1) + (0, 1))
