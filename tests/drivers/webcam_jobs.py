"""What a user's program does with a webcam. Runs beside the stand-in: `JOB JSON_ARGUMENTS`, and prints JSON."""

import json
import os
import sys
import time
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path

import kinectviz
from kinectviz.drivers import registry
from kinectviz.settings.source import SourceOptions
from tests.sources.fakes import eventually

DEV = Path(os.environ["STANDIN_DEV"])


def opened(source, settings):
    """The mode and the pictures, which are read only after the camera has closed."""
    try:
        with kinectviz.open(source, **settings) as camera:
            sets = list(islice(camera, 6))
    except kinectviz.KinectVizError as error:
        return {"error": str(error)}
    colors = [frames.color.rgb() for frames in sets]
    return {
        "size": [sets[0].calibration.color.width, sets[0].calibration.color.height],
        "rate": round(1 / min(after.time - before.time for before, after in pairwise(sets))),
        "is_red": all(color[10, 10, 0] > 220 and color[10, 10, 1] < 35 for color in colors),
    }


def each_opened(cases):
    return [opened(*case) for case in cases]


def polled(device, condition):
    return eventually(lambda: condition(device.poll()))


def after_unplugging_a_twin(source):
    """The status when one of two like cameras has gone, and whether frames come when it is back at another port."""
    with closing(registry.device_for(source, SourceOptions())) as device:
        polled(device, bool)
        description = (DEV / "video0").read_text()
        (DEV / "video0").unlink()
        polled(device, lambda _: not device.status.flowing)
        give_up = time.perf_counter() + 1.5
        polled(device, lambda frames: frames or time.perf_counter() > give_up)
        status = device.status.message
        (DEV / "video4").write_text(description.replace("14.0-1", "14.0-7"))
        return status, polled(device, bool)


def through_a_stall():
    """Whether the camera is still held once it was closed in a stall, and whether frames come again afterwards."""
    with closing(registry.device_for("webcam", SourceOptions())) as device:
        polled(device, bool)
        (DEV / "stalled").touch()
        polled(device, lambda _: "sends no frames" in device.status.message)
        device.close()  # as the watchdog does after 5 s
        is_held = "memfd:webcam" in Path("/proc/self/maps").read_text()
        (DEV / "stalled").unlink()
        return {"is_held": is_held, "heals": polled(device, bool)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
