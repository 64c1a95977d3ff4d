"""The command that captures the empty room, so that its furniture is never taken for people."""

import logging

from kinectviz.formats.empty_room import write_empty_room
from kinectviz.model.errors import KinectVizError
from kinectviz.show.show import Show
from kinectviz.sources.empty_room import EmptyRoomCapture
from kinectviz.util.output_paths import unused_path

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 1.0


def capture_empty_room(show: Show) -> None:
    """Saves the source's depth in a new file beside the show's settings file, and sets `empty_room` to that file.

    It blocks for about half a second while it gathers frames. Of a paused recording it takes the one on screen.
    """
    source, capture = show.source, EmptyRoomCapture()
    if source.frames is not None and not source.is_stale:
        capture.on_set(source.frames)
    if not capture.depths:
        raise KinectVizError(f"{source.name} is giving no depth, so there is no room to capture.")
    if not source.is_paused:
        source.pipeline.attach(capture)
        try:
            capture.is_complete.wait(_LONGEST_WAIT_SECONDS)
        finally:
            source.pipeline.detach(capture)
    path = unused_path(show.config.parent, f"{show.config.stem}-empty-room", ".npz")
    write_empty_room(path, capture.depths)
    show.stack.change({"empty_room": str(path)})
    log.info("Captured the empty room as %s. Save the settings to keep using it.", path)
