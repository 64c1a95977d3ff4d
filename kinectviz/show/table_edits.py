"""Implements the commands that add, change, rename and remove a running show's scenes, triggers, regions and zones.

A command takes a table as a settings file has it, and checks it as the file's tables are checked. A relative path
in it counts from the current folder.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.conditions import in_lower_case
from kinectviz.settings.config import SHOW_TABLES, parse_tables
from kinectviz.settings.cues import PARAM
from kinectviz.settings.declared import flag_name
from kinectviz.settings.merging import changed_keys
from kinectviz.settings.show_tables import as_toml, table_of
from kinectviz.settings.stack import Values, with_changes
from kinectviz.settings.triggers import ACTIONS, NEEDED_BY, NEXT_SCENE, Trigger
from kinectviz.show.scene_capture import captured_settings, with_edits_kept
from kinectviz.show.show import Show
from kinectviz.show.validation import check_piece, offered_parameters

log = logging.getLogger(__name__)

_CONDITION_WORDS = {"regions": ("dwell",), "zones": ("enter", "leave")}
"""For each kind of area, the words that come before an area's name in a condition."""


def unused_name(stem: str, taken: Collection[str]) -> str:
    """Returns the first of "STEM 1", "STEM 2" and so on that is not among the `taken` names."""
    return next(name for number in count(1) if (name := f"{stem} {number}") not in taken)


def add(show: Show, name: str, table: Mapping[str, Any], *, heading: str) -> None:
    """Adds a named table after the others under `heading`, which is "scenes", "triggers", "regions" or "zones"."""
    piece = show.piece_values()
    _check_unused(piece, heading, name)
    commit(show, _with_table(piece, heading, name, table))


def change(show: Show, name: str, changes: Mapping[str, Any], *, heading: str) -> None:
    """Changes some keys of a named table, and leaves the others. A value of None removes its key."""
    piece = show.piece_values()
    name = _known_name(piece, heading, name)
    changes = {flag_name(key): value for key, value in changes.items()}
    table = with_changes(table_of(piece[heading][name]), changes)
    needs = NEEDED_BY if heading == "triggers" else {"then": ("hold",)}
    for key, needed in needs.items():  # a key goes with the last one that it qualified
        if key not in changes and not table.keys() & needed:
            table.pop(key, None)
    edits = show.stack.scene_edit_layer
    if (heading, name) == ("scenes", show.mixer.scenes.current):
        edits = {key: value for key, value in edits.items() if flag_name(key) not in changes}
    commit(show, _with_table(piece, heading, name, table), scene_edits=edits)


def rename(show: Show, name: str, new_name: str, *, heading: str) -> None:
    """Gives a named table another name, in its own place and wherever another table refers to it."""
    piece = show.piece_values()
    name, new_name = _known_name(piece, heading, name), _stored_name(heading, new_name)
    if new_name == name:
        return
    _check_unused(piece, heading, new_name)
    piece[heading] = {new_name if each == name else each: entry for each, entry in piece[heading].items()}
    piece = _with_references(piece, heading, name, new_name)
    piece = _with_table(piece, heading, new_name, table_of(piece[heading][new_name]))  # checks the name
    is_on = (heading, name) == ("scenes", show.mixer.scenes.current)
    commit(show, piece, new_name if is_on else None, show.stack.scene_edit_layer)


def remove(show: Show, name: str, *, heading: str) -> None:
    """Removes a named table and every reference to it. A trigger that is left with no purpose goes too.

    If it is the last scene, the picture stays as it is.
    """
    piece = show.piece_values()
    name = _known_name(piece, heading, name)
    piece[heading] = {each: entry for each, entry in piece[heading].items() if each != name}
    if heading == "scenes" and not piece[heading]:
        piece = {**show.stack.values, **{each: piece[each] for each in SHOW_TABLES}}
    triggers = piece["triggers"]
    piece = _with_references(piece, heading, name, None)
    commit(show, piece)
    if gone := [each for each in triggers if each not in piece["triggers"]]:
        log.info("The triggers that needed %s are removed too: %s.", name, ", ".join(gone))


def save_scene(show: Show, name: str | None = None) -> None:
    """Makes a new scene of the present picture, and enters it. Without a name it is "scene 1", "scene 2" and so
    on.
    """
    piece = show.piece_values()
    name = _stored_name("scenes", unused_name("scene", piece["scenes"]) if name is None else name)
    _check_unused(piece, "scenes", name)
    _capture_into(show, _with_table(piece, "scenes", name, {}), name)


def update_scene(show: Show, name: str | None = None) -> None:
    """Gives a scene, by default the current one, the present picture. When it begins and ends stays as it is."""
    piece = show.piece_values()
    _capture_into(show, piece, _known_name(piece, "scenes", name or show.mixer.scenes.current or ""))


def _capture_into(show: Show, piece: Values, name: str) -> None:
    scene = replace(piece["scenes"][name], values=captured_settings(show))
    commit(show, {**piece, "scenes": {**piece["scenes"], name: scene}}, name, {})


def commit(show: Show, piece: Values, scene: str | None = None, scene_edits: Values | None = None) -> None:
    """Checks a show's changed settings and named tables as a file's are checked, and puts them in force.

    `scene` is the scene to be in, by default the current one. That scene keeps its edits, unless `scene_edits`
    replaces them. After a KinectVizError, nothing has changed.
    """
    old = show.piece_values()
    scene = scene or show.mixer.scenes.current
    if scene_edits is None:
        scene_edits = show.stack.scene_edit_layer if scene in piece["scenes"] else {}
    if piece["scenes"] != old["scenes"]:
        piece = without_unused_parameters(piece, scene, scene_edits, parameters_in(old))
    only_areas_moved = all(
        key in _CONDITION_WORDS and piece[key].keys() == old[key].keys() for key in changed_keys(old, piece)
    )
    if not only_areas_moved:  # the check reads every effect's file, which is too slow for a drag
        as_saved = with_edits_kept(piece, scene, scene_edits)
        check_piece(without_unused_parameters(as_saved, None, {}, ()))
    put_in_force(show, piece, scene, scene_edits)


def parameters_in(piece: Values) -> set[str]:
    """Returns the keys of the parameters of all of a show's scenes, or none if an effect's file cannot be read."""
    with suppress(KinectVizError):  # which is reported when the effect is drawn
        return offered_parameters(piece)
    return set()


def without_unused_parameters(
    piece: Values, scene: str | None, scene_edits: Values, earlier: Collection[str]
) -> dict[str, Any]:
    """Returns a show's settings and named tables, less the values and `follow` rules of parameters that no layer
    has. The layers of `scene` count both with its edits and without them, since those may become another scene.

    Keyframes go only if their parameter is among the `earlier` ones, so those that never had a layer stay. Nothing
    goes while an effect's file cannot be read.
    """
    if not piece.keys() & {"param", "follow", "animate"}:
        return dict(piece)
    try:
        offered = offered_parameters(piece)
        if scene_edits:
            offered |= offered_parameters(with_edits_kept(piece, scene, scene_edits))
    except KinectVizError:  # which is reported when the effect is drawn
        return dict(piece)
    unused = {
        "param": piece.get("param", {}).keys() - offered,
        "follow": {key for key in piece.get("follow", {}) if key.startswith(PARAM)}
        - {PARAM + key for key in offered},
        "animate": {PARAM + key for key in earlier if key not in offered},
    }
    used = {name: with_changes(piece.get(name, {}), dict.fromkeys(keys)) for name, keys in unused.items()}
    return with_changes(piece, {name: table or None for name, table in used.items()})


def put_in_force(show: Show, piece: Values, scene: str | None, scene_edits: Values) -> None:
    """Replaces a show's settings and named tables at once, without a fade. It enters `scene`, or else the first.

    Raises KinectVizError, and changes nothing, if the picture cannot be drawn with them.
    """
    mixer, scenes = show.mixer, piece.get("scenes", {})
    if scene not in scenes:
        scene, scene_edits = next(iter(scenes), None), {}
    mixer.stack.restore(piece, scenes[scene].values if scene else {}, scene_edits)
    if list(scenes.items()) != list(mixer.scenes.table.items()):
        mixer.scenes.table = dict(scenes)
    mixer.cue_sheet.load(piece)
    if scene != mixer.scenes.current:
        mixer.scenes.enter(scene)
        mixer.has_scene_by_hand = scene is not None


def _stored_name(heading: str, name: object) -> str:
    """Returns a table's name as the show keeps it, which for a region or a zone is in lower case."""
    if not isinstance(name, str):
        raise KinectVizError(f"A name in [{heading}] must be text, not {name!r}.")
    return in_lower_case(name) if heading in _CONDITION_WORDS else name.strip()


def _known_name(piece: Values, heading: str, name: str) -> str:
    """Returns the stored name of one of the tables under `heading`. Raises KinectVizError if there is none."""
    if (stored := _stored_name(heading, name)) not in piece[heading]:
        noun = heading.removesuffix("s")
        raise KinectVizError(f"There is no {noun} '{name}'. {suggestion(name, piece[heading])}")
    return stored


def _check_unused(piece: Values, heading: str, name: str) -> None:
    if _stored_name(heading, name) in piece[heading]:
        raise KinectVizError(f"There is a {heading.removesuffix('s')} '{name}' already. Choose another name.")


def _with_table(piece: Values, heading: str, name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a show's settings and named tables, with one table parsed and put in under this name."""
    name = _stored_name(heading, name)
    # The others are read too, as they count toward the limit, and a scene may name them.
    tables = {each: table_of(entry) for each, entry in piece[heading].items()} | {name: as_toml(table)}
    return {**piece, heading: {**piece[heading], name: parse_tables(heading, tables)[name]}}


def _with_references(piece: Values, heading: str, name: str, new_name: str | None) -> dict[str, Any]:
    """Returns a show's settings and named tables with `new_name` wherever they refer to the table `name`.

    With None, the references are removed, and so are the triggers that then could not fire or would do nothing.
    """
    values = dict(piece)
    scenes, triggers = piece["scenes"], piece["triggers"]
    if heading in _CONDITION_WORDS:
        words = _CONDITION_WORDS[heading]
        scenes, triggers = (
            {key: replace(each, on=each.on.with_area_renamed(words, name, new_name)) for key, each in table.items()}
            for table in (scenes, triggers)
        )
    elif heading == "scenes":
        scenes = {key: replace(each, then=new_name) if each.then == name else each for key, each in scenes.items()}
        triggers = {
            key: replace(
                each,
                during=tuple(filter(None, (new_name if scene == name else scene for scene in each.during))),
                scene=new_name if each.scene == name or (each.scene == NEXT_SCENE and not scenes) else each.scene,
            )
            for key, each in triggers.items()
            if new_name or set(each.during) != {name}
        }
        if values.get("scene") == name:
            values = with_changes(values, {"scene": new_name})
        if f"scene/{name}" in (jobs := values.get("midi", {})).values():
            stale = [control for control, job in jobs.items() if job == f"scene/{name}"]
            values["midi"] = with_changes(jobs, dict.fromkeys(stale, new_name and f"scene/{new_name}"))
    useful = {key: each for key, each in triggers.items() if _has_purpose(each)}
    return values | {"scenes": scenes, "triggers": useful}


def _has_purpose(trigger: Trigger) -> bool:
    """Returns whether a trigger has both a condition and an action."""
    keys = table_of(trigger).keys()
    return "on" in keys and not keys.isdisjoint(ACTIONS)


TABLE_COMMANDS: dict[str, Callable[..., object]] = {
    f"{command.__name__}-{heading.removesuffix('s')}": partial(command, heading=heading)
    for heading in SHOW_TABLES
    for command in (add, change, rename, remove)
} | {"save-scene": save_scene, "update-scene": update_scene}
"""The commands by name. Each kind of table has four, such as `add-zone`, `change-zone`, `rename-zone` and
`remove-zone`.
"""
