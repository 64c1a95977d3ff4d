import numpy as np
import pytest

from kinectviz import KinectVizError
from kinectviz.model.surface import UNIT_SQUARE, Surface

WALL = [(1, 0.5, 3), (-1, 0.5, 3), (-1, -0.5, 3), (1, -0.5, 3)]


def test_a_wall_has_its_size_and_faces_the_sensor():
    wall = Surface(WALL)
    assert wall.size == pytest.approx((2, 1))
    assert wall.plane == pytest.approx([0, 0, -1, 3])
    assert wall.place_of([(0.5, 0.25, 2.2)]) == pytest.approx(np.array([(0.25, 0.25)]))
    assert wall.height_of((0.5, 0.25, 2.2)) == pytest.approx(0.8)


@pytest.mark.parametrize("is_from_behind", [False, True])
def test_places_are_those_of_a_tilted_projector(is_from_behind):
    def lit(places):
        rays = np.column_stack([(places - 0.5) * (-0.9 if is_from_behind else 0.9, 0.5), np.ones(len(places))])
        normal = np.array([0.3, 0.5, -0.8])
        return rays * (-2 / (rays @ normal))[:, None]

    surface = Surface(lit(UNIT_SQUARE))
    places = np.random.default_rng(0).random((50, 2))
    assert surface.place_of(lit(places) + 0.7 * surface.plane[:3]) == pytest.approx(places)
    assert surface.point_at(places) == pytest.approx(lit(places))


@pytest.mark.parametrize(
    "corners", [WALL[:3], [WALL[0], WALL[2], WALL[1], WALL[3]], [WALL[0]] * 4, [(np.nan, 0, 1), *WALL[1:]]]
)
def test_corners_that_make_no_surface_are_refused(corners):
    with pytest.raises(KinectVizError, match="corners"):
        Surface(corners)
