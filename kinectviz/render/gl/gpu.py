"""`Gpu` holds an OpenGL context, and every object that the renderer has made in it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.context import GL_ADVICE, describe
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.raw_gl import RawGl

Size = tuple[int, int]


class Releasable(Protocol):
    """Any GL object, or owner of GL objects, that can be released."""

    def release(self) -> None: ...


_Object = TypeVar("_Object", bound=Releasable)


class Gpu:
    """An OpenGL context with a cache of compiled programs, and a list of objects to release at the end."""

    def __init__(self, ctx: moderngl.Context) -> None:
        self.ctx = ctx
        self.info = describe(ctx)
        if ctx.version_code < 330:
            raise KinectVizError(f"This context has OpenGL {self.info.version}. {GL_ADVICE}")
        self.gl = RawGl(ctx, self.info.has_compute)
        self.max_texture_side: int = ctx.info["GL_MAX_TEXTURE_SIZE"]
        self.has_idle_cores = True
        """Whether other threads may help to copy an image. Waking them costs time where every core is busy."""
        self.run_aside: Callable[[Callable[[Gpu], object]], Future[None] | None] = lambda job: None
        """Runs a job on another thread, with a context of its own, to put programs in the driver's cache.

        It returns the job's future, or None if no such thread is free.
        """
        self._owned: dict[int, Releasable] = {}
        self._programs: dict[tuple[tuple[str, ...], tuple[str, ...], str], Program] = {}

    def own(self, made: _Object) -> _Object:
        """Registers an object to be released with this `Gpu`, and returns the object."""
        self._owned[id(made)] = made
        return made

    def free(self, *objects: Releasable | None) -> None:
        """Releases registered objects now. None, and objects that are already released, are skipped."""
        for made in objects:
            # What owns others frees them, though at the end they may have gone before it.
            if made is not None and self._owned.pop(id(made), None) is not None:
                made.release()

    def program(self, *files: str, defines: tuple[str, ...] = (), body: str = "") -> Program:
        """Returns the program made of these shader files, which is compiled on first use.

        A fragment shader alone gets a vertex shader that fills the viewport. Variants are chosen by defines and not
        by uniforms, because a software renderer runs both sides of a branch. `body` is the file that the shaders
        include as "pass".
        """
        if (key := (files, defines, body)) not in self._programs:
            shaders = ("fill.vert", *files) if files[0].endswith(".frag") else files
            inserts = {"pass": f'#include "{body}"'}
            self._programs[key] = self.own(Program(self.ctx, self.gl, shaders, defines, inserts))
        return self._programs[key]

    def start_pass(self) -> None:
        """Makes software GL start on the pass just issued, so that it draws while Python prepares the next.

        A GPU is started by `end_pass`, which does not wait for it.
        """
        if self.info.is_software:
            self.gl.flush()

    def end_pass(self) -> None:
        """Flushes the GL commands issued so far, so that the GPU starts on them while Python issues the rest.

        On software GL it waits for them to finish, to save memory. llvmpipe queues up to 64 passes, and each queue
        entry holds on to its textures until the entry is reused, which may be never.
        """
        if self.info.is_software:
            self.gl.finish()
        else:
            self.gl.flush()

    def opaque(self, flags: int = moderngl.NOTHING) -> None:
        """Switches off blending and every other GL capability, except for those in `flags`."""
        self.ctx.enable_only(flags)

    def blend_over(self) -> None:
        """Switches on "over" blending, for colors that are already multiplied by their alpha."""
        self.ctx.enable_only(moderngl.BLEND)
        self.ctx.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA

    def release(self) -> None:
        """Releases every registered object, the newest first. The context itself stays open."""
        self.free(*reversed(list(self._owned.values())))
        self._programs.clear()


def switched_on(**switches: object) -> tuple[str, ...]:
    """Returns the names of the arguments that are true, for use as a shader's defines."""
    return tuple(name for name, value in switches.items() if value)
