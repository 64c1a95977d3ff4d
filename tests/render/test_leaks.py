"""What a long show must not pile up."""

import platform

import moderngl
import pytest

from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import RGBA8, Canvas
from tests.gauges import allocated_mb, gl_objects
from tests.support import require


def test_a_shader_that_fails_leaves_nothing_behind_and_takes_nothing_with_it(gpu):
    good, before = gpu.program("copy.frag"), gl_objects(gpu)
    with pytest.raises(moderngl.Error, match="fragment_shader"):
        Program(gpu.ctx, gpu.gl, ("fill.vert", "layers/pass.frag"), inserts={"pass": "not GLSL"})
    assert gl_objects(gpu) == before
    assert gpu.gl._is_program(good.linked.glo)
    assert gpu.ctx.error == "GL_NO_ERROR"


def test_a_canvas_gives_its_memory_back_however_many_passes_came_before_its_last(gpu):
    require(gpu.info.is_software and platform.libc_ver()[0] == "glibc", "textures are not in glibc's heap")
    source, large, *others = (Canvas(gpu, RGBA8) for _ in range(10))
    for canvas in (source, *others):
        canvas.fit((1024, 1024))
    large.fit((4096, 4096))

    def draw_in(canvases):
        for canvas in canvases:
            canvas.use((0, 0, 1024, 1024))
            gpu.program("copy.frag").set(image=source.texture).fill()
        gpu.gl.finish()

    draw_in([*others, large])
    before = allocated_mb()
    large.release()
    draw_in(others[:1])
    assert before - allocated_mb() > 60
