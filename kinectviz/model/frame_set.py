"""Defines `FrameSet`, which holds everything that a source saw at one instant."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F32Array, F64Array, U8Array, U16Array, as_whole_number, check_type, read_only
from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.bodies import Body
from kinectviz.model.calibration import Calibration, back_project
from kinectviz.model.clock import SECOND
from kinectviz.model.demand import Demand
from kinectviz.model.depth_filters import LONGEST_MEMORY_NS
from kinectviz.model.errors import KinectVizError
from kinectviz.model.filters import (
    FilterArguments,
    Filters,
    Mask,
    in_box,
    indexed_as,
    near_bodies,
    warn_that_nobody_is_known,
)
from kinectviz.model.frames import (
    BACKGROUND,
    BodyFrame,
    BodyIndexFrame,
    ColorFrame,
    DepthFrame,
    Frame,
    InfraredFrame,
    Stream,
)
from kinectviz.model.hands import Hand
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.mesh import Mesh, cloud_of, merged, mesh_of, normals_of
from kinectviz.model.occlusion import hidden_from_color
from kinectviz.model.pickling import ReadOnlyFields
from kinectviz.model.players import Event, Player, untracked_player
from kinectviz.model.poses import IDENTITY, moved
from kinectviz.model.provenance import Provenance
from kinectviz.model.registration import UNSEEN_SHADE, color_pixels_of, depth_seen_by_color, point_colors_of
from kinectviz.model.surface import Surface
from kinectviz.model.user_arrays import calibration_for, frames_from_arrays, provenance_for, stamp_of

_Part = TypeVar("_Part", bound=Frame)


@dataclass(frozen=True, eq=False, repr=False)
class FrameSet(ReadOnlyFields):
    """The frames of one instant, such as depth, color and bodies, with their calibration.

    It also holds the tracked people (`players`) and what they just did (`events`), such as entering or clapping.
    """

    index: int
    """The set's number in its source, from 0."""
    time_ns: int
    """The set's time in nanoseconds, on the source's own clock."""
    calibration: Calibration
    """The lenses that relate the set's pixels to camera space."""
    parts: Mapping[Stream, Frame]
    """The frame of each stream that the set has."""
    players: tuple[Player, ...] = ()
    """The people whom tracking follows, in the order of their slots."""
    events: tuple[Event, ...] = ()
    """What the players did since the previous set, such as entering or clapping."""
    unpaired_bodies: tuple[BodyFrame, ...] = ()
    """The body frames that joined no set, since they came late or had no image, and that no earlier set carried."""
    provenance: Provenance = field(default_factory=Provenance)
    """Where the frames came from, and what was assumed about them."""
    views: Mapping[str, "FrameSet"] = field(default_factory=dict)
    """In a rig, each sensor's own set, by name and in its own space. A sensor that has dropped out is missing."""
    first_from_camera: F64Array = field(default_factory=lambda: IDENTITY)
    """The (4, 4) pose of this sensor in the space of its rig's first sensor."""
    floor_in_depth: F32Array | None = None
    """The floor plane of a source that has no body frames to carry one. `floor` then returns it."""
    found_hands: tuple[Hand, ...] = ()
    """The same as `hands`, but reading it does not make a live source look for fingers."""
    found_blobs: tuple[Blob, ...] = ()
    """The same as `blobs`, but reading it does not make a live source look for blobs."""
    found_touches: tuple[Touch, ...] = ()
    """The same as `touches`, but reading it does not make a live source look for touches."""
    surface: Surface | None = None
    """The floor, wall or table on which touches and blobs have their places from 0 to 1, if there is one."""
    demand: Demand = field(default_factory=lambda: Demand(is_live=False))
    """Tells the source which of `hands`, `blobs` and `touches` are being read."""
    uncut_depth: U16Array | None = None
    """In a set that `filtered` returned, the millimeters from before `people_only` and `clip_box` dropped any."""

    @classmethod
    def from_arrays(
        cls,
        depth: ArrayLike | None = None,
        color: ArrayLike | None = None,
        *,
        bodies: Iterable[Body | ArrayLike] | None = None,
        body_index: ArrayLike | None = None,
        infrared: ArrayLike | None = None,
        floor: ArrayLike | None = None,
        time: float = 0.0,
        index: int = 0,
        intrinsics: Sequence[float] | None = None,
        mirrored: bool | None = None,
        calibration: Calibration | None = None,
    ) -> "FrameSet":
        """Returns a frame set that holds a copy of a program's own data.

        `depth` is (H, W) whole millimeters, `color` is (h, w, 3) uint8 RGB, and a body is a `Body` or its (25, 3)
        positions. `intrinsics` are the depth image's fx, fy, cx, cy; without them or a `calibration`, the usual
        values for its size apply. `Calibration(depth_lens, color_lens, pose)` describes any two cameras. Until a
        `Tracker` has processed the frame set, its tracked players are simply its bodies, unsmoothed.
        """
        time_ns, index = stamp_of(time), as_whole_number(index, "index", -(2**63), 2**63 - 1)
        parts = frames_from_arrays(time_ns, depth, color, bodies, body_index, infrared, floor)
        seen = parts.get(Stream.BODIES)
        people = seen.bodies[:MAX_PLAYERS] if isinstance(seen, BodyFrame) else ()
        players = tuple(untracked_player(body, slot) for slot, body in enumerate(people))
        provenance = provenance_for(parts, calibration, intrinsics)
        calibration = calibration_for(parts, calibration, intrinsics, mirrored)
        return cls(index, time_ns, calibration, parts, players, provenance=provenance)

    def __repr__(self) -> str:
        return f"<FrameSet {self.index} at {self.time:.3f} s: {', '.join(self.parts)}>"

    def _repr_png_(self) -> bytes:
        """Returns a PNG picture of the frame set's images and people, which a notebook shows."""
        return bytes(resolve_name("kinectviz.render.still:png_of")(self))  # by name, as the model needs only NumPy

    @property
    def time(self) -> float:
        """The frame set's time in seconds, on the source's own clock."""
        return self.time_ns / SECOND

    @property
    def depth(self) -> DepthFrame | None:
        """The depth frame, whose `millimeters` is the image, or None if the frame set has none."""
        return self._part(DepthFrame)

    @property
    def color(self) -> ColorFrame | None:
        """The color frame, whose `rgb()` gives the image, or None if the frame set has none."""
        return self._part(ColorFrame)

    @property
    def body_index(self) -> U8Array | None:
        """The (H, W) image that says which person each depth pixel belongs to, or None if the frame set has none.

        A pixel holds that person's `Body.index`, or 255 for background.
        """
        return frame.indices if (frame := self._part(BodyIndexFrame)) else None

    @property
    def infrared(self) -> U16Array | None:
        """The (H, W) uint16 infrared image, or None if the frame set has none."""
        return frame.intensity if (frame := self._part(InfraredFrame)) else None

    @property
    def bodies(self) -> tuple[Body, ...]:
        """The bodies as the sensor gave them, unsmoothed."""
        return frame.bodies if (frame := self._part(BodyFrame)) else ()

    @property
    def hands(self) -> tuple[Hand, ...]:
        """The hands whose fingers could be read. A file needs `fingers=True`; a live source starts on first use."""
        self.demand.note_read("fingers")
        return self.found_hands

    @property
    def blobs(self) -> tuple[Blob, ...]:
        """The people found without skeletons. A file needs `blobs=True`; a live source starts on first use."""
        self.demand.note_read("blobs")
        return self.found_blobs

    @property
    def touches(self) -> tuple[Touch, ...]:
        """The palms and feet on `surface`. A file needs `touches=True`; a live source starts on first use."""
        self.demand.note_read("touches")
        return self.found_touches

    @property
    def floor(self) -> F32Array | None:
        """The (4,) floor plane: its unit normal, then the sensor's height above it. It is None if it is unknown."""
        return frame.floor if (frame := self._part(BodyFrame)) else self.floor_in_depth

    def points(self) -> F32Array:
        """Returns the (H, W, 3) point of each depth pixel, in meters in camera space; NaN without a reading."""
        if self.depth is None:
            raise KinectVizError(f"Frame {self.index} has no depth, and so no points. Check `frames.depth` first.")
        return back_project(self.calibration.rays, self.depth.millimeters)

    def color_pixels(self) -> F32Array:
        """Returns an (H, W, 2) array of the column and row at which each depth pixel appears in the color image.

        A pixel gets NaN if it has no reading, lies outside the color image, or is hidden from the color camera by
        something nearer.
        """
        if self.depth is None or self.color is None:
            return np.full_like(self.points()[..., :2], np.nan)
        size = self.color.width, self.color.height
        return color_pixels_of(self.depth.millimeters, self.calibration, size, hidden_pixels(self))

    def point_colors(self) -> U8Array:
        """Returns the (H, W, 3) RGB color of each depth pixel; mid gray where the color camera does not see it."""
        if self.depth is None or self.color is None:
            return np.full(self.points().shape, UNSEEN_SHADE, np.uint8)
        return point_colors_of(self.depth.millimeters, self.calibration, self.color, hidden_pixels(self))

    def depth_in_color(self) -> U16Array:
        """Returns the (h, w) depth of each color pixel, in millimeters along that camera's axis; 0 for none."""
        if self.depth is None:
            raise KinectVizError(f"Frame {self.index} has no depth to lay over color. Check `frames.depth` first.")
        image = self.color or self.calibration.color
        return depth_seen_by_color(self.depth.millimeters, self.calibration, (image.width, image.height))

    def filtered(
        self, *, body: int | None = None, previous: "FrameSet | None" = None, **filters: Unpack[FilterArguments]
    ) -> "FrameSet":
        """Returns a new frame set whose depth has been through the drawing filters, as in `people_only=True`.

        `body` keeps only the person with that `Body.id`. `smooth_time` needs `previous`, which is what this method
        returned for the frame set before. In a rig, every sensor is filtered.
        """
        check_type(previous, FrameSet | None, "previous", "the FrameSet that `filtered` last returned")
        if not sensors_of(self):
            raise KinectVizError(f"Frame {self.index} has no depth to filter. Check `frames.depth` first.")
        ids = None if body is None else [as_whole_number(body, "body", -(2**63), 2**64 - 1)]
        return filtered_set(self, Filters.checked(filters), ids, previous)

    def normals(self) -> F32Array:
        """Returns the (H, W, 3) unit normal of the surface at each depth pixel, in camera space and facing the
        sensor. It is NaN where a pixel has no reading, or too few neighbors on its own surface.
        """
        return normals_of(self.points(), self.calibration.depth)

    def mesh(self) -> Mesh:
        """Returns the depth image as colored triangles in camera space, which leave the edges of things open.

        In a rig, the mesh holds the triangles of every sensor.
        """
        if not sensors_of(self):
            raise KinectVizError(f"Frame {self.index} has no depth, and so no mesh. Check `frames.depth` first.")
        return geometry_of(self, with_faces=True)

    def _part(self, kind: type[_Part]) -> _Part | None:
        """Returns the frame set's frame of this class, or None."""
        frame = self.parts.get(kind.stream)
        return frame if isinstance(frame, kind) else None


def sensors_of(frames: FrameSet) -> list[FrameSet]:
    """Returns a frame set for each sensor that has depth: `frames` itself, and then a rig's other views."""
    others = [view for name, view in frames.views.items() if not _is_first_sensor(name, frames)]
    return [each for each in (frames, *others) if each.depth is not None]


def _is_first_sensor(name: str, frames: FrameSet) -> bool:
    """Returns whether the view of this name is that of a rig's first sensor, whose images `frames` has itself."""
    return name == next(iter(frames.provenance.sensors), None) or frames.views[name].depth is frames.depth


def hidden_pixels(frames: FrameSet) -> Mask:
    """Returns the (H, W) mask of a frame set's depth pixels that something nearer hides from the color camera.

    What `people_only` or `clip_box` has dropped still hides what is behind it.
    """
    assert frames.depth is not None
    readings = frames.depth.millimeters if frames.uncut_depth is None else frames.uncut_depth
    return hidden_from_color(readings, frames.calibration)


def geometry_of(frames: FrameSet, with_faces: bool) -> Mesh:
    """Returns the colored points of every sensor of a frame set that has depth, as one mesh in its camera space.

    Without `with_faces` the mesh is a cloud, with a vertex for each reading.
    """
    meshes = []
    for view in sensors_of(frames):
        points, colors = view.points(), view.point_colors()
        mesh = mesh_of(points, colors, view.calibration.depth) if with_faces else cloud_of(points, colors)
        if view is not frames:
            mesh = replace(mesh, vertices=moved(mesh.vertices, view.first_from_camera).astype(np.float32))
        meshes.append(mesh)
    return merged(meshes)


def filtered_set(
    frames: FrameSet, filters: Filters, ids: Collection[int] | None = None, previous: FrameSet | None = None
) -> FrameSet:
    """Returns a copy of a frame set in which the depth of every sensor has been through `filters`.

    If `ids` are given, only the bodies with those ids are kept. `previous` is the result for the frame set before.
    """
    whole = _filtered_view(frames, frames, filters, ids, previous)
    views = {}
    for name, view in frames.views.items():
        if whole.depth is not None and _is_first_sensor(name, frames):
            parts = {**view.parts, Stream.DEPTH: whole.parts[Stream.DEPTH]}
            views[name] = replace(view, parts=parts, uncut_depth=whole.uncut_depth)
        else:
            views[name] = _filtered_view(view, frames, filters, ids, previous and previous.views.get(name))
    return replace(whole, views=views)


def _filtered_view(
    view: FrameSet, whole: FrameSet, filters: Filters, ids: Collection[int] | None, previous: FrameSet | None
) -> FrameSet:
    """Returns a copy of one sensor's frame set, `view`, with its depth filtered as `filtered_set` says.

    `whole` is the frame set that has the bodies and the space of the clip box. Outside a rig, it is `view` itself.
    """
    if view.depth is None:
        return view
    earlier = None
    if previous and previous.depth and 0 < view.depth.time_ns - previous.depth.time_ns < LONGEST_MEMORY_NS:
        earlier = previous.uncut_depth
    millimeters = uncut = filters.cleaned(view.depth.millimeters, view.calibration.depth.fy, earlier)
    if view.uncut_depth is not None:
        uncut = np.where(view.depth.millimeters == 0, np.maximum(view.uncut_depth, uncut), uncut)
    wants_people = filters.people_only or ids is not None
    if wants_people or filters.clip_box:
        points = back_project(view.calibration.rays, millimeters)
        if view is not whole:
            points = moved(points, view.first_from_camera).astype(np.float32)
        if filters.clip_box:
            millimeters = millimeters * in_box(points, filters.clip_box)
        if wants_people:
            millimeters = millimeters * _people_mask(view, whole, points, ids)
    parts = {**view.parts, Stream.DEPTH: replace(view.depth, millimeters=millimeters)}
    return replace(view, parts=parts, uncut_depth=read_only(uncut))


def _people_mask(view: FrameSet, whole: FrameSet, points: F32Array, ids: Collection[int] | None) -> Mask:
    """Returns the (H, W) mask of one sensor's pixels that show the bodies with these `ids`, or anybody for None.

    `view` is that sensor's frame set. `points` are its points, in the space of the frame set `whole`, which has the
    bodies.
    """
    # Bodies may come less often than depth. In between, each player has their newest.
    held = [player.body for player in whole.players if player.body is not None]
    everybody = {body.id: body for body in (*held, *whole.bodies)}.values()
    chosen = [body for body in everybody if ids is None or body.id in ids]
    others = [body for body in everybody if ids is not None and body.id not in ids]
    if (body_index := view.body_index) is None:
        if not whole.players and Stream.BODIES not in whole.parts:
            warn_that_nobody_is_known()
        return near_bodies(points, chosen, others)
    # A rig's fused bodies have the indices of its first sensor.
    if view is whole and (mask := indexed_as(body_index, None if ids is None else chosen)) is not None:
        return mask
    return np.asarray((body_index != BACKGROUND) & near_bodies(points, chosen, others))


def body_frames_of(frames: FrameSet) -> tuple[BodyFrame, ...]:
    """Returns all the body frames (skeleton data) that a frame set carries.

    First come its `unpaired_bodies`, which got no frame set of their own because they came late or had no image.
    The body frame of the frame set's own instant, if there is one, comes last.
    """
    own = frames._part(BodyFrame)
    return frames.unpaired_bodies if own is None else (*frames.unpaired_bodies, own)
