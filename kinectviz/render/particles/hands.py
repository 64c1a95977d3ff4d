"""Each hand's path from one frame set to the next, as a curve that the shaders follow between them."""

from dataclasses import dataclass

from pyglm import glm

from kinectviz.model.arrays import Floats
from kinectviz.model.bodies import HandState, Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import EventKind, Player

_LONGEST_STEP_NS = SECOND // 4
_FASTEST = 12.0
"""Meters a second. A hand that seems faster has jumped, and leaves no streak."""
_FARTHEST = 100.0
_SIDES = ((Joint.HAND_LEFT, Joint.WRIST_LEFT), (Joint.HAND_RIGHT, Joint.WRIST_RIGHT))


@dataclass(frozen=True)
class _Path:
    """A cubic over the time between two sets, with velocities in meters a second at its ends."""

    start: glm.vec3
    end: glm.vec3
    start_velocity: glm.vec3
    end_velocity: glm.vec3

    def at(self, share: float, seconds: float) -> tuple[glm.vec3, glm.vec3]:
        """Position and velocity, by the same formula as `hand_at` in the shader."""
        chord, first, last = self.end - self.start, self.start_velocity * seconds, self.end_velocity * seconds
        square, cube = 3 * chord - 2 * first - last, first + last - 2 * chord
        position = self.start + share * (first + share * (square + share * cube))
        return position, (first + share * (2 * square + 3 * share * cube)) / seconds


class HandPaths:
    def __init__(self) -> None:
        self.start_ns = self.end_ns = 0
        self.numbers: tuple[int, ...] = ()
        """The hands in view. A hand's number is twice its player's slot, plus one for the right."""
        self.bursts: set[int] = set()
        """The hands that have let go or clapped, until the particles have answered."""
        self._paths: dict[tuple[int, int], _Path] = {}
        self._frames: FrameSet | None = None

    @property
    def seconds(self) -> float:
        return max(self.end_ns - self.start_ns, 1000) / SECOND

    def share_at(self, time_ns: int) -> float:
        """How far along their paths the hands are; past 1 once they wait for the next set."""
        return (time_ns - self.start_ns) / SECOND / self.seconds

    def follow(self, frames: FrameSet, simulated_ns: int, block: Floats) -> None:
        """Begin new paths where the particles have left the hands, and write them as `HandPath`s."""
        if frames is self._frames:
            return
        self._frames = frames
        start_ns = min(max(simulated_ns, self.start_ns), self.end_ns)
        continues = 0 < frames.time_ns - self.end_ns <= _LONGEST_STEP_NS
        reached = {
            key: path.at(self.share_at(start_ns), self.seconds) for key, path in self._paths.items() if continues
        }
        self.start_ns, self.end_ns = start_ns if continues else frames.time_ns, frames.time_ns
        self._paths = {}
        block[...] = 0
        for player in frames.players:
            for side, state in enumerate((player.left_hand, player.right_hand)):
                number = 2 * player.slot + side
                if (path := self._path(player, side, reached.get((player.id, number)))) is not None:
                    self._paths[player.id, number] = path
                    is_fist = state == HandState.CLOSED
                    block[number] = (
                        (*path.start, 1),
                        (*path.end, is_fist),
                        (*path.start_velocity, 0),
                        (*path.end_velocity, 0),
                    )
        self.numbers = tuple(number for _, number in self._paths)
        for event in frames.events:
            if event.kind in (EventKind.RELEASE, EventKind.CLAP):
                sides = (0, 1) if event.hand is None else (event.hand == "right",)
                self.bursts.update(2 * event.slot + side for side in sides)
        self.bursts.intersection_update(self.numbers)

    def _path(self, player: Player, side: int, reached: tuple[glm.vec3, glm.vec3] | None) -> _Path | None:
        joint = next((joint for joint in _SIDES[side] if player.tracking[joint] != Tracking.NOT_TRACKED), None)
        if joint is None:
            return None
        end = glm.vec3(player.positions[joint].tolist())
        if not glm.length(end) < _FARTHEST:
            return None
        still = glm.vec3()
        start, start_velocity = reached or (end, still)
        velocity = (end - start) / self.seconds
        is_guess = player.tracking[joint] == Tracking.INFERRED
        if glm.length(velocity) > (_FASTEST / 4 if is_guess else _FASTEST):
            return _Path(end, end, still, still)
        # Partway to a parabola's end slope: rounds the corners without ringing.
        return _Path(start, end, start_velocity, velocity + (velocity - start_velocity) * 0.4)
