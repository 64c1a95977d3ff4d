"""Declares the settings for tracking players."""

from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import BOX, Number, Switch, Text
from kinectviz.settings.surface import SURFACE


class TrackingOptions(SettingsGroup):
    """The settings that say who counts as a player, and how players' joints are smoothed."""

    smoothing: bool = setting(True, Switch(), "smooth the players' joints")
    smoothing_cutoff: float = setting(1.0, Number(0.05, 30, "HZ"), "lower is steadier at rest")
    smoothing_beta: float = setting(4.0, Number(0, 50), "higher lags less in fast motion")
    predict: float = setting(
        0.0, Number(0, 0.2, "SECONDS"), "move joints, fingers and blobs ahead by this delay of a projector's"
    )
    max_players: int = setting(MAX_PLAYERS, Number(1, MAX_PLAYERS, whole=True), "how many people may play at once")
    zone: tuple[float, ...] | None = setting(None, BOX, "only people inside this box play (camera space, meters)")
    surface: tuple[float, ...] | str | None = setting(
        None,
        SURFACE,
        "the corners of the floor, wall or table in use, clockwise from top left (camera space, meters)",
    )
    gestures: str | None = setting(None, Text("FILE", is_path=True), "fire the gestures taught in this file")
    fingers: bool | None = setting(None, Switch(), "read each hand's fingers (default: live, once they are used)")
    blobs: bool | None = setting(
        None, Switch(), "find people on a floor without skeletons (default: live, once they are used)"
    )
    empty_room: str | None = setting(
        None, Text("FILE.npz", is_path=True), "a capture of the room without people, whose contents are never blobs"
    )
    touches: bool | None = setting(
        None, Switch(), "find palms and feet on a wall, table or floor (default: live, once they are used)"
    )
