"""Where bodies and events are sent."""

from slimgui import imgui

from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.layout import button_row, draft, wrapped
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    sender, options = state.show.osc.sender, state.show.osc_options
    imgui.begin_disabled(sender is not None)
    address = draft(state.drafts, "Address", options.osc or "127.0.0.1:12345", "HOST:PORT")
    controls(state.change, options, [name for name in options.declarations() if name != "osc"])
    imgui.end_disabled()
    if sender is not None:
        wrapped(f"{sender.sent} frames sent, {sender.dropped} dropped", theme.GOOD)
    if button_row(("Stop sending" if sender else "Start sending",), "Stop sending"):
        state.commands.run("send-osc", None if sender else address)
