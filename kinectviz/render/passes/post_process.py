"""Post-processing turns the drawn panes into the finished picture: magnifying, overlays, flips and corner pin."""

from collections.abc import Sequence

import numpy as np

from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import RGBA8, Canvas, Surface
from kinectviz.render.panes import Pane, Rect, fitted_into
from kinectviz.render.passes.overlays import Legend, SkeletonOverlay
from kinectviz.render.passes.points import coloring_for
from kinectviz.render.passes.projector import picture_from_screen, upright_size


class PostProcess:
    """Holds the rendered picture, and reads it back or shows it in a window.

    When the picture is first asked for, it is scaled to full size and gets its overlays, flips and corner pin.
    """

    def __init__(self, gpu: Gpu, size: Size, offers_legend: bool) -> None:
        self.size = size
        """The size of the finished picture."""
        self.upright_size = size
        """The size of the picture before it is turned, in whose pixels the panes lie."""
        self.offers_legend = offers_legend
        """Whether the legend is shown, without being asked for, wherever it applies."""
        self._gpu = gpu
        self._picture, self._unwarped = (Canvas(gpu, RGBA8, smooth=True) for _ in range(2))
        self._coarse = Canvas(gpu, RGBA8, smooth=True)
        self._straight = Canvas(gpu, RGBA8)
        self._skeletons = SkeletonOverlay(gpu)
        self._legend = Legend(gpu)
        self._drawn_in = self._picture
        self._unfinished: tuple[FrameContext, Sequence[Pane]] | None = None

    def begin(self, context: FrameContext, panes: Sequence[Pane], size: Size, resolution: float) -> Canvas:
        """Starts a new rendered picture of this size, and returns the canvas to draw its panes in.

        The canvas's size is `size`, as it is before the turn, times `resolution`.
        """
        is_warped = _last_warp(context) is not None
        if resolution < 1:
            self._drawn_in = self._coarse
        else:
            self._drawn_in = self._unwarped if is_warped else self._picture
        self.upright_size = width, height = upright_size(size, context.settings)
        self._drawn_in.fit((round(width * resolution), round(height * resolution)))
        self.size = size
        self._unfinished = (context, panes)
        return self._drawn_in

    def enlarge(self) -> Canvas:
        """Scales what has been drawn since `begin` to full size, and returns the canvas to go on drawing in."""
        assert self._unfinished is not None
        if self._drawn_in is self._coarse:
            context = self._unfinished[0]
            self._drawn_in = self._picture if _last_warp(context) is None else self._unwarped
            self._drawn_in.fit(self.upright_size)
            self._drawn_in.use()
            self.copy(self._coarse)
        return self._drawn_in

    def picture(self) -> Canvas:
        """Returns the canvas with the final rendered picture, whose alpha is premultiplied.

        The first call after `begin` scales it to full size, and applies the overlays, flips and corner pin.
        """
        self._picture.fit(self.size)
        if self._unfinished is not None:
            (context, panes) = self._unfinished
            self._unfinished = None
            warp = _last_warp(context)
            canvas = self._picture if warp is None else self._unwarped
            canvas.fit(self.upright_size)
            if canvas is not self._drawn_in:
                canvas.use()
                self.copy(self._drawn_in)
            self._annotate(context, panes, canvas)
            if warp is not None:
                self._picture.use()
                self._gpu.opaque()
                matrix = warp.T.astype(np.float32).tobytes()
                program = self._gpu.program("warp.frag")
                program.set(context.inputs, image=canvas.texture, picture_from_screen=matrix).fill()
        return self._picture

    def present(self, screen: Surface, rect: Rect) -> None:
        """Draws the rendered picture into the rectangle `rect` of a window.

        One that was rendered at a lower resolution is scaled directly onto the window, which saves a pass.
        """
        if self._unfinished and self._drawn_in is self._coarse and _last_warp(self._unfinished[0]) is None:
            context, panes = self._unfinished
            screen.use(rect)
            self.copy(self._coarse)
            self._annotate(context, fitted_into(panes, self.size, rect), screen)
        else:
            picture = self.picture()
            screen.use(rect)
            self.copy(picture)

    def copy(self, canvas: Canvas) -> None:
        """Copies a canvas over the viewport in use."""
        self._gpu.opaque()
        self._gpu.program("copy.frag").set(image=canvas.texture).fill()

    def read(self) -> U8Array:
        """Reads the rendered picture back from the GPU, and returns it as (height, width, 3) RGB, top row first."""
        return self.picture().read_rgb(is_bottom_first=True)

    def read_with_alpha(self) -> U8Array:
        """Reads the rendered picture back from the GPU, and returns it as (height, width, 4) RGBA, top row first.

        Its alpha is straight, not premultiplied.
        """
        straight = self.straightened()
        self._gpu.gl.finish()
        rgba = np.empty((*straight.size[::-1], 4), np.uint8)
        straight.texture.read_into(rgba)
        return rgba

    def straightened(self) -> Canvas:
        """Returns a canvas with the final rendered picture as files want it: with straight alpha, top row first."""
        picture = self.picture()
        self._straight.fit(picture.size)
        self._straight.use()
        self._gpu.opaque()
        self._gpu.program("straighten.frag").set(image=picture.texture).fill()
        return self._straight

    def _annotate(self, context: FrameContext, panes: Sequence[Pane], surface: Surface) -> None:
        """Draws the skeletons and the legend over each pane."""
        for pane in panes:
            if context.settings.skeleton:
                self._skeletons.draw(context, pane, surface)
            if self._wants_legend(context, pane, is_alone=len(panes) == 1):
                self._legend.draw(context, pane, surface)

    def _wants_legend(self, context: FrameContext, pane: Pane, is_alone: bool) -> bool:
        """Returns whether to draw the legend of depth colors on a pane.

        The point cloud, and a depth image that is drawn pixel for pixel, get it only if it is asked for. Either the
        user has turned on the `legend` setting explicitly, or `self.offers_legend` is true, as in a live viewer.
        """
        settings, frames = context.settings, context.frames
        if not settings.legend or frames.depth is None:
            return False
        is_asked_for = self.offers_legend or settings.is_given("legend")
        if pane.view == "depth":
            return is_asked_for or pane.cell[2:] != pane.image_size
        by_depth = coloring_for(settings.coloring, frames) == "depth"
        return pane.view == "cloud" and is_alone and settings.cloud and by_depth and is_asked_for


def _last_warp(context: FrameContext) -> F64Array | None:
    """Returns the 3x3 matrix of the final pass, which flips, turns and corner-pins the output, or None if it is not
    needed.

    With a transparent background that pass always runs, because it also sets the final alpha.
    """
    warp = picture_from_screen(context.settings)
    return np.eye(3) if warp is None and not context.inputs["background_alpha"] else warp
