"""What software GL's frame is made of, and the least that it could be. Open3D is compared as in `frame.py`.

The floors show a wrong picture: they touch as much memory as the bare frame, and work nothing out.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import moderngl
import numpy as np
from frame import BARE, PEERS, SPARKS, TURN_SECONDS, TURNS, demo_sets, endless, ours, samples, theirs
from frame_peers import HEIGHT, WIDTH, Recipe

from kinectviz import FrameSet, Renderer
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.program import Program

COVER = """#version 430
void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0.0, 1.0); }"""
POINTS = """#version 430
layout(binding = 0) uniform usampler2D depth;
layout(binding = 1) uniform sampler2D yuy2;
out vec4 position;
out vec4 color;
void main() {
    position = vec4(gl_FragCoord.xy * 1.7, texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r, 1.0);
    color = texelFetch(yuy2, ivec2(gl_FragCoord.xy * vec2(1.5, 2.5)), 0);
}"""
SPLAT = """#version 430
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 2) uniform sampler2D positions;
layout(r32ui, binding = 0) uniform uimage2D keys;
void main() {
    ivec3 point = ivec3(texelFetch(positions, ivec2(gl_GlobalInvocationID.xy), 0).xyz);
    uint key = uint(point.z) << 18u | gl_GlobalInvocationID.y << 9u | gl_GlobalInvocationID.x;
    if (point.z == 0) return;
    imageAtomicMin(keys, point.xy, key);
    imageAtomicMin(keys, point.xy + ivec2(1, 0), key);
    imageAtomicMin(keys, point.xy + ivec2(0, 1), key);
    imageAtomicMin(keys, point.xy + 1, key);
}"""
SHADE = """#version 430
layout(binding = 3) uniform sampler2D colors;
layout(binding = 4) uniform usampler2D keys;
out vec4 color;
void main() {
    uint key = texelFetch(keys, ivec2(gl_FragCoord.xy), 0).r;
    color = key == ~0u ? vec4(0.0) : texelFetch(colors, ivec2(key & 511u, key >> 9u & 511u), 0);
}"""
STILL = """#version 330
in vec2 place;
void main() { gl_Position = vec4(place, 0.0, 1.0); }"""
WHITE = "#version 330\nout vec4 color; void main() { color = vec4(1.0); }"


@contextmanager
def compute_floor(sets: list[FrameSet]) -> Recipe:
    """Our three passes, with nothing left in them but their fetches and writes."""
    ctx, size = headless_context(), sets[0].depth.size
    depth, color = ctx.texture(size, 1, dtype="u2"), ctx.texture((960, 1080), 4)
    positions, colors = ctx.texture(size, 4, dtype="f4"), ctx.texture(size, 4)
    keys, empty = ctx.texture((WIDTH, HEIGHT), 1, dtype="u4"), bytes([255]) * (4 * WIDTH * HEIGHT)
    cloud, target = ctx.framebuffer([positions, colors]), ctx.framebuffer([ctx.texture((WIDTH, HEIGHT), 4)])
    points, shade = (ctx.vertex_array(ctx.program(COVER, each), []) for each in (POINTS, SHADE))
    splat = ctx.compute_shader(SPLAT)
    for unit, texture in enumerate((depth, color, positions, colors, keys)):
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        texture.use(unit)
    keys.bind_to_image(0)

    def draw(frames: FrameSet) -> None:
        depth.write(frames.depth.millimeters)
        color.write(frames.color.planes[0])
        keys.write(empty)
        cloud.use()
        points.render(moderngl.TRIANGLE_STRIP, 4)
        splat.run(size[0] // 32, size[1] // 8)
        ctx.memory_barrier()
        target.use()
        shade.render(moderngl.TRIANGLE_STRIP, 4)
        ctx.finish()

    yield draw, lambda: np.frombuffer(target.read(), np.uint8).reshape(HEIGHT, WIDTH, 3)
    release_headless(ctx)


@contextmanager
def raster_floor(sets: list[FrameSet]) -> Recipe:
    """GL_POINTS that are white and stand still, with nothing uploaded and no depth test."""
    ctx = headless_context()
    target = ctx.framebuffer([ctx.texture((WIDTH, HEIGHT), 4)])
    target.use()
    places = np.argwhere(sets[0].depth.millimeters)[:, ::-1] * 3.4 / (WIDTH, HEIGHT) - 1
    vertices = ctx.vertex_array(ctx.program(STILL, WHITE), ctx.buffer(places.astype("f4", order="C")), "place")
    ctx.point_size = 2

    def draw(_: FrameSet) -> None:
        target.clear()
        vertices.render(moderngl.POINTS)
        ctx.finish()

    yield draw, lambda: np.frombuffer(target.read(), np.uint8).reshape(HEIGHT, WIDTH, 3)
    release_headless(ctx)


@contextmanager
def timing_passes(seconds: Counter[str]) -> Iterator[None]:
    """Programs that are built within it add the time of each of their passes, under their last shader's name."""

    class Timed(Program):
        def __init__(self, ctx, gl, files, defines, inserts, *others) -> None:
            super().__init__(ctx, gl, files, defines, inserts, *others)
            name = inserts["pass"].split('"')[1] if files[-1].startswith("layers/pass.") else files[-1]
            self.draw, self.dispatch = (partial(self.timed, name, run) for run in (self.draw, self.dispatch))

        def timed(self, name, run, *arguments) -> None:
            self._gl.finish()
            began = time.perf_counter()
            run(*arguments)
            self._gl.finish()
            seconds[name] += time.perf_counter() - began

    with (
        mock.patch("kinectviz.render.gl.gpu.Program", Timed),
        mock.patch("kinectviz.render.effects.effect.Program", Timed),
    ):
        yield


def main() -> None:
    sets, passes, times = demo_sets(), Counter[str](), defaultdict(list)
    recipes = {"floor by compute": compute_floor, "floor by GL_POINTS": raster_floor, **PEERS}
    with timing_passes(passes), ExitStack() as parts:
        looks = {"bare": BARE, "with sparks": SPARKS}
        draws = {name: (ours(parts.enter_context(Renderer(**look))), endless(sets)) for name, look in looks.items()}
        for each in draws.values():
            samples(*each, 0, 70)
        for _ in range(TURNS):
            for look, (draw, frames) in draws.items():
                samples(draw, frames, 0)  # the peers have emptied the caches
                for _ in range(4):
                    passes.clear()
                    times[look].append(draw(next(frames))[0])
                    for name, seconds in passes.items():
                        times[f"{look}: {name}"].append(seconds)
            for name, recipe in recipes.items():
                with recipe(sets) as (draw, read):
                    times[name] += [each[0] for each in samples(theirs(draw), endless(sets), TURN_SECONDS, 3)]
                    assert 0.55 < read().any(axis=2).mean() < 0.7
    medians = {name: np.median(taken) * 1000 for name, taken in times.items()}
    for name, median in medians.items():
        print(f"{name}: {median:.1f} ms,", ", ".join(f"{median / medians[peer]:.2f} of {peer}" for peer in PEERS))


if __name__ == "__main__":
    main()
