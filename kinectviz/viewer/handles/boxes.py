"""The gizmos of the tracking zone and the clip box, which are boxes in camera space."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.settings.kinds import BOX
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import METER_DIGITS, Command, Gizmo, Handle, rounded, spread

_THINNEST_METERS = 0.02
_FACE_NAMES = (("side", "side"), ("bottom", "top"), ("near face", "far face"))
_AXES = np.eye(3)
_PLANES = (_AXES[[0, 2]], _AXES[[0, 1]], _AXES[[2, 1]])
_ROUND_A_FACE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True, eq=False)
class _Box(Gizmo):
    """A setting that holds a box along the axes of camera space."""

    name: str
    setting: str
    ends: F64Array
    """The (3, 2) lower and upper end on each axis."""

    def corners(self) -> F64Array:
        return np.array(list(itertools.product(*self.ends)))

    def outline(self) -> F64Array:
        pairs = [
            (one, other) for one, other in itertools.combinations(range(8), 2) if (one ^ other).bit_count() == 1
        ]
        return np.asarray(self.corners()[pairs])

    def handles(self) -> list[Handle]:
        middle, reaches = self.ends.mean(axis=1), np.diag(np.ptp(self.ends, axis=1) / 2)
        handles = [
            Handle("move", spread(middle, reaches), _PLANES, partial(self._moved, np.ones((3, 2))), is_main=True)
        ]
        for axis, end in np.ndindex(3, 2):
            center, along = middle + reaches[axis] * (1 if end else -1), np.delete(reaches, axis, axis=0)
            moved = partial(self._moved, np.outer(_AXES[axis], np.eye(2)[end]))
            face = center + _ROUND_A_FACE @ along
            spots = np.vstack([spread(center, along, (0, -1, 1)), spread(center, along)])  # on an edge if need be
            handles.append(Handle(_FACE_NAMES[axis][end], spots, [_AXES[[axis]]], moved, face))
        return handles

    def caption(self) -> str:
        spans = (f"{axis} {low:z.2f} to {high:z.2f}" for axis, (low, high) in zip("xyz", self.ends, strict=True))
        return f"{', '.join(spans)} m"

    def command(self) -> Command:
        return "set", self.setting, rounded(self.ends, METER_DIGITS)

    def is_possible(self) -> bool:
        return bool(np.diff(self.ends).min() >= _THINNEST_METERS and np.abs(self.ends).max() <= BOX.high)

    def _moved(self, is_moved: F64Array, shift: F64Array) -> Self:
        """Returns the box with those of its (3, 2) ends shifted for which `is_moved` holds 1."""
        return replace(self, ends=self.ends + is_moved * shift[:, None])


class _TrackingZone(_Box):
    color = (0.40, 0.88, 0.55)


class _ClipBox(_Box):
    color = (1.0, 0.76, 0.28)


def tracking_zone(show: Show) -> Iterator[Gizmo]:
    """Yields the gizmo of the `zone` setting, if that is set."""
    if (box := show.mixer.keyed.get("zone", show.tracking.zone)) is not None:
        yield _TrackingZone("tracking zone", "zone", np.sort(np.reshape(box, (3, 2))))


def clip_box(show: Show) -> Iterator[Gizmo]:
    """Yields the gizmo of the `clip_box` setting, if that is set."""
    if (box := show.mixer.keyed.get("clip_box", show.settings.clip_box)) is not None:
        yield _ClipBox("clip box", "clip_box", np.sort(np.reshape(box, (3, 2))))
