from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from poses import random_motion, stepping
from rigs import build, curves_in, joints, keys_of, take_of, without, world_heads, worst_limb

from pose_lift.core.body import rotations
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.surface import IS_FOOT
from pose_lift.core.body.vocabulary import both_sides
from pose_lift.core.errors import InputError
from pose_lift.core.fit.parameters import Limits, Scene
from pose_lift.core.fit.problem import fit
from pose_lift.core.fit.terms.point_target import PointTarget
from pose_lift.core.rigs.keys import euler
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.keys.timeline import fewest_keys
from pose_lift.core.rigs.mannequin import RIG_NAMES
from pose_lift.core.rigs.mapping.bone_map import BoneMap, load_bone_map

pytest.importorskip("bpy")

from pose_lift.pose_lift_addon.armature import bone_map_storage
from pose_lift.pose_lift_addon.armature.keying import key_current_frame, key_takes, save_pose_asset
from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

HIPS_W, HIPS_X = ('pose.bones["hips"].rotation_quaternion', 0), ('pose.bones["hips"].location', 0)


@pytest.fixture
def obj(bpy):
    bpy.context.scene.render.fps = 30
    return add_mannequin()


def spinning(frames):
    """Three turns on the spot, while marching and drifting sideways."""
    motion = stepping(frames).moved(euler.about_axis(2, np.linspace(0, 6 * np.pi, frames)))
    motion.root[:, 0] += np.linspace(0, 2, frames)
    return motion


def played(bpy, obj, frames, names=RIG_NAMES):
    heads = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        heads.append(world_heads(bpy, obj, names))
    return np.array(heads)


def reopened(bpy, path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "XYZ", "ZXY"])
def test_curves_are_continuous_grouped_and_in_the_bones_own_mode(bpy, obj, mode):
    for bone in obj.pose.bones:
        bone.rotation_mode = mode
    motion = spinning(120)
    (action,) = key_takes(obj, [take_of(motion)])
    assert all(f'["{curve.group.name}"]' in curve.data_path for curve in curves_in(action))
    assert {bone.rotation_mode for bone in obj.pose.bones} == {mode}
    # The axis of no rotation is anything.
    turns = [keys for (_, index), keys in keys_of(action).items() if mode != "AXIS_ANGLE" or index == 0]
    assert max(np.abs(np.diff(keys[:, 1])).max() for keys in turns) < 0.35
    assert np.abs(played(bpy, obj, [1, 50, 120]) - motion.bone_heads()[[0, 49, 119]]).max() < 1e-3


@pytest.mark.parametrize("carrier", ["hips", "in_place", "root", "object"])
def test_root_motion(bpy, obj, carrier):
    obj.location, obj.scale, obj.rotation_euler.z = (1, 2, 3), (2, 2, 2), 1.0
    bpy.context.view_layer.update()
    motion, placed = spinning(40), np.array(obj.matrix_world)
    (action,) = key_takes(obj, [take_of(motion)], KeyOptions(root_motion=carrier))
    expected = motion.bone_heads()[[0, 25]] - (carrier == "in_place") * motion.root[[0, 25], None] * (1, 1, 0)
    assert np.allclose(played(bpy, obj, [1, 26]), expected @ placed[:3, :3].T + placed[:3, 3], atol=2e-3)
    assert (np.ptp(keys_of(action)[HIPS_X][:, 1]) > 1) == (carrier == "hips")
    root = obj.matrix_world @ obj.pose.bones["root"].matrix
    assert root.translation.z == pytest.approx(3, abs=1e-4) and root.col[2].normalized().z == pytest.approx(1)


def test_travel_is_scaled_to_the_legs_and_needs_a_root_to_go_on_one(bpy):
    obj, motion = add_armature(build(without(joints(legs=0.5), "root")), "Rig"), stepping(2)
    motion.root[1, 0] = 1
    with pytest.raises(InputError, match="no root bone"):
        key_takes(obj, [take_of(motion)], KeyOptions(root_motion="root"))
    assert not bpy.data.actions
    key_takes(obj, [take_of(motion, fps=None)])
    assert np.ptp(played(bpy, obj, [1, 2], ["hips"])[:, 0, 0]) == pytest.approx(0.42 / 0.849, abs=0.01)


def test_rates_range_gaps_and_steps(bpy, obj):
    def frames(take, **options):
        return keys_of(key_takes(obj, [take], KeyOptions(**options))[0])[HIPS_W][:, 0].tolist()

    motion = spinning(61)
    assert frames(take_of(motion, fps=60), start_frame=10) == [*range(10, 41)]
    assert np.abs(played(bpy, obj, [25]) - motion.bone_heads()[30]).max() < 1e-3
    assert frames(take_of(motion), frame_range=(11, 20), step=4) == [1, 5, 9, 10]
    assert frames(take_of(motion[:3], frames=[5, 6, 9])) == [1, 2, 3, 4, 5]
    assert frames(take_of(motion[:3], fps=None, frames=[1, 2, 4])) == [1, 2, 4]
    assert frames(take_of(motion[:9], shots=np.arange(9) // 6), step=100) == [1, 6, 7, 9]
    assert len(frames(take_of(motion), scene_fps=23.976)) == 49
    assert bpy.context.scene.render.fps / bpy.context.scene.render.fps_base == pytest.approx(23.976)
    for options, cause in (({"frame_range": (100, 200)}, "run from 1 to 61"), ({"start_frame": 1048570}, "past frame")):
        with pytest.raises(InputError, match=cause):
            frames(take_of(motion), **options)


def test_fewest_keys_stay_within_the_tolerance(bpy, obj):
    motion = stepping(90)
    (action,) = key_takes(obj, [take_of(motion)], KeyOptions(tolerance=1))
    keys = keys_of(action)
    assert sum(map(len, keys.values())) < 0.25 * 90 * len(keys)
    for frame in range(1, 91, 4):
        bpy.context.scene.frame_set(frame)
        assert (
            np.degrees(rotations.angle_between(rig_handle(obj).current_motion().wxyz, motion[frame - 1].wxyz)).max()
            < 1.05
        )


@given(st.integers(1, 400), st.integers(0, 99), st.floats(0.01, 3))
def test_thinning_any_curve(count, seed, tolerance):
    values, keep = np.random.default_rng(seed).normal(size=(count, 3)).cumsum(0), np.zeros(count, bool)
    keep[[0, count // 2, -1]] = True
    keys = fewest_keys(values, keep, tolerance)
    lines = np.column_stack([np.interp(np.arange(count), keys, column) for column in values[keys].T])
    assert np.linalg.norm(lines - values, axis=1).max() <= tolerance and keep[keys].sum() == keep.sum()


def test_planted_feet_stay_put_on_other_legs(bpy):
    """The body sways over two feet that never move."""
    standing, planted = stepping(30)[[10] * 24], np.tile(IS_FOOT, (24, 1))
    motion = standing.moved(euler.about_axis(2, np.arange(24) / 40))
    motion.root[:] += np.sin(np.arange(24) / 4)[:, None] * (0.1, 0.12, 0) - (0, 0, 0.1)
    feet = both_sides("ankle", "toe", "heel", "big_toe", "small_toe")
    held = PointTarget(feet, standing.joints(feet), np.full((24, len(feet), 3), 1000.0))
    motion = fit(Scene(motion), [held], Limits((), locked=frozenset({"hips"}), iterations=30)).scene.motion
    obj, slides = add_armature(build(joints(legs=0.6)), "Rig"), []
    for pin in (False, True):
        key_takes(obj, [take_of(motion, 24, contacts=planted)], KeyOptions(pin_feet=pin))
        slides.append(np.ptp(played(bpy, obj, range(1, 25), ["left_foot", "right_foot", "left_toe"]), axis=0).max())
    assert slides[1] < 5e-4 and slides[0] > 0.02


def test_a_displaced_action_survives_reopening(bpy, obj, tmp_path):
    old = keys_of(key_takes(obj, [take_of(stepping(5))], KeyOptions(name="Old"))[0])
    key_takes(obj, [take_of(spinning(9))], KeyOptions(name="New"))
    reopened(bpy, tmp_path / "shot.blend")
    assert bpy.data.objects["Mannequin"].animation_data.action.name == "New"
    assert all(np.array_equal(keys, old[curve]) for curve, keys in keys_of(bpy.data.actions["Old"]).items())


def test_a_strip_plays_over_the_animation_that_was_there(bpy, obj):
    old, new = spinning(30), random_motion(5)
    key_takes(obj, [take_of(old)])
    key_takes(obj, [take_of(new)], KeyOptions(destination="nla", start_frame=11, keep_view=True))
    expected = Motion.concatenate([old[4], new[0], new[4], old[24]]).bone_heads()
    assert np.abs(played(bpy, obj, [5, 11, 15, 25]) - expected).max() < 1e-3


def test_overwriting_keeps_other_keys_locked_curves_sign_and_turn(bpy, obj):
    obj.pose.bones["head"].rotation_mode = "XYZ"
    (action,) = key_takes(obj, [take_of(stepping(20))])
    for curve in curves_in(action):
        for key in curve.keyframe_points:
            key.co.y = {"rotation_quaternion": -key.co.y, "rotation_euler": key.co.y + 4 * np.pi}.get(
                curve.data_path.rpartition(".")[2], key.co.y
            )
        curve.lock = curve.data_path == 'pose.bones["shin.L"].rotation_quaternion' and curve.array_index == 1
        last = curve.keyframe_points[-1]
        last.type, last.interpolation, last.handle_left_type, last.handle_left = "EXTREME", "BOUNCE", "FREE", (19.5, 7)
    before = keys_of(action)
    assert key_takes(
        obj, [take_of(stepping(20)[12:17])], KeyOptions(destination="overwrite", start_frame=6, step=2)
    ) == [action]
    after = keys_of(action)
    assert after[HIPS_W][:, 0].tolist() == [1, 2, 3, 4, 5, 6, 8, 10, *range(11, 21)] and (after[HIPS_W][:, 1] < 0).all()
    assert np.allclose(after['pose.bones["head"].rotation_euler', 0][:, 1], 4 * np.pi, atol=1e-4)
    assert all(np.array_equal(after[curve], before[curve]) for curve in before if "shin.L" in curve[0])
    last = curves_in(action).find(HIPS_W[0]).keyframe_points[-1]
    assert (last.type, last.interpolation, last.handle_left[:]) == ("EXTREME", "BOUNCE", (19.5, 7))


def test_one_key_uses_the_preferences_and_spares_a_shared_action(bpy, obj):
    (shared,) = key_takes(obj, [take_of(stepping(3))])
    add_mannequin().animation_data_create().action = shared
    bpy.context.scene.frame_set(8)
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "CONSTANT"
    try:
        rig_handle(obj).apply(random_motion(1))
        own = key_current_frame(obj)
    finally:
        bpy.context.preferences.edit.keyframe_new_interpolation_type = "BEZIER"
    assert len(keys_of(shared)[HIPS_W]) == 3 and keys_of(own)[HIPS_W][:, 0].tolist() == [1, 2, 3, 8]
    assert [key.interpolation for key in curves_in(own)[0].keyframe_points][2:] == ["BEZIER", "CONSTANT"]
    assert np.abs(played(bpy, obj, [1, 8])[1] - random_motion(1).bone_heads()).max() < 1e-3
    assert key_current_frame(obj) == own


def test_keys_land_on_the_right_frame_in_tweak_mode(bpy, obj):
    (action,) = key_takes(obj, [take_of(stepping(11))], KeyOptions(destination="nla"))
    animation = obj.animation_data
    track = animation.nla_tracks.active = animation.nla_tracks[0]
    track.strips[0].frame_start_ui, track.strips[0].scale = 101, 2
    track.select = track.strips[0].select = True
    area = bpy.context.window_manager.windows[0].screen.areas[0]
    area.type = "NLA_EDITOR"
    with bpy.context.temp_override(area=area, region=area.regions[-1]):
        bpy.ops.nla.tweakmode_enter()
    bpy.context.scene.frame_set(106)
    rig_handle(obj).apply(random_motion(1))
    assert animation.use_tweak_mode and key_current_frame(obj) == action
    assert 3.5 in keys_of(action)[HIPS_W][:, 0]
    assert np.abs(played(bpy, obj, [101, 106])[1] - random_motion(1).bone_heads()).max() < 1e-3
    (new,) = key_takes(obj, [take_of(stepping(2))])
    assert animation.action == new and track.strips[0].action == action


def test_link_override_key_save_reopen(bpy, obj, tmp_path):
    key_takes(obj, [take_of(stepping(3))], KeyOptions(name="Linked"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bone_map_storage.register()
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Mannequin"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    with pytest.raises(InputError, match="library override"):
        key_takes(wanted.objects[0], [take_of(stepping(3))])
    obj = wanted.objects[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bones = {role: name for role, name in rig_handle(obj).bone_map.bones.items() if role != "left_toe"}
    bone_map_storage.store_bone_map(obj, BoneMap(bones))
    bpy.context.scene.frame_set(9)
    rig_handle(obj).apply(random_motion(1))
    key_current_frame(obj)
    reopened(bpy, tmp_path / "shot.blend")
    handle = rig_handle(bpy.data.objects["Mannequin", None])
    assert handle.bone_map.bones == bones and not handle.obj.animation_data.action.library
    assert keys_of(handle.obj.animation_data.action)[HIPS_W][:, 0].tolist() == [1, 2, 3, 9]
    assert worst_limb(bpy, handle, random_motion(1)) < 0.05


def test_pose_assets_leave_the_rigs_animation_alone(bpy, obj):
    take = replace(take_of(random_motion(2), fps=None), labels=("a.jpg", "b.jpg"))
    assets = [*key_takes(obj, [take], KeyOptions(destination="assets")), save_pose_asset(obj, "Rest")]
    assert [asset.name for asset in assets if asset.asset_data] == ["a.jpg", "b.jpg", "Rest"] and not obj.animation_data
    obj.pose.apply_pose_from_action(assets[1], evaluation_time=1)
    obj.update_tag()
    assert worst_limb(bpy, rig_handle(obj), random_motion(2)[1]) < 0.05


def test_other_people_go_on_copies_where_and_when_they_were_seen(bpy, obj):
    first, second = take_of(stepping(9)), take_of(stepping(4), frames=[5, 6, 7, 8])
    camera = second.solution.camera
    camera.translation[:] = first.solution.camera.translation[0] + camera.rotation[0] @ (1.5, 0, 0)
    actions = key_takes(obj, [first, second])
    (copy,) = (each for each in bpy.data.objects if each.type == "ARMATURE" and each != obj)
    assert copy.animation_data.action == actions[1] and actions[1].frame_range[:] == (5, 8)
    assert copy.children[0].modifiers[0].object == copy
    assert np.abs(played(bpy, copy, [5])[0] - stepping(1).bone_heads()[0] - (1.5, 0, 0)).max() < 1e-3


def test_an_action_is_read_back_as_a_motion(bpy, obj):
    motion = spinning(12)
    (action,) = key_takes(obj, [take_of(motion)])
    key_takes(obj, [take_of(stepping(2))])
    assert np.abs(rig_handle(obj).capture_action(action).joints() - motion.joints()).max() < 3e-3
    assert len(bpy.data.scenes) == 1 and len(bpy.data.objects) == 2 and obj.animation_data.action != action


def test_the_bone_map_is_edited_saved_and_loaded_from_the_panel(bpy, obj, tmp_path):
    import pose_lift

    pose_lift.register()
    try:
        operators, path = bpy.ops.pose_lift, tmp_path / "map.json"
        operators.choose_bone(role="neck", bone="neck_upper")
        operators.choose_bone(role="left_toe", bone="(none)")
        edited = rig_handle(obj).bone_map.bones
        assert edited["neck"] == "neck_upper" and "left_toe" not in edited
        operators.save_bone_map(filepath=str(path))
        assert load_bone_map(path).bones == edited
        operators.find_bones()
        assert rig_handle(obj).bone_map.bones["neck"] == "neck_lower"
        operators.load_bone_map(filepath=str(path))
        assert rig_handle(obj).bone_map.bones == edited
        operators.choose_bone(role="left_shin", bone="(none)")
        with pytest.raises(InputError, match="no left shin"):
            rig_handle(obj)
    finally:
        pose_lift.unregister()
