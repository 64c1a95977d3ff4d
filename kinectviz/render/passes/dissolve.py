"""Mixes two finished pictures."""

from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.render.passes.post_process import PostProcess


class Dissolve:
    def __init__(self, gpu: Gpu, finishing: PostProcess) -> None:
        self._gpu = gpu
        self._finishing = finishing
        self._leaving = Canvas(gpu, RGBA8)
        self._coming = Canvas(gpu, RGBA8)

    def keep(self) -> None:
        """The picture just drawn is the one that leaves."""
        self._copy_to(self._leaving)

    def mix(self, share: float) -> None:
        """Leaves this share of the picture just drawn, and the rest of the one that was kept."""
        self._copy_to(self._coming)
        self._finishing.picture().use()
        textures = {"leaving": self._leaving.texture, "coming": self._coming.texture}
        self._gpu.program("dissolve_pictures.frag").set(textures, share=share).fill()

    def _copy_to(self, canvas: Canvas) -> None:
        picture = self._finishing.picture()
        canvas.fit(picture.size)
        canvas.use()
        self._finishing.copy(picture)
