"""A frame set's filters, normals and mesh, and a calibration of one's own."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

import kinectviz
from kinectviz import Body, Calibration, FrameSet, KinectVizError, Renderer
from kinectviz.model.filters import FILTER_NAMES, FilterArguments
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.settings.drawing import RenderSettings
from tests.support import ROOT

LENS = Lens(160, 120, 140, 140, 79.5, 59.5)
CHOICES = [
    {"remove_flying": True},
    {"fill_holes": True},
    {"smooth_surface": True},
    {"smooth_time": 0.8},
    {"people_only": True},
    {"clip_box": (0.9001, -0.7001, -0.5001, 2, 0, 3.2001)},
]


@pytest.fixture(scope="module")
def demo():
    with kinectviz.open("demo") as source:
        return list(source[60:63])


@pytest.fixture(scope="module")
def rig():
    with kinectviz.open(ROOT / "examples/rig.toml") as source:
        return source[60]


def assert_as_drawn(sets, filters):
    """The shaders compute in another order, so a value on a threshold may round the other way."""
    ours = None
    with Renderer(size=(64, 64), **filters) as renderer:
        for frames in sets:
            renderer.draw(frames)
            ours = frames.filtered(previous=ours, **filters)
        drawn = renderer._compositor.cleaned_depth(sets[-1]).astype(int)
    apart = np.abs(ours.depth.millimeters - drawn)
    assert (drawn != sets[-1].depth.millimeters).sum() > 50
    assert (apart > 1).sum() <= 5
    assert (apart > 0).mean() < 0.002


@pytest.mark.gl
@pytest.mark.parametrize("filters", CHOICES, ids=lambda filters: next(iter(filters)))
def test_each_filter_gives_what_its_shader_gives(demo, filters):
    assert_as_drawn(demo, filters)


@pytest.mark.gl
def test_the_filters_run_in_the_order_of_the_shaders_on_a_real_frame(data):
    with kinectviz.open(data / "kinect2-chessboard") as source:
        assert_as_drawn([source[0]], CHOICES[0] | CHOICES[1] | CHOICES[2] | CHOICES[5])


@pytest.mark.gl
def test_without_a_body_index_people_are_the_boxes_that_are_drawn(demo):
    parts = {stream: frame for stream, frame in demo[0].parts.items() if stream is not Stream.BODY_INDEX}
    assert_as_drawn([replace(demo[0], parts=parts)], {"people_only": True})


def test_every_drawing_filter_is_an_argument(demo):
    declared = {
        name: each.default for name, each in RenderSettings.declarations().items() if each.section == "Filters"
    }
    assert (demo[0].filtered(**declared).depth.millimeters == demo[0].depth.millimeters).all()
    assert {name for each in CHOICES for name in each} == set(FILTER_NAMES) == FilterArguments.__optional_keys__


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"people": True}, "people_only"),
        ({"fill_holes": "no"}, "True or False"),
        ({"smooth_time": 1}, "0 to 0.95"),
        ({"clip_box": (1, 2)}, "x0, x1"),
        ({"remove_bleed": False}, "only the picture"),
        ({"body": "me"}, "whole number"),
    ],
)
def test_a_wrong_filter_is_named(demo, given, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        demo[0].filtered(**given)


def test_one_person_is_kept_by_index_or_by_nearest_joint(demo):
    frames, body = demo[0], demo[0].bodies[0]
    kept = frames.filtered(body=body.id).depth.millimeters > 0
    assert (kept == (frames.body_index == body.index) & (frames.depth.millimeters > 0)).all()
    pair = [Body(id, np.tile((x, 0, 2), (25, 1))) for id, x in ((1, -0.1), (2, 0.1))]
    wall = FrameSet.from_arrays(np.full((120, 160), 2000), bodies=pair, calibration=Calibration(LENS, LENS))
    x = wall.filtered(body=2).points()[..., 0]
    assert (np.nanmin(x), np.nanmax(x)) == pytest.approx((0, 0.3), abs=0.015)


def test_what_is_clipped_away_still_hides_the_wall_from_the_color_camera():
    depth, pose = np.full((120, 160), 4000), np.eye(4)
    depth[:, 70:90], pose[0, 3] = 1000, 0.1
    frames = FrameSet.from_arrays(depth, np.zeros((120, 160, 3), int), calibration=Calibration(LENS, LENS, pose))
    wall = frames.filtered(clip_box=(-9, 9, -9, 9, 2, 9))
    for each in (wall, wall.filtered(remove_flying=True)):
        assert (each.point_colors() == frames.point_colors())[depth == 4000].all()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_tilted_plane_has_its_normal_in_every_pixel_and_triangle(mirrored):
    lens = replace(LENS, mirrored=mirrored, radial=(0.1,))
    calibration, normal = Calibration(lens, lens), np.array([0.36, 0.48, -0.8])
    depth = np.rint(-20_000 / (calibration.rays @ normal[:2] + normal[2]) * 0.5).astype(int)
    frames = FrameSet.from_arrays(depth, calibration=calibration)
    assert (frames.normals() @ normal).min() > 0.999
    mesh = frames.mesh()
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert len(mesh.faces) == 2 * 159 * 119
    assert surface.is_winding_consistent
    assert (surface.face_normals @ normal).min() > 0.999


def test_edges_stay_open_and_holes_have_no_normal():
    depth = np.full((120, 160), 3000)
    depth[:, 80:], depth[10, 10], depth[50, 50] = 1500, 0, 2000
    color = np.random.default_rng(0).integers(0, 256, (120, 160, 3))
    frames = FrameSet.from_arrays(depth, color, calibration=Calibration(LENS, LENS))
    mesh, normals, kept = frames.mesh(), frames.normals(), np.isin(depth, (1500, 3000))
    assert np.ptp(mesh.vertices[mesh.faces, 2], axis=1).max() == 0
    assert len(mesh.faces) == 2 * 158 * 119 - 2 * 4
    assert (mesh.vertices == frames.points()[kept]).all()
    assert (mesh.colors == frames.point_colors()[kept]).all()
    assert np.allclose(normals[kept], (0, 0, -1), atol=1e-5)
    assert np.isnan(normals[~kept]).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 4)])
def test_an_image_without_readings_has_an_empty_mesh(shape):
    frames = FrameSet.from_arrays(np.zeros(shape, int), intrinsics=(5, 5, 1, 1))
    frames = frames.filtered(remove_flying=True, fill_holes=True, smooth_surface=True)
    assert frames.mesh().faces.shape == frames.mesh().vertices.shape == (0, 3)
    assert np.isnan(frames.normals()).all()


def test_a_rig_gives_one_person_from_every_sensor(rig):
    body = rig.bodies[0]
    person = rig.filtered(body=body.id, remove_flying=True)
    counts = [len(view.mesh().vertices) for view in person.views.values()]
    vertices = person.mesh().vertices
    assert min(counts) > 500
    assert len(vertices) == sum(counts)
    assert np.linalg.norm(vertices[:, None] - body.positions, axis=2).min(axis=1).max() < 0.45


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_calibration_from_opencv_projects_by_opencvs_formula(mirrored):
    k1, k2, p1, p2, k3 = terms = 0.1, -0.05, 0.002, -0.003, 0.01
    depth = Lens.from_opencv((160, 120), [[140, 0, 80], [0, 141, 60], [0, 0, 1]], mirrored=mirrored)
    color = Lens.from_opencv((640, 360), [[400, 0, 322], [0, 401, 178], [0, 0, 1]], [terms], mirrored=mirrored)
    turn, shift = trimesh.transformations.euler_matrix(0.02, -0.03, 0.01)[:3, :3], np.array([[-0.05], [0.01], [0]])
    calibration = Calibration.from_opencv(depth, color, turn, shift)
    frames = FrameSet.from_arrays(np.full((120, 160), 2000), np.zeros((360, 640, 3), int), calibration=calibration)
    point = turn @ (2 * np.array([(120 - 80) / 140, (30 - 60) / 141, 1])) + shift[:, 0]
    x, y = point[:2] / point[2]
    r2 = x * x + y * y
    scale = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3
    seen = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
    assert frames.color_pixels()[30, 120] == pytest.approx((400 * seen[0] + 322, 401 * seen[1] + 178), abs=0.01)
    with pytest.raises(KinectVizError, match="in meters"):
        Calibration.from_opencv(depth, color, turn, shift * 1000)
    with pytest.raises(KinectVizError, match="rows"):
        Lens.from_opencv((160, 120), [[140, 0, 0], [0, 141, 0], [80, 60, 1]])
