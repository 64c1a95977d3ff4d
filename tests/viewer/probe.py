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
from kinectviz.viewer.viewer import Viewer

WIDGETS = (
    "arrow_button",
    "button",
    "checkbox",
    "collapsing_header",
    "combo",
    "input_text",
    "input_text_multiline",
    "input_text_with_hint",
    "slider_float",
    "tree_node",
)


class Probe:
    """What a question is given: the running viewer, and a record of what its last frame drew."""

    def __init__(self):
        self.viewer: Viewer = None
        self.controls = {}
        """The left, top, right and bottom of each control, by its label."""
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

    def begin_frame():
        probe.controls = {}
        probe.texts = []

    def note_control(label, *_):
        rect = (*imgui.get_item_rect_min(), *imgui.get_item_rect_max())
        probe.controls.setdefault(label.removeprefix("##"), rect)

    def note_event(_, event):
        if isinstance(event, Key) and event.name == "pause" and not event.down:
            probe.pause_keys += 1

    after(imgui, "new_frame", begin_frame)
    after(imgui, "push_id", probe.ids.add)
    for widget in WIDGETS:
        after(imgui, widget, note_control)
    for writer in ("text", "text_colored", "text_disabled"):
        after(imgui, writer, lambda *arguments: probe.texts.append(arguments[-1]))
    after(Viewer, "_handle", note_event)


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
