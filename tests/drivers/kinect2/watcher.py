"""Runs on Windows: loops over the Kinect up to a frame of the scene, and saves what it saw in seen.pickle."""

import json
import pickle
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.sink import Sink
from tests.drivers.kinect2.scene import color_number, depth_number


def summary(frames):
    return SimpleNamespace(
        time=frames.time,
        arrived=frames.depth and frames.depth.arrived,
        number=depth_number(frames) if frames.depth else None,
        color_number=color_number(frames.color) if frames.color else None,
        bodies=frames.parts.get("bodies"),
        players=len(frames.players),
        pixel_format=frames.color and frames.color.pixel_format.name,
        index_values=set() if frames.body_index is None else set(frames.body_index[::4, ::4].tobytes()),
        streams=set(frames.parts),
        calibration=frames.calibration,
    )


def note_statuses(device, statuses, done):
    while not done.wait(0.02):
        if statuses[-1:] != [device.status]:
            statuses.append(device.status)


class Witness(Sink):
    def __init__(self, seen):
        self.seen = seen

    def on_frame(self, frame, calibration):
        if frame.stream == "bodies":
            self.seen.body_arrivals[frame.time] = frame.arrived

    def on_set(self, frames):
        self.seen.sets.append(latest := summary(frames))
        is_whole = latest.streams == self.seen.streams
        if latest.color_number in (None, latest.number) and (is_whole or not self.seen.last):
            self.seen.last = frames


def main(until_frame, options):
    seen, done = SimpleNamespace(sets=[], statuses=[], last=None, body_arrivals={}), threading.Event()
    with open_pipeline("kinect", SourceOptions(wait=60, **options)) as pipeline:
        seen.streams = pipeline.streams
        pipeline.attach(Witness(seen))
        pipeline.prepare()
        threading.Thread(target=note_statuses, args=(pipeline.origin, seen.statuses, done), daemon=True).start()
        for frames in pipeline.sets():
            if (depth_number(frames) if frames.depth else frames.index) >= until_frame:
                break
        seen.stats = pipeline.feed.stats()
        done.set()
    Path("seen.pickle").write_bytes(pickle.dumps(seen))


if __name__ == "__main__":
    main(int(sys.argv[1]), json.loads(sys.argv[2]))
