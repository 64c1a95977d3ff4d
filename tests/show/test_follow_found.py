"""`follow` rules that read fingers, blobs and touches."""

from dataclasses import replace

import pytest

from kinectviz.model.demand import Demand
from kinectviz.settings.cues import Follow
from kinectviz.show.modulation import Modulation
from tests.render.hand_shapes import blob_at, hand_at, touch_at
from tests.render.scenes import lone_hand, room
from tests.render.test_found import TABLE

LEFT = hand_at((-0.3, 0, 2), pinch=0.8)
RIGHT = hand_at((0.3, 0.2, 2), "right", pinch=0.25, body=1)
FOUND = replace(
    room(bodies=[lone_hand((0.3, 0.2, 2))]),
    found_hands=(RIGHT, LEFT),
    found_blobs=(
        blob_at(TABLE.point_at((0.9, 0.1)), 3),
        replace(blob_at(TABLE.point_at((0.2, 0.7)) + TABLE.plane[:3], 5, 1.25, (0.9, 1.2)), age=9),
        blob_at(TABLE.point_at((0.5, 0.5)), 4),
    ),
    found_touches=(touch_at(TABLE, (0.4, 0.6)),),
    surface=TABLE,
)


def share(signal, frames=FOUND, **more):
    rules = Follow().parse({"dim": {"from": signal, **more}})
    return Modulation().shares(rules, frames, [0.0] * 10, 0, 0).get("dim")


@pytest.mark.parametrize(
    ("signal", "more", "expected"),
    [
        ("pinch", {}, 0.8),
        ("Pinch-Right", {}, 0.25),
        ("pinch", {"player": 1}, 0.25),
        ("pinch_left", {"player": 1}, None),
        ("index_tip.x", {}, (LEFT.points[8, 0] + 1) / 2),
        ("thumb_tip_right.y", {"range": [0, 1]}, RIGHT.points[4, 1]),
        ("little_tip_left.z", {}, 1 / 3),
        ("blob.x", {}, 0.2),
        ("blob.y", {}, 0.7),
        ("blob.height", {}, 0.5),
        ("blob.speed", {}, 0.5),
        ("blob.x", {"player": 2}, 0.9),
        ("blob.x", {"player": 4}, None),
        ("touch.y", {}, 0.6),
        ("people", {}, 0.5),
    ],
)
def test_a_rule_reads_its_input(signal, more, expected):
    assert share(signal, **more) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("signal", "result"), [("pinch", "fingers"), ("blob.x", "blobs"), ("touch.x", "touches"), ("head.x", None)]
)
def test_a_rule_starts_only_its_own_input_and_waits_for_it(signal, result):
    demand = Demand(is_live=True)
    assert share(signal, replace(room(), demand=demand)) is None
    assert {each for each in ("fingers", "blobs", "touches") if demand.should_run(each, None)} == {result} - {None}


@pytest.mark.parametrize(
    ("signal", "hint"), [("blob.z", "height"), ("index_tipp.x", "index_tip"), ("pinc", "pinch")]
)
def test_a_wrong_input_gets_the_right_names(signal, hint):
    with pytest.raises(ValueError, match=hint):
        share(signal)
