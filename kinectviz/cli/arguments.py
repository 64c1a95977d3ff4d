"""Adds the arguments that several commands share. The flags of settings are made from their declarations."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinectviz.drivers.registry import SOURCE_NAMES, file_of
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.declared import Setting, SettingsGroup, flag_name, warn_of_no_effect
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather
from kinectviz.settings.kinds import Number, Switch
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.util.output_paths import check_target

if TYPE_CHECKING:
    from kinectviz.sources.pipeline import Pipeline


SOURCE_HELP = f"{', '.join(SOURCE_NAMES)}, a file, a folder, a URL or a .toml file"

_TITLES: dict[type[SettingsGroup], str] = {
    RenderSettings: "drawing",
    SourceOptions: "source",
    TrackingOptions: "tracking",
    ViewerOptions: "window",
    OscOptions: "OSC",
    CueOptions: "scene and sound",
    ShowOptions: "show",
}


def add_settings(parser: ArgumentParser, *groups: type[SettingsGroup], common: str = "") -> None:
    """Adds --config to a command's parser, and a flag for each setting of `groups` and of the source and tracking
    options.

    `common` has setting names, separated by spaces. Those are listed with the command's own options, which are all
    that the short help (-h) shows.
    """
    groups += (SourceOptions, TrackingOptions)
    declarations = {name: each for group in groups for name, each in group.declarations().items()}
    for name in common.split():
        parser.add_argument(f"--{flag_name(name)}", **_as_flag(declarations[name]))
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="read settings from a file; flags win")
    if "-h" in parser.get_default("words"):
        parser.epilog = f"`{parser.prog} --help` lists all options."
        return
    parser.epilog = f"`{parser.prog} -h` shows only the common options."
    for group in groups:
        section = parser.add_argument_group(f"{_TITLES[group]} options")
        for name, declared in group.declarations().items():
            if name not in common.split():
                section.add_argument(f"--{flag_name(name)}", **_as_flag(declared))


def add_output(parser: ArgumentParser, metavar: str, help_text: str) -> None:
    """Adds -o and --force."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=help_text)
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def add_number(
    parser: ArgumentParser, flag: str, kind: Number, help_text: str, default: float | None = None
) -> None:
    """Adds a numeric flag to a parser. `kind` checks its value, for example that it is within a range."""
    parse = partial(kind.checked, name=flag)
    parser.add_argument(flag, type=parse, default=default, metavar=kind.metavar, help=help_text)


def add_seconds(parser: ArgumentParser, help_text: str) -> None:
    add_number(parser, "--seconds", Number(0.001, MAX_SECONDS), help_text)


def add_trim(parser: ArgumentParser) -> None:
    """Adds --start and --seconds, which choose a part of the source."""
    add_number(parser, "--start", Number(0, MAX_SECONDS, "S"), "begin this many seconds in", default=0.0)
    add_seconds(parser, "stop after this many seconds")


def add_frame(parser: ArgumentParser, help_text: str) -> None:
    add_number(parser, "--frame", Number(0, 30 * MAX_SECONDS, whole=True), help_text)


def settings_from(arguments: Namespace) -> dict[str, Any]:
    """Returns the settings that the flags and the settings file give, as a dict from setting name to value.

    A settings group's `of` method builds that group from the dict.
    """
    flags = {
        name: value for name, value in vars(arguments).items() if any(name in g.declarations() for g in _TITLES)
    }
    source = getattr(arguments, "source", None)
    return gather(arguments.config, flags, *_TITLES, source=source, used=arguments.accepted)


def pipeline_from(arguments: Namespace, values: Mapping[str, Any]) -> "Pipeline":
    """Opens the command's SOURCE, and returns its pipeline. `values` supplies the source and tracking settings."""
    from kinectviz.sources.opening import open_pipeline  # late, so that --help is quick

    return open_pipeline(arguments.source, SourceOptions.of(values), TrackingOptions.of(values))


def check_output(arguments: Namespace) -> None:
    """Raises KinectVizError if -o cannot be written, is the source itself, or exists without --force."""
    check_target(arguments.output, file_of(arguments.source), arguments.force)


def note_unused(arguments: Namespace, names: Iterable[str], reason: str) -> None:
    """Warns, with `reason`, if the user gave any of these settings, which do nothing in this command."""
    warn_of_no_effect(names, settings_from(arguments), reason)


def _as_flag(declared: Setting) -> dict[str, Any]:
    """Returns the keyword arguments of `add_argument` for a setting's flag."""
    shape: dict[str, Any] = {"metavar": declared.kind.metavar}
    if isinstance(declared.kind, Switch):
        shape = {"action": BooleanOptionalAction}
    elif declared.kind.is_repeatable:
        shape["action"] = "append"
    return {
        "default": SUPPRESS,
        "help": (declared.help + _default_note(declared.default)).replace("%", "%%"),
        **shape,
    }


def _default_note(default: object) -> str:
    """Returns the words that state a default in a flag's help, or "" if it is not worth stating."""
    if isinstance(default, bool):
        return " (default: on)" if default else ""
    return f" (default: {default})" if isinstance(default, str | int | float) else ""
