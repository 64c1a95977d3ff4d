"""Saves a running show's settings to its file, loads another file, and applies edits made to the file."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinectviz.drivers.registry import names_a_device
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.wording import note_origins
from kinectviz.settings.config import SHOW_TABLES, SOURCE_KEYS, Config
from kinectviz.settings.cues import PLAYABLE, CueOptions
from kinectviz.settings.declared import flag_name
from kinectviz.settings.files import names_a_source, save_config
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.stack import with_changes
from kinectviz.settings.trust import UntrustedError, untrusted
from kinectviz.show.show import Show

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_ONLY_AT_THE_START = {"window", "kiosk", "record", "sensors", *SourceOptions.declarations()}
_LOADED = {*PLAYABLE, *CueOptions.declarations(), *SHOW_TABLES, "midi"}
"""What loading another file replaces. The show's connections stay as they are."""
_SAVED = {*PLAYABLE, *CueOptions.declarations(), "osc", "send", "osc_in", "midi", "midi_in", "idle_take"}
"""What saving removes from the file if it is not set. The other keys may be for another source or command."""


def save_settings(show: Show, name: str | Path | None = None) -> None:
    """Saves the settings and the camera to the show's settings file, or to a new file `name`, which the show then
    uses.

    If the user has changed a setting that the current scene controls, the change is saved in that scene's table.
    """
    path = Path(name or show.config)
    if path != show.config and path.exists():
        raise KinectVizError(f"{path} already exists. Load it first to replace it, or choose another name.")
    scenes, values, scene_edits = show.mixer.scenes, show.values(), show.stack.scene_edits()
    if "camera" in scenes.values_of(scenes.current):
        scene_edits["camera"] = show.camera.as_setting()
    else:
        values["camera"] = show.camera.as_setting()
    saved = save_config(path, values, _SAVED, {scenes.current: scene_edits} if scenes.current else {}, show.config)
    with suppress(UntrustedError):  # an edit that waits for trust is kept in the file, and goes on waiting
        table = saved.trusted_values(["scenes"]).get("scenes", {})
        if scenes.current in table:
            scenes.table = table
    _use_file(show, path)
    show.history.mark_saved()
    log.info("Saved %s. Open it again with --config.", path)


def load_settings(show: Show, name: str) -> None:
    """Replaces the show's source, scenes, triggers, and drawing and tracking settings with those of a file."""
    path = Path(name)
    file = Config.read(path)
    has_source = names_a_source(file.values)
    used = {*_LOADED, *SOURCE_KEYS, *SourceOptions.declarations()} if has_source else _LOADED
    values = file.trusted_values(used)
    note_origins(file.origins(used))
    show.mixer.load({key: values.get(key) for key in _LOADED})
    _use_file(show, path)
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
        self._values: dict[str, Any] = {}
        self._seen_stamp = self._stamp()
        self._read_stamp = self._seen_stamp
        self.update()

    def update(self) -> None:
        """Reads the file if it has changed. It looks at the disk only a few times a second."""
        if time.perf_counter() - self._polled_at < _POLL_SECONDS:
            return
        self._polled_at = time.perf_counter()
        stamp_before, self._seen_stamp = self._seen_stamp, self._stamp()
        if self.untrusted and not untrusted(self.untrusted.path, self.untrusted.requests):
            self._read_stamp = None
        is_in_force = self._revision != self._show.config_revision  # the show itself has saved or loaded it
        # An editor may be halfway through saving, until the file has stood still.
        is_edited = self._seen_stamp == stamp_before and self._seen_stamp != self._read_stamp
        if self._seen_stamp is not None and (is_in_force or is_edited):
            self._read(apply=not is_in_force)

    def _read(self, apply: bool) -> None:
        path = self._show.config
        self._revision = self._show.config_revision
        self._read_stamp = self._seen_stamp
        self.untrusted = None
        try:
            file = Config.read(path)
            if apply:
                self._apply(file)
        except KinectVizError as error:
            self.untrusted = error if isinstance(error, UntrustedError) else None
            self.error = str(error) if str(path) in str(error) else f"{path}: {error}"
            log.warning("%s The last good settings stay.", self.error)
        else:
            self._values = file.values
            self.error = None

    def _stamp(self) -> object:
        """Returns a value that changes whenever the file is saved, or None while the file is missing."""
        try:
            status = self._show.config.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _apply(self, file: Config) -> None:
        show, old, new = self._show, self._values, file.values
        edited = {name: new.get(name) for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
        if not edited:
            return
        file.trusted_values(edited)
        note_origins(file.origins(edited))
        show.mixer.load({name: value for name, value in edited.items() if name not in _ONLY_AT_THE_START})
        if OscOptions.declarations().keys() & edited.keys():
            with reported():
                show.send_osc(show.osc_options.osc)
        if edited.get("source") is not None:
            _open_source(show, with_changes(show.values(), edited))
        elif late := sorted(_ONLY_AT_THE_START & edited.keys()):
            log.info("The change to %s applies at the next start.", " and ".join(map(flag_name, late)))
        log.info("Applied %s.", show.config)


def _use_file(show: Show, path: Path) -> None:
    show.config = path
    show.config_revision += 1


def _open_source(show: Show, values: Mapping[str, Any]) -> None:
    """Opens the source that the show's settings file names, unless that live device is already playing."""
    named = values.get("source", "")
    if not names_a_device(named) or named != show.pipeline.name:
        show.sources.open(str(show.config), SourceOptions.of(values))
