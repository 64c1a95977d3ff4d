"""Lets a stored source cross into another process, as a pickled description of how to open it again."""

import os
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kinectviz.drivers.registry import simulators
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.config import with_paths
from kinectviz.settings.plugins import FormatPlugin, installed, settings_of
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.forks import ForkSafeLock


@dataclass(frozen=True)
class Recipe:
    """What is needed to open a stored source again, from any working folder."""

    source: str | Path
    """The absolute path of the file or folder, or the name of a simulator such as "demo"."""
    values: dict[str, Any]
    """The source and tracking options that were given, by name, with their paths made absolute."""
    outline: tuple[object, ...]
    """A few facts about the source as it was first opened, by which a changed file is noticed."""

    @classmethod
    def of(cls, source: str | os.PathLike[str], pipeline: Pipeline) -> Self:
        """Returns the recipe of a pipeline with random access, which has just been opened from `source`."""
        given = pipeline.options.given() | pipeline.tracking.given()
        values = {
            name: with_paths(name, given[name], lambda path: str(Path(path).absolute()))
            for name in given.keys() - _live_options()
        }
        is_simulator = isinstance(source, str) and source in simulators()
        return cls(str(source) if is_simulator else Path(source).absolute(), values, _outline_of(pipeline))

    def open(self) -> Pipeline:
        """Returns a new pipeline of the source. Raises KinectVizError if the source is gone or has changed."""
        pipeline = open_pipeline(self.source, SourceOptions.of(self.values), TrackingOptions.of(self.values))
        if not pipeline.has_random_access or _outline_of(pipeline) != self.outline:
            pipeline.close()
            raise KinectVizError(
                f"{self.source} has changed since it was first opened, so its sets would not be the same. "
                "Open it again with `kinectviz.open`."
            )
        return pipeline


class PipelineHolder:
    """Holds the pipeline that a source and its slices share. Only the `recipe` is pickled.

    An unpickled holder opens a pipeline of its own on first use, and closes it once nothing refers to the holder.
    """

    def __init__(self, pipeline: Pipeline | None, recipe: Recipe | None = None) -> None:
        self.recipe = recipe
        """How to open the source again, or None if that cannot be done, as for a live camera."""
        self.opened_in = os.getpid()
        """The id of the process that made this holder, which is not the current one after a fork."""
        self._pipeline = pipeline
        self._is_closed = False
        self._lock = ForkSafeLock()

    @property
    def pipeline(self) -> Pipeline:
        """The source's pipeline, which is opened now if this holder was unpickled and has not yet been used."""
        with self._lock:
            if self._pipeline is None:
                assert self.recipe is not None
                if self._is_closed:
                    raise KinectVizError(f"{self.recipe.source} is closed. Open it again to read it.")
                self._pipeline = self.recipe.open()
                weakref.finalize(self, self._pipeline.close)  # a pool gives its workers no moment to close it
            return self._pipeline

    def close(self) -> None:
        """Closes the pipeline, if one was opened."""
        with self._lock:
            self._is_closed = True
        if self._pipeline is not None:
            self._pipeline.close()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (None, self.recipe)


def _live_options() -> set[str]:
    """Returns the names of the options that only cameras and streams read, among which may be a login or a key."""
    for_stored = settings_of([*installed(FormatPlugin).working.values(), *simulators().values()])
    from_plugins = SourceOptions.declarations().keys() - vars(SourceOptions).keys()
    return {"key", *from_plugins - for_stored.keys()}


def _outline_of(pipeline: Pipeline) -> tuple[object, ...]:
    """Returns a stored source's set numbers, first and last stamps, stream names, and a rig's sensor poses."""
    index = pipeline.stored()
    stamps = () if index.is_endless else (int(index.time_of(0)), int(index.time_of(index.numbers[-1])))
    return index.numbers, stamps, sorted(map(str, pipeline.streams)), dict(pipeline.provenance.sensors)
