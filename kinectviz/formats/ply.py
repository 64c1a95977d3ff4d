"""Writes one frame's point cloud as a binary PLY file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U8Array, strips
from kinectviz.model.calibration import back_project
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import UNSEEN_SHADE, FrameSet, hidden_pixels
from kinectviz.model.frames import ColorFrame
from kinectviz.model.pixel_formats import mix_to_rgb, rgb_from_samples
from kinectviz.model.registration import pixels_in_color
from kinectviz.util.output_paths import replacing

_VERTEX = np.dtype([("position", "<f4", 3), ("color", "u1", 3)])
_HEADER = """ply
format binary_little_endian 1.0
comment kinectviz: meters in {space} space; right-handed, Y up, Z away from the sensor
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def write_ply(path: Path, frames: FrameSet, floor: FloorSpace | None = None) -> int:
    """Writes a PLY file with a colored point for each depth pixel that has a reading, row by row, and returns the
    number of points.

    The points are in camera space. If `floor` is given they are in floor space instead, where Y is the height above
    the floor.
    """
    assert frames.depth is not None
    millimeters, calibration, color = frames.depth.millimeters, frames.calibration, frames.color
    count = int(np.count_nonzero(millimeters))
    hidden = hidden_pixels(frames) if color else np.zeros(millimeters.shape, bool)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_HEADER.format(space="floor" if floor else "camera", count=count).encode("ascii"))
        # A few rows at a time, since the way from pixels to colored points takes ten times their memory.
        for rows in strips(*millimeters.shape):
            valid = millimeters[rows] > 0
            points = back_project(calibration.rays[rows][valid], millimeters[rows][valid])
            vertices = np.empty(len(points), _VERTEX)
            vertices["position"] = floor.points(points) if floor else points
            vertices["color"] = UNSEEN_SHADE
            if color:
                pixels = pixels_in_color(points, calibration, (color.width, color.height))
                if (seen := ~np.isnan(pixels[:, 0]) & ~hidden[rows][valid]).any():
                    vertices["color"][seen] = _colors_at(color, *np.rint(pixels[seen]).astype(np.intp).T)
            file.write(vertices.tobytes())
    return count


def _colors_at(color: ColorFrame, columns: NDArray[np.intp], rows: NDArray[np.intp]) -> U8Array:
    """Returns the RGB colors at these pixels, as `color.rgb()[rows, columns]` would.

    Only those pixels are converted, since the color image may have many more pixels than the cloud has points.
    """
    layout, top = color.pixel_format, int(rows.min()) // 2 * 2  # chroma may cover two rows
    planes = [plane[top // shape.down :] for plane, shape in zip(color.planes, layout.planes, strict=True)]
    samples = [
        layout.samples(planes, channel, color.width, int(rows.max()) + 1 - top)[rows - top, columns]
        for channel in layout.channels
    ]
    return mix_to_rgb(samples, rgb_from_samples(layout, color.matrix, color.color_range))
