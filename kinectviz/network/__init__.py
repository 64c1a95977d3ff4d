"""Serves a source to other machines over Zenoh, and opens one that is served."""
