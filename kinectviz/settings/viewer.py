"""How the window behaves."""

from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import Number, Switch, Text
from kinectviz.settings.metadata import Metadata


class ViewerOptions(SettingsGroup):
    fullscreen: bool = setting(False, Switch(), "fill the screen, with no panel or cursor")
    screen: int = setting(0, Number(0, 63, whole=True), "which screen to open on, from 0")
    panel: bool = setting(True, Switch(), "show the panel, timeline and status line")
    panel_window: bool = setting(False, Switch(), "put them in a window of their own, and keep the picture clean")
    vsync: bool = setting(True, Switch(), "draw in step with the display")
    speed: float = setting(1.0, Number(MIN_SPEED, MAX_SPEED), "how fast a file plays")
    idle_take: str | None = setting(None, Text("FILE", is_path=True), "a take to play while nobody is in view")
    idle_after: float = setting(5.0, Number(0, 3600, "SECONDS"), "how long nobody is in view before it plays")
    meta: dict[str, str] = setting({}, Metadata(), "metadata for the takes that are recorded; may be given again")
    take_name: str | None = setting(
        None, Text("PATTERN"), "their names, as in {participant}_{trial} (default: {date})"
    )
    compare: str | None = setting(
        None, Text("FILE", is_path=True), "a second take, to show with the one that plays"
    )
