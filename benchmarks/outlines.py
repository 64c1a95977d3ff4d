"""How rough the outline of `--mesh` is, in pixels. tests/render/outlines.py defines the figure."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.render.outlines import roughness

for path in ("compute", "raster"):
    for degrees in (0, 30, 60):
        print(f"{path}, {degrees} degrees: {roughness(degrees, mesh=True, gpu_path=path):.2f}", flush=True)
