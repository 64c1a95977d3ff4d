"""Saves a show's picture, its cloud and its settings, and loads settings again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kinectviz.formats.ply import write_ply
from kinectviz.formats.png import write_png
from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.config import SOURCE_KEYS, Config
from kinectviz.settings.cues import PLAYABLE, CueOptions
from kinectviz.settings.files import names_a_source, save_config
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.trust import UntrustedError
from kinectviz.show.show import OUTPUT_FOLDER, Show
from kinectviz.show.validation import check_piece
from kinectviz.util.output_paths import dated_path

log = logging.getLogger(__name__)


def save_picture(show: Show, annotated: Callable[[U8Array], U8Array] = lambda picture: picture) -> None:
    if show.shown.frames is None:
        raise KinectVizError("There is no picture to save yet.")
    path = dated_path(OUTPUT_FOLDER, ".png")
    write_png(path, annotated(show.compositor.picture_to_keep()))
    log.info("Saved %s.", path)


def save_cloud(show: Show) -> None:
    """As it is shown, after the filters."""
    frames = show.shown.frames
    if frames is None or frames.depth is None:
        raise KinectVizError("There is no cloud to save, as there is no depth.")
    depth = replace(frames.depth, millimeters=show.compositor.cleaned_depth(frames))
    path = dated_path(OUTPUT_FOLDER, ".ply")
    count = write_ply(path, replace(frames, parts={**frames.parts, Stream.DEPTH: depth}))
    log.info("Saved %s: %d points.", path, count)


def save_settings(show: Show, name: str | Path | None = None) -> None:
    path = Path(name or show.config)
    if path != show.config and path.exists():
        raise KinectVizError(f"{path} already exists. Load it first to replace it, or choose another name.")
    values, scenes = show.values(), show.director.scenes
    del values["scenes"]
    own, camera = scenes.own(), {"camera": show.camera.as_setting()}
    (own if scenes.current and "camera" in scenes.table[scenes.current].values else values).update(camera)
    # The file's other keys may be for another source or command, and stay.
    replaced = {*PLAYABLE, "osc", "follow", "send", "osc_in", "midi", "midi_in", "audio", "idle_take"}
    saved = save_config(path, values, replaced, {scenes.current: own} if scenes.current else {}, like=show.config)
    with suppress(UntrustedError):  # an edit that waits for trust is kept in the file, and goes on waiting
        scenes.table = saved.trusted_values(["scenes"]).get("scenes", {})
    show.config, show.config_revision = path, show.config_revision + 1
    log.info("Saved %s. Open it again with --config.", path)


def load_settings(show: Show, name: str) -> None:
    """Takes its source, scenes, and drawing and tracking settings. The show's connections stay as they are."""
    path = Path(name)
    taken = {*PLAYABLE, *CueOptions.declarations(), "scenes", "midi"}
    file = Config.read(path)
    if names_a_source(file.values):
        taken |= {*SOURCE_KEYS, *SourceOptions.declarations()}
    values = file.trusted_values(taken)
    check_piece(values)
    show.config, show.config_revision = path, show.config_revision + 1
    show.take_on(values, {*PLAYABLE, "scene", "midi"})
    show.camera.go_to(show.settings.camera)
    if names_a_source(values):
        show.open_named_by(path, values)
    log.info("Loaded %s.", name)
