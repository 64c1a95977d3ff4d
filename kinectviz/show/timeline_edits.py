"""Implements the commands behind the timeline: keyframes of values, the starts of scenes, markers and the loop."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.conditions import condition_texts
from kinectviz.show import table_edits
from kinectviz.show.scene_capture import with_edits_kept
from kinectviz.show.show import Show

CAMERA = "camera"
"""The target that stands for the camera's own keyframes, which the `keyframes` setting holds."""
SAME_SECONDS = 0.004
"""Two times that lie closer than this are the time of one keyframe."""
SHORTEST_SCENE_SECONDS = 0.1

_TIME_DIGITS = 3
_ROUNDING = 1e-6

Keyframes = Sequence[Mapping[str, Any]]
_Keyframe = TypeVar("_Keyframe", bound=Mapping[str, Any])


def tracks_of(show: Show) -> dict[str, Keyframes]:
    """Returns all of a show's keyframes by their target: the camera's first, and then those of `animate`."""
    camera = {CAMERA: show.settings.keyframes} if show.settings.keyframes else {}
    return {**camera, **show.cues.animate}


def keyframe_at(keyframes: Sequence[_Keyframe], seconds: float) -> _Keyframe | None:
    """Returns the keyframe that lies at this time, or None if there is none."""
    return next((each for each in keyframes if abs(each["time"] - seconds) < SAME_SECONDS), None)


def _set_keyframe(show: Show, target: str, value: Any) -> None:
    """Gives a setting or `param.NAME` a keyframe at the playhead. One that is there already keeps its easing."""
    now = round(show.source.seconds, _TIME_DIGITS)
    keyframes = show.cues.animate.get(target, ())
    old = keyframe_at(keyframes, now)
    others = [each for each in keyframes if each is not old]
    _store(show, target, [*others, {"time": now, **(old or {}), "value": value}])


def _edit_keyframe(show: Show, target: str, seconds: float, changes: Mapping[str, Any] | None) -> None:
    """Changes the time, the value or the easing of a target's keyframe at `seconds`. None removes the keyframe."""
    keyframes = tracks_of(show).get(target, ())
    if (old := keyframe_at(keyframes, seconds)) is None:
        raise KinectVizError(f"{target} has no keyframe at {seconds:g} s.")
    others = [each for each in keyframes if each is not old]
    if changes and "time" in changes and keyframe_at(others, changes["time"]):
        raise KinectVizError(f"{target} has a keyframe at {changes['time']:g} s already. Remove that one first.")
    _store(show, target, others if changes is None else [*others, {**old, **changes}])


def _store(show: Show, target: str, keyframes: Keyframes) -> None:
    """Replaces all the keyframes of one target."""
    if target == CAMERA:
        show.stack.change({"keyframes": tuple(keyframes) or None})
    else:
        tracks = {name: each for name, each in {**show.cues.animate, target: keyframes}.items() if each}
        show.stack.change({"animate": tracks or None})


def _start_scene_at(show: Show, name: str, seconds: float | None, instead_of: float | None = None) -> None:
    """Makes a scene begin `seconds` into the source, by an `after` condition, or at 0 by making it the first.

    That replaces the scene's `after` condition of the time `instead_of`. With `seconds` None, it is only removed.
    """
    show.mixer.scenes.check(name)
    on = show.mixer.scenes.table[name].on
    texts = condition_texts(replace(on, names=on.names - {f"after {instead_of!r}"}))
    if seconds is not None and seconds >= SHORTEST_SCENE_SECONDS:
        texts.append(f"after {round(seconds, _TIME_DIGITS)}")
    _retime(show, name, {"on": texts})
    if seconds is not None and seconds < SHORTEST_SCENE_SECONDS:
        show.stack.change({"scene": name})


def _hold_scene(show: Show, name: str, seconds: float) -> None:
    """Makes a scene give way after this many seconds, which are rounded down so that it is not a frame late."""
    scale = 10**_TIME_DIGITS
    _retime(show, name, {"hold": max(math.floor(seconds * scale - _ROUNDING) / scale, SHORTEST_SCENE_SECONDS)})


def _retime(show: Show, name: str, timing: Mapping[str, Any]) -> None:
    """Changes a scene's `on` or `hold`, and shows the scene that is then due at the playhead."""
    table_edits.change(show, name, timing, heading="scenes")
    _scrub(show, show.source.transport.position)


def _keep_scene_edits(show: Show, name: str, edits: Mapping[str, Any]) -> None:
    """Writes edits into the table of the scene `name`, so that they are there whenever that scene comes."""
    piece = with_edits_kept(show.piece_values(), name, edits)
    table_edits.put_in_force(show, piece, show.mixer.scenes.current, show.stack.scene_edit_layer)


def _scrub(show: Show, number: int) -> None:
    """Goes to the frame set with this number, and to the scene that is due there even if another was chosen."""
    show.mixer.has_scene_by_hand = False
    show.camera.rejoin_path()
    show.source.transport.seek(number)


def _loop(show: Show, first: int, last: int) -> None:
    """Makes a replay repeat the frame sets with the numbers from `first` to `last`."""
    show.source.transport.loop_range = range(first, last + 1)


TIMELINE_COMMANDS: dict[str, Callable[..., object]] = {
    "set-keyframe": _set_keyframe,
    "edit-keyframe": _edit_keyframe,
    "clear-keyframes": lambda show, target: _store(show, target, ()),
    "start-scene-at": _start_scene_at,
    "hold-scene": _hold_scene,
    "keep-scene-edits": _keep_scene_edits,
    "replace-marker": lambda show, old, new: show.annotations().replace(old, new),
    "scrub": _scrub,
    "loop": _loop,
}
"""The commands that the timeline runs, each a function of a show, by name."""
