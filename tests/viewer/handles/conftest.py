"""A show that is drawn off screen, with the viewer's own mouse and handles but no window."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.settings.files import GROUPS, gather
from kinectviz.viewer.events import Clicked, Moved
from kinectviz.viewer.handles.dragging import Dragging
from kinectviz.viewer.handles.sight import Sight, knobs_of
from kinectviz.viewer.measuring import Measuring, Placement
from kinectviz.viewer.mouse import Mouse
from tests.show.conftest import start_show  # noqa: F401 - a fixture

SIZE = (320, 180)
AREA = (300, 40, 960, 540)
"""Where the picture lies in the window: beside a panel, and enlarged as on a dense display."""
REACH = 11


class Desk:
    """Works some kinds of things' handles with mouse events. Positions count from the window's bottom left."""

    def __init__(self, running, kinds):
        self.show, self.run, self.kinds = running.show, running.run, kinds
        self.measuring = Measuring(self.show.compositor)
        self.measuring.placement = Placement.fitted(SIZE, AREA)
        self.mouse = Mouse(self.show, self.measuring)
        self.dragging = self.mouse.dragging = Dragging(self.show.history, self.run)
        self.draw()

    def draw(self):
        self.show.draw(SIZE)
        self.dragging.show(
            [
                Sight(gizmo, space, REACH, lambda place: True)
                for kind in self.kinds
                for gizmo in kind(self.show)
                for space in gizmo.spaces(self.measuring, self.show.compositor.panes)
            ]
        )

    @property
    def sight(self):
        return self.dragging.sights[0]

    def knobs(self):
        """Returns all the knobs of the first thing in its first pane."""
        places = self.sight.lines.reshape(-1, 2)
        return knobs_of([self.sight], tuple(places.mean(axis=0)) if len(places) else (0, 0))

    def knob(self, name):
        return next(each for each in self.knobs() if each.handle.name == name)

    def window_place(self, x, y):
        """Returns the window position of a place in the finished picture, in fractions from its top left."""
        return AREA[0] + x * AREA[2], AREA[1] + (1 - y) * AREA[3]

    def move(self, place):
        self.mouse.handle(Moved(tuple(place)), False)
        self.mouse.carry_handle()

    def press(self, place, button="left"):
        self.move(place)
        self.mouse.handle(Clicked(button, True, False), False)

    def release(self, button="left"):
        self.mouse.handle(Clicked(button, False, False), False)
        self.draw()

    def drag(self, start, end, button="left"):
        self.press(start, button)
        for place in np.linspace(start, end, 4)[1:]:
            self.move(place)
        self.release(button)

    def red_box(self):
        """Returns the window's (left, bottom, right, top) of the pure red pixels in the finished picture."""
        red, green, _ = np.moveaxis(self.show.compositor.finishing.read()[::-1], 2, 0)
        rows, columns = np.nonzero((red > 127) & (green < 20))
        corners = [(columns.min(), rows.min()), (columns.max() + 1, rows.max() + 1)]
        return self.measuring.placement.to_window(corners).ravel()


@pytest.fixture(scope="package")
def demo_set():
    with kinectviz.open("demo") as source:
        return next(itertools.islice(source, 60, None))


@pytest.fixture
def start_desk(start_show, demo_set):  # noqa: F811
    def start(text, *kinds, source=None, **flags):
        Image.new("RGB", (80, 40), "red").save("logo.png")
        Path("show.toml").write_text(text)
        bare = {"cloud": False, "grid": False, "skeleton": False, "legend": False}
        values = bare | gather(Path("show.toml"), flags, *GROUPS)
        return Desk(start_show(source or [demo_set], **values), kinds)

    return start
