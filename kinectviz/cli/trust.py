"""Implements `kinectviz trust`, which lists what settings files ask for, and allows it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.settings.config import Config
from kinectviz.settings.trust import has_trust, set_trust, untrusted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a settings file")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--check", action="store_true", help="only list what it asks for; the status is 1 if that lacks trust"
    )
    instead.add_argument("--revoke", action="store_true", help="take its trust away")


def run(arguments: Namespace) -> int:
    if arguments.revoke:
        for path in arguments.files:
            was_trusted = has_trust(path)
            set_trust(path, ())
            print(f"{path} is no longer trusted." if was_trusted else f"{path} was not trusted.")
        return 0
    status = 0
    for file in [Config.read(path) for path in arguments.files]:  # a mistake in one leaves all as they were
        if not arguments.check:
            set_trust(file.path, file.requests)
        if waiting := untrusted(file.path, file.requests):
            print(f"{file.path} is not trusted, and asks to:")
            status = 1
        elif file.requests:
            print(f"{file.path} may:")
        else:
            print(f"{file.path} asks for nothing that needs trust.")
        for request in waiting or file.requests:
            print(f"  {request}")
    return status
