"""How closed the cloud is from aside, against a NumPy rasterization of the depth image's triangles.

Give it takes or folders; without any, it measures the demo. tests/render/reference_surface.py defines each figure.
"""

import sys
from pathlib import Path

import kinectviz

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.render.reference_surface import flaws, from_aside

SIZE = (1280, 720)
DEGREES = (30, 60)


def main() -> None:
    print("% of pixels, the worse of left and right: pinholes; the same with outlines; spill")
    for name in sys.argv[1:] or ["demo"]:
        with kinectviz.open(name) as source:
            frames = source[0]
        for path in ("compute", "raster"):
            for degrees in DEGREES:
                sides = [flaws(frames, SIZE, gpu_path=path, **from_aside(frames, d)) for d in (degrees, -degrees)]
                figures = "; ".join(f"{100 * max(each):.2f}" for each in zip(*sides, strict=True))
                print(f"{Path(name).name}, {path}, {degrees} degrees: {figures}", flush=True)


if __name__ == "__main__":
    main()
