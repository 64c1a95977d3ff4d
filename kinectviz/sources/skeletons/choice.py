"""Applies `--skeletons` to a source: decides whether it keeps its bodies, loses them, or gets the pose model's."""

import logging
from collections.abc import Callable, Collection
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kinectviz.drivers.device import Device
from kinectviz.drivers.registry import names_a_device
from kinectviz.formats.recording import Recording
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.live_input import LiveInput, live_input_of
from kinectviz.sources.skeletons.floors import with_floor
from kinectviz.sources.skeletons.inputs import ESTIMATED, PICTURES, check_pictures
from kinectviz.sources.skeletons.live import EstimatedInput
from kinectviz.tracking.pose.files import FETCH, is_fetched, read_model
from kinectviz.util.extras import import_extra, install_command

if TYPE_CHECKING:
    from kinectviz.tracking.pose.networks import Networks

log = logging.getLogger(__name__)

INSTALL = f"`{install_command('pose')}`"

Opener = Callable[[SourceOptions], Device | LiveInput | Recording]


def with_estimated_streams(options: SourceOptions) -> SourceOptions:
    """Returns the options with bodies and the body index added to `--streams`, if `--skeletons model` is given.

    A user who asks for the pose model wants its output, even if their `--streams` lists only images.
    """
    if options.skeletons != "model" or options.streams is None or Stream.BODIES in options.streams:
        return options
    return _reading(options, {*options.streams, *ESTIMATED})


def open_with_skeletons(open_source: Opener, options: SourceOptions) -> LiveInput | Recording:
    """Opens a source with the bodies that `--skeletons` asks for: its own, the pose model's, or none.

    `open_source` may be called twice. A device is not yet started, so making it again with other streams is free.
    """

    def open_live(own: SourceOptions) -> LiveInput:
        again = open_source(own)
        assert not isinstance(again, Recording)
        return live_input_of(again, options.sync)

    wanted = with_estimated_streams(options).sensor_streams()
    may_estimate = options.skeletons == "model" or (options.skeletons == "auto" and Stream.BODIES in wanted)
    with_pictures = options if wanted & PICTURES or not may_estimate else _reading(options, wanted | PICTURES)
    opened = open_source(with_pictures)
    if isinstance(opened, Recording):
        try:
            return _take(opened, options)
        except BaseException:
            opened.close()
            raise
    source = live_input_of(opened, options.sync)
    if options.skeletons == "none":
        _note_unused_model(source.origin, options)
        return open_live(_reading(options, _without_bodies(source.origin, wanted)))
    if options.skeletons == "model":
        check_pictures(source.origin, source.streams)
        source = open_live(_reading(options, with_pictures.sensor_streams() - ESTIMATED))
        networks = _networks(options, source.streams)
        return EstimatedInput(source, wanted, lambda: networks, options.sync)
    is_simulated = source.recording is not None
    if not may_estimate or not _has_model(options) or is_simulated:
        _note_unused_model(source.origin, options)
        return source if with_pictures is options else open_live(options)
    if Stream.BODIES in source.streams and with_pictures is not options:
        return open_live(options)
    return EstimatedInput(source, wanted, cache(partial(_networks_if_sound, options, source.streams)), options.sync)


def advice(source: LiveInput, streams: Collection[Stream], options: SourceOptions) -> str | None:
    """Returns a sentence that says how to get bodies, for a camera or a rig that has images but no bodies."""
    has_cameras = names_a_device(source.name) or source.provenance.sensors
    if not has_cameras or Stream.BODIES in streams or not PICTURES.intersection(streams):
        return None
    if options.skeletons != "auto" or Stream.BODIES not in options.sensor_streams():
        return None
    install = "" if has_extra() else f"{INSTALL} and "
    return f"{source.name} gives no skeletons. To get them, run {install}{FETCH}, then start again."


def _take(take: Recording, options: SourceOptions) -> Recording:
    """Returns a recording with the bodies that `--skeletons` asks for."""
    if options.skeletons == "model":
        return _estimated(take, options)
    _note_unused_model(take, options)
    if options.skeletons != "none":
        return with_floor(take) if options.skeletons == "auto" else take
    _without_bodies(take, take.stamps)
    for each in (take, *take.others.values()):
        each.stamps = {stream: stamps for stream, stamps in each.stamps.items() if stream not in ESTIMATED}
    return take


def _estimated(take: Recording, options: SourceOptions) -> Recording:
    """Returns the recording wrapped so that its bodies are estimated from its images by the pose model.

    If it was recorded with several sensors, each other sensor that has suitable images is wrapped too.
    """
    check_pictures(take, take.stamps)
    pictures = PICTURES.intersection(take.stamps, options.streams or PICTURES) or PICTURES.intersection(take.stamps)
    networks = _networks(options, pictures)
    from kinectviz.sources.skeletons.stored import EstimatedTake

    estimated = EstimatedTake(take, pictures, networks)
    estimated.others = {
        name: _estimated(other, options) if PICTURES.intersection(other.stamps) else other
        for name, other in take.others.items()
    }
    return estimated


def _networks(options: SourceOptions, streams: Collection[Stream]) -> "Networks":
    """Loads the pose model. Raises KinectVizError if its files or the `pose` extra are missing or damaged."""
    for module in ("ai_edge_litert", "scipy"):
        import_extra(module, "pose")
    from kinectviz.tracking.pose.networks import Networks

    networks = Networks(read_model(options.pose_model))
    if Stream.COLOR in streams and networks.hand is None:
        log.info(
            "%s has no network for hands, so their states are unknown. %s gets one.", options.pose_model, FETCH
        )
    return networks


def _networks_if_sound(options: SourceOptions, streams: Collection[Stream]) -> "Networks | None":
    """Loads and returns the pose model. If the default model cannot be loaded, it warns and returns None.

    The camera's images must still be shown in that case. Only a model that the user named raises on failure.
    """
    try:
        return _networks(options, streams)
    except KinectVizError as error:
        if options.pose_model is not None:
            raise
        log.warning("There are no skeletons. %s", error)
        return None


def _has_model(options: SourceOptions) -> bool:
    return options.pose_model is not None or is_fetched()


@cache
def has_extra() -> bool:
    """Returns whether the libraries of the `pose` extra are installed."""
    return all(map(find_spec, ("ai_edge_litert", "scipy")))


def _reading(options: SourceOptions, streams: Collection[str]) -> SourceOptions:
    """Returns a copy of the options that asks for exactly these streams."""
    return SourceOptions(**options.given() | {"streams": tuple(streams)})


def _without_bodies(source: Described, streams: Collection[Stream]) -> set[Stream]:
    """Returns the streams apart from bodies and the body index. Raises KinectVizError if none is left."""
    if not (rest := set(streams) - ESTIMATED):
        raise KinectVizError(f"--skeletons none leaves nothing of {source.name} to read. Leave it out.")
    return rest


def _note_unused_model(source: Described, options: SourceOptions) -> None:
    if options.pose_model is not None:
        source.note(f"--pose-model has no effect on the bodies of {source.name} without --skeletons model.")
