"""Implements `kinectviz doctor`, which checks what works on this machine, and says how to mend the rest."""

import json
import platform
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from kinectviz import __version__
from kinectviz.cli.arguments import add_number
from kinectviz.cli.devices import add_library
from kinectviz.drivers.findings import Finding, Verdict
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.kinds import Number
from kinectviz.settings.plugins import PLUGIN_KINDS, installed
from kinectviz.settings.source import SourceOptions
from kinectviz.util.extras import pip_command
from kinectviz.util.output_paths import check_target, replacing

_SOFTWARE_ADVICE = (
    "This is a software renderer, so drawing is slow. If the machine has a GPU, install its maker's driver. "
    "A remote desktop or a virtual machine may hide the GPU."
)
_LIBRARIES = (
    ("av", "Video and recordings", Verdict.FAILED),
    ("slimgui", "The viewer's panel", Verdict.NOTE),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the one camera to check (default: all)")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also save it all as JSON, for a bug report")
    parser.add_argument("--force", action="store_true", help="replace the report if it exists")
    add_library(parser)
    # By default long enough to leave behind the pause that follows a sensor's first frames.
    add_number(parser, "--seconds", Number(1, MAX_SECONDS), "how long to watch the streams (default: 5)", default=5)
    wait = SourceOptions.declarations()["wait"]
    add_number(parser, "--wait", Number(0.1, MAX_SECONDS), f"{wait.help} (default: {wait.default:g})", wait.default)


def run(arguments: Namespace) -> int:
    """Prints each finding as it is made, and writes any report. Returns 1 if a check has failed."""
    from kinectviz.cli.doctor_sensor import check_sensors

    if arguments.report:
        check_target(arguments.report, None, arguments.force)
    options = SourceOptions(wait=arguments.wait, driver_library=arguments.driver_library)
    findings = []
    facts = dict[str, Any](kinectviz=__version__)
    sensors = check_sensors(arguments.source, options, arguments.seconds, facts)
    for finding in chain(_check_system(), _check_graphics(), _check_plugins(), sensors):
        print(finding, flush=True)
        findings.append(finding)
    if arguments.report:
        with replacing(arguments.report) as partial:
            partial.write_text(json.dumps({"findings": list(map(asdict, findings))} | facts, indent=1), "utf-8")
        print(f"Wrote {arguments.report}: versions, rates, lags, serials and calibration, and no picture.")
    return 1 if any(finding.verdict is Verdict.FAILED for finding in findings) else 0


def _check_system() -> Iterator[Finding]:
    """Yields findings on the operating system, Python, and the libraries needed for video and for the control
    panel.
    """
    yield Finding(Verdict.OK, "System", f"{platform.platform()}, Python {platform.python_version()}")
    for name, purpose, verdict_without in _LIBRARIES:
        try:
            library = import_module(name)
        except ImportError as error:
            remedy = f"Run `{pip_command(f'install --force-reinstall {name}')}`."
            yield Finding(verdict_without, purpose, f"{name} cannot be loaded ({error})", (remedy,))
        else:
            yield Finding(Verdict.OK, purpose, f"{name} {getattr(library, '__version__', '')}".strip())


def _check_plugins() -> Iterator[Finding]:
    """Yields a failure for each driver, format or output whose declaration cannot be used."""
    for kind in PLUGIN_KINDS:
        for name, problem in installed(kind).broken.items():
            yield Finding(Verdict.FAILED, f"Plug-in {name}", "left out", (problem,))


def _check_graphics() -> Iterator[Finding]:
    """Yields findings on whether OpenGL works, and on whether drawing will use compute shaders or the raster
    fallback.
    """
    try:
        from kinectviz.render.gl.context import describe, headless_context, release_headless

        ctx = headless_context()
    except (KinectVizError, ImportError) as error:
        unaffected = "`record`, `export`, `info` and `osc` work without it."
        yield Finding(Verdict.FAILED, "OpenGL", "not available", (str(error), unaffected))
        return
    try:
        gpu = describe(ctx)
    finally:
        release_headless(ctx)
    if gpu.is_software:
        yield Finding(Verdict.NOTE, "OpenGL", f"{gpu.version}, on {gpu.renderer}", (_SOFTWARE_ADVICE,))
    else:
        yield Finding(Verdict.OK, "OpenGL", f"{gpu.version}, on {gpu.renderer}")
    raster = "raster (GL_POINTS and transform feedback; compute shaders need OpenGL 4.3)"
    yield Finding(Verdict.OK, "GPU path", "compute" if gpu.has_compute else raster)
