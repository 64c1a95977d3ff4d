"""Lists and opens webcams on Windows, through FFmpeg's DirectShow capture device."""

import re
from typing import TYPE_CHECKING

from kinectviz.drivers.driver import DeviceInfo
from kinectviz.drivers.faults import AbsentError, NotReadyError
from kinectviz.drivers.webcam.backend import TITLE, Backend, ModeRefusedError, Offer, Options, failure, ffmpeg_log

if TYPE_CHECKING:
    from av.container import InputContainer

_DEVICE = re.compile(r'^"(.*)" \(([\w, ]+)\)\n +Alternative name "(.*)"$', re.MULTILINE)
_MODE = re.compile(r"(pixel_format|vcodec)=(\w+) +min s=(\d+)x(\d+) fps=(\S+) max s=(\d+)x(\d+) fps=(\S+)")
_TICKS_PER_SECOND = 10_000_000
_QUEUE = {"rtbufsize": "32M"}
"""FFmpeg's own 3 MB hold less than one raw frame of 1920x1080, so it would drop frames at the least delay."""
_PRIVACY = "turn on 'Let desktop apps access your camera' in Settings, Privacy, Camera"


class DirectShow(Backend):
    """The webcam backend of Windows."""

    format = "dshow"
    guesses = ({"framerate": "30"}, {})

    def cameras(self) -> list[DeviceInfo]:
        import av

        try:
            listed = [(d.description, d.media_types, d.name) for d in av.enumerate_input_devices(self.format)]
        except av.FFmpegError:  # without a microphone it drops the whole list, but still logs it
            found = _DEVICE.findall(self._logged_by_opening("none", {"list_devices": "true"}))
            listed = [(model, re.findall("video|audio", kinds), path) for model, kinds, path in found]
        # One that tells no kind is a camera that is blocked, or a virtual one that is off. It comes last.
        cameras = [each for each in listed if "video" in each[1]] + [each for each in listed if not each[1]]
        return [
            DeviceInfo(index, model, address=path, place=path) for index, (model, _, path) in enumerate(cameras)
        ]

    def offers(self, camera: DeviceInfo) -> list[Offer]:
        pins = self._logged_by_opening(f"video={camera.address}", {"list_options": "true"}).split(' Pin "')
        offers = []
        # A later pin takes still pictures.
        for kind, name, *numbers in next(filter(None, map(_MODE.findall, pins)), []):
            least_width, least_height, one_rate, most_width, most_height, other_rate = numbers
            sizes = (int(least_width), int(least_height)), (int(most_width), int(most_height))
            slowest, fastest = sorted((float(one_rate), float(other_rate)))
            # PyAV cannot ask for a codec. FFmpeg takes the first format that has the size and the rate.
            options = {"pixel_format": name} if kind == "pixel_format" else {}
            offers.append(Offer(*sizes, slowest, fastest, options, name.startswith("gray")))
        return offers

    def spellings(self, rate: float) -> tuple[str, ...]:
        """Returns the values of FFmpeg's `framerate` to try for a listed rate: that rate, and a slightly slower
        one.

        DirectShow measures a frame's duration in whole clock ticks, and the listed rate is rounded, so the duration
        that FFmpeg computes from it may be one tick too short.
        """
        one_tick_slower = _TICKS_PER_SECOND / (_TICKS_PER_SECOND // rate + 1.5)
        return (*super().spellings(rate), f"{one_tick_slower:.7f}")

    def open(self, camera: DeviceInfo, options: Options) -> "InputContainer":
        import av

        with ffmpeg_log() as log:
            try:
                return self._open(f"video={camera.address}", {**_QUEUE, **options})
            except av.FFmpegError as error:
                if "Could not set video options" in log.text:
                    raise ModeRefusedError("it refuses the modes that it lists") from error
                if "Could not run graph" in log.text:
                    raise NotReadyError(
                        f"the {TITLE} is in use by another program. Close that one; if there is none, {_PRIVACY}"
                    ) from error
                if "Unable to BindToObject" in log.text:
                    raise NotReadyError(
                        f"Windows does not let this program use the {TITLE}. To allow it, {_PRIVACY}; if that is "
                        "on, install the camera's driver again"
                    ) from error
                if re.search("Could not (find video device|enumerate video devices)", log.text):
                    raise AbsentError from error
                raise failure(error, log.text) from error
