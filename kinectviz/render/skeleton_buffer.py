"""The joints' uniform buffer, which holds everybody in view for every shader that draws or follows people.

`BLOCK` is its layout, and must match the `Skeleton` block in shaders/lib/skeleton.glsl. `SkeletonBuffer` fills it
with the bodies, and `JointMotion` adds the players' smoothed joints and velocities for effects.
"""

import moderngl
import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.blobs import MAX_BLOBS
from kinectviz.model.bodies import JOINT_COUNT, NO_PARENT, PARENTS, Body, Tracking, existing_parents
from kinectviz.model.clock import SECOND
from kinectviz.model.filters import BODY_MARGIN
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.players import Player, untracked_player
from kinectviz.render.colormaps import PERSON_COLORS
from kinectviz.render.found_buffer import fingered_hands
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs

PLAYER_HANDS = 2 * MAX_PLAYERS
MAX_HANDS = PLAYER_HANDS + MAX_BLOBS
"""How many hands effects can follow: the players' first, and then bodiless hands, blobs and touches."""
MISSING = -1

BLOCK = np.dtype(
    [
        ("joints", "f4", (MAX_PLAYERS, JOINT_COUNT, 4)),
        ("people", "f4", (MAX_PLAYERS, 4, 4)),
        ("hands", "f4", (MAX_HANDS, 6, 4)),
        ("index_colors", "f4", (MAX_PLAYERS, 4)),
        ("moving_joints", "f4", (MAX_PLAYERS, JOINT_COUNT, 2, 4)),
    ]
)
PARENTS_DEFINE = f"PARENT_JOINTS {', '.join(str(-1 if parent == NO_PARENT else parent) for parent in PARENTS)}"

BYSTANDER_COLOR = (0.6, 0.6, 0.6)
_BYSTANDER_HOLD_NS = SECOND // 2
_LONGEST_STEP_NS = SECOND // 4
_FASTEST = 12.0
"""A joint that seems faster than this, in meters a second, has jumped."""
_FARTHEST = 100.0
_LAG_SECONDS = (-0.1, 0.04)


class SkeletonBuffer:
    """The uniform buffer with the joints, color, hand states and bounding box of each person in view.

    Each person has a slot, which is their index in the buffer's arrays.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._buffer = gpu.own(gpu.ctx.buffer(reserve=BLOCK.itemsize, dynamic=True))
        self.shown: list[Player] = []
        """The people in the buffer. Bystanders take the slots that players leave over.

        Their joints are unsmoothed, so that they stay in register with the images, unless they are predicted.
        """
        self._block = np.zeros(1, BLOCK)
        self.hands, self.moving_joints = self._block["hands"][0], self._block["moving_joints"][0]
        """The parts of the block that effects fill, after `see` and before the first pass."""
        self._joints = self._block["joints"][0]
        self._people = self._block["people"][0]
        self._index_colors = self._block["index_colors"][0]
        self._frames: FrameSet | None = None
        self._with_bodies: FrameSet | None = None
        self._is_written = self._is_sent = False

    def forget(self) -> None:
        self._frames = self._with_bodies = None

    def see(self, frames: FrameSet) -> None:
        """Stores the people of a frame set in `self.shown`, and gives each an index (a slot) in the uniform buffer.

        Call it once for each draw.
        """
        self._is_sent = False
        if frames is self._frames:
            return
        self._frames = frames
        self._is_written = False
        bodies = self._bodies_at(frames)
        playing = {player.id: player.slot for player in frames.players}
        free_slots = [slot for slot in range(MAX_PLAYERS) if slot not in playing.values()]
        predicted = {player.id: player for player in frames.players if player.is_predicted}
        self.shown = [
            predicted.get(body.id)
            or untracked_player(body, playing[body.id] if body.id in playing else free_slots.pop())
            for body in bodies
            if body.id in playing or free_slots
        ]

    def buffer(self) -> moderngl.Buffer:
        """Returns the skeletons' uniform buffer, after filling and uploading it if that has not been done for this
        draw.

        The work is put off until a shader first reads the buffer, because by then the GPU is already busy with the
        images.
        """
        if not self._is_written:
            self._write_all()
        if not self._is_sent:
            self._buffer.write(self._block.data)
        self._is_written = self._is_sent = True
        return self._buffer

    def _bodies_at(self, frames: FrameSet) -> list[Body]:
        """Returns the bodies to draw with a frame set, filling in from earlier ones where it has none of its own.

        Bodies may arrive less often than frame sets. In between, each tracked player keeps their newest body, and
        other people keep theirs for up to half a second.
        """
        if Stream.BODIES in frames.parts:
            self._with_bodies = frames
        bodies = {player.id: player.body for player in frames.players if player.body is not None}
        last = self._with_bodies
        if last is not None and 0 < frames.time_ns - last.time_ns <= _BYSTANDER_HOLD_NS:
            players = {player.id for player in (*last.players, *frames.players)}
            bodies |= {body.id: body for body in last.bodies if body.id not in players}
        own = {body.id for body in frames.bodies}
        return [*frames.bodies, *(body for id, body in bodies.items() if id not in own)]

    def _write_all(self) -> None:
        """Fills the CPU's copy of the uniform buffer with the joints and colors of everybody who is shown."""
        playing = {player.id for player in self._frames.players} if self._frames else ()
        self._joints[...] = MISSING
        self._people[...] = 0
        self._index_colors[:, :3] = PERSON_COLORS
        fingered = {(hand.body, hand.side) for hand in fingered_hands(self._frames)} if self._frames else set()
        for person in self.shown:
            color = PERSON_COLORS[person.slot] if person.id in playing else BYSTANDER_COLOR
            self._write(person, color)
            self._people[person.slot, 1, 2:] = (person.id, "left") in fingered, (person.id, "right") in fingered
            if person.body is not None and person.body.index is not None:
                self._index_colors[person.body.index % MAX_PLAYERS, :3] = color

    def _write(self, person: Player, color: tuple[float, float, float]) -> None:
        """Writes one person's joints, color, hand states and bounding box into the CPU's copy of the uniform
        buffer.
        """
        joints, record = self._joints[person.slot], self._people[person.slot]
        joints[:, :3], joints[:, 3] = person.positions, person.tracking
        joints[~np.isfinite(joints[:, 0])] = MISSING
        record[0, :3] = color
        record[1, :2] = person.left_hand, person.right_hand
        if len(seen := person.positions[joints[:, 3] > 0]):
            record[2, :3], record[3, :3] = seen.min(axis=0) - BODY_MARGIN, seen.max(axis=0) + BODY_MARGIN


class JointMotion:
    """Writes the tracked players' smoothed joint positions and velocities into the skeletons' uniform buffer.

    Shaders read them through shaders/lib/bodies.glsl.
    """

    def __init__(self) -> None:
        self.slots: list[int] = []
        self._frames: FrameSet | None = None
        self._places: dict[int, F32Array] = {}
        self._lead_ns = 0

    @property
    def inputs(self) -> Inputs:
        """The uniforms that give the number of tracked players, and each one's index in the skeletons' uniform
        buffer.
        """
        return {
            "person_count": len(self.slots),
            "person_numbers": [*self.slots, *[0] * (MAX_PLAYERS - len(self.slots))],
        }

    def lag(self, time_ns: int) -> float:
        """Returns how many seconds `time_ns` is after the time of the newest joints, clamped to a small range.

        Shaders use it to move each joint along its velocity. `time_ns` is on the effects' clock.
        """
        seconds = (time_ns - self._lead_ns) / SECOND
        return min(max(seconds, _LAG_SECONDS[0]), _LAG_SECONDS[1])

    def follow(self, frames: FrameSet, time_ns: int, block: F32Array) -> None:
        """Writes a position and a velocity for each joint into `block`.

        `time_ns` is the frame set's time on the effects' clock.
        """
        if frames is self._frames:
            return
        step_ns = 0 if self._frames is None else frames.time_ns - self._frames.time_ns
        earlier = self._places if 0 < step_ns <= _LONGEST_STEP_NS else {}
        self._frames = frames
        self._lead_ns = time_ns
        self._places = {}
        self.slots = [player.slot for player in frames.players]
        block[...] = 0
        for player in frames.players:
            exists = (player.tracking != Tracking.NOT_TRACKED) & (np.abs(player.positions) < _FARTHEST).all(axis=1)
            self._places[player.id] = places = np.where(exists[:, None], player.positions, np.float32(np.nan))
            velocities = (places - earlier.get(player.id, places)) * (SECOND / max(step_ns, 1))
            velocities[~(np.linalg.norm(velocities, axis=1) < _FASTEST)] = 0
            # A missing joint lies on its nearest ancestor, so that the bones still join up.
            stand_ins = np.where(exists, np.arange(len(exists)), existing_parents(exists.tolist()))
            known = stand_ins >= 0
            rows = block[player.slot]
            rows[known, 0, :3], rows[known, 1, :3] = places[stand_ins[known]], velocities[stand_ins[known]]
            rows[:, 0, 3], rows[:, 1, 3] = known, exists
