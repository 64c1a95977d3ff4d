"""The panel's colors, fonts and spacing: dark surfaces, one accent color, and Open Sans."""

from importlib import resources

from slimgui import imgui

from kinectviz.render.text import system_font_paths

Color = tuple[float, float, float, float]

TEXT: Color = (0.92, 0.93, 0.95, 1.0)
MUTED: Color = (0.62, 0.66, 0.72, 1.0)
ACCENT: Color = (0.25, 0.75, 0.95, 1.0)
WARNING: Color = (1.0, 0.76, 0.28, 1.0)
ALARM: Color = (1.0, 0.33, 0.30, 1.0)
GOOD: Color = (0.40, 0.88, 0.55, 1.0)
BACKGROUND: Color = (0.085, 0.094, 0.118, 1.0)
FRAME: Color = (0.055, 0.062, 0.08, 1.0)
"""The color of the toolbar, the tabs and the status bar, which frame the panel and the picture."""
RAISED: Color = (0.125, 0.137, 0.17, 1.0)
"""The color of menus and dialogs."""
FIELD: Color = (1.0, 1.0, 1.0, 0.075)
HOVERED: Color = (1.0, 1.0, 1.0, 0.15)
LINE: Color = (1.0, 1.0, 1.0, 0.09)
LIT: Color = (0.13, 0.40, 0.54, 1.0)
"""The color of a button that stands for the present choice."""
CLEAR: Color = (0.0, 0.0, 0.0, 0.0)

FONT_SIZE = 17


def with_alpha(color: Color, alpha: float) -> Color:
    return (*color[:3], alpha)


def packed(color: Color) -> int:
    """Returns a color as the 32-bit integer that ImGui's draw lists take."""
    return imgui.color_convert_float4_to_u32(color)


def load_font() -> imgui.Font:
    """Gives ImGui its fonts, and returns the bolder one, which is for headings.

    Text is written in Open Sans. Letters that it lacks, as in a Japanese file name, come from the system's fonts.
    """
    fonts = imgui.get_io().fonts
    open_sans = resources.files("ttf_opensans") / "ttf"
    fonts.add_font_from_memory_ttf((open_sans / "OpenSans-Regular.ttf").read_bytes(), FONT_SIZE)
    merged = imgui.FontConfig()
    merged.merge_mode = True
    for path in system_font_paths():
        fonts.add_font_from_memory_ttf(path.read_bytes(), FONT_SIZE, merged)
    return fonts.add_font_from_memory_ttf((open_sans / "OpenSans-SemiBold.ttf").read_bytes(), FONT_SIZE)


def scale_for(size: tuple[int, int], pixel_ratio: float) -> float:
    """Returns the factor by which to enlarge the panel, in steps of a quarter.

    The factor follows the display's density, or the window's size where that asks for more, as on a projector.
    """
    return round(4 * max(1.0, pixel_ratio, 0.8 * min(max(size) / 1280, min(size) / 720))) / 4


def apply(scale: float) -> None:
    """Sets ImGui's colors, and its sizes at this scale."""
    style = imgui.get_style()
    style.font_scale_main = scale
    style.window_padding = (12 * scale, 8 * scale)
    style.frame_padding = (8 * scale, 3 * scale)
    style.item_spacing = (6 * scale, 5 * scale)
    style.item_inner_spacing = (6 * scale, 4 * scale)
    style.cell_padding = (4 * scale, 1 * scale)
    style.indent_spacing = 12 * scale
    style.window_min_size = (8, 8)
    style.window_rounding = style.popup_rounding = 8 * scale
    style.frame_rounding = style.grab_rounding = style.scrollbar_rounding = 4 * scale
    style.scrollbar_size = 9 * scale
    style.grab_min_size = 8 * scale
    style.window_border_size = 0
    style.popup_border_size = 1
    style.disabled_alpha = 0.35
    colors = {
        "TEXT": TEXT,
        "TEXT_DISABLED": MUTED,
        "WINDOW_BG": BACKGROUND,
        "POPUP_BG": RAISED,
        "FRAME_BG BUTTON": FIELD,
        "SEPARATOR BORDER": LINE,
        "FRAME_BG_HOVERED BUTTON_HOVERED HEADER_HOVERED SCROLLBAR_GRAB": HOVERED,
        "FRAME_BG_ACTIVE BUTTON_ACTIVE HEADER_ACTIVE TEXT_SELECTED_BG": with_alpha(ACCENT, 0.35),
        "CHECKBOX_SELECTED_BG HEADER": LIT,
        "SLIDER_GRAB": with_alpha(ACCENT, 0.7),
        "CHECK_MARK": TEXT,
        "SLIDER_GRAB_ACTIVE PLOT_LINES PLOT_HISTOGRAM": ACCENT,
        "SCROLLBAR_BG": CLEAR,
    }
    for names, color in colors.items():
        for name in names.split():
            style.colors[imgui.Col[name]] = color
