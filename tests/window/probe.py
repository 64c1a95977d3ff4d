"""Runs the real command, and answers Python expressions about its viewer, one JSON line for each line read."""

import json
import sys
import threading

from kinectviz.cli.main import main
from kinectviz.viewer.viewer import Viewer


def answer(viewer):
    for line in sys.stdin:
        names = {"viewer": viewer, "studio": viewer.studio, "settings": viewer.studio.settings}
        names |= {"playback": viewer.studio.deck.playback}
        print(json.dumps(eval(line, names), default=lambda value: value.tolist()), flush=True)


def run_and_answer(viewer, seconds, run=Viewer.run):
    threading.Thread(target=answer, args=[viewer], daemon=True).start()
    run(viewer, seconds)


if __name__ == "__main__":
    Viewer.run = run_and_answer
    sys.exit(main())
