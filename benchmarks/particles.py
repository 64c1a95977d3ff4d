"""Sixteen million live particles of each effect that is drawn as light, at 1920x1080. It needs a large GPU.

A frame is a new set, two steps of the particles, and the default look with their trails and bloom.
"""

import numpy as np
from frame import demo_sets, endless, ours, samples

from kinectviz import Renderer

POOLS = {"sparks": 32.2, "smoke": 25.2, "ribbons": 20.2, "swarm": 25.2, "dissolve": 44}
"""Millions of places, since not all of a pool is alive at once."""
PARAMETERS = {"dissolve": {"lifetime": 0.5, "reach": 1.5}}
"""With its usual ones, a pool with enough of it alive would be over a buffer's 2 GB."""


def main() -> None:
    sets = demo_sets()
    for name, pool in POOLS.items():
        settings = {"effect": name, "particles": round(pool * 1e6), "param": PARAMETERS.get(name, {})}
        with Renderer(size=(1920, 1080), **settings) as renderer:
            seconds = np.median(samples(ours(renderer), endless(sets), 2, warm_up=130), axis=0)[0]
            state = np.frombuffer(renderer._compositor.layers.chosen[0].runner.pool.buffers[0].read(), np.float32)
            print(f"{name}: {np.count_nonzero(state[7::12]) / 1e6:.1f} million alive, {seconds * 1000:.1f} ms")


if __name__ == "__main__":
    main()
