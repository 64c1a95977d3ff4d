"""A smoke test of an installed kinectviz, used as on a first day. With --draw it needs OpenGL 3.3."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image


def kinectviz(*arguments, folder):
    print("kinectviz", *arguments, flush=True)
    return subprocess.run(["kinectviz", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def main():
    # Another folder, so that the installed package is used and not the checkout.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        assert b"record" in kinectviz("--help", folder=folder)
        kinectviz("record", "demo", "-o", "take.mcap", "--seconds", "1", folder=folder)
        assert "depth" in json.loads(kinectviz("info", "take.mcap", "--json", folder=folder))["streams"]
        kinectviz("export", "take.mcap", "-o", "joints.csv", "--angles", folder=folder)
        assert len((folder / "joints.csv").read_text(encoding="utf-8").splitlines()) > 2
        if "--draw" in sys.argv:
            kinectviz("render", "take.mcap", "-o", "picture.png", "--size", "320x180", folder=folder)
            with Image.open(folder / "picture.png") as picture:
                assert len(picture.getcolors(320 * 180)) > 1000


if __name__ == "__main__":
    main()
