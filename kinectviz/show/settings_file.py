"""Saves a running show's settings to its file, loads another file, and applies edits made to the file."""

import logging
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.drivers.registry import file_of, located, names_a_device, shown_name
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.wording import note_origins
from kinectviz.settings.config import SHOW_TABLES, SOURCE_KEYS, Config
from kinectviz.settings.cues import PLAYABLE, CueOptions
from kinectviz.settings.declared import flag_name
from kinectviz.settings.files import from_folder, is_settings_file, names_a_source, read_config, save_config
from kinectviz.settings.merging import changed_keys, merged
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.stack import MERGED_TABLES, Values, with_changes
from kinectviz.settings.trust import UntrustedError, untrusted
from kinectviz.show.rigging import save_rig
from kinectviz.show.scene_capture import with_edits_kept
from kinectviz.show.show import Show
from kinectviz.show.table_edits import parameters_in, put_in_force, without_unused_parameters
from kinectviz.show.validation import check_piece
from kinectviz.util.output_paths import unused_path
from kinectviz.util.save_marks import save_mark

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_ONLY_AT_THE_START = {"window", "kiosk", "record", "sensors", *SourceOptions.declarations()}
_LOADED = {*PLAYABLE, *CueOptions.declarations(), *SHOW_TABLES, "midi"}
"""What loading another file replaces. The show's connections stay as they are."""
_SAVED = {*PLAYABLE, *CueOptions.declarations(), "osc", "send", "osc_in", "midi", "midi_in", "idle_take"}
"""What saving removes from the file if it is not set. The other keys may be for another source or command."""
_OF_THE_LAYERS = {"look", "effect", "param"}
"""The settings that depend on each other, since parameters belong to the layers that the other two choose."""


def save_settings(show: Show, name: str | Path | None = None) -> None:
    """Saves the source's name, the settings, the camera and the named tables to the show's settings file, or to a
    new file `name`, which the show then uses.

    If the user has changed a setting that the current scene controls, the change is saved in that scene's table.
    """
    path, own = Path(name or show.config), show.own_config
    is_own = own is not None and own.exists() and path.exists() and path.samefile(own)
    if path.exists() and not is_own:
        raise KinectVizError(f"{path} already exists. Load it first to replace it, or choose another name.")
    piece = piece_to_keep(show)
    file_values = _write_over(show, path, piece) if is_own else _write_copy(show, path, piece)
    if show.history.has_moved_sensors:
        _save_poses(show, path)
    with show.history.joining_last_step():
        by_triggers, in_scene = show.mixer.trigger_changes.in_force()
        beneath = with_changes(piece, {"camera": show.values().get("camera"), **by_triggers})
        put_in_force(show, beneath, show.mixer.scenes.current, in_scene)
    _use_file(show, path, file_values)
    show.history.mark_saved()
    log.info("Saved %s.", path)
    try:
        check_piece(piece)
    except KinectVizError as error:
        log.warning("%s will not open until this is mended: %s", path, error)


def save_unsaved_copy(show: Show) -> None:
    """Saves the operator's unsaved changes, if there are any, in a new file beside the show's settings file."""
    if show.history.has_unsaved_changes:
        path = unused_path(show.config.parent, f"{show.config.stem}-unsaved", ".toml")
        if "sensors" in _write_copy(show, path, piece_to_keep(show)) and show.history.has_moved_sensors:
            _save_poses(show, path)
        log.warning("The changes that were not saved are kept in %s.", path)


def piece_to_keep(show: Show) -> dict[str, Any]:
    """Returns a show's settings and named tables as they are saved or rendered.

    They have the camera's place and the edits to the current scene. They lack what triggers have changed, since the
    triggers will do that again.
    """
    mixer, scene = show.mixer, show.mixer.scenes.current
    tables = {heading: show.piece_values()[heading] for heading in SHOW_TABLES}
    piece = show.source_options.given() | mixer.trigger_changes.beneath_scene() | tables
    edits = mixer.trigger_changes.scene_edits()
    if show.compositor.settings.camera == show.settings.camera:  # or else a fade is carrying the camera
        (edits if "camera" in mixer.scenes.values_of(scene) else piece)["camera"] = show.camera.as_setting()
    return without_unused_parameters(with_edits_kept(piece, scene, edits), None, {}, parameters_in(piece))


def _write_over(show: Show, path: Path, piece: Values) -> dict[str, Any]:
    """Writes settings and named tables into the show's own file, and keeps edits to it that are not in force yet.

    It returns the file's new values without those edits, so that they are still applied afterward.
    """
    try:
        stored = read_config(path)
    except KinectVizError as error:
        raise KinectVizError(f"Nothing is saved. {error} Mend the file, or save under another name.") from None
    known = stored if show.file_values is None else show.file_values
    edited = set(changed_keys(known, stored))
    left_alone = {name for name in edited.difference(SHOW_TABLES) if piece.get(name) == known.get(name)}
    written = with_changes(piece, dict.fromkeys(left_alone))

    def source_in(folder: Path, values: Values) -> str | None:
        return None if "source" in edited else _source_to_save(show, folder, values)

    saved = save_config(path, written, _SAVED - left_alone, path, show.file_tables, source_in)
    waiting = left_alone | edited.intersection([*SHOW_TABLES, "source"])
    return with_changes(saved.values, {name: known.get(name) for name in waiting})


def _write_copy(show: Show, path: Path, piece: Values) -> dict[str, Any]:
    """Writes settings and named tables into a new file, and returns that file's values.

    The new file keeps the comments of the show's own file, unless that one cannot be read.
    """
    like = show.own_config
    try:
        if like is not None and like.exists():
            read_config(like)
    except KinectVizError as error:
        log.warning("%s is written without the comments of the old file. %s", path, error)
        like = None
    saved = save_config(path, piece, _SAVED, like, show.file_tables, partial(_source_to_save, show))
    return saved.values


def _source_to_save(show: Show, folder: Path, stored: Mapping[str, Any]) -> str | None:
    """Returns the `source` that a settings file in `folder` needs to open what the show plays.

    It returns None if the file's `stored` values name that already, or if no `source` can.
    """
    name = show.pipeline.name
    if is_settings_file(name) or "sensors" in stored:
        if not (is_settings_file(name) and "sensors" in stored):
            log.warning("The file is saved without the source, as a rig and another source cannot share a file.")
        return None
    file = file_of(name)
    if file is not None and not Path(file).exists():  # a program's own frame sets
        return None
    wanted = name if file is None else name.removesuffix(file) + from_folder(folder, file)
    if file == name and located(wanted, folder) != folder / wanted:  # a file that is named as a camera is
        wanted = f"./{wanted}"
    old = stored.get("source")
    is_same_file = old is not None and file == name and from_folder(folder, str(folder / old)) == wanted
    return None if is_same_file or (old is not None and shown_name(old) == wanted) else wanted


def _save_poses(show: Show, path: Path) -> None:
    """Writes the poses of a rig's sensors into the settings file at `path`, or else into the rig's own file."""
    if is_settings_file(show.pipeline.name):
        save_rig(show.pipeline, path if "sensors" in read_config(path) else None)
    elif show.pipeline.provenance.sensors:
        log.warning("The sensors' poses are not saved, as %s is no rig file.", show.pipeline.name)


def load_settings(show: Show, name: str) -> None:
    """Replaces the show's source, scenes, triggers, and drawing and tracking settings with those of a file."""
    path = Path(name)
    file = Config.read(path)
    has_source = names_a_source(file.values)
    used = {*_LOADED, *SOURCE_KEYS, *SourceOptions.declarations()} if has_source else _LOADED
    values = file.trusted_values(used)
    note_origins(file.origins(used))
    show.mixer.load({key: values.get(key) for key in _LOADED})
    _use_file(show, path, file.values)
    show.history.clear()
    show.camera.go_to(show.settings.camera)
    if has_source:
        _open_source(show, values)
    log.info("Loaded %s.", name)


class SettingsFile:
    """Watches a show's settings file, and applies each edit once it has been saved.

    Only the settings that were edited are applied. A value from a flag or from the running show therefore stays
    until that setting's line in the file changes.
    """

    def __init__(self, show: Show) -> None:
        self.error: str | None = None
        """What is wrong with the file, until it is mended."""
        self.untrusted: UntrustedError | None = None
        """What an edit asks for, while it waits for trust. The edit is applied as soon as the file is trusted."""
        self._show = show
        self._polled_at = 0.0
        self._revision = -1
        self._seen_stamp = save_mark(show.config)
        self._read_stamp = self._seen_stamp
        self.update()

    def update(self) -> None:
        """Reads the file if it has changed. It looks at the disk only a few times a second."""
        if self._show.own_config is None or time.perf_counter() - self._polled_at < _POLL_SECONDS:
            return
        self._polled_at = time.perf_counter()
        stamp_before, self._seen_stamp = self._seen_stamp, save_mark(self._show.config)
        if self.untrusted and not untrusted(self.untrusted.path, self.untrusted.requests):
            self._read_stamp = None
        is_new = self._revision != self._show.config_revision  # the show itself has saved or loaded it
        # An editor may be halfway through saving, until the file has stood still.
        is_edited = self._seen_stamp == stamp_before and self._seen_stamp != self._read_stamp
        if self._seen_stamp is not None and (is_new or is_edited):
            self._read()

    def _read(self) -> None:
        path = self._show.config
        self._revision = self._show.config_revision
        self._read_stamp = self._seen_stamp
        self.untrusted = None
        try:
            file = Config.read(path)
            if self._show.file_values is not None:
                self._apply(file, self._show.file_values)
        except KinectVizError as error:
            self.untrusted = error if isinstance(error, UntrustedError) else None
            self.error = str(error) if str(path) in str(error) else f"{path}: {error}"
            log.warning("%s The last good settings stay.", self.error)
        else:
            self._show.file_values = file.values
            self.error = None

    def _apply(self, file: Config, old: Values) -> None:
        """Puts in force whatever differs between the file and its `old` values. Other unsaved changes stay."""
        show, new = self._show, file.values
        edited = {name: new.get(name) for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
        if not edited:
            return
        file.trusted_values(edited)
        note_origins(file.origins(edited))
        in_force = show.piece_values()
        tables = {heading: new.get(heading, {}) for heading in SHOW_TABLES if heading in edited}
        # Tables that were made in the panel, and are not saved yet, stay.
        edited |= {key: merged(show.file_tables[key], each, in_force[key]) for key, each in tables.items()}
        for name in MERGED_TABLES & edited.keys() if _OF_THE_LAYERS.isdisjoint(edited.keys() - {"param"}) else ():
            edited[name] = merged(*(each.get(name, {}) for each in (old, new, in_force))) or None
        _load_edits(show, {name: value for name, value in edited.items() if name not in _ONLY_AT_THE_START})
        show.file_tables |= tables
        if OscOptions.declarations().keys() & edited.keys():
            with reported():
                show.send_osc(show.osc_options.osc)
        if edited.get("source") is not None:
            _open_source(show, with_changes(show.values(), edited))
        elif late := sorted(_ONLY_AT_THE_START & edited.keys()):
            log.info("The change to %s applies at the next start.", " and ".join(map(flag_name, late)))
        log.info("Applied %s.", show.config)


def _load_edits(show: Show, changes: Values) -> None:
    """Loads changes from the settings file, and keeps the edits to the current scene that they do not touch."""
    scenes, edits = show.mixer.scenes, show.stack.scene_edit_layer
    scene, before = scenes.current, scenes.values_of(scenes.current)
    show.mixer.load(changes)
    touched = {*changes, *changed_keys(before, scenes.values_of(scene))}
    if touched & _OF_THE_LAYERS:
        touched |= _OF_THE_LAYERS
    kept = {name: value for name, value in edits.items() if name not in touched}
    if kept and "scenes" in changes and scenes.current == scene:  # new scenes end all edits
        with reported():
            put_in_force(show, show.piece_values(), scene, kept)


def _use_file(show: Show, path: Path, values: Values) -> None:
    """Makes the file at `path`, whose `values` are in force, the show's own settings file."""
    show.own_config = path
    show.file_values = values
    show.config_revision += 1
    show.file_tables = {heading: show.piece_values()[heading] for heading in SHOW_TABLES}


def _open_source(show: Show, values: Mapping[str, Any]) -> None:
    """Opens the source that the show's settings file names, unless that live device is already playing."""
    named = values.get("source", "")
    if not names_a_device(named) or named != show.pipeline.name:
        show.sources.open(str(show.config), SourceOptions.of(values))
