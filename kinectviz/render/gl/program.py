"""`Program` is a compiled shader program whose uniforms are set by name."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import moderngl

from kinectviz.model.errors import suggestion
from kinectviz.render.gl.raw_gl import ALL_BARRIERS, UNSIGNED_INT, RawGl
from kinectviz.render.shader_files import declared_uniforms, engine_uniforms, shader_source

Inputs = Mapping[str, Any]
"""Uniforms by name: numbers, tuples, bytes, textures, uniform buffers, and functions that give a uniform buffer."""

IMAGE_GROUP = (32, 8)
"""The width and height of the work group of a compute shader that runs once for each texel."""
_LAST_BLOCK_BINDING = 35
"""The last uniform block binding that OpenGL 3.3 promises.

Ours count down from it, because libraries that share the context, as pyglet does, count up from 0.
"""
_SHADER_ARGUMENTS = {".vert": "vertex_shader", ".geom": "geometry_shader", ".frag": "fragment_shader"}


class Program:
    """A linked graphics or compute program.

    It assigns texture units and block bindings, and skips unchanged values.
    """

    def __init__(
        self,
        ctx: moderngl.Context,
        gl: RawGl,
        files: Sequence[str],
        defines: Sequence[str] = (),
        inserts: Mapping[str, str] | None = None,
        varyings: tuple[str, ...] = (),
    ) -> None:
        """Compiles shader files, whose suffixes give their kinds. `varyings` are captured by transform feedback."""
        self._ctx = ctx
        self._gl = gl
        gl.on_compile()
        sources = {PurePath(name).suffix: shader_source(name, defines, inserts) for name in files}
        self.linked: Any
        self.is_compute = ".comp" in sources
        if gl.precompiles:
            gl.precompile(sources, varyings)
        with gl.deleting_on_failure():
            if self.is_compute:
                self.linked = ctx.compute_shader(sources[".comp"])
            else:
                shaders: dict[str, Any] = {_SHADER_ARGUMENTS[suffix]: source for suffix, source in sources.items()}
                self.linked = ctx.program(**shaders, varyings=varyings)
        self._members = {name: self.linked[name] for name in self.linked}
        self._blocks = {name for name, each in self._members.items() if isinstance(each, moderngl.UniformBlock)}
        self._active = frozenset(self._members)
        self._files = tuple(files)
        self._declared = declared_uniforms(files, inserts)
        self._shareable = self._declared | engine_uniforms()
        self._values: dict[str, Any] = {}
        self._units: dict[str, int] = {}
        self._bindings: dict[str, int] = {}
        self._vertex_array: moderngl.VertexArray | None = None

    def reads(self, name: str) -> bool:
        """Returns whether the compiler has kept the uniform or attribute of this name."""
        return name in self._members

    def set(self, *groups: Inputs, **named: Any) -> "Program":
        """Sets uniforms from dicts (`groups`) and from keywords, and returns this program. An unknown name raises
        `LookupError`.

        A keyword must name a uniform that this program's source declares. The dicts are shared among programs, so
        they may also name uniforms of any other built-in shader. A declared uniform is skipped without an error if
        the defines or the compiler have left it out.
        """
        if named:
            if not self._declared.issuperset(named):
                raise self._unknown_uniform(named, self._declared)
            groups += (named,)
        for group in groups:
            if not self._shareable.issuperset(group):
                raise self._unknown_uniform(group, self._shareable)
            for name in self._active.intersection(group):
                value = group[name]
                if isinstance(value, moderngl.Texture):
                    value.use(self._unit(name))
                elif name in self._blocks:
                    (value() if callable(value) else value).bind_to_uniform_block(self._binding(name))
                elif self._values.get(name) != value:
                    self._values[name] = value
                    if isinstance(value, bytes):
                        self._members[name].write(value)
                    else:
                        self._members[name].value = _kept_part(value, self._members[name])
        return self

    def draw(self, mode: int, count: int, vertices: moderngl.VertexArray | None = None) -> None:
        """Draws `count` vertices. Without `vertices`, the shader works from `gl_VertexID` alone."""
        if vertices is None:
            vertices = self._vertex_array = self._vertex_array or self._ctx.vertex_array(self.linked, [])
        self._gl.use_program(self.linked.glo)
        self._gl.bind_vertex_array(vertices.glo)
        if vertices.index_buffer is None:
            self._gl.draw_arrays(mode, 0, count)
        else:
            self._gl.draw_elements(mode, count, UNSIGNED_INT, None)

    def fill(self) -> None:
        """Runs the fragment shader over the whole viewport."""
        self.draw(moderngl.TRIANGLE_STRIP, 4)

    def dispatch(self, groups_across: int, groups_down: int = 1) -> None:
        """Runs a compute shader on this many work groups, and makes its writes visible to later passes."""
        self._gl.use_program(self.linked.glo)
        self._gl.dispatch(groups_across, groups_down, 1)
        self._gl.memory_barrier(ALL_BARRIERS)

    def dispatch_over(self, size: tuple[int, int]) -> None:
        """Runs a compute shader at least once for each texel of an image of this size."""
        self.dispatch(-(-size[0] // IMAGE_GROUP[0]), -(-size[1] // IMAGE_GROUP[1]))

    def release(self) -> None:
        if self._vertex_array is not None:
            self._vertex_array.release()
        self.linked.release()

    def _unknown_uniform(self, given: Inputs, known: Collection[str]) -> LookupError:
        """Returns the error for the first uniform name in `given` that is not in `known`.

        It is a programming mistake and not the user's, so it is not a `KinectVizError`.
        """
        name = next(name for name in given if name not in known)
        return LookupError(f"{' + '.join(self._files)} has no uniform '{name}'. {suggestion(name, sorted(known))}")

    def _unit(self, name: str) -> int:
        """Returns a sampler's texture unit, which is assigned on first use."""
        if name not in self._units:
            self._members[name].value = self._units[name] = len(self._units)
        return self._units[name]

    def _binding(self, name: str) -> int:
        """Returns a uniform block's binding point, which is assigned on first use."""
        if name not in self._bindings:
            self._members[name].binding = self._bindings[name] = _LAST_BLOCK_BINDING - len(self._bindings)
        return self._bindings[name]


def _kept_part(value: Any, uniform: moderngl.Uniform) -> Any:
    """Returns as much of a uniform's value as the program has room for.

    Compilers shorten an array to the last element that is read, as in a shader that reads only `sound_bands[0]`.
    """
    if not isinstance(value, list | tuple):
        return value
    is_array = uniform.dimension == 1 or isinstance(value[0], list | tuple)
    if not is_array:
        return value
    return value[0] if uniform.array_length == 1 else value[: uniform.array_length]
