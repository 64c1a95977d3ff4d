"""Remembers the room behind people, for the cloud's picture alone. The memory never leaves the GPU."""

import math
from collections import defaultdict
from itertools import groupby

from kinectviz.model.arrays import F32Array, U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import BACKGROUND, Stream
from kinectviz.render.effects.texel_pass import pass_shaders, prefers_compute, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import RGBA16F, RGBA32F, Canvas
from kinectviz.render.panes import Pane
from kinectviz.render.passes.points import Points, SensorPoints
from kinectviz.render.passes.surface import Cells, depth_from_first
from kinectviz.render.sensor_images import SensorImages
from kinectviz.render.sensor_motion import coarse_depth, has_moved
from kinectviz.settings.drawing import RenderSettings

_SETTLING_SECONDS = 5.0
"""How long a thing that is no person must stand still to become part of the room."""
_UNTRACKED_SETTLING_SECONDS = 60.0
"""The same time for a source that does not tell people from things."""
_LONGEST_STEP = 0.5
_DIMMING_SECONDS = 0.6
_SOFTWARE_STRIDE = 2
"""The points for each cell of the room on software GL, which pays for a cell even if it is not drawn."""
_STRIP = 16
"""The least width in points of a strip that is learned with a shader of its own."""
_PERSON_REACH = 4
"""The points to each side at which shaders/room_memory.frag looks for people: its FRINGE, and one for rounding."""


def uses_room(settings: RenderSettings) -> bool:
    """Returns whether these settings remember the room or dim it."""
    return (settings.remember_room or settings.dim_room > 0) and not settings.people_only


class Room:
    """The passes that learn the room's depth and color at each point of the cloud, and draw its hidden part."""

    def __init__(self, gpu: Gpu, points: Points) -> None:
        self._gpu = gpu
        self._points = points
        self._newest = Canvas(gpu, RGBA32F, RGBA16F)
        self._earlier = Canvas(gpu, RGBA32F, RGBA16F)
        self._cells: dict[SensorImages, Cells] = defaultdict(lambda: Cells(gpu))
        self._samples: dict[SensorImages, F32Array] = {}
        self._moved: dict[SensorImages, F32Array] = {}
        """The new sample of each sensor that has moved since the earlier memory."""
        self._sensors: list[SensorPoints] = []
        self._learned_with: object = None
        self._time_ns: int | None = None
        self._seconds = 0.0
        self._presence = 0.0
        """How far the room has been dimmed for people, from 0 to 1."""

    def forget(self) -> None:
        """Makes the next `update` begin with no memory."""
        self._sensors = []
        self._time_ns = None

    def update(self, context: FrameContext) -> Inputs:
        """Learns from the newest points, and returns the uniforms of the room for shaders/cloud_shade.glsl."""
        if self._sensors is not self._points.sensors:
            self._sensors = self._points.sensors
            self._advance(context)
            self._newest.fit(self._points.canvas.size)
            for sensor in self._sensors:
                self._learn(sensor, context.has_people)
                if context.settings.remember_room:
                    self._make_cells(sensor)
        room_gain = 1 - context.settings.dim_room * self._presence
        return {"room_colors": self._newest.textures[1], "room_gain": room_gain}

    def draw(self, pane: Pane, nearest: Canvas) -> None:
        """Adds the keys of the room's hidden part to `nearest`, where it is the nearest surface."""
        for sensor in self._sensors:
            self._cells[sensor.context.images].draw(sensor, pane, self._points.inputs, nearest)

    def _advance(self, context: FrameContext) -> None:
        """Makes the newest memory the earlier one if the frame set is new, and clears it if it no longer holds.

        A frame set that is drawn again builds on the same earlier memory, so it gives the same picture.
        """
        frames, settings = context.frames, context.settings
        is_first = self._time_ns is None
        step = 0.0 if self._time_ns is None else (frames.time_ns - self._time_ns) / SECOND
        self._time_ns = frames.time_ns
        if step:
            self._earlier, self._newest = self._newest, self._earlier
            self._seconds = min(max(step, 0.0), _LONGEST_STEP)
        if step or is_first:
            change = 1.0 if is_first else self._seconds / _DIMMING_SECONDS
            self._presence = min(max(self._presence + (change if context.has_people else -change), 0.0), 1.0)
        if is_first:
            self._seconds = 0.0
            self._earlier.fit(self._points.canvas.size)
        samples = {sensor.context.images: coarse_depth(sensor.context.frames) for sensor in self._sensors}
        coloring = settings.coloring, settings.colormap
        learned_with = list(samples), coloring, settings.clip_box, settings.remember_room
        # After a leap, an untracked person would seem to stand before their own earlier self.
        has_leapt = not 0 <= step <= _LONGEST_STEP and _is_untracked(self._sensors[0])
        is_new = is_first or has_leapt or learned_with != self._learned_with
        if is_new:
            self._earlier.clear()
            self._samples = samples
            self._learned_with = learned_with
        if is_new or step:
            self._moved = {each: now for each, now in samples.items() if has_moved(self._samples[each], now)}
            self._samples |= self._moved

    def _learn(self, sensor: SensorPoints, has_people: bool) -> None:
        """Writes one sensor's rectangle of the newest memory, from the earlier memory and the sensor's points."""
        context = sensor.context
        mask = context.frames.body_index
        defines = switched_on(
            BY_MASK=mask is not None,
            BY_SKELETON=mask is None and has_people,
            REMEMBERS=context.settings.remember_room,
        )
        inputs = {
            "earlier_depths": self._earlier.textures[0],
            "earlier_colors": self._earlier.textures[1],
            "depth_from_first": depth_from_first(sensor),
            "tile_size": sensor.grid,
            "point_step": sensor.step,
            "first_row": sensor.first_row,
            "step_seconds": self._seconds,
            "has_moved": context.images in self._moved,
            "settling_seconds": _UNTRACKED_SETTLING_SECONDS if _is_untracked(sensor) else _SETTLING_SECONDS,
        }
        across, down = sensor.grid
        strips = [(0, across, False)]
        if mask is not None:
            inputs["body_index"] = context.images.body_index.send(mask)
            # Software GL pays for the work on people at every point, so the rest gets a simpler shader.
            if self._gpu.info.is_software:
                strips = strips_by_people(mask, across, sensor.step)
        self._newest.use()
        self._gpu.opaque()
        for first, end, is_far in strips:
            variant = context.defines + defines + switched_on(FAR_FROM_PEOPLE=is_far)
            program = self._gpu.program("room_memory.vert", "room_memory.frag", defines=variant)
            self._newest.framebuffer.viewport = first, sensor.first_row, end - first, down
            program.set(context.inputs, self._points.inputs, inputs).fill()
        self._gpu.start_pass()

    def _make_cells(self, sensor: SensorPoints) -> None:
        """Turns the hidden part of one sensor's newest memory into cells."""
        gpu, cells = self._gpu, self._cells[sensor.context.images]
        stride = _SOFTWARE_STRIDE if gpu.info.is_software and min(sensor.grid) >= _SOFTWARE_STRIDE else 1
        cells.fit(sensor, stride)
        depths, colors = self._newest.textures
        shaders = pass_shaders(prefers_compute(gpu, sensor.context))
        program = gpu.program(*shaders, defines=switched_on(IN_RIG=len(self._sensors) > 1), body="room_cells.glsl")
        program.set(room_depths=depths, room_colors=colors, first_row=sensor.first_row, stride=stride)
        run_pass(gpu, program, cells.canvas)


def strips_by_people(mask: U8Array, across: int, step: float) -> list[tuple[int, int, bool]]:
    """Divides a grid of points into upright strips, and returns (first column, one past the last column, whether
    the strip is far from all people) for each.

    `mask` is the body index. The grid is `across` points wide, and has a point for every `step` of its pixels.
    """
    has_person = mask.min(axis=0) != BACKGROUND

    def is_far(first: int) -> bool:
        start, end = first - _PERSON_REACH, first + _STRIP + _PERSON_REACH
        return not has_person[max(int(start * step), 0) : math.ceil(end * step)].any()

    runs = [(list(firsts), far) for far, firsts in groupby(range(0, across, _STRIP), is_far)]
    return [(firsts[0], min(firsts[-1] + _STRIP, across), far) for firsts, far in runs]


def _is_untracked(sensor: SensorPoints) -> bool:
    """Returns whether nothing in a sensor's frame set tells people from things."""
    context = sensor.context
    parts = context.frames.parts
    return not (context.has_people or Stream.BODIES in parts or Stream.BODY_INDEX in parts)
