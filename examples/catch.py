"""Catch the falling stars with your hands.

    kinectviz demo --script examples/catch.py

Edit this file while it runs, and save it.
"""

from pathlib import Path

import numpy as np

from kinectviz import Joint

STAR = Path(__file__).with_name("star.png")
LAYERS = ("star", "star2", "star3")
REACH = 0.07  # as a share of the picture
FALL = 0.3  # pictures a second

random = np.random.default_rng(1)
columns = random.uniform(0.3, 0.7, len(LAYERS))
dropped_at = {}


def set_up(show):
    show.settings.look = "light-on-black"
    show.settings.effect = ("aura", "sparks", STAR, STAR, STAR, "text")
    show.settings.mirror = True
    show.param.update({"text.words": "Score {score}", "text.y": 0.1})
    show.values.setdefault("score", 0)
    for number, layer in enumerate(LAYERS):
        show.param[f"{layer}.size"] = 0.12
        dropped_at[layer] = show.time - number


def on_frame(show, frames):
    if not dropped_at:
        set_up(show)
    joints = [player.positions[hand] for player in frames.players for hand in (Joint.HAND_LEFT, Joint.HAND_RIGHT)]
    hands = show.place_of(np.reshape(joints, (-1, 3)))
    for number, layer in enumerate(LAYERS):
        place = columns[number], FALL * (show.time - dropped_at[layer]) - 0.1
        is_caught = (np.linalg.norm(hands - place, axis=1) < REACH).any()
        show.values["score"] += int(is_caught)
        if is_caught or not -0.1 <= place[1] <= 1.1:
            columns[number], dropped_at[layer] = random.uniform(0.3, 0.7), show.time
        else:
            show.param.update({f"{layer}.x": place[0], f"{layer}.y": place[1]})
