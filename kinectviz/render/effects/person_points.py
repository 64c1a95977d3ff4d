"""Works out, for effects, which of the cloud's points are people and how fast those points move."""

import numpy as np

from kinectviz.model.clock import SECOND
from kinectviz.model.frames import Stream
from kinectviz.render.effects.texel_pass import engine_pass, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import R16UI, RG32F, RGBA16F, Canvas, PingPong
from kinectviz.render.passes.points import Points
from kinectviz.render.sensor_motion import coarse_depth, has_moved

_CUT_OUT_BELOW = 0.25
"""A depth image in which a smaller share of pixels than this has a reading has had its background removed."""


class PersonPoints:
    """Labels each point of the cloud with the person that it belongs to and its velocity, for effects.

    People are found from the body index image, from nearness to bones or to blobs, or by comparison with the
    learned depth of the empty room. For a source without depth, it makes up points for the people: from their mask,
    or else around their bones.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._labels = Canvas(gpu, RGBA16F)
        self._room = PingPong(gpu, RG32F)
        self._synthetic_depth = Canvas(gpu, R16UI)
        self._synthetic_points = Points(gpu)
        self._made_from: object = None
        self._inputs: Inputs = {}
        self._room_seen_ns: int | None = None
        self._room_sample = np.zeros(0, np.float32)

    def forget(self) -> None:
        self._made_from = self._room_seen_ns = None

    def inputs(self, context: FrameContext, points: Points, bodies: Inputs, streams: set[Stream]) -> Inputs:
        """Returns the point cloud's uniforms, plus the texture `point_people` with each point's person and
        velocity.

        The result is cached.
        """
        made_from = context.frames, context.settings.revision, context.depth_range, points.canvas.texture
        if made_from != self._made_from:
            self._made_from = made_from
            self._inputs = self._label(context, points, {**context.inputs, **bodies, "joints_lag": 0.0}, streams)
        return self._inputs

    def _label(self, context: FrameContext, points: Points, shared: Inputs, streams: set[Stream]) -> Inputs:
        """Labels each point of the cloud with its person and its velocity, using label.glsl.

        It returns the points' shader inputs, with those labels added as the texture `point_people`.
        """
        gpu, frames = self._gpu, context.frames
        has_mask = frames.body_index is not None
        if frames.body_index is not None:
            shared = {**shared, "body_index": context.images.body_index.send(frames.body_index)}
        if points.is_empty and Stream.DEPTH not in streams:
            points = self._synthesize_points(context, shared, has_mask)
        by_room = not has_mask and not streams & {Stream.BODIES, Stream.BODY_INDEX}
        is_cut_out = points is self._synthetic_points or (by_room and _is_cut_out(context))
        if by_room and not is_cut_out:
            shared = {**shared, **self._learn_room(context, points)}
        defines = switched_on(BY_MASK=has_mask, CUT_OUT=is_cut_out, BY_ROOM=by_room and not is_cut_out)
        defines += switched_on(BY_BLOBS=frames.found_blobs and not frames.players)
        self._labels.fit(points.canvas.size)
        run_pass(
            gpu,
            engine_pass(gpu, context, "label", context.defines + defines).set(shared, points.inputs),
            self._labels,
        )
        return {**points.inputs, "point_people": self._labels.texture}

    def _synthesize_points(self, context: FrameContext, shared: Inputs, has_mask: bool) -> Points:
        """Returns a made-up point cloud of the people in view, for a source that has no depth.

        Its depth is rendered from the people's mask if `has_mask` is true, and otherwise around their bones.
        """
        gpu = self._gpu
        calibration = context.frames.calibration
        rays = context.images.rays.send(calibration.rays)
        self._synthetic_depth.fit(rays.size)
        self._synthetic_depth.use()
        gpu.opaque()
        defines = context.defines + switched_on(BY_MASK=has_mask)
        gpu.program("layers/synthetic_depth.frag", defines=defines).set(shared, rays=rays).fill()
        self._synthetic_points.update(context, self._synthetic_depth.texture)
        return self._synthetic_points

    def _learn_room(self, context: FrameContext, points: Points) -> Inputs:
        """Updates the depth of the empty room with this frame set, and returns it as the uniform `room`."""
        time_ns = context.frames.time_ns
        seen_ns = self._room_seen_ns
        self._room_seen_ns = time_ns
        self._room.turn(points.canvas.size)
        sample = coarse_depth(context.frames)
        if seen_ns is None or has_moved(self._room_sample, sample):
            self._room.older.clear()
            self._room_sample = sample
        seconds = 0.0 if seen_ns is None else min(max((time_ns - seen_ns) / SECOND, 0.0), 0.5)
        program = engine_pass(self._gpu, context, "room")
        run_pass(
            self._gpu, program.set(points.inputs, room=self._room.older.texture, seconds=seconds), self._room.newest
        )
        return {"room": self._room.newest.texture}


def _is_cut_out(context: FrameContext) -> bool:
    """Returns whether the points are already only the people, with the background removed."""
    return bool(
        context.settings.clip_box
        or context.frames.depth is None
        or np.mean(coarse_depth(context.frames) > 0) < _CUT_OUT_BELOW
    )
