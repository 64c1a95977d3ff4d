"""The GL calls that can take long, through ctypes.

moderngl holds the GIL in its calls. On a software renderer a draw lasts tens of milliseconds, during which the
reader thread would miss frames; ctypes lets go of it.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_int, c_ssize_t, c_ubyte, c_uint, c_void_p
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

COLOR = 0x1800
DEPTH = 0x1801
ALL_BARRIERS = 0xFFFFFFFF
UNSIGNED_INT = 0x1405
_PIXEL_UNPACK_BUFFER = 0x88EC
_WRITE_AND_DISCARD = 0x0002 | 0x0008


class RawGl:
    def __init__(self, ctx: moderngl.Context, compute: bool) -> None:
        context: Any = ctx
        self._load: Callable[[str], int] = context.mglo._context.load_opengl_function
        self.on_compile: Callable[[], object] = lambda: None
        """Called before a program is built. That, and its first use, can take a software driver seconds."""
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
        self._unmap = self._function("glUnmapBuffer", c_uint, returns=c_ubyte)
        if compute:
            self.dispatch = self._function("glDispatchCompute", c_uint, c_uint, c_uint)
            self.memory_barrier = self._function("glMemoryBarrier", c_uint)

    def integer(self, name: int) -> int:
        value = ctypes.c_int64()
        self._get_integer(name, ctypes.byref(value))
        return value.value

    def map(self, buffer: moderngl.Buffer, like: NDArray[Any]) -> NDArray[Any] | None:
        """Fresh memory of the driver's, if it has any to lend. It must not be touched after `unmap`."""
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, buffer.glo)
        address = self._map(_PIXEL_UNPACK_BUFFER, 0, like.nbytes, _WRITE_AND_DISCARD)
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, 0)
        if not address:
            return None
        return np.ndarray(like.shape, like.dtype, memoryview((c_ubyte * like.nbytes).from_address(address)))

    def unmap(self, buffer: moderngl.Buffer) -> bool:
        """False if the driver has lost what was written."""
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, buffer.glo)
        is_whole = bool(self._unmap(_PIXEL_UNPACK_BUFFER))
        self._bind_buffer(_PIXEL_UNPACK_BUFFER, 0)
        return is_whole

    def _function(self, name: str, *arguments: Any, returns: Any = None) -> Callable[..., Any]:
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(returns, *arguments)
        function: Callable[..., Any] = prototype(self._load(name))
        return function
