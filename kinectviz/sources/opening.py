"""Opens the recording, device or rig that a SOURCE names, and makes its pipeline."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.drivers.device import Device
from kinectviz.drivers.registry import device_for, located, names_a_device, note_unused_camera_settings, shown_name
from kinectviz.formats.readers import open_take
from kinectviz.formats.recording import Recording
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.settings.config import SOURCE_KEYS, Config
from kinectviz.settings.files import is_settings_file
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.in_memory import HeldIndex
from kinectviz.sources.live_input import LiveInput, live_input_of
from kinectviz.sources.mirroring import with_mirroring
from kinectviz.sources.pipeline import LivePipeline, Pipeline, Reopen, StoredPipeline
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.rigs.opening import open_rig, replay_rig
from kinectviz.sources.rigs.stored import RigIndex, RigTake
from kinectviz.sources.skeletons.choice import open_with_skeletons, with_estimated_streams
from kinectviz.sources.take_floor import given_floor, use_given_floor


def open_pipeline(
    source: str | os.PathLike[str], options: SourceOptions | None = None, tracking: TrackingOptions | None = None
) -> Pipeline:
    """Opens what a user names as a SOURCE, and returns its pipeline. A device is not yet started."""
    options = with_estimated_streams(options or SourceOptions())
    opener = _opener_of(source if isinstance(source, str) else Path(source))
    opened = opener(options)
    if isinstance(opened, LiveInput):
        return pipeline_of(opened, options, tracking, opener)
    try:
        if options.is_given("sync"):
            opened.note(f"--sync is for live sources. {opened.name} is paired by its stamps.")
        is_rigs_take = opened.provenance.sensors and not isinstance(opened, RigTake)
        return pipeline_of(replay_rig(opened, options) if is_rigs_take else opened, options, tracking)
    except BaseException:
        opened.close()
        raise


def pipeline_of_sets(sets: Sequence[FrameSet], options: SourceOptions) -> Pipeline:
    """Returns a pipeline that treats a program's own frame sets as a recording. `options` may give its floor."""
    index = HeldIndex(sets)
    floor = given_floor(options, index.take.name)
    use_given_floor(floor, index, index.take)
    return StoredPipeline(index, options, TrackingOptions(), floor)


def pipeline_of(
    opened: Device | LiveInput | Recording,
    options: SourceOptions | None = None,
    tracking: TrackingOptions | None = None,
    reopen: Reopen | None = None,
) -> Pipeline:
    """Returns the pipeline of something that is open already. `reopen` opens the same device with other options."""
    options = options or SourceOptions()
    tracking = tracking or TrackingOptions()
    floor = given_floor(options, opened.name)
    pipeline: Pipeline
    if isinstance(opened, Recording):
        streams = options.streams
        index = RigIndex(opened, streams) if isinstance(opened, RigTake) else RecordingIndex(opened, streams)
        use_given_floor(floor, index, opened)
        pipeline = StoredPipeline(index, options, tracking, floor)
        if tracking.gestures is not None and Stream.BODIES not in pipeline.streams:
            opened.note(f"--gestures has no effect, as {opened.name} has no skeletons. Try --skeletons model.")
    else:
        pipeline = LivePipeline(live_input_of(opened, options.sync), options, tracking, floor, reopen)
    pipeline.load_stages()
    return pipeline


def _opener_of(source: str | Path) -> Callable[[SourceOptions], LiveInput | Recording]:
    """Returns a function that opens the source with given options.

    A settings file is read now, so later edits to it do not change what the function opens.
    """
    if not is_settings_file(source):
        return partial(_open_sensor, source)
    return partial(_open_named_by, Path(source), Config.read(Path(source)).trusted_values(SOURCE_KEYS))


def _open_named_by(path: Path, named: Mapping[str, Any], options: SourceOptions) -> LiveInput | Recording:
    """Opens the rig or the single source that the settings file at `path` names."""

    def open_named(name: str, own: SourceOptions) -> LiveInput | Recording:
        if is_settings_file(name):
            raise KinectVizError(
                f"{path} cannot have another settings file as a source. Copy what {shown_name(name)} names."
            )
        return _open_sensor(located(name, path.parent), own)

    if "sensors" in named:
        return open_rig(str(path), named["sensors"], options, open_named)
    if "source" in named:
        return open_named(named["source"], options)
    raise KinectVizError(f'{path} names no source. Add a line such as source = "demo", or give it as --config.')


def _open_sensor(source: str | Path, options: SourceOptions) -> LiveInput | Recording:
    """Opens one device or file, with the bodies that `--skeletons` asks for."""
    note_unused_camera_settings(source, options)
    return open_with_skeletons(partial(_open_bare, source), options)


def _open_bare(source: str | Path, options: SourceOptions) -> Device | Recording:
    """Opens one device or file and applies --mirrored, without adding the bodies that --skeletons asks for."""
    if names_a_device(source):
        return with_mirroring(device_for(str(source), options), options)
    if (shown := shown_name(source)) != str(source):
        raise KinectVizError(
            f"'{shown}' is neither a file nor a URL. Write a URL as text that begins with its scheme and //, "
            "as in rtsp://camera/live."
        )
    return with_mirroring(open_take(str(source), options), options)
