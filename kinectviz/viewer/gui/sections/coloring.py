"""What tints the picture."""

from collections.abc import Mapping
from typing import Any

from kinectviz.viewer.gui.controls import command_buttons, controls, section
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    settings = state.show.settings
    near, far = state.show.compositor.framing.depth_range(settings)
    shown = {"near": near, "far": far}

    def change(values: Mapping[str, Any]) -> None:
        # The range may have been fitted to the scene, so moving one end fixes both. The ends cannot cross.
        wanted = {**shown, **values}
        if not values.keys() & shown.keys():
            state.change(values)
        elif wanted["near"] < wanted["far"]:
            state.change(wanted)

    controls(change, settings, section(settings, "Coloring"), shown)
    command_buttons(state.commands, {"Fit near and far to the scene": "fit-depth"})
