import numpy as np
import pytest

from kinectviz import Renderer
from kinectviz.render.gl.textures import Surface


def test_a_panel_that_is_kept_as_a_picture_looks_the_same_and_follows_every_change():
    imgui = pytest.importorskip("slimgui").imgui
    from kinectviz.viewer.gui.backend import Backend

    def shown(text, size=(320, 240)):
        screen = Surface(renderer.ctx.simple_framebuffer(size), size)
        screen.framebuffer.clear(0.2, 0.5, 0.3, 1)
        backend.io.display_size = size
        imgui.new_frame()
        imgui.set_next_window_pos((20, 10))
        imgui.set_next_window_size((280, 200))
        imgui.begin("panel", flags=imgui.WindowFlags.NO_DECORATION)
        imgui.text_wrapped(text * 120)
        imgui.end()
        backend.render(screen)
        return np.frombuffer(screen.framebuffer.read(), np.uint8).astype(int)

    with Renderer() as renderer:
        backend, firsts = Backend(renderer._gpu), []
        shown("warming up")
        for text, size in (("one ", (320, 240)), ("two ", (320, 240)), ("two ", (320, 260))):
            firsts.append(shown(text, size))
            assert not backend._kept
            for _ in range(2):
                assert np.abs(shown(text, size) - firsts[-1]).max() <= 2
                assert len(backend._kept) == 1
        backend.close()
    assert np.abs(firsts[0] - firsts[1]).max() > 100
