"""Loads the gestures of a file, ready to be matched, and keeps them while the file stays the same."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.gestures.features import features_of
from kinectviz.tracking.gestures.gesture_file import Examples, read_gestures
from kinectviz.tracking.gestures.matching import TemplateTable
from kinectviz.tracking.gestures.raised_hands import HANDS_UP, WAVE
from kinectviz.tracking.gestures.templates import templates_of
from kinectviz.util.save_marks import SaveMark, save_mark

_KEPT_FILES = 4


class Library:
    """The templates of one or more taught gestures. It never changes, so threads may share it."""

    def __init__(self, gestures: Examples) -> None:
        self.names = tuple(gestures)
        templates = [templates_of(features_of(examples)) for examples in gestures.values()]
        self.table = TemplateTable([each for own in templates for each in own])
        self.bounds = np.cumsum([0, *map(len, templates)])
        """The position of each gesture's first template in the table, and then the number of templates."""
        self.are_poses = np.array([own[0].is_pose for own in templates])
        self.lengths = np.array([np.median([len(each.states) for each in own]) for own in templates])
        """The usual number of ticks in each gesture's templates."""

    def has(self, name: str) -> bool:
        """Returns whether a gesture has this name, in any case."""
        return any(each.casefold() == name.casefold() for each in self.names)


def library_of(options: TrackingOptions) -> Library | None:
    """Returns the gestures in the file of `--gestures`, or None if there are none.

    Raises KinectVizError if the file cannot be read.
    """
    if options.gestures is None:
        return None
    path = Path(options.gestures)
    return _loaded(path, save_mark(path))


def gesture_names(options: TrackingOptions) -> tuple[str, ...]:
    """Returns the names of all the gestures that can fire, both built in and taught."""
    if (library := library_of(options)) is None:
        return HANDS_UP, WAVE
    return (*(name for name in (HANDS_UP, WAVE) if not library.has(name)), *library.names)


@lru_cache(_KEPT_FILES)
def _loaded(path: Path, mark: SaveMark) -> Library | None:
    """Returns a file's gestures. `mark` changes when the file is saved, and serves only as the cache's key."""
    gestures = read_gestures(path)
    return Library(gestures) if gestures else None
