"""Sends bodies and events as OSC messages, in the dialects that other programs expect."""
