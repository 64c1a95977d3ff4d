"""Webcams for tests/standin/makes/v4l2.cpp: their nodes, their modes and their frames."""

import io
from dataclasses import dataclass

import av
from PIL import Image, ImageOps

CAPTURE, METADATA, CONVERTER = 0x04200001, 0x04A00000, 0x04208001


@dataclass(frozen=True)
class UsbWebcam:
    name: str
    modes: tuple[str, ...]
    """As `v4l2-ctl --list-formats-ext` gives them: format, size and rates."""
    capabilities: int = CAPTURE


PLAIN = UsbWebcam("USB2.0 Camera", ("YUYV 640x480 30 15",))
RAW_ONLY = UsbWebcam("Raw Camera", ("YUYV 1280x720 10", "YUYV 640x480 30 15", "YUYV 320x240 30"))
C920 = UsbWebcam(
    "HD Pro Webcam C920",
    (
        *("YUYV 640x480 30 24 15 5", "YUYV 1280x720 10 7.5 5", "YUYV 1920x1080 5"),
        *("MJPG 640x480 30 24 15 5", "MJPG 1280x720 30 24 15 5", "MJPG 1920x1080 30 24 15 5"),
    ),
)
INFRARED = UsbWebcam("Integrated Camera: Integrated I", ("GREY 640x360 30",))
CODEC = UsbWebcam("codec", ("YUYV 640x480 30",), CONVERTER)


class DevFolder:
    """The stand-in's /dev. Each camera shows the pictures in turn, fitted to its size; None is a damaged frame."""

    def __init__(self, folder, pictures):
        self.folder, self.pictures = folder, pictures
        folder.mkdir()

    def attach(self, camera, number=0, port=1):
        """Makes its two nodes, of which the second gives only metadata."""
        for mode in camera.modes:
            code, size = mode.split()[:2]
            with (self.folder / f"{code}-{size}").open("wb") as file:
                for picture in self.pictures:
                    frame = b"" if picture is None else encoded(picture, code, tuple(map(int, size.split("x"))))
                    file.write(len(frame).to_bytes(4, "little") + frame)
        about = f"usb-0000:00:14.0-{port} {camera.name}\n"
        (self.folder / f"video{number}").write_text(f"{camera.capabilities:x} {about}" + "\n".join(camera.modes))
        (self.folder / f"video{number + 1}").write_text(f"{METADATA:x} {about}")


def encoded(picture, code, size):
    image = ImageOps.fit(Image.fromarray(picture), size)
    if code == "MJPG":
        image.save(jpeg := io.BytesIO(), "JPEG", quality=90, subsampling="4:2:2")
        return jpeg.getvalue()
    return (
        av.VideoFrame.from_image(image)
        .to_ndarray(format={"YUYV": "yuyv422", "YUY2": "yuyv422", "GREY": "gray"}[code])
        .tobytes()
    )
