"""Declares the options of kinectviz's own file formats. `formats/readers.py` gives each group to its formats."""

from kinectviz.model.pixel_formats import PIXEL_FORMAT_ALIASES, PIXEL_FORMATS
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import Choice, Size, Text


class RawVideoOptions(SettingsGroup):
    """The options of raw video files, which have no header to state these facts."""

    frame_size: tuple[int, int] | None = setting(None, Size(1), "the size of raw video")
    pixel_format: str | None = setting(
        None,
        Choice((*PIXEL_FORMATS, "z16"), PIXEL_FORMAT_ALIASES | {"gray16": "z16", "gray16le": "z16"}),
        f"the layout of raw frames: {', '.join(PIXEL_FORMATS)}, or z16 for depth (default: by the extension)",
    )


class SkeletonOptions(SettingsGroup):
    """The options that all formats of skeleton files share."""

    columns: str | None = setting(
        None, Text("KEY=VALUE,..."), "settles what a skeleton file leaves open, as in time=1,unit=mm"
    )
    layout: str | None = setting(None, Text("NAME"), "the data set that a skeleton file is from, as in utkinect")


class BagOptions(SettingsGroup):
    """The options of ROS bags."""

    topics: str | None = setting(
        None, Text("STREAM=TOPIC,..."), "which of a ROS bag's topics to read, as in depth=/front/depth,color=none"
    )
