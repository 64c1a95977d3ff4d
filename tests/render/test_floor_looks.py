"""The pond, the leaves and the sandbox, checked by their physics."""

from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError, Renderer
from kinectviz.drivers.demo.truth import Truth
from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface
from kinectviz.render.effects.surface_grid import MOST_CELLS, grid_for
from kinectviz.render.surface_finder import SurfaceFinder
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.stack import with_flags
from tests.render.scenes import INTRINSICS, SIZE, center_of, difference, played, room

FLOOR = Surface([(-1.5, 1, 3), (1.5, 1, 3), (1.5, -1, 3), (-1.5, -1, 3)])
BOX = Surface([(-0.45, 0.3, 1.2), (0.45, 0.3, 1.2), (0.45, -0.3, 1.2), (-0.45, -0.3, 1.2)])
PROJECTOR = {"pose": (0.4, -0.3, 0.1, -6, 5, 0), "size": (150, 100), "focal": (130, 130), "center": (74.5, 49.5)}
SMALL = (150, 100)
POND = {"look": "pond", "size": SMALL, "param": {"cell_size": 0.02, "breeze": 0}}
SANDBOX = {"look": "sandbox", "size": SMALL}
HILL, VALLEY = (-0.2, 0.05), (0.22, -0.05)


def floor_at(time, *walkers, touches=()):
    """A floor 3 m under the sensor. Each walker is (x, y), or (x, y, speed along x), in camera space."""
    frames = room(3000, floor=(0, 0, -1, 3), time=time)
    blobs = tuple(
        Blob(number, np.float32([x, y, 1.3]), np.float32([x, y]), 1.7, 0.15, np.float32([sum(speed), 0]), time)
        for number, (x, y, *speed) in enumerate(walkers, start=1)
    )
    return replace(frames, surface=FLOOR, found_blobs=blobs, found_touches=touches)


def times(seconds, start=0, rate=15):
    return start + np.arange(round(seconds * rate) + 1) / rate


def pixel_over(x, y, surface=FLOOR):
    return surface.place_of((x, y, 0)) * SMALL - 0.5


def cells(renderer, job):
    """What one of the effect's grid functions last returned, with the bottom row first."""
    texture = renderer._compositor.layers.chosen[0].runner.grid.results[job].newest.texture
    return np.frombuffer(texture.read(), np.float32).reshape(texture.height, texture.width, 4)


def stirred(sets, **settings):
    """By how much each pixel of the pond differs from that of a pond with nobody in it."""
    nobody = [replace(frames, found_blobs=(), found_touches=()) for frames in sets]
    return difference(played(sets, **settings), played(nobody, **settings))


def test_ripples_start_at_the_feet_and_spread_at_their_speed(gpu_path):
    changed = stirred([floor_at(time, (0.5, 0.2)) for time in times(0.8)], gpu_path=gpu_path, **POND)
    reached = np.argwhere(changed > 6)[:, ::-1]
    assert (reached.min(axis=0) + reached.max(axis=0)) / 2 == pytest.approx(pixel_over(0.5, 0.2), abs=2)
    assert np.linalg.norm(reached - pixel_over(0.5, 0.2), axis=1).max() / 50 == pytest.approx(0.75 * 0.8, abs=0.12)


def test_ripples_start_at_a_touch():
    point = np.float32([-0.8, -0.3, 3])
    sets = [floor_at(time, touches=(Touch(1, FLOOR.place_of(point), point, 0.01, time),)) for time in times(0.4)]
    assert center_of(stirred(sets, **POND) > 6) == pytest.approx(pixel_over(-0.8, -0.3), abs=2)


def test_ripples_lie_at_the_feet_from_a_projector():
    changed = stirred([floor_at(time, (0.5, 0.2)) for time in times(0.4)], projector=PROJECTOR, **POND)
    assert center_of(changed > 6) == pytest.approx(projected((0.5, 0.2, 3)), abs=2)


def projected(point):
    projector = Projector.from_setting(PROJECTOR)
    x, y, z, _ = projector.projector_from_camera @ (*point, 1)
    return np.array([74.5 + 130 * projector.lens.column_sign * x / z, 49.5 - 130 * y / z])


def waves(*walkers, rate=15, size=SMALL):
    with Renderer(**{**POND, "size": size}) as renderer:
        for time in times(1, rate=rate):
            renderer.draw(floor_at(time, *walkers))
        return cells(renderer, "step_cell")[..., 0]


def test_waves_add_up_and_an_edge_reflects_them():
    # A wave and its reflection are what a person and their mirror image would make in open water.
    by_the_edge = waves((1.3, 0), (-1, 0.9))[:60, -40:]
    in_the_open = waves((-0.2, 0), (0.2, 0))[:60, 35:75]
    assert np.abs(by_the_edge - in_the_open).max() < 0.02 * np.abs(in_the_open).max()


def test_waves_are_the_same_at_any_rate_and_size():
    usual = waves((0.5, 0.2))
    assert np.abs(usual).max() > 1e-3
    assert waves((0.5, 0.2), rate=60, size=(64, 64)) == pytest.approx(usual, abs=1e-6)


def bare(picture):
    """Where the green lawn shows between the red and yellow leaves."""
    return picture[..., 1] > picture[..., 0]


def test_a_walker_leaves_a_trail_that_closes_again(gpu_path):
    with Renderer(look="autumn", size=SMALL, gpu_path=gpu_path, param={"particles": 1000}) as renderer:
        for time in times(2):
            renderer.draw(floor_at(time, (time - 1, 0.3, 1)))
        trail, aside = np.s_[30:40, 50:100], np.s_[85:, :]
        assert bare(renderer.read())[trail].mean() > 0.9
        assert bare(renderer.read())[aside].mean() < 0.3
        for time in times(13, start=2.1, rate=1):
            renderer.draw(floor_at(time))
        assert bare(renderer.read())[trail].mean() < 0.3


def test_leaves_part_at_the_feet_from_a_projector():
    sets = [floor_at(time, (0.5, 0.2)) for time in times(1)]
    picture = played(sets, look="autumn", size=SMALL, projector=PROJECTOR, param={"particles": 1500, "cover": 2})
    assert center_of(bare(picture)) == pytest.approx(projected((0.5, 0.2, 3)), abs=5)


@pytest.mark.parametrize("seen", [{}, {"projector": PROJECTOR}, {"view": "split", "camera": "sensor"}])
def test_compute_shaders_stack_leaves_as_gl_does(has_compute, seen):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    # More leaves than a tile looks at in one turn, and a size that ends in part of a tile.
    settings = {"look": "autumn", "size": SMALL, "param": {"particles": 9000, "leaf_size": 0.08}, **seen}
    sets = [floor_at(time, (0.5, 0.2, 1)) for time in times(0.1)]
    tiled, rasterized = (played(sets, gpu_path=path, **settings) for path in ("compute", "raster"))
    assert (tiled[..., 0] > tiled[..., 2] + 40.0).mean() > 0.1
    assert (difference(tiled, rasterized) > 8).mean() < 0.005


def sand_at(time, hill=0.1, hand=None):
    """A hill and a valley 1.2 m under the sensor, with 1.5 mm of noise. `hand` is an arm's x, 0.25 m above them."""
    rows, columns = np.indices(SIZE[::-1])
    rays = np.stack([columns - INTRINSICS[2], INTRINSICS[3] - rows], axis=-1) / INTRINSICS[0]
    depth = np.full(rows.shape, 1.2)
    for _ in range(6):
        near_hill, near_valley = (
            np.exp(-np.square(rays * depth[..., None] - middle).sum(axis=-1) / 0.03) for middle in (HILL, VALLEY)
        )
        depth = 1.2 - hill * near_hill + 0.08 * near_valley
    if hand is not None:
        depth[(np.abs(rays[..., 0] * 0.95 - hand) < 0.05) & (rays[..., 1] < 0.1)] = 0.95
    depth += np.random.default_rng(round(time * 1000)).normal(0, 0.0015, depth.shape)
    return replace(room(np.round(1000 * depth).astype(np.uint16), time=time), surface=BOX)


def sandbox(**param):
    return Renderer(**SANDBOX, param={"cell_size": 0.01, **param})


def cell_over(x, y):
    return int((y + 0.3) / 0.01), int((x + 0.45) / 0.01)


def test_water_ends_level_in_the_valley_and_none_is_lost(gpu_path):
    with Renderer(**SANDBOX, gpu_path=gpu_path, param={"cell_size": 0.01, "water": 0.002}) as renderer:
        volumes = []
        for time in times(12, rate=5):
            renderer.draw(sand_at(time))
            depth, _, _, ground = np.moveaxis(cells(renderer, "step_cell"), -1, 0)
            volumes.append(depth.mean(dtype=np.float64))
    assert volumes[-1] == pytest.approx(0.002, rel=0.15)
    assert volumes[-1] == pytest.approx(volumes[15], rel=1e-4)
    assert depth[cell_over(*HILL)] < 1e-5
    assert depth[cell_over(*VALLEY)] > 0.02
    assert np.ptp((depth + ground)[:, 45:][depth[:, 45:] > 0.01]) < 0.003


def test_neither_noise_nor_a_hand_that_passes_and_stays_changes_the_map():
    with sandbox(water=0, rain=0) as renderer:
        for time in times(4):
            renderer.draw(sand_at(time))
        heights, picture = cells(renderer, "sense_cell")[..., 0], renderer.read()
        for time in times(6, start=4.1):
            renderer.draw(sand_at(time, hand=min(0.3 * (time - 5.5), 0.1) if time < 9 else None))
            assert (cells(renderer, "sense_cell")[..., 0] == heights).all()
            assert difference(renderer.read(), picture).max() <= 1
    assert (heights[cell_over(*HILL)], heights[cell_over(*VALLEY)]) == pytest.approx((0.1, -0.08), abs=0.003)


def test_rain_falls_straight_under_a_hand():
    with sandbox(water=0) as renderer:
        for time in times(1.2):
            renderer.draw(sand_at(time, hill=0, hand=-0.3 if time > 0.9 else None))
        assert center_of(cells(renderer, "step_cell")[..., 0])[0] == pytest.approx(cell_over(-0.3, 0)[1], abs=2)


def test_the_map_follows_sand_that_is_heaped_up():
    with sandbox() as renderer:
        for time in times(4):
            renderer.draw(sand_at(time, hill=0.15 if time > 1 else 0))
        assert cells(renderer, "sense_cell")[(*cell_over(*HILL), 0)] == pytest.approx(0.15, abs=0.004)


@pytest.mark.parametrize("view", [{}, {"projector": PROJECTOR}])
def test_snow_lies_on_the_peak_unless_the_range_is_given(view):
    sets = [sand_at(time) for time in times(1)]
    snow = played(sets, **SANDBOX, **view, param={"water": 0, "lines": 0})[..., 2] > 170
    assert center_of(snow) == pytest.approx(projected((*HILL, 1.11)) if view else pixel_over(*HILL, BOX), abs=2)
    assert played(sets, **SANDBOX, **view, param={"water": 0, "lowest": -0.1, "highest": 0.3})[..., 2].max() < 170


def test_a_sandbox_on_a_floor_becomes_the_surface_and_a_crowd_does_not():
    with kinectviz.open("demo", demo_scene="sand") as source:
        found = SurfaceFinder().surface(source[0])
    assert found.corners == pytest.approx(Truth(demo_scene="sand").surface.corners, abs=0.06)
    with kinectviz.open("demo", demo_scene="crowd", demo_people=50) as source:
        assert SurfaceFinder().surface(source[0]).plane[3] == pytest.approx(6.6, abs=0.05)


def test_a_real_walker_stirs_the_pond(data):
    with kinectviz.open(data / "overhead-walk", blobs=True, touches=False, skeletons="none") as source:
        sets = list(source.clip(seconds=0.4))
    changed = stirred(sets, **{**POND, "size": (118, 100)})
    feet = np.mean([frames.surface.place_of(frames.blobs[0].top) for frames in sets], axis=0)
    assert center_of(changed > 6) / (118, 100) == pytest.approx(feet, abs=0.05)


def test_a_floor_look_is_seen_from_above_and_no_look_discards_a_calibrated_camera():
    assert RenderSettings(look="pond").camera == "above"
    assert RenderSettings(look="pond", projector=PROJECTOR).camera == "projector"
    assert with_flags({"camera": "above"}, {"look": "winter"})["camera"] == "above"


def test_a_large_surface_gets_larger_cells():
    assert grid_for((1.0, 0.5), 0.125) == ((8, 4), 0.125)
    (columns, rows), side = grid_for((24.0, 12.0), 0.01)
    assert columns * rows == pytest.approx(MOST_CELLS, rel=0.01)
    assert columns * side >= 24


def test_decals_need_their_function(tmp_path):
    (tmp_path / "mine.glsl").write_text(
        "#pragma draw decals\nbool spawn(inout Particle p) { return true; }\n"
        "void update(inout Particle p, float dt) {}\nvec4 shade(Particle p) { return vec4(1.0); }"
    )
    with pytest.raises(KinectVizError, match="needs `vec4 paint_decal"):
        Renderer(effect=tmp_path / "mine.glsl")
