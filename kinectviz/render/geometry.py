"""What PyGLM can do but its type hints do not say."""

from typing import Any

from pyglm import glm


def least_turn(start: glm.vec3, end: glm.vec3) -> glm.quat:
    """The shortest rotation from one unit vector to another."""
    from_vectors: Any = glm.quat
    turn: glm.quat = from_vectors(start, end)
    return turn
