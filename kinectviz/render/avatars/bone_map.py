"""Finds which nodes of a character's file are the bones of a human: by the user's table, a VRM's table, or their
names.
"""

import re
from collections.abc import Mapping

from kinectviz.formats.gltf.reader import NO_NODE, Figure
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.bones import ARM, FINGERS, HUMAN_BONES, LEG, SIDES

NEEDED = tuple(side + part for side in SIDES for part in (*ARM[1:], *LEG[:3]))

# One word may mean either of two bones, as "leg" and "shoulder" do. The earlier row gets the first choice.
_LIMB_NAMES = {
    "LowerArm": "forearm lowerarm armlower loarm elbow",
    "UpperArm": "upperarm uparm armupper arm shldr shoulder",
    "Shoulder": "clavicle collar shoulder",
    "Hand": "wrist hand",
    "LowerLeg": "lowerleg leglower loleg calf shin knee leg",
    "UpperLeg": "upperleg upleg legupper thigh leg hip",
    "Foot": "ankle foot",
    "Toes": "toe toes ball foot",
}
_FINGER_WORDS = ({"thumb"}, {"index"}, {"middle", "mid"}, {"ring"}, {"little", "pinky", "pinkie"})
_PALM_WORDS = {"metacarpal", "carpal", "meta", "palm"}
_NUMBERED_FINGER = re.compile(r"Finger(\d)")
"""Matches the names of 3ds Max's Biped, whose first digit counts the fingers from the thumb at 0."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FILLERS = frozenset(_WORD.findall("mixamorig bip def org cc base j c b bn bone joint jnt skeleton armature bend"))
_SIDE_WORDS = {"l": "left", "left": "left", "r": "right", "right": "right"}
_LONGEST_NAME = 200

_Named = dict[tuple[str, str], list[int]]
"""A character's nodes, keyed by their side and by the rest of their name."""


def find_bones(figure: Figure, table: Mapping[str, str]) -> dict[str, int]:
    """Returns a dict from humanoid bone name to node index in a character's glTF file.

    It raises KinectVizError if a main arm or leg bone is not found. The spine's bones are inferred from the nodes
    that join the limbs. `table` is the user's own map from bone names to node names.
    """
    given = {bone: node for bone, node in _listed_bones(figure).items() if bone in HUMAN_BONES}
    given |= {bone: _node_named(figure, name) for bone, name in table.items()}
    named = _by_meaning(figure)
    bones = {bone: node for side in SIDES for bone, node in _limbs(figure, named, side).items()} | given
    if missing := [bone for bone in NEEDED if bone not in bones]:
        joints = [figure.names[node] for node in sorted(set(figure.joint_nodes))]
        raise KinectVizError(
            f"Cannot tell which bones of {figure.path} are {', '.join(missing)}. Name them in a settings file, "
            f'under [bones], as in {missing[0]} = "NAME". Its bones are: {", ".join(joints[:80]):.2000}.'
        )
    guessed = _trunk(figure, named, bones) | bones
    for side in SIDES:
        guessed = _fingers(figure, side, bones) | guessed
    return {bone: node for bone, node in guessed.items() if bone in bones or node not in bones.values()}


def _listed_bones(figure: Figure) -> dict[str, int]:
    """Returns a VRM file's table from bone name to node index, with the names of VRM 1."""
    listed = dict(figure.human_bones)
    for side in SIDES:
        # VRM 0 names a thumb's bones as it names a finger's.
        if f"{side}ThumbIntermediate" in listed and f"{side}ThumbProximal" in listed:
            listed[f"{side}ThumbMetacarpal"] = listed[f"{side}ThumbProximal"]
            listed[f"{side}ThumbProximal"] = listed[f"{side}ThumbIntermediate"]
    return listed


def _node_named(figure: Figure, name: str) -> int:
    if name not in figure.names:
        raise KinectVizError(f"bones names '{name}', which {figure.path} lacks. {suggestion(name, figure.names)}")
    return figure.names.index(name)


def _by_meaning(figure: Figure) -> _Named:
    """Returns a character's node indices grouped by (side, simplified name), such as ("left", "forearm").

    In each group, nodes that deform the mesh come first, because an armature's control nodes often have the same
    names.
    """
    named: _Named = {}
    skinned = set(figure.joint_nodes)
    for node in sorted(range(len(figure.names)), key=lambda node: node not in skinned):
        words = _words_of(figure.names[node])
        side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), "")
        meaning = "".join(word for word in words if word not in _FILLERS and word not in _SIDE_WORDS)
        named.setdefault((side, meaning), []).append(node)
    return named


def _words_of(name: str) -> list[str]:
    """Returns the lowercase words of a node's name, without its namespace or any digits."""
    return [word.lower() for word in _WORD.findall(re.split("[:|]", name[-_LONGEST_NAME:])[-1])]


def _fingers(figure: Figure, side: str, bones: Mapping[str, int]) -> dict[str, int]:
    """Returns a dict from bone name to node index for one hand's fingers, guessed from the names of its nodes.

    A finger that has a bone in `bones` already is left out.
    """
    in_hand = {bones[f"{side}Hand"]}
    for node, parent in enumerate(figure.parents):
        if parent in in_hand:
            in_hand.add(node)
    skinned = set(figure.joint_nodes)
    nodes = sorted(in_hand - {bones[f"{side}Hand"]})
    found: dict[str, int] = {}
    for number, parts in enumerate(FINGERS):
        if not any(side + part in bones for part in parts):
            own = [node for node in nodes if _finger_number(figure.names[node]) == number]
            # Control nodes often have the same names, so the chain starts at a node that deforms the mesh.
            start = next((node for node in own if node in skinned), len(figure.names))
            chain = _chain(figure, [node for node in own if node >= start])
            found |= zip((side + part for part in parts), chain, strict=False)
    return found


def _finger_number(name: str) -> int | None:
    """Returns the finger that a node's name belongs to, counted from the thumb at 0, or None if it names none."""
    words = set(_words_of(name))
    for number, own_words in enumerate(_FINGER_WORDS):
        if words & own_words:
            return None if number and words & _PALM_WORDS else number
    return int(numbered[1]) if (numbered := _NUMBERED_FINGER.search(name)) else None


def _limbs(figure: Figure, named: _Named, side: str) -> dict[str, int]:
    """Returns a dict from bone name to node index for one side's arm and leg, guessed from the nodes' names."""
    found: dict[str, int] = {}
    for part, meanings in _LIMB_NAMES.items():
        nodes = (node for meaning in meanings.split() for node in named.get((side, meaning), [])[:1])
        if (node := next((node for node in nodes if node not in found.values()), None)) is not None:
            found[part] = node
    # Some rigs only number the bones of a limb.
    arm, leg = (_chain(figure, named.get((side, limb), [])) for limb in ("arm", "leg"))
    if len(arm) >= 3 and "LowerArm" not in found:
        found |= zip(ARM[::-1], arm[::-1], strict=False)
    if len(leg) >= 3 and "Foot" not in found:
        found |= zip(LEG, leg, strict=False)
    return {side + part: node for part, node in found.items()}


def _trunk(figure: Figure, named: _Named, bones: Mapping[str, int]) -> dict[str, int]:
    """Returns a dict from bone name to node index for the spine, neck and head. `bones` has those of the limbs."""
    hips, chest = (
        _shared_ancestors(figure, bones[f"left{part}"], bones[f"right{part}"]) for part in ("UpperLeg", "UpperArm")
    )
    spine = sorted(chest - hips)
    trunk = dict(zip(("spine", "chest"), spine, strict=False))
    if spine[2:]:
        trunk["upperChest"] = spine[-1]
    neck = _chain(figure, named.get(("", "neck"), []))
    head = named.get(("", "head"), neck[1:][-1:])
    return trunk | {bone: nodes[0] for bone, nodes in (("neck", neck), ("head", head)) if nodes}


def _chain(figure: Figure, nodes: list[int]) -> list[int]:
    """Returns the first of these nodes, then its child among them, then that one's child, and so on."""
    chain: list[int] = []
    for node in sorted(nodes):
        if not chain or figure.parents[node] == chain[-1]:
            chain.append(node)
    return chain


def _shared_ancestors(figure: Figure, one: int, other: int) -> set[int]:
    """Returns the nodes that are ancestors of both nodes."""
    lines: list[set[int]] = [set(), set()]
    for line, node in zip(lines, (one, other), strict=True):
        while (node := figure.parents[node]) != NO_NODE:
            line.add(node)
    return lines[0] & lines[1]
