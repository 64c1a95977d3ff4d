"""The building blocks of the panel: fixed ImGui windows, and small arrangements of stock widgets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from slimgui import imgui

from kinectviz.viewer.gui import theme

_FIXED = imgui.WindowFlags.NO_TITLE_BAR | imgui.WindowFlags.NO_RESIZE | imgui.WindowFlags.NO_MOVE
_FIXED |= imgui.WindowFlags.ALWAYS_AUTO_RESIZE | imgui.WindowFlags.NO_FOCUS_ON_APPEARING
_LABEL_EMS = 7.9
_DIGITS_EMS = 3.7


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
        self.rects: dict[str, tuple[float, float, float, float]] = {}
        """Left, top, right and bottom of each window that takes the mouse."""

    @contextmanager
    def window(
        self,
        name: str,
        place: tuple[float, float],
        pivot: tuple[float, float] = (0, 0),
        width: float | None = None,
        max_height: float = 1e6,
        takes_mouse: bool = True,
        stays_behind: bool = False,
    ) -> Iterator[None]:
        """Opens an untitled ImGui window that fits its contents, for the length of a `with` block.

        `pivot` is the point of the window that lies at `place`, as fractions of the window's size.
        """
        imgui.set_next_window_pos(place, imgui.Cond.ALWAYS, pivot)
        imgui.set_next_window_size_constraints((width or 0, 0), (width or 1e6, max_height))
        flags = _FIXED if takes_mouse else _FIXED | imgui.WindowFlags.NO_INPUTS
        imgui.begin(name, flags=flags | imgui.WindowFlags.NO_BRING_TO_FRONT_ON_FOCUS if stays_behind else flags)
        try:
            yield
            if takes_mouse:
                (left, top), (across, down) = imgui.get_window_pos(), imgui.get_window_size()
                self.rects[name] = left, top, left + across, top + down
        finally:
            imgui.end()


def label(text: str, tip: str = "") -> str:
    """Writes a label to the left of the next widget, and returns the id to give that widget."""
    imgui.align_text_to_frame_padding()
    imgui.text_disabled(text)
    if tip:
        imgui.set_item_tooltip(tip)
    imgui.same_line(em(_LABEL_EMS))
    imgui.set_next_item_width(-1)
    return f"##{text}"


def wrapped_text(text: str, color: theme.Color = theme.MUTED, width: float = 0.0) -> None:
    """Writes colored text that wraps at `width`, or by default at the window's edge."""
    imgui.push_text_wrap_pos(width)
    imgui.text_colored(color, text)
    imgui.pop_text_wrap_pos()


def button_row(names: Sequence[str], lit: str | None = None, disabled: Sequence[str] = ()) -> str | None:
    """Draws buttons that fill one line, and returns the name of the one that was pressed, if any.

    The buttons share the line by the length of their names. The one named `lit` is highlighted.
    """
    pressed = None
    widths = [imgui.calc_text_size(name)[0] for name in names]
    spare = imgui.get_content_region_avail()[0] - sum(widths) - imgui.get_style().item_spacing[0] * (len(names) - 1)
    imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0, imgui.get_style().frame_padding[1]))
    for number, (name, width) in enumerate(zip(names, widths, strict=True)):
        if number:
            imgui.same_line()
        imgui.begin_disabled(name in disabled)
        imgui.push_style_color(
            imgui.Col.BUTTON, theme.with_alpha(theme.ACCENT, 0.45) if name == lit else (1, 1, 1, 0.1)
        )
        if imgui.button(name, (width + spare / len(names), 0)):
            pressed = name
        imgui.pop_style_color()
        imgui.end_disabled()
    imgui.pop_style_var()
    return pressed


def slider(
    widget_id: str, value: float, low: float, high: float, form: str, is_logarithmic: bool = False
) -> tuple[bool, float]:
    """Draws a slider to the end of the line. Returns whether the user moved it, and its value.

    The digits, written with the `%` format `form`, stand beside the slider, where the handle cannot cover them.
    """
    flags = imgui.SliderFlags.ALWAYS_CLAMP | imgui.SliderFlags.NO_ROUND_TO_FORMAT
    if is_logarithmic:
        flags |= imgui.SliderFlags.LOGARITHMIC
    imgui.set_next_item_width(-em(_DIGITS_EMS))
    changed, value = imgui.slider_float(widget_id, value, low, high, "", flags)
    imgui.same_line()
    imgui.text(form % value)
    return changed, value


def draft_field(drafts: dict[str, str], title: str, at_first: str, tip: str = "") -> str:
    """Draws a text field, which starts with the text `at_first`, and returns its current text.

    The text is remembered between frames in `drafts[title]`, so that a button can act on it later.
    """
    drafts[title] = imgui.input_text(label(title, tip), drafts.get(title, at_first))[1]
    return drafts[title]


def button(title: str, is_lit: bool = False) -> bool:
    """Draws a button as wide as the panel, and returns whether it was pressed."""
    return button_row([title], title if is_lit else None) is not None


def removable_line(text: str) -> bool:
    """Writes a line of text with a small remove button, and returns whether the button was pressed."""
    is_pressed = imgui.small_button(f"x##{text}")
    imgui.same_line()
    wrapped_text(text, theme.TEXT)
    return is_pressed
