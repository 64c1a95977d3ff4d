"""The panel's sections about the input: its streams and options, a rig's sensors, and tracking."""

from slimgui import imgui

from kinectviz.model.clock import MILLISECOND
from kinectviz.settings.kinds import POSE
from kinectviz.viewer.gui.controls import command_buttons, controls
from kinectviz.viewer.gui.fields import edit_numbers
from kinectviz.viewer.gui.widgets import button, own_ids, wrapped_text
from kinectviz.viewer.state import ViewerState

_STREAM_COLUMN_WEIGHTS = {"stream": 3.2, "fps": 1.25, "skew": 1.8, "lag": 2.1, "dropped": 2.45}


def draw_playback(state: ViewerState) -> None:
    """Draws the Playback section: how fast a file plays, and the recording that plays while nobody is in view."""
    controls(state, state.show.options, ["speed", "idle_take", "idle_after"])


def draw_next_options(state: ViewerState) -> None:
    """Draws the options that the next source will be opened with, and a button that opens the present one again."""
    options = state.opener.options
    if options.given() and button("Reopen with these options"):
        state.opener.open(state.show.pipeline.name, may_ask=False)
    controls(state, options, options.declarations(), change=state.change_next_source)


def draw_streams(state: ViewerState) -> None:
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


def draw_rig(state: ViewerState) -> None:
    """Draws the panel's Rig section, for a source made of several sensors.

    It shows which sensors are sending no frames, and lets the user edit or calibrate their poses.
    """
    source = state.show.source
    if not (poses := source.pipeline.provenance.sensors):
        wrapped_text("Open a .toml file with a [sensors.NAME] table for each sensor.")
        return
    for place, (name, pose) in enumerate(poses.items()):
        with own_ids(name):
            imgui.text(name + (": no frames" if name in source.missing_sensors else ""))
            if place > 0:  # the others are placed relative to the first
                changed, nudged = edit_numbers(POSE, pose)
                if changed:
                    state.commands.run("place-sensor", name, nudged)
    if state.show.calibration is not None:
        wrapped_text("Calibrating. Let one person walk about where the views overlap.")
    else:
        command_buttons(state.commands, {"Calibrate": "calibrate", "Save poses": "save-rig"})


def draw_tracking(state: ViewerState) -> None:
    """Draws the Tracking section, which has a control for each of the tracker's settings."""
    tracking = state.show.tracking
    controls(state, tracking, tracking.declarations())
