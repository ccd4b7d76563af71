"""Fingers on real armatures: controls, keys, exports, and what the animator has posed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import damaged
from finger_rigs import finger_bases, handed, holding, worst_phalanx
from hypothesis import given
from rigs import build, keys_of, reparented, take_of, world_heads

from pose_lift.core.body.motion import Motion
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.fingers.shapes import SHAPES
from pose_lift.core.rigs.keys.takes import KeyOptions

CLOSING = np.linspace(SHAPES["flat"], SHAPES["fist"], 12)


@pytest.fixture
def handle(bpy):
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin

    return handle_of(add_mannequin())


def handle_of(obj):
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

    return rig_handle(obj)


def key(obj, motion, **options):
    from pose_lift.pose_lift_addon.armature.keying import key_takes

    findings = []
    action = key_takes(obj, [take_of(motion, 24.0)], KeyOptions(**options), findings)[0]
    return {path.split('"')[1] for path, _ in keys_of(action)}, " ".join(each.text for each in findings)


@pytest.mark.parametrize(
    ("name", "control"),
    [("rigify", "f_index.02.L"), ("auto-rig-pro", "c_index2.l"), ("cloudrig", "FK-Finger_Index2.L")],
)
def test_control_rigs_take_the_fingers_on_their_controls(bpy, request, name, control):
    from pose_lift.benchmarks.rig_sheet import add_rigify
    from pose_lift.pose_lift_addon.export.scene import open_character

    if name == "rigify":
        handle = handle_of(add_rigify())
    else:
        handle = open_character(request.getfixturevalue("data") / "cases" / "rigs" / f"{name}.blend")
    assert handle.rig.names[handle.fingers.controls["left_index"][1]] == control
    for motion in (holding("fist", "ok"), holding("v", "grip")):
        handle.apply(motion)
        assert worst_phalanx(handle, motion) < 0.5
    keyed, notes = key(handle.obj, motion := holding(CLOSING, CLOSING))
    bpy.context.scene.frame_set(12)
    assert control in keyed and not notes and worst_phalanx(handle, motion[11]) < 0.5
    if name == "rigify":
        handle.obj.animation_data.action = None
        handle.apply(holding("flat"))
        assert worst_phalanx(handle, holding("flat")) < 0.5
        handle.obj.pose.bones["f_ring.01_master.L"].scale.y = 0.6
        handle.obj.pose.bones["f_index.02.L"].lock_rotation = (True,) * 3
        bpy.context.view_layer.update()
        ring, locked = finger_bases(handle.obj, "f_ring"), finger_bases(handle.obj, control)
        handle_of(handle.obj).apply(holding("fist"))
        assert (finger_bases(handle.obj, "f_ring") == ring).all() and (
            finger_bases(handle.obj, control) == locked
        ).all()


def test_locks_couplings_and_loose_fingers(bpy):
    from pose_lift.pose_lift_addon.armature.mannequin import add_armature

    table = handed(ends=True)
    obj = add_armature(build(reparented(table, left_upper_arm="root", right_upper_arm="root", left_ring_1=None)), "Rig")
    for bone in (bone for bone in obj.pose.bones if "index" in bone.name and not bone.name.endswith("_1")):
        bone.rotation_mode, bone.lock_rotation = "XYZ", (False, True, True)
    follow = obj.pose.bones["left_middle_3"].constraints.new("COPY_ROTATION")
    follow.target, follow.subtarget, follow.mix_mode = obj, "left_middle_2", "ADD"
    follow.owner_space = follow.target_space = "LOCAL"
    handle, motion = handle_of(obj), holding("grip", "fist")
    motion.wxyz[0, 8] = (0.8, 0, 0.6, 0)
    handle.apply(motion)
    assert worst_phalanx(handle, motion) < 1.5


def test_a_pose_without_fingers_costs_nothing_and_leaves_them(bpy, handle):
    from pose_lift.pose_lift_addon.armature.keying import key_current_frame

    handle.obj.pose.bones["index_2.L"].rotation_quaternion = (0.8, 0.6, 0, 0)
    before = finger_bases(handle.obj, "index")
    handle.apply(holding(None))
    key_current_frame(handle.obj)
    keyed = key(handle.obj, Motion.rest(3))[0]
    assert (finger_bases(handle.obj, "index") == before).all() and not any("index" in name for name in keyed)
    assert not handle._fingers


def test_only_the_hand_that_is_known_is_keyed(bpy, handle):
    keyed = key(handle.obj, holding(CLOSING))[0]
    assert "pinky_3.L" in keyed and "pinky_3.R" not in keyed
    assert "pinky_3.R" in key(handle.obj, holding(CLOSING), mirror=True)[0]
    assert {name.partition("_")[0] for name in key(handle.obj, holding(CLOSING, alone=True))[0]} == {
        *("thumb", "index", "middle", "ring", "pinky")
    }


def test_a_pose_asset_has_only_the_fingers_that_its_picture_shows(bpy, handle):
    from pose_lift.pose_lift_addon.armature.keying import key_takes

    stills = take_of(Motion.concatenate([holding("fist"), holding(None)]), None)
    assets = key_takes(handle.obj, [stills], KeyOptions(destination="assets"))
    assert [any("ring_1.L" in path for path, _ in keys_of(asset)) for asset in assets] == [True, False]


@pytest.mark.parametrize("name", ["biped_rocketbox_Male_Adult_08.fbx", "godot_mannequiny.glb"])
def test_a_gripping_hand_lies_flat_on_the_floor_in_a_plank(bpy, data, name):
    from pose_lift import api
    from pose_lift.pose_lift_addon.armature.keying import character_objects, key_takes
    from pose_lift.pose_lift_addon.export.scene import open_character

    solved = api.lift(data / "cases" / "floor" / "plank.csv").solution
    motion = replace(solved.motion, hands=holding("grip", "grip").hands)
    handle = open_character(data / "samples" / "rigs" / name)
    key_takes(handle.obj, [take_of(motion, None, contacts=solved.contacts)])
    bpy.context.scene.frame_set(1)
    meshes = [each for each in character_objects(handle.obj) if each.type == "MESH"]
    shown = [each.evaluated_get(bpy.context.evaluated_depsgraph_get()) for each in meshes]
    skin = np.array([each.matrix_world @ vertex.co for each in shown for vertex in each.data.vertices])
    for bone in (handle.bone_map.bones["left_hand"], handle.bone_map.fingers["left_middle"][-1]):
        near = np.linalg.norm(skin - world_heads(bpy, handle.obj, [bone]), axis=1) < 0.06
        assert abs(skin[near, 2].min()) < 0.012


def test_a_hand_alone_needs_a_rig_with_fingers(bpy):
    from pose_lift.pose_lift_addon.armature.mannequin import add_armature

    with pytest.raises(InputError, match="only a hand is seen"):
        key(add_armature(build(handed(())), "Rig"), holding(CLOSING, alone=True))


def test_a_posed_finger_survives_until_it_is_put_at_rest(bpy, handle):
    obj, bone = handle.obj, handle.obj.pose.bones["index_2.L"]
    handle.apply(holding("grip"))
    bone.rotation_quaternion = (0.96, 0.28, 0, 0)
    index, ring = finger_bases(obj, "index"), finger_bases(obj, "ring")
    handle.apply(holding("fist"))
    assert (finger_bases(obj, "index") == index).all() and not np.allclose(finger_bases(obj, "ring"), ring)
    keyed, notes = key(obj, holding(CLOSING))
    assert "ring_1.L" in keyed and "index_1.L" not in keyed and "posed by hand" in notes and "left index" in notes
    for each in (each for each in obj.pose.bones if "index" in each.name):
        each.rotation_quaternion = (1, 0, 0, 0)
    bpy.context.scene.frame_set(5)
    handle.apply(holding("fist"))
    assert worst_phalanx(handle, holding("fist")) < 0.1


def test_keys_of_its_own_are_posed_over_and_the_animators_are_not(bpy, handle):
    from pose_lift.pose_lift_addon.armature.keying import key_current_frame

    obj, scene = handle.obj, bpy.context.scene
    for frame, shape in ((1, "fist"), (21, "v")):
        scene.frame_set(frame)
        handle.apply(holding(shape))
        key_current_frame(obj)
    for frame in (1, 11):
        scene.frame_set(frame)
        assert len(handle.free_fingers(holding("ok").hands, for_clip=False)) == 5
    for bone in (bone for bone in obj.pose.bones if bone.name.startswith("ring") and bone.name.endswith("L")):
        bone.rotation_quaternion = (0.96, 0.28, 0, 0)
        assert "left_ring" not in handle.free_fingers(holding("ok").hands, for_clip=False)
        bone.keyframe_insert("rotation_quaternion")
    scene.frame_set(11)
    assert "left_ring" not in handle.free_fingers(holding("ok").hands, for_clip=False)
    assert "ring_1.L" in key(obj, holding(CLOSING))[0]


def test_the_stored_record_of_posed_fingers_is_read_and_a_damaged_one_is_none(bpy, handle):
    from pose_lift.pose_lift_addon.armature import posed_fingers

    stored = (Path(__file__).parent / "fixtures" / "posed_fingers_v1.json").read_text()
    handle.obj.pose.bones["index_2.L"].rotation_quaternion = (0.8, 0.6, 0, 0)
    assert "left_index" not in handle.free_fingers(holding("ok").hands, for_clip=False)
    posed_fingers.store_text(handle.obj, stored)
    assert "left_index" in handle.free_fingers(holding("ok").hands, for_clip=False)

    @given(damaged(stored))
    def is_read(text):
        assert all(
            isinstance(mark, float) for own in posed_fingers.parse_prints(text).values() for mark in own.values()
        )

    is_read()


def test_an_imported_clips_fingers_are_not_the_animators(bpy, data):
    bpy.ops.import_scene.gltf(filepath=str(data / "samples" / "rigs" / "mixamo_Soldier.glb"))
    handle = handle_of(next(each for each in bpy.data.objects if each.type == "ARMATURE"))
    for action in bpy.data.actions:
        handle.obj.animation_data.action = action
        bpy.context.scene.frame_set(7)
        assert len(handle.free_fingers(holding("ok", "ok").hands, for_clip=False)) == 10


def test_esc_gives_the_fingers_back_as_they_were(bpy, handle):
    handle.apply(holding("grip"))
    before = handle.snapshot()
    handle.apply(holding("fist"))
    handle.restore(before)
    assert len(handle.free_fingers(holding("ok").hands, for_clip=False)) == 5


def test_a_mirrored_object_shows_the_pose_on_the_right_side(bpy, handle):
    handle.obj.scale.x = -1
    bpy.context.view_layer.update()
    handle_of(handle.obj).apply(holding("fist"))
    bpy.context.view_layer.update()
    tips = [(handle.obj.matrix_world @ handle.obj.pose.bones[f"index_3.{side}"].tail).x for side in "LR"]
    assert max(tips) < -min(tips) - 0.08


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_an_export_plays_the_fingers(bpy, tmp_path, suffix):
    from pose_lift.pose_lift_addon.export.files import open_rig
    from pose_lift.pose_lift_addon.export.scene import write_scene

    write_scene([take_of(holding(CLOSING), 24.0)], path := tmp_path / f"out{suffix}")
    open_rig(path, True)
    obj = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    reaches = []
    for frame in map(round, obj.animation_data.action.frame_range):
        bpy.context.scene.frame_set(frame)
        reaches.append([(obj.pose.bones[f"middle_3.{s}"].head - obj.pose.bones[f"hand.{s}"].head).length for s in "LR"])
    closing = np.divide(reaches[1], reaches[0])
    assert closing[0] < 0.55 and closing[1] == pytest.approx(1, abs=1e-3)


def test_the_samples_fingers_are_found_and_bend(bpy, data):
    from pose_lift.pose_lift_addon.export.scene import open_character

    counts = {"biped_rocketbox_Male_Adult_08.fbx": 10, "godot_mannequiny.glb": 8, "makehuman_avatar.blend": 4}
    for name, count in (counts | {"vrm_cryptovoxels.vrm": 10, "khronos_RiggedFigure.glb": 0}).items():
        handle = open_character(data / "samples" / "rigs" / name)
        handle.apply(motion := holding("fist", "ok"))
        assert len(handle.bone_map.fingers) == count and (not count or worst_phalanx(handle, motion) < 0.1)


def test_the_map_is_changed_finger_by_finger(addon, handle):
    choose = addon.ops.pose_lift.choose_bone
    choose(role="left_ring", bone="pinky_1.L")
    choose(role="right_thumb", bone="(none)")
    choose(role="left_toe", bone="(none)")
    fingers = handle_of(handle.obj).bone_map.fingers
    assert fingers["left_ring"] == ("pinky_1.L", "pinky_2.L", "pinky_3.L")
    assert len(fingers) == 8 and {"left_pinky", "right_thumb"}.isdisjoint(fingers)
