"""Where the kinds of reference meet: stills, poses with no picture, clips, views and close-ups of a hand."""

import pytest
from clip_sittings import active
from sittings import EXAMPLES, gap, heads, sitting
from test_panel_fingers import with_fingers

from pose_lift.core.body.hand_skeleton import HAND_MARKS

pytestmark = pytest.mark.usefixtures("addon")


def clip(bpy):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv"))
    bpy.context.scene.frame_set(5)
    return active(bpy)


def two_views(bpy):
    sitting(bpy)
    bpy.ops.pose_lift.add_view(filepath=str(EXAMPLES / "kick_second.jpg"))
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_second_markers.csv"))
    bpy.ops.pose_lift.solve()
    return bpy.context.scene.pose_lift.references


def test_a_new_mannequin_takes_a_clip_only_if_its_rig_is_gone(bpy):
    reference = clip(bpy)
    rig = reference.rig
    assert bpy.ops.pose_lift.add_mannequin() == {"FINISHED"} and reference.rig == rig
    bpy.data.objects.remove(rig)
    assert bpy.ops.pose_lift.add_mannequin() == {"FINISHED"} and reference.rig == bpy.context.object


def test_a_clip_with_no_rig_refuses_changes_of_its_markers(bpy):
    reference = clip(bpy)
    bpy.data.objects.remove(reference.rig)
    with pytest.raises(RuntimeError, match="rig is gone"):
        bpy.ops.pose_lift.hide_marker(marker="left_wrist")
    assert not reference.markers["left_wrist"].hidden


def test_a_clip_or_view_whose_picture_was_deleted_is_no_free_pose(bpy):
    view = two_views(bpy)[1]
    bpy.data.objects.remove(view.empty)
    assert bpy.ops.pose_lift.clear_markers() == {"FINISHED"} and not view.is_free
    reference = clip(bpy)
    bpy.data.objects.remove(reference.empty)
    bpy.context.scene.frame_set(900)
    assert not reference.markers and not reference.is_free


def test_a_view_that_becomes_a_clip_leaves_its_pose_and_its_rolls(bpy):
    from pose_lift.pose_lift_addon.operators.animation import key_movie
    from pose_lift.pose_lift_addon.operators.jobs import Job
    from pose_lift.pose_lift_addon.reference.clip import store

    landmarks = store.clip_of(clip(bpy)).track.landmarks
    bpy.ops.pose_lift.remove_reference()
    first, second = two_views(bpy)
    second.roll_head = 0.5
    job = Job()
    job.report = lambda *_: None
    list(key_movie(job, bpy.context, second, landmarks, 1, 20, 1))
    assert second.is_clip and not (first.other_views or second.other_views or second.roll_head)


def test_markers_for_a_view_with_no_picture_leave_it_a_view(bpy):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    active(bpy).locks = {"head"}
    bpy.ops.pose_lift.add_sheet_view()
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_second_markers.csv"))
    bpy.context.scene.pose_lift.active_index = 0
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    first, second = bpy.context.scene.pose_lift.references
    assert first == active(bpy) and first.name.startswith("kick_markers") and first.other_views == [second]
    assert first.locks == {"head"} and (first.empty.location - second.empty.location).length > 1


def test_the_views_that_stay_keep_the_settings_of_one_that_is_removed(bpy):
    references = two_views(bpy)
    references[1].locks = {"head"}
    bpy.ops.pose_lift.remove_reference()
    assert references[0].locks == {"head"}


def test_all_views_move_to_the_frame_on_which_their_pose_is_keyed(bpy):
    references = two_views(bpy)
    bpy.context.scene.frame_set(20)
    bpy.ops.pose_lift.key_pose()
    assert [view.frame for view in references] == [20, 20]


def test_a_picture_stays_while_another_scene_uses_it(bpy):
    sitting(bpy)
    other = bpy.context.scene.copy()
    bpy.ops.pose_lift.remove_reference()
    assert other.pose_lift.references[0].empty and "kick" not in bpy.context.scene.objects


def test_only_real_markers_of_a_picture_can_be_hidden(bpy):
    reference = sitting(bpy)
    with pytest.raises(RuntimeError, match="unknown"):
        bpy.ops.pose_lift.hide_marker(marker="tail")
    assert "tail" not in reference.markers
    bpy.ops.pose_lift.pose_freely()
    assert not bpy.ops.pose_lift.hide_marker.poll()


def test_a_close_up_has_no_joints_to_move_or_pin(bpy):
    reference = with_fingers(bpy, names=HAND_MARKS["left"])
    bpy.ops.pose_lift.solve()
    with pytest.raises(RuntimeError, match="only a hand"):
        bpy.ops.pose_lift.move_joint(joint="left_knee", offset=(0.1, 0.1, 0.1))
    with pytest.raises(RuntimeError, match="only a hand"):
        bpy.ops.pose_lift.pin(part="left_hand", target=reference.empty.name)
    assert not (reference.edits or reference.anchors) and "left_knee" not in reference.markers


def test_an_edit_whose_solve_is_refused_is_not_kept(bpy, tmp_path):
    reference = sitting(bpy)
    bpy.ops.pose_lift.straighten(limb="left_arm")
    bpy.context.scene.pose_lift.library = str(tmp_path / "gone.npz")
    before = reference.edits, tuple(reference.markers["right_wrist"].co)
    for name, given in (("move_joint", {"joint": "right_wrist", "offset": (0.1, 0.1, 0.1)}), ("remove_edit", {})):
        with pytest.raises(RuntimeError, match=r"gone\.npz"):
            getattr(bpy.ops.pose_lift, name)(**given)
        assert (reference.edits, tuple(reference.markers["right_wrist"].co)) == before


def test_a_pin_that_is_removed_with_no_rig_lets_go_of_its_object(bpy):
    reference = sitting(bpy)
    bpy.ops.pose_lift.pin(part="left_hand", target=reference.empty.name)
    bpy.data.objects.remove(reference.rig)
    bpy.ops.pose_lift.remove_edit(all=True)
    assert not reference.anchors


def test_a_rig_with_no_fingers_is_mirrored_though_a_shape_was_chosen(bpy):
    from pose_lift.core.rigs.mannequin_hands import FINGER_NAMES

    bpy.ops.pose_lift.add_mannequin()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    for name in FINGER_NAMES:
        rig.data.edit_bones.remove(rig.data.edit_bones[name])
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose_lift.pose_freely()
    bpy.ops.pose_lift.move_joint(joint="left_wrist", offset=(0, -0.2, 0.3))
    active(bpy).left_hand.shape, before = "FIST", heads(bpy, rig)
    assert bpy.ops.pose_lift.mirror() == {"FINISHED"} and gap(heads(bpy, rig), before) > 0.2
