"""The cloud's surfaces are closed, have clean edges, and carry the color image at its own sharpness."""

from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, Renderer
from kinectviz.model.calibration import Calibration
from kinectviz.model.poses import matrix_of
from tests.render.outlines import roughness
from tests.render.reference_surface import flaws, from_aside
from tests.render.scenes import BARE, SIZE, difference, drawn, lit, room

ROWS, COLUMNS = np.indices(SIZE[::-1])
WHITE = np.full((*SIZE[::-1], 3), 255)


def box(behind):
    depth = np.full(SIZE[::-1], behind)
    depth[80:160, 120:200] = 2000
    return depth


def assert_closed(frames, degrees, gpu_path):
    found = flaws(frames, (640, 360), gpu_path=gpu_path, **from_aside(frames, degrees))
    assert found.pinholes < 0.002
    assert found.with_outlines < 0.015
    assert found.spill < 0.005


@pytest.mark.parametrize("degrees", [30, -60])
def test_the_demo_has_no_pinholes_from_aside(demo_frames, degrees, gpu_path):
    assert_closed(demo_frames, degrees, gpu_path)


@pytest.mark.parametrize(("name", "degrees"), [("tum-fr1-rpy", 30), ("azure-mkv/recording.mkv", -60)])
def test_real_clouds_have_no_pinholes_from_aside(data, name, degrees, gpu_path):
    with kinectviz.open(data / name) as source:
        assert_closed(source[0], degrees, gpu_path)


def test_a_point_size_gives_points_with_gaps_between_them(demo_frames):
    assert flaws(demo_frames, (640, 360), point_size=1, **from_aside(demo_frames, 30)).pinholes > 0.1


@pytest.mark.parametrize("meters", [0.08, 0.5])
def test_a_wall_is_closed_from_very_near(meters, gpu_path):
    assert lit(drawn(room(4000, WHITE), camera=(25, 10, meters, 0, 0, 4), fov=20, gpu_path=gpu_path, **BARE)).all()


def test_a_slanted_floor_is_closed_from_above(gpu_path):
    normal = np.array([0, np.cos(0.4), -np.sin(0.4)])
    reach = -1.5 / np.minimum(np.dstack([room().calibration.rays, np.ones(SIZE[::-1])]) @ normal, -1e-6)
    frames = room(np.where(reach < 6, np.rint(reach * 1000), 0).astype(int), floor=(*normal, 1.5))
    assert flaws(frames, (640, 480), camera="above", gpu_path=gpu_path).pinholes == 0


def test_a_hole_of_one_pixel_stays_open(gpu_path):
    depth = np.full(SIZE[::-1], 3000)
    depth[120, 160] = 0
    is_open = ~lit(drawn(room(depth, WHITE), size=(1280, 960), gpu_path=gpu_path, **BARE))
    assert is_open.sum() == is_open[480:484, 640:644].sum() >= 4


def test_sparse_points_stay_visible_from_afar(gpu_path):
    depth = np.where((ROWS % 8 == 0) & (COLUMNS % 8 == 0), 3000, 0)
    assert lit(drawn(room(depth, WHITE), size=(120, 90), gpu_path=gpu_path, **BARE))[1:-1, 1:-1].sum() > 1000


def test_flying_pixels_leave_no_streak_and_no_gap(gpu_path):
    depth = box(behind=4000)
    depth[80:160, [119, 200]] = np.random.default_rng(0).integers(2200, 3800, (80, 2))
    frames = room(depth, WHITE)
    between = drawn(frames, camera=(0, 89, 6, 0, 0, 3), gpu_path=gpu_path, **BARE)[95:145]
    assert not lit(between).any()
    assert lit(drawn(frames, camera=(0, 89, 6, 0, 0, 3), point_size=1, **BARE)[95:145]).sum() > 40
    assert lit(drawn(frames, size=(960, 720), gpu_path=gpu_path, **BARE)).all()


def test_the_crack_round_a_near_thing_is_closed_by_what_is_behind_it(gpu_path):
    depth = box(behind=4000)
    depth[80:160, [118, 119, 200]] = 0
    closed, whole = (drawn(room(each), gpu_path=gpu_path, **BARE) for each in (depth, box(behind=4000)))
    assert np.array_equal(closed, whole)


def test_a_slanted_outline_is_straight_and_not_stairs(gpu_path):
    frames = room(np.where(COLUMNS < ROWS + 40, 3000, 0), WHITE)
    widths = lit(drawn(frames, fov=7.5, gpu_path=gpu_path, **BARE))[20:-20].sum(axis=1)
    assert set(np.diff(widths)) <= {0, 1, 2}  # a depth pixel spans over seven


@pytest.mark.parametrize("is_software", [True, False])
@pytest.mark.parametrize("view", [{"fov": 8}, {"camera": (30, 0, 0.4, 0, 0, 3)}])
def test_close_up_shows_stripes_that_are_finer_than_a_depth_pixel(view, is_software):
    lens = room().calibration.depth
    fine = replace(lens, width=1280, height=960, fx=960, fy=960, cx=639.5, cy=479.5)
    stripes = np.broadcast_to((np.arange(960) // 2 % 2 * 255)[:, None, None], (960, 1280, 3))
    frames = FrameSet.from_arrays(
        np.full((240, 320), 3000), stripes, calibration=Calibration(lens, fine, np.eye(4))
    )
    with Renderer(size=SIZE, **view, **BARE) as renderer:
        renderer._gpu.info = replace(renderer._gpu.info, is_software=is_software)  # a GPU may be sent fewer rows
        renderer.draw(frames)
        column = renderer.read()[:, 160, 0]
    pixels_a_stripe = 240 / 0.4 * 3 / 240 if "camera" in view else 120 / np.tan(np.radians(4)) / 240
    assert (np.diff((column > 128).astype(int)) == 1).sum() == pytest.approx(240 / pixels_a_stripe, abs=1.5)


@pytest.mark.parametrize("path", ["auto", "raster", "compute"])
def test_a_rigs_colors_blend_smoothly_where_its_sensors_overlap(path, has_compute):
    if path == "compute" and not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    noise = np.random.default_rng(0).integers(-8, 9, (2, 240, 320))
    dark = room(3000 + noise[0], WHITE // 3)
    bright = replace(room(3000 + noise[1], WHITE), first_from_camera=matrix_of((2, 0, 0, 0, 0, 0)))
    rig = replace(dark, views={"dark": dark, "bright": bright})
    picture = drawn(rig, camera=(0, 0, 4, 1, 0, 3), gpu_path=path, **BARE)[80:160, 5:-5, 0].astype(int)
    assert (picture[0, 0], picture[0, -1]) == (85, 255)
    assert picture[:, 155] == pytest.approx(170, abs=4)
    assert np.abs(np.diff(picture)).max() < 12


def test_software_draws_the_same_picture_with_its_simpler_shader_beside_the_cloud(demo_frames):
    pictures = []
    for is_software in (True, False):
        with Renderer(size=(800, 300), coloring="depth") as renderer:
            renderer._gpu.info = replace(renderer._gpu.info, is_software=is_software)
            renderer.draw(demo_frames)
            pictures.append(renderer.read())
    assert (difference(*pictures) > 2).mean() < 0.001


@pytest.mark.parametrize(("degrees", "most_pixels"), [(0, 0.8), (30, 2.0)])
def test_the_meshs_outline_has_no_saw_teeth(degrees, most_pixels, gpu_path):
    assert roughness(degrees, mesh=True, gpu_path=gpu_path) < most_pixels


def test_the_mesh_is_lit_by_its_slope_and_has_no_speckle_where_a_rigs_sensors_overlap(gpu_path):
    noise = np.random.default_rng(0).integers(-2, 3, (2, 240, 320))
    dark = room(3000 + noise[0], WHITE // 3)
    bright = replace(room(3000 + noise[1], WHITE), first_from_camera=matrix_of((2, 0, 0, 0, 0, 0)))
    rig = replace(dark, views={"dark": dark, "bright": bright})
    picture = drawn(rig, camera=(0, 0, 4, 1, 0, 3), mesh=True, gpu_path=gpu_path, grid=False)[80:160, 5:-5, 0]
    assert np.median(picture[:, -20:]) == pytest.approx(255 * (0.3 + 0.75 * 0.8), abs=3)
    assert picture[:, 150:160].std() < 8


def test_antialiasing_softens_an_outline_and_nothing_else(gpu_path):
    stripes = np.broadcast_to((100 + 155 * (COLUMNS % 2))[..., None], WHITE.shape)
    frames = room(np.where(COLUMNS < ROWS // 3 + 100, 3000, 0), stripes)
    plain, smooth = (drawn(frames, antialias=each, gpu_path=gpu_path, **BARE) for each in (False, True))
    changed = difference(plain, smooth) > 1
    assert np.abs(COLUMNS - ROWS // 3 - 100)[changed].max() <= 2
    assert (lit(smooth, 10) & ~lit(smooth, 90)).sum() > 100
