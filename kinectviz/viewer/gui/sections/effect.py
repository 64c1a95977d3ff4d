"""The panel's choice of look and of layers, and a control for each parameter that their effects declare."""

from pathlib import Path

from slimgui import imgui

from kinectviz.render.effects.layer import Layer
from kinectviz.render.effects.parameters import Parameter
from kinectviz.settings.layers import BLENDS, MAX_LAYERS, Value, is_image
from kinectviz.settings.looks import LOOK
from kinectviz.show.show import Show
from kinectviz.viewer.gui.layout import button_row, label, slider
from kinectviz.viewer.state import ViewerState

_COUNTS = (5_000, 20_000, 100_000, 300_000, 1_000_000, 2_000_000)
_ROWS = 20
_MOVES = {"Backward": -1, "Forward": 1}


def draw(state: ViewerState) -> None:
    show = state.show
    settings, layers = show.settings, show.compositor.layers.chosen
    titles = [name.replace("-", " ") for name in LOOK.names]
    changed, number = imgui.combo(
        label("Look", "a finished combination"), LOOK.names.index(settings.look), titles, _ROWS
    )
    if changed:
        state.change({"look": LOOK.names[number]})
    if tuple(layer.source for layer in layers) != show.effects.layers:
        return  # until the next picture has loaded them
    for place, layer in enumerate(layers):
        imgui.push_id(place)
        _layer_controls(state, place, layer)
        imgui.pop_id()
    if not layers and (name := _pick(show, "Effect", "none")):
        state.change({"effect": name})
    if 0 < len(layers) < MAX_LAYERS and (name := _pick(show, "Add a layer", "none")):
        state.commands.run("arrange-layers", [*_stack(show), (name, {})])
    if counts := [layer.count for layer in layers if layer.count and not layer.has_own_count]:
        offered = sorted({*_COUNTS, counts[0]})
        changed, number = imgui.combo(
            label("Particles"), offered.index(counts[0]), [f"{each:,}" for each in offered]
        )
        if changed:
            state.change({"particles": offered[number]})
    if settings.param and button_row(("Back to the defaults",)):
        state.change({"param": {}})


def _pick(show: Show, title: str, current: str) -> str | None:
    names = list(dict.fromkeys([*show.effects.names, current]))
    changed, number = imgui.combo(
        label(title, "or drop a .glsl file on the window"),
        names.index(current),
        [Path(name).name for name in names],
        _ROWS,
    )
    return names[number] if changed and names[number] != current else None


def _stack(show: Show) -> list[tuple[str, dict[str, Value]]]:
    """Each layer's effect, and those of its parameters that are set and still fit it."""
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
    show = state.show
    stack = _stack(show)
    is_alone = len(stack) == 1
    if name := _pick(show, "Effect" if is_alone else f"Layer {place + 1}", layer.source):
        if is_alone:
            state.change({"effect": name})
        else:
            state.commands.run(
                "arrange-layers", [*stack[:place], *([] if name == "none" else [(name, {})]), *stack[place + 1 :]]
            )
        return
    if not is_alone and not imgui.tree_node(f"Parameters of {layer.name}"):
        return
    for name, parameter in layer.parameters.items():
        widget_id = label(name.replace("_", " ").capitalize(), parameter.help)
        changed, value = _edit(widget_id, parameter, layer.values.get(name, parameter.default))
        if changed:
            stack[place][1][name] = value
            state.commands.run("arrange-layers", stack)
    if not is_alone:
        stuck = [name for name, move in _MOVES.items() if not 0 <= place + move < len(stack)]
        if pressed := button_row(tuple(_MOVES), disabled=stuck):
            stack.insert(place + _MOVES[pressed], stack.pop(place))
            state.commands.run("arrange-layers", stack)
        imgui.tree_pop()


def _edit(widget_id: str, parameter: Parameter, value: Value) -> tuple[bool, Value]:
    low, high = parameter.low, parameter.high

    def tidy(number: float) -> float:
        return min(max(round(number, 4), low), high)

    if isinstance(value, bool):
        return imgui.checkbox(widget_id, value)
    if isinstance(value, str) and parameter.kind == "blend":
        changed, place = imgui.combo(widget_id, BLENDS.index(value), BLENDS)
        return changed, BLENDS[place]
    if isinstance(value, str):
        changed, path = imgui.input_text(widget_id, value, imgui.InputTextFlags.ENTER_RETURNS_TRUE)
        return changed and is_image(path), path
    if not isinstance(value, tuple):
        is_whole = parameter.kind == "int"
        changed, number = slider(widget_id, value, low, high, "%.0f" if is_whole else "%.3f")
        return changed, tidy(round(number) if is_whole else number)
    x, y, z = value
    if (low, high) == (0, 1):
        changed, numbers = imgui.color_edit3(widget_id, (x, y, z), imgui.ColorEditFlags.DISPLAY_HEX)
    else:
        changed, numbers = imgui.drag_float3(widget_id, (x, y, z), (high - low) / 200, low, high, "%.2f")
    return changed, tuple(map(tidy, numbers))
