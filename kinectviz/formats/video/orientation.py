"""Which way up a video's pictures are shown. Phones store them as the sensor lay, with a display matrix."""

from dataclasses import dataclass, replace

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer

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
        matrix = SideDataContainer(picture).get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32, 5).tolist()  # type: ignore[call-overload]
        return cls(True, c < 0, b < 0) if abs(b) + abs(c) > abs(a) + abs(d) else cls(False, a < 0, d < 0)

    @property
    def mirrors(self) -> bool:
        return self.transposes ^ self.flips_columns ^ self.flips_rows

    def applied(self, frame: ColorFrame) -> ColorFrame:
        """Returns the frame as it is shown. Its texels must cover squares, or be single pixels."""
        if self == Orientation():
            return frame
        planes = []
        for layout, plane in zip(frame.pixel_format.planes, frame.planes, strict=True):
            rows, row_bytes = layout.shape(frame.width, frame.height)
            texels = plane[:rows, :row_bytes].view(f"V{layout.texel_bytes}")
            texels = texels.T if self.transposes else texels
            shown = texels[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1]
            planes.append(np.ascontiguousarray(shown).view(np.uint8))
        width, height = (frame.height, frame.width) if self.transposes else (frame.width, frame.height)
        return replace(frame, width=width, height=height, planes=tuple(planes))
