"""Explains why a USB camera cannot be opened. Linux shows what is plugged in, even where a library sees nothing."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

DEVICES = Path("/sys/bus/usb/devices")
NODES = Path("/dev/bus/usb")

MORE_USB_MEMORY = "Run `echo 256 | sudo tee /sys/module/usbcore/parameters/usbfs_memory_mb`"

_USB3_MEGABITS = 5000


@dataclass(frozen=True)
class Plugged:
    """A USB device that Linux shows, with the speed of its link and whether this user may open it."""

    id: str
    """Vendor and product, as in 045e:02ae."""
    megabits: float
    is_allowed: bool


@dataclass(frozen=True)
class UsbIds:
    """The USB ids of one make's cameras, and the diagnoses that follow from looking for them."""

    cameras: str = ""
    """A pattern for the ids of a make's cameras."""
    needs_usb3: bool = False
    unpowered: str = ""
    """A pattern for the part that shows on USB while the cameras lack their own power."""

    def plugged(self) -> list[Plugged]:
        """Returns this make's cameras that are on USB. Only Linux shows any."""
        return _plugged(self.cameras)

    def is_surely_absent(self) -> bool:
        """Returns whether the system can tell that no such camera is plugged in, which only Linux can."""
        return sys.platform == "linux" and not self.plugged()

    def trouble(self, title: str) -> str | None:
        """Returns a message with the cause and remedy of any problem that the operating system shows for the
        camera: no permission, a USB link that is too slow, or no power. Returns None if it shows none.
        """
        cameras = self.plugged()
        if denied := [each for each in cameras if not each.is_allowed]:
            return self._denied(title, denied[0].id)
        if self.needs_usb3 and cameras and all(each.megabits < _USB3_MEGABITS for each in cameras):
            return f"the {title} is on a USB 2 link. Plug it into a USB 3 port, without a hub or an extension"
        return unpowered(title) if not cameras and _plugged(self.unpowered) else None

    def explain(self, title: str, words: str) -> str:
        """Returns a message that says why the camera failed to open and what to do, given the library's error text
        `words`. If the cause is unknown, the message quotes that text and gives general advice.
        """
        return self.cause(title, words) or (
            f"the {title} does not open ({words}). Close other programs that use it, and check its power and cable"
        )

    def cause(self, title: str, words: str) -> str | None:
        """Returns a message that says why the camera failed to open and what to do, or None if neither the
        operating system nor the library's error text `words` shows a cause.
        """
        if trouble := self.trouble(title):
            return trouble
        # Orbbec's SDK passes on libusb's numbers: -6 is busy, and -3 is no access.
        if re.search(r"(?i)busy|in use|being used|code: -6\b", words):
            return busy(title)
        if re.search(r"(?i)denied|permission|_access|set power state|open the usb device|code: -3\b", words):
            return self._denied(title, next(iter(re.findall(r"\w{4}:", self.cameras)), ""))
        if re.search("(?i)claim|usb interface", words):  # which also fails for lack of access, so it comes after
            return busy(title)
        if sys.platform == "linux" and re.search("(?i)no_mem|errno=12", words):
            return f"USB lacks memory for the {title}. {MORE_USB_MEMORY}"
        return None

    def _denied(self, title: str, usb_id: str) -> str:
        """Returns the message for a camera that this user may not open, with this operating system's remedy."""
        if (
            sys.platform == "darwin" and usb_id
        ):  # its privacy settings do not apply to a library that uses USB directly
            return f"macOS lets only root take the {title} from the system's own driver. Run the command with sudo"
        if sys.platform != "linux":
            return f"the system denies access to the {title}. Allow the camera in its privacy settings"
        if not usb_id:
            return not_in_group_video(title)
        rule = f'SUBSYSTEMS=="usb", ATTRS{{idVendor}}=="{usb_id[:4]}", GROUP="video", TAG+="uaccess"'
        if re.fullmatch("045e:.*", usb_id):  # Microsoft also makes keyboards, which must stay private
            rule = rule.replace(
                ", GROUP", ', ATTRS{idProduct}=="02a[de]|02b[0bef]|02c[24]|02d[89]|097[a-e]", GROUP'
            )
        return (
            f"this user may not open the {title}: a udev rule is missing. Run `echo '{rule}' | sudo tee -a "
            "/etc/udev/rules.d/60-kinectviz.rules`, and plug it in again"
        )


def busy(title: str) -> str:
    """Returns the status of a camera that another program holds."""
    return f"the {title} is in use by another program. Close that one"


def not_in_group_video(title: str) -> str:
    """Returns the status of a Linux camera that only the group `video` may open."""
    return f"this user may not open the {title}. Run `sudo usermod -aG video $USER`, and log in again"


def unpowered(title: str) -> str:
    """Returns the status of a camera that lacks its own power supply."""
    return f"the {title} lacks power: USB alone is not enough. Plug in its power supply"


def _plugged(pattern: str) -> list[Plugged]:
    """Returns the USB devices whose "vendor:product" id matches a pattern, as Linux's sysfs lists them."""
    if not pattern:
        return []
    found = []
    for folder in sorted(each.parent for each in DEVICES.glob("*/idVendor")):
        with suppress(OSError, ValueError):  # it was unplugged meanwhile
            vendor, product, speed, bus, number = (
                (folder / name).read_text("ascii").strip()
                for name in ("idVendor", "idProduct", "speed", "busnum", "devnum")
            )
            if re.fullmatch(pattern, usb_id := f"{vendor}:{product}"):
                node = NODES / f"{int(bus):03}" / f"{int(number):03}"
                found.append(Plugged(usb_id, float(speed), os.access(node, os.R_OK | os.W_OK)))
    return found
