"""Video as phones save it: turned and mirrored by a matrix, in HDR, and in slow motion."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

import kinectviz
from kinectviz.formats.video.colors import planes_of
from tests.formats.sample_files import notes_of, read_all, times_of, warnings_in

CASES = Path(__file__).parent / "cases"
MATRICES = [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)] + [(0, b, c, 0) for b in (1, -1) for c in (1, -1)]
BT2020_FROM_BT709 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
BT2020_LUMA = np.array([0.2627, 0.678, 0.0593])
PQ, HLG, PLAIN = 16, 18, 1


def write_pictures(path, pictures, codec, times=None, time_base=None, tags=None, **settings):
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"} if tags else {}) as file:
        file.metadata.update(tags or {})
        stream = file.add_stream(codec, 30, {"qp": "0"} if codec == "libx264" else {})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = (
            pictures[0].width,
            pictures[0].height,
            pictures[0].format.name,
        )
        context.time_base = time_base or Fraction(1, 30)
        for name, value in settings.items():
            setattr(context, name, value)
        for place, picture in enumerate(pictures):
            picture.pts, picture.time_base = place if times is None else times[place], context.time_base
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path


def with_matrix(path, a, b, c, d):
    data = path.read_bytes()
    at = data.index(b"tkhd") + 44
    matrix = np.array([a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30], ">i4").tobytes()
    (turned := path.with_stem("turned")).write_bytes(data[:at] + matrix + data[at + 36 :])
    return turned


def as_shown(image, a, b, c, d):
    """By the matrix's definition: the pixel at (x, y) goes to (a x + c y, b x + d y)."""
    y, x = np.indices(image.shape[:2])
    columns, rows = a * x + c * y, b * x + d * y
    shown = np.empty((np.ptp(rows) + 1, np.ptp(columns) + 1, *image.shape[2:]), image.dtype)
    shown[rows - rows.min(), columns - columns.min()] = image
    return shown


def ramps(size, layout):
    rows, columns = np.indices(size[::-1])
    rgb = np.dstack([40 + 3 * columns, 40 + 4 * rows, 200 - 2 * columns]).astype(np.uint8)
    return av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=layout)


@pytest.mark.parametrize(
    ("codec", "layout", "size"),
    [
        ("libx264", "yuv420p", (48, 32)),
        ("libx264", "yuv422p", (48, 32)),
        ("libx264", "yuv420p10le", (48, 32)),
        ("mjpeg", "yuvj422p", (48, 32)),
        ("mjpeg", "yuvj420p", (47, 31)),
        ("rawvideo", "uyvy422", (48, 32)),
        ("png", "rgb24", (47, 31)),
        ("png", "gray", (47, 31)),
    ],
)
def test_all_eight_display_matrices(tmp_path, codec, layout, size):
    path = write_pictures(tmp_path / "clip.mov", [ramps(size, layout)], codec)
    stored = read_all(path)[0].color.rgb()
    for a, b, c, d in MATRICES:
        (frames,) = read_all(with_matrix(path, a, b, c, d))
        np.testing.assert_allclose(frames.color.rgb(), as_shown(stored, a, b, c, d), atol=10 if size[0] % 2 else 5)
        lens = frames.calibration.color
        assert (lens.width, lens.height) == (frames.color.width, frames.color.height)
        assert lens.mirrored == (a * d - b * c < 0)


def test_depth_follows_its_matrix_too(tmp_path):
    depth = np.arange(1000, 1000 + 32 * 48, dtype=np.uint16).reshape(32, 48)
    path = write_pictures(tmp_path / "depth.mov", [av.VideoFrame.from_ndarray(depth, "gray16be")], "png")
    (frames,) = read_all(with_matrix(path, 0, 1, 1, 0))
    np.testing.assert_array_equal(frames.depth.millimeters, depth.T)
    assert frames.calibration.depth.mirrored


@pytest.mark.parametrize(
    ("name", "size", "center"), [("mirror", (160, 90), (33, 100)), ("portrait-mirror", (90, 160), (59, 33))]
)
def test_a_mirroring_matrix_shows_as_ffmpeg_shows_it(name, size, center):
    path = CASES / "video-mirror-matrix" / f"{name}.mp4"
    frames = read_all(path)[0]
    assert (frames.color.width, frames.color.height) == size
    assert np.argwhere(frames.color.rgb()[..., 0] > 128).mean(axis=0) == pytest.approx(center, abs=1)
    assert frames.calibration.color.mirrored
    assert "mirror image" in notes_of(path)
    assert not read_all(path, mirrored=False)[0].calibration.color.mirrored


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    gray = np.zeros((48, 48), np.uint8)
    gray[8:40, 12:36] = 255
    picture = av.VideoFrame.from_ndarray(gray, "gray").reformat(format="yuv420p")
    path = write_pictures(tmp_path / "hdv.mp4", [picture], "libx264", sample_aspect_ratio=Fraction(4, 3))
    (frames,) = read_all(path)
    square = frames.color.rgb()[..., 1] > 128
    assert square.shape == (48, 64)
    assert square.any(axis=0).sum() == square.any(axis=1).sum() == 32
    assert frames.calibration.color.fx == frames.calibration.color.fy


def hdr_signal(light, transfer):
    """BT.2020 signals for BT.709 light, with white paper at 1, by BT.2100's and BT.2408's encoding formulas."""
    nits = light @ BT2020_FROM_BT709.T * 203
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == PLAIN:
        return (nits / 203) ** (1 / 2.4)
    scene = nits / 1000 * np.maximum(nits @ BT2020_LUMA / 1000, 1e-9)[..., None] ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def write_hdr(path, light, transfer, codec="libx264", is_full=False):
    signal = hdr_signal(light, transfer)
    luma = signal @ BT2020_LUMA
    blue, red = ((signal[::2, ::2, at] - luma[::2, ::2]) / span for at, span in ((2, 1.8814), (0, 1.4746)))
    black, white, reach = (0, 1023, 1023) if is_full else (64, 940, 896)
    picture = av.VideoFrame(*luma.shape[::-1], "yuv420p10le")
    codes = black + (white - black) * luma, 512 + reach * blue, 512 + reach * red
    for plane, values in zip(planes_of(picture), codes, strict=True):
        plane.view("<u2")[:, : values.shape[1]] = values.round()
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 2 if is_full else 1}
    for name, value in tags.items():
        setattr(picture, name, value)
    return write_pictures(path, [picture], codec, **tags)


def patches(light):
    return np.asarray(light, float)[None].repeat(16, axis=0).repeat(16, axis=1)


@pytest.mark.parametrize(("transfer", "is_full"), [(HLG, False), (PQ, False), (PQ, True), (PLAIN, False)])
def test_hdr_and_wide_gamut_give_the_colors_that_were_filmed(tmp_path, transfer, is_full):
    colors = np.array(
        [(0, 0, 0), (30, 30, 30), (118, 118, 118), (200, 200, 200), (200, 60, 50), (70, 150, 70), (194, 150, 130)]
    )
    path = write_hdr(tmp_path / "hdr.mp4", patches((colors / 255) ** 2.4), transfer, is_full=is_full)
    np.testing.assert_allclose(read_all(path)[0].color.rgb()[8, 8::16], colors, atol=5)
    assert {HLG: "HLG HDR", PQ: "PQ HDR", PLAIN: "BT.2020"}[transfer] in notes_of(path)


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_highlights_stay_apart_and_hdr_turns_too(tmp_path, transfer):
    path = write_hdr(tmp_path / "hdr.mp4", patches([[level] * 3 for level in (0.7, 1, 2, 4.9)]), transfer)
    levels = read_all(with_matrix(path, 0, 1, -1, 0))[0].color.rgb()[8::16, 8].astype(int)
    assert np.ptp(levels, axis=1).max() <= 1
    assert levels[1, 0] >= 230
    assert np.diff(levels[:, 0]).min() >= 4


def test_slow_motion_gets_the_times_of_its_capture():
    path = CASES / "slow-motion-video/slow.mp4"
    assert times_of(read_all(path)) == pytest.approx(np.arange(8) / 240, abs=1e-6)
    assert "captured at 240 fps" in notes_of(path)
    assert times_of(read_all(path, fps=30)) == pytest.approx(np.arange(8) / 30, abs=1e-6)


def write_timed(path, ticks, ticks_per_second, tags=None):
    pictures = [ramps((16, 16), "yuv420p") for _ in ticks]
    return write_pictures(path, pictures, "libx264", ticks, Fraction(1, ticks_per_second), tags)


@pytest.mark.parametrize(
    ("name", "stamped", "tag", "taken"),
    [
        ("slow.mp4", 30, "120.000000", 120),
        ("copied.mkv", 30, "240.000000", 240),
        ("real_time.mp4", 240, "240.000000", 240),
        ("ordinary.mp4", 30, "30.000000", 30),
        ("dim.mp4", 15, "30.000000", 15),
        ("lapse.mp4", 30, "2.000000", 2),
        ("garbled.mp4", 30, "nan", 30),
    ],
)
def test_the_capture_tag_counts_only_where_frames_were_stamped_anew(tmp_path, name, stamped, tag, taken):
    ticks = [0, 1, 2, 3, 5, 6, 7, 8, 9]
    path = write_timed(tmp_path / name, ticks, stamped, {"com.android.capture.fps": tag})
    assert times_of(read_all(path)) == pytest.approx(np.array(ticks) / taken, rel=0.012)


def test_an_iphones_slow_motion(tmp_path, caplog):
    apple = {"com.apple.quicktime.make": "Apple"}
    original = write_timed(tmp_path / "original.mov", range(30), 240, apple)
    assert times_of(read_all(original))[-1] == pytest.approx(29 / 240)
    assert not warnings_in(caplog)
    edited = write_timed(tmp_path / "edited.mov", [*range(12), *range(12, 108, 8)], 240, apple)
    with kinectviz.open(edited) as source:
        assert "--fps 240" in source[0].provenance.assumed["rate"]
    assert "--fps 240" in warnings_in(caplog)
    assert times_of(read_all(edited, fps=240)) == pytest.approx(np.arange(24) / 240)
