"""The operator's own window. All is drawn in the show's context, and this one only shows the result."""

from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.viewer.events import WindowEvent
from kinectviz.viewer.window import Window

_SIZE = (1100, 700)


class ControlWindow:
    def __init__(self, projection: Window, gpu: Gpu, screen: int) -> None:
        """It opens on another screen than the projection's, where there is one."""
        self._projection, self._gpu = projection, Gpu(gpu.ctx)
        self._canvas = Canvas(self._gpu, RGBA8)
        other = int(screen == 0 and projection.screen_count > 1)
        try:
            self.window = Window("kinectviz panel", _SIZE, ViewerOptions(vsync=False, screen=other))
            self._own_gpu = Gpu(self.window.ctx)
        finally:
            projection.use()

    def poll(self) -> list[WindowEvent]:
        events = self.window.poll()
        self._projection.use()
        return events

    def surface(self) -> Canvas:
        self._canvas.fit(self.window.size)
        self._canvas.use()
        return self._canvas

    def flip(self) -> None:
        self._gpu.gl.flush()  # or the other context may not see what was drawn
        self.window.use()
        self.window.surface()
        self._own_gpu.program("copy.frag").set(image=self._canvas.texture).fill()
        self.window.flip()
        self._projection.use()

    def close(self) -> None:
        self.window.use()
        self._own_gpu.release()
        self.window.close()
        self._projection.use()
        self._projection.surface()
        self._gpu.release()
