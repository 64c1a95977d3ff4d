import av
import numpy as np
import pytest

from kinectviz import FrameSet, Renderer
from kinectviz.model.frames import ColorFrame, Stream
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.usual_calibration import usual_calibration
from tests.render.scenes import difference, drawn

BARS = np.array([[r, g, b] for g in (191, 0) for r in (191, 0) for b in (191, 0)] + [[255] * 3, [230, 140, 90]])
COEFFICIENTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
CODINGS = [(matrix, color_range) for matrix in COEFFICIENTS for color_range in ("limited", "full")]


def bars(width, height):
    """Four pixels wide, and shifted from one pair of rows to the next."""
    rows, columns = np.indices((height, width))
    return BARS[(columns // 4 + rows // 2) % len(BARS)]


def encode(rgb, name, matrix, color_range):
    """The planes as the formats' definitions lay them out, and the picture that they stand for."""
    height, width, _ = rgb.shape
    r, g, b = np.moveaxis(rgb, 2, 0)
    if name in ("rgb565", "rgb555"):
        tops = np.array([31, 63 if name == "rgb565" else 31, 31])
        levels = np.rint(rgb / 255 * tops).astype("<u2")
        words = levels[..., 0] << (11 if name == "rgb565" else 10) | levels[..., 1] << 5 | levels[..., 2]
        return [words.view(np.uint8)], levels * 255.0 / tops
    if name in ("rgb24", "bgr24", "rgba", "bgra"):
        channels = {"r": r, "g": g, "b": b, "a": r * 0 + 77}
        return [np.dstack([channels[letter] for letter in name.removesuffix("24")]).reshape(height, -1)], rgb
    kr, kb = COEFFICIENTS[matrix]
    luma = kr * r + (1 - kr - kb) * g + kb * b
    limited = color_range == "limited"
    y = np.rint(16 + luma * 219 / 255 if limited else luma)
    u, v = (np.rint(128 + (c - luma) / (2 - 2 * k) * (224 / 255 if limited else 1)) for c, k in ((b, kb), (r, kr)))
    if name == "gray":
        return [y], np.dstack([luma] * 3)
    even_y = np.pad(y, ((0, 0), (0, width % 2)))
    return {
        "yuy2": [np.dstack([even_y[:, ::2], u[:, ::2], even_y[:, 1::2], v[:, ::2]]).reshape(height, -1)],
        "uyvy": [np.dstack([u[:, ::2], even_y[:, ::2], v[:, ::2], even_y[:, 1::2]]).reshape(height, -1)],
        "i420": [y, u[::2, ::2], v[::2, ::2]],
        "yv12": [y, v[::2, ::2], u[::2, ::2]],
        "nv12": [y, np.dstack([u[::2, ::2], v[::2, ::2]]).reshape((height + 1) // 2, -1)],
        "i422": [y, u[:, ::2], v[:, ::2]],
        "i444": [y, u, v],
    }[name], rgb


def as_set(planes, size, name, matrix="bt601", color_range="full", padding=0):
    planes = tuple(np.pad(plane.astype(np.uint8), ((0, 0), (0, padding)), constant_values=201) for plane in planes)
    color = ColorFrame(0, 0, *size, PIXEL_FORMATS[name], planes, matrix, color_range)
    return FrameSet(0, 0, usual_calibration(size), {Stream.COLOR: color})


@pytest.mark.parametrize("name", PIXEL_FORMATS)
def test_color_bars_in_every_coding_at_even_and_odd_sizes_with_padded_rows(name):
    with Renderer() as renderer:
        for size, padding in (((48, 20), 0), ((45, 17), 0), ((45, 17), 7), ((48, 20), 16)):
            renderer.settings.size = size
            for coding in CODINGS:
                planes, expected = encode(bars(*size), name, *coding)
                frames = as_set(planes, size, name, *coding, padding)
                renderer.draw(frames)
                assert np.abs(renderer.read() - expected).max() <= 2, (size, padding, coding)
                assert difference(renderer.read(), frames.color.rgb()).max() <= 1


@pytest.mark.parametrize(("matrix", "color_range"), CODINGS)
def test_random_samples_convert_as_ffmpeg_converts_them(matrix, color_range):
    planes = np.random.default_rng(0).integers(40, 216, (3, 32, 64), np.uint8)
    ranges = {"src_color_range": "MPEG" if color_range == "limited" else "JPEG", "dst_color_range": "JPEG"}
    theirs = av.VideoFrame.from_ndarray(planes, "yuv444p").reformat(
        format="rgb24", src_colorspace=f"itu{matrix[2:]}", **ranges
    )
    ours = drawn(as_set(planes, (64, 32), "i444", matrix, color_range), size=(64, 32))
    assert difference(ours, theirs.to_ndarray()).max() <= 2


@pytest.mark.parametrize("width", [300, 200, 111, 37])
def test_shrinking_averages_fine_stripes_and_does_not_alias(width):
    stripes = np.tile(np.array([0, 255], np.uint8), (600, 300))
    picture = drawn(FrameSet.from_arrays(color=stripes), size=(width, width))
    assert np.abs(picture[2:-2, 2:-2].astype(int) - 128).max() < 30


def test_enlarging_packed_pixels_never_mixes_luma_with_chroma():
    ramp = np.dstack([np.tile(np.arange(0, 256, 8), (16, 1))] * 3)
    picture = drawn(as_set(encode(ramp, "yuy2", "bt601", "full")[0], (32, 16), "yuy2"), size=(256, 128)).astype(int)
    assert np.ptp(picture, axis=2).max() <= 1
    assert set(np.diff(picture[60, 8:-8, 0])) <= {0, 1, 2}


def test_a_size_that_changes_in_mid_stream_is_fitted_anew():
    with Renderer(size=(80, 40)) as renderer:
        for (width, height), covered in (((40, 20), 80), ((20, 20), 40), ((160, 80), 80)):
            renderer.draw(FrameSet.from_arrays(color=np.full((height, width, 3), 200, np.uint8)))
            assert (renderer.read()[20] == 200).all(axis=1).sum() == covered


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ({"brightness": 0.1}, (185.5, 125.5, 105.5)),
        ({"contrast": 2}, (192.5, 72.5, 32.5)),
        ({"saturation": 0}, (111.3,) * 3),
        ({"hue": 180}, (62.6, 122.6, 142.6)),
    ],
)
def test_adjustments(setting, expected):
    frames = FrameSet.from_arrays(color=np.full((16, 16, 3), (160, 100, 80), np.uint8))
    assert drawn(frames, size=(16, 16), **setting)[8, 8] == pytest.approx(expected, abs=1)
