"""Runs the real command, and between its frames answers Python expressions about the viewer, a JSON line each."""

import json
import queue
import sys
import threading

from kinectviz.cli.main import main
from kinectviz.viewer.viewer import Viewer

questions = queue.SimpleQueue()


def listen():
    for line in sys.stdin:
        questions.put(line)


def show_and_answer(viewer, had_input, show=Viewer._show):
    was_shown = show(viewer, had_input)
    while not questions.empty():
        studio = viewer.studio
        names = {"viewer": viewer, "studio": studio, "settings": studio.settings, "playback": studio.deck.playback}
        print(json.dumps(eval(questions.get(), names), default=lambda value: value.tolist()), flush=True)
    return was_shown


if __name__ == "__main__":
    threading.Thread(target=listen, daemon=True).start()
    Viewer._show = show_and_answer
    sys.exit(main())
