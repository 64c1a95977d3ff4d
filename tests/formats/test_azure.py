import json
from fractions import Fraction

import av
import numpy as np
import pytest

import kinectviz
from tests.formats.sample_files import assert_refused, number_in, numbered_picture, read_all

RAMP = np.arange(288 * 320, dtype=np.uint16).reshape(288, 320) % 3000


def _camera(place, translation):
    parameters = [0.5, 0.52, 0.49, 0.48, 0.1, 0, 0, 0.2, 0, 0, 0, 0, 0.002, 0.001]
    pose = {"Rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1], "Translation": translation}
    return {
        "Location": f"CALIBRATION_CameraLocation{place}",
        "Intrinsics": {"ModelParameters": parameters},
        "Rt": pose,
    }


CALIBRATION = {"CalibrationInformation": {"Cameras": [_camera("PV0", [-0.03, 0.002, 0]), _camera("D0", [0, 0, 0])]}}


def _element(name, *content):
    body = b"".join(each if isinstance(each, bytes) else each.to_bytes(4) for each in content)
    return bytes.fromhex(name) + (1 << 56 | len(body)).to_bytes(8) + body


def _track(number, title, code, size):
    bitmap = np.array([40, *size, 1 | 16 << 16, int.from_bytes(code, "little"), 0, 0, 0, 0, 0], "<u4").tobytes()
    video = _element("E0", _element("B0", size[0]), _element("BA", size[1]))
    kind = _element("83", 1) + _element("86", b"V_MS/VFW/FOURCC") + _element("63A2", bitmap)
    return _element("AE", _element("D7", number), _element("536E", title), kind, video)


def _color(code, number):
    picture = av.VideoFrame.from_ndarray(numbered_picture(number, (128, 72)), "rgb24")
    if code != b"MJPG":
        return picture.to_ndarray(format={b"NV12": "nv12", b"YUY2": "yuyv422"}[code]).tobytes()
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 128, 72, "yuvj422p", Fraction(1, 30)
    return bytes(encoder.encode(picture)[0])


def azure_bytes(count=5, color=b"MJPG", depth=b"b16g", calibration=CALIBRATION, delay_ns=0):
    """A take as the sensor's recorder lays it out, with color that starts one capture late."""
    tracks = _track(1, b"COLOR", color, (128, 72)) + _track(2, b"DEPTH", depth, (320, 288))
    attached = [_element("466E", b"calibration.json"), _element("4660", b"application/octet-stream")]
    parts = [
        _element("1549A966", _element("2AD7B1", 1000)),
        _element("1654AE6B", tracks),
        _element("1941A469", _element("61A7", *attached, _element("465C", json.dumps(calibration).encode()))),
    ]
    tag = _element("67C8", _element("45A3", b"K4A_DEPTH_DELAY_NS"), _element("4487", b"%d" % delay_ns))
    parts.append(_element("1254C367", _element("7373", _element("63C0"), tag)))
    for number in range(count):
        words = (RAMP + number).astype(">u2" if depth == b"b16g" else "<u2").tobytes()
        blocks = [_element("A0", _element("A1", b"\x82\0\x64\0", words))]
        blocks += [_element("A3", b"\x81\0\0\x80", _color(color, number))] * (number > 0)
        parts.append(_element("1F43B675", _element("E7", number * 200_000), *blocks))
    return _element("1A45DFA3", _element("4282", b"matroska")) + _element("18538067", *parts)


@pytest.fixture
def take(tmp_path):
    def write(data):
        (tmp_path / "take.mkv").write_bytes(data)
        return tmp_path / "take.mkv"

    return write


@pytest.mark.parametrize(("color", "depth"), [(b"MJPG", b"b16g"), (b"NV12", b"b16g"), (b"YUY2", b"YUY2")])
def test_tracks_are_paired_by_time(take, color, depth):
    with kinectviz.open(take(azure_bytes(color=color, depth=depth))) as source:
        assert len(source) == 5
        assert source[0].color is None
        for number in (3, 1, 4):
            assert source[number].time_ns == number * 200_000_000 + 100_000
            assert number_in(source[number].color) == number
            np.testing.assert_array_equal(source[number].depth.millimeters, RAMP + number)


@pytest.mark.parametrize(
    ("delay_ns", "colors"), [(160_000, [None, 1, 2]), (200_000_000, [None, None, 1]), (-200_000_000, [1, 2, None])]
)
def test_depths_delay_counts_in_pairing(take, delay_ns, colors):
    sets = read_all(take(azure_bytes(3, delay_ns=delay_ns)))
    assert [frames.color and number_in(frames.color) for frames in sets] == colors


def test_calibration_follows_the_mode(take):
    calibration = read_all(take(azure_bytes()))[1].calibration
    depth, color = calibration.depth, calibration.color
    assert (depth.fx, depth.fy, depth.cx, depth.cy) == pytest.approx((250.88, 245.76, 159.5, 175.74))
    assert (color.fx, color.fy, color.cx, color.cy) == pytest.approx((62.72, 46.08, 63.5, 37.42))
    assert (depth.radial, depth.tangential) == ((0.1, 0, 0, 0.2, 0, 0), (0.001, 0.002))
    assert calibration.color_from_depth[:3, 3] == pytest.approx((0.03, -0.002, 0))


@pytest.mark.parametrize("calibration", [{}, {"CalibrationInformation": {"Cameras": []}}])
def test_a_damaged_calibration_gives_way_to_typical_values(take, caplog, calibration):
    assert read_all(take(azure_bytes(calibration=calibration)))[0].calibration.depth.fx == 252
    assert "calibration.json is damaged" in caplog.text


def test_a_take_cut_short_or_holed_keeps_its_whole_frames(take, caplog):
    data = bytearray(azure_bytes(8)[:-50_000])
    third = [at for at in range(len(data)) if data.startswith(bytes.fromhex("1F43B675"), at)][2]
    data[third : third + 100] = bytes(100)
    assert [frames.depth.millimeters[0, 0] for frames in read_all(take(data))] == [0, 1, 3, 4, 5, 6]
    assert "cut short or damaged" in caplog.text


def test_depth_that_was_compressed_is_refused(take):
    assert_refused(take(azure_bytes(depth=b"MJPG")), "depth track", "original")
