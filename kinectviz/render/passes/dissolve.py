"""Cross-fades between two finished pictures."""

from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.render.passes.post_process import PostProcess


class Dissolve:
    """The pass that cross-fades from a saved copy of the rendered picture to the newly rendered one.

    It is used when switching between scenes, which are named groups of settings.
    """

    def __init__(self, gpu: Gpu, finishing: PostProcess) -> None:
        self._gpu = gpu
        self._finishing = finishing
        self._leaving = Canvas(gpu, RGBA8)
        self._coming = Canvas(gpu, RGBA8)

    def keep(self) -> None:
        """Saves a copy of the picture that was just rendered, for `mix` to fade out."""
        self._copy_to(self._leaving)

    def mix(self, share: float) -> None:
        """Blends the picture just drawn, in place, with the one that `keep` saved.

        At a `share` of 0 only the saved picture shows, and at 1 only the new one.
        """
        self._copy_to(self._coming)
        self._finishing.picture().use()
        textures = {"leaving": self._leaving.texture, "coming": self._coming.texture}
        self._gpu.program("dissolve_pictures.frag").set(textures, share=share).fill()

    def _copy_to(self, canvas: Canvas) -> None:
        picture = self._finishing.picture()
        canvas.fit(picture.size)
        canvas.use()
        self._finishing.copy(picture)
