"""`kinectviz teach`, which adds a pose or a movement to a gesture file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.cli.arguments import add_settings, note_unused, pipeline_from, settings_from
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.pipeline import Pipeline
from kinectviz.tracking.gestures.gesture_file import MAX_EXAMPLE_SECONDS, MAX_EXAMPLES, checked_name
from kinectviz.tracking.gestures.teaching import Example, ExampleRecorder, teach, too_long


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name that the gesture's events will have")
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a recording of one example, or with stretches called NAME"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to add to")
    parser.add_argument("--replace", action="store_true", help="drop this gesture's earlier examples")
    add_settings(parser, common="fps skeletons zone")


def run(arguments: Namespace) -> None:
    name = checked_name(arguments.name)
    unused = [name for name in TrackingOptions.declarations() if name not in ("zone", "max_players", "gestures")]
    note_unused(arguments, unused, "a gesture is taught from the joints as the sensor gave them.")
    note_unused(arguments, ("gestures",), "-o names the gesture file.")
    examples: list[Example] = []
    for source in arguments.sources:
        own = Namespace(**vars(arguments), source=source)
        values = {key: value for key, value in settings_from(own).items() if key not in (*unused, "gestures")}
        with pipeline_from(own, values) as pipeline:
            examples += [_example_of(*each) for each in _performances(pipeline, name).items()]
    lesson = teach(name, examples, arguments.output, arguments.replace)
    print(f"{arguments.output} now has {lesson}. Use it with --gestures.")


def _performances(pipeline: Pipeline, name: str) -> dict[str, Excerpt]:
    """Returns each stretch of a recording that is called `name`, or else all of it, by what messages call it."""
    if not pipeline.has_random_access or pipeline.stored().is_endless:
        raise KinectVizError(
            f"{pipeline.name} has no end, so it is no example. Keep one with `kinectviz record`, or use the "
            "Teach button in the viewer's panel."
        )
    if Stream.BODIES not in pipeline.streams:
        raise KinectVizError(f"{pipeline.name} has no skeletons. If it shows a person, add --skeletons model.")
    first = pipeline.stored().time_of(0) / SECOND
    spans = [
        (marker.time - first, marker.end - marker.time)
        for marker in pipeline.provenance.markers
        if marker.end is not None and marker.label.casefold().split() == name.casefold().split()
    ]
    if len(spans) > MAX_EXAMPLES:
        raise KinectVizError(f"{pipeline.name} has over {MAX_EXAMPLES} stretches called '{name}'. Remove some.")
    stretches = {
        f"{pipeline.name} at {start:.2f} s": pipeline.excerpt(max(start, 0), seconds) for start, seconds in spans
    }
    return stretches or {pipeline.name: pipeline.excerpt()}


def _example_of(label: str, excerpt: Excerpt) -> Example:
    """Returns the example that a part of a recording shows."""
    if len(excerpt) and excerpt.times_ns[-1] - excerpt.times_ns[0] > MAX_EXAMPLE_SECONDS * SECOND:
        raise too_long(label)
    recorder = ExampleRecorder(label)
    for frames in excerpt.instants([Stream.BODIES], staged=True):
        recorder.add(frames)
    return recorder.example()
