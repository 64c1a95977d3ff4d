"""Gives a show the conditions of the time of day, such as "at 18:00"."""

from datetime import datetime, timedelta

from kinectviz.show.scene_mixer import SceneMixer

_MINUTE = timedelta(minutes=1)
_LONGEST_GAP = timedelta(minutes=5)
"""If the clock jumps ahead by more than this, as after the machine has slept, the minutes between do not fire."""


class DayClock:
    """Signals each minute of the local time as it begins, and starts a show in the scene that belongs to the
    hour.
    """

    def __init__(self, mixer: SceneMixer) -> None:
        self._mixer = mixer
        self._minute: datetime | None = None

    def update(self, now: datetime) -> None:
        """Signals every minute that has begun since the last call."""
        minute = now.replace(second=0, microsecond=0)
        before, self._minute = self._minute, minute
        if before is None:
            self._begin_at(f"{minute:%H:%M}")
        elif minute - before <= _LONGEST_GAP:
            while (before := before + _MINUTE) <= minute:
                self._mixer.cue_sheet.signal(f"at {before:%H:%M}")

    def _begin_at(self, time: str) -> None:
        """Enters the scene whose time of day came last, so that a show which restarts at night is not in daylight.

        A scene that ends by itself is passed over. With only one time of day, the day before does not count.
        """
        mixer = self._mixer
        lasting = {name: scene for name, scene in mixer.scenes.table.items() if scene.hold is None}
        scene_at = {at: name for name, scene in lasting.items() for at in scene.on.after_word("at")}
        earlier = [at for at in scene_at if at <= time] or (list(scene_at) if len(scene_at) > 1 else [])
        if earlier and mixer.stack.cues.scene is None:
            mixer.choose_scene(scene_at[max(earlier)])
