"""Finds the installed plug-ins through entry points, and adds their options to the settings.

An entry point names a small declaration: a `DriverPlugin`, a `FormatPlugin` or an `OutputPlugin`. Every command
reads all declarations, because their options are flags. The code that a declaration points to is imported only when
it is used. kinectviz's own cameras, formats and outputs are declared in the same way, in its pyproject.toml.
"""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Self, TypeVar

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.declared import Setting, SettingsGroup
from kinectviz.settings.kinds import ValueType

log = logging.getLogger(__name__)

_OUR_PACKAGE = "kinectviz"
_NAME = re.compile("[a-z][a-z0-9_]{1,31}")
"""One letter would be taken for a Windows drive, in NAME:WHICH."""


class PluginError(Exception):
    """An unexpected exception in another package's recording, reworded to name its plug-in.

    It is no KinectVizError, because that would mean a damaged frame, which is skipped. This stops the reading.
    """


@dataclass(frozen=True)
class Plugin:
    """What the declarations of drivers, formats and outputs have in common."""

    target: Callable[..., Any] | str
    """The class or function that does the work, or "module:name" to import it only when it is used."""
    _: KW_ONLY
    options: type[SettingsGroup] | None = None
    """The plug-in's own options. Each name begins with the plug-in's name and an underscore. Several plug-ins of
    one package may share a group of options, whose names then begin with the name of any of them.
    """
    harmless: Collection[str] = ()
    """The text options that a stranger's settings file may set without `kinectviz trust`."""

    entry_point_group: ClassVar[str]
    reserved_names: ClassVar[tuple[str, ...]] = ()

    @property
    def settings(self) -> Mapping[str, Setting]:
        """The declarations of the plug-in's own options, by name."""
        return self.options.declarations() if self.options else {}

    @property
    def module(self) -> str:
        """The name of the module that holds the plug-in's class or function."""
        if isinstance(self.target, str):
            return self.target.partition(":")[0]
        return str(getattr(self.target, "__module__", type(self.target).__module__))

    def load(self) -> Any:
        """Returns the class or function that implements the plug-in. One given as "module:name" is imported now."""
        if not isinstance(self.target, str):
            return self.target
        try:
            return resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise KinectVizError(
                f"The plug-in {self.target} cannot be loaded ({describe(error)}). Update or reinstall its package."
            ) from error


@dataclass(frozen=True, kw_only=True)
class DriverPlugin(Plugin):
    """Declares a plug-in that provides a camera `Driver`.

    The user opens it by giving its entry point's name as the source, or by a URL if it declares URL `schemes`.
    """

    schemes: Collection[str] = ()
    """For a driver that opens URLs and lists no cameras: their schemes, such as "rtsp"."""
    search_order: int = 100
    """Drivers with lower numbers are asked first when no SOURCE is given."""
    suffixes: Collection[str] = ()
    """The endings of files that the driver plays when only their path is given, in lower case and with the dot.
    The driver's `file_suffixes` must have them too. An ending that a format reads stays that format's.
    """
    alternative: Callable[[Any], Callable[..., Any] | str | None] | None = None
    """For a make with several drivers, such as one for each operating system. It receives the source options, and
    returns the driver to use in place of `target`, in the same form, or None to use `target`.
    """

    entry_point_group = "kinectviz.drivers"
    reserved_names = ("kinect",)


@dataclass(frozen=True, kw_only=True)
class SimulatorPlugin(DriverPlugin):
    """Declares a simulated sensor, which can make any frame on request, as the demo does.

    Its `target` receives the source options and the plug-in's name, and returns an endless `Recording` whose times
    begin at 0. kinectviz plays that as a live sensor, and also reads it by frame number. A simulator is opened only
    by its name, which wins over a file of that name. It is never listed among the attached cameras.
    """

    pose_option: str | None = None
    """The name of its own option, of the type `POSE`, that says where the simulated sensor stands. In a rig, that
    option defaults to the sensor's `pose`.
    """


@dataclass(frozen=True, kw_only=True)
class FormatPlugin(Plugin):
    """Declares a plug-in that reads a file format.

    Its `target` is a callable that receives a path and the source options, and returns a `Recording`.
    """

    suffixes: Collection[str] = ()
    """The endings of its files, in lower case and with the dot."""
    recognizes: Callable[[Path], bool] | None = None
    """Returns whether a file or folder is of this format. It is asked before any suffix counts."""

    entry_point_group = "kinectviz.formats"


@dataclass(frozen=True, kw_only=True)
class OutputPlugin(Plugin):
    """Declares a plug-in that provides an `Output`, a destination for the rendered picture.

    The user opens it with `--send NAME:TEXT`, where NAME is its entry point's name, or by a URL if it declares URL
    `schemes`.
    """

    schemes: Collection[str] = ()
    """For an output that sends to URLs: their schemes, such as "udp"."""

    entry_point_group = "kinectviz.outputs"


PLUGIN_KINDS: tuple[type[Plugin], ...] = (DriverPlugin, FormatPlugin, OutputPlugin)

_Kind = TypeVar("_Kind", bound=Plugin)


@dataclass(frozen=True)
class Installed(Generic[_Kind]):
    """The plug-ins of one kind, by the names of their entry points. kinectviz's own come first."""

    working: dict[str, _Kind]
    broken: dict[str, str]
    """For each one that is left out, a message that names its package, the cause and the remedy."""


_found: dict[type[Plugin], Installed[Any]] = {}


def installed(kind: type[_Kind]) -> Installed[_Kind]:
    """Returns the plug-ins of one kind. The first call reads their declarations, and warns of each broken one."""
    if kind not in _found and not all(map(_is_ours, _entry_points()[kind.entry_point_group])):
        # Another package's options are checked against every group of ours. That import may come back here.
        import_module("kinectviz.settings.groups")
    if kind not in _found:
        _found[kind] = _read_declarations(kind)
    return _found[kind]


def settings_of(plugins: Iterable[Plugin]) -> dict[str, Setting]:
    """Returns the options that these plug-ins declare, by name."""
    return {name: setting for plugin in plugins for name, setting in plugin.settings.items()}


def is_harmless(option: str) -> bool:
    """Returns whether a plug-in declares this option as one that even an untrusted settings file may set."""
    plugins = (plugin for kind in PLUGIN_KINDS for plugin in installed(kind).working.values())
    return any(option in plugin.settings and option in plugin.harmless for plugin in plugins)


def output_for(route: str) -> OutputPlugin | None:
    """Returns the output plug-in for `route`, a value of --send such as "ndi:stage" or a URL, or else None."""
    prefix, _, rest = route.partition(":")
    for name, plugin in installed(OutputPlugin).working.items():
        if prefix in plugin.schemes and re.fullmatch(r"//[^\s/]\S*", rest):
            return plugin
        if prefix == name and not plugin.schemes and re.fullmatch(".{1,200}", rest):
            return plugin
    return None


def route_forms() -> str:
    """Returns the forms that a value of --send may have, as words for an error."""
    plugins = installed(OutputPlugin).working
    names = ", ".join(f"{name}:NAME" for name, plugin in plugins.items() if not plugin.schemes)
    *schemes, last = (scheme for plugin in plugins.values() for scheme in plugin.schemes)
    return f"{names} or a {', '.join(schemes)} or {last} URL"


def describe(error: BaseException) -> str:
    """Returns a plug-in's exception as one line: "Type: message", or only the message for a KinectVizError."""
    text = " ".join(str(error).split()).rstrip(".")
    return text if isinstance(error, KinectVizError) else f"{type(error).__name__}: {text}"


def is_our_module(module: str) -> bool:
    """Returns whether the module with this name is part of kinectviz."""
    return module.partition(".")[0] == _OUR_PACKAGE


@contextmanager
def naming_plugin(
    module: str, kind: type[Exception] = KinectVizError, expected: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """Returns a context for calls into the plug-in in `module`. An exception inside it is raised again as the type
    `kind`, with a message that names the plug-in. A KinectVizError or an `expected` exception passes unchanged. So
    does any from kinectviz's own plug-ins, whose bugs should show their traceback.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, (KinectVizError, *expected)) or is_our_module(module):
            raise
        raise kind(f"The plug-in {module} failed ({describe(error)}). Tell its author.") from error


class ExtensibleGroup(SettingsGroup):
    """A group of settings that also holds the options of every installed plug-in of its `plugin_kinds`."""

    plugin_kinds: ClassVar[tuple[type[Plugin], ...]] = ()

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Setting]:
        """Returns the declaration of each setting by its name: first the group's own, and then the plug-ins'."""
        plugins = [plugin for kind in cls.plugin_kinds for plugin in installed(kind).working.values()]
        return _declared_in(cls) | settings_of(plugins)

    def replaced(self, **values: Any) -> Self:
        """Returns a copy of this group of settings, with the keyword arguments overriding its values."""
        return type(self)(**self.given() | values)


@cache
def _entry_points() -> dict[str, list[EntryPoint]]:
    """Returns the plug-ins' entry points by group. Reading every package's is slow enough to be done only once."""
    found = entry_points()
    return {kind.entry_point_group: list(found.select(group=kind.entry_point_group)) for kind in PLUGIN_KINDS}


def _package_of(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _is_ours(entry: EntryPoint) -> bool:
    return is_our_module(entry.module)


def _read_declarations(kind: type[_Kind]) -> Installed[_Kind]:
    entries = sorted(_entry_points()[kind.entry_point_group], key=lambda each: (not _is_ours(each), each.name))
    if not any(map(_is_ours, entries)):
        raise KinectVizError(
            "This copy of kinectviz is not installed, or was installed before it had plug-ins, so its cameras and "
            "formats cannot be found. Run `pip install -e .` in its folder."
        )
    found = Installed[_Kind]({}, {})
    for entry in entries:
        try:
            plugin = entry.load()
            if not _is_ours(entry):
                _check(entry, plugin, kind, found.working)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a stranger's code must not stop the rest
            found.broken[entry.name] = message = (
                f"The plug-in '{entry.name}' of the package {_package_of(entry)} is left out ({describe(error)}). "
                "Update or uninstall that package."
            )
            log.warning("%s", message)
        else:
            found.working[entry.name] = plugin
    return found


def _check(entry: EntryPoint, plugin: object, kind: type[_Kind], earlier: Mapping[str, _Kind]) -> None:
    """Raises KinectVizError if a third-party plug-in is malformed, or if its name or an option's name is already in
    use.
    """
    name = entry.name
    if not isinstance(plugin, kind):
        raise KinectVizError(f"its entry point must name a kinectviz.plugins.{kind.__name__}")
    if not _NAME.fullmatch(name):
        raise KinectVizError("its name must be 2 to 32 small letters, digits and underscores, from a letter on")
    if name in earlier or name in kind.reserved_names:
        raise KinectVizError("its name is taken")
    for field in ("harmless", "schemes", "suffixes"):
        texts = getattr(plugin, field, ())
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise KinectVizError(f"its {field} must be a list of texts")
    if isinstance(plugin, DriverPlugin) and not isinstance(plugin.search_order, int):
        raise KinectVizError("its search_order must be a whole number")
    if isinstance(plugin, SimulatorPlugin) and plugin.pose_option not in (None, *plugin.settings):
        raise KinectVizError("its pose_option must name one of its own options")
    others = [*earlier.values(), *(each for found in _found.values() for each in found.working.values())]
    groups = [*SettingsGroup.__subclasses__(), *ExtensibleGroup.__subclasses__()]
    ours = [group for group in groups if is_our_module(group.__module__)]
    rivals = [other for other in others if other.options is not plugin.options]
    taken = set(settings_of(rivals)).union(*map(_declared_in, ours))
    entries = chain.from_iterable(_entry_points().values())
    prefixes = tuple(f"{each.name}_" for each in entries if _package_of(each) == _package_of(entry))
    for option, declared in plugin.settings.items():
        if not option.startswith(prefixes):
            raise KinectVizError(f"the name of its option '{option}' must begin with '{name}_'")
        if option in taken:
            raise KinectVizError(f"the name of its option '{option}' is taken")
        if not isinstance(declared.kind, ValueType) or not isinstance(declared.help, str):
            raise KinectVizError(f"its option '{option}' must be declared as setting(default, type, help)")


def _declared_in(group: type[SettingsGroup]) -> dict[str, Setting]:
    """Returns the settings in the body of a group's class, without any plug-in's."""
    return {name: value for name, value in vars(group).items() if isinstance(value, Setting)}
