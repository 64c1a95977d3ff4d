"""ROS 1 and ROS 2 bags, and RealSense's."""

import io
import struct
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from PIL import Image

import kinectviz
from tests.formats.sample_files import assert_refused, notes_of, read_all, warnings_in
from tests.support import require_module

DEPTH = (1000 + 37 * np.arange(12 * 16).reshape(12, 16) % 900).astype(np.uint16)
DEPTH[:2, 3:9] = DEPTH[-1, -1] = 0
RGB = np.broadcast_to(np.array([200, 100, 50], np.uint8), (18, 32, 3))
START_NS = 1_700_000_000 * 10**9


@pytest.fixture(autouse=True)
def _rosbags():
    require_module("rosbags")


def png(pixels):
    Image.fromarray(pixels).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def rvl(pixels):
    runs = [list(run) for _, run in groupby([0, *pixels.ravel().tolist()], bool)]
    numbers, last, nibbles = [], 0, ""
    for zeros, readings in zip(runs[::2], [*runs[1::2], []], strict=False):
        numbers += [len(zeros) - (not numbers), len(readings)]
        for value in readings:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    for number in numbers:
        digits = [int(digit) for digit in f"{number:o}"[::-1]]
        nibbles += "".join(f"{digit + 8:x}" for digit in digits[:-1]) + str(digits[-1])
    words = np.frombuffer(bytes.fromhex(nibbles.ljust(-(-len(nibbles) // 8) * 8, "0")), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()


def raw(encoding, pixels, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    sizes = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1]}
    return "Image", {
        "encoding": encoding,
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "data": rows.ravel(),
        **sizes,
    }


def compressed(format, data):
    return "CompressedImage", {"format": format, "data": np.frombuffer(data, np.uint8)}


@cache
def typestore(is_ros1):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return store


def write_bag(path, images, tf=True, stamp=lambda number: START_NS + number * 40_000_000, count=3):
    """The frames are stored at one time, the second one first. The color camera is 5 cm to the right."""
    from rosbags import rosbag1, rosbag2

    is_ros1 = path.suffix == ".bag"
    store = typestore(is_ros1)

    def make(kind, *values, **fields):
        return next(each for name, each in store.types.items() if name.endswith(f"/msg/{kind}"))(*values, **fields)

    def head(frame, time_ns=0):
        return make("Header", *[0] * is_ros1, make("Time", *divmod(time_ns, 10**9)), frame)

    def info(frame, width, height, focal):
        k = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        lens = (
            np.array([0.1, 0.2, 0.01, 0.02, 0.3]),
            k.ravel(),
            np.eye(3).ravel(),
            np.c_[k * 1.0, np.zeros(3)].ravel(),
        )
        return make(
            "CameraInfo",
            head(frame),
            height,
            width,
            "plumb_bob",
            *lens,
            0,
            0,
            make("RegionOfInterest", 0, 0, 0, 0, False),
        )

    def link(child, *place):
        pose = make("Transform", make("Vector3", *place), make("Quaternion", -0.5, 0.5, -0.5, 0.5))
        return make("TransformStamped", head("link"), child, pose)

    messages = [
        ("/cam/depth/camera_info", info("depth", 16, 12, 20)),
        ("/cam/color/camera_info", info("color", 32, 18, 30)),
    ]
    messages += [
        ("/tf_static", make("TFMessage", [link("depth", 1.0, 0.0, 0.0), link("color", 1.0, -0.05, 0.0)]))
    ] * tf
    for number in (1, 0, *range(2, count)) if stamp(1) else range(count):
        for topic, (kind, fields) in images(number).items():
            messages.append((topic, make(kind, header=head(topic.split("/")[2], stamp(number)), **fields)))
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        connections = {}
        for place, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            data = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(message, message.__msgtype__)
            writer.write(connections[topic], 5 if stamp(1) else place * 20_000_000, data)
    return path


def both(number):
    return {
        "/cam/depth/image_raw": raw("16UC1", DEPTH + number),
        "/cam/color/image_raw": raw("bgr8", RGB[..., ::-1], 4),
    }


@pytest.mark.parametrize(
    ("name", "inner"), [("a.bag", ""), ("db", ""), ("db", "db.db3"), ("mcap", ""), ("mcap", "mcap.mcap")]
)
def test_every_container(tmp_path, caplog, name, inner):
    with kinectviz.open(write_bag(tmp_path / name, both) / inner) as source, ThreadPoolExecutor() as pool:
        sets = list(pool.map(source.__getitem__, (2, 0, 1)))
    for number, frames in zip((2, 0, 1), sets, strict=True):
        assert frames.time_ns == START_NS + number * 40_000_000
        np.testing.assert_array_equal(frames.depth.millimeters, DEPTH + number)
        np.testing.assert_array_equal(frames.color.rgb(), RGB)
    depth, color = frames.calibration.depth, frames.calibration.color
    assert (depth.fx, depth.cx, color.fx, depth.radial[:3], depth.tangential) == (
        20,
        8,
        30,
        (0.1, 0.2, 0.3),
        (0.01, 0.02),
    )
    assert frames.calibration.project_to_color((-0.05, 0, 1)) == pytest.approx((16, 9), abs=1e-4)
    assert not warnings_in(caplog)


_INVERSE = np.where(DEPTH, np.rint(50_000 / (DEPTH.clip(1) / 1000) - 3000), 0).astype(np.uint16)
ENCODINGS = {
    "big-endian": raw("mono16", DEPTH.astype(">u2"), 6),
    "meters": raw("32FC1", np.where(DEPTH, DEPTH / 1000, np.nan).astype(np.float32)),
    "png": compressed("16UC1; png compressed ", png(DEPTH)),
    "depth png": compressed("16UC1; compressedDepth", bytes(12) + png(DEPTH)),
    "inverse": compressed("32FC1; compressedDepth png", struct.pack("<iff", 0, 50_000, -3000) + png(_INVERSE)),
    "rvl": compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(DEPTH)),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_of_depth(tmp_path, name):
    frames = read_all(write_bag(tmp_path / "a.bag", lambda _: {"/cam/depth/image_rect": ENCODINGS[name]}))[0]
    np.testing.assert_array_equal(frames.depth.millimeters, DEPTH)
    assert not any(frames.calibration.depth.radial)


def test_topics_are_announced_and_can_be_chosen(tmp_path):
    others = {"/rear/depth/image_raw": raw("16UC1", DEPTH * 2), "/cam/infra1/image_raw": raw("mono16", DEPTH)}
    path = write_bag(tmp_path / "a.bag", lambda number: both(number) | others)
    assert "Left out the images of /rear/depth/image_raw" in notes_of(path)
    np.testing.assert_array_equal(read_all(path)[0].infrared, DEPTH)
    frames = read_all(path, topics="depth=/rear/depth/image_raw,color=none")[0]
    assert (frames.depth.millimeters.max(), frames.color) == (2 * DEPTH.max(), None)
    assert_refused(path, "Did you mean '/rear/depth/image_raw'", topics="depth=/rear/depth/image")


def test_a_bag_without_stamps_or_tf(tmp_path, caplog):
    sets = read_all(write_bag(tmp_path / "a.bag", both, tf=False, stamp=lambda number: 0))
    assert [frames.time for frames in sets] == [0.04, 0.08, 0.12]
    assert "no tf" in warnings_in(caplog)


def test_a_damaged_first_image_is_skipped(tmp_path, caplog):
    def images(number):
        return {"/cam/depth/image": compressed("16UC1; compressedDepth", bytes(12) + png(DEPTH) * bool(number))}

    assert len(read_all(write_bag(tmp_path / "a.bag", images))) == 2
    assert "depth frame 0" in warnings_in(caplog)


def test_bags_that_cannot_be_read(tmp_path):
    assert_refused(write_bag(tmp_path / "a.bag", lambda _: {}), "valid bag", "no depth")
    (tmp_path / "b.bag").write_bytes((tmp_path / "a.bag").read_bytes()[:4300])
    assert_refused(tmp_path / "b.bag", "before its first whole message")


@pytest.mark.parametrize("name", ["raw", "compressed", "compressedDepth"])
def test_spots_depth(data, name):
    depth = read_all(data / f"ros1-spot-depth/{name}.bag")[0].depth.millimeters
    assert (depth.shape, round(100 * (depth > 0).mean(), 1), np.median(depth[depth > 0])) == (
        (240, 424),
        64.3,
        1438,
    )


def test_realsenses_bag(data):
    first, second = read_all(data / "realsense-bag/single_depth_color_640x480.bag")
    depth, calibration = second.depth.millimeters, first.calibration
    assert (round(100 * (depth > 0).mean(), 1), np.median(depth[depth > 0])) == (93.3, 1478)
    assert (second.time - first.time, first.color.width) == pytest.approx((0.168, 640), abs=0.001)
    assert (calibration.depth.fx, calibration.depth.cx, calibration.color.fy) == pytest.approx(
        (390.431, 331.388, 613.419), abs=0.001
    )
    assert calibration.color_from_depth[:3, 3] == pytest.approx((-0.014311, -0.000602, 0.000611), abs=1e-6)


def test_realsenses_db3(data):
    sets = read_all(data / "realsense-db3-generated/flat.db3")
    assert [frames.depth.millimeters.max() for frames in sets] == np.rint(np.arange(4001, 4011) / 4).tolist()
    assert sets[0].calibration.color_from_depth[:3, 3] == pytest.approx((-0.015, 0, 0))


def test_orbbecs_bag_is_sent_to_its_driver(data):
    assert_refused(data / "orbbec-bag-derived/desk.bag", "orbbec:")
