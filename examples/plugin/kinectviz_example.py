"""Adds the camera `example` to kinectviz. It sees an orange square that slides along in front of a wall."""

import time

import numpy as np

from kinectviz import plugins


class ExampleOptions(plugins.SettingsGroup):
    """The camera's own options. Each is a flag (--example-wall), a settings key and an argument."""

    example_wall: float = plugins.setting(3.0, plugins.Number(2, 8, "METERS"), "example: how far away the wall is")


class ExampleDriver(plugins.Driver):
    """A camera that draws its own images. A real driver calls its maker's library in the same two methods."""

    title = "example camera"
    possible_streams = frozenset({plugins.Stream.DEPTH, plugins.Stream.COLOR})
    is_simulated = True

    @classmethod
    def discover(cls, options):
        """Returns the cameras that are attached."""
        return [plugins.DeviceInfo(0, "Example camera", serial="0001")]

    def frames(self, camera):
        """Opens the camera, and yields its calibration and then its frames, until kinectviz closes it."""
        lens = plugins.Lens(width=320, height=240, fx=280, fy=280, cx=159.5, cy=119.5)
        yield plugins.Calibration(depth=lens, color=lens)
        while True:
            time.sleep(1 / 30 - time.perf_counter() % (1 / 30))  # a real driver waits for its camera here
            left = round(130 + 100 * np.sin(time.perf_counter()))
            depth = np.full((240, 320), round(self.options.example_wall * 1000), np.uint16)
            color = np.full((240, 320, 3), 120, np.uint8)
            depth[90:150, left : left + 60] = 1500
            color[90:150, left : left + 60] = 255, 130, 0
            yield from plugins.make_frames(plugins.now_ns(), depth=depth, color=color)


plugin = plugins.DriverPlugin(ExampleDriver, options=ExampleOptions)
