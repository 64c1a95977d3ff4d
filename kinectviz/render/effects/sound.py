"""What effects hear."""

from dataclasses import dataclass

from kinectviz.render.gl.program import Inputs

BAND_COUNT = 8


@dataclass(frozen=True)
class Sound:
    """Everything is from 0 to 1."""

    level: float = 0.0
    bands: tuple[float, ...] = (0.0,) * BAND_COUNT
    """From bass to treble."""
    beat: float = 0.0
    """1 at an onset, then dying away."""

    @property
    def inputs(self) -> Inputs:
        """For shaders/lib/stage.glsl."""
        return {"sound_level": self.level, "sound_bands": list(self.bands), "sound_beat": self.beat}
