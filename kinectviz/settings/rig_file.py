"""Reads and edits the `[sensors.NAME]` tables of a settings file, which describe a rig."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.limits import MAX_SECONDS, MAX_SENSORS
from kinectviz.model.poses import NO_POSE, Pose
from kinectviz.model.wording import Interface
from kinectviz.settings.declared import SettingsGroup, flag_name, setting
from kinectviz.settings.kinds import POSE, Numbers, Text
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.toml_files import edited_toml, read_toml
from kinectviz.util.output_paths import replacing

BY_MOTION = "motion"


class _Keys(SettingsGroup):
    """The keys `source`, `pose` and `offset` of a rig file's `[sensors.NAME]` table. Its other keys are source
    options.
    """

    source: str = setting("", Text("SOURCE"), "what the sensor is")
    pose: Pose = setting(NO_POSE, POSE, "where it stands in the first sensor's space")
    offset: tuple[float] | str = setting(
        (0.0,), Numbers(("SECONDS",), -MAX_SECONDS, MAX_SECONDS, (BY_MOTION,)), "how much later its take begins"
    )


@dataclass(frozen=True)
class SensorEntry:
    """One sensor of a rig, as its table describes it."""

    source: str
    pose: Pose = NO_POSE
    offset: float | None = 0.0
    """Seconds from the start of the first sensor's take to the start of this one's. None: find it by motion."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The source options that apply to this sensor alone."""


def parse_sensors(tables: Any) -> dict[str, SensorEntry]:
    """Returns the checked entry of each sensor by name. The first sensor is the rig's origin."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise KinectVizError("each sensor needs a table of its own, as in [sensors.front].")
    if not 0 < len(tables) <= MAX_SENSORS:
        raise KinectVizError(f"a rig has from 1 to {MAX_SENSORS} sensors, not {len(tables)}.")
    entries = {name: _entry(name, table) for name, table in tables.items()}
    name, first = next(iter(entries.items()))
    if first.pose != NO_POSE or first.offset != 0:
        raise KinectVizError(
            f"[sensors.{name}] comes first, and the others' poses and offsets count from it, so it can have none. "
            "The setting sensor-pose places the whole rig in the room."
        )
    return entries


def save_sensors(path: Path, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Writes `changes`, given as {sensor name: {key: value}}, into the `[sensors.NAME]` tables of a rig's TOML
    file.

    The rest of the file stays as it was written.
    """

    def edit(document: Any) -> None:
        for name, values in changes.items():
            document["sensors"][name].update(values)

    text = edited_toml(read_toml(path), path, edit)
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _entry(name: str, table: dict[str, Any]) -> SensorEntry:
    """Checks one `[sensors.NAME]` table of a rig file, and returns the sensor's source, pose, time offset and
    options.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise KinectVizError(
            f"a sensor's name is up to 64 letters, digits, _ and -, from a letter on, not {name!r}."
        )
    values = {key.replace("-", "_"): value for key, value in table.items()}
    known = [*_Keys.declarations(), *SourceOptions.declarations()]
    try:
        for key in values.keys() - known:
            raise KinectVizError(f"has no key '{flag_name(key)}'. {suggestion(key, map(flag_name, known))}")
        keys, options = _Keys.of(values), SourceOptions.of(values)
        if not keys.source:
            raise KinectVizError('needs a source, as in source = "kinect".')
    except KinectVizError as error:
        raise KinectVizError(f"[sensors.{name}] {error.worded_for(Interface.SETTINGS_FILE)}") from None
    offset = None if isinstance(keys.offset, str) else keys.offset[0]
    return SensorEntry(keys.source, keys.pose, offset, options.given())
