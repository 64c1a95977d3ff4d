"""Where the picture lies in a window. Places are pixels from the bottom left."""

from collections.abc import Iterator
from dataclasses import dataclass

from kinectviz.model.arrays import F32Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.gpu import Size
from kinectviz.viewer.measuring import Measuring, Place

Rect = tuple[int, int, int, int]
"""Left, bottom, width and height."""


@dataclass(frozen=True)
class Placement:
    rect: Rect
    picture_size: Size

    @classmethod
    def fitted(cls, picture_size: Size, room: Rect) -> "Placement":
        """In the middle of the room, as large as fits."""
        left, bottom, across, up = room
        scale = min(across / picture_size[0], up / picture_size[1])
        width, height = (max(round(side * scale), 1) for side in picture_size)
        return cls((left + (across - width) // 2, bottom + (up - height) // 2, width, height), picture_size)

    def to_picture(self, place: Place) -> Place:
        left, bottom, width, height = self.rect
        return (place[0] - left) * self.picture_size[0] / width, (place[1] - bottom) * self.picture_size[1] / height

    def to_window(self, place: Place) -> Place:
        left, bottom, width, height = self.rect
        return left + place[0] * width / self.picture_size[0], bottom + place[1] * height / self.picture_size[1]


class PlacedMeasuring(Measuring):
    """Takes and gives places in the window, wherever the picture lies in it."""

    placement = Placement((0, 0, 1, 1), (1, 1))

    def point_at(self, frames: FrameSet, place: Place) -> F32Array | None:
        return super().point_at(frames, self.placement.to_picture(place))

    def places_of(self, points: F32Array) -> Iterator[list[Place | None]]:
        for places in super().places_of(points):
            yield [place and self.placement.to_window(place) for place in places]
