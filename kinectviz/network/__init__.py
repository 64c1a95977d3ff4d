"""Sends a source to other machines over Zenoh, and receives it there."""
