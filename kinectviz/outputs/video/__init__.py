"""The finished picture, for other programs."""
