"""The color maps for depth, and the color of each player's slot."""

from functools import cache

import numpy as np

from kinectviz.model.arrays import U8Array

# Every fifth entry of Turbo (Anton Mikhailov, Apache-2.0) and Viridis (van der Walt, Smith and Firing, CC0).
# No map reaches black, which means no reading.
_STOPS = {
    "turbo": (
        "30123b 36215f 3b2f80 3f3e9c 424bb5 4559cb 4666dd 4773eb 4680f6 458cfd 4099ff 38a5fb 2fb2f4 27bee9 "
        "1fc9dd 1ad4d0 18ddc2 1ae4b6 22ebaa 2ff19b 3ff68a 52fa7a 65fd69 79fe59 8bff4b 9cfe40 a9fb39 b7f735 "
        "c3f134 d0ea34 dbe236 e5d938 eecf3a f5c53a faba39 fdae35 fea130 fe932a fc8423 f9751d f46617 ef5811 "
        "e84b0c e14109 d83706 ce2d04 c32503 b71d02 a91601 9b0f01 8b0902 7a0403 "
    ),
    "viridis": (
        "440154 46085c 471063 481769 481d6f 482475 472a7a 46307e 453781 433d84 414287 3f4889 3d4e8a 3a538b "
        "38598c 355e8d 33638d 31688e 2e6d8e 2c718e 2a768e 297b8e 27808e 25848e 23898e 218e8d 20928c 1f978b "
        "1e9c89 1fa188 21a585 24aa83 28ae80 2eb37c 35b779 3dbc74 46c06f 50c46a 5ac864 65cb5e 70cf57 7cd250 "
        "89d548 95d840 a2da37 b0dd2f bddf26 cae11f d8e219 e5e419 f1e51d fde725 "
    ),
    "gray": "181818 ffffff",
}

PERSON_COLORS = (
    (0.20, 0.85, 1.00),
    (1.00, 0.55, 0.15),
    (0.95, 0.35, 0.85),
    (0.55, 0.95, 0.30),
    (1.00, 0.90, 0.25),
    (0.60, 0.50, 1.00),
)


@cache
def colormap(name: str) -> U8Array:
    """Returns a color map as a (1, 256, 4) RGBA image, from near to far."""
    stops = np.frombuffer(bytes.fromhex(_STOPS[name]), np.uint8).reshape(-1, 3)
    places = np.linspace(0, 255, len(stops))
    channels = [np.interp(np.arange(256), places, channel) for channel in stops.T]
    return np.array(np.rint(np.dstack([*channels, np.full(256, 255)])), np.uint8)
