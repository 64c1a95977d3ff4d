"""The commands that set the camera's keyframes, and go from one to the next."""

import logging
import math

import numpy as np

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.keyframes import CAMERA, FIELD_OF_VIEW, Keyframe
from kinectviz.show.show import Show

log = logging.getLogger(__name__)

_SAME_SECONDS = 0.004


def seconds_shown(show: Show) -> float:
    """On the keyframes' clock."""
    if show.shown.frames is None or not show.shows_cloud:
        raise KinectVizError("Keyframes move the camera of the cloud view. Show that view first.")
    return max(show.shown.frames.time_ns - show.compositor.framing.start_ns, 0) / SECOND


def keyframe_shown(show: Show) -> Keyframe | None:
    now = seconds_shown(show)
    return next((each for each in show.settings.keyframes if abs(each["time"] - now) < _SAME_SECONDS), None)


def fov_shown(show: Show) -> float:
    pane = show.compositor.panes[0]
    fov = 2 * math.degrees(math.atan(pane.cell[3] / 2 / pane.eye_lens[0]))
    return round(min(max(fov, FIELD_OF_VIEW.low), FIELD_OF_VIEW.high), 2)


def add(show: Show) -> None:
    """Keeps the camera as it is, at the time shown. One that is there already keeps its easing."""
    now, old = round(seconds_shown(show), 3), keyframe_shown(show)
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
    show.settings.keyframes = (*others, keyframe)
    log.info("Set a keyframe at %.2f s. Save the settings to keep it.", now)


def remove(show: Show) -> None:
    if (old := keyframe_shown(show)) is None:
        raise KinectVizError("There is no keyframe at this frame. Go to one first.")
    discard(show, old)


def discard(show: Show, keyframe: Keyframe) -> None:
    show.settings.keyframes = tuple(each for each in show.settings.keyframes if each is not keyframe)
    if not show.settings.keyframes:
        show.settings.forget("keyframes")


def go_on(show: Show, direction: int) -> None:
    """To the next keyframe, or with -1 to the one before."""
    now = seconds_shown(show)
    ahead = (
        each for each in show.settings.keyframes[::direction] if (each["time"] - now) * direction > _SAME_SECONDS
    )
    for keyframe in ahead:
        if go_to(show, keyframe):
            return


def go_to(show: Show, keyframe: Keyframe) -> bool:
    """Pauses a replay at the nearest set, and says whether that is another one."""
    if (playback := show.shown.playback) is None:
        raise KinectVizError("A live source cannot go to another time. Record it, and set keyframes on the take.")
    time_ns = show.compositor.framing.start_ns + round(keyframe["time"] * SECOND)
    number, was_at = int(np.abs(playback.index.times_ns - time_ns).argmin()), playback.position
    playback.paused = True
    playback.seek(number)
    show.camera._rejoin_path()
    return number != was_at
