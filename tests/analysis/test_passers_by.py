"""What keeps a take of many people quick gives the same results as the long way."""

from dataclasses import replace

import numpy as np

from kinectviz import Motion
from kinectviz.analysis import signals
from kinectviz.analysis.summary import summarize
from kinectviz.model.provenance import Marker


def test_joints_with_other_gaps_are_filtered_as_if_each_were_alone():
    time, points = np.arange(200) / 30, np.random.default_rng(0).normal(size=(200, 6, 3))
    points[50:53] = points[100:102, [1, 4]] = points[104:150, 2] = points[:, 5] = np.nan
    for process in (lambda own: signals.filled(time, own, 5), lambda own: signals.lowpassed(own, 30, 6)):
        alone = np.concatenate([process(points[:, [joint]]) for joint in range(6)], axis=1)
        np.testing.assert_array_equal(process(points), alone)


def test_a_stretch_without_the_person_has_no_steps_and_no_angles():
    positions = np.random.default_rng(0).normal((0, 0, 3), 0.3, (90, 25, 3))
    tracking = np.full((90, 25), 2, np.uint8)
    positions[30:], tracking[30:] = np.nan, 0
    motion = replace(Motion(np.arange(90) / 30, positions, tracking), markers=(Marker(2, "away", 2.5),))
    whole, away = summarize(motion)
    assert whole.angles
    assert (away.seen_share, away.angles, away.gait.steps, away.rises) == (0, {}, 0, ())
    assert repr(away.gait) == repr(motion.during("away").gait())
