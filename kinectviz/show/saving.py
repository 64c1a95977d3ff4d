"""Saves the picture and the point cloud that a show has on screen."""

import logging
from collections.abc import Callable
from dataclasses import replace

from kinectviz.formats.ply import write_ply
from kinectviz.formats.png import write_png
from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.requests import TAKES_FOLDER
from kinectviz.show.show import Show
from kinectviz.util.output_paths import dated_path

log = logging.getLogger(__name__)


def save_picture(show: Show, annotated: Callable[[U8Array], U8Array] = lambda picture: picture) -> None:
    """Saves the rendered image as a PNG in the recordings folder.

    `annotated` receives the image, and returns the one to save.
    """
    if show.shown.frames is None:
        raise KinectVizError("There is no picture to save yet.")
    path = dated_path(TAKES_FOLDER, ".png")
    write_png(path, annotated(show.compositor.picture_to_keep()))
    log.info("Saved %s.", path)


def save_cloud(show: Show) -> None:
    """Saves the current frame's point cloud, after the depth filters, as a PLY file in the recordings folder."""
    frames = show.shown.frames
    if frames is None or frames.depth is None:
        raise KinectVizError("There is no cloud to save, as there is no depth.")
    depth = replace(frames.depth, millimeters=show.compositor.cleaned_depth(frames))
    path = dated_path(TAKES_FOLDER, ".ply")
    cleaned = replace(frames, parts={**frames.parts, Stream.DEPTH: depth}, uncut_depth=frames.depth.millimeters)
    count = write_ply(path, cleaned)
    log.info("Saved %s: %d points.", path, count)
