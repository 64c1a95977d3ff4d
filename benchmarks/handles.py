"""Measures the CPU time that the handles take to lay out for one drawing of the window, and to follow one move.

ImGui's own drawing is left out. Run it as `python benchmarks/handles.py`.
"""

import time
from collections.abc import Callable
from contextlib import closing

from kinectviz.render.gl.context import headless_context
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.areas import parse_zones
from kinectviz.show.commands import Commands
from kinectviz.show.show import Show
from kinectviz.viewer.handles.dragging import Dragging
from kinectviz.viewer.handles.floor_zones import floor_zones
from kinectviz.viewer.handles.sight import Sight, knobs_of
from kinectviz.viewer.launch import pipeline_for
from kinectviz.viewer.measuring import Measuring, Placement

SIZE = (640, 360)
REACH = 6
REPEATS = 10
SIDE_METERS = 0.25
PER_ROW = 16


def milliseconds(work: Callable[[int], object]) -> float:
    """Returns this thread's mean CPU time for one call of `work`, which is given the number of the call."""
    began = time.thread_time()
    for number in range(REPEATS):
        work(number)
    return (time.thread_time() - began) * 1000 / REPEATS


def measure(gpu: Gpu, count: int) -> tuple[float, float]:
    """Returns (the milliseconds to lay out this many zones, the milliseconds to follow one move of a drag)."""
    corners = [(number % PER_ROW * SIDE_METERS - 2, number // PER_ROW * SIDE_METERS + 1) for number in range(count)]
    tables = {f"z{at}": {"x": [x, x + SIDE_METERS], "z": [z, z + SIDE_METERS]} for at, (x, z) in enumerate(corners)}
    values = {"zones": parse_zones(tables), "camera": "top", "effect": "none"}
    with closing(Show(pipeline_for("demo", values), values)) as show:
        show.attach(gpu)
        while show.shown.frames is None:
            show.update(1)
        show.source.transport.paused = True
        show.draw(SIZE)
        measuring = Measuring(show.compositor)
        measuring.placement = Placement((0, 0, *SIZE), SIZE)
        dragging = Dragging(show.history, Commands(show).run)

        def lay_out(_: int) -> None:
            gizmos = list(floor_zones(show))
            spaces = gizmos[0].spaces(measuring, show.compositor.panes)
            dragging.show([Sight(gizmo, spaces[0], REACH, lambda place: True) for gizmo in gizmos])
            knobs_of(dragging.sights, (SIZE[0] / 2, SIZE[1] / 2))

        laying_out = milliseconds(lay_out)
        x, y = knobs_of(dragging.sights, None)[0].place
        assert dragging.press((x, y))
        return laying_out, milliseconds(lambda number: dragging.follow((x + 5 + number, y)))


if __name__ == "__main__":
    gpu = Gpu(headless_context())
    for count in (1, 16, 256):
        print("{} zones: {:.1f} ms to lay out, {:.1f} ms for a move".format(count, *measure(gpu, count)))
