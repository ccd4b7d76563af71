"""A clip as a reference, on real Blender without a window: its frames, its edits and its keys."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from clip_sittings import FRAMES, WRIST, active, apart, drag, edits_of, played
from rigs import curves_in, keys_of, world_heads
from sittings import EXAMPLES, bones_of

from pose_lift.core.body.edits import Flip, MarkerAt, OnFloor, Swap
from pose_lift.core.io.edits_file import read_edits
from pose_lift.core.io.landmarks.csv_writer import write_landmarks

pytestmark = pytest.mark.usefixtures("addon")


@pytest.fixture(scope="module")
def landmarks():
    from pose_lift.benchmarks.workloads import long_clip

    clip = long_clip(FRAMES)
    return type(clip)(**vars(clip) | {"frames": clip.frames + 1000})


@pytest.fixture
def keyed(bpy, landmarks, tmp_path):
    """Keys the clip, whose frames are numbered from 1001, with these options, and gives its reference."""

    def key(fps=30, **options):
        bpy.context.scene.render.fps = fps
        write_landmarks(tmp_path / "kicks.csv", landmarks)
        if not bpy.context.object:
            bpy.ops.pose_lift.add_mannequin()
        for name, value in options.items():
            setattr(bpy.context.scene.pose_lift_animation, name, value)
        assert bpy.ops.pose_lift.key_file(filepath=str(tmp_path / "kicks.csv")) == {"FINISHED"}
        return active(bpy)

    return key


def test_the_markers_follow_the_playhead(bpy, keyed, landmarks):
    reference, column = keyed(fps=15, start_frame=11), landmarks.names.index(WRIST)
    assert reference.is_clip and reference.frame == 11 and not reference.markers and not reference.image
    for frame, row in ((11, 0), (40, 58), (12, 2)):
        bpy.context.scene.frame_set(frame)
        assert np.allclose(reference.markers[WRIST].co, landmarks.points[row, column], atol=0.01)
    assert len(reference.clip.store["clip"]) < 600 * FRAMES


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mirror": True},
        {"step": 4},
        {"tolerance": 0.01},
        {"destination": "nla"},
        {"destination": "overwrite", "root_motion": "object"},
    ]
    + [{"root_motion": each} for each in ("root", "object", "in_place")],
    ids=str,
)
def test_a_drag_changes_the_keys_nearby_and_no_others(bpy, keyed, options):
    reference, hand = keyed(**options), "left_hand" if options.get("mirror") else "right_hand"
    before, was = played(bpy), played(bpy, [103], hand)
    preview = drag(bpy, 103)
    assert [(type(edit), edit.frames) for edit in edits_of(reference)] == [(MarkerAt, (1103, 1103))]
    assert reference.markers[WRIST].moved and len(bpy.data.actions) == 1
    now = played(bpy, [103], hand)
    assert apart(now, was) > 0.15 and apart(now, preview[hand]) < 0.3 * apart(now, was)
    change = apart(played(bpy), before)
    assert max(change[:72].max(), change[133:].max()) < 1e-3 and np.abs(np.diff(change)).max() < 0.4 * change.max()
    bpy.context.scene.frame_set(103)
    bpy.ops.pose_lift.remove_clip_edit()
    assert apart(played(bpy), before).max() < (0.01 if {"step", "tolerance"} & options.keys() else 1e-3)
    assert not (reference.clip.listed or reference.clip.store["repairs"] or reference.markers[WRIST].moved)


def test_corrected_keys_are_those_that_keying_again_gives(bpy, keyed):
    keyed()
    for frame in (40, 48, 150):
        drag(bpy, frame)
    corrected = played(bpy)
    bpy.ops.pose_lift.key_again()
    assert len(bpy.data.actions) == 2 and apart(played(bpy), corrected).max() < 0.01
    assert keyed() == active(bpy) and len(bpy.context.scene.pose_lift.references) == len(bpy.data.texts) == 1
    assert apart(played(bpy), corrected).max() < 0.01


@pytest.mark.parametrize("travel", ["root", "object"])
def test_keying_again_from_any_frame_leaves_the_clip_where_it_was(bpy, keyed, travel):
    keyed(root_motion=travel)
    before = played(bpy, [1, 100])
    for again in (bpy.ops.pose_lift.key_again, keyed):
        bpy.context.scene.frame_set(40)
        again()
        assert apart(played(bpy, [1, 100]), before).max() < 0.002


def test_the_animators_own_keys_stay(bpy, keyed):
    rig = keyed().rig
    bpy.context.scene.frame_set(96)
    rig.pose.bones["upper_arm.R"].rotation_quaternion = (0.9, 0.4, 0, 0)
    bpy.ops.pose_lift.key_pose()
    rig.pose.bones["forearm.R"].rotation_quaternion = (0.7, 0, 0, 0.7)
    rig.pose.bones["forearm.R"].keyframe_insert("rotation_quaternion", frame=108)
    rig.keyframe_insert("scale", frame=103)
    before = keys_of(rig.animation_data.action)
    drag(bpy, 103)
    after = keys_of(rig.animation_data.action)
    assert active(bpy).frame == 1 and np.array_equal(after["scale", 0], before["scale", 0])
    for bone, row in (("upper_arm.R", 95), ("forearm.R", 107)):
        change = np.array([after[key] - before[key] for key in before if f'"{bone}"].rotation' in key[0]])
        assert not change[:, row].any() and change[:, 102].any()


def test_each_kind_of_edit_is_kept_on_its_frame(bpy, keyed):
    reference, operators, scene = keyed(), bpy.ops.pose_lift, bpy.context.scene
    steps = {
        "Flip": lambda: operators.flip(segment="right_forearm"),
        "MarkerAt": lambda: operators.hide_marker(marker="left_knee"),
        "Swap": lambda: operators.swap_sides(part="LEGS"),
        "Depth": lambda: operators.move_joint(joint="left_wrist", offset=(0.1, 0.1, 0)),
        "Touch": lambda: operators.touch(part="left_hand", other="left_hip"),
        "OnFloor": lambda: operators.on_floor(part="right_foot"),
        "Straight": lambda: operators.straighten(limb="left_arm"),
    }
    for at, (kind, step) in enumerate(steps.items()):
        scene.frame_set(frame := 10 + 28 * at)
        assert step() == {"FINISHED"}
        assert (edits_of(reference)[-1].subject[0], edits_of(reference)[-1].frames) == (kind, (1000 + frame,) * 2)
    scene.frame_set(66)
    operators.swap_sides(part="LEGS")
    assert not any(isinstance(edit, Swap) for edit in edits_of(reference)), "swapping again takes it back"
    scene.frame_set(11)
    assert not reference.edits


def test_an_edit_is_held_over_a_range_found_and_removed(bpy, keyed):
    reference, scene = keyed(), bpy.context.scene
    scene.frame_set(50)
    bpy.ops.pose_lift.flip(segment="right_forearm")
    before = played(bpy)
    reference.clip.listed[0].last = 1090
    assert apart(played(bpy), before)[85] > 0.02
    scene.frame_set(70)
    bpy.ops.pose_lift.flip(segment="right_forearm")
    (flip,) = edits_of(reference)
    assert isinstance(flip, Flip) and flip.frames == (1050, 1090), "a change is to all its frames"
    reference.clip.listed[0].first = 5000
    assert (
        edits_of(reference)[0].frames == (1200, 1200) == (reference.clip.listed[0].first, reference.clip.listed[0].last)
    )
    drag(bpy, 20)
    for backwards, frame in ((False, 200), (False, 20), (True, 200)):
        bpy.ops.pose_lift.jump(target="EDIT", backwards=backwards)
        assert scene.frame_current == frame
    bpy.ops.pose_lift.remove_clip_edit(index=0)
    assert [type(edit) for edit in edits_of(reference)] == [MarkerAt]


def test_undo_redo_save_reopen_and_go_on(bpy, keyed, tmp_path):
    keyed()
    states = [played(bpy)]
    bpy.ops.ed.undo_push()
    drag(bpy, 103)
    states.append(played(bpy))
    bpy.ops.ed.undo_push()
    for step, state, count in ((bpy.ops.ed.undo, states[0], 0), (bpy.ops.ed.redo, states[1], 1)):
        step()
        assert len(edits_of(active(bpy))) == count and np.array_equal(played(bpy), state)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (tmp_path / "kicks.csv").unlink()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    drag(bpy, 108)
    assert len(edits_of(active(bpy))) == 2 and apart(played(bpy), states[1]).max() > 0.05
    bpy.ops.pose_lift.remove_clip_edit(everywhere=True)
    assert apart(played(bpy), states[0]).max() < 1e-3
    bpy.ops.pose_lift.remove_reference()
    assert not bpy.data.texts and bpy.data.actions


def test_edits_are_saved_and_loaded(bpy, keyed, tmp_path):
    reference = keyed()
    drag(bpy, 103)
    corrected, path = played(bpy), tmp_path / "edits.json"
    bpy.ops.pose_lift.save_edits(filepath=str(path))
    assert read_edits(path) == edits_of(reference)
    bpy.ops.pose_lift.remove_clip_edit(everywhere=True)
    for _ in range(2):
        bpy.ops.pose_lift.load_edits(filepath=str(path))
    assert len(edits_of(reference)) == 1 and apart(played(bpy), corrected).max() < 1e-3
    path.write_text(json.dumps({"edits": [{"floor": "left_foot"}, {"frame": 40, "hide": WRIST}]}))
    with pytest.raises(RuntimeError, match=r"edits.json.*frame 40.*runs from 1001 to 1200"):
        bpy.ops.pose_lift.load_edits(filepath=str(path))
    assert not any(isinstance(edit, OnFloor) for edit in edits_of(reference))


def retime(bpy, rig, change):
    for curve in curves_in(rig.animation_data.action):
        for key in curve.keyframe_points:
            key.co_ui.x = change(key.co.x)
        curve.update()
    bpy.context.view_layer.update()


@pytest.mark.parametrize("scale", [1, 2])
def test_the_clip_goes_where_its_keys_go(bpy, keyed, landmarks, scale):
    reference = keyed()
    retime(bpy, reference.rig, lambda frame: scale * frame + 500)
    assert reference.frame == 500 + scale
    frames = [500 + scale * frame for frame in (3, 103)]
    before = played(bpy, frames)
    drag(bpy, frames[1])
    assert edits_of(reference)[0].frames == (1103, 1103)
    assert (apart(played(bpy, frames), before) > (0, 0.15)).tolist() == [False, True]


def test_keys_that_are_not_the_clips_are_left_alone(bpy, keyed):
    from pose_lift.core.errors import InputError

    reference = keyed()
    action = reference.rig.animation_data.action
    retime(bpy, reference.rig, lambda frame: frame + 30 * (frame > 100))
    before = keys_of(action)
    with pytest.raises(InputError, match="Only some"):
        drag(bpy, 150)
    reference.rig.animation_data.action = bpy.data.actions.new("Another")
    with pytest.raises(InputError, match="does not play the clip's keys"):
        drag(bpy, 150)
    assert not edits_of(reference) and all(np.array_equal(keys, before[name]) for name, keys in keys_of(action).items())


def test_a_range_is_keyed_again_in_its_place_and_the_clip_stays_whole(bpy, keyed):
    reference, settings = keyed(), bpy.context.scene.pose_lift_animation
    before = played(bpy)
    settings.destination, settings.use_range, settings.frame_range = "overwrite", True, (1080, 1100)
    bpy.ops.pose_lift.key_again()
    change = apart(played(bpy), before)
    assert reference.frame == 1 and change.max() < 0.02 and not change[:79].any() and not change[100:].any()
    drag(bpy, 150)
    assert edits_of(reference)[0].frames == (1150, 1150) and apart(played(bpy), before)[149] > 0.1


def test_a_copy_of_the_scene_has_edits_of_its_own(bpy, keyed):
    original = keyed()
    before = keys_of(original.rig.animation_data.action)
    bpy.ops.scene.new(type="FULL_COPY")
    drag(bpy, 103)
    assert not (edits_of(original) or original.clip.store["repairs"]) and active(bpy).clip.store["repairs"]
    assert all(np.array_equal(keys, before[name]) for name, keys in keys_of(original.rig.animation_data.action).items())


def test_a_clip_stays_active_past_a_still_and_stills_make_no_clip(bpy, keyed, tmp_path):
    scene = bpy.context.scene
    scene.frame_set(50)
    bpy.ops.pose_lift.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
    keyed()
    scene.frame_set(60)
    assert active(bpy).is_clip
    scene.pose_lift_animation.rows = "STILLS"
    bpy.ops.pose_lift.key_file(filepath=shutil.copy(EXAMPLES / "kick.csv", tmp_path))
    assert len(scene.pose_lift.references) == 2


def hand_on(bpy, frame):
    from pose_lift.core.posing.figure import Figure
    from pose_lift.pose_lift_addon.reference import changes

    bpy.context.scene.frame_set(frame)
    change = changes.begin(bpy.context, active(bpy))
    return (change.to_scene @ (*Figure.of(change.found, change.flesh, change.to_scene).middle("right_hand"), 1))[:3]


@pytest.mark.parametrize("options", [{}, {"mirror": True}, {"root_motion": "object"}, {"fps": 75}], ids=str)
def test_a_pin_goes_with_an_animated_object(bpy, keyed, tmp_path, options):
    def worst_gap():
        return max(np.linalg.norm(hand_on(bpy, frame) - bpy.data.objects["Ball"].location) for frame in frames)

    reference, scene = keyed(**options), bpy.context.scene
    first, middle, last = (round(1 + (row - 1) * scene.render.fps / 30) for row in (21, 27, 35))
    frames, place = range(first, last + 1), hand_on(bpy, middle)
    scene.collection.objects.link(ball := bpy.data.objects.new("Ball", None))
    for frame, rise in ((first, -0.1), (last, 0.15)):
        ball.location = place + np.array([0, 0, rise])
        ball.keyframe_insert("location", frame=frame)
    scene.frame_set(middle)
    bpy.ops.pose_lift.pin(part="right_hand", target="Ball")
    reference.clip.listed[0].first, reference.clip.listed[0].last = 1021, 1035
    assert scene.frame_current == middle and len(reference.clip.listed) == 1 and worst_gap() < 0.008

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ball.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "ball.blend"))
    bpy.ops.pose_lift.key_again()
    assert worst_gap() < 0.008
    bpy.ops.pose_lift.save_edits(filepath=str(tmp_path / "edits.json"))
    assert [edit.frames for edit in read_edits(tmp_path / "edits.json")] == [(n, n) for n in range(1021, 1036)]

    bpy.data.objects["Ball"].location.z -= 0.1
    bpy.data.objects["Ball"].keyframe_insert("location", frame=last)
    bpy.context.scene.frame_set(first)
    bpy.ops.pose_lift.pin(part="right_hand", target="Ball")
    assert len(active(bpy).clip.listed) == 1 and worst_gap() < 0.008, "pinning again takes up the object's new keys"
    bpy.ops.pose_lift.remove_clip_edit(index=0)
    assert not active(bpy).clip.anchors and not active(bpy).clip.store["repairs"]


@pytest.mark.parametrize("options", [{}, {"mirror": True}, {"root_motion": "root"}, {"root_motion": "object"}], ids=str)
def test_a_pin_holds_in_the_scene_over_its_range(bpy, keyed, options):
    middle = partial(hand_on, bpy)
    bpy.ops.pose_lift.add_mannequin()
    bpy.context.object.location, bpy.context.object.rotation_euler.z = (2, 1, 0), 0.8
    reference, frames = keyed(**options), (20, 26, 31, 36)
    assert np.ptp([*map(middle, frames)], axis=0).max() > 0.1
    bpy.ops.pose_lift.pin(part="right_hand", at=(target := middle(26) + np.array([0, 0, -0.08])))
    reference.clip.listed[0].first, reference.clip.listed[0].last = 1020, 1036
    assert np.linalg.norm([*map(middle, frames)] - target, axis=1).max() < 0.01


def test_the_command_repeats_the_panels_edits(bpy, keyed, tmp_path):
    from pose_lift.cli.main import run

    reference = keyed()
    drag(bpy, 103)
    for frame, step in ((40, {"other": "left_hip"}), (160, {})):
        bpy.context.scene.frame_set(frame)
        (bpy.ops.pose_lift.touch if step else bpy.ops.pose_lift.pin)(part="left_hand", **step)
    reference.clip.listed[-1].last = 1170
    corrected, names = played(bpy), [bone.name for bone in bones_of(reference.rig).values()]
    bpy.ops.pose_lift.save_edits(filepath=str(edits := tmp_path / "edits.json"))
    bpy.ops.wm.save_as_mainfile(filepath=str(rig := tmp_path / "shot.blend"))
    arguments = tmp_path / "kicks.csv", "--edits", edits, "--rig", rig, "-o", tmp_path / "out.blend"
    assert run(["key", *map(str, arguments)]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    for frame in range(1, FRAMES, 3):
        bpy.context.scene.frame_set(frame)
        found = world_heads(bpy, bpy.data.objects["Mannequin"], names)
        assert np.linalg.norm(found - corrected[frame - 1], axis=1).max() < 0.02, frame
