"""A skeleton table as a take."""

from pathlib import Path

from kinectviz.model.options import SourceOptions
from kinectviz.model.takes import Take
from kinectviz.sources.skeletons.motion import SkeletonTake
from kinectviz.sources.table.reading import read_table


def open_take(path: Path, options: SourceOptions) -> Take:
    take = SkeletonTake(str(path))
    return take.holding(read_table(path, options, take.note))
