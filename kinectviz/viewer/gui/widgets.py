"""The building blocks of the panel: fixed ImGui windows, and small arrangements of stock widgets."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from slimgui import imgui

from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.icons import draw_icon
from kinectviz.viewer.gui.search import is_found

Edges = tuple[float, float, float, float]
"""The left, top, right and bottom of a rectangle, in pixels from the window's top left."""

_FIXED = imgui.WindowFlags.NO_TITLE_BAR | imgui.WindowFlags.NO_RESIZE | imgui.WindowFlags.NO_MOVE
_FIXED |= imgui.WindowFlags.ALWAYS_AUTO_RESIZE | imgui.WindowFlags.NO_FOCUS_ON_APPEARING
_LABEL_EMS = 7.2
_ICON_EMS = 0.9
_TIP_EMS = 22
_SHORTEST_BAR_EMS = 0.25
_UNLIMITED = 1e6
_LEAST_ON_A_LOG_SLIDER = 0.01
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def em(count: float = 1.0) -> float:
    """Returns this many font heights in pixels.

    The panel's sizes are given in ems, so that they follow its scale.
    """
    return imgui.get_font_size() * count


class Layout:
    """Opens ImGui windows at fixed positions, and remembers their rectangles.

    The rectangles tell the viewer that a click belongs to the panel before ImGui has seen the click.
    """

    def __init__(self) -> None:
        self.rects: dict[str, Edges] = {}
        """Left, top, right and bottom of each window that takes the mouse."""
        self.fills: list[tuple[Edges, theme.Color]] = []
        """The (edges, color) of each docked window. The caller paints them, which software GL does much faster."""

    @contextmanager
    def window(
        self,
        name: str,
        place: tuple[float, float],
        pivot: tuple[float, float] = (0, 0),
        width: float | None = None,
        max_height: float = _UNLIMITED,
        takes_mouse: bool = True,
        *,
        height: float | None = None,
        docked: theme.Color | None = None,
        scrolls: bool = True,
    ) -> Iterator[None]:
        """Opens an untitled ImGui window for the length of a `with` block. A side that is not given fits the
        contents.

        `pivot` is the point of the window that lies at `place`, as fractions of the window's size. A window that is
        `docked` has that color and square corners, and stays behind the others.
        """
        imgui.set_next_window_pos(place, imgui.Cond.ALWAYS, pivot)
        imgui.set_next_window_size_constraints(
            (width or 0, height or 0), (width or _UNLIMITED, height or max_height)
        )
        flags = _FIXED if takes_mouse else _FIXED | imgui.WindowFlags.NO_INPUTS
        if not scrolls:
            flags |= imgui.WindowFlags.NO_SCROLLBAR | imgui.WindowFlags.NO_SCROLL_WITH_MOUSE
        imgui.push_style_color(imgui.Col.WINDOW_BG, theme.CLEAR if docked else theme.RAISED)
        imgui.push_style_var(imgui.StyleVar.WINDOW_ROUNDING, 0 if docked else imgui.get_style().window_rounding)
        imgui.push_style_var(imgui.StyleVar.WINDOW_BORDER_SIZE, 0 if docked else 1)
        imgui.begin(name, flags=flags | imgui.WindowFlags.NO_BRING_TO_FRONT_ON_FOCUS if docked else flags)
        imgui.pop_style_var(2)
        imgui.pop_style_color()
        try:
            yield
            if takes_mouse:
                (left, top), (across, down) = imgui.get_window_pos(), imgui.get_window_size()
                self.rects[name] = left, top, left + across, top + down
                if docked:
                    self.fills.append((self.rects[name], docked))
        finally:
            imgui.end()


@contextmanager
def own_ids(name: str | int) -> Iterator[None]:
    """Sets the ids of the widgets in a `with` block apart from all others, by this name.

    ImGui aborts if that is not ended, so it also ends when the block raises, as a refused command does.
    """
    imgui.push_id(name)
    try:
        yield
    finally:
        imgui.pop_id()


@contextmanager
def scrolling(name: str, size: tuple[float, float] = (0, 0), margin: float = 0.0) -> Iterator[None]:
    """Opens an area with a scroll bar of its own, for the length of a `with` block.

    A side of 0 fills the window. `margin` pixels stay free at the left, and before the scroll bar.
    """
    imgui.push_style_var(imgui.StyleVar.WINDOW_PADDING, (margin, 0))
    imgui.begin_child(name, size, imgui.ChildFlags.ALWAYS_USE_WINDOW_PADDING)
    imgui.pop_style_var()
    try:
        yield
    finally:
        imgui.end_child()


@contextmanager
def menu(name: str, is_opening: bool, width: float) -> Iterator[bool]:
    """Yields whether the named menu is open, in which case the `with` block draws its contents.

    The menu opens when `is_opening`, and hangs under the last widget.
    """
    window_width, window_height = imgui.get_io().display_size
    width = min(width, window_width)
    top = imgui.get_item_rect_max()[1] + em(0.3)
    if is_opening:
        imgui.open_popup(name)
    imgui.set_next_window_pos((min(imgui.get_item_rect_min()[0], window_width - width), top))
    imgui.set_next_window_size_constraints((width, 0), (width, max(window_height - top, 1)))
    is_open = imgui.begin_popup(name)
    try:
        yield is_open
    finally:
        if is_open:
            imgui.end_popup()


def text_width(text: str) -> float:
    return imgui.calc_text_size(text)[0]


def printable(text: str) -> str:
    """Returns text that ImGui accepts. The undecodable bytes of a file's name become question marks."""
    return text.encode(errors="replace").decode()


def fitted(text: str, width: float) -> str:
    """Returns the text, with an ellipsis in place of its middle if it is wider than `width` pixels."""
    text = printable(text)
    if text_width(text) <= width:
        return text

    def shortened(kept: int) -> str:
        return text[:kept] + _ELLIPSIS + text[len(text) - kept :]

    fitting = bisect_right(range(len(text) // 2), width, key=lambda kept: text_width(shortened(kept)))
    return shortened(max(fitting - 1, 0))


def tooltip(text: str) -> None:
    """Shows this text, wrapped, while the mouse rests on the last widget. Empty text shows nothing."""
    if text and imgui.begin_item_tooltip():
        wrapped_text(text, theme.TEXT, min(em(_TIP_EMS), imgui.get_io().display_size[0] - em(2)))
        imgui.end_tooltip()


def beside_if_room(width: float) -> None:
    """Puts the next widget beside the last if `width` pixels still fit on the line, and otherwise under it."""
    imgui.same_line()
    if width > imgui.get_content_region_avail()[0]:
        imgui.new_line()


def label(text: str, tip: str = "", room: float = 0.0) -> str:
    """Writes a label to the left of the next widget, or above it if the label is long. It returns the id to give
    that widget. `room` is the width in ems of a button that the caller will put between the two.
    """
    imgui.align_text_to_frame_padding()
    color = theme.WARNING if is_found(text, tip) else theme.MUTED
    imgui.text_colored(color, fitted(text, imgui.get_content_region_avail()[0]))
    tooltip(tip)
    if imgui.get_item_rect_max()[0] - imgui.get_window_pos()[0] < em(_LABEL_EMS - 0.2 - room):
        imgui.same_line()
    to_fields()
    return f"##{text}"


def to_fields(before: float = 0.0) -> None:
    """Moves the cursor to the column of fields beside the labels, or this many pixels `before` it, and lets the
    next widget fill the line.
    """
    imgui.set_cursor_pos_x(round(em(_LABEL_EMS) - before))
    imgui.set_next_item_width(-1)


def wrapped_text(text: str, color: theme.Color = theme.MUTED, width: float = 0.0) -> None:
    """Writes colored text that wraps at `width`, or by default at the window's edge."""
    imgui.push_text_wrap_pos(width)
    imgui.text_colored(color, printable(text))
    imgui.pop_text_wrap_pos()


def checkbox(title: str, is_on: bool, tip: str = "") -> bool:
    """Draws a checkbox with its title to the right, and returns whether it was clicked."""
    imgui.push_style_color(imgui.Col.TEXT, theme.WARNING if is_found(title, tip) else theme.TEXT)
    is_clicked = small_checkbox(title, is_on)
    imgui.pop_style_color()
    tooltip(tip)
    return is_clicked


def small_checkbox(widget_id: str, is_on: bool) -> bool:
    """Draws a checkbox that is only as high as text, in the middle of a line. Returns whether it was clicked."""
    across, down = imgui.get_style().frame_padding
    imgui.begin_group()
    imgui.dummy((0, imgui.get_frame_height()))
    left, top = imgui.get_item_rect_min()
    imgui.set_cursor_screen_pos((left, top + down))
    imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (across, 0))
    imgui.push_style_color(imgui.Col.FRAME_BG, theme.HOVERED)
    is_clicked = imgui.checkbox(widget_id, is_on)[0]
    imgui.pop_style_color()
    imgui.pop_style_var()
    imgui.end_group()
    return is_clicked


def button_row(names: Sequence[str], lit: str | None = None, disabled: Sequence[str] = ()) -> str | None:
    """Draws buttons that fill one line, or several if they must, and returns the name of the pressed one, if any.

    The buttons share a line by the length of their names. The one named `lit` is highlighted.
    """
    room, gap = imgui.get_content_region_avail()[0], imgui.get_style().item_spacing[0]
    widths = [text_width(name) + em(0.4) for name in names]
    spare = room - sum(widths) - gap * (len(names) - 1)
    if spare < 0 and len(names) > 1:
        half = (len(names) + 1) // 2
        left = imgui.get_cursor_pos_x()
        pressed = button_row(names[:half], lit, disabled)
        imgui.set_cursor_pos_x(left)
        return button_row(names[half:], lit, disabled) or pressed
    pressed = None
    imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0, imgui.get_style().frame_padding[1]))
    for number, (name, width) in enumerate(zip(names, widths, strict=True)):
        if number:
            imgui.same_line()
        imgui.begin_disabled(name in disabled)
        imgui.push_style_color(imgui.Col.BUTTON, theme.LIT if name == lit else theme.FIELD)
        imgui.push_style_color(imgui.Col.TEXT, theme.WARNING if is_found(name) else theme.TEXT)
        if imgui.button(fitted(name, room), (math.floor(width + spare / len(names)), 0)):
            pressed = name
        imgui.pop_style_color(2)
        imgui.end_disabled()
    imgui.pop_style_var()
    return pressed


def button(title: str, is_lit: bool = False) -> bool:
    """Draws a button to the end of the line, and returns whether it was pressed."""
    return button_row([title], title if is_lit else None) is not None


def icon_button(
    name: str,
    icon: str,
    tip: str = "",
    *,
    is_lit: bool = False,
    is_enabled: bool = True,
    text: str = "",
    width: float | None = None,
    color: theme.Color = theme.TEXT,
    fill: theme.Color = theme.FIELD,
    end_icon: str | None = None,
) -> bool:
    """Draws a button with an icon of this `color` from `icons.py`, and returns whether it was pressed.

    `name` is the button's id, and is not shown. `text` follows the icon, and is shortened to fit a given `width`.
    `end_icon` stands at the right end, as the arrow of a menu does.
    """
    side = imgui.get_frame_height()
    width = width or icon_button_width(text)
    imgui.begin_disabled(not is_enabled)
    imgui.push_style_color(imgui.Col.BUTTON, theme.LIT if is_lit else fill)
    is_pressed = imgui.button(f"##{name}", (width, side))
    imgui.pop_style_color()
    is_match = is_found(name, text, tip)
    if imgui.is_item_visible():
        left, top = imgui.get_item_rect_min()
        draw_icon(icon, (left + (side + em(0.15) if text else width) / 2, top + side / 2), em(_ICON_EMS), color)
        if end_icon:
            draw_icon(end_icon, (left + width - side / 2, top + side / 2), em(0.75), theme.MUTED)
        if text:
            ink = theme.with_alpha(theme.WARNING if is_match else theme.TEXT, imgui.get_style().alpha)
            shown = fitted(text, width - side - (side if end_icon else em(0.3)))
            place = round(left + side + em(0.1)), round(top + (side - em()) / 2)
            imgui.get_window_draw_list().add_text(place, theme.packed(ink), shown)
    imgui.end_disabled()
    tooltip(tip)
    return is_pressed


def icon_button_width(text: str = "") -> float:
    """Returns the width in pixels that an `icon_button` with this text has by default."""
    return imgui.get_frame_height() + (text_width(printable(text)) + em(0.6) if text else 0)


def list_row(name: str, icon: str, text: str, tip: str = "", is_lit: bool = False) -> bool:
    """Draws a line of a menu or a list, with an icon and a text, and returns whether it was clicked."""
    width = imgui.get_content_region_avail()[0]
    color = theme.TEXT if is_lit else theme.MUTED
    return icon_button(
        printable(name), icon, tip, is_lit=is_lit, text=text, width=width, color=color, fill=theme.CLEAR
    )


@contextmanager
def dropdown_list(widget_id: str, shown: str) -> Iterator[bool]:
    """Draws a dropdown that reads `shown`. It yields whether it is open, and the `with` block then lists
    entries.
    """
    side, width = imgui.get_frame_height(), imgui.calc_item_width()
    left, top = imgui.get_cursor_screen_pos()
    draw_icon("down", (left + width - side / 2, top + side / 2), em(0.75), theme.TEXT)
    flags = imgui.ComboFlags.NO_ARROW_BUTTON | imgui.ComboFlags.HEIGHT_LARGE
    is_open = imgui.begin_combo(widget_id, fitted(shown, width - side - em(0.3)), flags)
    try:
        yield is_open
    finally:
        if is_open:
            imgui.end_combo()


def dropdown(
    widget_id: str, current: str, names: Sequence[str], words_for: Callable[[str], str] = str
) -> str | None:
    """Draws a dropdown of `names` that reads `current`, and returns the name that was newly chosen, if any.

    `words_for` returns the text that stands for a name.
    """
    chosen = None
    with dropdown_list(widget_id, words_for(current)) as is_open:
        for number, name in enumerate(names if is_open else ()):
            text = fitted(words_for(name), imgui.get_io().display_size[0] - em(3))
            if imgui.selectable(f"{text}##{number}", name == current)[0] and name != current:
                chosen = name
            if name == current:
                imgui.set_item_default_focus()
    return chosen


def checklist(
    widget_id: str,
    chosen: Sequence[str],
    names: Sequence[str],
    words_for: Callable[[str], str] = str,
    for_none: str = "",
) -> list[str] | None:
    """Draws a dropdown with a checkbox for each name. Returns the checked names if the user has changed them.

    `words_for` returns the text that stands for a name. The dropdown reads `for_none` while none is checked.
    """
    edited = None
    with dropdown_list(widget_id, ", ".join(map(words_for, chosen)) or for_none) as is_open:
        for name in names if is_open else ():
            with own_ids(printable(name)):
                if checkbox(fitted(words_for(name), imgui.get_io().display_size[0] - em(5)), name in chosen):
                    edited = [each for each in chosen if each != name] if name in chosen else [*chosen, name]
    return edited


def slider(
    widget_id: str, value: float, low: float, high: float, form: str, is_logarithmic: bool = False
) -> tuple[bool, float]:
    """Draws a slider as a bar that is filled up to its value. It returns (whether the user moved it, its value).

    The value is written on the bar with the `%` format `form`. A range around zero is filled from zero.
    """

    def scaled(number: float) -> float:
        return math.log(max(number, _LEAST_ON_A_LOG_SLIDER)) if is_logarithmic else number

    def share(number: float) -> float:
        return min(max((scaled(number) - scaled(low)) / ((scaled(high) - scaled(low)) or 1), 0), 1)

    (left, top), width = imgui.get_cursor_screen_pos(), imgui.calc_item_width()
    start, end = sorted(left + width * share(each) for each in (0, value))
    # A bar of no length still shows where the slider stands.
    start = min(start, left + width - em(_SHORTEST_BAR_EMS))
    corner = max(end, start + em(_SHORTEST_BAR_EMS)), top + imgui.get_frame_height()
    fill = theme.packed(theme.with_alpha(theme.LIT, 0.8 * imgui.get_style().alpha))
    imgui.get_window_draw_list().add_rect_filled((start, top), corner, fill, imgui.get_style().frame_rounding)
    flags = imgui.SliderFlags.ALWAYS_CLAMP | imgui.SliderFlags.NO_ROUND_TO_FORMAT
    if is_logarithmic:
        flags |= imgui.SliderFlags.LOGARITHMIC
    imgui.push_style_color(imgui.Col.SLIDER_GRAB, theme.CLEAR)
    imgui.push_style_color(imgui.Col.SLIDER_GRAB_ACTIVE, theme.CLEAR)
    imgui.push_style_color(imgui.Col.FRAME_BG_ACTIVE, theme.HOVERED)
    is_moved, new = imgui.slider_float(widget_id, value, low, high, form, flags)
    imgui.pop_style_color(3)
    return (False, value) if math.isnan(new) else (is_moved, new)  # "nan" can be typed


def draft_field(drafts: dict[str, str], title: str, at_first: str, tip: str = "") -> str:
    """Draws a text field, which starts with the text `at_first`, and returns its current text.

    The text is remembered between frames in `drafts[title]`, so that a button can act on it later.
    """
    drafts[title] = imgui.input_text(label(title, tip), drafts.get(title, at_first))[1]
    return drafts[title]


def removable_line(text: str) -> bool:
    """Writes a line of text with a small remove button, and returns whether the button was pressed."""
    is_pressed = icon_button(f"Remove {printable(text)}", "close", "Remove", color=theme.MUTED, fill=theme.CLEAR)
    imgui.same_line()
    imgui.align_text_to_frame_padding()
    wrapped_text(text, theme.TEXT)
    return is_pressed
