"""Settings files: TOML, with one top-level key for each flag."""

import os
import tomllib
from collections.abc import Callable, Collection, Mapping, MutableMapping
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.frames import Stream
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.declared import Declared, flag_name
from kinectviz.settings.drawing import Settings, shows_infrared
from kinectviz.settings.kinds import Text
from kinectviz.settings.looks import LOOK_SETTINGS
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.rig_file import MAX_CONFIG_BYTES, parse_sensors
from kinectviz.settings.scenes import parse_scenes
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.system.targets import replacing
from kinectviz.system.text_files import read_text

GROUPS = (Settings, SourceOptions, TrackingOptions, ViewerOptions, OscOptions, CueOptions, ShowOptions)
_GROUP_OF = {name: group for group in GROUPS for name in group.declarations()}


def gather(
    config: str | os.PathLike[str] | None, given: Mapping[str, Any], *groups: type[Declared], source: object = None
) -> dict[str, Any]:
    """A file's values, overridden by those given, which must belong to one of these groups.

    A `source` that is a settings file gives its values too, below those of `config`.
    """
    known = [name for group in groups for name in group.declarations()]
    for name in given:
        if name not in known:
            raise KinectVizError(f"There is no option '{name}'. {suggestion(name, known)}")
    check_type(config, str | os.PathLike | None, "config", "the path of a settings file")
    values = read_config(Path(str(source))) if is_settings_file(source) else {}
    values |= {} if config is None else read_config(Path(config))
    overrides = {name: value for name, value in given.items() if value is not None}
    if "look" in overrides:
        values = {name: value for name, value in values.items() if name not in (*LOOK_SETTINGS, "param")}
    if "effect" in overrides and Settings.of(values).effect not in (None, Settings.of(overrides).effect):
        values.pop("param", None)  # they were another effect's
    for name in overrides.keys() & {"param", "follow", "midi"}:
        overrides[name] = values.get(name, {}) | _GROUP_OF[name](**{name: overrides[name]}).given()[name]
    return values | overrides


def is_settings_file(source: object) -> bool:
    return (
        isinstance(source, str | os.PathLike)
        and "://" not in str(source)
        and Path(source).suffix.lower() == ".toml"
    )


def with_needed_streams(values: dict[str, Any]) -> dict[str, Any]:
    """Live infrared is read only on request, and asking to see it is such a request."""
    if "streams" not in values and shows_infrared(Settings.of(values)):
        return values | {"streams": tuple(Stream)}
    return values


def read_config(path: Path) -> dict[str, Any]:
    """Checked values by setting name. One file serves every command, each taking the keys that it knows."""
    try:
        table = tomllib.loads(read_text(path, MAX_CONFIG_BYTES))
    except (ValueError, RecursionError) as error:
        raise KinectVizError(f"{path} is not valid TOML: {error}.") from error
    try:
        values = _take_source(table, path.parent)
        if "scenes" in table:
            values["scenes"] = parse_scenes(table.pop("scenes"), partial(_read_table, path.parent))
        return values | _read_table(path.parent, table)
    except KinectVizError as error:
        raise KinectVizError(f"{path}: {error}") from None


def _read_table(folder: Path, table: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in _GROUP_OF:
            known = ["source", "scenes", "sensors", *map(flag_name, _GROUP_OF)]
            raise KinectVizError(f"there is no setting '{key}'. {suggestion(key, known)}")
        try:
            checked = getattr(_GROUP_OF[name](**{name: value}), name)
        except KinectVizError as error:
            raise KinectVizError(str(error).removeprefix("--")) from None
        values[name] = _with_paths(name, checked, lambda file: str(folder / file))
    return values


def _take_source(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Takes out what the file says to open: its `source`, or its `sensors`."""
    if "source" in table and "sensors" in table:
        raise KinectVizError("it names both a source and [sensors]. Keep one of them.")
    if "sensors" in table:
        return {"sensors": parse_sensors(table.pop("sensors"), folder)}
    return {"source": Text("SOURCE").checked(table.pop("source"), "source")} if "source" in table else {}


def names_a_source(values: Mapping[str, Any]) -> bool:
    return "source" in values or "sensors" in values


def save_config(
    path: Path,
    values: Mapping[str, Any],
    replaced: Collection[str],
    scenes: Mapping[str, Mapping[str, Any]] | None = None,
    like: Path | None = None,
) -> None:
    """Sets `values` in the file, and removes the other settings in `replaced`. The rest stays as it was written.

    A new file begins as a copy of the one that it is `like`, if that has scenes or names a source.
    """
    import tomlkit

    model = path
    if like and like.exists() and not path.exists() and (scenes or names_a_source(read_config(like))):
        model = like
    stored = read_config(model) if model.exists() else {}
    document: Any = tomlkit.parse(read_text(model, MAX_CONFIG_BYTES) if model.exists() else "")
    if model.parent.resolve() != path.parent.resolve():
        raise KinectVizError(f"The paths in {model} count from its folder. Save {path.name} beside it.")
    for key in [key for key in document if key.replace("-", "_") in set(replaced) - values.keys()]:
        del document[key]
    _write_table(document, path.parent, stored, values)
    for name, own in (scenes or {}).items():
        if name in stored.get("scenes", ()):
            _write_table(document["scenes"][name], path.parent, stored["scenes"][name].values, own)
    with replacing(path) as unfinished:
        unfinished.write_text(document.as_string(), encoding="utf-8")


def _write_table(table: Any, folder: Path, stored: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    import tomlkit

    keys = {key.replace("-", "_"): key for key in table}
    for name, value in values.items():
        key, old = keys.get(name, flag_name(name)), stored.get(name)
        if value == old:
            continue
        value, old = (each and _with_paths(name, each, partial(_from_folder, folder)) for each in (value, old))
        if isinstance(value, Mapping):
            if not isinstance(table.get(key), MutableMapping):
                table[key], old = tomlkit.inline_table(), None
            _update_table(table[key], old or {}, value)
        else:
            table[key] = value


def _update_table(table: Any, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for name in table.keys() - new.keys():
        del table[name]
    table.update({name: value for name, value in new.items() if value != old.get(name) or name not in table})


def _with_paths(name: str, value: Any, change: Callable[[str], str]) -> Any:
    return _GROUP_OF[name].declarations()[name].kind.with_paths(value, change)


def _from_folder(folder: Path, name: str) -> str:
    file, folder = Path(name).resolve(), folder.resolve()
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
