"""Sends what is playing to places other than the screen: bodies over OSC, and the picture as video."""
