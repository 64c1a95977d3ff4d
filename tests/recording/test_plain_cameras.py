"""Depth laid over color, and the exports for programs that know only plain cameras."""

import io
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from PIL import Image

import kinectviz
from kinectviz import Body, FrameSet, KinectVizError
from kinectviz.formats.ply import write_ply
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import ColorFrame, Stream
from kinectviz.model.lens import Lens
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.poses import matrix_of, moved
from kinectviz.model.provenance import Marker, Provenance
from kinectviz.model.rotations import rotations_of
from tests.recording.takes import cli, make_set, read_all, write_take
from tests.recording.test_format_2 import SENSORS, write_rig
from tests.support import require_module

BOX_Z, WALL_Z, BOX_SIDES = 1.0, 3.0, ((0.1, 0.4), (-0.1, 0.2))
POSE = matrix_of((0.08, -0.01, 0.02, 2, -3, 1))
JOINTS = np.random.default_rng(0).normal((0, 0, 2), 0.3, (25, 3))
NOTES = Provenance(
    metadata={"trial": "3"}, markers=(Marker(5.01, "go", 9.0), Marker(8.0, "out")), bodies_from="model"
)


def traced(lens, camera_from_own):
    """A box before a wall, exactly: each pixel's depth along this camera's axis, and whether it is on the box."""
    rays = lens.unproject(np.arange(lens.width)[None, :] + 0.0, np.arange(lens.height)[:, None] + 0.0)
    along, origin = np.dstack([rays, np.ones(rays.shape[:2])]) @ camera_from_own[:3, :3].T, camera_from_own[:3, 3]
    to_box, to_wall = ((z - origin[2]) / along[..., 2] for z in (BOX_Z, WALL_Z))
    low, high = np.transpose(BOX_SIDES)
    spots = (origin + along * to_box[..., None])[..., :2]
    on_box = ((spots > low) & (spots < high)).all(axis=-1)
    return np.where(on_box, to_box, to_wall), on_box


def scene(mirrored=True, time=5.0):
    """The box is red, and the wall is blue."""
    depth_lens = Lens(128, 106, 91, 92, 60, 55, mirrored, (0.2, -0.1, 0.02, 0.05), (0.01, -0.02))
    color_lens = Lens(320, 180, 260, 262, 150, 95, mirrored, (0.1, -0.05), (-0.01, 0.015))
    meters, near = traced(depth_lens, np.eye(4))
    color = np.where(traced(color_lens, np.linalg.inv(POSE))[1][..., None], (250, 0, 0), (0, 0, 250))
    frames = FrameSet.from_arrays(
        np.rint(1000 * meters).astype(np.uint16),
        color.astype(np.uint8),
        bodies=[Body(2**63 + 1, JOINTS, tracking=[2] * 5 + [0] + [1] * 19)],
        body_index=np.where(near, 0, 255),
        infrared=np.where(near, 60000, 300),
        floor=(0, 0.98, -0.2, 1.1),
        calibration=Calibration(depth_lens, color_lens, POSE),
        time=time,
    )
    return replace(frames, provenance=NOTES)


def assert_is_the_scene(points, rgb=None):
    """(N, 3) in the depth camera's space."""
    on_box = points[:, 2] < 2
    assert np.abs(points[:, 2] - np.where(on_box, BOX_Z, WALL_Z)).max() < 0.005
    edges = np.column_stack([points[on_box, :2].min(axis=0), points[on_box, :2].max(axis=0)])
    assert edges == pytest.approx(np.array(BOX_SIDES), abs=0.015)
    if rgb is not None:
        is_red = rgb[:, 0] > rgb[:, 2]
        assert is_red[on_box].mean() > 0.95
        assert is_red[~on_box].mean() < 0.01


def pinhole_points(depth, fx, fy, cx, cy):
    """As Open3D and ROS have them: X right, Y down."""
    rows, columns = np.nonzero(depth)
    return (
        np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))]) * depth[depth > 0, None] / 1000
    )


@pytest.mark.parametrize("mirrored", [True, False])
def test_depth_in_color_is_what_the_color_camera_would_measure(mirrored):
    frames = scene(mirrored)
    truth, on_box = traced(frames.calibration.color, np.linalg.inv(POSE))
    depth = frames.depth_in_color()
    assert (depth.shape, depth.dtype) == ((180, 320), np.uint16)
    assert (np.abs(depth / 1000 - truth)[depth > 0] < 0.004).mean() > 0.99
    inner = on_box & np.roll(on_box, (3, 3), (0, 1)) & np.roll(on_box, (-3, -3), (0, 1))
    assert np.abs(depth / 1000 - truth)[inner].max() < 0.004  # no crack, and the wall does not show through
    assert not ((depth > 1100) & (depth < 2800)).any()
    shadow = np.median((depth[on_box.any(axis=1), 10:-10] == 0).sum(axis=1))
    assert shadow == pytest.approx(260 * 0.08 * (1 / BOX_Z - 1 / WALL_Z), abs=3)


def test_a_rough_surface_has_no_cracks():
    frames = scene()
    rough = np.random.default_rng(0).integers(590, 610, (106, 128))
    depth = FrameSet.from_arrays(rough, calibration=frames.calibration).depth_in_color()
    assert depth[30:-30, 80:-80].all()


def test_registered_depth_stays_as_it_is_at_any_color_size():
    depth = make_set(0).depth.millimeters
    for scale in (1, 3):
        frames = FrameSet.from_arrays(depth, np.zeros((24 * scale, 32 * scale, 3), np.uint8))
        assert np.array_equal(frames.depth_in_color(), depth.repeat(scale, 0).repeat(scale, 1))
    assert (
        not FrameSet.from_arrays(np.zeros((106, 128), int), calibration=scene().calibration).depth_in_color().any()
    )
    with pytest.raises(KinectVizError, match="no depth"):
        FrameSet.from_arrays(color=np.zeros((4, 4, 3), np.uint8)).depth_in_color()


def test_real_depth_lands_where_its_points_project(data):
    with kinectviz.open(data / "azure-mkv" / "recording.mkv") as source:
        frames = next(each for each in source if each.color)
    pixels = frames.color_pixels()
    seen = ~np.isnan(pixels[..., 0])
    columns, rows = np.rint(pixels[seen]).astype(int).T
    misses = (
        frames.depth_in_color()[rows, columns] / 1000
        - moved(frames.points()[seen], frames.calibration.color_from_depth)[:, 2]
    )
    assert np.median(np.abs(misses)) < 0.001
    assert np.quantile(misses, 0.999) < 0.002  # only something nearer may hide a point


@pytest.fixture(scope="module", params=[True, False], ids=["mirrored", "plain"])
def take(request, tmp_path_factory):
    sets = [scene(request.param, 5 + number / 30) for number in range(2)]
    return write_take(tmp_path_factory.mktemp("scene") / "scene.mcap", sets)


def test_a_registered_folder_is_right_by_its_pinhole_alone(take, tmp_path, caplog):
    assert cli("export", take, "-o", tmp_path / "out", "--register") == 0
    assert "cm off" not in caplog.text
    depth, rgb, index = (
        np.array(Image.open(next((tmp_path / "out" / name).glob("000001.*"))))
        for name in ("depth", "color", "body_index")
    )
    intrinsic = json.loads((tmp_path / "out/intrinsic.json").read_text())
    fx, _, _, _, fy, _, cx, cy, _ = intrinsic["intrinsic_matrix"]
    assert depth.shape == rgb.shape[:2] == (intrinsic["height"], intrinsic["width"])
    assert_is_the_scene(
        moved(pinhole_points(depth, fx, fy, cx, cy) * (-1, -1, 1), np.linalg.inv(POSE)), rgb[depth > 0]
    )
    assert np.array_equal(index == 0, (depth > 0) & (depth < 2000))
    again = read_all(tmp_path / "out")[0]
    assert again.bodies[0].positions == pytest.approx(moved(JOINTS, POSE), abs=1e-5)


def test_a_plain_folder_tells_how_far_off_its_pinhole_is_and_keeps_the_notes(take, tmp_path, caplog):
    assert cli("export", take, "-o", tmp_path / "out") == 0
    assert "cm off. --register" in caplog.text
    kept = read_all(tmp_path / "out")[0].provenance
    assert (kept.metadata, kept.bodies_from, [each.label for each in kept.markers]) == (
        NOTES.metadata,
        "model",
        ["go"],
    )


def test_registering_without_color_only_straightens_depth(take, tmp_path, capsys):
    assert cli("export", take, "-o", tmp_path / "out", "--register", "--streams", "depth") == 0
    frames = read_all(tmp_path / "out")[0]
    assert not any(frames.calibration.depth.radial)
    assert_is_the_scene(frames.points()[frames.depth.millimeters > 0])
    assert cli("export", take, "-o", tmp_path / "none", "--register", "--streams", "color") == 1
    assert "no depth to register" in capsys.readouterr().err


def test_registered_folders_pair_by_order_where_color_is_missing(tmp_path, caplog):
    path = write_take(tmp_path / "a.mcap", [make_set(0), make_set(1, 1, color=None), make_set(2, 2)])
    assert cli("export", path, "-o", tmp_path / "out", "--register") == 0
    for name in ("depth", "color"):
        assert sorted(each.stem for each in (tmp_path / "out" / name).iterdir()) == ["000000", "000001"]
    assert "1 frames lack" in caplog.text


def ros_export(source, folder, *flags):
    """By topic, as a decoder that is not the writer's library reads them."""
    require_module("rosbags")
    assert cli("export", source, "-o", folder / "ros.mcap", "--ros", *flags) == 0
    topics = {}
    with (folder / "ros.mcap").open("rb") as file:
        for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages():
            assert each.schema.name.split("/")[0] in ("sensor_msgs", "std_msgs", "tf2_msgs", "visualization_msgs")
            topics.setdefault(each.channel.topic, []).append(each.decoded_message)
    return topics


def placed(topics, frame):
    """A frame's pose in its parent, as 4x4."""
    (each,) = (each.transform for each in topics["/tf_static"][-1].transforms if each.child_frame_id == frame)
    matrix = np.eye(4)
    matrix[:3, :3] = rotations_of([getattr(each.rotation, axis) for axis in "xyzw"])
    matrix[:3, 3] = [getattr(each.translation, axis) for axis in "xyz"]
    return matrix


def pixels_of(optical, info):
    """OpenCV's projection."""
    k1, k2, p1, p2, k3, k4, k5, k6 = [*info.d, 0, 0, 0][:8]
    x, y = (optical[:, :2] / optical[:, 2:]).T
    r2 = x * x + y * y
    scale = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
    x, y = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * scale + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.column_stack([info.k[0] * x + info.k[2], info.k[4] * y + info.k[5]])


def depth_of(message):
    assert (message.encoding, message.step) == ("16UC1", 2 * message.width)
    return np.frombuffer(message.data, "<u2").reshape(message.height, message.width)


def test_ros_images_info_and_transforms_agree_with_our_points(take, tmp_path):
    topics, frames = ros_export(take, tmp_path), read_all(take)[0]
    in_link = frames.points().reshape(-1, 3)[:, [2, 0, 1]]
    seen = {}
    for camera in ("depth", "color"):
        info = topics[f"/camera/{camera}/camera_info"][0]
        assert (info.header.stamp.sec, info.header.stamp.nanosec) == (5, 0)
        seen[camera] = pixels_of(moved(in_link, np.linalg.inv(placed(topics, info.header.frame_id))), info)
    assert np.abs(seen["depth"] - np.rint(seen["depth"])).max() < 0.02
    columns, rows = np.rint(seen["depth"]).astype(int).T
    assert np.array_equal(
        depth_of(topics["/camera/depth/image_raw"][0])[rows, columns], frames.depth.millimeters.ravel()
    )
    rgb, infrared = (
        np.array(Image.open(io.BytesIO(topics[f"/camera/{name}/image_raw/compressed"][0].data)))
        for name in ("color", "infrared")
    )
    assert np.array_equal(infrared[rows, columns], frames.infrared.ravel())
    columns, rows = np.rint(seen["color"][in_link[:, 0] < 2]).astype(int).T
    assert (rgb[rows, columns, 0] > 128).mean() > 0.95


def test_registered_ros_depth_needs_no_distortion(take, tmp_path):
    topics = ros_export(take, tmp_path, "--register")
    info, depth = topics["/camera/depth/camera_info"][0], depth_of(topics["/camera/depth/image_raw"][0])
    assert not any(info.d)
    in_link = moved(pinhole_points(depth, *np.array(info.k)[[0, 4, 2, 5]]), placed(topics, info.header.frame_id))
    rgb = np.array(Image.open(io.BytesIO(topics["/camera/color/image_raw/compressed"][0].data)))
    assert_is_the_scene(in_link[:, [1, 2, 0]], rgb[depth > 0])


def test_ros_skeletons_stand_on_the_floor_and_notes_come_along(take, tmp_path):
    topics, floor = ros_export(take, tmp_path, "--space", "floor"), scene().floor
    clear, joints, bones = topics["/bodies/markers"][0].markers
    assert (clear.action, joints.type, bones.type, len(bones.points)) == (3, 7, 5, 2 * 23)
    points, known = np.array([(each.x, each.y, each.z) for each in joints.points]), np.delete(JOINTS, 5, axis=0)
    assert points == pytest.approx(known[:, [2, 0, 1]], abs=1e-6)
    assert moved(points, placed(topics, joints.header.frame_id))[:, 2] == pytest.approx(
        known @ floor[:3] + floor[3], abs=1e-5
    )
    cloud = topics["/bodies/points"][0]
    assert np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 4)[:24, :3] == pytest.approx(points)
    assert json.loads(topics["/take/about"][0].data)["metadata"] == NOTES.metadata
    assert [json.loads(each.data)["label"] for each in topics["/take/markers"]] == ["go"]


def test_a_rig_goes_to_ros_with_every_sensor_in_its_place(tmp_path):
    sent = write_rig(tmp_path / "rig.mcap", SENSORS)
    topics = ros_export(tmp_path / "rig.mcap", tmp_path)
    for name, pose in SENSORS.items():
        images = topics[f"/{name.replace('-', '_')}/depth/image_raw"]
        assert [np.sort(depth_of(each), None).tolist() for each in images] == [
            np.sort(each.depth.millimeters, None).tolist() for each in sent[name]
        ]
        ahead = moved(np.array([[0.0, 0, 1]]), placed(topics, images[0].header.frame_id))
        assert ahead[0, [1, 2, 0]] == pytest.approx(moved(np.array([0.0, 0, 1]), matrix_of(pose)))


def test_times_that_ros_cannot_hold_are_moved_and_nobody_is_no_error(tmp_path):
    path = write_take(tmp_path / "a.mcap", [FrameSet.from_arrays(bodies=[], time=time) for time in (-7, -6.5)])
    stamps = [each.header.stamp for each in ros_export(path, tmp_path)["/bodies/points"]]
    assert [(each.sec, each.nanosec) for each in stamps] == [(1, 0), (1, 500_000_000)]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.mcap", "ros.mcap"]


def test_a_cloud_is_written_in_little_more_memory_than_its_file(tmp_path):
    whole = scene().calibration
    correction = np.random.default_rng(0).normal(0, 0.01, (600, 800, 4)).astype(np.float32)
    calibration = Calibration(whole.depth.resized(800, 600), whole.color, POSE, correction[..., :2], correction)
    depth = np.random.default_rng(0).integers(0, 50, (600, 800)) * 100
    frames, i420 = FrameSet.from_arrays(depth, calibration=calibration), PIXEL_FORMATS["i420"]
    noise = np.random.default_rng(0).integers(0, 256, i420.frame_bytes(1920, 1080), np.uint8)
    color = ColorFrame(0, 0, 1920, 1080, i420, i420.split(noise, 1920, 1080), "bt709", "limited")
    frames = replace(frames, parts={**frames.parts, Stream.COLOR: color})
    tracemalloc.start()
    try:
        count = write_ply(tmp_path / "a.ply", frames)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * (tmp_path / "a.ply").stat().st_size  # half of which is the rays, which are kept
    vertices = np.frombuffer((tmp_path / "a.ply").read_bytes()[-15 * count :], [("at", "<f4", 3), ("rgb", "u1", 3)])
    assert np.allclose(vertices["at"], frames.points()[depth > 0], atol=1e-6)
    assert (vertices["rgb"] == frames.point_colors()[depth > 0]).mean() > 0.999
