from dataclasses import replace

import numpy as np
import pytest

from kinectviz.tracking.touches.masks import components
from tests.support import require_module
from tests.tracking.touches.tables import (
    LEARNED,
    Table,
    gaussian,
    hand,
    live_stage,
    solid,
    touches_in,
    with_flying_pixels,
)

TABLE = Table()
EMPTY = [[]] * LEARNED
PHONE = [solid((0.1, 0, 0.008), (0.08, 0.15, 0.016))]


def after_learning(scenes, table=TABLE, noise=None, rate=30):
    return touches_in(table.frames(EMPTY + scenes, noise, rate))[LEARNED:]


def is_one_at(touches, x, y, table=TABLE):
    return len(touches) == 1 and np.linalg.norm(touches[0].point - table.point(x, y)) < 0.02


@pytest.mark.parametrize("tilt", [0, 45])
@pytest.mark.parametrize("arm", [None, 0, 12, 40])
@pytest.mark.parametrize(("thickness", "is_round"), [(0.01, False), (0.04, False), (0.025, True)])
def test_a_palm_is_found_at_its_own_middle(thickness, is_round, arm, tilt):
    table = Table(tilt=tilt, size=(512, 424), focal=365)
    scenes = [hand(0.2, 0.1, thickness, heading=0.4, arm=arm, is_round=is_round)] * 3
    assert is_one_at(after_learning(scenes, table, gaussian(3))[-1], 0.2, 0.1, table)


def test_a_flat_arm_that_ends_on_the_table_has_its_palm_at_the_wider_end():
    arm = solid((0, -0.1, 0.01), (0.055, 0.35, 0.02))
    assert is_one_at(after_learning([[arm, *hand(0, 0.12, 0.02, arm=None)]] * 3)[-1], 0, 0.12)


def test_someone_who_fills_most_of_the_picture_does_not_end_a_touch():
    body = solid((-0.15, -0.2, 0.5), (0.7, 1.2, 0.1))
    touches = after_learning([hand(0.55, 0.2)] + [[body, *hand(0.55, 0.2)]] * 18, rate=10)
    assert all(is_one_at(each, 0.55, 0.2) for each in touches)


def test_the_surface_is_the_table_and_not_the_larger_floor_around_it():
    table = Table(distance=1.5, tilt=10, half_top=(0.5, 0.4))
    *_, frames = map(live_stage(), table.frames([*EMPTY, hand(0.25, 0.2)]))
    assert frames.surface.size == pytest.approx((1, 0.8), abs=0.08)
    assert frames.touches[0].position == pytest.approx((0.75, 0.25), abs=0.04)
    assert frames.touches[0].area == pytest.approx(0.09 * 0.12, rel=0.3)


def test_only_touches_within_a_given_surface_count():
    corners = [TABLE.point(x, y) for x, y in ((0, 0.4), (0.4, 0.4), (0.4, 0), (0, 0))]
    [touch] = touches_in(TABLE.frames([*EMPTY, hand(0.1, 0.2) + hand(-0.2, 0.2)]), surface=np.array(corners))[-1]
    assert touch.position == pytest.approx((0.25, 0.5), abs=0.04)


def test_a_bump_is_no_touch_and_a_palm_on_it_is():
    table = Table(unevenness=0.025)
    x = (np.pi / 2 - 2) / 5
    palm = hand(x, 0, thickness=0.02, gap=table.level(x, 0))
    *idle, touched = after_learning([[]] * 20 + [palm], table)
    assert not any(idle)
    assert is_one_at(touched, x, 0, table)


@pytest.mark.parametrize(
    "solids",
    [
        hand(0, 0, gap=0.04),
        hand(0, 0, gap=0.35),
        [solid((0, 0, 0.035), (0.08, 3, 0.07), heading=1, is_round=True)],
        [solid((0, 0, 0.02), (0.07, 3, 0.04), heading=1)],
        [solid((0, 0, 0.01), (0.22, 0.3, 0.02))],
    ],
    ids=["hovering", "high", "forearm", "flat forearm", "book"],
)
def test_what_is_no_palm_on_the_table_is_no_touch(solids):
    assert not any(after_learning([solids] * 10, noise=with_flying_pixels(gaussian(2))))


def test_ids_last_while_two_palms_slide_and_a_new_touch_has_a_new_one():
    slides = [hand(-0.4 + step / 40, 0.2) + hand(0.5, 0.2 - step / 60) for step in range(20)]
    touches = after_learning(slides + [[]] * 5 + slides[-1:])
    assert {tuple(each.id for each in frame) for frame in touches[:20]} == {(1, 2)}
    assert touches[19][0].age == pytest.approx(19 / 30)
    assert not touches[23]
    assert [each.id for each in touches[-1]] == [3, 4]


def test_a_hand_that_is_there_from_the_first_frame_is_found_and_leaves_nothing_behind():
    palm = hand(0.1, 0)
    touches = touches_in(TABLE.frames([palm] * 20 + [[]] * 20 + [palm]))
    assert is_one_at(touches[19], 0.1, 0)
    assert not any(touches[23:40])
    assert is_one_at(touches[40], 0.1, 0)


def test_a_hand_rests_for_minutes_while_the_sensor_drifts():
    noise = gaussian(2)
    touches = after_learning([hand(0, 0, 0.015)] * 400, noise=lambda depth, n: noise(depth, n) + n / 35, rate=2)
    assert all(is_one_at(each, 0, 0) and each[0].id == 1 for each in touches)


def test_uneven_drift_is_no_touch():
    noise, rows = gaussian(2), np.arange(TABLE.size[1])[:, None]
    warming = np.exp(-((rows - 100) ** 2 + (np.arange(TABLE.size[0]) - 100) ** 2) / 150)
    assert not any(after_learning([[]] * 900, noise=lambda depth, n: noise(depth, n) - warming * n / 75))


def test_an_object_that_a_hand_puts_down_is_soon_background_and_can_be_touched_and_taken():
    holding = PHONE + hand(0.1, 0, gap=0.016)
    touches = after_learning([holding] * 5 + [PHONE] * 30 + [holding] + [[]] * 20 + [hand(0.1, 0)], rate=10)
    assert not any(touches[23:35])
    assert len(touches[35]) == 1
    assert not any(touches[37:56])
    assert is_one_at(touches[56], 0.1, 0)


def test_an_object_that_appears_by_itself_is_a_touch_for_eight_seconds_at_most():
    touches = after_learning([PHONE] * 60, rate=5)
    assert all(touches[:35])
    assert not any(touches[42:])


@pytest.mark.parametrize(
    "moved", [replace(TABLE, distance=1.16), replace(TABLE, tilt=35)], ids=["nearer", "tilted"]
)
def test_a_sensor_that_was_knocked_learns_again(moved):
    scenes = [[]] * 75 + [hand(0, 0.1)]
    later = [replace(each, time_ns=each.time_ns + 10**9) for each in moved.frames(scenes, rate=15)]
    touches = touches_in([*TABLE.frames(EMPTY), *later])
    assert not any(touches[-30:-1])
    assert is_one_at(touches[-1], 0, 0.1, moved)


def test_a_noisy_patch_gets_a_threshold_of_its_own():
    rng = np.random.default_rng(0)
    spread = np.where(np.arange(TABLE.size[0]) < 100, 20, 1)

    def noise(depth, number):
        return depth + spread * rng.standard_normal((53, 64)).repeat(4, axis=0).repeat(4, axis=1)

    *idle, touched = after_learning([[]] * 100 + [hand(0.3, 0, 0.01)], noise=noise)
    assert not any(idle)
    assert is_one_at(touched, 0.3, 0)


def test_a_table_that_gives_no_readings_in_one_place_can_be_touched_there():
    def glossy(depth, number):
        depth = depth.copy()
        depth[90:125, 110:145][abs(depth - 1000 * TABLE.bare)[90:125, 110:145] < 1] = 0
        return depth

    assert is_one_at(after_learning([hand(0, 0)] * 3, noise=glossy)[-1], 0, 0)


def test_frames_without_readings_give_no_touches_and_do_no_harm():
    noise = gaussian(2)
    scenes = [[]] * 40 + [hand(0, 0)]
    touches = touches_in(TABLE.frames(scenes, lambda depth, n: noise(depth, n) * (n not in (0, 1, 5, 30, 31))))
    assert not any(touches[:-1])
    assert is_one_at(touches[-1], 0, 0)


def test_a_shoe_is_a_touch_only_under_someone_who_stands():
    floor = Table(distance=3.2, tilt=40, half_top=(9, 9), size=(512, 424), focal=365)
    shoe = [solid((0, -0.05, 0.04), (0.1, 0.26, 0.08))]
    body = [solid((0, 0.05, 0.45), (0.11, 0.11, 0.9)), solid((0, 0.1, 1.3), (0.4, 0.22, 0.8))]
    assert not any(after_learning([shoe] * 3, floor))
    [touch] = after_learning([shoe + body] * 3, floor)[-1]
    assert np.linalg.norm(touch.point - floor.point(0, -0.05)) < 0.08


def test_regions_are_those_that_scipy_finds():
    require_module("scipy")
    from scipy import ndimage

    mask = np.random.default_rng(0).random((60, 70)) < 0.55
    labels, count = ndimage.label(mask)
    expected = [np.flatnonzero(labels == label).tolist() for label in range(1, count + 1)]
    assert [each.tolist() for each in components(mask)] == expected
