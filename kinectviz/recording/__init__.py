"""Writes takes, and keeps their markers and metadata."""
