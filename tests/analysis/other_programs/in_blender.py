"""Imports a file with the settings that docs/export.md gives, and notes where each bone is in every frame."""

import json
import sys
from pathlib import Path

import bpy

path = sys.argv[1]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
if path.endswith(".bvh"):
    options = {"axis_forward": "-Z", "axis_up": "Y", "update_scene_fps": True, "update_scene_duration": True}
    bpy.ops.import_anim.bvh(filepath=path, global_scale=0.01, rotate_mode="QUATERNION", **options)
else:
    scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=path)
assert round(scene.render.fps / scene.render.fps_base) == 30
(armature,) = (each for each in scene.objects if each.type == "ARMATURE")
first, last = map(round, armature.animation_data.action.frame_range)
places = {bone.name: [] for bone in armature.pose.bones}
for frame in range(first, last + 1):
    scene.frame_set(frame)
    for bone in armature.pose.bones:
        places[bone.name].append(list(armature.matrix_world @ bone.head))
Path("answer.json").write_text(json.dumps(places))
