"""Reads a glTF file's materials, and decodes their texture images."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from kinectviz.formats.gltf.document import Budget, Document, Json
from kinectviz.formats.json_values import numbers, whole
from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import check_image_size

MAX_IMAGE_PIXELS = 2**28
"""The limit on the pixels of all images together, which is sixteen images of 4096 x 4096."""

_NEAREST = 9728
"""glTF's code for the texture filter NEAREST."""
_CLAMP = 33071
"""glTF's code for the wrapping mode CLAMP_TO_EDGE."""
_MIRROR = 33648
"""glTF's code for the wrapping mode MIRRORED_REPEAT."""
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP")


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, with the settings that say how it is laid on a surface."""

    image: U8Array
    """The (H, W, 4) RGBA pixels. Textures that use the same image share this array."""
    mapping: F64Array
    """The (2, 5) matrix that gives the position in the image from a vertex's two sets of coordinates and a 1."""
    wraps: tuple[int, int]
    """How the image wraps across and down: 0 repeats, 1 holds the edge, and 2 mirrors."""
    is_blocky: bool


@dataclass(frozen=True, eq=False)
class Material:
    """How a surface looks, in glTF's metallic-roughness model. Colors are linear."""

    color: tuple[float, ...] = (0.8, 0.8, 0.8, 1.0)
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)
    metallic: float = 0.0
    roughness: float = 1.0
    textures: dict[str, Texture] = field(default_factory=dict)
    """The textures by what they vary: "color", "emission", "normal", and "finish" for metalness and roughness."""
    cutoff: float = 0.0
    """The alpha below which the surface has a hole."""
    is_blended: bool = False
    is_lit: bool = True
    is_two_sided: bool = False


class Materials:
    """Reads the materials of one document, and decodes each of its images only once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._pixels = Budget(document.path, MAX_IMAGE_PIXELS, "pixels of textures")
        self._images: dict[int, U8Array] = {}

    def read(self, number: Any) -> Material:
        """Returns the material with this number, or the default material for None."""
        if number is None:
            return Material()
        entry = self._document.entry("materials", number)
        extensions, surface = entry.get("extensions", {}), entry.get("pbrMetallicRoughness", {})
        if older := extensions.get("KHR_materials_pbrSpecularGlossiness"):
            surface = {
                "baseColorFactor": older.get("diffuseFactor", (1, 1, 1, 1)),
                "baseColorTexture": older.get("diffuseTexture"),
                "metallicFactor": 0,
            }
        uses = {
            "color": surface.get("baseColorTexture"),
            "emission": entry.get("emissiveTexture"),
            "normal": entry.get("normalTexture"),
            "finish": surface.get("metallicRoughnessTexture"),
        }
        finish = surface.get("metallicFactor", 1), surface.get("roughnessFactor", 1), entry.get("alphaCutoff", 0.5)
        metallic, roughness, cutoff = numbers(finish, 3).clip(0, 1).tolist()
        return Material(
            color=tuple(numbers(surface.get("baseColorFactor", (1, 1, 1, 1)), 4).clip(0, 1).tolist()),
            emission=tuple(numbers(entry.get("emissiveFactor", (0, 0, 0)), 3).clip(0, 1).tolist()),
            metallic=metallic,
            roughness=roughness,
            textures={name: texture for name, use in uses.items() if use and (texture := self._texture(use))},
            cutoff=cutoff if entry.get("alphaMode") == "MASK" else 0.0,
            is_blended=entry.get("alphaMode") == "BLEND",
            is_lit="KHR_materials_unlit" not in extensions,
            is_two_sided=bool(entry.get("doubleSided")),
        )

    def _texture(self, use: Json) -> Texture | None:
        texture = self._document.entry("textures", use["index"])
        source = texture.get("source", texture.get("extensions", {}).get("EXT_texture_webp", {}).get("source"))
        if source is None:
            return None
        sampler = self._document.entry("samplers", texture["sampler"]) if "sampler" in texture else {}
        across, down = ({_CLAMP: 1, _MIRROR: 2}.get(sampler.get(name, 0), 0) for name in ("wrapS", "wrapT"))
        return Texture(self._image(source), _mapping(use), (across, down), sampler.get("magFilter") == _NEAREST)

    def _image(self, number: Any) -> U8Array:
        """Returns the image with this number as (H, W, 4) RGBA bytes."""
        document = self._document
        entry = document.entry("images", number)
        name = f"Image {number} of {document.path}"
        if number not in self._images:
            data = document.named(entry["uri"]) if "uri" in entry else document.view(entry["bufferView"])
            try:
                with Image.open(io.BytesIO(data), formats=IMAGE_FORMATS) as image:
                    check_image_size(*image.size, name)
                    self._pixels.spend(image.width * image.height)
                    is_deep_gray = image.mode.startswith("I")  # which Pillow would clip, and not scale
                    plain = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if is_deep_gray else image
                    self._images[number] = np.asarray(plain.convert("RGBA"))
            except (OSError, SyntaxError, Image.DecompressionBombError) as error:
                raise KinectVizError(
                    f"{name} is damaged, too large, or not a PNG, JPEG or WebP. Export the character again."
                ) from error
        return self._images[number]


def _mapping(use: Json) -> F64Array:
    """Returns the (2, 5) matrix that takes a vertex's (u0, v0, u1, v1, 1) to a position in a texture image. `use`
    is a material's reference to the texture, which picks a set of coordinates and may scale, rotate and shift them.
    """
    transform = use.get("extensions", {}).get("KHR_texture_transform", {})
    first = 2 * min(whole(transform.get("texCoord", use.get("texCoord", 0))), 1)
    (angle,) = numbers([transform.get("rotation", 0)], 1)
    mapping = np.zeros((2, 5))
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    mapping[:, first : first + 2] = turn * numbers(transform.get("scale", (1, 1)), 2)
    mapping[:, 4] = numbers(transform.get("offset", (0, 0)), 2)
    return mapping
