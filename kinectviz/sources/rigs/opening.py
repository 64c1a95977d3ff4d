"""Opens the sensors of a rig file, or of a rig's take, as one source."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace

from kinectviz.drivers.registry import pose_option_of
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import SECOND, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.rig_file import SensorEntry
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.paced_sets import ReplayedSets
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.rigs.live import LiveRig
from kinectviz.sources.rigs.stored import RigTake, StoredMember
from kinectviz.tracking.tracks import offset_by_motion, tracks_of


def open_rig(
    name: str,
    entries: Mapping[str, SensorEntry],
    options: SourceOptions,
    open_one: Callable[[str, SourceOptions], LiveInput | Recording],
) -> LiveInput | Recording:
    """Opens each sensor of a rig file with `open_one`, and returns the rig.

    The rig is a recording, unless one of its sensors is live.
    """
    poses = {sensor: entry.pose for sensor, entry in entries.items()}
    with ExitStack() as unless_opened:
        sources, indexes, recorded_together = {}, {}, set()
        for sensor, entry in entries.items():
            if {"floor", "floor_from"} & entry.options.keys():
                raise KinectVizError(
                    f"A rig has one floor, its first sensor's. Move the floor of {sensor!r} to the top of {name}."
                )
            pose_option = pose_option_of(entry.source)
            stands_at = {pose_option: entry.pose} if pose_option else {}
            own = SourceOptions(**options.given() | stands_at | dict(entry.options))
            try:
                sources[sensor] = source = open_one(entry.source, own)
                if isinstance(source, Recording):
                    unless_opened.callback(source.close)
                    if source.provenance.sensors:
                        recorded_together.add(sensor)
                    indexes[sensor] = _index_of(_one_sensor(source, sensor), own)
                elif source.recording is not None:
                    indexes[sensor] = RecordingIndex(source.recording)
            except KinectVizError as error:
                raise KinectVizError(f"Sensor {sensor} of {name}: {error}") from error
        if len(indexes) == len(entries):
            rig: LiveInput | Recording = RigTake(name, _lined_up(indexes, entries, recorded_together), poses)
        else:
            inputs = {
                sensor: _live_member(sensor, source, indexes.get(sensor), entries[sensor])
                for sensor, source in sources.items()
            }
            rig = LiveRig(name, inputs, poses, options.sync)
        unless_opened.pop_all()
    return rig


def replay_rig(take: Recording, options: SourceOptions) -> RigTake:
    """Splits a recording of a multi-sensor rig into its sensors, and returns them as a rig that can be played. Such
    a recording holds each sensor's own frames, on one clock.
    """
    sensors = take.provenance.sensors
    takes = {name: take.others.get(name) if place else take for place, name in enumerate(sensors)}
    members = {name: StoredMember(_index_of(own, options), 0) for name, own in takes.items() if own is not None}
    return RigTake(take.name, members, sensors)


def _index_of(take: Recording, options: SourceOptions) -> RecordingIndex:
    """Returns an index that groups one sensor's recording into frame sets. It is limited to the streams that the
    user asked for, unless the sensor has none of those, in which case it keeps all its own.
    """
    return RecordingIndex(take, options.streams if take.stamps.keys() & set(options.streams or ()) else None)


def _one_sensor(take: Recording, name: str) -> Recording:
    """Returns the named sensor's part of a recording of a multi-sensor rig. Any other recording is returned as it
    is.
    """
    names = list(take.provenance.sensors)
    if name in names[1:] and name not in take.others:
        raise KinectVizError(f"it sent no frames while {take.name} was recorded. Leave its table out.")
    if names and name not in names:
        raise KinectVizError(
            f"{take.name} is a rig's take. Name the table after one of its sensors: {', '.join(names)}."
        )
    own = take.others.get(name, take)
    own.provenance = replace(own.provenance, sensors={})
    return own


def _lined_up(
    indexes: Mapping[str, RecordingIndex], entries: Mapping[str, SensorEntry], recorded_together: set[str]
) -> dict[str, StoredMember]:
    """Returns each sensor's recording by name, with the time shift that puts it on the first sensor's clock.

    The shift comes from the offset in the rig file. Where the file asks for the offset to be found, it is estimated
    by matching the motion of the people in the two recordings.
    """
    (first_name, first), *_ = indexes.items()
    members = {}
    for name, index in indexes.items():
        share_a_clock = {name, first_name} <= recorded_together and entries[name].source == entries[
            first_name
        ].source
        offset = entries[name].offset
        if offset is None:
            own, others = (tracks_of(each.body_stream(), each.time_of(0)) for each in (index, first))
            if (offset := offset_by_motion(others, own)) is None:
                raise KinectVizError(
                    f"The people in {name} and {first_name} never move alike. Give {name} an offset in seconds."
                )
            index.take.note(f"By their people's motion, {name} begins {offset:.3f} s after {first_name}.")
            share_a_clock = False
        members[name] = StoredMember(
            index, to_ns(offset) + (0 if share_a_clock else first.time_of(0) - index.time_of(0))
        )
    return members


def _live_member(
    name: str, source: LiveInput | Recording, index: RecordingIndex | None, entry: SensorEntry
) -> LiveInput:
    """Returns one sensor of a live rig: a live input as it is, or a recording that plays in a loop."""
    if isinstance(source, LiveInput) and entry.offset == 0:
        return source
    if index is None or entry.offset is None or entry.offset < 0:
        raise KinectVizError(f"In a live rig only a take can have an offset, from 0 seconds up. Remove {name}'s.")
    return ReplayedSets(index, loop=True, delay_ns=round(entry.offset * SECOND))
