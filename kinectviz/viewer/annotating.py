"""What is written on the picture: the ruler, joint names and angles, and a second take's skeleton.

The window and screenshots each give it a `Pen`.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.model.bodies import NO_PARENT, Joint, Tracking, existing_parents
from kinectviz.model.players import Player
from kinectviz.viewer.measuring import JOINT_LABELS, Measuring, Place, angle_labels
from kinectviz.viewer.review import Review

Color = tuple[float, float, float, float]

SECOND_TAKE: Color = (1.0, 0.45, 0.9, 1.0)
_PLAIN, _MEASURED, _DOUBTED = (0.92, 0.93, 0.95, 1.0), (1.0, 0.76, 0.28, 1.0), (0.62, 0.66, 0.72, 1.0)
_BACKING = (0.05, 0.06, 0.085, 0.84)
_SUPERSAMPLING = 2


class _Tag(NamedTuple):
    text: str
    place: Place
    pivot: float
    """The share of it that lies left of its place."""
    color: Color


class Pen(Protocol):
    """Its places count from the top left."""

    @property
    def em(self) -> float: ...

    def places_of(self, points: F32Array) -> Iterator[list[Place | None]]:
        """For each pane."""

    def width(self, text: str) -> float: ...

    def line(self, start: Place, end: Place, color: Color, thickness: float) -> None: ...

    def ring(self, center: Place, radius: float, color: Color, thickness: float) -> None: ...

    def box(self, low: Place, high: Place, color: Color) -> None: ...

    def text(self, left_middle: Place, text: str, color: Color) -> None: ...


def annotate(pen: Pen, measuring: Measuring, review: Review) -> None:
    """Words come last, over all lines. One that would cover an earlier one is left out."""
    second_takes = list(_draw_second_take(pen, review))
    tags = list(_draw_ruler(pen, measuring))
    for person in measuring.people if measuring.shows_names or measuring.shows_angles else ():
        tags += _joint_tags(pen, measuring, person)
    taken: list[tuple[float, float, float]] = []
    for text, (x, y), pivot, color in (*tags, *second_takes):
        width, pad = pen.width(text), pen.em * 0.25
        left, right = x - width * pivot - pad, x + width * (1 - pivot) + pad
        if not any(abs(y - row) < pen.em * 1.1 and left < end and start < right for start, end, row in taken):
            taken.append((left, right, y))
            pen.box((left, y - pen.em * 0.55), (right, y + pen.em * 0.55), _BACKING)
            pen.text((left + pad, y), text, color)


def annotated(picture: U8Array, measuring: Measuring, review: Review) -> U8Array:
    if not (measuring.ends or measuring.shows_names or measuring.shows_angles or review.other):
        return picture
    image = Image.fromarray(picture)
    annotate(pen := _ImagePen(image.size, measuring), measuring, review)
    sheet = pen.sheet.resize(image.size, Image.Resampling.BOX)
    return np.asarray(Image.alpha_composite(image.convert("RGBA"), sheet).convert(image.mode))


def _draw_second_take(pen: Pen, review: Review) -> Iterator[_Tag]:
    if review.other is None or (person := review.other_person()) is None:
        return
    positions, tracking = person
    parents = existing_parents((tracking != Tracking.NOT_TRACKED).tolist())
    for places in pen.places_of(positions.astype(np.float32)):
        for joint, parent in enumerate(parents):
            if parent != NO_PARENT and (start := places[parent]) and (end := places[joint]):
                is_sure = tracking[[joint, parent]].min() == Tracking.TRACKED
                pen.line(start, end, SECOND_TAKE, pen.em * (0.2 if is_sure else 0.07))
        if head := places[Joint.HEAD]:
            pen.ring(head, pen.em * 0.4, SECOND_TAKE, pen.em * 0.2)
            yield _Tag(review.other.name, (head[0], head[1] - pen.em * 1.6), 0.5, SECOND_TAKE)


def _draw_ruler(pen: Pen, measuring: Measuring) -> Iterator[_Tag]:
    for places in pen.places_of(np.array(measuring.ends)) if measuring.ends else ():
        ends = [place for place in places if place]
        for color, thickness in ((_BACKING, 0.3), (_PLAIN, 0.12)):
            for end in ends:
                pen.ring(end, pen.em * 0.35, color, pen.em * thickness)
            if len(ends) == 2:
                pen.line(ends[0], ends[1], color, pen.em * thickness)
        if len(ends) == 2:
            x, y = np.mean(ends, axis=0).tolist()
            yield _Tag(f"{measuring.length:.3f} m", (x, y - pen.em * 1.1), 0.5, _MEASURED)


def _joint_tags(pen: Pen, measuring: Measuring, person: Player) -> Iterator[_Tag]:
    angles = angle_labels(person, measuring.up) if measuring.shows_angles else {}
    named = [joint for joint in Joint if measuring.shows_names and person.tracking[joint] != Tracking.NOT_TRACKED]
    for places in pen.places_of(person.positions):
        middle = np.mean([place[0] for place in places if place] or [0])
        for joint in dict.fromkeys([*angles, *named]):
            if place := places[joint]:
                degrees, is_left = angles.get(joint, ""), bool(place[0] < middle - pen.em * 0.3)
                yield _Tag(
                    " ".join(filter(None, (JOINT_LABELS[joint] * measuring.shows_names, degrees))),
                    (place[0] + pen.em * (-0.7 if is_left else 0.7), place[1]),
                    is_left,
                    _DOUBTED if "~" in degrees else _MEASURED if degrees else _PLAIN,
                )


class _ImagePen:
    """On a clear sheet that is larger than the picture, since Pillow's lines have hard edges."""

    def __init__(self, size: tuple[int, int], measuring: Measuring) -> None:
        self._measuring = measuring
        self.em = max(14.0, size[1] / 50) * _SUPERSAMPLING
        self.sheet = Image.new("RGBA", (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING))
        self._draw, self._font = ImageDraw.Draw(self.sheet), ImageFont.load_default(self.em * 0.9)

    def places_of(self, points: F32Array) -> Iterator[list[Place | None]]:
        for places in Measuring.places_of(self._measuring, points):  # in the picture, wherever a window has put it
            yield [
                each and (each[0] * _SUPERSAMPLING, self.sheet.height - each[1] * _SUPERSAMPLING) for each in places
            ]

    def width(self, text: str) -> float:
        return self._font.getlength(text)

    def line(self, start: Place, end: Place, color: Color, thickness: float) -> None:
        self._draw.line([start, end], _levels(color), round(thickness))

    def ring(self, center: Place, radius: float, color: Color, thickness: float) -> None:
        (x, y), outer = center, radius + thickness / 2
        self._draw.ellipse((x - outer, y - outer, x + outer, y + outer), None, _levels(color), round(thickness))

    def box(self, low: Place, high: Place, color: Color) -> None:
        self._draw.rounded_rectangle((*low, *high), self.em / 4, _levels(color))

    def text(self, left_middle: Place, text: str, color: Color) -> None:
        self._draw.text(left_middle, text, _levels(color), self._font, "lm")


def _levels(color: Color) -> tuple[int, ...]:
    return tuple(round(255 * each) for each in color)
