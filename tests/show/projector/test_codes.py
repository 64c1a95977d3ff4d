"""Gray codes, the wait for each picture, and the fit."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz.model.projector import Projector
from kinectviz.show.projector.scan import scan
from kinectviz.tracking.projector.fitting import TooLittleSeenError, fit_projector
from kinectviz.tracking.projector.gray_codes import bit_count, decode, stripes
from tests.show.projector.rooms import PROJECTOR, SIZE, WALL_Z, Room, lit_points, worst_miss


def differences_for(pixels):
    return [np.where(stripes(pixels, bit), 100.0, -100.0) for bit in range(bit_count(pixels))]


@pytest.mark.parametrize(("pixels", "within"), [(1024, 0), (720, 0.71), (1080, 0.53), (3840, 1.9)])
def test_every_pixel_decodes_to_its_own_place_without_bias(pixels, within):
    misses = decode(differences_for(pixels)) * pixels - 0.5 - np.arange(pixels)
    assert np.abs(misses).max() <= within
    assert abs(misses.mean()) < 0.15
    assert all(abs(np.mean(each)) < 15 for each in differences_for(pixels)), "each picture is half lit"


def test_blurred_fine_stripes_cost_little_and_a_passing_shadow_is_left_out():
    differences = differences_for(1024)
    differences[-1][:] = differences[-2][:] = differences[1][100:110] = 0
    pixels = decode(differences) * 1024 - 0.5
    assert np.flatnonzero(np.isnan(pixels)).tolist() == list(range(100, 110))
    assert np.nanmax(np.abs(pixels - np.arange(1024))) == 1.5


@pytest.mark.parametrize(
    "room",
    [
        Room(delay=0),
        Room(delay=13, is_mirrored=True),
        Room(delay=lambda number: 2 + number % 17, color_every=2),
        Room(delay=35, color_every=4),
        Room(contrast=25),
        Room(exposure_hunts=True),
    ],
    ids=["at once", "mirrored", "uneven delay", "over a second late", "dim", "hunting exposure"],
)
def test_the_projector_is_found_through_a_distorting_camera(room):
    assert worst_miss(fit_projector(*room.play(scan(SIZE)), SIZE).projector) < 2


def test_stripes_that_cannot_be_seen_are_refused():
    with pytest.raises(TooLittleSeenError, match="too bright"):
        Room(contrast=4, color_every=3).play(scan(SIZE))


@pytest.mark.parametrize("start", [50, 56, 80])
def test_a_picture_that_freezes_gives_no_wrong_projector(start):
    room = Room(delay=lambda number: number - start if start < number < start + 50 else 3)
    try:
        miss = worst_miss(fit_projector(*room.play(scan(SIZE)), SIZE).projector)
    except TooLittleSeenError:
        miss = 0
    assert miss < 2


@pytest.mark.parametrize(
    "true",
    [
        PROJECTOR,
        Projector(replace(PROJECTOR.lens, mirrored=True), PROJECTOR.pose),
        Projector(PROJECTOR.lens, (0.2, 0.6, 0, 0, 0, 180)),
        Projector(replace(PROJECTOR.lens, fx=700, fy=800, cy=900), (0, -1.2, 1, 0, 0, 0)),
    ],
    ids=["upright", "rear projection", "hung upside down", "short throw"],
)
def test_a_fifth_of_wrong_points_leaves_the_fit_right(true):
    points, places = lit_points(true)
    places[::5] = np.random.default_rng(2).random(places[::5].shape)
    fit = fit_projector(points, places, SIZE)
    assert worst_miss(fit.projector, true) < 1
    assert fit.projector.lens.mirrored == true.lens.mirrored
    assert true.project(fit.surface.corners[2]) == pytest.approx(np.subtract(SIZE, 0.5), abs=1)


@pytest.mark.parametrize("fault", ["none", "warp", "flying points"])
def test_a_flat_scene_gives_only_its_surface(fault):
    points, places = lit_points(has_board=False)
    if fault == "warp":
        points *= 1 + 0.005 * np.cos(2 * points[:, :1])
    elif fault == "flying points":
        points[::10] *= np.random.default_rng(3).uniform(0.5, 1, (500, 1))
    fit = fit_projector(points, places, SIZE)
    assert fit.projector is None
    assert fit.surface.corners[:, 2] == pytest.approx(WALL_Z, abs=0.03)
    assert PROJECTOR.project(fit.surface.point_at((0.25, 0.75))) == pytest.approx((319.5, 539.5), abs=1.5)


def test_too_little_and_nonsense_are_refused():
    points, places = lit_points()
    corner = (places < 0.35).all(axis=1)
    for given in [
        (points[corner], places[corner]),
        (points[:50], places[:50]),
        (points * np.nan, places),
        (points[::-1], places),
        (points * 0 + 1, places),
    ]:
        with pytest.raises(TooLittleSeenError):
            fit_projector(*given, SIZE)
