from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Joint, KinectVizError, Renderer
from kinectviz.model.lens import Lens
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import save_config
from tests.render.scenes import BARE, SIZE, center_of, drawn, lit, lone_hand, played, room

KEYSTONE = Surface([(1.2, 0.9, 3), (-1.0, 1.0, 3), (-1.5, -0.9, 3), (1.4, -1.0, 3)])
PROJECTOR = Projector(Lens(1920, 1200, 1900, 1850, 900.3, 1010.7), (0.4, -0.7, 0.2, -6.0, 3.0, 4.0))
VIEWS = {"above": {"camera": "above"}, "projector": {"projector": PROJECTOR.as_setting()}}
HAND = (0.35, 0.3, 2.0)


def true_pixel(view, point, size=SIZE):
    """The column and row at which a point belongs."""
    if view == "above":
        return KEYSTONE.place_of(point) * size - 0.5
    return (PROJECTOR.project(point) + 0.5) / (1920, 1200) * size - 0.5


def with_patch(wall=0):
    """A set with a small square a meter before the surface, and that square's middle."""
    depth = np.full(SIZE[::-1], wall)
    depth[80:92, 190:202] = 2000
    frames = replace(room(depth), surface=KEYSTONE)
    return frames, frames.points()[80:92, 190:202].mean(axis=(0, 1))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("size", "mesh"), [((640, 400), False), ((300, 420), True)])
def test_the_cloud_is_drawn_and_picked_where_it_belongs(view, size, mesh, gpu_path):
    frames, middle = with_patch()
    with Renderer(size=size, mesh=mesh, coloring="person", gpu_path=gpu_path, **BARE, **VIEWS[view]) as renderer:
        renderer.draw(frames)
        column, row = true_pixel(view, middle, size)
        assert center_of(lit(renderer.read())) == pytest.approx((column, row), abs=0.4)
        x, y = renderer._compositor.panes[0].project(middle)
        assert (x, y) == pytest.approx((column + 0.5, size[1] - row - 0.5), abs=0.001)
        assert renderer._compositor.pick_in_cloud(x, y) == pytest.approx(middle, abs=0.012)


@pytest.mark.parametrize("view", VIEWS)
def test_a_joint_is_drawn_where_it_belongs(view):
    picture = drawn(replace(room(0, bodies=[lone_hand(HAND)]), surface=KEYSTONE), **VIEWS[view]).astype(float)
    column, row = true_pixel(view, HAND)
    rows, columns = np.indices(picture.shape[:2])
    ring = np.maximum(picture[..., 1] - picture[..., 0] - picture[..., 2], 0)
    assert center_of(ring * (np.hypot(columns - column, rows - row) < 12)) == pytest.approx((column, row), abs=0.5)


@pytest.mark.parametrize("view", VIEWS)
def test_image_effects_go_between_pixels_and_positions(view, gpu_path, tmp_path):
    frames, middle = with_patch(wall=3000)
    (effect := tmp_path / "find.glsl").write_text(
        f"const vec3 AT = vec3{tuple(middle.tolist())};\n"
        "vec4 paint(vec2 uv) { return vec4(max(1.0 - distance(position_at(uv), AT) / 0.04, 0.0),"
        " max(1.0 - length((uv - uv_of(AT)) * RESOLUTION) / 4.0, 0.0), height_at(uv) / 2.0, 1.0); }"
    )
    picture = drawn(frames, effect=effect, gpu_path=gpu_path, **BARE, **VIEWS[view])
    assert center_of(picture[..., 0]) == pytest.approx(true_pixel(view, middle), abs=0.1)
    assert center_of(picture[..., 1]) == pytest.approx(true_pixel(view, middle), abs=0.1)
    assert picture[..., 2].max() == pytest.approx(128 if view == "above" else 0, abs=1)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("change", [{"mirror": True}, {"orbit": 30}, {"fov": 20}])
def test_what_would_break_the_register_is_passed_over_with_a_warning(view, change, caplog):
    frames, _ = with_patch()
    assert np.array_equal(drawn(frames, **VIEWS[view], **change), drawn(frames, **VIEWS[view]))
    assert f"--{next(iter(change))} has no effect" in caplog.text


@pytest.mark.parametrize("change", [{"flip_x": True}, {"turn": "right"}, {"turn": "left", "flip_y": True}])
def test_flips_and_turns_leave_a_projectors_light_where_it_belongs(change):
    frames, middle = with_patch()
    picture = drawn(frames, coloring="person", **BARE, **VIEWS["projector"], **change)
    assert center_of(lit(picture)) == pytest.approx(true_pixel("projector", middle), abs=0.4)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_found_surface_keeps_its_proportions(mirror):
    square = Surface([(1, 1, 3), (-1, 1, 3), (-1, -1, 3), (1, -1, 3)], is_found=True)
    with Renderer(size=SIZE, camera="above", mirror=mirror) as renderer:
        renderer.draw(replace(room(), surface=square))
        left, right = (280, 40) if mirror else (40, 280)
        corners = np.array([(left, 240), (right, 240), (right, 0), (left, 0)])
        assert renderer._compositor.panes[0].project(square.corners) == pytest.approx(corners, abs=0.001)


def test_the_grid_from_above_lies_on_the_floors_half_meters():
    floor = Surface([(1.2, -1, 3.2), (-1.2, -1, 3.2), (-0.9, -1, 1.3), (0.9, -1, 1.3)])
    picture = drawn(replace(room(0, floor=(0, 1, 0, 1)), surface=floor), camera="above")
    for z in (1.5, 2.0, 3.0):
        column, row = np.rint(floor.place_of((0.25, -1, z)) * SIZE - 0.5).astype(int)
        weights = picture[row - 4 : row + 5, column, 2]
        found = np.average(np.arange(row - 4, row + 5), weights=weights)
        assert found == pytest.approx(floor.place_of((0.25, -1, z))[1] * SIZE[1] - 0.5, abs=0.1)


def test_an_orbit_leaves_the_projector_and_a_reset_returns_to_it(caplog):
    frames, _ = with_patch()
    with Renderer(size=SIZE, **VIEWS["projector"]) as renderer:
        pictures = []
        for move in (lambda: None, lambda: renderer.camera.orbit(5, 0), lambda: renderer.camera.reset("projector")):
            move()
            renderer.draw(frames)
            pictures.append(renderer.read())
    assert not np.array_equal(pictures[0], pictures[1])
    assert np.array_equal(pictures[0], pictures[2])
    assert "Choose the camera 'projector'" in caplog.text


def test_a_projector_survives_a_settings_file(tmp_path):
    rear = Projector.from_matrix(replace(PROJECTOR.lens, mirrored=True), PROJECTOR.camera_from_projector)
    saved = save_config(tmp_path / "show.toml", {"projector": rear.as_setting()}, ())
    assert Projector.from_setting(saved.trusted_values(["projector"])["projector"]) == rear


@pytest.mark.parametrize(
    ("value", "words"),
    [("pose=0,0,0,0,0,0", "lacks its size"), ({"focus": 1}, "'focal'"), ("focal=0,0", "FX,FY"), (3, "a table")],
)
def test_a_bad_projector_is_refused(value, words):
    with pytest.raises(KinectVizError, match=words):
        RenderSettings(projector=value)


def test_a_keyframe_cannot_be_a_fixed_view():
    with pytest.raises(KinectVizError, match=r"sensor\|angled\|top\|side\|YAW"):
        RenderSettings(keyframes="0:above")


@pytest.mark.parametrize("view", VIEWS)
def test_particles_are_drawn_where_they_belong(view, gpu_path, tmp_path):
    (effect := tmp_path / "dot.glsl").write_text(
        "uniform float lifetime = 1.0; // [0.1, 5]\nuniform float glow = 0.0; // [0, 1]\n"
        "bool spawn(inout Particle p, Hand hand) {"
        f" p.position = vec3{HAND}; p.velocity = vec3(0.0); return true; }}\n"
        "void update(inout Particle p, float dt) {}\n"
        "vec4 shade(Particle p) { return vec4(0.02, 0.02, 0.02, 0.015); }"
    )
    sets = [replace(room(0, bodies=[lone_hand(HAND)], time=at / 30), surface=KEYSTONE) for at in range(4)]
    picture = played(sets, effect=effect, particles=500, gpu_path=gpu_path, **BARE, **VIEWS[view])
    assert center_of(picture[..., 1]) == pytest.approx(true_pixel(view, HAND), abs=0.3)


@pytest.mark.parametrize("view", VIEWS)
def test_an_avatar_covers_its_joints(view, demo_frames):
    frames = replace(demo_frames, surface=KEYSTONE)
    figure = lit(drawn(frames, avatar=True, cloud=False, **BARE, **VIEWS[view]))
    joints = frames.bodies[0].positions[[Joint.SPINE_BASE, Joint.SPINE_MID, Joint.ELBOW_LEFT, Joint.ELBOW_RIGHT]]
    columns, rows = np.rint(true_pixel(view, joints)).astype(int).T
    assert figure[rows, columns].all()
    assert figure.mean() < 0.25
