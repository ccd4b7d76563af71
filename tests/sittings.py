"""Scenes for the panel's tests."""

from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parent.parent / "examples"


def sitting(bpy, picture=EXAMPLES / "kick.jpg"):
    """The active armature, or a new mannequin, posed from the example. Returns the reference."""
    if not bpy.context.object:
        bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.load_reference(filepath=str(picture))
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    assert bpy.ops.pose_lift.solve() == {"FINISHED"}
    return bpy.context.scene.pose_lift.references[-1]


def drag(bpy, reference, name, offset):
    from pose_lift.pose_lift_addon.reference import changes, markers

    with changes.begin(bpy.context, reference) as change:
        markers.move(reference, name, np.add(reference.markers[name].co, offset))
        change.follow()


def bones_of(rig):
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

    return {role: rig.pose.bones[name] for role, name in rig_handle(rig).bone_map.bones.items()}


def heads(bpy, rig):
    """Where the bones are in the scene, by their canonical names."""
    bpy.context.view_layer.update()
    return {role: np.array(rig.matrix_world @ bone.head) for role, bone in bones_of(rig).items()}


def gap(one, other):
    return max(np.linalg.norm(one[name] - other[name]) for name in one)


def heading(joints):
    x, y, _ = joints["left_thigh"] - joints["right_thigh"]
    return np.degrees(np.arctan2(y, x))
