"""Sends the finished picture to other programs: Spout, Syphon, NDI, video streams, and plug-ins' outputs."""
