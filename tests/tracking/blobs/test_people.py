from dataclasses import replace

import numpy as np
import pytest

from tests.tracking.blobs.rooms import (
    ABOVE,
    FURNITURE,
    LEVEL,
    SLANT,
    WALLS,
    box,
    chair,
    depth_of,
    followed,
    frames_of,
    live_stage,
    person,
)

every_mounting = pytest.mark.parametrize("sensor", [ABOVE, SLANT, LEVEL], ids=["above", "slant", "level"])


def ids_in(sets):
    return [[blob.id for blob in frames.blobs] for frames in sets]


@every_mounting
@pytest.mark.parametrize(
    ("height", "arms"), [(1.75, "down"), (1.75, "up"), (1.75, "out"), (1.1, "down"), (2, "down")]
)
def test_someone_who_stands_still_among_furniture_is_found_in_the_first_frame(sensor, height, arms):
    [frames] = followed([WALLS + FURNITURE + person(0.1, 0.2, height, arms)], sensor)
    [blob] = frames.blobs
    assert blob.floor_position == pytest.approx((0.1, 0.2 - sensor[2]), abs=0.1)
    assert blob.height == pytest.approx(height, abs=0.04)
    assert frames.floor[3] == pytest.approx(sensor[0], abs=0.02)
    assert frames.floor[:3] @ blob.top + frames.floor[3] == pytest.approx(blob.height, abs=1e-4)
    assert frames.surface.height_of(blob.top) == pytest.approx(blob.height, abs=1e-4)
    assert 0.02 < blob.area < 0.3
    assert "floor" in frames.provenance.assumed


@every_mounting
def test_walls_and_furniture_are_no_people_even_where_someone_passes_before_them(sensor):
    room = WALLS + FURNITURE
    scenes = [room] * 3 + [room + person(-0.3 + step / 25, 0.45) for step in range(20)] + [room] * 9
    ids = ids_in(followed(scenes, sensor))
    assert ids[:23] == [[]] * 3 + [[1]] * 20
    assert ids[-2:] == [[], []]


def test_a_wall_along_the_bottom_of_a_ceiling_sensors_picture_is_not_taken_for_the_floor():
    room = box(-9, 9, 0, 4, -1.2, -1.1)
    for scenes in ([room + person(0.3, 0.3)], [room] + [room + person(0.3, 0.3)] * 3):
        frames = followed(scenes, rate=5)[-1]
        assert [round(blob.height, 1) for blob in frames.blobs] == [1.7]
        assert frames.surface.plane == pytest.approx((0, 0, -1, 3.5), abs=0.02)


def test_someone_who_stands_still_for_an_hour_keeps_their_id():
    stage, images = live_stage(), [depth_of(person(0.4, 0), seed=seed) for seed in range(7)]
    times = np.arange(0, 3600, 1.9)
    assert ids_in(stage(frames_of(images[n % 7], time)) for n, time in enumerate(times)) == [[1]] * len(times)


@pytest.mark.parametrize("sensor", [ABOVE, SLANT], ids=["above", "slant"])
@pytest.mark.parametrize("other_height", [1.75, 1.1])
def test_ids_survive_brushing_past_each_other_and_velocity_is_in_meters_a_second(sensor, other_height):
    places = np.linspace(-0.75, 0.75, 16)
    sets = followed([person(x, 0) + person(-x, 0.33, other_height) for x in places], sensor, rate=15)
    first, last = (
        {int(blob.floor_position[1] + sensor[2] > 0.15): blob for blob in each.blobs}
        for each in (sets[0], sets[-1])
    )
    assert {id for ids in ids_in(sets) for id in ids} == {1, 2}
    assert (first[0].id, first[1].id) == (last[0].id, last[1].id)
    assert last[0].velocity == pytest.approx((1.5, 0), abs=0.15)
    assert last[1].velocity == pytest.approx((-1.5, 0), abs=0.15)
    assert last[0].age == pytest.approx(1)


def test_a_chair_that_is_carried_in_stops_counting_once_it_rests():
    stage, empty, with_chair = live_stage(), depth_of([]), depth_of(chair(0.5, 0.5))
    sets = [stage(frames_of(with_chair if number else empty, number / 10)) for number in range(75)]
    assert ids_in(sets[-5:]) == [[]] * 5


def test_a_zone_keeps_out_those_whose_bodies_are_outside_it():
    [frames] = followed([person(0.8, 0) + person(-0.8, 0)], zone=(0, 2, -2, 2, 0.5, 4))
    assert [round(float(blob.top[0]), 1) for blob in frames.blobs] == [0.8]


def test_blobs_outlast_a_few_sets_without_depth_but_not_a_lost_stream():
    stage = live_stage()
    seen = frames_of(depth_of(person(0, 0)))
    assert len(stage(seen).blobs) == 1
    assert len(stage(replace(seen, parts={}, time_ns=10**8)).blobs) == 1
    assert stage(replace(seen, parts={}, time_ns=2 * 10**9)).blobs == ()


def test_the_floor_is_found_again_after_the_sensor_is_moved():
    stage = live_stage()
    stage(frames_of(depth_of(person(0, 0), ABOVE)))
    moved = depth_of(person(0, 0), SLANT)
    frames = [stage(frames_of(moved, step / 4)) for step in range(1, 14)][-1]
    assert [round(blob.height, 1) for blob in frames.blobs] == [1.7]


@pytest.mark.parametrize("depth", [np.zeros((212, 256)), np.full((212, 256), 65535), np.full((212, 256), 1)])
def test_depth_that_shows_nothing_gives_no_blobs(depth):
    assert live_stage()(frames_of(depth.astype(np.uint16))).blobs == ()
