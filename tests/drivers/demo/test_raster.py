from dataclasses import replace

import numpy as np
import pytest

from kinectviz.drivers.demo.meshes import ellipsoid, merged, paint, panel
from kinectviz.drivers.demo.raster import EMPTY, channel_of, millimeters_of, rasterize
from kinectviz.model.lens import Lens

LENS = Lens(200, 160, 180, 180, 99.5, 79.5, mirrored=True)
WHITE = paint(0xFFFFFF)


def drawn(mesh, channels=None, lens=LENS):
    channels = np.full((len(mesh.points), 1), 100.0) if channels is None else channels
    patch = rasterize(lens, mesh.points, channels, mesh.triangles)
    image = np.full((lens.height, lens.width), EMPTY)
    image[patch.region] = patch.pixels
    return image


@pytest.mark.parametrize("mirrored", [True, False])
def test_a_sphere_is_where_rays_meet_it(mirrored):
    lens, center, radius = replace(LENS, mirrored=mirrored), np.array([0.3, -0.2, 2.0]), 0.5
    image = drawn(ellipsoid(center, (radius,) * 3, WHITE, sides=96), lens=lens)
    rays = np.dstack([lens.unproject(*np.meshgrid(np.arange(200.0), np.arange(160.0))), np.ones((160, 200))])
    a, b = (rays**2).sum(axis=-1), rays @ center
    discriminant = b**2 - a * (center @ center - radius**2)
    inside = discriminant > 0.02
    assert (image[inside] != EMPTY).all()
    assert (image[discriminant < 0] == EMPTY).all()
    expected = (b[inside] - np.sqrt(discriminant[inside])) / a[inside] * 1000
    assert np.abs(millimeters_of(image[inside]) - expected).max() < 3


def test_three_channels_run_across_a_wall_that_overflows_the_image():
    wall = panel("-z", 1.0, (-1, 1), (-1, 1), WHITE, cell=0.3)
    x, y, _ = wall.points.T
    image = drawn(wall, np.column_stack([128 + 120 * x, 128 - 120 * y, 128 - 60 * x + 60 * y]))
    x, y = np.meshgrid((np.arange(200) - 99.5) / 180, (79.5 - np.arange(160)) / 180)
    for channel, expected in enumerate((128 + 120 * x, 128 - 120 * y, 128 - 60 * x + 60 * y)):
        assert np.abs(channel_of(image, channel) - expected).max() < 1
    assert (millimeters_of(image) == 1000).all()


def test_the_nearest_front_face_wins_in_any_order():
    faces = [panel(facing, z, (-1, 1), (-1, 1), WHITE) for facing, z in (("-z", 2), ("-z", 3), ("+z", 1))]
    for order in (faces, faces[::-1]):
        assert millimeters_of(drawn(merged(order)))[80, 100] == 2000


def test_a_mesh_out_of_view_draws_nothing():
    assert (drawn(ellipsoid((9, 0, 2), (0.5,) * 3, WHITE)) == EMPTY).all()


def test_slack_places_an_outline_between_pixels():
    wall = panel("-z", 1.0, ((50.3 - 99.5) / 180, (120.6 - 99.5) / 180), (-0.2, 0.2), WHITE, cell=0.05)
    patch = rasterize(LENS, wall.points, np.full((len(wall.points), 1), 100.0), wall.triangles, outline=True)
    row = np.zeros(200)
    row[patch.region[1]] = patch.slack[30]
    expected = np.zeros(200)
    expected[[51, 121]] = 0.7, -0.4
    assert row == pytest.approx(expected, abs=1e-4)
