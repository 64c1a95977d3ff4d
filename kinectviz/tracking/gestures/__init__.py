"""Recognizes what a player's hands do. The limits were set on real people; see benchmarks/real_gestures.py."""
