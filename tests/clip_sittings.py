"""Playing and correcting the active clip, for the panel's tests."""

import numpy as np
from sittings import heads

FRAMES, WRIST = 200, "right_wrist"


def active(bpy):
    return bpy.context.scene.pose_lift.references[bpy.context.scene.pose_lift.active_index]


def edits_of(reference):
    from pose_lift.pose_lift_addon.reference.clip import store

    return store.edits_of(reference)


def played(bpy, frames=range(1, FRAMES + 1), bone=None):
    scene, rig, poses = bpy.context.scene, active(bpy).rig, []
    before = scene.frame_current
    for frame in frames:
        scene.frame_set(frame)
        pose = heads(bpy, rig)
        poses.append([pose[bone]] if bone else [*pose.values()])
    scene.frame_set(before)
    return np.array(poses)


def apart(one, other):
    return np.linalg.norm(one - other, axis=-1).max(1)


def drag(bpy, frame, name=WRIST, offset=(0, -110)):
    """Returns where the bones were just before the release."""
    from pose_lift.pose_lift_addon.reference import changes, markers

    bpy.context.scene.frame_set(frame)
    reference = active(bpy)
    with changes.begin(bpy.context, reference) as change:
        markers.move(reference, name, np.add(reference.markers[name].co, offset))
        change.follow()
        return heads(bpy, reference.rig)


def add_rigify(bpy):
    from pose_lift.benchmarks.rig_sheet import add_rigify

    bpy.context.view_layer.objects.active = add_rigify("basic_human")


def add_ik_empty(bpy):
    bpy.ops.pose_lift.add_mannequin()
    rig, target = bpy.context.object, bpy.data.objects.new("Hand", None)
    bpy.context.scene.collection.objects.link(target)
    ik = rig.pose.bones["forearm.R"].constraints.new("IK")
    ik.target, ik.chain_count, rig.scale, rig.rotation_euler.z = target, 2, (2, 2, 2), 1
