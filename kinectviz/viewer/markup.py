"""The markup that is drawn over the picture: the ruler, joint names and angles, and a second take's skeleton.

The same code draws in the window and on screenshots. Each of the two supplies its own `Painter`.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.model.bodies import NO_PARENT, Joint, Tracking, existing_parents
from kinectviz.model.players import Player
from kinectviz.viewer.measuring import JOINT_LABELS, Measuring, Position, angle_labels
from kinectviz.viewer.review import Review

Color = tuple[float, float, float, float]

SECOND_TAKE: Color = (1.0, 0.45, 0.9, 1.0)
_PLAIN = (0.92, 0.93, 0.95, 1.0)
_MEASURED = (1.0, 0.76, 0.28, 1.0)
_INFERRED = (0.62, 0.66, 0.72, 1.0)
_BACKING = (0.05, 0.06, 0.085, 0.84)
_SUPERSAMPLING = 2


class _Label(NamedTuple):
    """A piece of text to draw over the rendered image, with its position and color."""

    text: str
    place: Position
    pivot: float
    """The fraction of the text's width that lies to the left of `place`."""
    color: Color


class Painter(Protocol):
    """The drawing operations needed to put the ruler, joint labels and other markup over the rendered image.

    Positions are pixels from the top left.
    """

    @property
    def em(self) -> float:
        """The height of the font in pixels, which is the unit of all the markup's sizes."""

    def project(self, points: F32Array) -> Iterator[list[Position | None]]:
        """Yields a list of the pixel positions of these camera-space points for each pane (one view within the
        rendered image). A point outside the pane is None.
        """

    def width(self, text: str) -> float:
        """Returns the width of this text in pixels."""

    def line(self, start: Position, end: Position, color: Color, thickness: float) -> None:
        """Draws a straight line."""

    def ring(self, center: Position, radius: float, color: Color, thickness: float) -> None:
        """Draws the outline of a circle."""

    def box(self, low: Position, high: Position, color: Color) -> None:
        """Fills a rounded rectangle, from its top left corner `low` to its bottom right corner `high`."""

    def text(self, left_middle: Position, text: str, color: Color) -> None:
        """Writes one line of text, with the middle of its left edge at `left_middle`."""


def draw_markup(painter: Painter, measuring: Measuring, review: Review) -> None:
    """Draws those annotations that are switched on: the ruler, the joint names and angles, and the skeleton from a
    second recording that is being compared.

    Labels are drawn last, over all lines. A label that would cover an earlier one is left out.
    """
    second_takes = list(_draw_second_take(painter, review))
    labels = list(_draw_ruler(painter, measuring))
    if measuring.shows_names or measuring.shows_angles:
        for person in measuring.people:
            labels += _joint_labels(painter, measuring, person)
    occupied: list[tuple[float, float, float]] = []
    for text, (x, y), pivot, color in (*labels, *second_takes):
        width = painter.width(text)
        pad = painter.em * 0.25
        left, right = x - width * pivot - pad, x + width * (1 - pivot) + pad
        if not any(
            abs(y - row) < painter.em * 1.1 and left < end and start < right for start, end, row in occupied
        ):
            occupied.append((left, right, y))
            painter.box((left, y - painter.em * 0.55), (right, y + painter.em * 0.55), _BACKING)
            painter.text((left + pad, y), text, color)


def with_markup(picture: U8Array, measuring: Measuring, review: Review) -> U8Array:
    """Returns a rendered image with the ruler, joint labels and a compared recording's skeleton drawn on it, for a
    screenshot.

    The given array is not changed.
    """
    if not (measuring.ends or measuring.shows_names or measuring.shows_angles or review.other):
        return picture
    image = Image.fromarray(picture)
    painter = _ImagePainter(image.size, measuring)
    draw_markup(painter, measuring, review)
    layer = painter.layer.resize(image.size, Image.Resampling.BOX)
    return np.asarray(Image.alpha_composite(image.convert("RGBA"), layer).convert(image.mode))


def _draw_second_take(painter: Painter, review: Review) -> Iterator[_Label]:
    """Draws the skeleton from the second recording that is being compared, and yields that recording's name as a
    label.
    """
    if review.other is None or (person := review.other_person()) is None:
        return
    positions, tracking = person
    parents = existing_parents((tracking != Tracking.NOT_TRACKED).tolist())
    for places in painter.project(positions.astype(np.float32)):
        for joint, parent in enumerate(parents):
            if parent != NO_PARENT and (start := places[parent]) and (end := places[joint]):
                is_sure = tracking[[joint, parent]].min() == Tracking.TRACKED
                painter.line(start, end, SECOND_TAKE, painter.em * (0.2 if is_sure else 0.07))
        if head := places[Joint.HEAD]:
            painter.ring(head, painter.em * 0.4, SECOND_TAKE, painter.em * 0.2)
            yield _Label(review.other.name, (head[0], head[1] - painter.em * 1.6), 0.5, SECOND_TAKE)


def _draw_ruler(painter: Painter, measuring: Measuring) -> Iterator[_Label]:
    """Draws the ruler's ends and line, and yields its length as a label."""
    if not measuring.ends:
        return
    for places in painter.project(np.array(measuring.ends)):
        ends = [place for place in places if place]
        for color, thickness in ((_BACKING, 0.3), (_PLAIN, 0.12)):
            for end in ends:
                painter.ring(end, painter.em * 0.35, color, painter.em * thickness)
            if len(ends) == 2:
                painter.line(ends[0], ends[1], color, painter.em * thickness)
        if len(ends) == 2:
            x, y = np.mean(ends, axis=0).tolist()
            yield _Label(f"{measuring.length:.3f} m", (x, y - painter.em * 1.1), 0.5, _MEASURED)


def _joint_labels(painter: Painter, measuring: Measuring, person: Player) -> Iterator[_Label]:
    """Yields a label for each of this person's joints that has a name or an angle to show."""
    angles = angle_labels(person, measuring.up) if measuring.shows_angles else {}
    named = [joint for joint in Joint if measuring.shows_names and person.tracking[joint] != Tracking.NOT_TRACKED]
    for places in painter.project(person.positions):
        middle = np.mean([place[0] for place in places if place] or [0])
        for joint in dict.fromkeys([*angles, *named]):
            if (place := places[joint]) is None:
                continue
            words = [JOINT_LABELS[joint]] if measuring.shows_names else []
            color = _PLAIN
            if angle := angles.get(joint):
                words.append(angle.text)
                color = _INFERRED if angle.is_inferred else _MEASURED
            x, y = place
            if x < middle - painter.em * 0.3:  # labels point away from the body
                yield _Label(" ".join(words), (x - painter.em * 0.7, y), 1.0, color)
            else:
                yield _Label(" ".join(words), (x + painter.em * 0.7, y), 0.0, color)


class _ImagePainter:
    """A `Painter` that draws with Pillow on a transparent layer.

    The layer is larger than the picture and is scaled down afterward, because Pillow's lines have hard edges.
    """

    def __init__(self, size: tuple[int, int], measuring: Measuring) -> None:
        self._measuring = measuring
        self.em = max(14.0, size[1] / 50) * _SUPERSAMPLING
        self.layer = Image.new("RGBA", (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING))
        self._draw = ImageDraw.Draw(self.layer)
        self._font = ImageFont.load_default(self.em * 0.9)

    def project(self, points: F32Array) -> Iterator[list[Position | None]]:
        for places in self._measuring.project_to_picture(points):
            yield [
                each and (each[0] * _SUPERSAMPLING, self.layer.height - each[1] * _SUPERSAMPLING) for each in places
            ]

    def width(self, text: str) -> float:
        return self._font.getlength(text)

    def line(self, start: Position, end: Position, color: Color, thickness: float) -> None:
        self._draw.line([start, end], _as_bytes(color), round(thickness))

    def ring(self, center: Position, radius: float, color: Color, thickness: float) -> None:
        x, y = center
        outer = radius + thickness / 2
        self._draw.ellipse((x - outer, y - outer, x + outer, y + outer), None, _as_bytes(color), round(thickness))

    def box(self, low: Position, high: Position, color: Color) -> None:
        self._draw.rounded_rectangle((*low, *high), self.em / 4, _as_bytes(color))

    def text(self, left_middle: Position, text: str, color: Color) -> None:
        self._draw.text(left_middle, text, _as_bytes(color), self._font, "lm")


def _as_bytes(color: Color) -> tuple[int, ...]:
    """Converts a color from fractions to Pillow's levels of 0 to 255."""
    return tuple(round(255 * each) for each in color)
