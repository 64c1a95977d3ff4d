"""Reads one settings file into checked values, and gives them out only as far as the file is trusted."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.wording import Interface
from kinectviz.settings.areas import parse_regions, parse_zones
from kinectviz.settings.declared import flag_name
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.kinds import Text
from kinectviz.settings.requests import Request, requests_of
from kinectviz.settings.rig_file import parse_sensors
from kinectviz.settings.scenes import parse_scenes
from kinectviz.settings.toml_files import parse_toml, read_toml, shortened
from kinectviz.settings.triggers import parse_triggers
from kinectviz.settings.trust import UntrustedError, untrusted

SOURCE_KEYS = ("source", "sensors")
SHOW_TABLES = ("scenes", "triggers", "regions", "zones")
"""The top-level keys that hold a show's named tables."""
MAX_PARAMETERS = 1000

_LIVE_ACTIONS = ("osc_to", "photo", "clip")


@dataclass(frozen=True)
class Config:
    """The contents of one settings file, including values that the user may not have trusted.

    Code that acts on the values must get them through `trusted_values`.
    """

    path: Path
    values: dict[str, Any]
    requests: tuple[Request, ...]

    @classmethod
    def read(cls, path: Path, text: str | None = None) -> "Config":
        """Reads and checks a settings file, and returns its contents. A given `text` is parsed in place of the
        file.
        """
        table = parse_toml(read_toml(path) if text is None else text, path)
        try:
            written = _take_source(table)
            written |= {key: parse_tables(key, table.pop(key)) for key in SHOW_TABLES if key in table}
            written |= _read_table(table)
        except KinectVizError as error:
            raise KinectVizError(f"{path}: {shortened(str(error))}") from None
        return cls(path, _located(written, path.parent), requests_of(written, path.parent))

    def origins(self, names: Collection[str]) -> dict[str, str]:
        """Returns a dict from option name to this file's path, for every option that the file sets under the
        top-level keys `names`. That includes the options within its scenes, triggers and sensors, and each effect
        parameter as "param.NAME".
        """
        own = {name: value for name, value in self.values.items() if name in names}
        tables = [
            own,
            *(scene.values for scene in own.get("scenes", {}).values()),
            *(trigger.values for trigger in own.get("triggers", {}).values()),
            *(sensor.options for sensor in own.get("sensors", {}).values()),
        ]
        parameters = [f"param.{key}" for table in tables for key in table.get("param", {})]
        return dict.fromkeys([*(name for table in tables for name in table), *parameters], str(self.path))

    def trusted_values(self, used: Collection[str], is_live: bool = True) -> dict[str, Any]:
        """Returns the file's values by name, leaving out risky settings that the user has not trusted the file
        with.

        Raises UntrustedError if a setting named in `used` would be left out. Only a show that `is_live` carries out
        its triggers' messages, photos and clips, so those need no trust in order to render.
        """
        unused = () if is_live or "triggers" not in used else _LIVE_ACTIONS
        waiting = untrusted(self.path, self.requests)
        withheld = {each.top for each in waiting if not (each.top == "triggers" and each.name in unused)}
        if withheld & set(used):
            raise UntrustedError(self.path, self.requests)
        return {name: value for name, value in self.values.items() if name not in withheld}


def parse_tables(heading: str, tables: Any) -> dict[str, Any]:
    """Returns the checked scenes, triggers, regions or zones by name, from the TOML tables under that heading."""
    if heading == "scenes":
        return parse_scenes(tables, _read_table)
    if heading == "triggers":
        return parse_triggers(tables, _read_table)
    return parse_regions(tables) if heading == "regions" else parse_zones(tables)


def with_paths(name: str, value: Any, change: Callable[[str], str]) -> Any:
    """Returns a value of the setting `name`, with each file path in it replaced by `change(path)`."""
    return GROUP_OF[name].declarations()[name].kind.with_paths(value, change)


def _read_table(table: dict[str, Any]) -> dict[str, Any]:
    """Returns a TOML table's settings as checked values, by their Python names."""
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in GROUP_OF:
            known = [*SOURCE_KEYS, *SHOW_TABLES, *map(flag_name, GROUP_OF)]
            raise KinectVizError(f"there is no setting '{key}'. {suggestion(key, known)}")
        try:
            values[name] = GROUP_OF[name].checked(name, value)
        except KinectVizError as error:
            raise KinectVizError(error.worded_for(Interface.SETTINGS_FILE)) from None
        if name in ("param", "follow") and len(values[name]) > MAX_PARAMETERS:  # each is checked in every scene
            raise KinectVizError(f"{name} may have up to {MAX_PARAMETERS} entries, not {len(values[name])}.")
    return values


def _take_source(table: dict[str, Any]) -> dict[str, Any]:
    """Removes `source` or `sensors` from a settings file's table, and returns a dict of just that entry, checked.

    The dict is empty if the file has neither.
    """
    if "source" in table and "sensors" in table:
        raise KinectVizError("it names both a source and [sensors]. Keep one of them.")
    if "sensors" in table:
        return {"sensors": parse_sensors(table.pop("sensors"))}
    return {"source": Text("SOURCE").checked(table.pop("source"), "source")} if "source" in table else {}


def _located(written: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Returns a settings file's values with each relative path joined to `folder`, the file's own folder.

    The path of a source is left as written, and is joined later, when the source is opened.
    """
    values = {}
    for name, value in written.items():
        if name == "scenes":
            value = {key: replace(each, values=_located(each.values, folder)) for key, each in value.items()}
        elif name == "sensors":
            value = {key: replace(each, options=_located(each.options, folder)) for key, each in value.items()}
        elif name == "triggers":
            value = {
                key: replace(each, values=_located(each.values, folder)).with_paths(lambda file: str(folder / file))
                for key, each in value.items()
            }
        elif name in GROUP_OF:
            value = with_paths(name, value, lambda file: str(folder / file))
        values[name] = value
    return values
