"""What the color camera cannot see never gets the color of what hides it, by any route."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

import kinectviz
from kinectviz import FrameSet, Renderer
from kinectviz.formats.ply import write_ply
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Stream
from kinectviz.model.occlusion import hidden_from_color
from tests.render.scenes import BARE, difference, drawn, played, room

RED, BLUE, GRAY = (255, 0, 0), (0, 0, 255), (128, 128, 128)


def box_before_wall(baseline=(0.1, 0), columns=(140, 180), meters=1.0):
    """A red box before a blue wall at 4 m, each where both cameras would really see it."""
    lens, pose = room().calibration.depth, np.eye(4)
    pose[:2, 3] = baseline
    depth, color = np.full((240, 320), 4000), np.full((240, 320, 3), BLUE)
    depth[100:140, slice(*columns)] = 1000 * meters
    across, down = round(240 * baseline[0] / meters), -round(240 * baseline[1] / meters)
    color[100 + down : 140 + down, max(columns[0] + across, 0) : columns[1] + across] = RED
    return FrameSet.from_arrays(depth, color, calibration=Calibration(lens, lens, pose))


def is_color(image, color):
    return (image == color).all(axis=-1)


def drawn_colors(frames, gpu_path):
    """The color of each depth pixel's point on the GPU, with gray for one that is not the point's own."""
    with Renderer(size=(64, 64), gpu_path=gpu_path, coloring="color") as renderer:
        renderer.draw(frames)
        texture = renderer._compositor._points.canvas.textures[1]
        colors = np.frombuffer(texture.read(), np.uint8).reshape(texture.height, texture.width, 4)
        return np.where(colors[..., 3:] == 255, colors[..., :3], GRAY)


SCENES = {
    "to one side": {},
    "to the other": {"baseline": (-0.1, 0)},
    "above": {"baseline": (0, 0.1)},
    "at a slant": {"baseline": (0.1, -0.05)},
    "thin and very near": {"columns": (150, 152), "meters": 0.2},
    "at the image's edge": {"baseline": (-0.1, 0), "columns": (10, 50)},
}


@pytest.mark.parametrize("scene", SCENES)
def test_only_the_box_is_red_and_the_wall_is_blue_but_for_the_shadow(scene, gpu_path):
    frames = box_before_wall(**SCENES[scene])
    is_box, is_in_view = frames.depth.millimeters < 4000, np.zeros((240, 320), bool)
    is_in_view[8:-8, 25:-8] = True
    for colors in (frames.point_colors(), drawn_colors(frames, gpu_path)):
        assert np.array_equal(is_color(colors, RED) & is_in_view, is_box & is_in_view)
        assert not (is_color(colors, RED) & ~is_box).any()
        assert (is_color(colors, GRAY) & is_in_view).sum() <= is_box.sum() + 2 * 40
    assert np.array_equal(np.isnan(frames.color_pixels()[..., 0]), is_color(frames.point_colors(), GRAY))


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("point_size", [0, 1])
def test_the_picture_fills_the_shadow_with_the_walls_own_color(scene, point_size):
    frames = box_before_wall(**SCENES[scene])
    expected = np.where(frames.depth.millimeters[..., None] < 4000, RED, BLUE)
    assert difference(drawn(frames, point_size=point_size, **BARE), expected)[8:-8, 25:-8].max() <= 8


def test_a_gap_that_is_hidden_from_side_to_side_borrows_from_beyond_it():
    frames = box_before_wall()
    depth = frames.depth.millimeters.copy()
    depth[100:140, 150:156] = 4000
    frames = FrameSet.from_arrays(depth, frames.color.rgb(), calibration=frames.calibration)
    assert is_color(drawn(frames, **BARE)[100:140, 150:156], BLUE).all()


def test_past_the_rim_of_the_color_image_its_color_fades_to_gray():
    blue = drawn(box_before_wall(baseline=(1, 0), meters=4), **BARE)[20, :, 2].astype(int)
    assert (blue[259], blue[300]) == (255, 128)
    assert np.abs(np.diff(blue)).max() < 8


def test_a_shadow_goes_with_what_cast_it(gpu_path):
    before, after = box_before_wall(), box_before_wall(columns=(40, 80))
    assert np.array_equal(
        played([before, after], gpu_path=gpu_path, **BARE), drawn(after, gpu_path=gpu_path, **BARE)
    )


def test_a_floor_seen_at_a_grazing_angle_does_not_hide_itself(gpu_path):
    frames = box_before_wall()
    floor = np.minimum(240 * 500 / np.maximum(np.arange(240) - 119.5, 1), 9000)[:, None].repeat(320, axis=1)
    frames = FrameSet.from_arrays(floor.astype(int), frames.color.rgb(), calibration=frames.calibration)
    for colors in (frames.point_colors(), drawn_colors(frames, gpu_path)):
        assert not is_color(colors, GRAY)[:, :290].any()


@pytest.fixture(scope="module")
def mug(data):
    with kinectviz.open(data / "azure-mkv" / "recording.mkv") as source:
        return source[0]


def test_a_real_mug_is_not_painted_on_the_wall_behind_it(mug, gpu_path, tmp_path):
    # The truth comes another way: from the depth that each color pixel shows.
    calibration, nearest = mug.calibration, mug.depth_in_color()
    points = mug.points()
    columns, rows = (
        np.rint(np.nan_to_num(calibration.project_to_color(points), nan=-1)).astype(int).transpose(2, 0, 1)
    )
    in_view = (columns > 0) & (columns < 1279) & (rows > 0) & (rows < 719)
    shown = np.where(in_view, nearest[rows.clip(0, 719), columns.clip(0, 1279)], 0)
    own = 1000 * (points @ calibration.color_from_depth[2, :3] + calibration.color_from_depth[2, 3])
    is_behind, is_seen = (shown > 0) & (shown < own - 100), np.abs(shown - own) < 0.02 * own
    assert is_behind.sum() > 4000

    red = FrameSet.from_arrays(color=np.full((720, 1280, 3), RED)).color
    painted = replace(mug, parts={**mug.parts, Stream.COLOR: red})
    write_ply(tmp_path / "mug.ply", painted)
    in_file = np.zeros((576, 640, 3), np.uint8)
    in_file[mug.depth.millimeters > 0] = trimesh.load(tmp_path / "mug.ply").colors[:, :3]
    for colors in (painted.point_colors(), in_file, drawn_colors(painted, gpu_path)):
        assert (is_color(colors, RED) & is_behind).sum() <= 0.001 * is_behind.sum()
        assert (is_color(colors, GRAY) & is_seen).sum() <= 0.005 * is_seen.sum()
    on_gpu = is_color(drawn_colors(painted, gpu_path), GRAY) & in_view
    in_numpy = hidden_from_color(mug.depth.millimeters, calibration) & in_view
    assert (in_numpy & ~on_gpu).sum() <= 0.02 * in_numpy.sum()
    # The GPU also counts the rim without readings as part of the mug.
    assert (on_gpu & ~in_numpy).sum() <= 0.1 * in_numpy.sum()
