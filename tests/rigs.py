"""Rigs that the tests build for themselves, as plain data and in Blender."""

from dataclasses import replace

import numpy as np
from poses import photograph

from pose_lift.core.body import rotations
from pose_lift.core.body.solution import Solution
from pose_lift.core.rigs.keys.takes import Take
from pose_lift.core.rigs.mapping.anatomy import LIMBS, angle
from pose_lift.core.rigs.rest_rig import RestRig, transforms


def joints(spine=3, neck=1, clavicles=True, hands=True, fingers=True, twist=False, arm_drop=0.0, legs=1.0):
    """Name: parent and head, for a character that faces −Y. The names are the roles."""
    hip = 0.08 + 0.84 * legs
    table = {"root": (None, (0, 0, 0)), "hips": ("root", (0, 0, hip + 0.04))}
    back = ["spine", *(f"back_{n}" for n in range(spine - 2)), "chest"][-spine:]
    necks = ["neck", "upper_neck"][:neck]
    heights = [*np.linspace(0.12, 0.52, spine, endpoint=False), *np.linspace(0.54, 0.64, neck, endpoint=False), 0.64]
    for name, height in zip([*back, *necks, "head"], heights, strict=True):
        table[name] = ([*table][-1], (0, 0, hip + height))
    for side, x in (("left", 1), ("right", -1)):
        shoulder, out = np.array([0.18 * x, 0, hip + 0.48]), np.array([x * np.cos(arm_drop), 0, -np.sin(arm_drop)])
        arm = [("clavicle", np.array([0.03 * x, 0, hip + 0.47]))] * clavicles + [("upper_arm", shoulder)]
        arm += [("arm_twist", shoulder + 0.14 * out)] * twist + [("forearm", shoulder + 0.29 * out)]
        arm += [("forearm_twist", shoulder + 0.42 * out)] * twist + [("hand", shoulder + 0.55 * out)] * hands
        leg = [("thigh", (0.1 * x, 0, hip)), ("shin", (0.1 * x, -0.02, hip - 0.42 * legs))]
        leg += [("foot", (0.1 * x, 0, 0.08)), ("toe", (0.1 * x, -0.13, 0.02))]
        for parent, chain in (("chest", arm), ("hips", leg)):
            for name, head in chain:
                table[f"{side}_{name}"], parent = (parent, head), f"{side}_{name}"
        for number, (reach, y) in enumerate([(0.03, -0.04), (0.09, -0.03), (0.09, -0.01), (0.09, 0.01), (0.09, 0.03)]):
            for parent, name, step in (("hand", f"finger_{number}", 0), (f"finger_{number}", f"tip_{number}", 0.035)):
                if hands and fingers:
                    table[f"{side}_{name}"] = (f"{side}_{parent}", shoulder + (0.55 + reach + step) * out + (0, y, 0))
    return table


def reparented(table, **parents):
    return table | {name: (parent, table[name][1]) for name, parent in parents.items()}


def without(table, *names):
    return {
        name: (None if parent in names else parent, head) for name, (parent, head) in table.items() if name not in names
    }


def build(table, seed=None):
    """With a seed, tails and rolls are random; otherwise each bone points at its first child, or onwards."""
    order = [name for name in table if table[name][0] is None]
    for name in order:
        order += [child for child in table if table[child][0] == name]
    parents = np.array([order.index(table[name][0]) if table[name][0] else -1 for name in order])
    heads = np.array([table[name][1] for name in order], float)
    along = np.array(
        [heads[[*parents].index(b)] - heads[b] if b in parents else heads[b] - heads[p] for b, p in enumerate(parents)]
    )
    along[rotations.norm(along) < 1e-6] = (0, 0.1, 0)
    across = np.where(np.abs(rotations.normalised(along)[:, :1]) > 0.6, (0, 1, 0), (1, 0, 0))
    if seed is not None:
        along, across = np.random.default_rng(seed).normal(0, 0.1, (2, len(order), 3))
    axes = rotations.frame(along, across)[..., [1, 0, 2]] * (1, 1, -1)
    return RestRig(tuple(order), parents, transforms(axes, heads), heads + along)


def moved(rig, rotation, scale=1.0):
    matrices = transforms(rotation @ rig.matrices[:, :3, :3], scale * rig.heads @ rotation.T)
    return replace(rig, matrices=matrices, tails=scale * rig.tails @ rotation.T)


def anonymous(rig, seed=0):
    """The rig with names that say nothing, and what each one was."""
    names = tuple(f"Node_{number}" for number in np.random.default_rng(seed).permutation(len(rig.names)))
    return replace(rig, names=names), dict(zip(names, rig.names, strict=True))


def take_of(motion, fps=30.0, frames=None, **extras):
    frames = np.arange(1, len(motion) + 1) if frames is None else np.array(frames)
    return Take(Solution(motion, photograph(motion)[1], **extras), frames, fps, (1920, 1080))


def world_heads(bpy, obj, names):
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ evaluated.pose.bones[name].head for name in names])


def worst_limb(bpy, handle, pose, *options):
    """In degrees, the most that an evaluated upper arm, forearm, thigh or shin is off the pose's."""
    names = [handle.rig.names[bone] for bone in handle.retargeter.anatomy.bones[LIMBS].ravel()]
    limbs = np.diff(world_heads(bpy, handle.obj, names).reshape(4, 3, 3), axis=1)
    return np.degrees(
        angle(limbs, np.diff(pose.bone_heads()[0, LIMBS], axis=1) @ handle.to_scene(None, *options)[:3, :3].T)
    ).max()


def keys_of(action):
    """(data path, index): frames and values (N, 2)."""
    return {(c.data_path, c.array_index): np.array([key.co for key in c.keyframe_points]) for c in curves_in(action)}


def curves_in(action):
    from pose_lift.pose_lift_addon.armature.curves import curves_of

    return curves_of(action).fcurves
