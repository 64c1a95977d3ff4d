"""Makes examples from what people did, checks that they agree, and adds them to a gesture file."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import Body
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet, body_frames_of
from kinectviz.tracking.gestures.features import features_of, joints_of
from kinectviz.tracking.gestures.gesture_file import (
    MAX_EXAMPLE_SECONDS,
    Examples,
    check_limits,
    checked_name,
    read_gestures,
    write_gestures,
)
from kinectviz.tracking.gestures.matching import best_costs
from kinectviz.tracking.gestures.spotting import Resampler
from kinectviz.tracking.gestures.templates import Template, is_idle, templates_of

log = logging.getLogger(__name__)

_LONE_COST = 1.35
"""An example disagrees if its cheapest match with any other costs this much. A cost under 1 would fire."""
_DOUBTFUL_COST = 0.8
"""Above this, an example may be another person's way of doing the gesture, or a similar but wrong gesture."""
_GROUP_COST = 1.7
"""The cost at which two groups of examples, or a mere pair, disagree. Each may be one person's way of doing it."""
_LEAST_PRESENCE = 0.5
"""The person of an example must be seen in this share of the frames in which the most often seen person is."""


@dataclass(frozen=True, eq=False)
class Example:
    """One performance of a gesture."""

    label: str
    """What messages call the example, such as its file's name."""
    joints: F64Array
    """(ticks, JOINTS, 3) meters in camera space."""


@dataclass(frozen=True)
class Lesson:
    """What a gesture file holds of a gesture that has just been taught."""

    name: str
    example_count: int
    is_pose: bool

    def __str__(self) -> str:
        examples = "1 example" if self.example_count == 1 else f"{self.example_count} examples"
        return f"'{self.name}', a {'pose' if self.is_pose else 'movement'} with {examples}"


class ExampleRecorder:
    """Collects the players' bodies from frame sets, and makes an example of the player who does the most."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._bodies: dict[int, dict[int, Body]] = {}
        """By slot, that player's body at each time. A slot outlasts a change of the sensor's id for a person."""

    def add(self, frames: FrameSet) -> None:
        """Takes the next frame set, which must have been tracked."""
        slots = {player.id: player.slot for player in frames.players}
        for frame in body_frames_of(frames):
            for body in frame.bodies:
                if body.id in slots:
                    self._bodies.setdefault(slots[body.id], {})[frame.time_ns] = body

    def example(self) -> Example:
        """Returns the example. Raises KinectVizError if nobody was in view, or if it is too long."""
        if not self._bodies:
            raise KinectVizError(f"Nobody is in view in {self._label}. Show the gesture where the sensor sees it.")
        least = _LEAST_PRESENCE * max(map(len, self._bodies.values()))
        people = [self._resampled(bodies) for bodies in self._bodies.values() if len(bodies) >= least]
        efforts = [np.square(each).sum() for each in features_of(people)]
        if len(people) > 1:
            log.info("%s shows %d people, and the most active is its example.", self._label, len(people))
        return Example(self._label, people[int(np.argmax(efforts))])

    def _resampled(self, bodies: dict[int, Body]) -> F64Array:
        times = sorted(bodies)
        if times[-1] - times[0] > MAX_EXAMPLE_SECONDS * SECOND:
            raise too_long(self._label)
        joints = joints_of([bodies[time_ns] for time_ns in times])
        resampler = Resampler(joints[0], times[0])
        return np.array([tick for frame in zip(joints, times, strict=True) for tick in resampler.advance(*frame)])


def too_long(label: str) -> KinectVizError:
    """Returns the error for an example that lasts longer than a gesture may."""
    return KinectVizError(
        f"{label} lasts over {MAX_EXAMPLE_SECONDS} s, the limit for one example. Mark each performance as a "
        "stretch that has the gesture's name, or cut one out with `kinectviz record --start S --seconds N`."
    )


def gestures_so_far(path: Path) -> Examples:
    """Returns the examples in a gesture file that is to be added to, or none if it does not exist yet."""
    return read_gestures(path) if os.path.lexists(path) else {}


def teach(name: str, examples: Sequence[Example], path: Path, replace: bool = False) -> Lesson:
    """Adds examples of a gesture to a file, which is made if it does not exist, and returns what it then holds.

    With `replace`, the gesture's earlier examples are dropped. Raises KinectVizError, and leaves the file as it
    was, if an example shows no gesture or disagrees with the others.
    """
    name = checked_name(name)
    gestures = gestures_so_far(path)
    name = next((each for each in gestures if each.casefold() == name.casefold()), name)
    earlier = [] if replace else gestures.get(name, [])
    kept = [Example(f"example {number} in {path}", each) for number, each in enumerate(earlier, 1)]
    together = [*kept, *examples]
    gestures[name] = [each.joints for each in together]
    check_limits(gestures, path)

    features = features_of(gestures[name])
    _refuse_idle(together[len(kept) :], features[len(kept) :])
    _refuse_disagreement(name, together, features, len(kept))
    templates = templates_of(features)
    write_gestures(path, gestures)
    _warn_of_likeness(name, templates, gestures)
    return Lesson(name, len(together), templates[0].is_pose)


def _refuse_idle(examples: list[Example], features: list[F32Array]) -> None:
    """Raises KinectVizError that names the examples in which the person neither moves nor holds a pose."""
    if idle := [each for each, own in zip(examples, features, strict=True) if is_idle(own)]:
        raise KinectVizError(
            f"In {_listed(idle)} the person does little but stand, so the gesture would fire for anyone. Show a "
            "larger movement, or a pose of the arms or legs."
        )


def _refuse_disagreement(name: str, examples: list[Example], features: list[F32Array], kept_count: int) -> None:
    """Raises KinectVizError that names the examples which are unlike the largest group of like ones.

    The first `kept_count` examples are in the file already, and the others must agree with one of them. An example
    that is only somewhat unlike the rest gets a warning.
    """
    costs = best_costs([templates_of([each])[0] for each in features], features)
    costs = np.minimum(costs, costs.T)
    np.fill_diagonal(costs, np.inf)
    has_likeness = costs.min(axis=1) < (_LONE_COST if len(examples) > 2 else _GROUP_COST)
    are_linked = (costs < _GROUP_COST) & has_likeness & has_likeness[:, None]
    are_linked[:kept_count, :kept_count] = True
    np.fill_diagonal(are_linked, True)
    are_joined = np.linalg.matrix_power(are_linked, len(examples))  # directly, or through other examples
    agrees = are_joined[0 if kept_count else are_joined.sum(axis=1).argmax()]
    if agrees.all():
        for example, cost in zip(examples[kept_count:], costs.min(axis=1)[kept_count:], strict=True):
            if _DOUBTFUL_COST < cost < np.inf:
                log.warning("%s differs from the other examples. Check that it shows '%s'.", example.label, name)
        return
    odd, rest = list(compress(examples, ~agrees)), list(compress(examples, agrees))
    others = rest[0].label if len(rest) == 1 else f"the other {len(rest)}"
    afresh = " To drop the gesture's earlier examples, add --replace." if kept_count else ""
    raise KinectVizError(
        f"The examples of '{name}' disagree: {_listed(odd)} {'is' if len(odd) == 1 else 'are'} unlike {others}. "
        f"Leave out what differs, or teach it under another name.{afresh}"
    )


def _warn_of_likeness(name: str, templates: list[Template], gestures: Examples) -> None:
    """Logs a warning for each other gesture on most of whose examples this one would fire too."""
    for other, examples in gestures.items():
        if other != name and np.median(best_costs(templates, features_of(examples)).min(axis=1)) < 1:
            log.warning("'%s' also fires for '%s'. To tell them apart, make them more different.", name, other)


def _listed(examples: list[Example]) -> str:
    return " and ".join(each.label for each in examples)
