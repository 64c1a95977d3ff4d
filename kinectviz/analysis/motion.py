"""Defines `Motion`, one person's joints over a whole take."""

from kinectviz.analysis.body_tracks import BodyTracks
from kinectviz.analysis.body_tracks import Motion as Motion

motion_of = BodyTracks.motion
