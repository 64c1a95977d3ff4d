"""Fingers, blobs and touches, as they are drawn with the skeletons."""

from dataclasses import replace

import numpy as np
import pytest

from tests.render.hand_shapes import blob_at, hand_at, touch_at
from tests.render.scenes import BARE, center_of, difference, drawn, lit, lone_hand, pixel_of, room
from tests.render.test_found import FROM_ABOVE, TABLE

MARKED = {**BARE, "skeleton": True, "dim": 1}


@pytest.mark.parametrize("view", ["depth", "color"])
def test_a_bodiless_hand_is_drawn_on_its_points_and_nowhere_else(view):
    hand = hand_at((0.1, -0.1, 0.6))
    frames = replace(room(color=np.zeros((240, 320, 3), np.uint8)), found_hands=(hand,))
    picture = lit(drawn(frames, view=view, **MARKED), 60)
    columns, rows = np.array([pixel_of(point) for point in hand.points]).round().astype(int).T
    assert picture[rows, columns].all()
    picture[rows.min() - 3 : rows.max() + 4, columns.min() - 3 : columns.max() + 4] = False
    assert not picture.any()


def test_fingers_show_in_the_cloud_and_go_with_the_skeleton_setting():
    frames = replace(room(), found_hands=(hand_at((0, 0, 1.5)),))
    assert lit(drawn(frames, **MARKED), 60).sum() > 50
    assert not lit(drawn(frames, **{**MARKED, "skeleton": False})).any()


def test_a_pinch_gets_a_yellow_dot_between_the_fingertips():
    hand = hand_at((0, -0.1, 0.6), pinching=True, id=0)
    picture = drawn(replace(room(), found_hands=(hand,)), view="depth", **MARKED)
    is_yellow = difference(picture, (255, 230, 51)) < 10
    assert center_of(is_yellow) == pytest.approx(pixel_of(hand.points[[4, 8]].mean(axis=0)), abs=0.7)


def test_fingers_replace_the_ring_of_their_own_hand_only():
    frames = room(bodies=[lone_hand((0.5, 0, 2))])
    rings = {
        side: difference(
            drawn(replace(frames, found_hands=(hand_at((-1, 0, 2), side, body=1),)), view="depth", **MARKED),
            (77, 255, 115),
        ).min()
        for side in ("left", "right")
    }
    assert rings["left"] < 30 < rings["right"]


def test_a_blob_has_a_ring_of_its_area_on_the_floor_and_a_dot_on_its_top():
    frames = replace(room(floor=FROM_ABOVE), found_blobs=(blob_at((1, 0, 2.3)),))
    rows, columns = np.nonzero(lit(drawn(frames, view="depth", **MARKED), 100))
    radius = 240 * np.sqrt(0.15 / np.pi) / 4
    assert (rows.min(), rows.max()) == pytest.approx((119.5 - radius, 119.5 + radius), abs=1.2)
    assert columns.min() == pytest.approx(pixel_of((1, 0, 4))[0] - radius, abs=1.2)
    assert columns.max() == pytest.approx(pixel_of((1, 0, 2.3))[0] + 2, abs=1.2)


def test_a_touch_is_marked_at_its_point():
    touch = touch_at(TABLE, (0.3, 0.6))
    picture = drawn(replace(room(), surface=TABLE, found_touches=(touch,)), view="depth", **MARKED)
    assert center_of(picture.sum(axis=2)) == pytest.approx(pixel_of(touch.point), abs=0.5)
