import inspect

import numpy as np
import pytest

from kinectviz import Body, FrameSet, Joint, KinectVizError, Tracking
from kinectviz.model.bodies import existing_parents
from kinectviz.model.calibration import Calibration, registered, with_intrinsics
from kinectviz.model.frames import BodyFrame
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import V2_DEPTH

FOLDING = Lens(512, 424, 378.4, 383.2, 253.7, 190.1, radial=(0.102, -0.203, -0.111), tangential=(-0.0113, 0.0036))
RATIONAL = Lens(640, 576, 504.6, 504.7, 332.8, 348.8, radial=(0.548, -0.021, -0.003, 0.89, 0.086, -0.014))


@pytest.mark.parametrize("lens", [V2_DEPTH, FOLDING, RATIONAL])
def test_every_pixel_projects_back_to_itself(lens):
    rows, columns = np.mgrid[: lens.height, : lens.width].astype(float)
    rays = lens.unproject(columns, rows)
    back = lens.project(np.dstack([rays * 2.5, np.full(rows.shape, 2.5)]))
    assert np.abs(back - np.dstack([columns, rows])).max() < 0.02


def test_a_point_far_outside_the_view_never_folds_back_into_the_image():
    columns = FOLDING.project(np.array([[x, 0, 1.0] for x in np.linspace(0, 30, 500)]))[:, 0]
    assert (np.diff(columns) < 0).all()


@pytest.mark.parametrize(("mirrored", "x"), [(True, 0.6), (False, -0.6)])
def test_points_follow_the_pinhole_formula_in_the_sdks_space(mirrored, x):
    depth = np.zeros((40, 60), np.uint16)
    depth[10, 50] = 3000
    frames = FrameSet.from_arrays(depth, intrinsics=(100, 100, 30, 20), mirrored=mirrored)
    assert frames.points()[10, 50] == pytest.approx([x, 0.3, 3])
    assert np.isnan(frames.points()).sum() == 3 * (depth.size - 1)
    assert frames.calibration.project_to_depth([x, 0.3, 3]) == pytest.approx([50, 10], abs=1e-4)
    assert np.isnan(frames.color_pixels()).all()
    assert np.isnan(frames.calibration.project_to_color([0, 0, -1])).all()


def test_registered_color_of_another_size_lands_on_its_own_pixels():
    color = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    frames = FrameSet.from_arrays(np.full((20, 30), 900), color.repeat(3, 0).repeat(3, 1))
    assert (frames.point_colors() == color).all()


def test_arrays_are_copied_and_then_read_only():
    depth = np.ones((4, 4), np.uint16)
    frames = FrameSet.from_arrays(depth, bodies=[np.ones((25, 3))])
    depth[:] = 9
    assert frames.depth.millimeters.max() == 1
    for array in (frames.depth.millimeters, frames.bodies[0].positions, frames.calibration.rays):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 2


def test_a_missing_joint_is_untracked_and_its_child_joins_the_next_ancestor():
    positions = np.ones((25, 3))
    positions[Joint.NECK, 1] = np.inf
    body = Body(1, positions)
    assert np.isnan(body.positions[Joint.NECK]).all()
    assert (body.tracking[Joint.NECK], body.tracking[Joint.HEAD]) == (Tracking.NOT_TRACKED, Tracking.TRACKED)
    assert existing_parents(body.tracking > 0)[Joint.HEAD] == Joint.SPINE_SHOULDER


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({}, "at least one of"),
        ({"depth": np.ones((4, 4))}, "whole numbers, not float64"),
        ({"depth": np.full((4, 4), 70_000)}, "from 0 to 65535"),
        ({"depth": np.ones((4, 4, 3), int)}, r"shape \(height, width\)"),
        ({"depth": np.ones((1, 9000), int)}, "from 1 to 8192"),
        ({"depth": np.ones((4, 4), int), "infrared": np.ones((4, 5), int)}, "one size, not 4x4 and 5x4"),
        ({"depth": np.ones((4, 4), int), "intrinsics": (0, 0, 2, 2)}, "cannot be a camera's"),
        ({"color": np.ones((4, 4, 2), int)}, "color must have shape"),
        ({"bodies": [np.ones((20, 3))]}, r"shape \(25, 3\)"),
        ({"bodies": [], "time": np.nan}, "finite"),
        ({"floor": (0, 0, 0, 1)}, "upward normal"),
        ({"bodies": Body(1, np.ones((25, 3)))}, r"bodies=\[body\]"),
        ({"bodies": np.ones((25, 3))}, r"bodies=\[body\]"),
        ({"depth": [[1, 2], [3]]}, "rows of one length"),
        ({"bodies": [], "time": "x"}, "time must be a number"),
        ({"bodies": [], "calibration": "kinect"}, "must be a Calibration"),
    ],
)
def test_bad_arrays_are_named(arguments, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        FrameSet.from_arrays(**arguments)


POSE, LENS = np.ones((25, 3)), Lens(4, 4, 2, 2, 1.5, 1.5)
CALLS = [
    (FrameSet.from_arrays, {"bodies": []}),
    (Body, {"id": 1, "positions": POSE}),
    (Lens, {"width": 4, "height": 4, "fx": 2, "fy": 2, "cx": 1, "cy": 1}),
    (Calibration, {"depth": LENS, "color": LENS}),
    (Calibration(LENS, LENS).project_to_depth, {}),
    (Calibration(LENS, LENS).project_to_color, {}),
]


@pytest.mark.parametrize(("call", "sound"), CALLS)
@pytest.mark.parametrize("wrong", ["x", object(), [[1, 2], [3]], {"a": 1}, 1j, np.ones((2, 2))])
def test_a_wrong_type_for_any_argument_is_our_error(call, sound, wrong):
    for name in inspect.signature(call).parameters:
        with pytest.raises(KinectVizError):
            call(**sound | {name: wrong})


@pytest.mark.parametrize("plane", [(0, 0, 0, 0), (0, 0, 0, 1), (0, np.nan, 0, 1), (0, 1, 0, np.inf)])
def test_what_is_no_plane_is_no_floor(plane):
    assert BodyFrame(0, 0, (), np.float32(plane)).floor is None


def test_a_floor_is_normalized_once():
    floor = BodyFrame(0, 0, (), np.float32([0, 4, 3, 10])).floor
    assert floor == pytest.approx([0, 0.8, 0.6, 2])
    assert BodyFrame(0, 0, (), floor).floor.tobytes() == floor.tobytes()


def test_new_intrinsics_move_registered_color_and_leave_another_lens_alone():
    depth, wide = Lens(64, 48, 50, 50, 31.5, 23.5), Lens(128, 96, 70, 70, 63.5, 47.5)
    assert with_intrinsics(registered(depth, (128, 96)), (60, 60, 31.5, 23.5)).color.fx == 120
    assert with_intrinsics(Calibration(depth, wide), (60, 60, 31.5, 23.5)).color == wide
