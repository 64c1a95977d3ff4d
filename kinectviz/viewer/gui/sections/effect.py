"""The panel's Effect section: the choice of look and of effect layers, and a control for each effect parameter."""

from pathlib import Path
from typing import Any

from slimgui import imgui

from kinectviz.render.effects.layer import Layer
from kinectviz.render.effects.parameters import Parameter
from kinectviz.settings.layers import BUILT_IN_CONTENT, MAX_LAYERS, Value
from kinectviz.settings.looks import LOOK
from kinectviz.show.show import Show
from kinectviz.viewer.gui.widgets import button, button_row, label, slider
from kinectviz.viewer.state import ViewerState

_PARTICLE_COUNTS = (5_000, 20_000, 100_000, 300_000, 1_000_000, 2_000_000)
_DROPDOWN_ROWS = 20
_TEXT_ROWS = 3
_MOVES = {"Backward": -1, "Forward": 1}


def draw_effect(state: ViewerState) -> None:
    """Draws the panel's Effect section, where the user chooses a preset or a stack of visual effects, and edits
    their parameters.
    """
    show = state.show
    settings = show.settings
    layers = show.compositor.layers.chosen
    titles = [name.replace("-", " ") for name in LOOK.names]
    changed, number = imgui.combo(
        label("Look", "a finished combination"), LOOK.names.index(settings.look), titles, _DROPDOWN_ROWS
    )
    if changed:
        state.change("look", LOOK.names[number])
    if tuple(layer.source for layer in layers) != show.effects.layers:
        return  # the layers have changed, and the next picture will load them
    for place, layer in enumerate(layers):
        imgui.push_id(place)
        _layer_controls(state, place, layer)
        imgui.pop_id()
    if not layers and (name := _effect_dropdown(show, "Effect", "none")):
        state.change("effect", name)
    if 0 < len(layers) < MAX_LAYERS and (name := _effect_dropdown(show, "Add a layer", "none")):
        state.commands.run("arrange-layers", [*_current_layers(show), (name, {})])
    if len(layers) < MAX_LAYERS:
        widget_id = label("Add a file", "the path of an image, a video or a .glsl file; press Enter")
        is_entered, path = imgui.input_text(widget_id, "", imgui.InputTextFlags.ENTER_RETURNS_TRUE)
        if is_entered and (path := _unquoted(path)):
            state.commands.run("arrange-layers", [*_current_layers(show), (path, {})])
    if counts := [layer.count for layer in layers if layer.count and not layer.has_own_count]:
        offered = sorted({*_PARTICLE_COUNTS, counts[0]})
        changed, number = imgui.combo(
            label("Particles"), offered.index(counts[0]), [f"{each:,}" for each in offered]
        )
        if changed:
            state.change("particles", offered[number])
    if settings.param and button("Back to the defaults"):
        state.change("param", {})


def _effect_dropdown(show: Show, title: str, current: str) -> str | None:
    """Draws a dropdown of the effects, and returns the one that was chosen if it is not `current`."""
    names = list(dict.fromkeys([*show.effects.names, *BUILT_IN_CONTENT, current]))
    changed, number = imgui.combo(
        label(title, "or drop a .glsl file on the window"),
        names.index(current),
        [Path(name).name for name in names],
        _DROPDOWN_ROWS,
    )
    return names[number] if changed and names[number] != current else None


def _current_layers(show: Show) -> list[tuple[str, dict[str, Value]]]:
    """Returns (effect, {parameter name: value}) for each effect layer. It includes only the parameters that the
    settings give a value for, and only if that value is still valid for the effect.
    """
    given = show.settings.param
    return [
        (
            layer.source,
            {
                name: value
                for name, parameter in layer.parameters.items()
                for key in (name, f"{layer.name}.{name}")
                if key in given and (value := parameter.fitted(given[key])) is not None
            },
        )
        for layer in show.compositor.layers.chosen
    ]


def _layer_controls(state: ViewerState, place: int, layer: Layer) -> None:
    """Draws one layer: its effect, its parameters and, among several layers, the buttons that reorder it."""
    show = state.show
    layers = _current_layers(show)
    is_alone = len(layers) == 1
    if name := _effect_dropdown(show, "Effect" if is_alone else f"Layer {place + 1}", layer.source):
        if is_alone:
            state.change("effect", name)
        else:
            layers[place : place + 1] = [] if name == "none" else [(name, {})]
            state.commands.run("arrange-layers", layers)
        return
    if not is_alone and not imgui.tree_node(f"Parameters of {layer.name}"):
        return
    for name, parameter in layer.parameters.items():
        widget_id = label(name.replace("_", " ").capitalize(), parameter.help)
        changed, value = _edit_parameter(widget_id, parameter, layer.values.get(name, parameter.default))
        if changed:
            layers[place][1][name] = value
            if parameter.is_file and not value:
                del layers[place][1][name]
            state.commands.run("arrange-layers", layers)
    if not is_alone:
        impossible = [name for name, move in _MOVES.items() if not 0 <= place + move < len(layers)]
        if pressed := button_row(tuple(_MOVES), disabled=impossible):
            layers.insert(place + _MOVES[pressed], layers.pop(place))
            state.commands.run("arrange-layers", layers)
        imgui.tree_pop()


def _edit_parameter(widget_id: str, parameter: Parameter, value: Value) -> tuple[bool, Value]:
    """Draws the widget for an effect parameter's type. Returns whether the user changed it, and its value."""
    low, high = parameter.low, parameter.high

    def tidy(number: float) -> float:
        return min(max(round(number, 4), low), high)

    if isinstance(value, bool):
        return imgui.checkbox(widget_id, value)
    if isinstance(value, str):
        return _edit_text(widget_id, parameter, value)
    if not isinstance(value, tuple):
        is_whole = parameter.kind == "int"
        changed, number = slider(widget_id, value, low, high, "%.0f" if is_whole else "%.3f")
        return changed, tidy(round(number) if is_whole else number)
    # slimgui types each of these widgets with a tuple of its own length.
    colors: dict[int, Any] = {3: imgui.color_edit3, 4: imgui.color_edit4}
    drags: dict[int, Any] = {2: imgui.drag_float2, 3: imgui.drag_float3, 4: imgui.drag_float4}
    if (low, high) == (0, 1) and len(value) in colors:
        changed, numbers = colors[len(value)](widget_id, value, imgui.ColorEditFlags.DISPLAY_HEX)
    else:
        changed, numbers = drags[len(value)](widget_id, value, (high - low) / 200, low, high, "%.2f")
    return changed, tuple(map(tidy, numbers))


def _edit_text(widget_id: str, parameter: Parameter, value: str) -> tuple[bool, str]:
    """Draws the widget for a choice, a text or a file's path. Returns whether the user changed it, and its
    value.
    """
    if parameter.kind == "choice":
        changed, place = imgui.combo(widget_id, parameter.choices.index(value), parameter.choices)
        return changed, parameter.choices[place]
    if parameter.kind == "text":
        return imgui.input_text_multiline(widget_id, value, (0, _TEXT_ROWS * imgui.get_frame_height()))
    changed, path = imgui.input_text(widget_id, value, imgui.InputTextFlags.ENTER_RETURNS_TRUE)
    return changed, _unquoted(path)


def _unquoted(path: str) -> str:
    """Returns a typed path without the spaces and quotes around it, which Windows adds to one that is copied."""
    return path.strip().strip('"')
