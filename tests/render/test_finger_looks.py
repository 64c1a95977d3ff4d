"""The effects that need fingers: ink, lightning and glass hands."""

import numpy as np
import pytest

from tests.render.hand_shapes import FIST, hand_at
from tests.render.scenes import BARE, difference, lit, pixel_of, played
from tests.render.test_found import sets_of

ON_BLACK = {"view": "depth", "dim": 1, **BARE}


def at(picture, point):
    column, row = pixel_of(point).round().astype(int)
    return picture[row, column].max()


def grip(frames):
    return frames.found_hands[0].points[[4, 8]].mean(axis=0)


def stroke(distance, count=12):
    """Sets of a hand that crosses the picture, and pinches from the third set to the seventh."""
    return sets_of(
        count,
        found_hands=lambda n: (hand_at((distance * (0.07 * n - 0.4), -0.1, distance), pinching=2 <= n <= 6),),
    )


@pytest.mark.parametrize("distance", [0.5, 2.5])
def test_ink_lies_unbroken_where_the_pinch_went_and_nowhere_else(gpu_path, distance):
    sets = stroke(distance)
    picture = played(sets, effect="ink", param={"glow": 0, "vapor": 0}, gpu_path=gpu_path, **ON_BLACK)
    first, last = grip(sets[2]), grip(sets[6])
    assert min(at(picture, point) for point in np.linspace(first, last, 40)) > 200
    assert at(picture, last + 0.5 * (last - first)) == 0
    rows, _ = np.nonzero(lit(picture, 150))
    assert rows.mean() == pytest.approx(pixel_of(first)[1], abs=1)


def test_ink_is_gone_after_its_seconds():
    sets = stroke(1.0, 7) + sets_of(40)[7::3]
    settings = {"effect": "ink", "param": {"glow": 0, "vapor": 0, "seconds": 1}, **ON_BLACK}
    assert lit(played(sets[:9], **settings), 150).any()
    assert not lit(played(sets, **settings)).any()


def test_lightning_joins_open_fingers_to_a_ball_between_the_hands(gpu_path):
    hands = hand_at((-0.3, -0.1, 0.8), curls=FIST), hand_at((0.3, -0.1, 0.8), "right")
    sets = sets_of(2, found_hands=lambda n: hands)
    picture = played(sets, effect="lightning", param={"glow": 0}, gpu_path=gpu_path, **ON_BLACK)
    assert min(at(picture, tip) for tip in hands[1].points[8::4]) > 100
    assert max(at(picture, tip) for tip in hands[0].points[8::4]) == 0
    assert lit(picture[:, 157:163], 250).sum() > 20


def test_glass_hands_cover_the_fingers_and_not_the_gaps_between_them(gpu_path):
    hand = hand_at((0, -0.1, 0.4))
    sets = sets_of(1, found_hands=lambda n: (hand,))
    picture = played(sets, effect="fingers", param={"glow": 0}, gpu_path=gpu_path, **ON_BLACK)
    assert min(at(picture, tip) for tip in hand.points[4::4]) > 250
    assert at(picture, hand.points[[4, 8]].mean(axis=0)) < 10


@pytest.mark.parametrize("look", ["air-ink", "plasma"])
def test_a_finger_look_shows_only_its_background_without_hands(look):
    picture = played(sets_of(2), look=look)
    assert difference(picture, picture[0, 0]).max() <= 1
