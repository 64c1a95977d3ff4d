"""The viewer's side of the window tests. It runs a program, and answers a test's questions between its frames.

`RunningViewer` starts this module as a process, since a process has one display for life. The program and each
question are ordinary functions, pickled to standard input. Each answer is pickled to standard output.
"""

import os
import pickle
import queue
import sys
import threading

import cloudpickle
from slimgui import imgui

from kinectviz.viewer.events import Key
from kinectviz.viewer.gui.panel import OFF_SCREEN
from kinectviz.viewer.viewer import Viewer

WIDGETS = (
    *("arrow_button", "button", "invisible_button", "radio_button", "small_button", "checkbox", "selectable"),
    *("collapsing_header", "tree_node", "combo", "color_edit3", "color_edit4", "slider_float", "slider_int"),
    *("drag_float", "drag_float2", "drag_int", "input_double", "input_float", "input_int"),
    *("input_text", "input_text_multiline", "input_text_with_hint"),
)


IN_FRONT = ("popup", "browser", "offer", "trust", "unsaved")


class Probe:
    """What a question is given: the running viewer, and a record of what its last frame drew."""

    def __init__(self):
        self.viewer: Viewer = None
        self.controls = {}
        """The left, top, right and bottom of each control, by its label, or by its id if that begins with ##.

        Of several with one name, it holds the first, or the one in an open menu or dialog. Each is also there as
        "ID/NAME" for every id that was pushed around it, as in "Coloring/Hue" or "zone/X0".
        """
        self.drawn = []
        """Each widget and text of the last frame, as (name, its edges, the edges of its window's visible part)."""
        self.is_in_view = {}
        """Whether the middle of each control was scrolled into view when it was last drawn."""
        self.scroll_to = None
        """The name of a control to scroll into view at the next frame."""
        self.texts = []
        self.ids = set()
        """Every id that the panel has pushed. A setting's control pushes the setting's name."""
        self.pause_keys = 0
        """How many presses of the Pause key the viewer has read, which shows that it has read all before them."""

    @property
    def said(self):
        """All the text in the window."""
        return "\n".join(self.texts)

    @property
    def state(self):
        return self.viewer.state

    @property
    def overlay(self):
        return self.viewer.overlay

    @property
    def show(self):
        return self.viewer.show

    @property
    def settings(self):
        return self.show.settings

    @property
    def transport(self):
        return self.show.pipeline.transport

    @property
    def frames(self):
        return self.show.source.frames


def after(owner, name, note):
    """Has `note` called with the same positional arguments after each call of `owner.name`."""
    real = getattr(owner, name)

    def watched(*arguments, **more):
        result = real(*arguments, **more)
        note(*arguments)
        return result

    setattr(owner, name, watched)


def watch(probe):
    """Keeps the probe's record up to date."""

    pushed = []
    windows = []

    def begin_frame():
        probe.controls = {}
        probe.texts = []
        probe.drawn = []
        pushed.clear()
        windows.clear()

    def note(name, rect, is_control=True):
        if rect[0] < OFF_SCREEN[0] / 2:
            return
        drawing = imgui.get_window_draw_list()
        visible = (*drawing.get_clip_rect_min(), *drawing.get_clip_rect_max())
        probe.drawn.append((name, rect, visible))
        if not is_control:
            probe.texts.append(name)
            return
        for key in (name, *(f"{each}/{name}" for each in pushed)):
            if key in probe.controls and not (windows and windows[-1] in IN_FRONT):
                continue
            probe.controls[key] = rect
            probe.is_in_view[key] = visible[1] <= (rect[1] + rect[3]) / 2 <= visible[3]
            if key == probe.scroll_to and not probe.is_in_view[key]:
                imgui.set_scroll_from_pos_y(rect[1] - imgui.get_window_pos()[1], 0.5)

    def last_item():
        return *imgui.get_item_rect_min(), *imgui.get_item_rect_max()

    def note_control(label, *_):
        note(label.partition("##")[0] or label.removeprefix("##"), last_item())

    def begin_combo(label, *arguments, real=imgui.begin_combo):
        left, top = imgui.get_cursor_screen_pos()
        note(label.removeprefix("##"), (left, top, left + imgui.calc_item_width(), top + imgui.get_frame_height()))
        return begin_popup(label, *arguments, real=real)

    def begin_popup(*arguments, real=imgui.begin_popup):
        if is_open := real(*arguments):
            windows.append("popup")
        return is_open

    def handle(viewer, event, real=Viewer._handle):
        if isinstance(event, Key) and event.name == "pause":
            probe.pause_keys += not event.down
        else:
            real(viewer, event)

    after(imgui, "new_frame", begin_frame)
    after(imgui, "push_id", probe.ids.add)
    after(imgui, "push_id", pushed.append)
    after(imgui, "pop_id", pushed.pop)
    imgui.begin_combo, imgui.begin_popup = begin_combo, begin_popup
    after(imgui, "begin", lambda name, *_: windows.append(name))
    for end in ("end", "end_combo", "end_popup"):
        after(imgui, end, windows.pop)
    for widget in WIDGETS:
        after(imgui, widget, note_control)
    for writer in ("text", "text_colored", "text_disabled"):
        after(imgui, writer, lambda *arguments: note(arguments[-1], last_item(), is_control=False))
    Viewer._handle = handle


def main():
    probe = Probe()
    questions = queue.SimpleQueue()
    # A stream of its own, because Python aborts at exit if a daemon thread is still reading sys.stdin.
    incoming = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the program prints goes to the log

    def listen():
        while incoming.peek(1):
            questions.put(pickle.load(incoming))

    def answer(viewer):
        probe.viewer = viewer
        while not questions.empty():
            answers.write(cloudpickle.dumps(questions.get()(probe)))
            answers.flush()

    program = pickle.load(incoming)
    threading.Thread(target=listen, daemon=True).start()
    watch(probe)
    after(Viewer, "step", answer)
    return program()


if __name__ == "__main__":
    sys.exit(main())
