"""Makes the GL calls that moderngl lacks, and those that can take long, through ctypes.

moderngl holds the GIL in its calls. On a software renderer a draw lasts tens of milliseconds, during which the
reader thread would miss frames; ctypes lets go of it.
"""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_int, c_ssize_t, c_ubyte, c_uint, c_void_p
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError

COLOR = 0x1800
DEPTH = 0x1801
ALL_BARRIERS = 0xFFFFFFFF
UNSIGNED_INT = 0x1405
_PIXEL_PACK_BUFFER = 0x88EB
_PIXEL_UNPACK_BUFFER = 0x88EC
_STREAM_READ = 0x88E1
_MAP_READ = 0x0001
_RGBA = 0x1908
_UNSIGNED_BYTE = 0x1401
_RGBA_BYTES = 4
_WRITE_PERSISTENT_COHERENT = 0x0002 | 0x0040 | 0x0080
_CLIENT_STORAGE = 0x0200
_COMMANDS_COMPLETE = 0x9117
_FLUSH_FIRST = 0x0001
_LONGEST_WAIT_NS = 10**10
_LINK_STATUS = 0x8B82
_MOST_SHADERS = 3
_INTERLEAVED_ATTRIBUTES = 0x8C8C
_SHADER_TYPES = {".vert": 0x8B31, ".frag": 0x8B30, ".geom": 0x8DD9, ".comp": 0x91B9}
"""GL's type of shader for each suffix, in the order in which moderngl attaches them, by which a cache may go."""


class RawGl:
    """The OpenGL functions of one context, loaded as ctypes functions that release the GIL."""

    def __init__(self, ctx: moderngl.Context, compute: bool) -> None:
        context: Any = ctx
        self._load: Callable[[str], int] = context.mglo._context.load_opengl_function
        self.on_compile: Callable[[], object] = lambda: None
        """A hook that is called before a program is built.

        Building one, and its first use, can take a software driver seconds.
        """
        self.precompiles = False
        """Whether each program goes through `precompile` first, so that other threads run while it is compiled."""
        self.finish = self._function("glFinish")
        self.flush = self._function("glFlush")
        self.use_program = self._function("glUseProgram", c_uint)
        self.bind_vertex_array = self._function("glBindVertexArray", c_uint)
        self.draw_arrays = self._function("glDrawArrays", c_uint, c_int, c_int)
        self.draw_elements = self._function("glDrawElements", c_uint, c_int, c_uint, c_void_p)
        self.clear_floats = self._function("glClearBufferfv", c_uint, c_int, ctypes.c_char_p)
        self.clear_integers = self._function("glClearBufferuiv", c_uint, c_int, ctypes.c_char_p)
        self._get_integer = self._function("glGetInteger64v", c_uint, c_void_p)
        self._bind_buffer = self._function("glBindBuffer", c_uint, c_uint)
        self._map = self._function("glMapBufferRange", c_uint, c_ssize_t, c_ssize_t, c_uint, returns=c_void_p)
        self._unmap = self._function("glUnmapBuffer", c_uint)
        self._buffer_data = self._function("glBufferData", c_uint, c_ssize_t, c_void_p, c_uint)
        self._read_pixels = self._function("glReadPixels", c_int, c_int, c_int, c_int, c_uint, c_uint, c_void_p)
        self._fence = self._function("glFenceSync", c_uint, c_uint, returns=c_void_p)
        self._wait = self._function("glClientWaitSync", c_void_p, c_uint, ctypes.c_uint64)
        self._delete_fence = self._function("glDeleteSync", c_void_p)
        self._create_program = self._function("glCreateProgram", returns=c_uint)
        self._is_program = self._function("glIsProgram", c_uint, returns=c_ubyte)
        self._delete_program = self._function("glDeleteProgram", c_uint)
        self.can_map_persistent = "GL_ARB_buffer_storage" in ctx.extensions
        if self.can_map_persistent:
            self._storage = self._function("glBufferStorage", c_uint, c_ssize_t, c_void_p, c_uint)
        if compute:
            self.dispatch = self._function("glDispatchCompute", c_uint, c_uint, c_uint)
            self.memory_barrier = self._function("glMemoryBarrier", c_uint)

    def integer(self, name: int) -> int:
        """Returns the value of a GL integer parameter, such as a limit."""
        value = ctypes.c_int64()
        self._get_integer(name, ctypes.byref(value))
        return value.value

    @contextmanager
    def deleting_on_failure(self) -> Iterator[None]:
        """Wraps the building of a program.

        If a shader fails to compile, this deletes what moderngl leaves behind.
        """
        before = self._create_program()
        try:
            yield
        except moderngl.Error:
            self._delete_program(after := self._create_program())
            for name in filter(self._is_program, range(before + 1, after)):
                self._delete_unless_linked(name)
            raise
        finally:
            self._delete_program(before)

    def precompile(self, sources: Mapping[str, str], varyings: Sequence[str]) -> None:
        """Builds a program and deletes it, which leaves it in the driver's cache for moderngl to find.

        `sources` has each shader's GLSL by its file's suffix. A mistake in them is left for moderngl to report.
        """
        program = self._create_program()
        for suffix in filter(sources.__contains__, _SHADER_TYPES):
            shader = self._function("glCreateShader", c_uint, returns=c_uint)(_SHADER_TYPES[suffix])
            text = ctypes.byref(ctypes.c_char_p(sources[suffix].encode()))
            self._function("glShaderSource", c_uint, c_int, c_void_p, c_void_p)(shader, 1, text, None)
            self._function("glCompileShader", c_uint)(shader)
            self._function("glAttachShader", c_uint, c_uint)(program, shader)
            self._function("glDeleteShader", c_uint)(shader)  # it goes with the program
        if varyings and ".comp" not in sources:
            names = (ctypes.c_char_p * len(varyings))(*(name.encode() for name in varyings))
            capture = self._function("glTransformFeedbackVaryings", c_uint, c_int, c_void_p, c_uint)
            capture(program, len(names), names, _INTERLEAVED_ATTRIBUTES)
        self._function("glLinkProgram", c_uint)(program)
        self._is_linked(program)  # a driver may put the work off until it is asked
        self._delete_program(program)

    def map_persistent(self, buffer: moderngl.Buffer, like: NDArray[Any]) -> NDArray[Any] | None:
        """Maps a buffer for as long as it lives, and returns its memory as an array shaped as `like`.

        Returns None if the driver cannot map it. The memory is gone once the buffer is released.
        """
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, buffer.glo)
        self._storage(_PIXEL_UNPACK_BUFFER, like.nbytes, None, _WRITE_PERSISTENT_COHERENT | _CLIENT_STORAGE)
        address = self._map(_PIXEL_UNPACK_BUFFER, 0, like.nbytes, _WRITE_PERSISTENT_COHERENT)
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, 0)
        if not address:
            return None
        return np.ndarray(like.shape, like.dtype, memoryview((c_ubyte * like.nbytes).from_address(address)))

    def reserve_for_reading(self, buffer: moderngl.Buffer, size: tuple[int, int]) -> None:
        """Gives a buffer room for an RGBA8 image of this size, in memory that the processor reads quickly."""
        with self._packing_into(buffer):
            self._buffer_data(_PIXEL_PACK_BUFFER, size[0] * size[1] * _RGBA_BYTES, None, _STREAM_READ)

    def start_reading(self, buffer: moderngl.Buffer, size: tuple[int, int]) -> None:
        """Tells the GPU to copy the framebuffer in use into a buffer as RGBA8, and returns without waiting."""
        with self._packing_into(buffer):
            self._read_pixels(0, 0, *size, _RGBA, _UNSIGNED_BYTE, None)
        self.flush()

    def map_pixels(self, buffer: moderngl.Buffer, size: tuple[int, int]) -> U8Array:
        """Waits until `start_reading` has filled a buffer, and returns its memory as a (height, width, 4) array.

        Any thread may read the array. Its memory is gone after `unmap_pixels`, or once the buffer is released.
        """
        width, height = size
        length = width * height * _RGBA_BYTES
        with self._packing_into(buffer):
            address = self._map(_PIXEL_PACK_BUFFER, 0, length, _MAP_READ)
        if not address:
            raise KinectVizError(f"The GPU cannot hand back a picture of {width}x{height}. Use a smaller --size.")
        memory = memoryview((c_ubyte * length).from_address(address))
        return np.ndarray((height, width, _RGBA_BYTES), np.uint8, memory)

    def unmap_pixels(self, buffer: moderngl.Buffer) -> None:
        """Ends the mapping that `map_pixels` made, so that the GPU may fill the buffer again."""
        with self._packing_into(buffer):
            self._unmap(_PIXEL_PACK_BUFFER)

    def fence(self) -> object:
        """Returns a fence after the commands issued so far. It must be given to `wait_for` exactly once."""
        return self._fence(_COMMANDS_COMPLETE, 0)

    def wait_for(self, fence: object) -> None:
        """Blocks until the GPU has passed a fence, and deletes the fence."""
        self._wait(fence, _FLUSH_FIRST, _LONGEST_WAIT_NS)
        self._delete_fence(fence)

    @contextmanager
    def _packing_into(self, buffer: moderngl.Buffer) -> Iterator[None]:
        """Binds a buffer as the target of pixel reads for the length of the block."""
        self._bind_buffer(_PIXEL_PACK_BUFFER, buffer.glo)
        try:
            yield
        finally:
            self._bind_buffer(_PIXEL_PACK_BUFFER, 0)

    def _is_linked(self, program: int) -> bool:
        is_linked = c_int()
        self._function("glGetProgramiv", c_uint, c_uint, c_void_p)(program, _LINK_STATUS, ctypes.byref(is_linked))
        return bool(is_linked)

    def _delete_unless_linked(self, program: int) -> None:
        """Deletes a program and its shaders if it was never linked."""
        shaders = (c_uint * _MOST_SHADERS)()
        if not self._is_linked(program):
            list_shaders = self._function("glGetAttachedShaders", c_uint, c_int, c_void_p, c_void_p)
            list_shaders(program, len(shaders), None, shaders)
            for shader in shaders:
                self._function("glDeleteShader", c_uint)(shader)
            self._delete_program(program)

    def _function(self, name: str, *arguments: Any, returns: Any = None) -> Callable[..., Any]:
        """Loads the GL function of this name, with these argument types."""
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(returns, *arguments)
        function: Callable[..., Any] = prototype(self._load(name))
        return function
