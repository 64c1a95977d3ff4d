import numpy as np
import pytest

import kinectviz
from kinectviz import Body, HandState, Joint
from kinectviz.model.bodies import OTHER_SIDE
from tests.tracking.acting import events_in, person, tracked

GESTURES = ("grab", "release", "clap", "swipe")
STATES = {"o": HandState.OPEN, "c": HandState.CLOSED, "l": HandState.LASSO, "?": HandState.UNKNOWN}


def gestures_in(path):
    with kinectviz.open(path, streams="bodies") as source:
        return events_in(source, *GESTURES)


def path_through(*places, frames=12):
    """With a rest at either end."""
    parts = (1 - np.cos(np.linspace(0, np.pi, frames + 1)[1:, None])) / 2
    stops = np.array(places, float)
    strokes = [stops[n] + (stops[n + 1] - stops[n]) * parts for n in range(len(stops) - 1)]
    return np.concatenate([[stops[0]] * 8, *strokes, [stops[-1]] * 8])


def test_real_claps_fire_as_the_hands_meet_in_the_depth_image(data):
    # They meet in frames 16, 23 and 28. The Kinect's skeleton shows the first two of those.
    claps = gestures_in(data / "utd-clap")
    assert [clap.kind for clap in claps] == ["clap"] * 2
    assert [clap.time * 30 for clap in claps] == pytest.approx([16, 23], abs=1.1)


def test_a_real_wave_and_flapping_elbows_are_no_gesture(data):
    assert gestures_in(data / "utd-wave") == []
    assert gestures_in(data / "skeleton-csv-labanotation" / "Ges06_chickenwing.csv") == []


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("ooocccoooo", ["grab", "release"]),
        ("oocoocoocooo", []),
        ("cccccc", []),
        ("ooccc????ccc", ["grab"]),
        ("ccc" + "?" * 20 + "ooo", ["release"]),
        ("???ccc", []),
        ("ooolllccclll", ["grab", "release"]),
    ],
)
def test_grab_and_release_are_debounced(states, expected):
    events = events_in(tracked([person(left_hand=STATES[state]) for state in states]), *GESTURES)
    assert [(event.kind, event.hand) for event in events] == [(kind, "left") for kind in expected]


def test_a_lost_hand_keeps_its_state_for_a_while():
    sets = tracked([person(right_hand=STATES[state]) for state in "c" + "?" * 20])
    assert (sets[10].players[0].right_hand, sets[20].players[0].right_hand) == (HandState.CLOSED, HandState.UNKNOWN)


def test_an_unsure_state_must_last_longer():
    def grabs(count):
        unsure = person(left_hand=HandState.CLOSED, left_hand_confident=False)
        return len(events_in(tracked([person(left_hand=HandState.OPEN), *[unsure] * count]), "grab"))

    assert (grabs(4), grabs(6)) == (0, 1)


def clapping(places, **more):
    return [person(left=place * (-1, 1, 1), right=place, **more) for place in places]


@pytest.mark.parametrize(("frames", "claps"), [(4, 2), (12, 2), (120, 0)])
def test_hands_must_meet_quickly_to_clap(frames, claps):
    apart, together = (0.55, 0.3, -0.3), (0.03, 0.3, -0.3)
    events = events_in(tracked(clapping(path_through(apart, together, apart, together, frames=frames))), *GESTURES)
    assert [event.kind for event in events] == ["clap"] * claps
    assert all(event.position == pytest.approx((0, 0.3, 1.7)) for event in events)


def test_a_guess_that_lands_on_the_other_hand_is_no_clap():
    guess = person(right=(-0.3, -0.1, 0), inferred=[Joint.HAND_RIGHT])
    assert events_in(tracked([person(), guess, guess, person()]), "clap") == []


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("start", "end", "direction"),
    [
        ((0.6, 0.4, -0.3), (0, 0.4, -0.3), "left"),
        ((0, 0.4, -0.3), (0.6, 0.4, -0.3), "right"),
        ((0.3, 0.2, -0.3), (0.3, 0.8, -0.3), "up"),
        ((0.3, 0.8, -0.3), (0.3, 0.2, -0.3), "down"),
    ],
)
def test_a_swipe_is_named_as_the_player_sees_it_and_the_way_back_is_none(start, end, direction, turned):
    sets = tracked([person(right=place, turned=turned) for place in path_through(start, end, end, start)])
    assert [(event.hand, event.direction) for event in events_in(sets, "swipe")] == [("right", direction)]


@pytest.mark.parametrize("rate", [30, 15])
@pytest.mark.parametrize("width", [0.5, 0.7, 1.0])
@pytest.mark.parametrize("stroke_seconds", [0.27, 0.4, 0.6, 0.8, 1.0])
def test_a_wide_wave_is_no_swipe(stroke_seconds, width, rate):
    out, across = (0.7, 0.6, -0.2), (0.7 - width, 0.6, -0.2)
    places = path_through(*[out, across] * 3, frames=round(stroke_seconds * rate))
    assert events_in(tracked([person(right=place) for place in places], rate), "swipe") == []


def test_raising_lowering_drifting_and_walking_are_no_swipes():
    low, high = (0.3, -0.2, 0), (0.3, 0.8, -0.1)
    scripts = [
        [person(right=place) for place in path_through(low, high, high, high, low)],
        [person(right=place) for place in path_through((0.6, 0.4, 0), (0, 0.4, 0), frames=45)],
        [person(at=place, right=high) for place in path_through((-1, 0, 2), (1, 0, 2), frames=40)],
    ]
    assert [events_in(tracked(script), "swipe") for script in scripts] == [[], [], []]


def real_events(data, clip, *kinds, change=lambda positions: positions, rate=19):
    with kinectviz.open(data / "utd-actions" / "skeletons" / f"{clip}_skeleton.mat") as source:
        return events_in(tracked([Body(1, change(each.bodies[0].positions)) for each in source], rate), *kinds)


PEOPLE = ["s1", "s3", "s5", "s7"]


@pytest.mark.parametrize("who", PEOPLE)
@pytest.mark.parametrize(("action", "direction", "opposite"), [("a1", "left", "right"), ("a2", "right", "left")])
def test_a_real_swipe_fires_for_either_hand_a_child_and_any_heading(data, who, action, direction, opposite):
    def swipes(**more):
        return [(each.hand, each.direction) for each in real_events(data, f"{action}_{who}_t2", "swipe", **more)]

    assert swipes() == swipes(rate=15) == [("right", direction)]
    assert swipes(change=lambda positions: positions * 0.7) == [("right", direction)]
    assert swipes(change=lambda positions: positions[:, ::-1] * (1, 1, -1)) == [("right", direction)]
    assert swipes(change=lambda positions: positions[OTHER_SIDE] * (-1, 1, 1)) == [("left", opposite)]


@pytest.mark.parametrize("who", PEOPLE)
@pytest.mark.parametrize("rate", [15, 19, 30])
def test_no_real_wave_is_a_swipe(data, who, rate):
    assert [real_events(data, f"a3_{who}_t{trial}", "swipe", rate=rate) for trial in (1, 2, 3, 4)] == [[]] * 4


@pytest.mark.parametrize("clip", ["a9_s5_t1", "a10_s3_t1", "a11_s7_t2", "a15_s1_t2"])
def test_real_circles_triangles_and_tennis_are_no_swipes(data, clip):
    assert real_events(data, clip, "swipe") == []


@pytest.mark.parametrize(("clip", "count"), [("s1_t4", 5), ("s5_t1", 2), ("s5_t3", 3), ("s7_t2", 1)])
def test_each_real_clap_of_a_run_counts(data, clip, count):
    assert len(real_events(data, f"a4_{clip}", "clap")) == count


def test_a_quick_run_before_a_kinect_v2_counts_each_clap(data):
    claps = gestures_in(data / "skeleton-json-kinectron" / "recorded_skeleton.json")
    times = [each.time % 1000 for each in claps if each.kind == "clap"]
    assert times[:3] == pytest.approx([1.35, 1.65, 1.95], abs=0.06)


@pytest.mark.parametrize("who", PEOPLE)
@pytest.mark.parametrize("action", ["a6", "a14"])
def test_really_crossing_the_arms_or_gripping_a_bat_is_no_clap(data, who, action):
    assert [real_events(data, f"{action}_{who}_t{trial}", "clap") for trial in (1, 2, 3, 4)] == [[]] * 4


def test_swipes_may_follow_each_other_with_the_hand_kept_up():
    start, end = (0.6, 0.4, -0.3), (0, 0.4, -0.3)
    sets = tracked([person(right=place) for place in path_through(*[start, end, end] * 3)])
    assert [event.direction for event in events_in(sets, "swipe")] == ["left"] * 3
