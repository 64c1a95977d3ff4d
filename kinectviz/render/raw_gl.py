"""The GL calls that can take long, through ctypes.

moderngl holds the GIL in its calls. On a software renderer a draw lasts tens of milliseconds, during which the
reader thread would miss frames; ctypes lets go of it.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_int, c_uint, c_void_p
from typing import Any

import moderngl

COLOR = 0x1800
DEPTH = 0x1801
ALL_BARRIERS = 0xFFFFFFFF
UNSIGNED_INT = 0x1405


class RawGl:
    def __init__(self, ctx: moderngl.Context, compute: bool) -> None:
        context: Any = ctx
        self._load: Callable[[str], int] = context.mglo._context.load_opengl_function
        self.finish = self._function("glFinish")
        self.use_program = self._function("glUseProgram", c_uint)
        self.bind_vertex_array = self._function("glBindVertexArray", c_uint)
        self.draw_arrays = self._function("glDrawArrays", c_uint, c_int, c_int)
        self.draw_elements = self._function("glDrawElements", c_uint, c_int, c_uint, c_void_p)
        self.clear_floats = self._function("glClearBufferfv", c_uint, c_int, ctypes.c_char_p)
        self.clear_integers = self._function("glClearBufferuiv", c_uint, c_int, ctypes.c_char_p)
        self._get_integer = self._function("glGetInteger64v", c_uint, c_void_p)
        if compute:
            self.dispatch = self._function("glDispatchCompute", c_uint, c_uint, c_uint)
            self.memory_barrier = self._function("glMemoryBarrier", c_uint)

    def integer(self, name: int) -> int:
        value = ctypes.c_int64()
        self._get_integer(name, ctypes.byref(value))
        return value.value

    def _function(self, name: str, *arguments: Any) -> Callable[..., None]:
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)(None, *arguments)
        function: Callable[..., None] = prototype(self._load(name))
        return function
