"""Carries pictures to the projector of every demo that is open in this process."""

from weakref import WeakSet

import numpy as np

from kinectviz.model.arrays import U8Array, read_only
from kinectviz.model.errors import KinectVizError
from kinectviz.util.forks import ForkSafeLock

DELAY_FRAMES = 3
"""A picture is first seen this many frames after the last frame that was made before it was shown."""

_lock = ForkSafeLock()
_beams: "WeakSet[Beam]" = WeakSet()
_newest: U8Array | None = None


class Beam:
    """The pictures on their way from one demo's projector to its color camera."""

    def __init__(self) -> None:
        self._frame = -DELAY_FRAMES
        """The number of the frame that was made last."""
        with _lock:
            self._pictures = {-2 * DELAY_FRAMES: _newest}
            """The last few pictures, oldest first, by the number of the frame after which each was shown."""
            _beams.add(self)

    def picture_in(self, frame: int) -> U8Array | None:
        """Notes that the frame of this number is being made, and returns the picture that is seen in it. That is
        None while the projector is off.
        """
        with _lock:
            self._frame = frame
            arrived = [each for shown, each in self._pictures.items() if not shown <= frame < shown + DELAY_FRAMES]
        return arrived[-1]

    def _show(self, picture: U8Array | None) -> None:
        self._pictures.pop(self._frame, None)
        self._pictures = dict([*self._pictures.items()][-DELAY_FRAMES:]) | {self._frame: picture}


def show_picture(picture: U8Array | None) -> None:
    """Shows a (height, width, 3 or 4) uint8 RGB picture on the demo's projector, stretched to fill it, until the
    next one is shown. None turns the projector off.
    """
    global _newest
    if picture is not None:
        if picture.dtype != np.uint8 or picture.shape[2:] not in ((3,), (4,)) or not picture.size:
            raise KinectVizError("The demo's projector needs a (height, width, 3) uint8 array of RGB.")
        picture = read_only(picture.copy())
    with _lock:
        _newest = picture
        for beam in _beams:
            beam._show(picture)
