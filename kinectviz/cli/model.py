"""Implements `kinectviz model fetch`, which downloads the pose model."""

import logging
from argparse import ArgumentParser, Namespace

from kinectviz.sources.skeletons.choice import INSTALL, has_extra
from kinectviz.tracking.pose.files import PACKAGE, cache_folder, fetch

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["fetch"],
        help=f"download Google's {PACKAGE} (51 MB) with pip, and keep its four networks in the cache folder",
    )


def run(arguments: Namespace) -> None:
    print(f"The pose model is {'now' if fetch() else 'already'} in {cache_folder()}")
    if not has_extra():
        log.warning("Running it also needs %s.", INSTALL)
