"""`Sound` is the analysis of an audio input that effects react to."""

from dataclasses import dataclass

from kinectviz.render.gl.program import Inputs

BAND_COUNT = 8


@dataclass(frozen=True)
class Sound:
    """The loudness, spectrum and beat of the audio at one moment. Every value is from 0 to 1."""

    level: float = 0.0
    bands: tuple[float, ...] = (0.0,) * BAND_COUNT
    """The loudness of each frequency band, from bass to treble."""
    beat: float = 0.0
    """A pulse that is 1 at an onset, and then dies away."""

    @property
    def inputs(self) -> Inputs:
        """The sound uniforms that effects read."""
        return {"sound_level": self.level, "sound_bands": list(self.bands), "sound_beat": self.beat}
