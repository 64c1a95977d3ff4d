"""The commands of a replay. Each does nothing to a live source."""

from collections.abc import Callable

from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.sources.playback import Playback

_SPEEDS = (MIN_SPEED, 0.25, 0.5, 1.0, 2.0, 4.0, MAX_SPEED)


def _pause(playback: Playback) -> None:
    playback.paused = not playback.paused


def _slower(playback: Playback) -> None:
    playback.speed = max((speed for speed in _SPEEDS if speed < playback.speed), default=_SPEEDS[0])


def _faster(playback: Playback) -> None:
    playback.speed = min((speed for speed in _SPEEDS if speed > playback.speed), default=_SPEEDS[-1])


def _loop_from_here(playback: Playback) -> None:
    stop = playback.loop_range.stop
    playback.loop_range = range(playback.position, stop if stop > playback.position else len(playback.index))


def _loop_to_here(playback: Playback) -> None:
    start = playback.loop_range.start
    playback.loop_range = range(start if start <= playback.position else 0, playback.position + 1)


def _loop_all(playback: Playback) -> None:
    playback.loop_range = range(len(playback.index))


TRANSPORT: dict[str, Callable[[Playback], None]] = {
    "pause": _pause,
    "step-back": lambda playback: playback.step(-1),
    "step-forward": lambda playback: playback.step(1),
    "rewind": lambda playback: playback.seek(playback.loop_range.start),
    "slower": _slower,
    "faster": _faster,
    "loop-from-here": _loop_from_here,
    "loop-to-here": _loop_to_here,
    "loop-all": _loop_all,
}
