"""Words messages in the terms that the user wrote in: flags, Python arguments, or the keys of a settings file.

Every error, note and warning is written once, with command-line flags, as in "add --skeletons model". This module
rewords those flags as the message is shown, so that a Python program reads "add `skeletons='model'`". Sentences
that are stored, such as a take's assumptions, keep their flags. A message about an option whose value came from a
settings file names that file and its key, in a program and on the command line alike.

A message may quote the user's own text, which must stay as it is. So a flag is reworded only if it is a declared
option, stands as a word by itself, and lies outside quotes, backticks, file names and every text that was passed
to `keep_verbatim`.
"""

import logging
import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import PurePath


class Interface(Enum):
    """Where a user gives options: on the command line, in Python, or in a settings file."""

    COMMAND_LINE = auto()
    PYTHON = auto()
    SETTINGS_FILE = auto()


@dataclass(frozen=True)
class Origins:
    """A record of where the user gave each option, by the option's Python name.

    An entry of a table has a name of its own, such as "param.speed".
    """

    files: Mapping[str, str] = field(default_factory=dict)
    """The path of the settings file, for each option that came from one."""
    direct: frozenset[str] = frozenset()
    """The options that were given as flags or as Python arguments."""


_ARGUMENTS = {
    "angles": "",
    "body": "ID",
    "compact": "",
    "config": "FILE",
    "direction": "ANGLE=WAY",
    "fill_gaps": "S",
    "force": "",
    "frame": "N",
    "intrinsics": "FX,FY,CX,CY",
    "lowpass": "HZ",
    "register": "",
    "resample": "HZ",
    "ros": "",
    "seconds": "SECONDS",
    "smooth": "",
    "space": "camera|floor|opensim",
    "start": "SECONDS",
    "summary": "FILE",
    "time_from_zero": "",
    "zero_angles": "auto|LABEL|FROM,TO",
}
"""The metavar of each flag that Python takes as an argument of its own, with no setting declared."""
_PYTHON_NAMES = {"force": "overwrite"}

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_WORD_END = r"(?=[.,;:)]*(?:\s|$))"
_LEFT_ALONE = r"""
    `[^`\n]*` | (?<!\w) '[^'\n]*' (?!\w) | (?<!\w) "[^"\n]*" (?!\w)       # a command, or quoted text
    | [/\\] [^\s.,;:/\\]+ (?:\ [^\s.,;:=/\\]+){1,8} (?=\.[A-Za-z]|[/\\])  # a name with spaces, within a path
    | [/\\] [^\s/\\]* [^\s.,;:)/\\] \ --\S+                               # a path that goes on past a space
"""
_FLAG = rf"""
    (?<![^\s(]) --(?P<flag>[a-z][a-z0-9-]*) {_WORD_END}
    (?! \ {_NUMBER} (?:[/\\]|\.[A-Za-z]) )                                # not in a name such as a --fps 30.png
    (?: \ (?P<value> '[^'\n]*' | [^\s(`'"]\S*? ) {_WORD_END} )?           # the next word, which may be its value
"""
_PIECE = re.compile(f"{_LEFT_ALONE} | {_FLAG}", re.VERBOSE)
"""Matches the next flag, or a stretch of text that is skipped whole so that no flag is found within it."""
_PLAINLY_A_VALUE = re.compile(
    rf"{_NUMBER} | '.*' | [\w.-]+=\S* | [A-Z][A-Z:,]+ | \d+x\d+ | \w+(?:,\w+)+ | [\w.]{{2,}}:[^\\]+", re.VERBOSE
)

_metavars: dict[str, str] = {}
"""By its name, how `--help` shows the value of each declared option. A switch has an empty one."""
_verbatim: deque[str] = deque(maxlen=1000)
"""The newest of the user's texts that hold something like a flag."""
_interface = Interface.PYTHON
"""One for the whole process, since messages come from every thread."""
_origins: dict[object, Origins] = {}
"""The origins that each open `remembering_origins` block has noted, with the newest block last."""


def declare_option(name: str, metavar: str) -> None:
    """Registers an option by its Python name, so that messages can show its flag as an argument or a settings key.

    `metavar` is the placeholder that `--help` shows for its value, and is empty for an on/off switch.
    """
    _metavars[name] = metavar


def keep_verbatim(*values: object) -> None:
    """Registers texts and paths from the user, so that a message which quotes one leaves it unchanged.

    Otherwise a part that looks like a flag, such as "--fps", could be rewritten as a Python argument.
    """
    for value in values:
        text = str(os.fspath(value)) if isinstance(value, str | os.PathLike) else ""
        if "--" not in text:
            continue
        for part in (text, *PurePath(text).parts):  # a message may quote a path in full, or only by its name
            if "--" in part and part not in _verbatim and not re.fullmatch(r"--[\w-]*", part):
                _verbatim.append(part)


@contextmanager
def speaking_to(interface: Interface) -> Iterator[None]:
    """Makes all messages in the process spell options as `interface` does, until the `with` block ends.

    An option is spelled as a command-line flag, a Python argument or a settings key.
    """
    global _interface
    before, _interface = _interface, interface
    try:
        yield
    finally:
        _interface = before


@contextmanager
def remembering_origins() -> Iterator[None]:
    """Opens a `with` block that remembers which options came from a settings file, so that messages name their
    keys. The record ends with the block, so a later call's messages never name an earlier call's file.
    """
    _origins[block := object()] = Origins()
    try:
        yield
    finally:
        del _origins[block]


def note_origins(files: Mapping[str, str], direct: Collection[str] = ()) -> None:
    """Notes where options were given, so that messages about them use the same words.

    `files` has a settings file's path by option name. `direct` names the options that were given as flags or
    arguments, which win over `files`. Outside a `remembering_origins` block, it does nothing.
    """
    for block, old in list(_origins.items())[-1:]:
        all_direct = frozenset({*(old.direct - files.keys()), *direct})
        all_files = {name: path for name, path in {**old.files, **files}.items() if name not in all_direct}
        _origins[block] = Origins(all_files, all_direct)


def current_origins() -> Origins:
    """Returns where the options of the running command or call were given, as far as that has been noted."""
    return next(reversed(list(_origins.values())), Origins())


def worded(message: str, interface: Interface | None = None, origins: Origins | None = None) -> str:
    """Returns the message with its command-line flags respelled for `interface`.

    For Python, "--fps 30" becomes `fps=30`, and for a settings file `fps = 30`.

    Without an `interface`, the one in use applies, unless `origins` (by default the current ones) say that an
    option in the message came from a settings file. The message then names that file, and spells as keys all the
    options that were not given directly.
    """
    if "--" not in message:
        return message
    origins = Origins() if interface else origins or current_origins()
    interface = interface or _interface
    flags = [(found, _option_in(found, origins)) for found in _flags_in(message)]
    from_files = [(found, option) for found, option in flags if option in origins.files]
    pieces, done = [], 0
    for found, option in flags:
        spelling = Interface.SETTINGS_FILE if from_files and option not in origins.direct else interface
        if spelling is Interface.SETTINGS_FILE and "." in option:
            pieces += [message[done : found.start()], option]
            done = found.end()
        elif replacement := _replacement(found, spelling) or _replacement(found, interface):
            pieces += [message[done : found.start()], replacement[0]]
            done = replacement[1]
    reworded = "".join(pieces) + message[done:]
    for found, option in from_files[:1]:
        if (path := origins.files[option]) not in message:
            return f"{path}: {reworded}" if _is_subject(found) else f"{reworded} See {path}."
    return reworded


def _flags_in(message: str) -> Iterator[re.Match[str]]:
    """Yields a match for each command-line flag in a message, other than those within the user's own text."""
    protected = [
        range(*found.span()) for text in tuple(_verbatim) for found in re.finditer(re.escape(text), message)
    ]
    position = 0
    while found := _PIECE.search(message, position):
        # A value is searched too, as it may be the next flag. A quoted one is then skipped whole.
        position = found.end("flag") if found["flag"] else found.end()
        if found["flag"] and not any(found.start() in span for span in protected):
            yield found


def _option_in(found: re.Match[str], origins: Origins) -> str:
    """Returns the name by which `origins` would know a matched flag, such as "max_players" or "param.speed"."""
    name = found["flag"].replace("-", "_").removeprefix("no_")
    value = found["value"] or ""
    entries = (f"{name}.{key}" for key in (value, value.rpartition(".")[2]))  # a message may add a layer's name
    return next((entry for entry in entries if entry in origins.files or entry in origins.direct), name)


def _replacement(found: re.Match[str], interface: Interface) -> tuple[str, int] | None:
    """Respells one flag that was matched in a message, as a Python argument or a settings key.

    Returns (the new text, the offset in the message at which the replaced text ends), or None if the flag stays.
    """
    if interface is Interface.COMMAND_LINE:
        return None
    in_python = interface is Interface.PYTHON
    metavars = _ARGUMENTS | _metavars if in_python else _metavars
    name = found["flag"].replace("-", "_")
    is_negated = metavars.get(name.removeprefix("no_")) == "" and name.startswith("no_")
    if is_negated:
        name = name.removeprefix("no_")
    if name not in metavars:
        return None
    is_subject = _is_subject(found)
    value, end = None, found.end("flag")
    if metavars[name] == "":
        if is_negated or not is_subject:
            value = str(not is_negated) if in_python else str(not is_negated).lower()
    elif _is_followed_by_value(found, metavars[name]):
        value, end = _literal(found["value"], in_python), found.end()

    if in_python:
        name, equals = _PYTHON_NAMES.get(name, name), "="
    else:
        name, equals = name.replace("_", "-"), " = "
    if value is not None:
        words = f"{name}{equals}{value}"
    elif in_python and not is_subject:
        words = f"{name}="
    else:
        words = name
    return (words if is_subject else f"`{words}`"), end


def _is_subject(found: re.Match[str]) -> bool:
    """Returns whether a matched flag opens its message, or follows only a table's header such as [scenes.calm].

    Such a flag is the subject, as in "max_players must be a whole number".
    """
    return re.fullmatch(r"(\[[^\]]+\] )?", found.string[: found.start()]) is not None


def _is_followed_by_value(found: re.Match[str], metavar: str) -> bool:
    """Returns whether the word after a flag is its value, as in "--fps 30", and not the sentence's next word."""
    if (word := found["value"]) is None:
        return False
    if word in metavar.split("|") or _PLAINLY_A_VALUE.fullmatch(word):
        return True
    ends_clause = not found.string.startswith(" ", found.end())
    is_verb = found.string.endswith("which ", 0, found.start())
    return ends_clause and not is_verb and re.fullmatch(r"[\w-]+", word) is not None


def _literal(word: str, in_python: bool) -> str:
    """Returns a flag's value as a Python or TOML literal: a number or placeholder bare, and anything else quoted.

    Quoting is always valid, since every option also accepts the text that its flag takes.
    """
    if re.fullmatch(f"{_NUMBER}|[A-Z]+", word):
        return word
    text = word.removeprefix("'").removesuffix("'")
    return f"'{text}'" if in_python else f'"{text}"'


class RewordingHandler(logging.Handler):
    """Respells the flags in each `kinectviz` log record for the interface in use, such as Python's arguments.

    It runs before the program's own handlers get the record. A filter cannot do this, since a logger's filters
    never see the records of the loggers below it.
    """

    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            self.handleError(record)
            return
        if (reworded := worded(message)) != message:
            record.msg, record.args = reworded, ()
        # logging prints warnings by itself only while it finds no handler, and it has found this one.
        if logging.lastResort and record.levelno >= logging.lastResort.level and self._is_alone(record.name):
            logging.lastResort.handle(record)

    def _is_alone(self, logger_name: str) -> bool:
        """Returns whether this is the only handler that a record of that logger reaches."""
        logger: logging.Logger | None = logging.getLogger(logger_name)
        while logger:
            if any(handler is not self for handler in logger.handlers):
                return False
            logger = logger.parent if logger.propagate else None
        return True
