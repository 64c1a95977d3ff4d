"""Says which kind of content layer a value of the `effect` setting names."""

from kinectviz.render.content.content_layer import ContentLayer
from kinectviz.render.content.image_layer import ImageLayer
from kinectviz.render.content.people_layers import CutoutLayer, SilhouetteLayer
from kinectviz.settings.layers import is_image, is_video


def content_class(source: str) -> type[ContentLayer] | None:
    """Returns the class of content layer that a value of the `effect` setting names, or None if it names GLSL."""
    # Video and text are imported late, so that FFmpeg and Pillow are loaded only where they are used.
    if is_video(source):
        from kinectviz.render.content.video_layer import VideoLayer

        return VideoLayer
    if source.lower() == "text":
        from kinectviz.render.content.text_layer import TextLayer

        return TextLayer
    if is_image(source):
        return ImageLayer
    return {"silhouette": SilhouetteLayer, "cutout": CutoutLayer}.get(source.lower())
