"""Where particles are born, what they know of bodies, and the shapes that they take."""

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import Body, Joint, Renderer
from tests.render.scenes import BARE, SIZE, center_of, lit, pixel_of, played, room
from tests.render.test_effects import particles_after
from tests.render.test_image_effects import RADIUS, ball
from tests.support import ROOT


@pytest.fixture
def effect(tmp_path):
    def effect(spawn, update="", head="", width=0.01):
        (tmp_path / "mine.glsl").write_text(
            f"{head}\nbool spawn(inout Particle p) {{ {spawn}; }}\n"
            f"void update(inout Particle p, float dt) {{ {update}; }}\n"
            f"vec4 shade(Particle p) {{ return vec4(1, 1, 1, {width}); }}"
        )
        return tmp_path / "mine.glsl"

    return effect


def walking(count=6):
    """A spine and a head that go along x at 1.5 m/s. The joints between them are missing."""
    joints = np.full((25, 3), np.nan)
    joints[[Joint.SPINE_BASE, Joint.SPINE_MID, Joint.HEAD]] = (0, -0.3, 2), (0, 0.1, 2), (0, 0.6, 2)
    return [room(bodies=[Body(1, joints + np.array([0.05 * n, 0, 0]))], time=n / 30) for n in range(count)]


def test_particles_are_born_at_a_joint_or_along_bones_with_their_velocity(effect, gpu_path):
    state = particles_after(walking(), effect=effect("return at_joint(p, HEAD)"), gpu_path=gpu_path)
    young = state[state[:, 3] < 0.05]
    assert np.median(young[:, [0, 1, 2, 4, 5, 6]], axis=0) == pytest.approx((0.26, 0.6, 2, 1.5, 0, 0), abs=0.02)
    heights = particles_after(walking(), effect=effect("return on_bones(p)"), gpu_path=gpu_path)[:, 1]
    assert np.histogram(heights, 6, (-0.301, 0.601))[0].min() > len(heights) / 10
    assert not len(particles_after(walking(), effect=effect("return at_joint(p, NECK)"), gpu_path=gpu_path))


@pytest.mark.parametrize("by", ["mask", "cut out", "webcam"])
def test_particles_are_born_on_a_person_without_a_skeleton_or_without_depth(effect, by):
    state = particles_after([ball(100, by=by)], effect=effect("return on_person(p)"))
    off_center = np.hypot(79.5 + 120 * state[:, 0] / state[:, 2] - 100, 59.5 - 120 * state[:, 1] / state[:, 2] - 60)
    assert len(state) > 2000
    assert RADIUS - 1 < off_center.max() < RADIUS + 1
    assert np.abs(state[:, 2] - 2).max() < 0.15
    assert state[:, 8:11] == pytest.approx(np.tile((200 / 255, 100 / 255, 0), (len(state), 1)), abs=0.01)


def test_births_from_the_cloud_use_every_sensor(effect):
    with kinectviz.open(ROOT / "examples/rig.toml") as source:
        frames = next(iter(source))
    places = particles_after([frames], effect=effect("return on_cloud(p)"))[:, :3]
    pixels = frames.calibration.project_to_depth(places)
    assert 0.03 < (~((pixels > -2) & (pixels < (514, 426))).all(axis=1)).mean() < 0.5


def test_the_air_is_full_from_the_first_picture_and_stays_so(effect, gpu_path):
    sets = [room(time=n / 2, floor=(0, 1, 0, 1)) for n in range(6)]
    first, last = (particles_after(sets[:n], effect=effect("return in_air(p)"), gpu_path=gpu_path) for n in (1, 6))
    assert len(first) == pytest.approx(len(last), rel=0.08)
    assert first[:, 1].min() > -1
    assert np.histogram(first[:, 3], 4, (0, 2))[0].min() > len(first) / 5


def test_a_moving_body_sweeps_particles_before_it(effect, gpu_path):
    lying = effect(
        "p.position = vec3(0.3, 0, 2) + 0.02 * random_direction(); return time == 0.0", "collide(p, 0.0, dt)"
    )
    state = particles_after(walking(8), effect=lying, gpu_path=gpu_path)
    assert state[:, 0].min() > 0.35 + 0.1
    assert np.median(state[:, 4]) == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize(
    ("shape", "style", "area"),
    [
        ("dots", "", np.pi * 12**2),
        ("dots", "s.end.x += 0.25", np.pi * 12**2 + 24 * 30),
        ("balls", "", np.pi * 12**2),
        ("cubes", "", (24 * 2 / 1.9) ** 2),
        ("sprites", "s.stretch.x = 2.0", 48 * 24 / 2),
    ],
)
def test_shapes_have_their_width_in_meters(effect, tmp_path, gpu_path, shape, style, area):
    sprite = np.full((32, 32, 4), 255, np.uint8)
    sprite[16:, :, 3] = 0
    Image.fromarray(sprite).save(tmp_path / "top.png")
    head = f"#pragma draw {shape}\nuniform int particles = 1; // [1, 9]\nuniform sampler2D sprite; // [top.png]\n"
    head += f"void style(Particle p, inout Style s) {{ {style}; }}"
    path = effect("p.position = vec3(0, 0, 2); return true", head=head, width=0.2)
    with Renderer(
        size=SIZE, effect=path, gpu_path=gpu_path, cloud=False, background="transparent", **BARE
    ) as renderer:
        renderer.draw(room())
        picture = renderer.read(alpha=True)
    assert picture[..., 3].sum() / 255 == pytest.approx(area, rel=0.1)
    assert center_of(picture[..., 3])[1] == pytest.approx(
        pixel_of((0, 0, 2))[1] - 6 * (shape == "sprites"), abs=0.6
    )
    if shape == "balls":
        assert picture[114, 155, 0] > picture[128, 163, 0] + 100
    assert not played([room(1500)], effect=path, gpu_path=gpu_path, dim=1, **BARE).any()


@pytest.mark.parametrize(("name", "least"), [("snow", 0.02), ("voxels", 0.3)])
def test_snow_and_voxels_need_nobody(data, name, least):
    with kinectviz.open(data / "tum-fr1-rpy") as source:
        sets = list(source)[:2]
    assert lit(played(sets, effect=name, cloud=False, **BARE), 30).mean() > least


def test_snow_settles_on_what_faces_up():
    depth = np.zeros(SIZE[::-1], int)
    depth[150:, 100:220] = 2500
    state = particles_after([room(depth, bodies=[])], effect="snow")
    settled = state[state[:, 8] > 0]
    assert len(settled) > 100
    assert np.median(settled[:, 1]) == pytest.approx((119.5 - 150) / 240 * 2.5, abs=0.04)
