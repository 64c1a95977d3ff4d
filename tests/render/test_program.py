"""A misspelled uniform is an error, but a uniform that a variant or the compiler leaves out is not."""

import gc
import tracemalloc

import numpy as np
import pytest

from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.render.sensor_images import SensorImages
from kinectviz.render.shader_files import declared_uniforms, shader_source

SHADER = """
uniform float red, never_read[2];
#ifdef WITH_GREEN
uniform float green;
#endif
// uniform float commented_out;
vec4 result(vec2 pixel) { return vec4(red, 0.0, 0.0, 1.0); }
"""


@pytest.fixture
def program(gpu):
    return gpu.own(Program(gpu.ctx, gpu.gl, ("fill.vert", "layers/pass.frag"), inserts={"pass": SHADER}))


@pytest.mark.parametrize("name", ["redd", "commented_out", "depth_range"])
def test_a_keyword_must_be_declared_by_this_program(program, name):
    with pytest.raises(LookupError, match=rf"layers/pass\.frag has no uniform '{name}'"):
        program.set(**{name: 1.0})


def test_a_shared_name_must_be_declared_by_some_shader(program):
    program.set({"red": 1.0, "depth_range": (1, 2), "Skeleton": None})
    with pytest.raises(LookupError, match=r"no uniform 'depth_rnage'.*depth_range"):
        program.set({"red": 1.0, "depth_rnage": (1, 2)})


def test_what_a_variant_or_the_compiler_leaves_out_is_skipped(gpu, program):
    assert not program.reads("green")
    assert not program.reads("never_read")
    canvas = Canvas(gpu, RGBA8)
    canvas.fit((1, 1))
    program.set({"green": 1.0}, red=1.0, green=1.0, never_read=[1.0, 1.0]).fill()
    assert list(canvas.texture.read()) == [255, 0, 0, 255]


def test_every_form_of_declaration_is_found():
    source = """
        layout(std140) uniform Block { vec4 member; };
        layout(r32ui, binding = 0) uniform uimage2D keys;
        uniform vec3 tint = vec3(1, 0.5, 0);  // uniform float no;
        uniform int first[2 * COUNT], second;
    """
    added = declared_uniforms(["layers/pass.frag"], {"pass": source})
    assert added - declared_uniforms(["layers/pass.frag"], {"pass": ""}) == {
        "Block",
        "keys",
        "tint",
        "first",
        "second",
    }


def test_the_texts_of_a_saved_effect_are_not_kept():
    def build(version):
        inserts = {"effect": f"uniform float version_{version};"}
        assert f"version_{version};" in shader_source("particles/step.comp", (), inserts)
        assert {f"version_{version}", "wipe"} <= declared_uniforms(["particles/step.comp"], inserts)

    build(0)
    tracemalloc.start()
    try:
        for version in range(100):
            build(version)
        gc.collect()
        ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*shader_files.py")])
    finally:
        tracemalloc.stop()
    assert sum(trace.size for trace in ours.traces) < 100_000


def test_depth_goes_up_as_r16ui_unconverted(gpu, demo_frames):
    texture = SensorImages(gpu).depth(demo_frames.depth)
    assert (texture.components, texture.dtype) == (1, "u2")
    assert np.array_equal(np.frombuffer(texture.read(), np.uint16), demo_frames.depth.millimeters.ravel())
