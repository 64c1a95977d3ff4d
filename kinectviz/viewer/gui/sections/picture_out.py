"""Where the picture is sent."""

from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.layout import wrapped
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    controls(state.change, state.show.patch_options, ["send", "send_size", "send_fps", "send_mbps"])
    sender = state.patchbay.picture.plug
    for text, is_good in sender.statuses() if sender else ():
        wrapped(text, theme.GOOD if is_good else theme.WARNING)
