"""Fingers: reading each hand's 21 points from color, placing them in space, and measuring pinch and pointing."""
