"""Runs as a subprocess that renders a video. Its first line of input is a pickled order and path, in hex."""

import os
import pickle
import sys
import threading

from kinectviz.formats.video.soundtrack import SoundEndedError
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.stack import with_changes
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.offline_render import render_video
from kinectviz.sources.opening import open_pipeline
from kinectviz.util.progress import ProgressReport, watching_progress
from kinectviz.util.subprocesses import DATA, READY, listen_to_parent, say, serve

_NICENESS = 10


def _main() -> None:
    order, output = pickle.loads(bytes.fromhex(sys.stdin.readline()))
    listen_to_parent(lambda line: None)
    if sys.platform != "win32":
        os.nice(_NICENESS)  # the viewer comes first
    options, tracking = SourceOptions.of(order.values), TrackingOptions.of(order.values)
    with watching_progress(_report, threading.Event()), open_pipeline(order.source, options, tracking) as pipeline:
        if order.poses:
            pipeline.place(order.poses)
        try:
            render_video(pipeline, order.values, output, order.start, order.seconds)
        except SoundEndedError:  # the timeline shows that this loop is silent, so that is no mistake
            silent = with_changes(order.values, {"audio": None, "audio_offset": None})
            render_video(pipeline, silent, output, order.start, order.seconds)
    say(READY, "rendered")


def _report(progress: ProgressReport) -> None:
    say(DATA, f"{min(progress.done / progress.total, 1) if progress.total else 0} {progress.label}")


if __name__ == "__main__":
    serve(_main)
