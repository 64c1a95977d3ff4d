"""Draws a frame set as the small still picture that a notebook shows. Nothing here needs a GL context."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from kinectviz.model.arrays import F64Array, U8Array, U16Array
from kinectviz.model.bodies import NO_PARENT, Tracking, existing_parents, plausible_positions
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BACKGROUND
from kinectviz.model.hands import HAND_POINT_PARENTS
from kinectviz.model.lens import Lens
from kinectviz.render.colormaps import PERSON_COLORS, colormap
from kinectviz.render.text import text_image

_PANEL_HEIGHT = 300
_WIDEST_PANEL = 720
_GAP = 6
_CAPTION_HEIGHT = 22
_CAPTION_PIXELS = 13
_BACKDROP = (24, 26, 31)
_MOST_SENSORS = 8
_OVERSAMPLING = 2
"""How many times too large a panel is drawn, since Pillow's lines have no smooth edges of their own."""
_BONE_PIXELS = 2
_FARTHEST_PIXEL = 1e5
_DEPTH_PERCENTILES = (1, 99)
_LEAST_VIEW_METERS = 2.0
_VIEW_MARGIN = 1.15
_MILLIMETERS_PER_METER = 1000

_Color = tuple[int, ...]
_NO_PLAYER_COLOR = (220, 220, 220)


@dataclass(frozen=True)
class _Figure:
    """The lines that are drawn for one skeleton, hand or blob."""

    lines: F64Array
    """The (N, 2, 3) ends of the lines in camera space. A line whose ends are the same is drawn as a dot."""
    color: _Color


def png_of(frames: FrameSet) -> bytes:
    """Returns a PNG file's bytes that show a frame set's images side by side, with its people drawn on them.

    A rig has a row for each sensor. People without any image are seen from the front and from the side.
    """
    rows = [_panels(view, f"{name}: ") for name, view in islice(frames.views.items(), _MOST_SENSORS)]
    rows = rows or [_panels(frames, "")]
    title = f"Set {frames.index} at {frames.time:.3f} s"
    if frames.provenance.simulated:
        title += ", simulated"
    if len(frames.views) > _MOST_SENSORS:
        title += f", the first {_MOST_SENSORS} of {len(frames.views)} sensors"
    width = max(_PANEL_HEIGHT, *(sum(panel.width + _GAP for panel in row) for row in rows)) + _GAP
    row_height = _PANEL_HEIGHT + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (width, _CAPTION_HEIGHT + len(rows) * row_height), _BACKDROP)
    _write(sheet, title, _GAP, 0)
    for number, row in enumerate(rows):
        left = _GAP
        for panel in row:
            sheet.paste(panel, (left, _CAPTION_HEIGHT + number * row_height))
            left += panel.width + _GAP
    sheet.save(file := BytesIO(), "PNG")
    return file.getvalue()


def _panels(frames: FrameSet, prefix: str) -> list[Image.Image]:
    """Returns the captioned pictures of one sensor's frame set. Each caption begins with `prefix`."""
    figures = list(_figures(frames))
    calibration = frames.calibration
    panels = []
    if seen := _depth_camera_picture(frames):
        image, caption = seen
        panels.append(_panel(image, prefix + caption, figures, calibration.project_to_depth, calibration.depth))
    if frames.color is not None:
        image = frames.color.rgb()
        panels.append(_panel(image, prefix + "color", figures, calibration.project_to_color, calibration.color))
    if panels:
        return panels
    if not figures:
        return [_captioned(Image.new("RGB", (_PANEL_HEIGHT, _PANEL_HEIGHT)), prefix + "nobody in view")]
    # Camera space's X runs to the sensor's left.
    return [
        _flat_view(figures, (-1, 0, 0), prefix + "from the sensor"),
        _flat_view(figures, (0, 0, 1), prefix + "from the sensor's right"),
    ]


def _depth_camera_picture(frames: FrameSet) -> tuple[U8Array, str] | None:
    """Returns the (RGB image, caption) of a set's depth, or else of its infrared or body index, if it has one."""
    if frames.depth is not None:
        image, near, far = _shaded(frames.depth.millimeters, "turbo")
        span = f"{near / _MILLIMETERS_PER_METER:.2f} m (blue) to {far / _MILLIMETERS_PER_METER:.2f} m (red)"
        return image, f"depth, {span if far else 'no readings'}"
    if frames.infrared is not None:
        return _shaded(frames.infrared, "gray")[0], "infrared"
    if frames.body_index is not None:
        palette = np.array([_color_of(index) for index in range(BACKGROUND)] + [(0, 0, 0)], np.uint8)
        return palette[frames.body_index], "body index"
    return None


def _shaded(values: U16Array, map_name: str) -> tuple[U8Array, float, float]:
    """Returns an image in a color map with zeros left black, as (RGB image, lowest value, highest value).

    The map spans nearly all the readings, so that a few stray ones do not flatten the rest.
    """
    readings = values[values > 0]
    low, high = np.percentile(readings, _DEPTH_PERCENTILES).tolist() if readings.size else (0.0, 0.0)
    colors = colormap(map_name)[0, :, :3]
    shares = np.clip((values - low) / max(high - low, 1), 0, 1)
    image = colors[np.rint(shares * (len(colors) - 1)).astype(np.intp)]
    image[values == 0] = 0
    return image, low, high


def _figures(frames: FrameSet) -> Iterator[_Figure]:
    """Yields a figure for each body as the sensor gave it, each hand and each blob. Players keep their colors."""
    colors: dict[int | None, _Color] = {player.id: _color_of(player.slot) for player in frames.players}
    for body in frames.bodies:
        joints = plausible_positions(body.positions, body.tracking, Tracking.INFERRED)
        exists = ~np.isnan(joints[:, 0])
        parents = np.array(existing_parents(exists.tolist()))
        starts = np.where((parents == NO_PARENT)[:, None], joints, joints[parents])
        if exists.any():
            yield _Figure(np.stack([starts, joints], axis=1)[exists], colors.get(body.id, _NO_PLAYER_COLOR))
    for hand in frames.found_hands:
        lines = np.stack([hand.points[list(HAND_POINT_PARENTS)], hand.points], axis=1)
        yield _Figure(lines.astype(np.float64), colors.get(hand.body, _NO_PLAYER_COLOR))
    for blob in frames.found_blobs:
        yield _Figure(np.array([[blob.top, blob.top]], np.float64), _color_of(blob.id))


def _color_of(number: int) -> _Color:
    """Returns the 8-bit RGB color of a player's slot, or of any other numbered person."""
    return tuple(round(255 * share) for share in PERSON_COLORS[number % len(PERSON_COLORS)])


def _panel(
    rgb: U8Array, caption: str, figures: list[_Figure], project: Callable[[F64Array], ArrayLike], lens: Lens
) -> Image.Image:
    """Returns a camera's image at a panel's size, with the figures on it. `project` gives pixels of `lens`."""
    height, width = rgb.shape[:2]
    scale = min(_PANEL_HEIGHT / height, _WIDEST_PANEL / width)
    size = max(round(width * scale), 1) * _OVERSAMPLING, max(round(height * scale), 1) * _OVERSAMPLING
    image = Image.fromarray(rgb).resize(size, Image.Resampling.BILINEAR)
    for figure in figures:
        # Pixel centers lie on whole numbers.
        _draw(image, (np.asarray(project(figure.lines)) + 0.5) / (lens.width, lens.height), figure.color)
    return _captioned(image.reduce(_OVERSAMPLING), caption)


def _flat_view(figures: list[_Figure], rightward: tuple[int, int, int], caption: str) -> Image.Image:
    """Returns a panel that shows the figures without perspective, with Y up and the axis `rightward` across."""
    axes = np.array([rightward, (0, -1, 0)]).T
    points = np.concatenate([figure.lines for figure in figures]).reshape(-1, 3)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    meters = max(float((high - low).max()) * _VIEW_MARGIN, _LEAST_VIEW_METERS)
    image = Image.new("RGB", (_PANEL_HEIGHT * _OVERSAMPLING,) * 2)
    for figure in figures:
        _draw(image, (figure.lines - (low + high) / 2) @ axes / meters + 0.5, figure.color)
    return _captioned(image.reduce(_OVERSAMPLING), f"{caption}, {meters:.1f} m across")


def _draw(image: Image.Image, lines: F64Array, color: _Color) -> None:
    """Draws (N, 2, 2) lines, given from 0 to 1 across and down the image, with a dot at the end of each.

    They have a black edge, so that they show on any color.
    """
    pixels = lines * image.size
    pixels = pixels[(np.abs(pixels) < _FARTHEST_PIXEL).all(axis=(1, 2))]  # which also leaves out NaN
    pen = ImageDraw.Draw(image)
    for fill, edge in (("black", _OVERSAMPLING), (color, 0)):
        width = _BONE_PIXELS * _OVERSAMPLING + 2 * edge
        radius = width / 2 + _OVERSAMPLING
        for start, (x, y) in pixels.tolist():
            pen.line([*start, x, y], fill, width)
            pen.ellipse([x - radius, y - radius, x + radius, y + radius], fill)


def _captioned(image: Image.Image, caption: str) -> Image.Image:
    """Returns a panel made of an image and a line of text under it."""
    panel = Image.new("RGB", (max(image.width, _PANEL_HEIGHT), image.height + _CAPTION_HEIGHT), _BACKDROP)
    panel.paste(image)
    _write(panel, caption, 0, image.height)
    return panel


def _write(image: Image.Image, words: str, left: int, top: int) -> None:
    """Writes one line of white text into an image, with its top left corner at the given pixel."""
    letters = text_image(words, _CAPTION_PIXELS, within=(image.width - left - 2 * _GAP, _CAPTION_HEIGHT))
    image.paste("white", (left, top - 1), Image.fromarray(letters[..., 3]))
