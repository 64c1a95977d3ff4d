"""What to open, and how its streams are doing."""

from slimgui import imgui

from kinectviz.drivers.registry import DEMO
from kinectviz.model.clock import MILLISECOND
from kinectviz.settings.source import SourceOptions
from kinectviz.viewer.gui.camera_buttons import choose_camera
from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.layout import button_row
from kinectviz.viewer.state import ViewerState

_COLUMNS = {"stream": 3.2, "fps": 1.25, "skew": 1.8, "lag": 2.1, "dropped": 2.45}


def draw(state: ViewerState) -> None:
    imgui.set_next_item_width(-1)
    on_enter = imgui.InputTextFlags.ENTER_RETURNS_TRUE
    entered, name = imgui.input_text_with_hint("##open", "Type a path, or drop a file here", "", on_enter)
    pressed = choose_camera(state.next_source, state.show.pipeline.name)
    pressed = DEMO if button_row(["Demo"]) else pressed
    _stream_table(state)
    controls(state.change, state.show.options, ["speed", "idle_take", "idle_after"])
    if imgui.tree_node("Options for the next source"):
        controls(state.change_next_source, state.next_source, state.next_source.declarations())
        imgui.tree_pop()
    if pressed or (entered and name.strip()):
        options = SourceOptions(**state.next_source.given())
        state.commands.run("open", pressed or name.strip().strip('"'), options)


def _stream_table(state: ViewerState) -> None:
    feed = state.show.pipeline.feed
    rows = [tuple(_COLUMNS)]
    for stream, stats in feed.stats().items():
        times = ("-" if ns is None else f"{ns / MILLISECOND:.0f} ms" for ns in (stats.skew_ns, stats.lag_ns))
        rows.append((stream.replace("_", " "), f"{stats.rate:.1f}", *times, str(stats.dropped)))
    if imgui.begin_table("streams", len(_COLUMNS), imgui.TableFlags.SIZING_STRETCH_PROP):
        for weight in _COLUMNS.values():
            imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, weight)
        for number, row in enumerate(rows):
            for cell in row:
                imgui.table_next_column()
                (imgui.text if number else imgui.text_disabled)(cell)
        imgui.end_table()
    imgui.text_disabled(f"frame time {state.frame_seconds * 1000:.1f} ms, {feed.skipped} not shown")
