"""Splits the points above a floor into separate things, at the peaks of a map of their heights."""

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array
from kinectviz.tracking.blobs.points import RaisedPoints

CELL_METERS = 0.06
NO_HILL = -1
_LEAST_PROMINENCE = 0.12
"""How many meters a peak must rise over the way to a higher one, to be a thing of its own, as a child's head
does.
"""

Indices = NDArray[np.intp]


def find_hills(points: RaisedPoints) -> tuple[Indices, Indices, F32Array]:
    """Maps the height of the thick points over the floor, and divides the map into hills, each around one peak.

    It returns (each point's cell in the map, each point's hill or NO_HILL, each hill's height). A thin point joins
    the hill that it is on or beside. There must be at least one thick point.
    """
    columns = ((points.x - points.x.min()) / CELL_METERS).astype(np.intp) + 1
    rows = ((points.z - points.z.min()) / CELL_METERS).astype(np.intp) + 1
    width = int(columns.max()) + 2
    cells = rows * width + columns
    heights = np.zeros((int(rows.max()) + 2) * width, np.float32)
    np.maximum.at(heights, cells, points.height * points.is_thick)
    occupied = np.flatnonzero(heights > 0)
    # Ranks stand in for heights, so that no two cells tie and every way uphill ends at a peak.
    occupied = occupied[np.argsort(heights[occupied], kind="stable")]
    ranks = np.full(len(heights), -1, np.int32)
    ranks[occupied] = np.arange(len(occupied))
    around = occupied + (np.array([-width, 0, width])[:, None] + (-1, 0, 1)).reshape(-1, 1)
    neighbors = ranks[around].astype(np.intp)
    peaks = _followed_to_the_end(neighbors.max(axis=0))
    peaks = _without_bumps(peaks, neighbors, heights[occupied])
    summits, hills = np.unique(peaks, return_inverse=True)
    hill_map = np.full(len(heights), NO_HILL, np.int32)
    hill_map[around] = hills
    hill_map[occupied] = hills
    return cells, hill_map[cells].astype(np.intp), heights[occupied[summits]]


def _followed_to_the_end(links: Indices) -> Indices:
    """Returns where each element's chain of links ends. An end is an element that links to itself."""
    while not np.array_equal(further := links[links], links):
        links = further
    return links


def _without_bumps(peaks: Indices, neighbors: Indices, heights: F32Array) -> Indices:
    """Returns each cell's peak, after every peak that is only a bump on the side of a higher one has joined that.

    Cells are numbered from the lowest to the highest. `neighbors` are the (9, N) cells around each, or -1.
    """
    cells = np.arange(len(peaks))
    direction, lower = np.nonzero((neighbors > cells) & (peaks[neighbors] != peaks))
    own, other = peaks[lower], peaks[neighbors[direction, lower]]
    pairs = np.minimum(own, other) * len(peaks) + np.maximum(own, other)
    highest_first = np.argsort(-lower, kind="stable")
    passes = highest_first[np.sort(np.unique(pairs[highest_first], return_index=True)[1])]
    joined: dict[int, int] = {}
    for one, another, height in zip(*(each[passes].tolist() for each in (own, other, heights[lower])), strict=True):
        while one in joined:
            one = joined[one]
        while another in joined:
            another = joined[another]
        if one != another and heights[min(one, another)] - height < _LEAST_PROMINENCE:
            joined[min(one, another)] = max(one, another)
    cells[list(joined)] = list(joined.values())
    return _followed_to_the_end(cells)[peaks]
