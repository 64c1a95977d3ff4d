"""`Motion`, but for where it is read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, floor, nan
from numbers import Real
from typing import Any, Self

import numpy as np

from kinectviz.analysis import signals
from kinectviz.analysis.angles import ANGLE_KINDS, ANGLES, measure
from kinectviz.analysis.chair import ChairRise, chair_rises_in
from kinectviz.analysis.cycles import DIRECTIONS, Repetition, direction_of, repetitions_in
from kinectviz.analysis.gait import Gait, gait_of
from kinectviz.analysis.screening import Doubts, Screening
from kinectviz.analysis.signals import Flags
from kinectviz.analysis.standing import MOST_OFFSET_DEGREES, QUIET_SECONDS, quiet_standing
from kinectviz.analysis.timing import is_even
from kinectviz.model.arrays import F64Array, U8Array, read_only
from kinectviz.model.bodies import ANKLES, JOINT_NAMES, Tracking
from kinectviz.model.clock import NOMINAL_RATE
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.markers import markers_within
from kinectviz.model.provenance import Marker
from kinectviz.model.stamps import neighbors
from kinectviz.util.extras import import_extra

MAX_ROWS = 2_000_000
MAX_RATE = 2000
LEAST_HERTZ = 0.01
_ROUNDING_SECONDS = 1e-4
_ANY_TIME = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Movement:
    """One person, with a row for every frame. No method changes it."""

    time: F64Array
    """(T,) seconds on the source's own clock."""
    positions: F64Array
    """(T, 25, 3) meters; NaN for a joint that was not tracked, and for all of a lost frame."""
    tracking: U8Array
    """(T, 25) values of `Tracking`."""
    body: int = 0
    up: F64Array = field(default_factory=lambda: np.array([0.0, 1, 0]))
    """The floor's normal, in the positions' space."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    markers: tuple[Marker, ...] = ()
    processing: tuple[str, ...] = ()
    """What has been done to it, in order."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What its source did not state, such as the "rate" or the "floor", each with a sentence."""
    offsets: Mapping[str, float] = field(default_factory=dict)
    """By angle, the degrees that `zeroed` takes off."""
    _unprocessed: "tuple[Movement, tuple[float, ...]] | None" = field(default=None, init=False)
    """The motion as it was read, if this one was made from it, and the low-pass frequencies used since."""

    def __post_init__(self) -> None:
        for name in ("time", "positions", "tracking"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Motion of body {self.body}: {len(self)} rows at {self.rate:.4g} Hz>"

    @property
    def rate(self) -> float:
        """Rows a second."""
        return (len(self) - 1) / float(self.time[-1] - self.time[0]) if len(self) > 1 else NOMINAL_RATE

    def fill_gaps(self, seconds: float) -> Self:
        """Bridges a joint's gaps of up to this long with straight lines, which count as inferred."""
        seconds = _number(seconds, "The longest gap to fill", 0, MAX_SECONDS)
        positions = signals.filled(self.time, self.positions, floor(seconds * self.rate + 0.1))
        tracking = np.maximum(self.tracking, ~np.isnan(positions[..., 0]))
        return self._after(f"gaps of up to {seconds:g} s filled by straight lines", self.time, positions, tracking)

    def lowpass(self, hertz: float) -> Self:
        """With no lag, and half the power at this frequency. Gaps stay, and each side is filtered by itself."""
        hertz = _number(hertz, "A low-pass frequency", LEAST_HERTZ, MAX_RATE)
        if hertz >= self.rate / 2 - 1e-3:
            raise KinectVizError(
                f"Cannot low-pass at {hertz:g} Hz with {self.rate:.4g} frames a second. "
                f"Choose a frequency under {self.rate / 2:.4g} Hz."
            )
        if is_even(self.time):
            positions = signals.lowpassed(self.positions, self.rate, hertz)
        else:
            even = np.linspace(self.time[0], self.time[-1], len(self))
            smooth = signals.lowpassed(signals.interpolated(self.time, self.positions, even), self.rate, hertz)
            positions = signals.interpolated(even, smooth, self.time)
            positions = np.where(np.isnan(positions) | np.isnan(self.positions), self.positions, positions)
        step = f"low-pass at {hertz:g} Hz (second-order Butterworth, forward and back, half power there)"
        return self._after(step, self.time, positions, self.tracking, hertz)

    def resample(self, hertz: float, through: float | None = None) -> Self:
        """At an exact rate, in step with its first time, or with the time `through`. Gaps stay."""
        hertz = _number(hertz, "A rate to resample at", LEAST_HERTZ, MAX_RATE)
        origin = self.time[0] if through is None else _number(through, "A time", -_ANY_TIME, _ANY_TIME)
        first, last = (self.time[[0, -1]] - origin) * hertz
        numbers = range(ceil(first - 1e-3), max(floor(last + 1e-3), ceil(first - 1e-3)) + 1)
        check_rows(len(numbers))
        time = origin + np.arange(numbers.start, numbers.stop) / hertz
        before, after = neighbors(self.time, time)
        positions = signals.interpolated(self.time, self.positions, time)
        tracking = np.minimum(self.tracking[before], self.tracking[after])
        return self._after(f"resampled at {hertz:g} Hz by cubic curves", time, positions, tracking)

    def during(self, start: float | str | Marker, end: float | None = None) -> Self:
        """A stretch, given by its times, its marker or its label. Both ends are included."""
        if isinstance(start, str):
            start = self._stretch_labeled(start)
        if isinstance(start, Marker):
            end, start = start.end if end is None else end, start.time
        start = _number(start, "A stretch's start", -_ANY_TIME, _ANY_TIME)
        end = _ANY_TIME if end is None else _number(end, "A stretch's end", -_ANY_TIME, _ANY_TIME)
        rows = slice(*np.searchsorted(self.time, (start - _ROUNDING_SECONDS, end + _ROUNDING_SECONDS)))
        if rows.start >= rows.stop:
            raise KinectVizError(
                f"No frame lies in that stretch. Choose times from {self.time[0]:.3f} to {self.time[-1]:.3f} s."
            )
        time, markers = self.time[rows], markers_within(self.markers, start, end + 1 / self.rate)
        return self._changed(
            time=time, positions=self.positions[rows], tracking=self.tracking[rows], markers=markers
        )

    def zeroed(self, start: "float | str | Marker | Movement | None" = None, end: float | None = None) -> Self:
        """Returns the motion with each angle counted from its value in quiet standing.

        The standing is a stretch, given as to `during`, or another motion of this person; by default, the stillest
        half second upright. An angle that is over 35 degrees from 0 then, as with folded arms, stays as it is.
        """
        if isinstance(start, Movement):
            standing = start
        else:
            standing = self.quiet_standing() if start is None else self.during(start, end)
        offsets, unseen = {}, standing.left_out()
        for name, degrees in standing._measured[0].items():
            sound = degrees[~np.isnan(degrees) & ~unseen[name]]
            if len(sound) and abs(offset := float(np.median(sound))) <= MOST_OFFSET_DEGREES:
                offsets[name] = offset
        when = f"from {standing.time[0]:.2f} to {standing.time[-1]:.2f} s"
        if not offsets:
            raise KinectVizError(
                f"Body {self.body} is not seen standing {when}. Choose another stretch to zero on."
            )
        rest = [name for name in ANGLES if name not in offsets and not np.isnan(self._measured[0][name]).all()]
        step = f"angles zeroed on standing {when}" + (f", but not {', '.join(rest)}" if rest else "")
        return self._changed(offsets=offsets).noting(step)

    def noting(self, step: str) -> Self:
        """Returns the same motion, with one more step in its `processing`."""
        return self._changed(processing=(*self.processing, step))

    def quiet_standing(self) -> Self:
        """Returns the stillest half second in which the person stands straight."""
        wrong = {name: self._doubts(name).wrong for name in ANGLES}
        if (rows := quiet_standing(self.rate, self._measured[0], wrong)) is None:
            raise KinectVizError(
                f"Body {self.body} never stands straight and still for {QUIET_SECONDS:g} s. "
                "Give the times or the label of a stretch to zero on."
            )
        return self.during(*self.time[rows][[0, -1]].tolist())

    def velocities(self) -> F64Array:
        """(T, 25, 3) meters a second, by central differences."""
        return signals.slopes(self.time, self.positions)

    def angles(self) -> dict[str, F64Array]:
        """By name, (T,) degrees. 0 is the anatomical position, or after `zeroed` quiet standing."""
        return {name: self._angle(name) for name in ANGLES}

    def inferred(self) -> dict[str, Flags]:
        """For each angle, (T,) booleans: whether it rests on a joint that was guessed or filled in."""
        return {name: states == Tracking.INFERRED for name, states in self._measured[1].items()}

    def left_out(self) -> dict[str, Flags]:
        """For each angle, (T,) booleans: whether the frame is left out, as inferred, impossible or a glitch."""
        return {name: self._doubts(name).left_out for name in ANGLES}

    def range_of_motion(self, angle: str) -> tuple[float, float]:
        """Returns its least and greatest degrees, untouched by wrong or inferred frames; NaN if all are such."""
        degrees = self._angle(angle)[~self._doubts(angle).left_out]
        original, lowpasses = self._unprocessed or (self, ())
        unsmeared = original._screening.unsmeared(angle, self.time[0], self.time[-1], lowpasses)
        degrees = np.append(degrees, unsmeared - self.offsets.get(angle, 0))
        return (nan, nan) if np.isnan(degrees).all() else (float(np.nanmin(degrees)), float(np.nanmax(degrees)))

    def repetitions(
        self, angle: str, degrees: float | None = None, *, direction: str | None = None
    ) -> tuple[Repetition, ...]:
        """Returns each time it swings out and back by `degrees`: by default a third of its range, and at least 15.

        Out is away from the anatomical position, unless `direction` is "increasing", "decreasing" or "both".
        """
        least = None if degrees is None else _number(degrees, "A repetition's degrees", 0.1, 360)
        if direction is None:
            direction = direction_of(angle, *self.range_of_motion(angle))
        check_direction(angle, direction)
        return repetitions_in(angle, self.time, self._angle(angle), self._doubts(angle), least, direction)

    def gait(self) -> Gait:
        """Returns the steps, with their cadence, speed and length."""
        unseen = (self.tracking[:, ANKLES] < Tracking.TRACKED).all(axis=1)
        return gait_of(self.time, self.positions, self.up, self._wrong_legs() | unseen)

    def chair_rises(self) -> tuple[ChairRise, ...]:
        """Returns each time that the person gets up from a seat. Squats do not count."""
        return chair_rises_in(self.time, self.positions, self.up, self._wrong_legs())

    def to_pandas(self) -> Any:
        """A DataFrame of joints, their states and the angles, named as in an exported table and indexed by time."""
        pandas = import_extra("pandas", "study")
        names = [f"{joint}_{axis}" for joint in JOINT_NAMES for axis in "xyz"]
        columns: dict[str, Any] = dict(zip(names, self.positions.reshape(len(self), -1).T, strict=True))
        columns |= {f"{joint}_state": states for joint, states in zip(JOINT_NAMES, self.tracking.T, strict=True)}
        columns |= {f"{name}_deg": degrees for name, degrees in self.angles().items()}
        columns |= {f"{name}_inferred": flags for name, flags in self.inferred().items()}
        frame = pandas.DataFrame(columns, index=pandas.Index(self.time, name="time_s"))
        frame.attrs = {"body": self.body, "metadata": dict(self.metadata), "processing": list(self.processing)}
        frame.attrs["assumed"] = dict(self.assumed)
        return frame

    @cached_property
    def _measured(self) -> tuple[dict[str, F64Array], dict[str, U8Array]]:
        return measure(self.positions, self.tracking, self.up)

    @cached_property
    def _screening(self) -> Screening:
        return Screening(self.time, self.positions, *self._measured)

    def _angle(self, name: str) -> F64Array:
        _check_angle(name)
        return self._measured[0][name] - self.offsets.get(name, 0)

    def _doubts(self, name: str) -> Doubts:
        original, lowpasses = self._unprocessed or (self, ())
        doubts, (degrees, states) = original._screening.doubts(name, self.time, lowpasses), self._measured
        known = ~np.isnan(degrees[name])
        return Doubts(doubts.wrong & known, (doubts.left_out & known) | (states[name] == Tracking.INFERRED))

    def _wrong_legs(self) -> Flags:
        # As they were read, since a filter's smear would turn each glitch into a gap that hides a step.
        screening = (self._unprocessed[0] if self._unprocessed else self)._screening
        left, right = (screening.doubts(name, self.time, ()).wrong for name in ANGLE_KINDS["knee_flexion"].values())
        return left | right

    def _stretch_labeled(self, label: str) -> Marker:
        stretches = [marker for marker in self.markers if marker.end is not None]
        if len(found := [marker for marker in stretches if marker.label == label]) > 1:
            raise KinectVizError(f"{len(found)} stretches are labeled {label!r}. Pass one of `motion.markers`.")
        if not found:
            raise KinectVizError(
                f"There is no stretch {label!r}. {suggestion(label, (m.label for m in stretches))}"
            )
        return found[0]

    def _after(self, step: str, time: F64Array, positions: F64Array, tracking: U8Array, *lowpass: float) -> Self:
        return self._changed(*lowpass, time=time, positions=positions, tracking=tracking).noting(step)

    def _changed(self, *lowpass: float, **changes: Any) -> Self:
        changed, (original, earlier) = replace(self, **changes), self._unprocessed or (self, ())
        object.__setattr__(changed, "_unprocessed", (original, (*earlier, *lowpass)))
        return changed


def check_direction(angle: str, direction: str) -> None:
    """Raises KinectVizError unless there are such an angle and such a direction of repetitions."""
    _check_angle(angle)
    if not isinstance(direction, str) or direction not in DIRECTIONS:
        raise KinectVizError(f"A repetition cannot go {direction!r}. {suggestion(str(direction), DIRECTIONS)}")


def _check_angle(name: str) -> None:
    if not isinstance(name, str) or name not in ANGLES:
        raise KinectVizError(f"There is no angle {name!r}. {suggestion(str(name), ANGLES)}")


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise KinectVizError(
            f"This motion would have {count} rows, and the limit is {MAX_ROWS}. "
            "Take a part of it (--start and --seconds, or a slice of the source), or a lower rate."
        )


def _number(value: object, name: str, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise KinectVizError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)
