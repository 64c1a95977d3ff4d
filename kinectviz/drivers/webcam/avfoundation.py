"""Lists and opens webcams on macOS, through FFmpeg's AVFoundation capture device."""

import re
from typing import TYPE_CHECKING

from kinectviz.drivers.driver import DeviceInfo
from kinectviz.drivers.faults import AbsentError, NotReadyError
from kinectviz.drivers.usb import busy
from kinectviz.drivers.webcam.backend import TITLE, Backend, ModeRefusedError, Offer, Options, failure, ffmpeg_log

if TYPE_CHECKING:
    from av.container import InputContainer

_NAME = re.compile(r"(.*?)(?:  \[uid:(.*?)\](?: \[serial:(.*)\])?)?")
"""FFmpeg 9 puts the camera's id after its name, and its USB serial if it has one."""
_MODE = re.compile(r"(\d+)x(\d+)@\[\S+ ([\d.,]+)\]fps")


class AvFoundation(Backend):
    """The webcam backend of macOS."""

    format = "avfoundation"
    guesses = tuple(
        {"framerate": rate, **size}
        for size in ({"video_size": "1280x720"}, {"video_size": "640x480"}, {})
        for rate in ("30", "29.97", "60", "25")
    )

    def cameras(self) -> list[DeviceInfo]:
        import av

        with ffmpeg_log():  # PyAV reads the log too, and would switch it off under another camera's thread
            listed = av.enumerate_input_devices(self.format)
        cameras: list[DeviceInfo] = []
        for each in listed:
            name = _NAME.fullmatch(each.description)
            if name and "video" in each.media_types and not name[1].startswith("Capture screen"):
                model, uid, serial = name.groups("")
                # Cheap cameras of one model share a USB serial, so it is the id that tells them apart.
                cameras.append(DeviceInfo(len(cameras), model, serial or uid, each.name, place=uid))
        return cameras

    def offers(self, camera: DeviceInfo) -> list[Offer]:
        """Returns the camera's modes. It gets them by asking FFmpeg for an impossible size, which makes FFmpeg log
        the real modes. Only the highest of each range of frame rates is returned, as FFmpeg can use no other.
        """
        offers = []
        for width, height, text in _MODE.findall(self._logged_by_opening(camera.address, {"video_size": "1x1"})):
            size = (int(width), int(height))
            rate = float(text.replace(",", "."))
            offers.append(Offer(size, size, rate, rate))
        return offers

    def open(self, camera: DeviceInfo, options: Options) -> "InputContainer":
        import av

        with ffmpeg_log() as log:
            try:
                return self._open(camera.address, options)
            except av.FFmpegError as error:
                if "Supported modes" in log.text:
                    raise ModeRefusedError("it refuses the modes that it lists") from error
                if said := re.search("Failed to create AV capture input device: (.*)", log.text):
                    raise NotReadyError(
                        f"macOS does not let this program use the {TITLE} ({said[1].rstrip('.')}). Allow the "
                        "camera for your terminal in System Settings, Privacy & Security, and restart the terminal"
                    ) from error
                if "Could not lock device" in log.text:
                    raise NotReadyError(busy(TITLE)) from error
                if "Invalid device index" in log.text:
                    raise AbsentError from error
                raise failure(error, log.text) from error
