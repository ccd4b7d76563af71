"""References keep to their keys."""

from pathlib import Path

import pytest
from sittings import drag, gap, heads, sitting

pytestmark = pytest.mark.usefixtures("addon")


def blocked(bpy):
    """One pose on frame 1, and another on frame 10 that is held until 18."""
    scene = bpy.context.scene
    rig = sitting(bpy).rig
    bpy.ops.pose_lift.key_pose()
    scene.frame_set(10)
    drag(bpy, sitting(bpy), "right_ankle", (-150, 250))
    bpy.ops.pose_lift.solve()
    bpy.ops.pose_lift.key_pose()
    scene.frame_set(18)
    bpy.ops.pose_lift.key_pose()
    return scene, rig


def frames(bpy):
    return [reference.frame for reference in bpy.context.scene.pose_lift.references]


def edit_keys(bpy, rig, change):
    from pose_lift.pose_lift_addon.armature.curves import all_curves

    for curve in all_curves(rig.animation_data.action):
        for key in curve.keyframe_points:
            key.co = change(*key.co)
        curve.update()
    rig.animation_data.action.update_tag()
    bpy.context.view_layer.update()


def test_a_hold_leaves_its_reference_where_it_is(bpy):
    scene, rig = blocked(bpy)
    assert frames(bpy) == [1, 10]
    scene.frame_set(10)
    before = heads(bpy, rig)
    drag(bpy, scene.pose_lift.references[scene.pose_lift.active_index], "left_wrist", (1, 0))
    assert gap(heads(bpy, rig), before) < 0.01


def test_a_reference_goes_to_its_first_key_though_the_rig_had_keys_on_its_frame(bpy):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.key_pose()
    bpy.context.view_layer.update()
    sitting(bpy)
    bpy.context.scene.frame_set(7)
    bpy.ops.pose_lift.recall()
    bpy.ops.pose_lift.key_pose()
    assert frames(bpy) == [7]


def test_a_pose_that_was_auto_keyed_is_held_too(bpy):
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    sitting(bpy)
    bpy.context.view_layer.update()
    bpy.context.scene.frame_set(7)
    bpy.ops.pose_lift.key_pose()
    assert frames(bpy) == [1]


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ({1: 2, 10: 20, 18: 36}, [2, 20]),
        ({1: -7, 10: 2, 18: 10}, [-7, 2]),  # the hold lands where its pose was
        ({1: 30}, [30, 10]),
        ({18: 25}, [1, 10]),
        ({10: 12.4}, [1, 12]),
    ],
)
def test_references_follow_retimed_keys(bpy, moves, expected):
    _, rig = blocked(bpy)
    edit_keys(bpy, rig, lambda frame, value: (moves.get(frame, frame), value))
    assert frames(bpy) == expected


def test_polished_keys_stay_the_references_own_in_a_saved_file(bpy, tmp_path):
    _, rig = blocked(bpy)
    edit_keys(bpy, rig, lambda frame, value: (frame, value + 0.01 * (frame == 10)))
    assert frames(bpy) == [1, 10], "the hold, which still has the old values, is not where it went"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    edit_keys(bpy, bpy.data.objects["Mannequin"], lambda frame, value: (frame + 10, value))
    assert frames(bpy) == [11, 20] and bpy.context.scene.pose_lift.active_index == 0
    assert bpy.context.scene.frame_current == 18


def test_an_earlier_releases_reference_finds_its_keys(bpy, tmp_path):
    from pose_lift.pose_lift_addon.armature.keying import key_current_frame

    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "panel-0.1.blend"))
    scene = bpy.context.scene
    (reference,), (first,) = scene.pose_lift.references, frames(bpy)
    scene.frame_set(first)
    key_current_frame(reference.rig)
    scene.frame_set(first + 50)
    reference.key_trail, reference.version = "", 1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    edit_keys(bpy, bpy.context.scene.pose_lift.references[0].rig, lambda frame, value: (frame + 4, value))
    assert frames(bpy) == [first + 4]
