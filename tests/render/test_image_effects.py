"""What an image effect can see, checked against scenes with known answers."""

import numpy as np
import pytest

from kinectviz import Body, FrameSet, Joint, Renderer
from tests.render.scenes import BARE, center_of, lit, played

SIZE = 160, 120
LENS = {"intrinsics": (120.0, 120.0, 79.5, 59.5), "mirrored": True}
EMPTY = {"cloud": False, "size": SIZE, **BARE}
ROWS, COLUMNS = np.indices(SIZE[::-1])
RADIUS = 20


def ball(column, time=0.0, by="mask", row=60):
    """A round person 2 m away, before a wall at 4 m. Their only bone is upright, and runs through their middle."""
    inside = np.hypot(COLUMNS - column, ROWS - row) < RADIUS
    joints = np.full((25, 3), np.nan)
    joints[[Joint.SPINE_BASE, Joint.SPINE_MID]] = [
        ((column - 79.5) / 60, (59.5 - row) / 60 + y, 2) for y in (-0.1, 0.1)
    ]
    parts = {
        "depth": None if by == "webcam" else np.where(inside, 2000, 0 if by == "cut out" else 4000),
        "color": np.where(inside[..., None], (200, 100, 0), (0, 50, 100)),
        "body_index": np.where(inside, 0, 255) if by in ("mask", "webcam") else None,
        "bodies": [Body(1, joints)] if by in ("bones", "webcam") else None,
    }
    return FrameSet.from_arrays(**parts, time=time, index=round(time * 30), **LENS)


@pytest.fixture
def painted(tmp_path):
    def painted(expression, sets, more="", **settings):
        (tmp_path / "mine.glsl").write_text(f"{more}\nvec4 paint(vec2 uv) {{ return vec4({expression}, 1.0); }}")
        return played(sets, effect=tmp_path / "mine.glsl", **{**EMPTY, **settings}) / 255

    return painted


@pytest.mark.parametrize(("view", "mirror"), [("cloud", False), ("depth", True), ("color", False)])
def test_it_sees_depth_color_and_the_distance_to_people_in_register(painted, gpu_path, view, mirror):
    seen = "0.5 + distance_at(uv), depth_at(uv) / 5.0, color_at(uv).g"
    picture = painted(seen, [ball(60, row=50)], view=view, mirror=mirror, gpu_path=gpu_path, dim=1)
    picture = picture[:, ::-1] if mirror else picture
    away = np.hypot(COLUMNS - 60, ROWS - 50) - RADIUS
    assert np.abs((picture[..., 0] - 0.5) * 120 - away)[(away > -15) & (away < 55)].max() < 1.3
    assert picture[[50, 90], [60, 90], 1:] == pytest.approx(np.array([(0.4, 0.39), (0.8, 0.2)]), abs=0.01)


@pytest.mark.parametrize("by", ["mask", "bones", "cut out", "room", "webcam"])
def test_people_are_found_by_whatever_the_source_has(painted, by):
    picture = painted("vec3(mask_at(uv))", [ball(30, 0, by), ball(100, 1 / 30, by)])[..., 0]
    assert center_of(picture) == pytest.approx((100, 60), abs=0.6)
    assert picture.sum() == pytest.approx(np.pi * RADIUS**2, rel=0.1)


def test_people_only_cuts_a_webcam_picture_by_its_mask():
    picture = played([ball(100, by="webcam")], size=SIZE, people_only=True, **BARE)
    assert picture[60, 100].tolist() == [200, 100, 0]
    assert lit(picture, 100).sum() == pytest.approx(np.pi * RADIUS**2, rel=0.05)


def test_a_magnified_mask_is_smooth_and_sharp(painted):
    picture = painted("vec3(mask_at(uv))", [ball(80)], size=(640, 480))[..., 0]
    edge = np.argwhere((picture > 0.1) & (picture < 0.9))
    assert np.ptp(np.linalg.norm(edge - edge.mean(axis=0), axis=1)) < 3.5  # a depth pixel's step is 4


@pytest.mark.parametrize("by", ["bones", "mask"])
def test_it_sees_motion_with_and_without_a_skeleton(painted, by):
    sets = [ball(60 + 4 * n, n / 30, by) for n in range(4)]
    motion = painted("0.5 + 0.25 * motion_at(uv), 0.0", sets)[60, 72 + RADIUS, :2] * 4 - 2
    assert motion == pytest.approx((1, 0), abs=0.2)


def test_it_sees_the_past_and_its_last_picture(painted, gpu_path):
    sets = [ball(30 + 10 * n, n / 2) for n in range(11)]
    seen = "fill(past_distance_at(uv, 1.0)), step(0.5, past_color_at(uv, 3.0).r), last_at(uv).b + 0.05"
    picture = painted(seen, sets, gpu_path=gpu_path)
    assert [center_of(picture[..., channel])[0] for channel in (0, 1)] == pytest.approx([110, 70], abs=0.7)
    assert picture[..., 2] == pytest.approx(0.55, abs=0.01)


def test_going_back_forgets_and_a_pause_does_not_advance(painted):
    sets = [ball(80, time) for time in (0, 0.1, 0.2, 0, 0.1, 0.1, 0.1)]
    counting = "vec4 remember(vec2 uv, float dt) { return memory_at(uv) + dt; }"
    picture = painted("last_at(uv).r + 0.1, memory_at(uv).x, 0.0", sets, counting)
    assert picture[0, 0] == pytest.approx((0.2, 0.1 + 1 / 30, 0), abs=0.01)


def test_it_sees_what_is_beneath_and_may_use_derivatives(painted, gpu_path):
    picture = painted("beneath_at(uv).gr, 16.0 * dFdx(uv.x)", [ball(80)], cloud=True, gpu_path=gpu_path)
    assert picture[60, 80] == pytest.approx((0.39, 0.78, 0.1), abs=0.01)


def test_the_flow_is_incompressible_so_a_push_makes_a_ring(tmp_path, gpu_path):
    (tmp_path / "jet.glsl").write_text(
        "vec2 stir(vec2 uv, vec2 flow, float dt) { return flow + vec2(dt, 0) * step(length(uv - 0.5), 0.1); }\n"
        "vec4 paint(vec2 uv) { return vec4(flow_at(uv), 0, 1); }"
    )
    with Renderer(effect=tmp_path / "jet.glsl", gpu_path=gpu_path, **EMPTY) as renderer:
        for n in range(6):
            renderer.draw(ball(80, n / 30))
        texture = renderer._compositor.layers.chosen[0].runner._flow.velocity.newest.texture
        flow = np.frombuffer(texture.read(), np.float32).reshape(texture.height, texture.width, 2)
    across, up = flow[..., 0], flow[..., 1]
    divergence = np.diff(across, axis=1, append=0) + np.diff(up, axis=0, append=0)
    assert np.abs(divergence).max() < 0.01 * across.max()
    cut = across[:, texture.width // 2]
    assert cut[len(cut) // 2] > 0 > cut[len(cut) // 4]
    assert abs(cut.sum()) < 0.03 * np.abs(cut).sum()


@pytest.mark.parametrize("name", ["aura", "echo", "fluid", "lines", "slitscan", "snow", "voxels", "web"])
def test_each_look_shows_a_person_alike_on_both_paths(has_compute, name):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    sets = [ball(70 + 4 * n, n / 30, "bones") for n in range(4)]
    compute, raster = (played(sets, effect=name, gpu_path=path, **EMPTY) for path in ("compute", "raster"))
    assert lit(compute[35:85, 55:110], 40).sum() > 20
    assert np.abs(compute.astype(int) - raster).sum() < 0.05 * compute.sum()


def test_a_sensor_that_moves_does_not_take_the_room_for_people(painted):
    sets = [
        FrameSet.from_arrays(np.full(SIZE[::-1], 4000 - 300 * n), time=n / 30, index=n, **LENS) for n in range(3)
    ]
    assert not painted("vec3(mask_at(uv))", sets).any()
