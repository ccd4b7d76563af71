"""A rig takes the pose, or the user is told which part does not, and why."""

import numpy as np
import pytest
from poses import random_motion, stepping
from rigs import build, joints, keys_of, take_of, world_heads, worst_limb
from sittings import EXAMPLES, sitting

from pose_lift.core.body.motion import Motion
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys.takes import KeyOptions

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import hard_poses
from pose_lift.pose_lift_addon.armature.keying import key_takes
from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.armature.verifying import verify_pose
from pose_lift.pose_lift_addon.export.scene import write_scene

POSES = Motion.concatenate([hard_poses(), random_motion(2, spread=0.5)])


def keyed(obj, motion=POSES, **options):
    findings = []
    key_takes(obj, [take_of(motion, fps=None)], KeyOptions(**options), findings)
    return [finding.text for finding in findings]


def worst_played(bpy, obj, motion=POSES):
    worst = 0
    for row in range(len(motion)):
        bpy.context.scene.frame_set(row + 1)
        worst = max(worst, worst_limb(bpy, rig_handle(obj), motion[row]))
    return worst


def tie(obj, bone, kind, target, **settings):
    constraint = obj.pose.bones[bone].constraints.new(kind)
    if kind == "ARMATURE":
        holder = constraint.targets.new()
        holder.target, holder.subtarget = obj, target
    else:
        constraint.target, constraint.subtarget = obj, target
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def limit(obj):
    constraint = obj.pose.bones["forearm.L"].constraints.new("LIMIT_ROTATION")
    constraint.use_limit_x, constraint.owner_space, constraint.max_x = True, "LOCAL", 0.3


def driver(obj):
    for curve, value in zip(obj.pose.bones["forearm.L"].driver_add("rotation_quaternion"), "1000", strict=True):
        curve.driver.expression = value


def lock(obj):
    obj.pose.bones["forearm.L"].lock_rotation = (True, True, True)


def tracking(obj):
    tie(obj, "forearm.L", "DAMPED_TRACK", "root")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (limit, "a Limit Rotation constraint on forearm.L"),
        (driver, "a driver sets the rotation of forearm.L"),
        (lock, "the rotation of forearm.L is locked"),
        (tracking, "the constraint Damped Track on forearm.L"),
    ],
)
def test_a_limb_that_is_held_back_is_named_with_its_cause(bpy, spoil, cause):
    spoil(obj := add_mannequin())
    with pytest.raises(InputError, match=rf"the left forearm.* \d+° off the pose at frame \d, because {cause}"):
        keyed(obj)
    assert not bpy.data.actions and len(bpy.data.scenes) == 1 and len(bpy.data.objects) == 2
    assert all(bone.matrix_basis.is_identity for bone in obj.pose.bones)

    rig_handle(obj).apply(POSES[2])
    (finding,) = verify_pose(rig_handle(obj), POSES[2])
    assert cause in finding.text and "right" not in finding.text
    (note,) = keyed(obj, allow_misses=True)
    assert cause in note and obj.animation_data.action


def test_the_panel_names_a_part_that_is_off(addon):
    limit(obj := add_mannequin())
    assert "because a Limit Rotation constraint on forearm.L" in sitting(addon).problem
    with pytest.raises(RuntimeError, match=r"left forearm.*Limit Rotation.*Allow Misses"):
        addon.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv"))
    addon.context.scene.pose_lift_animation.allow_misses = addon.context.scene.pose_lift_animation.loop = True
    assert addon.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv")) == {"FINISHED"}
    assert obj.animation_data.action.use_cyclic


def test_a_limit_is_found_on_the_one_frame_that_meets_it(bpy):
    limit(obj := add_mannequin())
    motion = random_motion(400)
    motion.wxyz[:, 9:11] = (1, 0, 0, 0)
    assert keyed(obj, motion) == []
    motion.wxyz[237, 9] = (np.cos(0.3), 0, 0, -np.sin(0.3))
    with pytest.raises(InputError, match="at frame 238, because a Limit Rotation"):
        keyed(obj, motion)


@pytest.mark.parametrize("destination", ["action", "nla", "overwrite"])
def test_keys_play_under_a_soloed_track(bpy, destination):
    keyed(obj := add_mannequin(), stepping(9), destination="nla")
    obj.animation_data.nla_tracks[0].is_solo = True
    (note,) = keyed(obj, destination=destination)
    assert "no longer soloed" in note and worst_played(bpy, obj) < 0.05


def test_a_strip_beneath_does_not_show_through(bpy):
    obj = add_mannequin()
    for frame, shift in ((1, 0), (5, 0.2)):
        obj.pose.bones["shin.L"].location.x = shift
        obj.pose.bones["shin.L"].keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    assert keyed(obj, destination="nla") == [] and worst_played(bpy, obj) < 0.05


def test_keys_that_are_only_blended_in_make_no_file(bpy, tmp_path):
    keyed(obj := add_mannequin(), stepping(9), destination="nla")
    keyed(obj, stepping(2))
    obj.animation_data.action_influence = 0.5
    with pytest.raises(InputError, match="only blended in"):
        options = KeyOptions(destination="overwrite")
        write_scene([take_of(POSES, None)], tmp_path / "out.blend", options=options, use_open_file=True)
    assert not (tmp_path / "out.blend").exists()


@pytest.mark.parametrize("scale", [0.5, 1.6])
def test_a_body_that_is_scaled_in_pose_mode_stands_on_the_floor(bpy, scale):
    obj, motion = add_mannequin(), stepping(3)
    rig_handle(obj)
    obj.pose.bones["hips"].scale, obj.pose.bones["head"].scale = [scale] * 3, (2, 2, 2)
    assert keyed(obj, motion) == []
    bpy.context.scene.frame_set(1)
    assert np.allclose(world_heads(bpy, obj, ["foot.L"]), scale * motion.joints(("left_ankle",))[0], atol=1e-3)
    assert obj.pose.bones["head"].scale.x == 2


def ik_rig(bpy, carry):
    """Hidden chains that reach for handles and poles, which constraints carry; the skin copies the chains."""
    body = joints(fingers=False, arm_drop=0.6)
    table, limbs = dict(body), []
    for side in ("left", "right"):
        for parts, ahead in ((("upper_arm", "forearm", "hand"), 0.5), (("thigh", "shin", "foot"), -0.5)):
            upper, lower, end = (f"{side}_{part}" for part in parts)
            limbs.append((upper, lower, end))
            table[lower] = (upper, np.add(body[lower][1], (0, 0.05 * ahead, 0)))
            table |= {f"x {upper}": body[upper], f"x {lower}": (f"x {upper}", table[lower][1])}
            table |= {f"x {end}": (f"x {lower}", body[end][1]), f"handle {end}": (None, body[end][1])}
            table[f"pole {lower}"] = (None, np.add(body[lower][1], (0, ahead, 0)))
    obj = add_armature(build(table), "Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    bones = obj.data.edit_bones
    for bone in bones:
        bone.use_deform = bone.name in body
    for upper, lower, end in limbs:
        bones[f"handle {end}"].tail, bones[f"handle {end}"].roll = bones[end].tail, bones[end].roll
        for name in (upper, lower):
            for each in (name, f"x {name}"):
                bones[each].align_roll(bones[upper].vector.cross(bones[f"pole {lower}"].head - bones[upper].head))
    bpy.ops.object.mode_set(mode="OBJECT")
    for upper, lower, end in limbs:
        pole = {"pole_target": obj, "pole_subtarget": f"pole {lower}", "pole_angle": np.pi}
        tie(obj, f"x {lower}", "IK", f"handle {end}", chain_count=2, **pole)
        for name, source in ((upper, f"x {upper}"), (lower, f"x {lower}"), (end, f"handle {end}")):
            tie(obj, name, "COPY_ROTATION", source)
            (obj.pose if bpy.app.version >= (5, 0) else obj.data).bones[f"x {name}"].hide = True
        tie(obj, f"handle {end}", carry, "chest" if "hand" in end else "root")
        tie(obj, f"pole {lower}", carry, f"handle {end}")
    bpy.context.view_layer.update()
    return obj


@pytest.mark.parametrize("carry", ["CHILD_OF", "ARMATURE"])
def test_controls_that_constraints_carry_are_keyed_and_nothing_else(bpy, carry):
    obj = ik_rig(bpy, carry)
    root = obj.pose.bones["root"]
    root.location, root.rotation_quaternion, root.scale = (1, 0, 2), (0.8, 0, 0.6, 0), (2, 2, 2)
    assert keyed(obj) == [] and worst_played(bpy, obj) < 1.5
    paths = {path for path, _ in keys_of(obj.animation_data.action)}
    assert 'pose.bones["pole left_shin"].location' in paths
    assert not [path for path in paths if '["x ' in path or '["left_thigh' in path or '["root' in path]


def test_a_control_on_a_prop_stays_the_users(bpy):
    obj, sword = ik_rig(bpy, "CHILD_OF"), bpy.data.objects.new("Sword", None)
    bpy.context.scene.collection.objects.link(sword)
    sword.location = (0.3, -0.3, 1.2)
    obj.pose.bones["handle left_hand"].constraints.new("COPY_TRANSFORMS").target = sword
    (note,) = keyed(obj, motion := stepping(6))
    assert "left hand" in note and "constrained to Sword" in note and "right" not in note
    assert not [path for path, _ in keys_of(obj.animation_data.action) if "handle left_hand" in path]
    bpy.context.scene.frame_set(4)
    assert np.allclose(world_heads(bpy, obj, ["left_hand"]), sword.location, atol=1e-3) and not sword.animation_data
    shoulder, elbow = world_heads(bpy, obj, ["right_upper_arm", "right_forearm"])
    meant = np.diff(motion.joints(("right_shoulder", "right_elbow"))[3], axis=0)[0]
    assert np.allclose((elbow - shoulder) / np.linalg.norm(elbow - shoulder), meant / np.linalg.norm(meant), atol=0.02)


def test_a_rig_that_follows_another_is_not_keyed(bpy):
    obj, other = add_mannequin(), add_mannequin(name="Controls")
    for bone in obj.pose.bones:
        tie(obj, bone.name, "COPY_TRANSFORMS", bone.name).target = other
    with pytest.raises(InputError, match="limbs are constrained to Controls"):
        keyed(obj)


def test_a_spine_that_only_partly_follows_its_control_is_corrected(bpy):
    """The shoulders are then not where they were meant to be, and IK arms would bend to make up for it."""
    obj = ik_rig(bpy, "CHILD_OF")
    tie(obj, "back_0", "COPY_ROTATION", "spine", influence=0.8)
    obj.pose.bones["back_0"].lock_rotation = (True, True, True)
    for name in ("back_0", "chest", "left_clavicle", "right_clavicle"):
        obj.pose.bones[name].lock_location = (True, True, True)
    handle = rig_handle(obj)
    handle.apply(POSES[7])
    assert worst_limb(bpy, handle, POSES[7]) > 3
    assert verify_pose(handle, POSES[7]) == [] and worst_limb(bpy, handle, POSES[7]) < 1.1
    motion = Motion.concatenate([POSES, random_motion(30, spread=0.3)])
    assert keyed(obj, motion) == [] and worst_played(bpy, obj, motion) < 1.5


def test_a_spline_ik_spine_is_posed_through_its_hooks(bpy):
    table = joints(fingers=False, spine=4)
    places = {"low": table["spine"][1], "middle": table["back_1"][1], "high": table["neck"][1]}
    table |= {name: ("hips", place) for name, place in places.items()}
    obj, curve = add_armature(build(table), "Rig"), bpy.data.objects.new("Curve", bpy.data.curves.new("Curve", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    curve.data.dimensions, spline = "3D", curve.data.splines.new("POLY")
    spline.points.add(2)
    for number, (name, place) in enumerate(places.items()):
        obj.data.bones[name].use_deform, spline.points[number].co = False, (*place, 1)
        hook = curve.modifiers.new(name, "HOOK")
        hook.object, hook.subtarget = obj, name
        hook.vertex_indices_set([number])
    spine = obj.pose.bones["chest"].constraints.new("SPLINE_IK")
    spine.target, spine.chain_count = curve, 4
    bpy.context.view_layer.update()
    motion = POSES[:3]
    keyed(obj, motion)
    assert worst_played(bpy, obj, motion) < 1.1 and len(bpy.data.objects) == 2
    assert 'pose.bones["high"].location' in {path for path, _ in keys_of(obj.animation_data.action)}
