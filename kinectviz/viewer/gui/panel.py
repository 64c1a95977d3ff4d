"""The side panel, with the table of its sections."""

from collections.abc import Callable
from functools import partial

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.sections import blobs, connections, effect, picture, source, study, teach
from kinectviz.viewer.state import ViewerState


class Panel:
    """Draws the sections in order, each under a header that opens and closes it."""

    def __init__(self, state: ViewerState) -> None:
        self.plot = JointPlot()
        self._state = state
        self._sections: dict[str, Callable[[ViewerState], None]] = {
            "Scenes": connections.draw_scenes,
            "Effect": effect.draw_effect,
            "View": picture.draw_view,
            "Camera path": picture.draw_camera_path,
            "Layers": picture.draw_layers,
            "Coloring": picture.draw_coloring,
            "Filters": picture.draw_filters,
            "Stage": picture.draw_projection,
            "Sound and following": connections.draw_following,
            "OSC and MIDI in": connections.draw_osc_and_midi_in,
            "Picture out": connections.draw_picture_out,
            "OSC out": connections.draw_osc_out,
            "Source": source.draw_source,
            "Rig": source.draw_rig,
            "Tracking": source.draw_tracking,
            "Blobs": blobs.draw_blobs,
            "Teach a gesture": teach.draw_teach,
            "Measure": partial(study.draw_measure, plot=self.plot),
            "Study": study.draw_study,
            "Record and save": study.draw_saving,
            "Windows": picture.draw_windows,
        }
        self._open_at_first = {effect.draw_effect, picture.draw_view}
        if state.show.mixer.scenes.table:
            self._open_at_first.add(connections.draw_scenes)

    def draw(self) -> None:
        """Draws the headers and the open sections. An error in one section becomes a warning."""
        for title, draw_section in self._sections.items():
            imgui.set_next_item_open(draw_section in self._open_at_first, imgui.Cond.ONCE)
            if imgui.collapsing_header(title)[0]:
                imgui.push_id(title)
                with reported():
                    draw_section(self._state)
                imgui.pop_id()
                imgui.spacing()
