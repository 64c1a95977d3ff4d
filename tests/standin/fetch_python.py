"""Unpacks conda-forge's Windows Python. usage: fetch_python.py VERSION FOLDER CACHE"""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(version, folder, cache):
    windows = rattler.Platform("win-64")
    packages = await rattler.solve(
        ["conda-forge"], [f"python {version}.*"], rattler.Gateway(cache), platforms=[windows, "noarch"]
    )
    await rattler.install(packages, folder, cache_dir=cache, platform=windows, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
