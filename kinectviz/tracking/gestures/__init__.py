"""Recognizes what players do. The limits were set on real people; see benchmarks/real_gestures.py."""
