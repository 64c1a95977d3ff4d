"""The Dear ImGui backend for moderngl: gives ImGui the window's events, and draws ImGui's output."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import moderngl
import numpy as np
from slimgui import imgui

from kinectviz.model.arrays import U8Array
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import RGBA8, Canvas, Surface
from kinectviz.render.panes import Rect
from kinectviz.viewer.events import Clicked, Key, Moved, Scrolled, Typed, WindowEvent
from kinectviz.viewer.gui.theme import Color
from kinectviz.viewer.gui.widgets import Edges

_BUTTONS = {"left": 0, "right": 1, "middle": 2}
_KEY_NAMES = {"left": "LEFT_ARROW", "right": "RIGHT_ARROW", "return": "ENTER", "num_enter": "ENTER"}
_NOWHERE = -3e38
_WORTH_KEEPING_BYTES = 10_000


class _DrawList(NamedTuple):
    """A hashable copy of one ImGui window's triangles, so that an unchanged window can be recognized."""

    vertices: bytes
    indices: bytes
    commands: tuple[tuple[tuple[int, ...], int, int, int], ...]
    """Each draw call's clip rectangle, texture, number of indices and first index."""
    window_size: tuple[float, float]

    @classmethod
    def of(cls, drawn: Any) -> "_DrawList":
        """Returns a copy of one of ImGui's own draw lists."""
        return cls(
            ctypes.string_at(drawn.vtx_buffer_data, drawn.vtx_buffer_size * imgui.VERTEX_SIZE),
            ctypes.string_at(drawn.idx_buffer_data, drawn.idx_buffer_size * imgui.INDEX_SIZE),
            tuple(
                (tuple(map(int, each.clip_rect)), each.tex_ref.get_tex_id(), each.elem_count, each.idx_offset)
                for each in drawn.commands
            ),
            imgui.get_io().display_size,
        )

    def bounds(self, height: int) -> Rect:
        """Returns the rectangle that holds all the triangles, from the bottom left of a window of this height."""
        x, y = np.frombuffer(self.vertices, np.float32).reshape(-1, imgui.VERTEX_SIZE // 4).T[:2]
        left, bottom = max(math.floor(x.min()), 0), max(height - math.ceil(y.max()), 0)
        return left, bottom, max(math.ceil(x.max()) - left, 0), max(height - math.floor(y.min()) - bottom, 0)


class Backend:
    """An ImGui context, with the OpenGL objects that draw it."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._context = imgui.create_context()
        imgui.set_current_context(self._context)
        self.io = imgui.get_io()
        self.io.ini_filename = None
        self.io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_TEXTURES
        self.io.config_input_text_cursor_blink = False
        self.io.config_drag_click_to_input_text = True
        self._textures: dict[int, moderngl.Texture] = {}
        self.frames_behind = 0
        """The most frames that ImGui needs for the input so far, as it takes one for each press or release."""
        self._keys_down: set[imgui.Key] = set()
        self._last_lists: list[_DrawList] = []
        self._kept: dict[_DrawList, Canvas] = {}
        self._program = gpu.program("gui.vert", "gui.frag")
        self._vertices, self._indices = (gpu.own(gpu.ctx.buffer(reserve=1024, dynamic=True)) for _ in range(2))
        content = [(self._vertices, "2f 2f 4f1", "place", "texel", "tint")]
        self._array = gpu.own(gpu.ctx.vertex_array(self._program.linked, content, self._indices, imgui.INDEX_SIZE))

    def handle(self, event: WindowEvent, height: int) -> None:
        """Passes an event on to ImGui. `height` is the window's, since ImGui counts y from the top."""
        io = self.io
        if isinstance(event, Clicked | Scrolled) or (isinstance(event, Key) and io.want_text_input):
            is_letter = isinstance(event, Key) and len(event.name) == 1 and not event.control
            self.frames_behind = max(self.frames_behind, 1) + (not is_letter)
        if isinstance(event, Moved):
            x, y = (event.place[0], height - event.place[1]) if event.place else (_NOWHERE, _NOWHERE)
            io.add_mouse_pos_event(x, y)
        elif isinstance(event, Clicked):
            io.add_mouse_button_event(_BUTTONS[event.button], event.down)
        elif isinstance(event, Scrolled):
            io.add_mouse_wheel_event(0, event.steps)
        elif isinstance(event, Typed) and io.want_text_input:
            io.add_input_characters_utf8(event.text)
        elif isinstance(event, Key):
            self._handle_key(event)

    def add_image(self, pixels: U8Array) -> int:
        """Uploads an RGBA image, top row first, and returns the id by which ImGui can draw it."""
        texture = self._gpu.own(self._gpu.ctx.texture((pixels.shape[1], pixels.shape[0]), 4, pixels.tobytes()))
        self._textures[texture.glo] = texture
        return int(texture.glo)

    def render(self, target: Surface, fills: Sequence[tuple[Edges, Color]] = ()) -> None:
        """Ends ImGui's frame, and draws the frame over `target`.

        `fills` are opaque rectangles to paint first, each as ((left, top, right, bottom), color).
        """
        for edges, color in fills:
            left, top, right, bottom = map(round, edges)
            viewport = left, target.size[1] - bottom, right - left, bottom - top
            target.framebuffer.clear(color=color, viewport=viewport)
        imgui.render()
        self.frames_behind = max(self.frames_behind - 1, 0)
        data = imgui.get_draw_data()
        for texture in data.textures or ():
            self._update_texture(texture)
        self._gpu.blend_over()
        self._program.set(window_size=target.size)
        lists = [_DrawList.of(each) for each in data.commands_lists]
        before, self._kept = self._kept, {}
        # Software GL takes longer over the panel than over the cloud, so what stays the same is kept as a picture.
        for each in lists:
            if each in self._last_lists and len(each.vertices) > _WORTH_KEEPING_BYTES:
                canvas = self._kept.get(each) or before.pop(each, None) or self._draw_to_canvas(each, target.size)
                self._kept[each] = canvas
                self._copy_canvas(canvas, each, target)
            else:
                self._draw(each, target)
        self._last_lists = lists
        for canvas in before.values():
            canvas.release()

    def close(self) -> None:
        imgui.destroy_context(self._context)

    def _draw(self, drawn: _DrawList, target: Surface) -> None:
        _refill(self._vertices, drawn.vertices)
        _refill(self._indices, drawn.indices)
        target.use()
        for (left, top, right, bottom), texture, count, first in drawn.commands:
            if right > left and bottom > top:
                target.framebuffer.scissor = left, target.size[1] - bottom, right - left, bottom - top
                self._program.set(image=self._textures[texture])
                self._array.render(moderngl.TRIANGLES, count, first)
        target.framebuffer.scissor = (0, 0, *target.size)

    def _draw_to_canvas(self, drawn: _DrawList, size: Size) -> Canvas:
        """Returns a new canvas with these triangles on it, which later frames can copy."""
        canvas = Canvas(self._gpu, RGBA8)
        canvas.fit(size)
        self._draw(drawn, canvas)
        return canvas

    def _copy_canvas(self, canvas: Canvas, drawn: _DrawList, target: Surface) -> None:
        """Blends the part of the canvas that `drawn` covers over `target`."""
        width, height = canvas.size
        target.use(drawn.bounds(height))
        self._gpu.program("gui_kept.frag").set(image=canvas.texture, per_pixel=(1 / width, 1 / height)).fill()
        target.use()

    def _handle_key(self, event: Key) -> None:
        io = self.io
        is_mac = io.config_mac_osx_behaviors
        # On macOS, ImGui itself takes Super for Ctrl.
        name, modifier = ("command", imgui.Key.MOD_SUPER) if is_mac else ("ctrl", imgui.Key.MOD_CTRL)
        if not event.down and event.name.endswith((name, "shift")):
            # ImGui would take a key's press and its modifier's release in one frame, and so miss the chord.
            while self._keys_down:
                io.add_key_event(self._keys_down.pop(), False)
        io.add_key_event(modifier, event.down if event.name.endswith(name) else event.control)
        io.add_key_event(imgui.Key.MOD_SHIFT, event.down if event.name.endswith("shift") else event.shift)
        key = imgui.Key.__members__.get(f"KEY_{_KEY_NAMES.get(event.name, event.name.upper())}")
        # Outside a text field the keys are the viewer's own.
        is_for_field = io.want_text_input and (event.control or len(event.name) > 1)  # letters come as text
        if key is not None and (is_for_field or not event.down):
            io.add_key_event(key, event.down)
            (self._keys_down.add if event.down else self._keys_down.discard)(key)
            if is_mac and event.control:  # no release is reported while Cmd is held
                io.add_key_event(key, False)

    def _update_texture(self, data: Any) -> None:
        """Creates, fills or frees a texture, such as the font's, as ImGui requests."""
        if data.status == imgui.TextureStatus.WANT_CREATE:
            texture = self._gpu.own(self._gpu.ctx.texture((data.width, data.height), 4))
            self._textures[texture.glo] = texture
            data.set_tex_id(texture.glo)
        if data.status in (imgui.TextureStatus.WANT_CREATE, imgui.TextureStatus.WANT_UPDATES):
            self._textures[data.get_tex_id()].write(data.get_pixels())
            data.set_status(imgui.TextureStatus.OK)
        elif data.status == imgui.TextureStatus.WANT_DESTROY and data.unused_frames > 0:
            self._gpu.free(self._textures.pop(data.get_tex_id()))
            data.set_tex_id(0)
            data.set_status(imgui.TextureStatus.DESTROYED)


def _refill(buffer: moderngl.Buffer, data: bytes) -> None:
    """Replaces the buffer's contents, resizing the buffer to fit."""
    if data:
        buffer.orphan(len(data))
        buffer.write(data)
