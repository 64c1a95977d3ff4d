"""Implements `kinectviz export`, which writes joints, motion, a report, clouds, meshes or images from its
sources.
"""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.cli.arguments import SOURCE_HELP, add_settings
from kinectviz.export.batch import Batch
from kinectviz.export.options import DRAWING, FILES, OPTIONS, OTHER_TABLES, READING
from kinectviz.settings.declared import flag_name
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.kinds import Switch, ValueType


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"a file that ends in {FILES}; NAME_%%04d.ply or .obj for a sequence; or a folder; {{name}} is the "
        "source's name, {meta.KEY} its metadata",
    )
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")
    for name, (kind, help_text) in OPTIONS.items():
        parser.add_argument(f"--{flag_name(name)}", help=help_text, **_shape(kind, "store_true"))
    for name, help_text in DRAWING.items():
        kind = RenderSettings.declarations()[name].kind
        # A settings file may turn these on, so each switch has a --no- form.
        parser.add_argument(f"--{flag_name(name)}", help=help_text, **_shape(kind, BooleanOptionalAction))
    add_settings(parser, common=" ".join(OTHER_TABLES))
    parser.set_defaults(usage_error=parser.error)


def run(arguments: Namespace) -> None:
    """Exports each source, and then writes any summary table."""
    if arguments.output is None and arguments.summary is None:
        arguments.usage_error("the following arguments are required: -o/--output or --summary")
    options = {name: getattr(arguments, name, None) for name in (*OPTIONS, *DRAWING, *READING)}
    batch = Batch(arguments.sources, arguments.output, options, arguments.config, arguments.force)
    batch.run(partial(print, flush=True))


def _shape(kind: ValueType, switch_action: object) -> dict[str, Any]:
    """Returns the keyword arguments of `add_argument` for a flag of this type, which is None unless it is given."""
    if isinstance(kind, Switch):
        return {"action": switch_action, "default": None}
    return {"action": "append" if kind.is_repeatable else "store", "metavar": kind.metavar}
