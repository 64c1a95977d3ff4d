"""Opens the viewer on TAKE with CONFIG, seeks to each NUMBER, and prints the color of the picture's corner."""

import sys
from pathlib import Path

from kinectviz.settings.files import GROUPS, gather
from kinectviz.viewer.launch import open_viewer

if __name__ == "__main__":
    take, config, *numbers = sys.argv[1:]
    with open_viewer(take, gather(config, {"size": "320x240"}, *GROUPS), Path(config)) as viewer:
        show = viewer.show
        while show.source.frames is None:
            viewer.step()
        show.source.transport.paused = True
        for number in map(int, numbers):
            show.source.transport.seek(number)
            while show.source.frames.index != number or show.source.scene_clock.is_catching_up:
                viewer.step()
            show.refresh(viewer.window.size, at_once=True)
            print(*show.compositor.finishing.read()[0, 0])
