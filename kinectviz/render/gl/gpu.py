"""A context, and every object that the renderer has made in it."""

from typing import Protocol, TypeVar

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.context import GL_ADVICE, describe
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.raw_gl import RawGl

Size = tuple[int, int]


class Releasable(Protocol):
    def release(self) -> None: ...


_Object = TypeVar("_Object", bound=Releasable)


class Gpu:
    def __init__(self, ctx: moderngl.Context) -> None:
        self.ctx = ctx
        self.info = describe(ctx)
        if ctx.version_code < 330:
            raise KinectVizError(f"This context has OpenGL {self.info.version}. {GL_ADVICE}")
        self.gl = RawGl(ctx, self.info.has_compute)
        self.max_texture_side: int = ctx.info["GL_MAX_TEXTURE_SIZE"]
        self._owned: dict[int, Releasable] = {}
        self._programs: dict[tuple[tuple[str, ...], tuple[str, ...], str], Program] = {}

    def own(self, made: _Object) -> _Object:
        self._owned[id(made)] = made
        return made

    def free(self, *objects: Releasable | None) -> None:
        for made in objects:
            # What owns others frees them, though at the end they may have gone before it.
            if made is not None and self._owned.pop(id(made), None) is not None:
                made.release()

    def program(self, *files: str, defines: tuple[str, ...] = (), body: str = "") -> Program:
        """Compiled on first use. A fragment shader alone gets a vertex shader that fills the viewport.

        Variants are chosen by defines and not by uniforms, as a software renderer runs both sides of a branch.
        `body` is the file that they include as "pass".
        """
        if (key := (files, defines, body)) not in self._programs:
            shaders = ("fill.vert", *files) if files[0].endswith(".frag") else files
            inserts = {"pass": f'#include "{body}"'}
            self._programs[key] = self.own(Program(self.ctx, self.gl, shaders, defines, inserts))
        return self._programs[key]

    def end_pass(self) -> None:
        """A GPU starts on what has been issued, while Python issues the rest.

        Software GL is waited for: llvmpipe queues up to 64 passes, and a place in that queue keeps its last pass's
        textures until it is needed again, which may be never.
        """
        if self.info.is_software:
            self.gl.finish()
        else:
            self.gl.flush()

    def opaque(self, flags: int = moderngl.NOTHING) -> None:
        self.ctx.enable_only(flags)

    def blend_over(self) -> None:
        """For colors already multiplied by their alpha."""
        self.ctx.enable_only(moderngl.BLEND)
        self.ctx.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA

    def release(self) -> None:
        self.free(*reversed(list(self._owned.values())))
        self._programs.clear()


def switched_on(**switches: object) -> tuple[str, ...]:
    """The names of the true arguments, as defines."""
    return tuple(name for name, value in switches.items() if value)
