"""Turns a video's pictures the right way up. Phones store them as the sensor lay, with a display matrix."""

from dataclasses import dataclass, replace
from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray

from kinectviz.model.frames import ColorFrame


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to turn and mirror a picture. Transposing is applied before flipping."""

    transposes: bool = False
    flips_columns: bool = False
    flips_rows: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Orientation":
        """Returns the orientation that best matches a decoded frame's display matrix, which tells players how to
        turn or flip it. With entries a, b, c and d, the matrix shows the pixel (x, y) at (ax + cy, bx + dy).
        """
        # `picture.side_data` would tie the picture into a cycle, and keep its memory until the next collection.
        matrix = SideDataContainer(picture).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()
        return cls(True, c < 0, b < 0) if abs(b) + abs(c) > abs(a) + abs(d) else cls(False, a < 0, d < 0)

    @property
    def mirrors(self) -> bool:
        return self.transposes ^ self.flips_columns ^ self.flips_rows

    def fits(self, frame: ColorFrame) -> bool:
        """Returns whether `applied` can turn and flip this frame in its present pixel format. Unless the
        orientation changes nothing, chroma must be subsampled equally in both directions, and the frame's size must
        be a multiple of that step.
        """
        return self == Orientation() or all(
            plane.across == plane.down and not frame.width % plane.across and not frame.height % plane.down
            for plane in frame.pixel_format.planes
        )

    def applied(self, frame: ColorFrame) -> ColorFrame:
        """Returns the frame turned and mirrored as it is to be shown. The frame must pass `fits`."""
        if self == Orientation():
            return frame
        planes = []
        for layout, plane in zip(frame.pixel_format.planes, frame.planes, strict=True):
            rows, row_bytes = layout.shape(frame.width, frame.height)
            planes.append(self.shown(plane[:rows, :row_bytes].view(f"V{layout.texel_bytes}")).view(np.uint8))
        width, height = (frame.height, frame.width) if self.transposes else (frame.width, frame.height)
        return replace(frame, width=width, height=height, planes=tuple(planes))

    def shown(self, image: NDArray[Any]) -> NDArray[Any]:
        """Returns an (H, W) image turned and mirrored as it is to be shown."""
        image = image.T if self.transposes else image
        return np.ascontiguousarray(image[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1])
