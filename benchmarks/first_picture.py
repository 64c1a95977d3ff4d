"""Runs the `kinectviz` command, and exits as soon as the viewer has drawn a picture. `viewer.py` times this script.

It is a file of its own so that it imports nothing that the real command would not.
"""

import os
import sys

from kinectviz.cli.main import main
from kinectviz.viewer.viewer import Viewer

real_step = Viewer.step


def step_until_drawn(viewer: Viewer) -> None:
    real_step(viewer)
    if viewer.show.compositor.panes:
        os._exit(0)


if __name__ == "__main__":
    Viewer.step = step_until_drawn
    main(sys.argv[1:])
