"""Finds the steps of a walk: straight, through turns, on a treadmill or in place."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan

import numpy as np

from kinectviz.analysis import signals
from kinectviz.analysis.angles import between, direction, dot, leg_lengths
from kinectviz.analysis.signals import Flags
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import ANKLES, HIPS, KNEES

_RATE = 30.0
"""The legs are resampled to this rate, so that the thresholds mean the same for every source."""
_LONGEST_BLINDNESS_SECONDS = 0.25
"""No step can hide in a gap this short."""
_SHORTEST_SIGHT_SECONDS = 0.5
_SMOOTHING = np.array([1, 3, 4, 3, 1]) / 12
_DEGREES_PER_SPEED = 30.0
"""A knee that is bent this much more than the other says as much as an ankle that is 1 m/s faster."""
_FORWARD_WEIGHT = 0.2
_MOVING_SPEED = 0.1
"""The speed of the faster knee, in meters a second, around which the legs begin to count as moving."""
_MOVING_REACH = 4
"""The number of samples to either side over which the knees' speed is averaged."""
_LEAST_SWING = 0.4
"""The least peak that a leg's swing signal must reach for the movement to count as a swing."""
_BETWEEN_SWINGS = 0.1
"""The level of a leg's swing signal under which one swing has ended and the next has not begun."""
_LANDED = 0.1
"""A foot has landed when its swing signal has fallen to this share of its peak."""
_LEAST_TRAVEL_METERS = 0.05
_LEAST_STEP_METERS = 0.1
_LEAST_HEIGHT = 0.86
"""The least height of a walker's pelvis over the lower ankle, as a share of the leg's length."""
_LOW_SECONDS = 0.15
"""Someone whose pelvis is too low for longer than this is sitting, squatting or lunging."""
_NOISE_GAIN = 40.0
"""From a joint's jitter in meters to the swing that it could feign."""
_SHORTEST_SWING_SECONDS = 0.15
_SAME_SWING_SECONDS = 0.5
"""Two swings of the same leg that land within this time are taken as one."""
_LONGEST_STEP_SECONDS = 2.0
_FAINT = 0.3
"""At either end of a walk, a swing with less than this share of the usual strength is a shift of weight."""
_LEAST_IN_PLACE = 3
"""The fewest steps that count as walking in place."""
_LEAST_IN_THE_AIR = 0.5
"""The least share of the time for which a leg swings, when someone walks in place."""
_LEAST_WAY_METERS = 0.3
_LEAST_SHUFFLE_METERS = 0.03
"""An ankle that moves less than this in a swing has stayed on the floor."""
_SETTING_OFF_ROWS = 9
_MISSED_STEP = 1.75
"""An interval this many times the usual one holds a pause, or a step that was not seen."""
_SWAPPED_LEGS = 0.45
"""An interval under this share of the usual one is no step's: the tracker has mixed up the legs."""


@dataclass(frozen=True)
class Step:
    """One step of a walk, which ends as a foot lands."""

    time: float
    """When the foot lands, in seconds on the motion's clock."""
    side: str
    """The foot that lands, which is "left" or "right"."""
    length: float
    """The distance in meters between the ankles, along the direction that the pelvis faces."""
    seconds: float
    """The time since the previous step.

    It is NaN after a pause, a gap or a mix-up of the legs, and cadence and speed then omit the step.
    """


@dataclass(frozen=True)
class Gait:
    """The steps of a walk, with their cadence, speed and length.

    The figures leave out pauses and gaps, and are NaN without two steps in a row.
    """

    each_step: tuple[Step, ...]
    """The steps, in order."""
    cadence: float
    """The number of steps a minute."""
    speed: float
    """The speed of the pelvis over the floor, in meters a second."""
    step_length: float
    """The mean length in meters of the steps that pass the other foot, or of all steps when walking in place."""

    @property
    def steps(self) -> int:
        """The number of steps."""
        return len(self.each_step)

    @property
    def step_times(self) -> tuple[float, ...]:
        """When each foot lands, in seconds, as in `Motion.time`."""
        return tuple(step.time for step in self.each_step)

    def __repr__(self) -> str:
        return f"<Gait: {self.steps} steps, {self.cadence:.1f} a minute, {self.speed:.2f} m/s>"


@dataclass(frozen=True, eq=False)
class _Swing:
    """One leg's time in the air."""

    side: int
    """0 for left and 1 for right."""
    lifting: float
    landing: float
    lead: float
    """Meters by which the foot lands ahead of the other, or behind it."""
    strength: float
    pelvis_from: F64Array
    pelvis: F64Array
    """Where the pelvis is over the floor as the foot lands."""
    carried: float
    """Meters that the foot went over the floor."""
    is_planted: bool
    """Whether the foot stayed in place while the body swayed, as in hip circles and side bends."""
    is_sideways: bool
    """Whether the foot went mainly to the side."""
    crouches: int
    """How many frames before it were not upright. Two swings of one walk have the same count."""
    sets_off: bool
    """Whether the person was seen upright just before it."""


def gait_of(time: F64Array, positions: F64Array, up: F64Array, wrong: Flags) -> Gait:
    """Finds the steps in (T, 25, 3) joint positions, and returns them with the walk's cadence, speed and step
    length. `wrong` marks the frames whose leg joints cannot be trusted.
    """
    legs = positions[:, [HIPS, KNEES, ANKLES]]
    known = np.flatnonzero(~np.isnan(legs).any(axis=(1, 2, 3)) & ~wrong)
    walks: list[list[_Swing]] = []
    for rows in np.split(known, np.flatnonzero(np.diff(time[known]) > _LONGEST_BLINDNESS_SECONDS) + 1):
        if len(rows) > 4 and time[rows[-1]] - time[rows[0]] >= _SHORTEST_SIGHT_SECONDS:
            walks += _walks(_swings(time[rows], legs[rows], up))
    steps, meters = [], 0.0
    for walk in walks:
        seconds = np.diff([swing.landing for swing in walk], prepend=nan)
        if len(walk) > 1:
            usual = _usual(seconds[1:])
            seconds[(seconds > _MISSED_STEP * usual) | (seconds < _SWAPPED_LEGS * usual)] = nan
        ways = np.linalg.norm(np.diff([swing.pelvis for swing in walk], axis=0), axis=1)
        meters += float(ways[~np.isnan(seconds[1:])].sum())
        steps += [
            Step(swing.landing, ("left", "right")[swing.side], swing.lead, since)
            for swing, since in zip(walk, seconds.tolist(), strict=True)
        ]
    if not (timed := [step.seconds for step in steps if step.seconds > 0]):
        return Gait(tuple(steps), nan, nan, nan)
    lengths = [step.length for step in steps]
    passing = [length for length in lengths if length >= _LEAST_STEP_METERS]
    length = float(np.mean(passing if 2 * len(passing) > len(lengths) else lengths))
    return Gait(tuple(steps), 60 * len(timed) / sum(timed), meters / sum(timed), length)


def _usual(intervals: F64Array) -> float:
    """Returns the usual time between steps: a median weighted by time, which a burst of false steps hardly moves.

    Pauses have no weight.
    """
    own = np.sort(intervals[intervals <= 2 * np.median(intervals)])
    return float(own[np.searchsorted(own.cumsum(), own.sum() / 2)])


def _swings(seen_at: F64Array, seen: F64Array, up: F64Array) -> list[_Swing]:
    """Returns the leg swings (the times when a foot is in the air), in order of landing.

    `seen` is the (T, 3, 2, 3) positions of both hips, knees and ankles at the times `seen_at`. A leg swings while
    it moves faster and bends more than the other, in whatever direction the person walks.
    """
    time = np.linspace(seen_at[0], seen_at[-1], round((seen_at[-1] - seen_at[0]) * _RATE) + 1)
    columns = seen.reshape(len(seen), -1).T
    legs = np.transpose([np.interp(time, seen_at, column) for column in columns]).reshape(-1, *seen.shape[1:])
    hips, knees, ankles = legs.swapaxes(0, 1)
    shins = np.stack([knees, ankles], axis=2)
    smooth = _smoothed(shins)
    velocities = np.gradient(smooth, 1 / _RATE, axis=0)
    knee_speeds, ankle_speeds = np.linalg.norm(velocities, axis=-1).transpose(2, 0, 1)
    ahead = np.nan_to_num(direction(np.cross(hips[:, 0] - hips[:, 1], up)))
    bends = _smoothed(np.degrees(between(knees - hips, ankles - knees)))
    # A knee that is merely held bent is no swing.
    moving = (signals.running_mean(knee_speeds.max(axis=1), _MOVING_REACH) / _MOVING_SPEED - 0.5).clip(0, 1)
    activity = ankle_speeds + moving[:, None] * bends / _DEGREES_PER_SPEED
    # On a treadmill both feet move, and the one that swings is the one that goes forward.
    activity += _FORWARD_WEIGHT * dot(velocities[:, :, 1], ahead[:, None])
    left_swings = activity[:, 0] - activity[:, 1]

    pelvis = hips.mean(axis=1)
    height = signals.running_median(time, ((pelvis[:, None] - ankles) @ up).max(axis=1), _LOW_SECONDS)
    is_upright = height >= _LEAST_HEIGHT * np.quantile(leg_lengths(hips, knees, ankles), 0.75)
    lead = dot(ankles[:, 0] - ankles[:, 1], ahead)
    places, feet, crouches = np.cross(pelvis, up), np.cross(ankles, up), np.cumsum(~is_upright)
    least = max(_LEAST_SWING, _NOISE_GAIN * float(np.median(np.linalg.norm(shins - smooth, axis=-1))))

    found = []
    for side, sign in enumerate((1, -1)):
        own = sign * left_swings
        for begin, end in zip(*signals.runs_of(own > _BETWEEN_SWINGS), strict=True):
            if (strength := float(own[begin:end].max())) < least or end - begin < _SHORTEST_SWING_SECONDS * _RATE:
                continue
            first, last = max(begin - 1, 0), begin + np.flatnonzero(own[begin:end] > _LANDED * strength)[-1]
            knee_way, ankle_way = np.linalg.norm(np.ptp(smooth[first : last + 2, side], axis=0), axis=-1)
            is_slight = max(knee_way, ankle_way) < _LEAST_TRAVEL_METERS
            if last + 1 == len(time) or is_slight or crouches[last] > crouches[first]:
                continue
            sway = np.linalg.norm(np.ptp(places[first : last + 2], axis=0))
            moved = ankles[last + 1, side] - ankles[first, side]
            forward, aside = abs(moved @ ahead[first]), abs(moved @ np.cross(up, ahead[first]))
            share = ((own[last] - _LANDED * strength) / (own[last] - own[last + 1])).clip(0, 1)
            found.append(
                _Swing(
                    side,
                    lifting=float(time[first]),
                    landing=float(time[last] + share * (time[last + 1] - time[last])),
                    lead=float(np.abs(lead[last : last + 2]).max()),
                    strength=strength,
                    pelvis_from=places[first],
                    pelvis=places[last] + share * (places[last + 1] - places[last]),
                    carried=float(np.linalg.norm(feet[last + 1, side] - feet[first, side])),
                    is_planted=bool(ankle_way < max(sway, _LEAST_SHUFFLE_METERS)),
                    is_sideways=bool(aside > max(forward, _LEAST_STEP_METERS)),
                    crouches=int(crouches[last]),
                    sets_off=bool(first >= _SETTING_OFF_ROWS and is_upright[first - _SETTING_OFF_ROWS]),
                )
            )
    return sorted(found, key=lambda swing: swing.landing)


def _walks(swings: list[_Swing]) -> Iterator[list[_Swing]]:
    """Yields the leg swings of each walk as a list. In a walk the legs alternate, and the person either covers some
    distance or keeps stepping in place.
    """
    for whole in _runs(swings):
        usual = np.median([swing.strength for swing in whole])
        clear = [number for number, swing in enumerate(whole) if swing.strength >= _FAINT * usual]
        run = whole[clear[0] : clear[-1] + 1]
        way = max(float(np.linalg.norm(swing.pelvis - run[0].pelvis_from)) for swing in run)
        feet = {swing.side for swing in run if swing.carried >= _LEAST_WAY_METERS}
        if len(feet) == 2 and way >= _LEAST_WAY_METERS and (len(run) > 2 or run[0].sets_off):
            # The last foot to move may only be drawn up beside the other.
            yield run[:-1] if run[-1].lead < _LEAST_STEP_METERS else run
        elif _is_walking_in_place(run):
            yield run


def _is_walking_in_place(run: list[_Swing]) -> bool:
    """Returns whether a sequence of alternating leg swings is walking in place, and not swaying or foot tapping.

    For that, the feet must keep going up or forward in turn.
    """
    in_the_air = sum(swing.landing - swing.lifting for swing in run[1:])
    return (
        len(run) >= _LEAST_IN_PLACE
        and in_the_air >= _LEAST_IN_THE_AIR * (run[-1].landing - run[0].landing)
        and sum(swing.is_planted for swing in run) <= len(run) / 2
        and sum(swing.is_sideways for swing in run) < len(run) / 3
    )


def _runs(swings: list[_Swing]) -> list[list[_Swing]]:
    """Groups leg swings into unbroken sequences in which left and right alternate, and returns those as lists."""
    runs: list[list[_Swing]] = []
    for swing in swings:
        last = runs[-1][-1] if runs else None
        longest = _SAME_SWING_SECONDS if last and last.side == swing.side else _LONGEST_STEP_SECONDS
        if last is None or swing.landing - last.landing > longest or swing.crouches != last.crouches:
            runs.append([swing])
        elif swing.side != last.side:
            runs[-1].append(swing)
        elif swing.strength > last.strength:
            runs[-1][-1] = swing
    return runs


def _smoothed(values: F64Array) -> F64Array:
    """Returns the values smoothed over five rows, with no lag."""
    reach = len(_SMOOTHING) // 2
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, len(_SMOOTHING), axis=0) @ _SMOOTHING)
