"""Opens an .mcap file, which holds either a kinectviz take or a ROS 2 bag."""

from pathlib import Path

from mcap.writer import MCAP0_MAGIC

from kinectviz.formats.mcap import reader as recording
from kinectviz.formats.mcap.take_file import ForeignMcapError
from kinectviz.formats.recording import Recording
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.source import SourceOptions


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens an MCAP file as one of kinectviz's own recordings, or as a ROS 2 bag if it turns out not to be one."""
    try:
        return recording.open_take(path, options)
    except KinectVizError as refusal:
        from kinectviz.formats.rosbag import reader as bag
        from kinectviz.formats.rosbag.storage import is_take

        # A bag that was never closed lists no topics at its end, so only its header shows it to be no take.
        is_foreign = isinstance(refusal, ForeignMcapError)
        with path.open("rb") as file:
            if not is_foreign and (file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC or is_take(path)):
                raise
        try:
            take = bag.open_take(path, options)
        except KinectVizError as error:
            raise KinectVizError(f"{refusal} {error}") from error
        if not is_foreign and any(topic.startswith("/kinectviz/") for topic in take.topics):
            take.close()
            raise  # a damaged take that another program has rewritten, whose color alone would pass for a bag
        return take
