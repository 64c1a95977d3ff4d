"""Implements `kinectviz key`, which makes the key file that a server and its clients share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kinectviz.network.keys import write_key


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="where to write it, such as stage.key")


def run(arguments: Namespace) -> None:
    write_key(arguments.file)
    print(f"Wrote {arguments.file}. Copy it to each machine, and give it as --key. Whoever has it can watch.")
