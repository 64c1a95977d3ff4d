"""Runs the real command, or a script, and between the viewer's frames answers expressions, a JSON line each."""

import json
import queue
import runpy
import sys
import threading

from slimgui import imgui

from kinectviz.cli.main import main
from kinectviz.viewer.events import Key
from kinectviz.viewer.viewer import Viewer

WIDGETS = "button arrow_button checkbox collapsing_header combo input_text input_text_with_hint slider_float"
questions = queue.SimpleQueue()
seen = {"controls": {}, "texts": [], "marks": 0}
"""Where each control is by its label, what the window says, and how many presses of the Pause key were read."""


def after(owner, name, note):
    real = getattr(owner, name)

    def watched(*arguments, **more):
        result = real(*arguments, **more)
        note(*arguments)
        return result

    setattr(owner, name, watched)


def note_control(label, *_):
    seen["controls"].setdefault(label.removeprefix("##"), (*imgui.get_item_rect_min(), *imgui.get_item_rect_max()))


def note_mark(_, event):
    seen["marks"] += isinstance(event, Key) and event.name == "pause" and not event.down


def answer(viewer):
    show = viewer.show
    while not questions.empty():
        names = {"viewer": viewer, "state": viewer.state, "show": show, "settings": show.settings, **seen}
        names |= {"playback": show.source.playback, "frames": show.source.frames, "said": "\n".join(seen["texts"])}
        print(json.dumps(eval(questions.get(), names), default=lambda value: value.tolist()), flush=True)


def listen(lines):
    for line in lines:
        questions.put(line)


if __name__ == "__main__":
    threading.Thread(target=listen, args=(sys.stdin,), daemon=True).start()
    after(imgui, "new_frame", lambda: seen.update(controls={}, texts=[]))
    for widget in WIDGETS.split():
        after(imgui, widget, note_control)
    for writer in ("text", "text_colored", "text_disabled"):
        after(imgui, writer, lambda *arguments: seen["texts"].append(arguments[-1]))
    after(Viewer, "_handle", note_mark)
    after(Viewer, "step", answer)
    if sys.argv[1].endswith(".py"):
        runpy.run_path(sys.argv[1])
    else:
        sys.exit(main())
