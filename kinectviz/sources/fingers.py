"""Gives a pipeline's frame sets their hands: a take's stored ones, a simulation's own, or those read from color."""

import logging
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import HandFrame, Stream
from kinectviz.model.hands import Hand, SeenHand
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.rigs.stored import RigTake
from kinectviz.sources.skeletons.inputs import is_placeholder
from kinectviz.tracking.fingers.events import HandEvents
from kinectviz.tracking.fingers.owners import with_present_bodies
from kinectviz.tracking.fingers.shapes import REMEMBERED_NS, HandFollower
from kinectviz.tracking.pose.files import read_hand_model
from kinectviz.tracking.stage import Stage, in_turn
from kinectviz.util.extras import import_extra
from kinectviz.util.forks import ForkSafeLock

if TYPE_CHECKING:
    from kinectviz.tracking.fingers.cameras import CameraHands

log = logging.getLogger(__name__)

_ASSUMED_DISTANCE = "Without depth, a hand's distance is a guess that takes it for an adult's of usual size."


class FingerStages:
    """Makes the stages that give one source's frame sets their hands, and holds the networks that they share.

    `take` is the source's recording if it has one, and `streams` returns the streams that the source has now.
    """

    def __init__(
        self,
        origin: Described,
        take: Recording | None,
        streams: Callable[[], Collection[Stream]],
        pose_model: str | None,
    ) -> None:
        self._origin = origin
        # A rig is in its first sensor's space.
        self._take = next(iter(take.members.values())).index.take if isinstance(take, RigTake) else take
        self._streams = streams
        self._pose_model = pose_model
        self._new_reader: Callable[[], CameraHands] | None = None
        self.has_failed = False
        """Whether the user has been warned that the source cannot give fingers."""
        self._loading = ForkSafeLock()

    @property
    def are_stored(self) -> bool:
        """Whether hands are one of the source's streams, as in a take that was recorded with fingers."""
        return Stream.HANDS in self._streams()

    @property
    def has_camera(self) -> bool:
        """Whether the source has color to read fingers from. Any of a rig's sensors may have it."""
        return Stream.COLOR in self._streams() or bool(self._origin.provenance.sensors)

    def own_hands(self, time_ns: int) -> Sequence[SeenHand] | None:
        """Returns a simulated source's own hands at a stamp, or None for any other source."""
        return None if self._take is None else self._take.own_hands(time_ns)

    def swaps_sides(self, calibration: Calibration) -> bool:
        """Returns whether a calibration says that the images are mirrored when they are not.

        Earlier releases stored a Kinect v2's mirrored lens with any plain video.
        """
        take = self._take
        is_plain_video = take is not None and take.stamps.keys() == {Stream.COLOR} and not take.simulated
        return is_placeholder(calibration, is_known=not is_plain_video)

    def prepare(self) -> None:
        """Loads the networks if the source needs them. Raises KinectVizError if it cannot give fingers."""
        first_ns = self._take.stamp(next(iter(self._take.stamps)), 0) if self._take else 0
        if not self.are_stored and self.own_hands(first_ns) is None:
            self._load()

    def new_reader(self) -> "CameraHands | None":
        """Returns a new reader of hands, after loading the networks if that is still to do. If the source cannot
        give fingers it warns once and returns None, so that a running show goes on.
        """
        with self._loading:
            if self._new_reader is None and not self.has_failed:
                try:
                    self._load()
                except KinectVizError as error:
                    self.has_failed = True
                    log.warning("There are no fingers. %s", error)
            return self._new_reader() if self._new_reader else None

    def new_stage(self, options: Callable[[], TrackingOptions], is_live: bool) -> Stage:
        """Returns a stage that adds hands and their events to frame sets whose players are tracked already.

        `options` returns the current tracking options. If `is_live`, the stage never waits for the networks.
        """
        return in_turn(_HandStage(self, options, is_live), HandEvents(lambda: options().zone).added)

    def _load(self) -> None:
        """Loads the networks. Raises KinectVizError if the source has no color, or the model is not installed."""
        origin = self._origin
        if not self.has_camera:
            remedy = "If it has a color camera, add color to --streams. Otherwise leave out --fingers."
            raise KinectVizError(f"Fingers are read from color, and {origin.name} gives none. {remedy}")
        import_extra("ai_edge_litert", "pose")
        from kinectviz.tracking.fingers.cameras import CameraHands  # which loads Pillow
        from kinectviz.tracking.pose.hand_networks import HandNetwork, PalmDetector

        hand, palm = read_hand_model(self._pose_model)
        self._new_reader = partial(CameraHands, HandNetwork(hand), PalmDetector(palm))
        if Stream.DEPTH not in self._streams():
            origin.assume("hand size", _ASSUMED_DISTANCE)


class _HandStage:
    """The stage that fills in `found_hands`. It also adds the hands as a frame, which a recorder keeps."""

    def __init__(self, source: FingerStages, options: Callable[[], TrackingOptions], is_live: bool) -> None:
        self._source = source
        self._options = options
        self._is_live = is_live
        self._reader: CameraHands | None = None
        self._follower = HandFollower()
        self._newest = HandFrame(0, 0, ())
        self._reading: Future[HandFrame] | None = None

    def __call__(self, frames: FrameSet) -> FrameSet:
        switch, time_ns = self._options().fingers, frames.time_ns
        if self._source.are_stored:
            if switch is False:
                return frames
            if isinstance(stored := frames.parts.get(Stream.HANDS), HandFrame):
                self._newest = stored
            return replace(frames, found_hands=self._recent_hands(frames))
        if not frames.demand.should_run("fingers", switch):
            return frames
        if (own := self._source.own_hands(time_ns)) is not None:
            self._newest = HandFrame(time_ns, time_ns, self._follower.follow(own, time_ns))
        elif not self._source.has_camera:
            self._source.new_reader()  # which warns of that
            return frames
        elif self._is_live:
            self._read_in_background(frames)
        elif _has_color(frames):
            self._newest = self._read(frames)
        if self._source.has_failed:
            return frames
        hands = self._recent_hands(frames)
        arrival_ns = max((each.arrival_ns for each in frames.parts.values()), default=time_ns)
        parts = {**frames.parts, Stream.HANDS: HandFrame(time_ns, arrival_ns, hands)}
        return replace(frames, parts=parts, found_hands=hands)

    def _recent_hands(self, frames: FrameSet) -> tuple[Hand, ...]:
        """Returns the newest hands, unless they are too old for this frame set. A set may have none of its own, as
        when it has no color or the networks have not finished.
        """
        is_recent = abs(frames.time_ns - self._newest.time_ns) <= REMEMBERED_NS
        return with_present_bodies(self._newest.hands, frames) if is_recent else ()

    def _read_in_background(self, frames: FrameSet) -> None:
        """Takes the result of the last reading if that has finished, and then begins to read this frame set."""
        if self._reading is not None:
            if not self._reading.done():
                return
            self._newest, self._reading = self._reading.result(), None
        if _has_color(frames):
            # A stage is never closed, so its thread lasts for one reading only.
            pool = ThreadPoolExecutor(1, "kinectviz-fingers")
            self._reading = pool.submit(self._read, frames)
            pool.shutdown(wait=False)

    def _read(self, frames: FrameSet) -> HandFrame:
        """Returns the hands that the networks see in a frame set."""
        self._reader = self._reader or self._source.new_reader()
        seen = self._reader.read(frames) if self._reader else []
        if self._source.swaps_sides(frames.calibration):
            seen = [replace(hand, side="left" if hand.side == "right" else "right") for hand in seen]
        return HandFrame(frames.time_ns, frames.time_ns, self._follower.follow(seen, frames.time_ns))


def _has_color(frames: FrameSet) -> bool:
    """Returns whether a frame set has a color image, from any sensor."""
    return any(each.color is not None for each in (frames, *frames.views.values()))
