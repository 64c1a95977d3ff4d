"""Defines `Motion`, which holds one person's joints over a whole take, and filters and measures them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, floor, nan
from numbers import Real
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from kinectviz.analysis import signals
from kinectviz.analysis.angles import ANGLE_KINDS, ANGLES, measure
from kinectviz.analysis.body_tracks import BodyTracks, check_rows
from kinectviz.analysis.chair import ChairRise, chair_rises_in
from kinectviz.analysis.cycles import DIRECTIONS, Repetition, direction_of, repetitions_in
from kinectviz.analysis.gait import Gait, gait_of
from kinectviz.analysis.screening import Doubts, Screening
from kinectviz.analysis.signals import Flags
from kinectviz.analysis.standing import MOST_OFFSET_DEGREES, QUIET_SECONDS, quiet_standing
from kinectviz.model.arrays import F64Array, U8Array, as_whole_number, read_only
from kinectviz.model.bodies import ANKLES, JOINT_COUNT, JOINT_NAMES, Tracking
from kinectviz.model.clock import NOMINAL_RATE, ROUNDING_SECONDS, SECOND
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.floor import FloorSpace, assumed_with
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.markers import markers_within
from kinectviz.model.pickling import ReadOnlyFields
from kinectviz.model.provenance import Marker
from kinectviz.model.stamps import neighbors
from kinectviz.model.wording import worded
from kinectviz.sources.in_memory import excerpt_of_sets
from kinectviz.sources.source import Source, excerpt_of, open_source
from kinectviz.util.extras import import_extra

MAX_RATE = 2000
LEAST_HERTZ = 0.01
_ANY_TIME = 1e12


@dataclass(frozen=True, eq=False, repr=False)
class Motion(ReadOnlyFields):
    """One person's joints over a recording, as arrays with a row for every frame. `Motion.read` makes one. No
    method changes a motion: the filters return a new one.
    """

    time: F64Array
    """The (T,) times of the rows, in seconds on the source's own clock."""
    positions: F64Array
    """The (T, 25, 3) joints in meters; NaN for a joint that was not tracked, and for all of a lost frame."""
    tracking: U8Array
    """The (T, 25) `Tracking` value of each joint."""
    body: int = 0
    """The id of the person's body."""
    up: F64Array = field(default_factory=lambda: np.array([0.0, 1, 0]))
    """The floor's normal, in the positions' space."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The keys and values that were stored with the take."""
    markers: tuple[Marker, ...] = ()
    """The take's labeled instants and intervals that lie within the motion."""
    processing: tuple[str, ...] = ()
    """A sentence for each thing that has been done to the motion, in order."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What the source did not state, such as the "rate" or the "floor", each with a sentence."""
    offsets: Mapping[str, float] = field(default_factory=dict)
    """The degrees that `zeroed` takes off each angle, by the angle's name."""
    _unprocessed: "tuple[Motion, tuple[float, ...]] | None" = field(default=None, init=False)
    """The motion as it was read, if this one was made from it, and the low-pass frequencies used since."""

    @classmethod
    def read(
        cls,
        source: Source | str | os.PathLike[str] | Iterable[FrameSet],
        body: int | None = None,
        *,
        space: str = "camera",
    ) -> "Motion":
        """Returns one person's motion from a recording, a slice of one, a file path or an iterable of frame sets.
        `body` picks the person by body id or, where ids are long, by a number from 1 in order of appearance. The
        default is whoever is near, central and moving. Ids that plainly belong to one person are joined. `space` is
        "camera" or "floor". No image is decoded.
        """
        if space not in ("camera", "floor"):
            raise KinectVizError(f"A motion's space is 'camera' or 'floor', not {space!r}.")
        if isinstance(source, str | os.PathLike):
            with open_source(source) as opened:
                return cls.read(opened, body, space=space)
        people = BodyTracks((excerpt_of(source) if isinstance(source, Source) else None) or excerpt_of_sets(source))
        body = people.choose(None if body is None else as_whole_number(body, "A body", -(2**63), 2**64 - 1))
        motion = motion_of(people, body, people.required_floor() if space == "floor" else None, whole=True)
        return replace(motion, assumed={what: worded(sentence) for what, sentence in motion.assumed.items()})

    def __post_init__(self) -> None:
        for name in ("time", "positions", "tracking"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Motion of body {self.body}: {len(self)} rows at {self.rate:.4g} Hz>"

    def _repr_svg_(self) -> str:
        """Returns the motion's curves as an SVG picture, which a notebook shows."""
        return str(resolve_name("kinectviz.analysis.report.sheet:svg_of")(self))  # the charts import this module

    @property
    def rate(self) -> float:
        """The number of rows a second."""
        return (len(self) - 1) / float(self.time[-1] - self.time[0]) if len(self) > 1 else NOMINAL_RATE

    def fill_gaps(self, seconds: float) -> Self:
        """Returns the motion with each joint's gaps of up to `seconds` bridged by straight lines.

        The new positions count as inferred.
        """
        seconds = _number(seconds, "The longest gap to fill", 0, MAX_SECONDS)
        positions = signals.filled(self.time, self.positions, floor(seconds * self.rate + 0.1))
        tracking = np.maximum(self.tracking, ~np.isnan(positions[..., 0]))
        return self._after(f"gaps of up to {seconds:g} s filled by straight lines", self.time, positions, tracking)

    def lowpass(self, hertz: float) -> Self:
        """Returns the motion smoothed by a low-pass filter that has no lag, and half the power at `hertz`.

        Gaps stay, and the rows on each side of a gap are filtered by themselves.
        """
        hertz = _number(hertz, "A low-pass frequency", LEAST_HERTZ, MAX_RATE)
        if hertz >= self.rate / 2 - 1e-3:
            raise KinectVizError(
                f"Cannot low-pass at {hertz:g} Hz with {self.rate:.4g} frames a second. "
                f"Choose a frequency under {self.rate / 2:.4g} Hz."
            )
        if signals.is_even(self.time):
            positions = signals.lowpassed(self.positions, self.rate, hertz)
        else:
            even = np.linspace(self.time[0], self.time[-1], len(self))
            smooth = signals.lowpassed(signals.interpolated(self.time, self.positions, even), self.rate, hertz)
            positions = signals.interpolated(even, smooth, self.time)
            positions = np.where(np.isnan(positions) | np.isnan(self.positions), self.positions, positions)
        step = f"low-pass at {hertz:g} Hz (second-order Butterworth, forward and back, half power there)"
        return self._after(step, self.time, positions, self.tracking, hertz)

    def resample(self, hertz: float, through: float | None = None) -> Self:
        """Returns the motion resampled to exactly `hertz` rows a second. Gaps are not filled.

        The new times lie a whole number of periods from the time `through`, which by default is the motion's first.
        """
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
        """Returns the part of the motion from `start` to `end` seconds, with both ends included.

        `start` may also be a marker that has an end, or the label of one.
        """
        if isinstance(start, str):
            start = self._stretch_labeled(start)
        if isinstance(start, Marker):
            end, start = start.end if end is None else end, start.time
        start = _number(start, "A stretch's start", -_ANY_TIME, _ANY_TIME)
        end = _ANY_TIME if end is None else _number(end, "A stretch's end", -_ANY_TIME, _ANY_TIME)
        rows = slice(*np.searchsorted(self.time, (start - ROUNDING_SECONDS, end + ROUNDING_SECONDS)))
        if rows.start >= rows.stop:
            raise KinectVizError(
                f"No frame lies in that stretch. Choose times from {self.time[0]:.3f} to {self.time[-1]:.3f} s."
            )
        time, markers = self.time[rows], markers_within(self.markers, start, end + 1 / self.rate)
        return self._changed(
            time=time, positions=self.positions[rows], tracking=self.tracking[rows], markers=markers
        )

    def zeroed(self, start: "float | str | Marker | Motion | None" = None, end: float | None = None) -> Self:
        """Returns the motion with each angle measured from its value while the person stands still.

        `start` and `end` say when that is, as times, a marker or a marker's label. `start` may also be another
        motion of this person. By default it is the stillest half second of standing upright. An angle that is over
        35 degrees from 0 then, as with folded arms, stays as it is.
        """
        if isinstance(start, Motion):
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
        """Returns a copy of the motion with the text `step` added to its log of changes, `processing`."""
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
        """Returns the (T, 25, 3) velocities of the joints in meters a second, by central differences."""
        return signals.slopes(self.time, self.positions)

    def angles(self) -> dict[str, F64Array]:
        """Returns a (T,) array of degrees for each joint angle, by name. 0 is the anatomical position or, after a
        call to `zeroed`, the person's own standing pose.
        """
        return {name: self._angle(name) for name in ANGLES}

    def inferred(self) -> dict[str, Flags]:
        """Returns (T,) booleans for each angle: whether it rests on a joint that was guessed or filled in."""
        return {name: states == Tracking.INFERRED for name, states in self._measured[1].items()}

    def left_out(self) -> dict[str, Flags]:
        """Returns (T,) booleans for each joint angle, by name, that mark the frames which its range of motion
        ignores. In those, the angle depends on an inferred joint, is physically impossible, or is a tracking
        glitch.
        """
        return {name: self._doubts(name).left_out for name in ANGLES}

    def range_of_motion(self, angle: str) -> tuple[float, float]:
        """Returns an angle's least and greatest degrees, without the frames that are wrong or inferred.

        Both are NaN if no other frames remain.
        """
        degrees = self._angle(angle)[~self._doubts(angle).left_out]
        original, lowpasses = self._unprocessed or (self, ())
        unsmeared = original._screening.unsmeared(angle, self.time[0], self.time[-1], lowpasses)
        degrees = np.append(degrees, unsmeared - self.offsets.get(angle, 0))
        return (nan, nan) if np.isnan(degrees).all() else (float(np.nanmin(degrees)), float(np.nanmax(degrees)))

    def repetitions(
        self, angle: str, degrees: float | None = None, *, direction: str | None = None
    ) -> tuple[Repetition, ...]:
        """Returns the exercise repetitions of a joint angle: each time that it swings out and back by `degrees` or
        more. By default that is a third of the angle's range, and at least 15 degrees. The outward swing is the one
        away from the anatomical position, unless `direction` is "increasing", "decreasing" or "both".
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
        """Returns a DataFrame of the joints, their states and the angles, indexed by time.

        Its columns are named as in an exported table.
        """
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
        """Two dicts of (T,) arrays by angle name: the degrees before any zeroing, and the worst `Tracking` value
        among the angle's joints.
        """
        return measure(self.positions, self.tracking, self.up)

    @cached_property
    def _screening(self) -> Screening:
        return Screening(self.time, self.positions, *self._measured)

    def _angle(self, name: str) -> F64Array:
        """Returns one joint angle's (T,) degrees, minus its value in the standing pose if `zeroed` has been
        applied.
        """
        _check_angle(name)
        return self._measured[0][name] - self.offsets.get(name, 0)

    def _doubts(self, name: str) -> Doubts:
        """Returns flags for the frames in which the named joint angle cannot be trusted. Glitches are judged on the
        original motion, before any filtering.
        """
        original, lowpasses = self._unprocessed or (self, ())
        doubts, (degrees, states) = original._screening.doubts(name, self.time, lowpasses), self._measured
        known = ~np.isnan(degrees[name])
        return Doubts(doubts.wrong & known, (doubts.left_out & known) | (states[name] == Tracking.INFERRED))

    def _wrong_legs(self) -> Flags:
        """Returns the rows in which either knee's angle is impossible or a glitch."""
        # As they were read, since a filter's smear would turn each glitch into a gap that hides a step.
        screening = (self._unprocessed[0] if self._unprocessed else self)._screening
        left, right = (screening.doubts(name, self.time, ()).wrong for name in ANGLE_KINDS["knee_flexion"].values())
        return left | right

    def _stretch_labeled(self, label: str) -> Marker:
        """Returns the timeline marker that has this label and spans an interval. Raises KinectVizError unless there
        is exactly one.
        """
        stretches = [marker for marker in self.markers if marker.end is not None]
        if len(found := [marker for marker in stretches if marker.label == label]) > 1:
            raise KinectVizError(f"{len(found)} stretches are labeled {label!r}. Pass one of `motion.markers`.")
        if not found:
            raise KinectVizError(
                f"There is no stretch {label!r}. {suggestion(label, (m.label for m in stretches))}"
            )
        return found[0]

    def _after(self, step: str, time: F64Array, positions: F64Array, tracking: U8Array, *lowpass: float) -> Self:
        """Returns a copy of the motion with these arrays, and with the text `step` added to its log of changes.
        `lowpass` is the frequency of the low-pass filter that made the arrays, if one did.
        """
        return self._changed(*lowpass, time=time, positions=positions, tracking=tracking).noting(step)

    def _changed(self, *lowpass: float, **changes: Any) -> Self:
        """Returns a copy of the motion with the fields in `changes` replaced. So that tracking glitches can still
        be found, the copy remembers the original motion and the frequency of each low-pass filter applied since.
        `lowpass` is the frequency of a filter that has just been applied, if any.
        """
        changed, (original, earlier) = replace(self, **changes), self._unprocessed or (self, ())
        object.__setattr__(changed, "_unprocessed", (original, (*earlier, *lowpass)))
        return changed


def motion_of(
    people: BodyTracks, id: int, space: FloorSpace | None = None, zero_ns: int = 0, whole: bool = False
) -> Motion:
    """Returns the joint motion of the person `id`, from their first frame to their last. With `whole`, it covers
    the entire time range of `people`. Its positions are relative to the floor `space` if one is given, and its
    times count from the timestamp `zero_ns`.
    """
    stamps, all_rows = people.timeline
    own_stamps, own = people.sightings(id, space)
    rows = all_rows[np.searchsorted(stamps, own_stamps)]
    first, last = (all_rows if whole else rows)[[0, -1]].tolist()
    check_rows(count := last - first + 1)
    positions = np.full((count, JOINT_COUNT, 3), np.nan)
    tracking = np.zeros((count, JOINT_COUNT), np.uint8)
    positions[rows - first] = own
    tracking[rows - first] = people.table.rows["tracking"][people.rows(id)] * ~np.isnan(own[..., 0])
    provenance = people.excerpt.index.take.provenance
    return Motion(
        np.interp(np.arange(first, last + 1), all_rows, (stamps - zero_ns) / SECOND),
        positions,
        tracking,
        id,
        np.array([0.0, 1, 0]) if space or not people.floor else people.floor.plane[:3],
        dict(provenance.metadata),
        people.markers(zero_ns),
        processing=people.persons[id].joining,
        assumed=assumed_with(space or people.floor, provenance.assumed),
    )


def check_direction(angle: str, direction: str) -> None:
    """Raises KinectVizError unless `angle` is known and `direction` is "increasing", "decreasing" or "both"."""
    _check_angle(angle)
    if not isinstance(direction, str) or direction not in DIRECTIONS:
        raise KinectVizError(f"A repetition cannot go {direction!r}. {suggestion(str(direction), DIRECTIONS)}")


def _check_angle(name: str) -> None:
    if not isinstance(name, str) or name not in ANGLES:
        raise KinectVizError(f"There is no angle {name!r}. {suggestion(str(name), ANGLES)}")


def _number(value: object, name: str, low: float, high: float) -> float:
    """Returns a caller's value as a float from `low` to `high`, or raises KinectVizError that calls it `name`."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise KinectVizError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)
