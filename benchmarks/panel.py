"""The CPU time that the toolbar, panel and status bar add to each picture, on a paused take. Needs a display.

python benchmarks/panel.py
"""

import time
from pathlib import Path
from statistics import median

from kinectviz.viewer.launch import open_viewer
from kinectviz.viewer.viewer import Viewer

SAMPLE = str(Path(__file__).parent.parent / "recordings/demo.mcap")
DRAWS = 40


def milliseconds(viewer: Viewer) -> float:
    """Returns the median CPU time, over all threads, of drawing the controls once."""
    assert viewer.overlay is not None
    samples = []
    for _ in range(DRAWS):
        start = time.process_time()
        viewer.overlay.draw(viewer.window.surface())
        viewer.gpu.gl.finish()
        samples.append(1000 * (time.process_time() - start))
    return median(samples)


def main() -> None:
    with open_viewer(SAMPLE, {}) as viewer:
        assert viewer.overlay is not None
        while viewer.pictures < 2:
            viewer.step()
        viewer.show.pipeline.transport.paused = True
        panel = viewer.overlay.panel
        for tab in (*panel.tabs, None):
            panel.tab = tab
            print(f"{tab.title if tab else 'Put away'}: {milliseconds(viewer):.1f} ms")


if __name__ == "__main__":
    main()
