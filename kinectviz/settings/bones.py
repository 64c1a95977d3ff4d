"""Defines the `bones` setting, which says which of a character's nodes is which human bone, by VRM's names."""

from collections.abc import Mapping
from typing import Any

from kinectviz.model.errors import suggestion
from kinectviz.settings.kinds import Text, ValueType

SIDES = ("left", "right")
TRUNK = ("hips", "spine", "chest", "upperChest", "neck", "head")
ARM = ("Shoulder", "UpperArm", "LowerArm", "Hand")
LEG = ("UpperLeg", "LowerLeg", "Foot", "Toes")
FINGERS = (
    ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal"),
    *(
        (f"{name}Proximal", f"{name}Intermediate", f"{name}Distal")
        for name in ("Index", "Middle", "Ring", "Little")
    ),
)
"""The three bones of each finger, from the thumb to the little finger."""
HUMAN_BONES = (*TRUNK, *(side + part for side in SIDES for parts in (ARM, LEG, *FINGERS) for part in parts))

_BY_LETTERS = {bone.lower(): bone for bone in HUMAN_BONES}


class BoneTable(ValueType):
    """The value type of the `bones` setting, a table that says which node of a character's file each bone is.

    Case and punctuation in a bone's name are ignored.
    """

    metavar = "BONE=NODE;..."

    def parse(self, value: Any) -> dict[str, str]:
        if isinstance(value, str):
            value = dict(each.partition("=")[::2] for each in value.split(";") if each)
        if not isinstance(value, Mapping):
            raise ValueError(f'must be a table such as {{ leftUpperArm = "arm.L" }}, not {value!r}.')
        table = {}
        for name, node in value.items():
            bone = _BY_LETTERS.get("".join(filter(str.isalpha, str(name))).lower())
            if bone is None:
                raise ValueError(f"cannot have '{name}'. {suggestion(str(name), HUMAN_BONES)}")
            table[bone] = Text(f"a node's name for {bone}").parse(node)
        return table
