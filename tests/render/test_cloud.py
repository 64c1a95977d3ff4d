from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, Renderer
from kinectviz.model.frames import Stream
from kinectviz.render.colormaps import PERSON_COLORS
from tests.render.scenes import BARE, SIZE, center_of, difference, drawn, lit, lone_hand, pixel_of, room


def gpu_points(frames, **settings):
    """The positions and colors that the GPU made. Alpha is 255 for a color that is the point's own."""
    with Renderer(size=SIZE, **settings) as renderer:
        renderer._gpu.info = replace(renderer._gpu.info, is_software=True)  # a GPU is sent fewer rows of color
        renderer.draw(frames)
        positions, colors = renderer._compositor._points.canvas.textures
        shape = (*positions.size[::-1], 4)
        return [np.frombuffer(t.read(), kind).reshape(shape) for t, kind in ((positions, "f4"), (colors, "u1"))]


def block(box=(200, 40, 240, 70), near=2000, behind=0):
    depth = np.full(SIZE[::-1], behind)
    depth[box[1] : box[3], box[0] : box[2]] = near
    return depth


def with_corrections(frames):
    rows, columns = np.indices(frames.depth.millimeters.shape)
    waves = np.dstack([np.sin(columns / 40), np.cos(rows / 30), np.sin(rows / 50), np.cos(columns / 60)]).astype(
        "f4"
    )
    calibration = replace(frames.calibration, depth_correction=waves[..., :2] * 2, color_correction=waves * 6)
    return replace(frames, calibration=calibration)


def assert_gpu_agrees_with_numpy(frames):
    positions, colors = gpu_points(frames)
    valid = frames.depth.millimeters > 0
    assert np.abs(positions[..., :3] - frames.points())[valid].max() < 1e-4
    assert not positions[~valid].any()
    is_seen, is_own = ~np.isnan(frames.color_pixels()[..., 0]), colors[..., 3] == 255
    assert (is_seen == is_own)[valid].mean() > 0.985
    assert (difference(colors[..., :3], frames.point_colors())[is_seen & is_own] <= 1).mean() > 0.998


@pytest.mark.parametrize("prepare", [lambda frames: frames, with_corrections])
def test_the_gpus_points_and_colors_are_the_numpy_apis_in_the_demos_room(demo_frames, prepare):
    assert 0.02 < np.isnan(demo_frames.color_pixels()[demo_frames.depth.millimeters > 0]).mean() < 0.3
    assert_gpu_agrees_with_numpy(prepare(demo_frames))


@pytest.mark.parametrize(
    "name",
    ["tum-fr1-rpy", "azure-open3d", "kinect2-chessboard", "kinect2-registered-qhd", "azure-mkv/recording.mkv"],
)
def test_real_data_shows_as_a_colored_cloud_the_same_way_round_as_its_images(data, name, gpu_path):
    with kinectviz.open(data / name) as source:
        frames = source[0]
    assert_gpu_agrees_with_numpy(frames)
    picture = drawn(frames, size=frames.depth.size, gpu_path=gpu_path, **BARE)
    # Near the middle, where lens distortion moves little.
    middle = tuple(slice(side * 2 // 5, side * 3 // 5) for side in picture.shape[:2])
    valid = frames.depth.millimeters[middle] > 0
    assert np.median(difference(picture[middle], frames.point_colors()[middle])[valid]) <= 6
    assert lit(picture).mean() > 0.5


@pytest.mark.parametrize("mirrored", [True, False])
def test_from_the_sensor_the_cloud_lies_where_the_depth_image_does(gpu_path, mirrored):
    frames = FrameSet.from_arrays(block(), intrinsics=(240, 240, 150, 130), mirrored=mirrored)
    assert (lit(drawn(frames, gpu_path=gpu_path, **BARE)) == (block() > 0)).all()


def test_from_the_side_and_the_top_points_land_where_geometry_says(gpu_path):
    frames, (x, y, z) = room(block((198, 58, 202, 62), 3000)), (0.5, 0.75, 3.0)
    for pose, in_eye in (((90, 0, 4, 0, 0, 2), (2 - z, y, 4 + x)), ((0, 90, 4, 0, 0, 2), (x, z - 2, 4 - y))):
        picture = drawn(frames, camera=pose, gpu_path=gpu_path, **BARE)
        assert center_of(lit(picture)) == pytest.approx(pixel_of(in_eye), abs=1)


def test_near_points_hide_far_ones(gpu_path):
    depth = block((140, 100, 180, 140), 2000, behind=4000)
    color = np.where(depth[..., None] == 2000, (255, 0, 0), (0, 0, 255))
    picture = drawn(room(depth, color), camera=(20, 0, 2, 0, 0, 2), gpu_path=gpu_path, **BARE)
    assert (picture[108:132, 148:172] == (255, 0, 0)).all()


@pytest.mark.parametrize("camera", ["sensor", (35, 20, 3, 0, 1, 3)])
def test_both_paths_draw_the_same_picture(demo_frames, has_compute, camera):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    compute, raster = (
        drawn(demo_frames, size=(960, 540), camera=camera, gpu_path=path) for path in ("compute", "raster")
    )
    assert lit(compute).mean() > 0.4
    assert (difference(compute, raster) > 24).mean() < 0.02


@pytest.mark.parametrize("view", ["cloud", "depth", "color", "infrared"])
def test_mirror_flips_every_layer_together(demo_frames, view):
    plain, mirrored = (
        drawn(demo_frames, size=(640, 424), view=view, mirror=m, legend=False, avatar=True) for m in (False, True)
    )
    assert (difference(plain, mirrored[:, ::-1]) > 16).mean() < 0.01
    assert (difference(plain, mirrored) > 16).mean() > 0.1


def test_lighting_shades_a_slope_and_leaves_no_dark_fringe_at_an_edge():
    depth = block(behind=3000)
    depth[160:] = 3000 - 40 * np.arange(80)[:, None] // 2
    picture = drawn(room(depth, np.full((240, 320, 3), 200)), grid=False)[..., 0]
    assert (picture[:150] == 200).all()
    assert picture[200:230, 10:-10].max() < 190


@pytest.mark.parametrize("has_index", [True, False])
def test_people_are_told_from_the_room_with_or_without_a_body_index(has_index):
    depth = block((150, 120, 190, 170), behind=4000)
    index = np.where(depth == 2000, 0, 255) if has_index else None
    frames = room(depth, body_index=index, bodies=[lone_hand((0.2, 0, 2))])
    picture = drawn(frames, coloring="person", **BARE)
    assert picture[140, 170] == pytest.approx(np.multiply(PERSON_COLORS[0], 255), abs=1)
    assert np.ptp(picture[20, 20]) < 15
    assert (lit(drawn(frames, people_only=True, **BARE)) == (depth == 2000)).all()


def test_the_floor_levels_the_scene_and_carries_the_grid():
    tilt = np.radians(15)
    normal = np.array([0, np.cos(tilt), -np.sin(tilt)])
    rays = np.dstack([room().calibration.rays, np.ones(SIZE[::-1])])
    reach = -1.2 / np.minimum(rays @ normal, -1e-6)
    frames = room(np.where(reach < 6, np.rint(reach * 1000), 0).astype(int), floor=(*normal, 1.2))
    rows = np.flatnonzero(lit(drawn(frames, camera=(90, 0, 8, 0, 0, 3), point_size=1, **BARE)).any(axis=1))
    assert set(rows) <= {119, 120}
    from_above = drawn(frames, camera=(0, 90, 4, 0, 0, 2), cloud=False)[..., 2]
    lines = np.flatnonzero(from_above[105] > 20)
    assert set(lines) == {column for middle in range(10, 320, 30) for column in (middle - 1, middle)}
    assert not drawn(room(), cloud=False).any()


def test_a_sensor_placed_by_hand_moves_the_cloud_in_the_room():
    frames = room(block((158, 118, 162, 122)))
    picture = drawn(frames, sensor_pose=(1, 2, 0, 90, 0, 0), camera=(0, 0, 5, 2, 1, 0), point_size=1, **BARE)
    assert center_of(lit(picture)) == pytest.approx(pixel_of((1, 1, 5)), abs=1)


def test_the_mesh_closes_a_surface_but_does_not_bridge_an_edge():
    frames = room(block((100, 80, 220, 160), behind=4000))
    closeup = {"camera": (0, 0, 0.3, 0, 0, 2), "point_size": 1, **BARE}
    assert lit(drawn(frames, mesh=True, **closeup)).all()
    assert lit(drawn(frames, **closeup)).mean() < 0.3
    assert not lit(drawn(frames, mesh=True, camera=(0, 90, 6, 0, 0, 3), **BARE))[100:140].any()


def test_auto_orbit_follows_the_takes_clock():
    with Renderer(size=SIZE, orbit=30, camera=(0, 0, 3, 0, 0, 3), **BARE) as renderer:
        for step in range(11):
            renderer.draw(room(block()), time=step / 10)
        assert (lit(renderer.read()) != lit(drawn(room(block()), camera=(30, 0, 3, 0, 0, 3), **BARE))).sum() < 10


def test_a_depth_image_of_more_points_than_a_key_can_number_is_thinned(gpu_path):
    frames = FrameSet.from_arrays(np.full((1536, 2048), 1500))
    assert lit(drawn(frames, gpu_path=gpu_path, **BARE)).mean() > 0.99


def test_a_set_that_lacks_its_color_is_drawn_in_the_neutral_shade(demo_frames):
    frames = replace(demo_frames, parts={Stream.DEPTH: demo_frames.depth})
    assert set(np.unique(drawn(frames, coloring="color", **BARE))) == {0, 128}
