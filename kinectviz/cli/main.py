"""Runs the `kinectviz` command. Each sub-command is a module with `add_arguments(parser)` and `run(arguments)`."""

import errno
import io
import logging
import os
import re
import signal
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from typing import NoReturn

from kinectviz import __version__
from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import scrubbed, without_secrets
from kinectviz.model.wording import Interface, remembering_origins, speaking_to
from kinectviz.settings.plugins import PluginError
from kinectviz.util.interrupts import stopping_as_by_ctrl_c
from kinectviz.util.progress import progress_file

_COMMANDS = {
    "record": ("[SOURCE] -o OUT.mcap", "record a camera, or convert a file, to an .mcap take"),
    "render": ("SOURCE -o OUT", "draw a source to pictures or a video, without a display"),
    "export": ("SOURCE... -o OUT", "write joints, motion, a report, clouds, meshes, images or a ROS bag"),
    "info": ("SOURCE", "describe a source"),
    "osc": ("SOURCE --osc HOST:PORT", "send bodies over OSC in real time, without a window"),
    "teach": ("NAME SOURCE... -o FILE", "teach a pose or a movement from examples, for --gestures"),
    "devices": ("", "list the cameras that are attached, and for each make why not"),
    "doctor": ("[SOURCE]", "check what works on this machine, and say how to mend the rest"),
    "model": ("fetch", "fetch the pose model, which gives any camera skeletons"),
    "serve": ("SOURCE", "offer a source to other machines, as zenoh://HOST:PORT"),
    "key": ("FILE", "make the key file that a server and its clients share"),
    "trust": ("FILE...", "let a settings file load code, reach other machines or write elsewhere"),
    "calibrate": ("FILE.toml", "find where a rig's sensors stand, or line up a --projector"),
}
"""What each needs, and its job."""


class _Messages(logging.Formatter):
    """Formats a log record as a "note:" or a "warning:" line, without the secrets of any URL in it."""

    def format(self, record: logging.LogRecord) -> str:
        return f"{'note' if record.levelno < logging.WARNING else 'warning'}: {scrubbed(record.getMessage())}"


class _Parser(ArgumentParser):
    """An argument parser whose errors never show a URL's password."""

    def error(self, message: str) -> NoReturn:
        """Prints a usage error and exits, after removing URL secrets from the message.

        argparse quotes the arguments that it does not recognize, and those may be URLs with passwords.
        """
        for word in self.get_default("words"):
            message = message.replace(word, without_secrets(word))
        super().error(scrubbed(message))


@speaking_to(Interface.COMMAND_LINE)
@remembering_origins()
def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status.

    A user's mistake is printed as one line, without a traceback.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a path may hold letters that the console lacks
    handler = logging.StreamHandler()
    handler.setFormatter(_Messages())
    log = logging.getLogger("kinectviz")
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    shown_on = progress_file.set(sys.stderr)
    try:
        with stopping_as_by_ctrl_c() as requests:
            arguments = parse(words)
            status: int | None = arguments.run(arguments)
            sys.stdout.flush()
        return status or 0
    except OSError as error:  # as after `| head`, which Windows reports as an invalid argument
        is_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
        if not (isinstance(error, BrokenPipeError) or (is_windows_pipe and not sys.stdout.isatty())):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KinectVizError, PluginError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + (requests or [signal.SIGINT])[0]
    finally:
        log.removeHandler(handler)
        progress_file.reset(shown_on)


def parse(words: list[str]) -> Namespace:
    """Parses the command line, and returns the arguments. Their attribute `run` is the function that carries out
    the chosen subcommand, or that opens the viewer if none was named.
    """
    if words and words[0] in _COMMANDS:
        name, *words = words
        needs, job = _COMMANDS[name]
        program = f"kinectviz {name}"
        description = f"{job[0].upper()}{job[1:]}."
        usage = " ".join(filter(None, (program, needs, "[options]")))
    else:
        _refuse_mistyped_command(words[0] if words else "")
        name = "view"
        program = "kinectviz"
        usage = "kinectviz [SOURCE] [options]\n       kinectviz COMMAND ..."
        description = "Show a camera, a recording or the demo in a window, where ? lists the keys.\n\ncommands:"
        description += "".join(f"\n  {command:11}{job}" for command, (_, job) in _COMMANDS.items())
    layout = partial(RawDescriptionHelpFormatter, max_help_position=28)
    parser = _Parser(program, usage, description, formatter_class=layout, allow_abbrev=False)
    parser.set_defaults(words=words)
    command = import_module(f"kinectviz.cli.{name}")
    command.add_arguments(parser)
    parser.add_argument("--version", action="version", version=f"kinectviz {__version__}")
    # A command uses just those settings of a file that it has a flag for, so only those need trust.
    parser.set_defaults(run=command.run, accepted={action.dest for action in parser._actions})
    return parser.parse_args(_with_negative_lists_joined(words))


def _refuse_mistyped_command(word: str) -> None:
    """Raises KinectVizError if the first word of the command line looks like a misspelled subcommand. Otherwise it
    would be read as a source for the viewer to open, and the error would blame the words after it.
    """
    if word.isalpha() and not os.path.lexists(word) and (near := get_close_matches(word, _COMMANDS, 1, 0.75)):
        raise KinectVizError(f"There is no command or file '{word}'. Did you mean `kinectviz {near[0]}`?")


def _with_negative_lists_joined(words: list[str]) -> list[str]:
    """Returns the words with each negative value joined to its flag by "=", since argparse would take the value in
    `--zone -1,1,...` for a flag.
    """
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-[\d.]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
