"""Which way up a video's pictures are shown. Phones store them as the sensor lay, with a display matrix."""

from dataclasses import dataclass, replace
from typing import Any

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray

from kinectviz.model.frames import ColorFrame


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to turn and mirror a picture. The transposing comes first."""

    transposes: bool = False
    flips_columns: bool = False
    flips_rows: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Orientation":
        """Returns the nearest to the picture's display matrix, which shows (x, y) at (a x + c y, b x + d y)."""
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
        """Whether `applied` can move this frame's chroma samples with the pixels that they cover."""
        return self == Orientation() or all(
            plane.across == plane.down and not frame.width % plane.across and not frame.height % plane.down
            for plane in frame.pixel_format.planes
        )

    def applied(self, frame: ColorFrame) -> ColorFrame:
        """Returns a frame that `fits` as it is shown."""
        if self == Orientation():
            return frame
        planes = []
        for layout, plane in zip(frame.pixel_format.planes, frame.planes, strict=True):
            rows, row_bytes = layout.shape(frame.width, frame.height)
            planes.append(self.shown(plane[:rows, :row_bytes].view(f"V{layout.texel_bytes}")).view(np.uint8))
        width, height = (frame.height, frame.width) if self.transposes else (frame.width, frame.height)
        return replace(frame, width=width, height=height, planes=tuple(planes))

    def shown(self, image: NDArray[Any]) -> NDArray[Any]:
        """Returns an (H, W) image as it is shown."""
        image = image.T if self.transposes else image
        return np.ascontiguousarray(image[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1])
