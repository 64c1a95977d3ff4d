"""Defines `kinectviz.export`, which does in a program what the command `kinectviz export` does."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from kinectviz.export.batch import Batch
from kinectviz.model.arguments import FilePath, OpenArguments
from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError
from kinectviz.model.filters import FilterArguments
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.wording import keep_verbatim, remembering_origins
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import pipeline_of_sets
from kinectviz.sources.source import Source

log = logging.getLogger(__name__)


class ExportArguments(OpenArguments, FilterArguments, total=False):
    """The options that `kinectviz.export` takes, with their types for editors and type checkers."""

    summary: FilePath | None
    start: float
    seconds: float | None
    frame: int | None
    space: Literal["camera", "floor", "opensim"] | None
    body: int | None
    fill_gaps: float | None
    lowpass: float | None
    resample: float | None
    zero_angles: str | tuple[float, float] | None
    direction: Mapping[str, str] | str | Sequence[str] | None
    smooth: bool
    angles: bool
    time_from_zero: bool
    ros: bool
    register: bool
    character: FilePath | None
    bones: str | Mapping[str, str]
    mesh: bool


@remembering_origins()
def export(
    source: FilePath | Source | FrameSet | Sequence[FilePath | Source] | Sequence[FrameSet],
    path: FilePath | None = None,
    *,
    overwrite: bool = False,
    config: FilePath | None = None,
    **options: Unpack[ExportArguments],
) -> list[Path]:
    """Writes a source to `path` as the command `kinectviz export` does, and returns the path of each output.

    The path's suffix chooses the format, and the options are the command's flags, as in `people_only=True`.
    `source` is a name, a path, an open `Source` or a slice of one, or a list of those. It may also be a frame set,
    or a list of frame sets in order of time.
    """
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if sources and isinstance(sources[0], FrameSet):
        floor = SourceOptions(floor=options.pop("floor", None), floor_from=options.pop("floor_from", None))
        sources = [Source(pipeline_of_sets(sources, floor))]
    wanted = "a name, a path, an open Source, a FrameSet or a list of one of those"
    for each in sources:
        check_type(each, str | os.PathLike | Source, "A source to export", wanted)
    check_type(path, str | os.PathLike | None, "path", "the path of a file or a folder")
    check_type(overwrite, bool | np.bool_, "overwrite", "True or False")
    if not sources:
        raise KinectVizError("The list of sources to export is empty.")
    if path is None and options.get("summary") is None:
        raise KinectVizError("There is nothing to write. Give a path, or a `summary`.")
    keep_verbatim(path, *sources)
    names = [each if isinstance(each, Source) else os.fspath(each) for each in sources]
    return Batch(names, None if path is None else Path(path), options, config, overwrite).run(log.info)
