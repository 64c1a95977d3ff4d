"""Scripts the demo's `hands` scene, in which one performer shows what gestures and fingers can do, over and
over.
"""

from math import cos, pi, sin

from kinectviz.drivers.demo.moves import AT_REST, Arm, ease, mixed, through, wave
from kinectviz.drivers.demo.performance import FIRST_ID, HOST, SCALES, Person
from kinectviz.drivers.demo.posing import Place, pose_at

LOOP_SECONDS = 20.0
DWELL = (0.9, 3.6)
"""The seconds into the loop between which the right hand is held still, out to the side."""
HANDS_UP = (5.0, 6.7)
DRAWING = (8.3, 12.3)
"""The seconds between which the right hand pinches, and draws a heart."""
POINTING = (13.3, 14.3)
FIST = (14.9, 15.3)
WAVING = (16.2, 18.7)

_PLACE = Place(0, 2.3, 0)
_PALM_FORWARD = 0.1
_AT_THE_SIDE = Arm(0.42, 0.05, 0.14, _PALM_FORWARD)
_OVERHEAD = Arm(0.12, 0.47, 0.1, _PALM_FORWARD)
_IN_FRONT = Arm(0.2, -0.08, 0.32, 0.7)
_HEART_METERS = 0.011
"""The size of one unit of the heart's curve, which is 32 units wide."""


def presenter_at(time: float) -> Person:
    """Returns the performer of the `hands` scene at a time in seconds."""
    since = time % LOOP_SECONDS
    left = through(since, (4.1, AT_REST), *_held(HANDS_UP, _OVERHEAD), (7.6, AT_REST))
    return Person(HOST, FIRST_ID, pose_at(time, lambda _: _PLACE, (left, _right_arm(since)), SCALES[HOST]))


def _right_arm(time: float) -> Arm:
    """Returns the right arm's pose at a time within the loop."""
    pen = _on_the_heart(ease(time, *DRAWING))
    arm = through(
        time,
        (0.1, AT_REST),
        *_held(DWELL, _AT_THE_SIDE),
        *_held(HANDS_UP, _OVERHEAD),
        *_held((7.7, 8.0), pen),
        *_held(DRAWING, pen._replace(pinch=1)),
        (12.6, pen),
        *_held(POINTING, _IN_FRONT._replace(fist=1, point=1)),
        (14.6, _IN_FRONT),
        *_held(FIST, _IN_FRONT._replace(fist=1)),
        *_held((15.6, WAVING[1]), _IN_FRONT),
        (19.7, AT_REST),
    )
    start, end = WAVING
    return mixed(arm, wave(time - WAVING[0])[0], ease(time, start - 0.6, start) - ease(time, end, end + 0.9))


def _held(times: tuple[float, float], arm: Arm) -> list[tuple[float, Arm]]:
    """Returns the two keyframes that hold an arm in one pose from one time to another."""
    return [(time, arm) for time in times]


def _on_the_heart(part: float) -> Arm:
    """Returns the arm whose open hand is `part` of the way round a heart, which begins and ends at its notch."""
    angle = 2 * pi * part
    across = 16 * sin(angle) ** 3
    up = 13 * cos(angle) - 5 * cos(2 * angle) - 2 * cos(3 * angle) - cos(4 * angle)
    return _IN_FRONT._replace(out=_IN_FRONT.out + _HEART_METERS * across, up=_IN_FRONT.up + _HEART_METERS * up)
