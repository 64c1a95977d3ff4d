"""Takes a running show's readings from inside its process, for `soak.py`."""

import json
import sys
import time
from pathlib import Path

from kinectviz.render.content.clip import Clip
from kinectviz.show.loop import ShowLoop
from tests.gauges import allocated_mb, gl_objects

STATE = Path("state.json")
CENSUS_REQUEST = Path("census")
"""A census holds up the drawing thread, ever longer as GL names run up, so it is taken only on request."""
SCRIPT_COUNTS = ("script calls", "sets with hands", "sets with blobs")
"""The values in which the show's script counts what it sees."""


def install() -> None:
    """Has the show write its state to a file twice a second. It changes nothing else."""
    update, seek = ShowLoop.update, Clip.seek
    written_at = 0.0
    video_frames = 0

    def seek_and_count(clip: Clip, time_ns: int, wait: bool) -> None:
        nonlocal video_frames
        shown = clip.frame
        seek(clip, time_ns, wait)
        video_frames += clip.frame is not shown

    def update_and_write(loop: ShowLoop, timeout: float) -> None:
        nonlocal written_at
        update(loop, timeout)
        show, frames = loop.show, loop.show.source.frames
        encoder = loop.connections.picture.current._outputs[0].helper.process
        if frames is None or encoder is None or time.perf_counter() - written_at < 0.5:
            return
        written_at = time.perf_counter()
        is_settled = not show.mixer.is_fading
        counted = {name: loop.script.controls.values.get(name, 0) for name in SCRIPT_COUNTS}
        state = {
            "at": written_at,
            "work": {"sets": frames.index, "pictures": loop.pictures, "video frames": video_frames} | counted,
            "people": {name: show.pipeline.feed.source.members[name].reader.people_seen for name in frames.views},
            "scene": show.mixer.scenes.current if is_settled else None,
            "effect error": show.compositor.layers.error,
            "file error": loop.file.error,
            "script error": loop.script.error,
            "messages": loop.connections.osc.current.inbox.counts.copy(),
            "encoder": encoder.pid,
            "GL objects": gl_objects(show.compositor.gpu) if CENSUS_REQUEST.exists() else None,
            "GL programs": gl_objects(show.compositor.gpu, ["Program"]) if CENSUS_REQUEST.exists() else None,
            "MB allocated": allocated_mb(),
            "Python blocks": sys.getallocatedblocks(),
        }
        (partial := STATE.with_suffix(".partial")).write_text(json.dumps(state), encoding="utf-8")
        partial.replace(STATE)

    ShowLoop.update, Clip.seek = update_and_write, seek_and_count
