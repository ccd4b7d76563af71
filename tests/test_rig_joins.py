"""Keys that are written among other keys."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from poses import stepping
from rigs import curves_in, keys_of, take_of, world_heads

from pose_lift.core.body import rotations
from pose_lift.core.body.placement import moved
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.pipeline import Hints, LiftOptions, lift
from pose_lift.core.rigs.keys.channels import rotation_channels
from pose_lift.core.rigs.keys.mechanism import BoneSettings
from pose_lift.core.rigs.keys.offsets import offset_between, with_offset
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.mannequin import RIG_NAMES

pytest.importorskip("bpy")

from pose_lift.pose_lift_addon.armature.keying import key_current_frame, key_takes
from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin

KICK = Path(__file__).parent.parent / "examples" / "kick.csv"
RANGE = {"destination": "overwrite", "frame_range": (30, 50), "start_frame": 30}


@pytest.fixture
def obj(bpy):
    bpy.context.scene.render.fps = 30
    return add_mannequin()


@pytest.fixture(scope="module")
def kick():
    """Seen from somewhere else than where a new clip starts."""
    take = lift(KICK).take()
    return replace(take, fps=30, solution=moved(take.solution, rotations.about_z(1.0), np.array([0.7, -0.4, 0])))


def played(bpy, obj, frames=range(1, 73)):
    heads = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        heads.append(world_heads(bpy, obj, RIG_NAMES))
    return np.array(heads)


def jolts(heads):
    return np.linalg.norm(np.diff(heads, 2, axis=0), axis=-1).max(1)


@given(st.sampled_from(["QUATERNION", "AXIS_ANGLE", "XYZ", "ZXY"]), st.integers(0, 999))
def test_an_offset_leads_from_one_rotation_to_the_other(mode, seed):
    matrices = rotations.to_matrix(rotations.normalised(np.random.default_rng(seed).normal(size=(2, 5, 4))))
    start, end = rotation_channels([0, 0], matrices, [BoneSettings(rotation_mode=mode)] * 2)
    assert np.abs(offset_between(with_offset(start, offset_between(start, end)), end)).max() < 1e-6
    assert np.array_equal(with_offset(start, np.zeros((5, 3))).values, start.values)


@pytest.mark.parametrize(
    "options",
    [{}, {"mirror": True}, {"tolerance": 0.2}, *({"root_motion": each} for each in ("in_place", "root", "object"))],
    ids=str,
)
def test_keying_a_range_again_changes_next_to_nothing(bpy, obj, kick, options):
    obj.location, obj.rotation_euler.z = (1, 2, 0), 0.5
    (action,) = key_takes(obj, [kick], KeyOptions(**options))
    before, keys, findings = played(bpy, obj), keys_of(action), []
    key_takes(obj, [kick], KeyOptions(**RANGE, **options), findings)
    assert np.linalg.norm(played(bpy, obj) - before, axis=-1).max() < 0.015 and not findings
    for curve, now in keys_of(action).items():
        assert np.array_equal(*(each[abs(each[:, 0] - 40) > 10] for each in (now, keys[curve])))


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY"])
def test_another_motion_joins_without_a_step_and_keeps_its_foot_down(bpy, obj, kick, mode):
    for bone in obj.pose.bones:
        bone.rotation_mode = mode
    key_takes(obj, [kick])
    before, other = played(bpy, obj), lift(KICK, LiftOptions(hints=Hints(smoothing=4))).take()
    motion = other.solution.motion
    motion.wxyz[:, BONE_INDEX["left_upper_arm"]] = rotations.from_rotvec(np.array([0, -0.3, 0]))
    key_takes(obj, [replace(other, fps=30)], KeyOptions(**RANGE))
    after = played(bpy, obj)
    assert np.linalg.norm(after - before, axis=-1).max() > 0.2
    assert (jolts(after) - jolts(before))[[27, 28, 48, 49]].max() < 0.035
    toe = BONE_INDEX["left_toe"]
    assert np.linalg.norm(after - before, axis=-1)[:, toe].max() < 0.02


def test_keys_that_were_wrong_are_not_joined_to(bpy, obj, kick):
    (action,) = key_takes(obj, [kick])
    before = played(bpy, obj)
    for curve in curves_in(action):
        for key in curve.keyframe_points[29:50]:
            key.co.y += 0.4
    key_takes(obj, [kick], KeyOptions(**RANGE))
    assert np.linalg.norm(played(bpy, obj) - before, axis=-1).max() < 0.015


def test_a_clip_that_is_added_at_the_end_goes_on_from_there(bpy, obj, kick):
    key_takes(obj, [kick])
    whole = played(bpy, obj)
    key_takes(obj, [kick], KeyOptions(frame_range=(1, 40)))
    key_takes(obj, [kick], KeyOptions(destination="overwrite", frame_range=(41, 72), start_frame=41))
    assert np.linalg.norm(played(bpy, obj) - whole, axis=-1).max() < 0.015


def raise_arm(bpy, obj, frame):
    bpy.context.scene.frame_set(frame)
    obj.pose.bones["upper_arm.L"].rotation_quaternion = (0.8, 0, 0, 0.6)
    bpy.context.view_layer.update()
    posed = world_heads(bpy, obj, RIG_NAMES)
    key_current_frame(obj)
    return posed


@pytest.mark.parametrize("step", [1, 3])
def test_a_pose_that_is_keyed_on_a_clip_fades_into_it(bpy, obj, kick, step):
    (action,) = key_takes(obj, [kick], KeyOptions(step=step))
    before, keys = played(bpy, obj), keys_of(action)
    posed = raise_arm(bpy, obj, 30)
    change = np.linalg.norm(played(bpy, obj) - before, axis=-1).max(1)
    assert np.abs(played(bpy, obj, [30]) - posed).max() < 1e-5 and change[29] > 0.4
    assert np.abs(np.diff(change)).max() < 0.2 * change[29]
    # Blender smooths the handles of the keys beyond a new one.
    assert max(change[:14].max(), change[45:].max()) <= (step > 1) * 0.001
    assert all(
        np.array_equal(now, keys[curve]) for curve, now in keys_of(action).items() if "upper_arm.L" not in curve[0]
    )
    bpy.context.scene.frame_set(34)
    obj.pose.bones["upper_arm.L"].rotation_quaternion = (1, 0, 0, 0)
    key_current_frame(obj)
    assert np.abs(played(bpy, obj, [30]) - posed).max() < 1e-5, "the animator's own key stays"


def test_poses_that_were_keyed_one_by_one_are_no_clip(bpy, obj):
    key_takes(obj, [take_of(stepping(9), fps=None)])
    before = played(bpy, obj, range(1, 10))
    raise_arm(bpy, obj, 5)
    assert np.array_equal(np.delete(played(bpy, obj, range(1, 10)), 4, 0), np.delete(before, 4, 0))


def test_a_clip_that_is_overwritten_whole_stays_in_its_place(bpy, obj, kick):
    key_takes(obj, [kick])
    before = played(bpy, obj)
    key_takes(obj, [kick], KeyOptions(destination="overwrite"))
    assert np.linalg.norm(played(bpy, obj) - before, axis=-1).max() < 0.005


def test_the_command_keys_a_range_of_its_own_file_again(bpy, tmp_path):
    from pose_lift.cli.main import run

    first, second = tmp_path / "first.blend", tmp_path / "second.blend"
    assert run(["key", str(KICK), "-o", str(first)]) == 0
    again = ["--rig", str(first), "--destination", "overwrite", "--range", "30:50", "--start-frame", "30"]
    assert run(["key", str(KICK), "-o", str(second), *again]) == 0
    poses = []
    for path in (first, second):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        poses.append(played(bpy, bpy.data.objects["Mannequin"]))
    assert np.linalg.norm(poses[1] - poses[0], axis=-1).max() < 0.015
