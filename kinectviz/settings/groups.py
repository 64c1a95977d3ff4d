"""Lists the groups of settings that a settings file can hold."""

from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.osc import OscOptions
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.viewer import ViewerOptions

GROUPS = (RenderSettings, SourceOptions, TrackingOptions, ViewerOptions, OscOptions, CueOptions, ShowOptions)
GROUP_OF = {name: group for group in GROUPS for name in group.declarations()}
