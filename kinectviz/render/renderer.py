"""Draws frame sets in a context of its own or in the caller's, and reads the picture back."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self

import moderngl

from kinectviz.model.arrays import U8Array, check_type
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.user_arrays import stamp_of
from kinectviz.render.camera import Camera
from kinectviz.render.compositor import Compositor
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.passes.post_process import PostProcess
from kinectviz.settings.drawing import RenderSettings


class Renderer:
    """Draws frame sets with the drawing options that it is given. `control.renderer` adds files and scenes."""

    def __init__(self, *, ctx: moderngl.Context | None = None, **settings: Any) -> None:
        check_type(ctx, moderngl.Context | None, "ctx", "a moderngl.Context, as from moderngl.create_context()")
        self._settings = RenderSettings(**settings)
        self._owns_context = ctx is None
        self._ctx = ctx or headless_context()
        self._gpu: Gpu | None = None
        self._closed = False
        try:
            self._gpu = Gpu(self.ctx)
            self._compositor = Compositor(self._gpu, self._settings)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.close()

    @property
    def settings(self) -> RenderSettings:
        """Assign to its attributes; the next `draw` uses them."""
        return self._settings

    @property
    def camera(self) -> Camera:
        return self._compositor.camera

    @property
    def ctx(self) -> moderngl.Context:
        if self._closed:
            raise KinectVizError("This renderer is closed. Use it inside its `with` block.")
        if self._ctx.screen is None:
            self._ctx.__enter__()  # no window makes such a context current for us
        return self._ctx

    @property
    def texture(self) -> moderngl.Texture:
        """The last picture: premultiplied RGBA, bottom row first. It is a new object after the size changes."""
        with self._drawing() as finishing:
            return finishing.picture().texture

    def draw(
        self, frames: FrameSet, *, time: float | None = None, target: moderngl.Framebuffer | None = None
    ) -> None:
        """Effects advance in fixed steps to `frames.time`, or to `time`; going back starts them afresh.

        With a `target`, the picture also fills that framebuffer's viewport, and takes its size unless one was set.
        """
        check_type(frames, FrameSet, "frames", "one FrameSet, from a source or FrameSet.from_arrays")
        check_type(target, moderngl.Framebuffer | None, "target", "a moderngl.Framebuffer, such as ctx.screen")
        if target is not None and _is_released(target):
            raise KinectVizError("target has been released. Give a framebuffer that has not.")
        target_size = None if target is None else (max(target.viewport[2], 16), max(target.viewport[3], 16))
        with self._drawing() as finishing:
            self._compose(frames, frames.time_ns if time is None else stamp_of(time), target_size)
            picture = finishing.picture()
            if target is not None:
                target.use()
                finishing.copy(picture)

    def read(self, *, alpha: bool = False) -> U8Array:
        """The last picture as (height, width, 3), top row first; a transparent one as it looks over black.

        With `alpha` there are four channels, and the colors are not multiplied by it, as in a PNG.
        """
        with self._drawing() as finishing:
            return finishing.read_with_alpha() if alpha else finishing.read()

    def close(self) -> None:
        """Frees everything that it made, and its context if that is its own."""
        if self._closed:
            return
        ctx = self.ctx
        self._closed = True
        if self._gpu is not None:
            self._gpu.release()
        if self._owns_context:
            release_headless(ctx)

    def _compose(self, frames: FrameSet, time_ns: int, target_size: Size | None) -> None:
        size = self._settings.size if target_size is None or self._settings.is_given("size") else target_size
        self._compositor.draw(frames, time_ns, size)

    @contextmanager
    def _drawing(self) -> Iterator[PostProcess]:
        """Enters and leaves the GL state that the class's description promises."""
        ctx = self.ctx
        in_use = ctx.fbo
        ctx.depth_func, ctx.blend_equation = "<", (moderngl.FUNC_ADD, moderngl.FUNC_ADD)
        try:
            yield self._compositor.finishing
        finally:
            ctx.enable_only(moderngl.NOTHING)
            if in_use is not None and not _is_released(in_use):
                in_use.use()


def _is_released(framebuffer: moderngl.Framebuffer) -> bool:
    return isinstance(framebuffer.mglo, moderngl.InvalidObject)
