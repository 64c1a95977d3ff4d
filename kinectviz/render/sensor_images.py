"""Uploads a sensor's images and calibration to the GPU: depth as R16UI, and color in the planes that it came in.

Each image is sent only when a pass asks for it and it has changed.
"""

import math
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import moderngl
import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import ColorFrame, DepthFrame
from kinectviz.model.lens import Lens
from kinectviz.model.pixel_formats import MATRICES, PixelFormat, Plane, rgb_from_samples
from kinectviz.render.colormaps import colormap
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.uploads import Upload
from kinectviz.settings.drawing import RenderSettings

ROW_STEPS = (1, 2, 3, 4)

_CALIBRATION_BYTES = 192
_UNADJUSTED = (0.0, 1.0, 1.0, 0.0)


class SensorImages:
    """The textures and the calibration buffer of one sensor."""

    def __init__(self, gpu: Gpu) -> None:
        self._depth = Upload(gpu)
        self.infrared = Upload(gpu)
        self.body_index = Upload(gpu)
        self.rays = Upload(gpu, smooth=True)
        self.calibration_inputs: Inputs = {}
        """The uniforms of shaders/lib/calibration.glsl. `calibration_defines` has that file's defines."""
        self.calibration_defines: tuple[str, ...] = ()
        self._colors = {step: ColorPlanes(gpu, step) for step in ROW_STEPS}
        self._colormap, self._depth_correction, self._color_correction = (
            Upload(gpu, smooth=True) for _ in range(3)
        )
        self._calibration: Calibration | None = None
        self._calibration_block = gpu.own(gpu.ctx.buffer(reserve=_CALIBRATION_BYTES))

    def depth(self, frame: DepthFrame) -> moderngl.Texture:
        """Uploads a depth frame as an R16UI texture, and returns the texture.

        Each texel is the sensor's own reading in whole millimeters, or 0 for none, which shaders read through a
        `usampler2D`. Nothing is converted on the CPU, and asking again for the same frame costs nothing.
        """
        return self._depth.send(frame.millimeters)

    def offer(self, frames: FrameSet) -> None:
        """Starts uploading a frame set's depth and color to the GPU ahead of drawing. Any thread may call this."""
        if frames.depth is not None:
            self._depth.offer(frames.depth.millimeters)
        if frames.color is not None:
            for planes in self._colors.values():
                planes.offer(frames.color)

    def calibrate(self, calibration: Calibration) -> None:
        """Writes a calibration to its uniform buffer and correction textures, unless they already hold it."""
        if calibration is self._calibration:
            return
        self._calibration = calibration
        pose = calibration.color_from_depth.T.astype(np.float32).tobytes()
        self._calibration_block.write(_packed_lens(calibration.depth) + _packed_lens(calibration.color) + pose)
        inputs: dict[str, Any] = {"Calibration": self._calibration_block}
        if calibration.depth_correction is not None:
            inputs["depth_correction"] = self._depth_correction.send(calibration.depth_correction)
        if calibration.color_correction is not None:
            inputs["color_correction"] = self._color_correction.send(calibration.color_correction)
        self.calibration_inputs = inputs
        self.calibration_defines = switched_on(
            DEPTH_CORRECTION="depth_correction" in inputs, COLOR_CORRECTION="color_correction" in inputs
        )

    def colormap(self, name: str) -> moderngl.Texture:
        return self._colormap.send(colormap(name))

    def color(
        self, frame: ColorFrame, settings: RenderSettings, row_step: int = 1
    ) -> tuple[Inputs, tuple[str, ...]]:
        """Uploads a color frame, and returns (uniforms, defines) with which shaders/lib/color_planes.glsl samples
        it.

        With a `row_step` above 1, only every `row_step`th row is uploaded, and shaders must sample it with
        `color_at`.
        """
        adjustments = settings.brightness, settings.contrast, settings.saturation, settings.hue
        return self._colors[row_step].send(frame, adjustments)


class ColorPlanes:
    """Uploads each plane of a color frame, such as its luma or chroma, to a texture of its own.

    Only every `row_step`th row of the image is uploaded.
    """

    def __init__(self, gpu: Gpu, row_step: int = 1) -> None:
        self._uploads = [Upload(gpu, smooth=True) for _ in range(3)]
        self._row_step = row_step

    def offer(self, frame: ColorFrame) -> None:
        for upload, texels in self._planes(frame):
            upload.offer(texels, frame)

    def send(
        self, frame: ColorFrame, adjustments: tuple[float, float, float, float] = _UNADJUSTED
    ) -> tuple[Inputs, tuple[str, ...]]:
        """Uploads a color frame, and returns (uniforms, defines) for shaders/lib/color_planes.glsl.

        `adjustments` is (brightness, contrast, saturation, hue).
        """
        layout = frame.pixel_format
        planes = enumerate(self._planes(frame))
        inputs = {
            **{f"plane{number}": upload.send(texels, frame) for number, (upload, texels) in planes},
            "color_size": (frame.width, frame.height),
            "rgb_from_samples": _color_matrix(layout, frame.matrix, frame.color_range, *adjustments),
        }
        return inputs, _layout_defines(layout, self._row_step)

    def release(self) -> None:
        for upload in self._uploads:
            upload.release()

    def _planes(self, frame: ColorFrame) -> Iterator[tuple[Upload, U8Array]]:
        """Yields (the texture's uploader, the array of texels to upload) for each plane of a color frame."""
        layout = frame.pixel_format
        for upload, plane, data in zip(self._uploads, layout.planes, frame.planes, strict=False):
            step = _rows_apart(plane, self._row_step)
            yield upload, _as_texels(data[(step - 1) // 2 :: step], plane.texel_bytes // _stride(layout))


def _rows_apart(plane: Plane, row_step: int) -> int:
    """Returns N such that every Nth row of this plane is uploaded, when every `row_step`th image row is wanted.

    It is smaller than `row_step` for a chroma plane, which may already have only half the image's rows.
    """
    return max(row_step // plane.down, 1)


def _packed_lens(lens: Lens) -> bytes:
    """Returns a lens as the bytes of GLSL's `struct Lens`, in the std140 layout."""
    pinhole = lens.fx, lens.fy, lens.cx, lens.cy
    distortion = *lens.radial[:3], lens.column_sign, *lens.radial[3:], lens.max_radius, *lens.tangential
    return struct.pack("16f", *pinhole, *distortion, lens.width, lens.height)


def _as_texels(plane: U8Array, texel_bytes: int) -> U8Array:
    """Returns an image plane's bytes reshaped to (rows, texels, bytes for each texel).

    Any padding at the end of a row is uploaded with it, and is never read.
    """
    across = plane.shape[1] // texel_bytes
    return plane[:, : across * texel_bytes].reshape(len(plane), across, texel_bytes)


def _stride(layout: PixelFormat) -> int:
    """Returns 2 for a pixel format that packs two pixels into each unit, such as YUY2, and otherwise 1.

    Such a unit is uploaded as two texels, so that luma is a channel of its own that the GPU can filter.
    """
    return 2 if layout.channels[0].odd_shift else 1


@lru_cache(maxsize=32)
def _layout_defines(layout: PixelFormat, row_step: int) -> tuple[str, ...]:
    """Returns the defines that tell shaders/lib/color_planes.glsl where each channel of a pixel format lies."""
    defines, channels = [], []
    for number, channel in enumerate((layout.channels * 3)[:3]):
        plane = layout.planes[channel.plane]
        offset, shift = divmod(channel.shift, 8 * plane.texel_bytes // _stride(layout))
        across, stride = (1, 1) if channel.odd_shift else (plane.across, _stride(layout))
        place = f"ivec2({across}, {plane.down}), {_rows_apart(plane, row_step)}, {stride}, {offset}"
        channels.append(f"Channel({place}, {shift}, {channel.bits})")
        defines.append(f"PLANE_OF_{number} plane{channel.plane}")
    return (*defines, f"CHANNELS {', '.join(channels)}")


@lru_cache(maxsize=8)
def _color_matrix(
    layout: PixelFormat,
    matrix: str,
    color_range: str,
    brightness: float,
    contrast: float,
    saturation: float,
    hue: float,
) -> bytes:
    """Returns the bytes of one `mat4x3` that converts samples to RGB from 0 to 1, with the adjustments applied."""
    kr, kb = MATRICES["bt709"]
    luma = np.array([kr, 1 - kr - kb, kb])
    yuv_from_rgb = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * kb), ([1, 0, 0] - luma) / (2 - 2 * kr)])
    cos, sin = saturation * math.cos(math.radians(hue)), saturation * math.sin(math.radians(hue))
    turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    adjusted = contrast * np.linalg.inv(yuv_from_rgb) @ turn @ yuv_from_rgb
    combined = adjusted @ rgb_from_samples(layout, matrix, color_range) / 255
    combined[:, 3] += brightness + (1 - contrast) / 2
    return bytes(combined.T.astype(np.float32).tobytes())
