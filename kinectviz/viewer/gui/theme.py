"""The panel's colors, font and spacing: translucent dark windows, one accent color, and the system's own font."""

import os
from pathlib import Path

from slimgui import imgui

Color = tuple[float, float, float, float]

TEXT: Color = (0.92, 0.93, 0.95, 1.0)
MUTED: Color = (0.62, 0.66, 0.72, 1.0)
ACCENT: Color = (0.25, 0.75, 0.95, 1.0)
WARNING: Color = (1.0, 0.76, 0.28, 1.0)
ALARM: Color = (1.0, 0.33, 0.30, 1.0)
GOOD: Color = (0.40, 0.88, 0.55, 1.0)
BACKGROUND: Color = (0.05, 0.06, 0.085, 0.84)

_FONT_SIZE = 15
_FONT_FILES = (
    Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts/segoeui.ttf"),
    Path("/System/Library/Fonts/Supplemental/Arial.ttf"),
    Path("/usr/share/fonts/truetype/noto/NotoSans-Regular.ttf"),
    Path("/usr/share/fonts/truetype/liberation/LiberationSans-Regular.ttf"),
    Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"),
)


def with_alpha(color: Color, alpha: float) -> Color:
    return (*color[:3], alpha)


def packed(color: Color) -> int:
    """Returns a color as the 32-bit integer that ImGui's draw lists take."""
    return imgui.color_convert_float4_to_u32(color)


def load_font() -> None:
    """Gives ImGui the first of the usual system fonts that exists, or else the font that comes with Pillow."""
    path = next((path for path in _FONT_FILES if path.is_file()), None)
    if path is not None:
        data = path.read_bytes()
    else:
        from PIL import ImageFont

        data = vars(ImageFont.load_default(_FONT_SIZE))["font_bytes"]
    imgui.get_io().fonts.add_font_from_memory_ttf(data, _FONT_SIZE)


def scale_for(size: tuple[int, int], pixel_ratio: float) -> float:
    """Returns the factor by which to enlarge the panel, in steps of a quarter.

    The factor follows the display's density, or the window's size where that asks for more, as on a projector.
    """
    return round(4 * max(1.0, pixel_ratio, 0.8 * min(size[0] / 1280, size[1] / 720))) / 4


def apply(scale: float) -> None:
    """Sets ImGui's colors, and its sizes at this scale."""
    style = imgui.get_style()
    white = (1.0, 1.0, 1.0, 1.0)
    style.font_scale_main = scale
    style.window_padding = (10 * scale, 8 * scale)
    style.frame_padding = (7 * scale, 2.5 * scale)
    style.item_spacing = (6 * scale, 3.5 * scale)
    style.item_inner_spacing = (5 * scale, 4 * scale)
    style.cell_padding = (4 * scale, 1 * scale)
    style.window_min_size = (8, 8)
    style.window_rounding = 8 * scale
    style.popup_rounding = 6 * scale
    style.frame_rounding = style.grab_rounding = style.scrollbar_rounding = 4 * scale
    style.scrollbar_size = 9 * scale
    style.grab_min_size = 8 * scale
    style.window_border_size = style.popup_border_size = 0
    style.disabled_alpha = 0.35
    colors = {
        "TEXT": TEXT,
        "TEXT_DISABLED": MUTED,
        "WINDOW_BG": BACKGROUND,
        "POPUP_BG": (0.09, 0.10, 0.14, 0.98),
        "FRAME_BG BUTTON": with_alpha(white, 0.10),
        "HEADER SEPARATOR": with_alpha(white, 0.06),
        "FRAME_BG_HOVERED BUTTON_HOVERED HEADER_HOVERED SCROLLBAR_GRAB": with_alpha(white, 0.18),
        "FRAME_BG_ACTIVE BUTTON_ACTIVE HEADER_ACTIVE TEXT_SELECTED_BG": with_alpha(ACCENT, 0.35),
        "CHECKBOX_SELECTED_BG": with_alpha(ACCENT, 0.2),
        "SLIDER_GRAB": with_alpha(ACCENT, 0.7),
        "CHECK_MARK SLIDER_GRAB_ACTIVE PLOT_LINES": ACCENT,
        "SCROLLBAR_BG": with_alpha(white, 0.0),
    }
    for names, color in colors.items():
        for name in names.split():
            style.colors[imgui.Col[name]] = color
