"""Gathers settings from files and flags, and saves them. A file is TOML, with one top-level key for each flag."""

import logging
import os
from collections.abc import Callable, Collection, Mapping, MutableMapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError, reported, suggestion
from kinectviz.model.frames import Stream
from kinectviz.model.urls import has_secrets, without_secrets
from kinectviz.model.wording import keep_verbatim, note_origins
from kinectviz.settings.config import SHOW_TABLES, SOURCE_KEYS, Config, with_paths
from kinectviz.settings.declared import SettingsGroup, flag_name
from kinectviz.settings.drawing import RenderSettings, shows_infrared
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.groups import GROUPS as GROUPS
from kinectviz.settings.merging import merged
from kinectviz.settings.requests import Request, texts_in
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.stack import MERGED_TABLES, with_flags
from kinectviz.settings.table_writing import update_table, with_tables
from kinectviz.settings.toml_files import edited_toml, read_toml
from kinectviz.settings.trust import UntrustedError, set_trust, trusted, untrusted
from kinectviz.util.addresses import is_network_path
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)


def read_config(path: Path) -> dict[str, Any]:
    """Returns a settings file's checked values by name.

    They include risky values that the user has not trusted, so they are only for inspection and must not be acted
    on.
    """
    return Config.read(path).values


def gather(
    config: str | os.PathLike[str] | None,
    given: Mapping[str, Any],
    *groups: type[SettingsGroup],
    source: object = None,
    used: Collection[str] | None = None,
) -> dict[str, Any]:
    """Returns the values of the settings file `config` by name, overridden by the options in `given`.

    Each given option must belong to one of the `groups`. If `source` is a settings file, its values are included
    too, with the lowest priority. One file serves every command, so the user need only have trusted the settings
    named in `used`, which by default are those of the groups.

    It also notes where each option was given, so that a later message about one from a file names its key.
    """
    keep_verbatim(config, source)
    known = [name for group in groups for name in group.declarations()]
    for name in given:
        if name not in known:
            raise KinectVizError(f"There is no option '{name}'. {suggestion(name, known)}")
    check_type(config, str | os.PathLike | None, "config", "the path of a settings file")
    overrides = {name: value for name, value in given.items() if value is not None}
    wanted = set(known if used is None else used)
    if wanted & RenderSettings.declarations().keys():
        wanted.update(SHOW_TABLES)
    is_live = wanted >= ShowOptions.declarations().keys()
    wanted -= {*SOURCE_KEYS, *overrides.keys() - MERGED_TABLES}
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    paths = [] if config is None else [Path(config)]
    for file in map(Config.read, [*paths, Path(str(source))] if is_settings_file(source) else paths):
        # What a file names as its source is read again, and judged, by whatever opens it.
        named = {name: file.values[name] for name in SOURCE_KEYS if name in file.values}
        usable = file.trusted_values(wanted - values.keys(), is_live) | named
        origins = file.origins(usable) | origins
        values = usable | values
    parameters = RenderSettings.checked("param", overrides["param"]) if "param" in overrides else {}
    note_origins(origins, [*overrides, *(f"param.{key}" for key in parameters)])
    for name in [*overrides, *(f"param.{key}" for key in parameters)]:
        if name in values.get("animate", ()):
            log.warning("Giving %s has no effect, as the settings file's [animate] has keyframes for it.", name)
    return with_flags(values, overrides)


def check_still_trusted(path: Path, texts: Collection[str]) -> None:
    """Raises UntrustedError if the settings file at `path` asks for any of these paths or addresses, and is not
    trusted with it. A file that is missing or broken asks for nothing.
    """
    requests: tuple[Request, ...] = ()
    with suppress(KinectVizError):
        requests = Config.read(path).requests if texts else ()
    for request in untrusted(path, requests):
        if request.value in texts or str(path.parent / request.value) in texts:
            raise UntrustedError(path, requests)


def is_settings_file(source: object) -> bool:
    """Returns whether a SOURCE is the path of a settings file, which ends in .toml."""
    return (
        isinstance(source, str | os.PathLike)
        and "://" not in str(source)
        and Path(source).suffix.lower() == ".toml"
    )


def names_a_source(values: Mapping[str, Any]) -> bool:
    """Returns whether a file's values say what to open, as `source` or as `sensors`."""
    return any(name in values for name in SOURCE_KEYS)


def with_needed_streams(values: dict[str, Any]) -> dict[str, Any]:
    """Returns the values with `streams` set to every stream, if they or any scene or trigger show infrared.

    A camera gives infrared only on request. Values that already choose `streams` are returned unchanged.
    """
    tables = [values, *(each.values for key in ("scenes", "triggers") for each in values.get(key, {}).values())]
    if "streams" not in values and any(shows_infrared(RenderSettings.of(table)) for table in tables):
        return values | {"streams": tuple(Stream)}
    return values


def save_config(
    path: Path,
    values: Mapping[str, Any],
    replaced: Collection[str],
    like: Path | None = None,
    loaded: Mapping[str, Any] | None = None,
    source_in: Callable[[Path, Mapping[str, Any]], str | None] = lambda folder, stored: None,
) -> Config:
    """Writes `values` into a settings file, and returns the file's new contents.

    Settings that are named in `replaced` but missing from `values` are removed. The rest stays as it was written.
    A new file begins as a copy of the file `like`, if that has scenes, triggers or a source.

    `values` may hold scenes, triggers, regions and zones. `loaded` has those as they last came from the file, and
    only what differs from them is written, so a table that was added to the file since then stays. `source_in`
    is given the file's folder and its old values, and returns the `source` to write, or None.

    The saved file is marked as trusted for `values`. They are in use, so the user has typed or trusted each
    already.
    """
    template = path
    earlier: list[Config] = []
    if like and like.exists() and not path.exists():
        earlier.append(Config.read(like))
        template = like if earlier[0].values.keys() & {*SHOW_TABLES, *SOURCE_KEYS} else path
    text = read_toml(template) if template.exists() else ""
    before = Config.read(template, text)
    waiting = {each.top for each in untrusted(template, before.requests)}  # not in force, yet nobody took them out
    removed = set(replaced) - values.keys() - waiting
    settings = {name: value for name, value in values.items() if name in GROUP_OF}
    settings = _without_new_secrets(settings, before.values, path)
    stored, kept = before.values, {}
    if template.parent.resolve() != path.parent.resolve():
        if waiting or "sensors" in stored:
            raise KinectVizError(f"The paths in {template} count from its folder. Save {path.name} beside it.")
        kept = {name: value for name, value in stored.items() if name in GROUP_OF and name not in removed}
        stored = Config.read(path, text).values  # whose paths now lead elsewhere, and so are written anew
    source = None if "source" in waiting else source_in(path.parent, stored)
    path_as = partial(from_folder, path.parent)

    def edit(document: Any) -> None:
        for key in [key for key in document if key.replace("-", "_") in removed]:
            del document[key]
        if source is not None:
            document["source"] = source
        _write_settings(document, path_as, stored, kept | settings)

    for heading in [heading for heading in SHOW_TABLES if heading in values]:
        in_file = before.values.get(heading, {})
        old = (loaded or {}).get(heading, {}) if in_file else {}
        wanted = merged(old, values[heading], in_file)
        text = with_tables(text, template, heading, stored.get(heading, {}), wanted, path_as)
    text = edited_toml(text, template, edit)
    after = Config.read(path, text)
    with replacing(path, like=template) as unfinished:
        unfinished.write_text(text, encoding="utf-8")
    with reported():
        _carry_trust([*earlier, before], after, settings)
    return after


def _carry_trust(earlier: list[Config], saved: Config, written: Collection[str]) -> None:
    """Records which risky values a newly saved settings file is trusted with.

    Those are the ones that the user has just put in, and the ones that were already trusted in the `earlier` files.
    `written` names the settings that were saved.
    """
    kept = {each for file in earlier for each in trusted(file.path, file.requests)}
    found = {each: each.needs_trust for file in earlier for each in file.requests}
    # A value that needed trust and lacked it can be in force only because the user typed it as well.
    typed = {each for each in saved.requests if each not in found or (found[each] and each.top in written)}
    if (own := typed | kept.intersection(saved.requests)) != set(trusted(saved.path, saved.requests)):
        set_trust(saved.path, own)


def _without_new_secrets(values: Mapping[str, Any], stored: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Returns the values without the URLs that hold a secret, other than those that the file has already."""
    public = dict(values)
    for name, value in values.items():
        if not (secret := set(filter(has_secrets, texts_in(value))) - set(texts_in(stored.get(name)))):
            continue
        log.warning(
            "%s is saved without %s, as that has a password, a query or a stream key. Give it as --%s each time.",
            path,
            " and ".join(sorted(map(without_secrets, secret))),
            flag_name(name),
        )
        if isinstance(value, Mapping):
            public[name] = {key: each for key, each in value.items() if secret.isdisjoint(texts_in(each))}
        elif isinstance(value, tuple):
            public[name] = tuple(each for each in value if secret.isdisjoint(texts_in(each)))
        if isinstance(value, str) or not public[name]:
            del public[name]  # the file's own line stays
    return public


def _write_settings(
    document: Any, path_as: Callable[[str], str], stored: Mapping[str, Any], values: Mapping[str, Any]
) -> None:
    """Writes into a tomlkit document those settings that differ from the `stored` ones.

    `path_as` returns a path as the file should have it.
    """
    import tomlkit

    keys = {key.replace("-", "_"): key for key in document}
    for name, value in values.items():
        key, old = keys.get(name, flag_name(name)), stored.get(name)
        value, old = (each and with_paths(name, each, path_as) for each in (value, old))
        if value == old:
            continue
        if isinstance(value, Mapping):
            if not isinstance(document.get(key), MutableMapping):
                document[key], old = tomlkit.inline_table(), None
            update_table(document[key], old or {}, value)
        else:
            document[key] = value


def from_folder(folder: Path, name: str) -> str:
    """Returns a path as a settings file in `folder` should have it: relative if it lies inside that folder."""
    if is_network_path(name):  # even to resolve it would reach that machine
        file, folder = Path(name), Path(os.path.abspath(folder))  # noqa: PTH100
    else:
        file, folder = Path(name).resolve(), folder.resolve()
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
