"""Made-up people for the tracker to follow."""

import numpy as np

from kinectviz import Body, FrameSet, Joint, Tracker, Tracking


def person(
    id=1, at=(0, 0, 2), left=(-0.3, -0.1, 0), right=(0.3, -0.1, 0), inferred=(), missing=(), turned=False, **hands
):
    """Faces the sensor unless `turned`. The hands' places are from the base of the spine."""
    positions = np.zeros((25, 3))
    positions[[Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT]] = (-0.2, 0.5, 0), (0.2, 0.5, 0)
    positions[[Joint.HAND_LEFT, Joint.HAND_RIGHT]] = left, right
    if turned:
        positions *= (-1, 1, -1)
    positions[list(missing)] = np.nan
    tracking = np.full(25, Tracking.TRACKED)
    tracking[list(inferred)] = Tracking.INFERRED
    return Body(id, positions + at, tracking=tracking, **hands)


def frames_at(time, *bodies):
    return FrameSet.from_arrays(bodies=bodies, time=time)


def tracked(script, rate=30, **options):
    """Each entry is a body, a list of them, or None for a set that has no body frame."""
    tracker, sets = Tracker(**options), []
    for number, entry in enumerate(script):
        bodies = [entry] if isinstance(entry, Body) else entry
        frames = FrameSet.from_arrays(np.zeros((2, 2), np.uint16), bodies=bodies, time=number / rate)
        sets.append(tracker.track(frames))
    return sets


def events_in(sets, *kinds):
    return [event for frames in sets for event in frames.events if event.kind in kinds]
