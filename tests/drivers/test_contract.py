"""What every driver must do. Each runs once, through all of it, in a process of its own."""

import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from kinectviz import Joint, Tracking
from kinectviz.drivers.kinect1.freenect import _Optics
from kinectviz.drivers.registry import makes
from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS
from tests.drivers.bench import MAKES, Bench

BUSY, DENIED, UNPOWERED = "in use by another program. Close", "udev rule is missing. Run `echo", "(?i)power.*supply"
TROUBLES = dict.fromkeys(MAKES, (("busy", BUSY), ("denied", DENIED))) | {
    "kinect10": (("busy", BUSY), ("unpowered", UNPOWERED)),
    "freenect2-0.2.0": (("busy", BUSY),),
    "freenect2-0.2.1": (("busy", BUSY),),
    "k4a": (("busy", BUSY), ("denied", DENIED), ("unpowered", UNPOWERED)),
    "webcam": (("busy", BUSY), ("denied", "usermod -aG video")),
}
WITH_DEPTH = [name for name in MAKES if name != "webcam"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, request):
    """They mostly wait, so three run at a time."""

    def run(standin, folder):
        bench = Bench(standin, folder)
        exact_memory = {"MALLOC_MMAP_THRESHOLD_": "131072"}  # or freed frames stay with the allocator
        seen, process = bench.probe("contract", bench.source, TROUBLES[standin], env=exact_memory)
        return SimpleNamespace(**seen, process=process, bench=bench)

    chosen = {
        item.callspec.params.get("seen")
        for item in request.session.items
        if hasattr(item, "callspec") and item.module is request.module
    }
    with ThreadPoolExecutor(3) as pool:
        yield {name: pool.submit(run, name, tmp_path_factory.mktemp(name)) for name in MAKES if name in chosen}


@pytest.fixture
def seen(runs, request):
    return runs[request.param].result()


def over(standins):
    return pytest.mark.parametrize("seen", standins, indirect=True)


def is_red(picture, column, row):
    red, green, blue = picture[round(row), round(column)].tolist()
    return red > 220 and max(green, blue) < 35


def test_every_make_is_held_to_it():
    assert set(MAKES.values()) == set(makes())


@over(MAKES)
def test_it_is_listed_and_a_depth_camera_is_found_without_a_source(seen):
    (source,) = seen.listed
    assert source in (seen.bench.source, "kinect")
    assert seen.found == (source if seen.bench.standin in WITH_DEPTH else None)


@over(WITH_DEPTH)
def test_left_is_left_in_depth_and_color(seen):
    depth, calibration = seen.frames["depth"].millimeters, seen.calibration
    is_board = (depth > 900) & (depth < 1100)
    board = np.append(calibration.rays[is_board].mean(axis=0), 1)

    assert 0.24 < is_board.mean() < 0.26
    assert abs(np.median(depth[is_board]) - 1000) <= 2
    assert abs(np.median(depth[~is_board]) - 2000) <= 12
    assert board[0] > 0.2
    assert board[1] > 0.15
    picture = seen.frames["color"].rgb()
    corners = [board * signs for signs in ((1, 1, 1), (-1, 1, 1), (1, -1, 1))]
    pixels = calibration.project_to_color(corners).clip(0, np.array(picture.shape[1::-1]) - 1)
    assert [is_red(picture, *pixel) for pixel in pixels] == [True, False, False]


@over(["webcam"])
def test_left_is_left_in_a_webcam(seen):
    pixels = seen.calibration.project_to_color([(0.2, 0.2, 1), (-0.2, 0.2, 1)])

    assert set(seen.frames) == {"color"}
    assert [is_red(seen.frames["color"].rgb(), *pixel) for pixel in pixels] == [True, False]


@over(WITH_DEPTH)
def test_points_and_color_pixels_are_the_librarys_own(seen):
    (columns, rows), millimeters = seen.projection[:, :2].astype(int).T, seen.projection[:, 2:3]
    points = np.hstack([seen.calibration.rays[rows, columns] * millimeters, millimeters])
    own_pixels, color = seen.projection[:, 5:], seen.calibration.color
    inside = ((own_pixels > 0) & (own_pixels < (color.width - 1, color.height - 1))).all(axis=1)
    misses = np.abs(seen.calibration.project_to_color(points / 1000) - own_pixels)[inside]

    assert np.linalg.norm(points[:, :2] - seen.projection[:, 3:5], axis=1).max() < 1
    assert inside.mean() > 0.5
    assert misses.max() <= 0.505  # libfreenect gives whole pixels


@over(["freenect"])
def test_the_typical_pose_of_a_kinect_v1_is_near_a_real_units(seen):
    typical = _Optics().typical_calibration().color_from_depth

    assert seen.calibration.color_from_depth[0, 3] == pytest.approx(typical[0, 3], abs=0.005)


@over(MAKES)
def test_stamps_are_the_sensors_own_and_run_forward_through_a_wrap_and_a_replug(seen):
    for stream, stamps in seen.own_stamps.items():
        periods = np.diff(stamps) / NOMINAL_PERIOD_NS
        assert np.abs(periods - periods.round()).max() * NOMINAL_PERIOD_NS < MILLISECOND, stream
        assert np.diff(seen.stamps[stream]).min() > 0, stream
        assert len(seen.stamps[stream]) > len(stamps)


@over(MAKES)
def test_an_unplug_and_each_trouble_get_their_message(seen):
    assert re.fullmatch("the .* is disconnected; waiting for it", seen.unplugged)
    for state, pattern in TROUBLES[seen.bench.standin]:
        assert re.search(pattern, getattr(seen, state))


@over(MAKES)
def test_it_passes_the_contract_test_that_ships_and_leaks_nothing(seen):
    """The stand-ins also count handles themselves, and print those that are left."""
    assert seen.breach is None


@over(MAKES)
def test_nothing_is_printed_or_written_and_no_socket_is_opened(seen):
    assert (seen.process.stdout, seen.process.stderr) == ("", "")
    assert list(seen.bench.work.iterdir()) == []
    # Orbbec's SDK always binds some. test_finding.py shows that it sends nothing.
    assert seen.sockets == seen.sockets_after == 0 or seen.bench.standin == "orbbec"


@over(["kinect10", "k4a"])
def test_a_skeleton_is_in_camera_space_and_its_index_names_it(seen):
    (body,), indices = seen.frames["bodies"].bodies, seen.frames["body_index"].indices
    places = {
        Joint.SPINE_BASE: (0, -0.2),
        Joint.SPINE_SHOULDER: (0, 0.3),
        Joint.HEAD: (0, 0.5),
        Joint.HAND_LEFT: (-0.45, -0.15),
        Joint.ELBOW_RIGHT: (0.3, 0.05),
        Joint.KNEE_LEFT: (-0.1, -0.65),
        Joint.FOOT_RIGHT: (0.1, -1),
    }

    assert body.id == 41
    np.testing.assert_allclose(body.positions[list(places)], [(x, y, 1.8) for x, y in places.values()], atol=1e-6)
    assert list(body.tracking[[Joint.HEAD, Joint.FOOT_LEFT, Joint.THUMB_LEFT]]) == sorted(Tracking, reverse=True)
    assert np.array_equal(indices, np.where(seen.frames["depth"].millimeters == 1000, body.index, 255))
