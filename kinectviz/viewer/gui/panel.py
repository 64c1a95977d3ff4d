"""The side panel: the table of its sections."""

from collections.abc import Callable, Sequence
from functools import partial

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui.controls import controls, section
from kinectviz.viewer.gui.joint_plot import JointPlot
from kinectviz.viewer.gui.sections import (
    coloring,
    control_in,
    effect,
    following,
    keyframes,
    measure,
    osc_out,
    picture_out,
    rig,
    saving,
    scenes,
    source,
    stage,
    study,
    view,
    windows,
)
from kinectviz.viewer.state import ViewerState


class Panel:
    def __init__(self, state: ViewerState) -> None:
        self._state, self.plot = state, JointPlot()
        self._sections: dict[str, Callable[[ViewerState], None]] = {
            "Scenes": scenes.draw,
            "Effect": effect.draw,
            "View": view.draw,
            "Camera path": keyframes.draw,
            "Layers": partial(_declared_section, "Layers", also=["bones"]),
            "Coloring": coloring.draw,
            "Filters": partial(_declared_section, "Filters"),
            "Stage": stage.draw,
            "Sound and following": following.draw,
            "OSC and MIDI in": control_in.draw,
            "Picture out": picture_out.draw,
            "OSC out": osc_out.draw,
            "Source": source.draw,
            "Rig": rig.draw,
            "Tracking": lambda state: controls(
                state.change, state.show.tracking, state.show.tracking.declarations()
            ),
            "Measure": partial(measure.draw, plot=self.plot),
            "Study": study.draw,
            "Record and save": saving.draw,
            "Windows": windows.draw,
        }
        self._open_at_first = ("Effect", "View", *["Scenes"] * bool(state.show.director.scenes.table))

    def draw(self) -> None:
        for title, draw_section in self._sections.items():
            imgui.set_next_item_open(title in self._open_at_first, imgui.Cond.ONCE)
            if imgui.collapsing_header(title)[0]:
                imgui.push_id(title)
                with reported():
                    draw_section(self._state)
                imgui.pop_id()
                imgui.spacing()


def _declared_section(title: str, state: ViewerState, also: Sequence[str] = ()) -> None:
    controls(state.change, state.show.settings, [*section(state.show.settings, title), *also])
