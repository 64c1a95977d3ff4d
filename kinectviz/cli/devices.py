"""Implements `kinectviz devices`, which lists the attached cameras, and says why other makes have none."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from kinectviz.drivers.findings import wrapped
from kinectviz.drivers.registry import DriverProbe, look_for_all, why_not_found
from kinectviz.settings.source import SourceOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_library(parser)


def add_library(parser: ArgumentParser) -> None:
    """Adds --driver-library, for a command that takes no other source option."""
    parser.add_argument(
        "--driver-library", metavar="PATH", help=SourceOptions.declarations()["driver_library"].help
    )


def run(arguments: Namespace) -> None:
    makes = look_for_all(SourceOptions(driver_library=arguments.driver_library))
    if arguments.json:
        print(json.dumps([as_json(make) for make in makes], indent=2))
        return
    cameras = [camera for make in makes for camera in make.cameras]
    print("Attached:" if cameras else "No camera is attached. `kinectviz demo` needs none.")
    for camera in cameras:
        serial = f", serial {camera.serial}" if camera.serial else ""
        print(_row(camera.source, camera.model + serial))
    if troubled := [make for make in makes if why_not_found(make)]:
        print("\nNot found, or not usable:")
    for make in troubled:
        print(_row(make.name, why_not_found(make) or ""))


def as_json(make: DriverProbe) -> dict[str, Any]:
    """Returns the search result for one make of camera, for `devices --json` and the doctor's report.

    The keys are "make", "library", "devices" (the attached cameras) and "problem".
    """
    devices = [{"source": each.source, "model": each.model, "serial": each.serial or None} for each in make.cameras]
    return {"make": make.name, "library": make.library, "devices": devices, "problem": why_not_found(make)}


def _row(source: str, text: str) -> str:
    return wrapped(text, f"  {source:10} ")
