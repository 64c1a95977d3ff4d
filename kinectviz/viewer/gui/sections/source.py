"""The panel's sections about the input: the source to open, a rig's sensors, and tracking."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from slimgui import imgui

from kinectviz.drivers.registry import DEMO, Attached, attached_cameras
from kinectviz.model.clock import MILLISECOND
from kinectviz.settings.kinds import POSE
from kinectviz.settings.source import SourceOptions
from kinectviz.viewer.gui.controls import command_buttons, controls, edit_numbers
from kinectviz.viewer.gui.widgets import button, wrapped_text
from kinectviz.viewer.state import ViewerState

_STREAM_COLUMN_WEIGHTS = {"stream": 3.2, "fps": 1.25, "skew": 1.8, "lag": 2.1, "dropped": 2.45}


def draw_source(state: ViewerState) -> None:
    """Draws the Source section: what to open next, and how the present source's streams are doing."""
    imgui.set_next_item_width(-1)
    on_enter = imgui.InputTextFlags.ENTER_RETURNS_TRUE
    entered, name = imgui.input_text_with_hint("##open", "Type a path, or drop a file here", "", on_enter)
    pressed = _camera_buttons(state.next_source, state.show.pipeline.name)
    if button("Demo"):
        pressed = DEMO
    _stream_table(state)
    controls(state.change, state.show.options, ["speed", "idle_take", "idle_after"])
    if imgui.tree_node("Options for the next source"):
        controls(state.change_next_source, state.next_source, state.next_source.declarations())
        imgui.tree_pop()
    if pressed or (entered and name.strip()):
        options = SourceOptions(**state.next_source.given())
        state.commands.run("open", pressed or name.strip().strip('"'), options)


def _stream_table(state: ViewerState) -> None:
    """Draws a table of each stream's frame rate, skew, lag and dropped frames.

    Skew is how far the stream's timestamp is from that of the stream that the others are paired with.
    """
    feed = state.show.pipeline.feed
    rows = [tuple(_STREAM_COLUMN_WEIGHTS)]
    for stream, stats in feed.stats().items():
        times = ("-" if ns is None else f"{ns / MILLISECOND:.0f} ms" for ns in (stats.skew_ns, stats.lag_ns))
        rows.append((stream.replace("_", " "), f"{stats.rate:.1f}", *times, str(stats.dropped)))
    if imgui.begin_table("streams", len(_STREAM_COLUMN_WEIGHTS), imgui.TableFlags.SIZING_STRETCH_PROP):
        for weight in _STREAM_COLUMN_WEIGHTS.values():
            imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, weight)
        for number, row in enumerate(rows):
            write = imgui.text_disabled if number == 0 else imgui.text
            for cell in row:
                imgui.table_next_column()
                write(cell)
        imgui.end_table()
    imgui.text_disabled(f"frame time {state.frame_seconds * 1000:.1f} ms, {feed.skipped} not shown")


@cache
def _search_for_cameras(driver_library: str | None) -> Future[list[Attached]]:
    """Starts listing the attached cameras on a thread, since a maker's library may take seconds.

    The search is cached, so it runs once until the cache is cleared.
    """
    executor = ThreadPoolExecutor(1, "kinectviz-cameras")
    found = executor.submit(lambda: list(attached_cameras(SourceOptions(driver_library=driver_library))))
    executor.shutdown(wait=False)
    return found


def _camera_buttons(options: SourceOptions, playing: str) -> str | None:
    """Draws a button for each attached camera, and returns the source name of the one that was pressed, if any."""
    search = _search_for_cameras(options.driver_library)
    pressed = None
    if not search.done():
        wrapped_text("Looking for cameras")
        return None
    for camera in search.result():
        label = f"{camera.model or camera.source} ({camera.serial or camera.source})"
        if button(label, is_lit=camera.source == playing):
            pressed = camera.source
        imgui.set_item_tooltip(f"kinectviz {camera.source}")
    if not search.result():
        wrapped_text("No camera is attached. `kinectviz devices` says what each make needs.")
    if button("Look for cameras again"):
        _search_for_cameras.cache_clear()
    return pressed


def draw_rig(state: ViewerState) -> None:
    """Draws the panel's Rig section, for a source made of several sensors.

    It shows which sensors are sending no frames, and lets the user edit or calibrate their poses.
    """
    source = state.show.source
    if not (poses := source.pipeline.provenance.sensors):
        imgui.text_wrapped("Open a .toml file with a [sensors.NAME] table for each sensor.")
        return
    for place, (name, pose) in enumerate(poses.items()):
        imgui.push_id(name)
        imgui.text(name + (": no frames" if name in source.missing_sensors else ""))
        if place > 0:  # the others are placed relative to the first
            changed, nudged = edit_numbers(POSE, pose)
            if changed:
                state.commands.run("place-sensor", name, nudged)
        imgui.pop_id()
    if state.show.calibration is not None:
        imgui.text_wrapped("Calibrating. Let one person walk about where the views overlap.")
    else:
        command_buttons(state.commands, {"Calibrate": "calibrate", "Save poses": "save-rig"})


def draw_tracking(state: ViewerState) -> None:
    """Draws the Tracking section, which has a control for each of the tracker's settings."""
    tracking = state.show.tracking
    controls(state.change, tracking, tracking.declarations())
