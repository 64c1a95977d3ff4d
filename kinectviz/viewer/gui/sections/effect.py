"""The panel's Layers section: the list of the picture's layers, and the parameters of the selected one."""

from functools import partial
from pathlib import Path
from typing import Any

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.render.effects.layer import Layer
from kinectviz.render.effects.parameters import MUTED, Parameter
from kinectviz.settings.cues import PARAM
from kinectviz.settings.layers import (
    BUILT_IN_CONTENT,
    FONT_SUFFIXES,
    IMAGE_SUFFIXES,
    MAX_LAYERS,
    VIDEO_SUFFIXES,
    Value,
    is_image,
    is_video,
    layer_names,
)
from kinectviz.viewer.gui import fields, theme
from kinectviz.viewer.gui.key_button import KEY_BUTTON_EMS, edit_as_keyframe, key_button, shown_value
from kinectviz.viewer.gui.widgets import (
    button,
    button_row,
    dropdown,
    em,
    icon_button,
    label,
    own_ids,
    slider,
    small_checkbox,
    to_fields,
    tooltip,
    wrapped_text,
)
from kinectviz.viewer.state import ViewerState

SELECTED_LAYER = "selected layer"
"""The key in `ViewerState.drafts` of the name of the layer whose parameters are shown."""

_PARTICLE_COUNTS = (5_000, 20_000, 100_000, 300_000, 1_000_000, 2_000_000)
_TEXT_ROWS = 2
_GAP_EMS = 0.2
_SOLO_EMS = 2.6
_FILE = "File\N{HORIZONTAL ELLIPSIS}"
_CONTENT = {"Text": "text", "Silhouette": "silhouette", "Cut-out": "cutout"}
_LAYER_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".glsl")


def draw_effect(state: ViewerState) -> None:
    """Draws the panel's Layers section: what can be added, the layers from the front down, and one's parameters."""
    show = state.show
    layers = show.compositor.layers.chosen
    _draw_adding(state)
    if not layers:
        wrapped_text("Layers are drawn over the picture. A look is a ready-made set of them.")
        return
    selected = next((each for each in layers if each.name == state.drafts.get(SELECTED_LAYER)), layers[-1])
    imgui.spacing()
    for place in reversed(range(len(layers))):
        with own_ids(layers[place].name), reported():
            _draw_row(state, layers, place, layers[place] is selected)
    imgui.separator()
    if selected in show.compositor.layers.chosen:  # it may just have been removed
        with own_ids(f"parameters of {selected.name}"), reported():
            _draw_parameters(state, selected)


def _draw_adding(state: ViewerState) -> None:
    """Draws the list of effects and the buttons that add a layer in front of the others."""
    effects = {Path(name).name: name for name in state.show.effects.names if _is_effect(name)}
    imgui.begin_disabled(len(state.show.effects.layers) >= MAX_LAYERS)
    imgui.set_next_item_width(-1)
    effect = dropdown("##Add an effect", "Add an effect", list(effects))
    pressed = button_row((*_CONTENT, _FILE))
    tooltip("Add an image, a video or a shader")
    imgui.end_disabled()
    if effect is not None:
        _add(state, effects[effect])
    elif pressed == _FILE:
        state.browser.ask("Add a layer", partial(_add, state), _LAYER_SUFFIXES)
    elif pressed is not None:
        _add(state, _CONTENT[pressed])


def _is_effect(source: str) -> bool:
    return not (source in ("none", *BUILT_IN_CONTENT) or is_image(source) or is_video(source))


def _add(state: ViewerState, source: str) -> None:
    state.commands.run("add-layer", source)
    state.drafts.pop(SELECTED_LAYER, None)  # which selects the front layer


def _draw_row(state: ViewerState, layers: list[Layer], place: int, is_selected: bool) -> None:
    """Draws one line of the list: the layer's name, which is dragged to reorder, then mute, solo and remove."""
    layer, gap, side = layers[place], em(_GAP_EMS), imgui.get_frame_height()
    width = imgui.get_content_region_avail()[0] - 2 * side - em(_SOLO_EMS) - 3 * gap
    tip = f"{layer.source}\nDrag up to bring it forward"
    color = theme.MUTED if layer.is_muted else theme.TEXT
    icon = "look" if _is_effect(layer.source) else "person" if layer.source in ("silhouette", "cutout") else "file"
    icon_button(f"Layer {layer.name}", icon, tip, is_lit=is_selected, text=layer.name, width=width, color=color)
    if imgui.is_item_activated():
        state.drafts[SELECTED_LAYER] = layer.name
    new_place = _dragged_to(place, len(layers))
    imgui.same_line(spacing=gap)
    is_muting = icon_button("Mute", "eye", "Show" if layer.is_muted else "Mute", color=color, fill=theme.CLEAR)
    if layer.is_muted:
        _strike_out_last_widget()
    imgui.same_line(spacing=gap)
    is_alone = len(layers) > 1 and [each for each in layers if not each.is_muted] == [layer]
    imgui.push_style_color(imgui.Col.BUTTON, theme.LIT if is_alone else theme.CLEAR)
    imgui.push_style_color(imgui.Col.TEXT, theme.TEXT if is_alone else theme.MUTED)
    imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0, 0))
    is_soloing = imgui.button("Solo", (em(_SOLO_EMS), side))
    imgui.pop_style_var()
    imgui.pop_style_color(2)
    tooltip("Mute the other layers, or bring them back")
    imgui.same_line(spacing=gap)
    is_removing = icon_button("Remove", "close", "Remove", color=theme.MUTED, fill=theme.CLEAR)
    for command, is_wanted in (
        ("mute-layer", is_muting),
        ("solo-layer", is_soloing),
        ("remove-layer", is_removing),
    ):
        if is_wanted:
            state.commands.run(command, layer.name)
    if new_place != place:
        sources = [each.source for each in layers]
        sources.insert(new_place, sources.pop(place))
        state.commands.run("move-layer", layer.name, new_place)
        state.drafts[SELECTED_LAYER] = layer_names(sources)[new_place]


def _dragged_to(place: int, count: int) -> int:
    """Returns the place in the list at which the last widget, a layer's name, has just been dropped, or else
    `place`.

    While the name is being dragged, a line shows where it would go.
    """
    if not (imgui.is_item_active() or imgui.is_item_deactivated()):
        return place
    (left, top), (right, bottom) = imgui.get_item_rect_min(), imgui.get_item_rect_max()
    pitch, mouse_y = imgui.get_frame_height_with_spacing(), imgui.get_mouse_pos()[1]
    rows_up = round(((top + bottom) / 2 - mouse_y) / pitch) if imgui.is_mouse_pos_valid() else 0
    target = min(max(place + rows_up, 0), count - 1)
    if imgui.is_item_deactivated():
        return target
    if target != place:
        y = (top if target > place else bottom) - (target - place) * pitch
        imgui.get_foreground_draw_list().add_line((left, y), (right, y), theme.packed(theme.ACCENT), em(0.15))
    return place


def _strike_out_last_widget() -> None:
    (left, top), (right, bottom), inset = imgui.get_item_rect_min(), imgui.get_item_rect_max(), em(0.35)
    ends = (left + inset, bottom - inset), (right - inset, top + inset)
    imgui.get_window_draw_list().add_line(*ends, theme.packed(theme.WARNING), em(0.1))


def _draw_parameters(state: ViewerState, layer: Layer) -> None:
    """Draws a control for each parameter of a layer, its particle count, and the button that resets it."""
    for name, parameter in layer.parameters.items():
        if name == MUTED:
            continue
        key = f"{layer.name}.{name}"
        # The layer's own values are those of the last picture, which a fade or a `follow` rule may have moved.
        chosen = parameter.fitted(state.show.settings.param[key]) if key in state.show.settings.param else None
        value = layer.values.get(name, parameter.default) if chosen is None else chosen
        value = shown_value(state, PARAM + key, value)
        widget_id = label(name.replace("_", " ").capitalize(), parameter.help)
        to_fields(before=em(KEY_BUTTON_EMS))
        if key_button(state, PARAM + key, value):
            imgui.same_line()
        to_fields()
        store = partial(_store, state, key)
        if parameter.is_file:
            suffixes = FONT_SUFFIXES if parameter.kind == "font" else IMAGE_SUFFIXES
            fields.file_field(state, widget_id, str(value) or None, suffixes, store)
            continue
        changed, value = _edit_parameter(widget_id, parameter, value)
        if changed:
            store(value)
    if layer.count and not layer.has_own_count:
        counts = {f"{each:,}": each for each in sorted({*_PARTICLE_COUNTS, layer.count})}
        if count := dropdown(label("Particles", "for all layers (--particles)"), f"{layer.count:,}", list(counts)):
            state.change("particles", counts[count])
    if button("Back to the defaults"):
        state.commands.run("reset-layer", layer.name)


def _store(state: ViewerState, key: str, value: Value | None) -> None:
    """Sets the parameter LAYER.NAME, or makes the value a keyframe if the parameter has keyframes."""
    if not edit_as_keyframe(state, PARAM + key, value):
        state.commands.run("set-parameters", {key: value})


def _edit_parameter(widget_id: str, parameter: Parameter, value: Value) -> tuple[bool, Value]:
    """Draws the widget for a parameter that is no file. Returns (whether the user changed it, its value)."""
    low, high = parameter.low, parameter.high

    def tidy(number: float) -> float:
        return min(max(round(number, 4), low), high)

    if isinstance(value, bool):
        return small_checkbox(widget_id, value), not value
    if isinstance(value, str):
        if parameter.kind == "choice":
            choice = dropdown(widget_id, value, parameter.choices)
            return choice is not None, choice or value
        return imgui.input_text_multiline(widget_id, value, (-1, _TEXT_ROWS * imgui.get_frame_height()))
    if not isinstance(value, tuple):
        is_whole = parameter.kind == "int"
        changed, number = slider(widget_id, value, low, high, "%.0f" if is_whole else "%.3f")
        return changed, tidy(round(number) if is_whole else number)
    # slimgui types each of these widgets with a tuple of its own length.
    colors: dict[int, Any] = {3: imgui.color_edit3, 4: imgui.color_edit4}
    drags: dict[int, Any] = {2: imgui.drag_float2, 3: imgui.drag_float3, 4: imgui.drag_float4}
    if (low, high) == (0, 1) and len(value) in colors:
        changed, numbers = colors[len(value)](widget_id, value, imgui.ColorEditFlags.NO_INPUTS)
    else:
        changed, numbers = drags[len(value)](widget_id, value, (high - low) / 200, low, high, "%.2f")
    return changed, tuple(map(tidy, numbers))
