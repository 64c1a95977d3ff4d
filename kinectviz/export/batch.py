"""Exports one or more sources with the same options. `kinectviz export` and `kinectviz.export` both run this."""

import glob
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from kinectviz.analysis.summary import summarize
from kinectviz.drivers.registry import names_a_device, shown_name
from kinectviz.export.job import Export
from kinectviz.export.kinds import EXPORTS, FOLDER, export
from kinectviz.export.options import (
    FOR_TRACKS,
    OPTIONS,
    OTHER_TABLES,
    READING,
    check_kind,
    checked_options,
    kind_of,
    note_unused,
)
from kinectviz.export.summary_table import Row, summary_row, write_summary
from kinectviz.formats import sequences
from kinectviz.formats.export_record import has_record, record_path
from kinectviz.formats.usd import require_usd
from kinectviz.formats.users_text import has_placeholders, named, placeholders
from kinectviz.model.arguments import FilePath
from kinectviz.model.errors import KinectVizError
from kinectviz.model.filters import FILTER_NAMES, Filters
from kinectviz.model.frames import Stream
from kinectviz.settings.declared import flag_name
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.source import Source, excerpt_of, is_consecutive, lent_pipeline
from kinectviz.util.extras import import_extra
from kinectviz.util.output_paths import check_target

log = logging.getLogger(__name__)


class Batch:
    """An export of several sources with the same options, to `output` and to any summary table.

    A source is a name, a path with or without wildcards, or an open `Source`. `options` are the flags of `kinectviz
    export` by their Python names. Those that would be wrong for every source are refused before the first is
    opened.
    """

    def __init__(
        self,
        sources: Sequence[str | Source],
        output: Path | None,
        options: Mapping[str, Any],
        config: FilePath | None,
        force: bool,
    ) -> None:
        self._sources = [match for source in sources for match in _matching(source)]
        self._output = output
        self._options = options = checked_options(options)
        self._config = config
        self._force = force
        self._kind = None if output is None else kind_of(output)
        self._summary = Path(options["summary"]) if "summary" in options else None
        self._rows: list[Row] = []
        self._users: dict[str, str] = {}
        """The source or flag that writes to each reserved path."""
        self._is_numbered = output is not None and sequences.is_pattern(output) and self._kind != FOLDER
        self._is_sequence = self._is_numbered and "frame" not in options
        check_kind(options, self._kind)
        note_unused(options, self._settings(self._sources[0]), self._kind)
        if self._sources[1:] and output and not has_placeholders(output):
            number = "_%04d" if self._is_numbered else ""
            example = output.with_name("{name}" + number + output.suffix)
            raise KinectVizError(
                f'Each of {len(self._sources)} sources needs its own output, as in -o "{example}".'
            )
        if self._summary is not None:
            if self._summary.suffix.lower() != ".csv":
                raise KinectVizError(f"--summary writes a table, so name it {self._summary.stem}.csv.")
            self._claim(self._summary, "--summary")
        if "lowpass" in options:
            import_extra("scipy.signal", "study")
        if self._kind == ".usdc":
            require_usd()
        if output is not None and not has_placeholders(output):
            self._check(self._target({}, strict=False))  # before a slow source is opened

    def run(self, tell: Callable[[str], None]) -> list[Path]:
        """Exports each source and then any summary table, and returns their paths. `tell` gets a line about each.

        If one of several sources fails, the others are still exported, and the error is raised at the end.
        """
        count = len(self._sources)
        failed, written = [], []
        for number, source in enumerate(self._sources, 1):
            try:
                written += self._export(source, f"[{number}/{count}] " if count > 1 else "", tell)
            except KinectVizError as error:
                if count == 1:
                    raise
                failed.append(shown := _shown(source))
                log.warning("[%d/%d] %s failed: %s", number, count, shown, error)
                self._rows.append({"take": shown, "error": str(error)})
        if self._summary:
            write_summary(self._summary, self._rows)
            written.append(self._summary)
            tell(f"Wrote {len(self._rows)} rows to {self._summary}")
        if failed:
            raise KinectVizError(f"{len(failed)} of {count} sources failed, as told above: {', '.join(failed)}.")
        return written

    def _export(self, source: str | Source, progress: str, tell: Callable[[str], None]) -> list[Path]:
        """Exports one source, adds its summary rows, and returns its output's path in a list, if it has one.

        `progress`, such as "[2/5] ", begins the line that `tell` gets.
        """
        shown, settings = _shown(source), self._settings(source)
        kind = None if self._kind is None else EXPORTS[self._kind]
        chosen = {each.name: self._options[each.name] for each in fields(Export) if each.name in self._options}
        chosen |= {name: settings[name] for name in ("mesh", "bones") if name in settings}
        chosen |= {"space": self._options.get("space", (kind or EXPORTS[".html"]).spaces[0])}
        with self._opened(source, settings) as pipeline:
            job = Export(
                pipeline,
                self._output or Path(),
                **chosen | self._span_of(source, pipeline),
                filters=Filters(**{name: settings[name] for name in FILTER_NAMES if name in settings}),
                is_space_given="space" in self._options,
                is_sequence=self._is_sequence,
            )
            if kind:
                metadata = pipeline.provenance.metadata
                words = placeholders(metadata, name=Path(shown).resolve().stem)
                job.output = self._target(words, strict=len(self._sources) > 1 or bool(metadata))
                self._claim(job.output, shown)
                if kind.record != "inside" and not has_record(job.output):
                    self._check_file(record_path(job.output))
                tell(f"{progress}Wrote {export(job, kind)} to {job.output}")
            if self._summary:
                job.require(Stream.BODIES)
                for id in job.summarized:
                    motion = job.motion_on_timeline(id)
                    floor = job.floor or job.people.floor
                    record = job.record(job.timeline_zero_ns, motion.processing, floor, id)
                    self._rows += [
                        summary_row(shown, record, each, floor) for each in summarize(motion, job.direction)
                    ]
                if progress and not kind:
                    tell(f"{progress}Measured {shown}")
        return [job.output] if kind else []

    def _settings(self, source: str | Source) -> dict[str, Any]:
        """Returns the settings for one source by name, from the options and from any settings files."""
        given = {name: value for name, value in self._options.items() if name not in OPTIONS}
        groups = SourceOptions, TrackingOptions, RenderSettings
        return gather(self._config, given, *groups, source=source, used=READING)

    def _opened(self, source: str | Source, settings: Mapping[str, Any]) -> Pipeline:
        """Returns a source's pipeline, ready to be read. Closing it leaves a `Source` that the caller gave open."""
        unused = ("gestures", *(() if self._options.keys() & {"blobs", "touches"} else FOR_TRACKS))
        values = {name: value for name, value in settings.items() if name not in unused}
        # Only a flag asks for one of these tables. A show's settings must not change what a table holds.
        values |= {name: name in self._options for name in OTHER_TABLES}
        if "character" in self._options and "fingers" not in self._options:
            del values["fingers"]  # a take's own fingers move a character's, as in the picture
        tracking = TrackingOptions.of(values)
        if isinstance(source, str):
            return open_pipeline(source, SourceOptions.of(values), tracking).prepare()
        for name in filter(self._options.__contains__, SourceOptions.declarations()):
            raise KinectVizError(f"--{flag_name(name)} cannot change an open source. Give it to `kinectviz.open`.")
        if not source:
            raise KinectVizError(f"This slice of {source.name} is empty. Choose other numbers.")
        if not is_consecutive(source):
            raise KinectVizError(
                f"The sets of this slice of {source.name} are not consecutive. Export them as a list, as in "
                "`list(source[::10])`, which holds them all in memory."
            )
        return lent_pipeline(source, tracking)

    def _span_of(self, source: str | Source, pipeline: Pipeline) -> dict[str, Any]:
        """Returns the `start` and `seconds` of a source that is a slice, or else an empty dict."""
        excerpt = excerpt_of(source) if isinstance(source, Source) and pipeline.has_random_access else None
        if excerpt is None or not (excerpt.start or excerpt.seconds):
            return {}
        if self._options.keys() & {"start", "seconds"}:
            raise KinectVizError("A slice is trimmed already. Leave out --start and --seconds.")
        return {"start": excerpt.start, "seconds": excerpt.seconds}

    def _target(self, words: Mapping[str, str], strict: bool) -> Path:
        """Returns the output's path, with these values for its placeholders, and with the number of any --frame."""
        assert self._output is not None
        if not self._is_numbered:
            return named(self._output, words, strict)
        # A name such as "50%done" must not be taken for the place of the number.
        pattern = named(self._output, {key: word.replace("%", "_") for key, word in words.items()}, strict)
        return pattern if self._is_sequence else sequences.numbered(pattern, self._options["frame"])

    def _claim(self, target: Path, user: str) -> None:
        """Reserves an output path, and raises KinectVizError if it is already reserved or may not be replaced.

        `user` names the source or flag that will write there, for the error message.
        """
        key = os.path.abspath(target).casefold()  # noqa: PTH100 - `resolve` raises on a loop of links
        if key in self._users:
            raise KinectVizError(
                f"{target} is the output of {self._users[key]} too. Choose a name that tells them apart."
            )
        self._check(target)
        self._users[key] = user

    def _check(self, target: Path) -> None:
        """Raises KinectVizError if an output may not be written to this path, or to the files of this sequence."""
        for path in sequences.existing(target).values() if self._is_sequence else [target]:
            self._check_file(path)

    def _check_file(self, target: Path) -> None:
        """Raises KinectVizError if writing here would replace an input, or any file without --force."""
        if os.path.lexists(target):
            names = [each if isinstance(each, str) else each.name for each in self._sources]
            for name in [*(name for name in names if not names_a_device(name)), self._options.get("character")]:
                check_target(target, name, force=True)
        check_target(target, None, self._force)


def _matching(source: str | Source) -> Sequence[str | Source]:
    """Returns the paths that a name with wildcards stands for, since Windows leaves wildcards to the program."""
    if isinstance(source, Source) or os.path.lexists(source):
        return [source]
    return sorted(glob.glob(source)) or [source]  # noqa: PTH207


def _shown(source: str | Source) -> str:
    """Returns a source's name for messages and tables, without any password."""
    return shown_name(source) if isinstance(source, str) else source.name
