"""Implements the commands `undo` and `redo`, which carry out the steps of a show's history."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from kinectviz.settings.config import SHOW_TABLES
from kinectviz.settings.files import check_still_trusted
from kinectviz.settings.merging import changed_keys, merged
from kinectviz.settings.requests import texts_in
from kinectviz.settings.show_tables import table_of
from kinectviz.settings.source import SourceOptions
from kinectviz.show.history import NotesEdit, Step
from kinectviz.show.show import Show
from kinectviz.show.table_edits import put_in_force

log = logging.getLogger(__name__)


def undo(show: Show) -> None:
    """Takes back the operator's last change. What scripts, triggers and messages have changed since then stays."""
    step = show.history.travel(partial(_apply, show), is_forward=False)
    log.info("%s", f"Undone: {step.name}." if step else "There is nothing to undo.")


def redo(show: Show) -> None:
    """Makes the change that was last undone again."""
    step = show.history.travel(partial(_apply, show), is_forward=True)
    log.info("%s", f"Redone: {step.name}." if step else "There is nothing to redo.")


def _apply(show: Show, step: Step) -> bool:
    """Makes a step's change to the show as it is now, and returns whether anything changed."""
    if step.notes is not None:
        return _apply_notes(show, step.notes)
    old, new, now = step.before, step.after, show.snapshot()
    values = _merged_settings(old.values, new.values, now.values)
    scene, scene_edits = now.scene, now.scene_edits
    if old.scene != new.scene:
        scene, scene_edits = new.scene, new.scene_edits
    elif old.scene == now.scene:
        scene_edits = _merged_settings(old.scene_edits, new.scene_edits, now.scene_edits)
    check_still_trusted(show.config, _texts(values, scene_edits) - _texts(now.values, now.scene_edits))
    put_in_force(show, show.window_values() | values, scene, scene_edits)
    show.source_options.restore(SourceOptions.of(values).given())
    if values.get("osc") != now.values.get("osc"):
        show.send_osc(values.get("osc"))
    if new.source == now.source and (moved := changed_keys(old.poses, new.poses)):
        show.pipeline.place({name: new.poses[name] for name in moved})
    if step.camera is not None and (new.scene, new.source) == (scene, now.source):
        show.camera.go_to(step.camera[1])
        show.edit_scenes_camera()
        return True
    return show.snapshot() != now


def _merged_settings(old: Mapping[str, Any], new: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings `now` with the change from `old` to `new`. Other layers bring all their parameters."""
    values = dict(merged(old, new, now))
    if {"look", "effect"} & {*changed_keys(values, now)}:
        values.pop("param", None)
        values |= {"param": new["param"]} if "param" in new else {}
    return values


def _apply_notes(show: Show, edit: NotesEdit) -> bool:
    """Repeats a change to a take's markers and metadata if that take is open, and returns whether it is."""
    annotations = show.annotations()
    if annotations.take != edit.take:
        return False
    old, new, now = edit.before, edit.after, annotations.provenance
    markers = merged(*(dict.fromkeys(each.markers) for each in (old, new, now)))
    annotations.save(merged(old.metadata, new.metadata, now.metadata), markers)
    return annotations.provenance != now


def _texts(values: Mapping[str, Any], scene_edits: Mapping[str, Any]) -> set[str]:
    """Returns every text in a show's settings and named tables, such as its paths and addresses."""
    tables = [table_of(entry) for heading in SHOW_TABLES for entry in values.get(heading, {}).values()]
    return set(texts_in([values, scene_edits, tables]))
