"""Clips as a game engine wants them: facing forward, and looped."""

from dataclasses import replace

import numpy as np
import pytest
from poses import stepping, walking
from rigs import take_of, world_heads

from pose_lift.core.body import rotations
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import UP, lowest_height
from pose_lift.core.body.surface import IS_FOOT, SUPPORT_POINTS
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys.loops import best_cycle, closed
from pose_lift.core.rigs.keys.placing import placed_takes
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.mannequin import RIG_NAMES

pytest.importorskip("bpy")

from pose_lift.pose_lift_addon.armature.keying import key_takes
from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin


def astray(motion):
    return motion.moved(rotations.about_z(np.radians(75)), np.array([2.0, 3, 0]))


def played(bpy, obj, frames, names=RIG_NAMES):
    return np.array([bpy.context.scene.frame_set(frame) or world_heads(bpy, obj, names) for frame in frames])


def rough_walk(frames=100):
    """On a curve, at 27.3 frames a stride, with a slow drift in every joint."""
    motion, rng = walking(frames, 27.3), np.random.default_rng(0)
    drift = rotations.from_rotvec(np.linspace(0, 1, frames)[:, None, None] * rng.normal(0, 0.1, (23, 3)) * (1, 0, 0))
    drift[:, [9, 13]] = rotations.IDENTITY_WXYZ
    turns = rotations.about_z(np.linspace(0, 0.6, frames))
    root = np.vstack([motion.root[:1], rotations.apply(turns[1:], np.diff(motion.root, axis=0))]).cumsum(0)
    motion = replace(motion.moved(turns), root=root)
    return replace(motion, wxyz=rotations.multiply(motion.wxyz, drift))


@pytest.mark.parametrize("carrier", ["hips", "root", "object"])
def test_a_new_clip_starts_where_the_rig_stands_and_walks_its_way(bpy, carrier):
    obj, motion = add_mannequin(), walking(40)
    obj.location, obj.rotation_euler.z = (1, 2, 0), np.pi / 2
    bpy.context.view_layer.update()
    placed = np.array(obj.matrix_world)
    key_takes(obj, [take_of(astray(motion), 24)], KeyOptions(root_motion=carrier))
    assert np.allclose(
        played(bpy, obj, [1, 40]), motion.bone_heads()[[0, 39]] @ placed[:3, :3].T + (1, 2, 0), atol=2e-3
    )
    assert np.allclose((obj.matrix_world @ obj.pose.bones["root"].matrix).col[1][:3], placed[:3, 1], atol=0.01)


@pytest.mark.parametrize("kept", [{"keep_view": True}, {"destination": "overwrite"}, "calibrated", "stills"])
def test_some_takes_are_not_turned(kept):
    take = replace(take_of(astray(walking(5)), None if kept == "stills" else 30), is_calibrated=kept == "calibrated")
    (placed,), _ = placed_takes([take], KeyOptions(**kept) if isinstance(kept, dict) else KeyOptions())
    assert placed is take


def test_the_camera_and_other_people_turn_along():
    first = take_of(astray(walking(5)))
    second = replace(first, solution=replace(first.solution, motion=stepping(5).moved(np.eye(3), (3, 3, 0))))
    placed, _ = placed_takes([first, second], KeyOptions())
    assert np.allclose(placed[0].solution.motion.joints(), walking(5).joints(), atol=1e-5)
    for before, after in zip((first, second), placed, strict=True):
        seen = placed[0].solution.camera.view(after.solution.motion.joints())
        assert np.allclose(seen, before.solution.joints_in_view(), atol=1e-5)


def test_the_cycle_is_one_whole_stride_and_not_a_pause():
    motion = Motion.concatenate([walking(1)[[0] * 40], walking(100, 27)])
    first, last = best_cycle(motion, np.arange(140) / 30, None, np.zeros(140))
    assert first >= 40 and last - first == 27
    first, last = best_cycle(motion, np.arange(140) / 30, None, np.arange(140) > 100)
    assert last <= 100 or first > 100


@pytest.mark.parametrize("count", [12, 20, 34])
def test_a_loop_whose_ends_differ_stays_on_the_floor(count):
    motion = walking(count, 27)
    motion = replace(motion, root=motion.root - lowest_height(motion)[:, None] * UP)
    cycle = closed(motion)
    assert np.abs(lowest_height(cycle)).max() < 0.02
    assert np.allclose(cycle.joints()[-1] - cycle.joints()[0], (cycle.root[-1] - cycle.root[0]) * (1, 1, 0), atol=1e-6)


@pytest.mark.parametrize("carrier", ["hips", "root", "in_place"])
def test_a_looped_walk_has_no_seam(bpy, carrier):
    obj, motion = add_mannequin(), astray(rough_walk())
    heights = motion.joints(SUPPORT_POINTS)[..., 2]
    take = take_of(motion, contacts=IS_FOOT & (heights < heights.min(0) + 0.015))
    (action,) = key_takes(obj, [take], KeyOptions(loop=True, root_motion=carrier))
    count = round(np.ptp(action.frame_range))
    assert count == pytest.approx(27.3 * 24 / 30, abs=1.5) and action.use_cyclic
    heads = played(bpy, obj, range(1, 2 * count + 2))
    travel = heads[count, 0] - heads[0, 0]
    assert np.allclose(heads[count:], heads[: count + 1] + travel, atol=1e-3)
    assert np.allclose(travel[[0, 2]], 0, atol=0.02) and (travel[1] < -0.8 or carrier == "in_place")
    assert carrier != "in_place" or np.abs(heads[:, 0, :2]).max() < 0.1
    for order in (1, 2):
        changes = np.linalg.norm(np.diff(heads, order, axis=0), axis=-1).max(1)
        assert changes[count - 1] <= np.delete(changes[:count], count - 1).max()


@pytest.mark.parametrize(("frames", "fps", "cause"), [(5, 30, "at least 0.4 seconds"), (40, None, "are stills")])
def test_what_cannot_loop_is_refused(bpy, frames, fps, cause):
    with pytest.raises(InputError, match=cause):
        key_takes(add_mannequin(), [take_of(walking(frames), fps)], KeyOptions(loop=True))
    assert not bpy.data.actions
