"""Implements the commands that set the camera's keyframes, and that go from one to the next."""

import logging
import math

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.keyframes import CAMERA, FIELD_OF_VIEW, Keyframe
from kinectviz.show.show import Show
from kinectviz.show.timeline_edits import SAME_SECONDS, keyframe_at

log = logging.getLogger(__name__)


def seconds_shown(show: Show) -> float:
    """Returns the seconds from the source's first frame to the frame on screen, which is how keyframe times are
    measured.

    Raises KinectVizError unless the point cloud view is on screen.
    """
    if show.shown.frames is None or not show.shows_cloud:
        raise KinectVizError("Keyframes move the camera of the cloud view. Show that view first.")
    return max(show.shown.frames.time_ns - show.compositor.framing.start_ns, 0) / SECOND


def keyframe_shown(show: Show) -> Keyframe | None:
    """Returns the camera keyframe at the time of the frame on screen, or None if there is none."""
    return keyframe_at(show.settings.keyframes, seconds_shown(show))


def fov_shown(show: Show) -> float:
    """Returns the vertical field of view of the last picture, in degrees."""
    pane = show.compositor.panes[0]
    fov = 2 * math.degrees(math.atan(pane.cell[3] / 2 / pane.eye_lens[0]))
    return round(min(max(fov, FIELD_OF_VIEW.low), FIELD_OF_VIEW.high), 2)


def add(show: Show) -> None:
    """Adds a keyframe with the current camera at the time on screen. If it replaces one, it keeps that one's
    easing.
    """
    now = round(seconds_shown(show), 3)
    old = keyframe_shown(show)
    others = [each for each in show.settings.keyframes if each is not old]
    yaw, *rest = show.camera.pose
    neighbors = [each for each in others if each["time"] < now][-1:] or others[:1]
    if neighbors and not isinstance(camera := neighbors[0]["camera"], str):  # so that it turns the short way
        near = camera[0] + math.remainder(yaw - camera[0], 360)
        yaw = near if CAMERA.low <= near <= CAMERA.high else yaw
    keyframe = Keyframe(
        time=now,
        camera=tuple(round(value, 4) for value in (yaw, *rest)),
        fov=fov_shown(show),
        ease=old.get("ease", "smooth") if old else "smooth",
    )
    show.stack.change({"keyframes": (*others, keyframe)})
    log.info("Set a keyframe at %.2f s. Save the settings to keep it.", now)


def remove(show: Show, keyframe: Keyframe | None = None) -> None:
    """Removes this camera keyframe, or by default the one at the time of the frame on screen."""
    if (old := keyframe or keyframe_shown(show)) is None:
        raise KinectVizError("There is no keyframe at this frame. Go to one first.")
    show.stack.change({"keyframes": tuple(each for each in show.settings.keyframes if each != old) or None})


def step(show: Show, direction: int) -> None:
    """Seeks playback to the next camera keyframe, or to the previous one if `direction` is -1."""
    now = seconds_shown(show)
    ahead = (
        each for each in show.settings.keyframes[::direction] if (each["time"] - now) * direction > SAME_SECONDS
    )
    for keyframe in ahead:
        if go_to(show, keyframe):
            return


def go_to(show: Show, keyframe: Keyframe) -> bool:
    """Pauses a replay at the frame set nearest to a keyframe. Returns whether the playhead moved."""
    transport = show.shown.transport
    if not transport.can_seek:
        raise KinectVizError("A live source cannot go to another time. Record it, and set keyframes on the take.")
    time_ns = show.compositor.framing.start_ns + round(keyframe["time"] * SECOND)
    was_at = transport.position
    transport.paused = True
    transport.seek_time(time_ns)
    show.camera.rejoin_path()
    return transport.position != was_at
