"""`--edits` on the command line."""

import json
from dataclasses import replace

import numpy as np
import pytest
from landmark_files import COCO18, flat, openpose, write
from poses import photograph, stepping
from test_batch import batch, statuses
from test_cli import command, joints_in

from pose_lift import api

WRIST = api.JOINT_NAMES.index("left_wrist")


def clip(path):
    """Its frames run from 101 to 190."""
    landmarks = photograph(stepping(90), fps=30.0)[0]
    api.write_landmarks(path, replace(landmarks, frames=landmarks.frames + 100))
    return path


def edits(path, *stored):
    path.write_text(json.dumps({"version": 1, "edits": stored}))
    return path


@pytest.mark.parametrize("flags", [(), ("--stills",)])
def test_frames_are_the_inputs_own(tmp_path, flags):
    source, file = (
        clip(tmp_path / "a.csv"),
        edits(tmp_path / "e.json", {"frame": 140, "joint": "left_wrist", "depth": 0.1}),
    )
    assert command("lift", source, "-o", tmp_path / "plain.csv", *flags) == 0
    assert command("lift", source, "-o", tmp_path / "edited.csv", "--edits", file, *flags) == 0
    (frames, plain), (_, edited) = joints_in(tmp_path / "plain.csv"), joints_in(tmp_path / "edited.csv")
    depths = [(each[:, WRIST] - each[:, 0])[frames == 140, 2][0] for each in (plain, edited)]
    assert abs(depths[1] - 0.1) < 0.01 < 0.1 < abs(depths[0] - 0.1)
    np.testing.assert_allclose(edited[abs(frames - 140) >= 30], plain[abs(frames - 140) >= 30], atol=2e-4)


def test_a_frame_that_is_not_there_is_refused_by_name(tmp_path, capsys):
    file = edits(tmp_path / "e.json", {"frame": 40, "floor": "left_hand"})
    assert command("lift", clip(tmp_path / "a.csv"), "-o", tmp_path / "out.csv", "--edits", file) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "e.json" in line and "left_hand on the floor on frame 40" in line and "101 to 190" in line
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("flags", [(), ("--stills",)])
def test_contradictions_give_a_pose_and_are_named(tmp_path, capsys, flags):
    both = {"frame": 120, "touch": ["left_hand", "head"]}, {"frame": 120, "joint": "left_wrist", "depth": 2.5}
    assert (
        command(
            "lift",
            clip(tmp_path / "a.csv"),
            "-o",
            tmp_path / "out.csv",
            "--edits",
            edits(tmp_path / "e.json", *both),
            *flags,
        )
        == 0
    )
    assert (
        "could not be met" in (said := capsys.readouterr().err)
        and "left_wrist at a depth of 2.50 m on frame 120" in said
    )
    joints = joints_in(tmp_path / "out.csv")[1]
    assert np.linalg.norm(joints - joints[:, :1], axis=-1).max() < 1.5


def test_a_batch_takes_each_inputs_edits_and_counts_them_as_input(tmp_path):
    for folder in ("in", "edits"):
        (tmp_path / folder).mkdir()
    clip(tmp_path / "in" / "a.csv"), clip(tmp_path / "in" / "b.csv")
    for depth, status in ((0.1, "done"), (0.1, "skipped"), (-0.1, "done")):
        edits(tmp_path / "edits" / "a.json", {"frame": 140, "joint": "left_wrist", "depth": depth})
        assert statuses(batch(tmp_path, "--edits", tmp_path / "edits")[1])["a.csv"] == status
        found = [joints_in(tmp_path / "out" / name)[1][39] for name in ("a.csv", "b.csv")]
        assert [abs(each[WRIST, 2] - each[0, 2] - depth) < 0.01 for each in found] == [True, False]


def test_a_batch_does_again_just_the_input_whose_edits_have_changed(tmp_path):
    names = [*(f"take{number}" for number in range(1, 6)), "walk"]  # these look like the frames of a clip, and a stray
    for name in names:
        api.write_landmarks(tmp_path / "in" / f"{name}.csv", photograph(stepping(1))[0])
        api.write_edits(tmp_path / "edits" / f"{name}.json", [])
    batch(tmp_path, "--edits", tmp_path / "edits")
    for name in ("walk", "take2"):
        edits(tmp_path / "edits" / f"{name}.json", {"straight": "left_arm"})
        found = statuses(batch(tmp_path, "--edits", tmp_path / "edits")[1])
        assert [each for each, status in found.items() if status != "skipped"] == [f"{name}.csv"]


@pytest.mark.parametrize(("source", "name"), [("take.2", "take.2"), ("take.2/walk_*_keypoints.json", "walk")])
def test_a_clip_of_many_files_takes_the_edits_that_are_named_as_its_output_is(tmp_path, source, name):
    for frame, row in enumerate(flat(COCO18, 0.9)):
        write(tmp_path / "take.2" / f"walk_{frame:012}_keypoints.json", openpose(row))
    edits(tmp_path / f"{name}.json", {"straight": "left_arm"})
    assert api.lift(tmp_path / source, api.LiftOptions(edits_file=tmp_path)).edits == (api.edits.Straight("left_arm"),)


def test_landmarks_in_the_folder_of_edits_are_not_their_own_edits(tmp_path):
    source = write(tmp_path / "walk.json", openpose(flat(COCO18, 0.9)[0]))
    assert api.lift(source, api.LiftOptions(edits_file=tmp_path)).edits == ()


@pytest.mark.parametrize("mirror", [False, True])
def test_a_touch_and_a_pin_are_keyed_on_a_rig_of_other_proportions(bpy, tmp_path, mirror):
    from pose_lift.benchmarks.held_on_rigs import DeformedSkin
    from pose_lift.core.body.skeleton import LENGTH_NAMES, MEAN_LENGTHS
    from pose_lift.pose_lift_addon.armature.keying import key_takes
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle

    file = edits(
        tmp_path / "e.json",
        {"frames": [120, 150], "touch": ["left_hand", "left_hip"]},
        {"frames": [120, 150], "pin": "right_hand"},
    )
    take = api.lift(clip(tmp_path / "a.csv"), api.LiftOptions(edits_file=file)).take()
    obj = add_mannequin(MEAN_LENGTHS * np.where(np.isin(LENGTH_NAMES, ("shoulder_out", "forearm")), 1.3, 1))
    touch = api.edits.Touch(*(("right_hand", "right_hip") if mirror else ("left_hand", "left_hip")))
    skin, gaps, places = DeformedSkin(rig_handle(obj)), {}, []
    bpy.context.scene.render.fps = 30
    for is_held in (False, True):
        key_takes(obj, [take if is_held else replace(take, edits=())], api.KeyOptions(mirror=mirror))
        for frame in range(20, 51, 5):
            bpy.context.scene.frame_set(frame)
            gaps.setdefault(is_held, []).append(abs(skin.gap(touch, take.solution.motion.lengths[0])))
            hand = obj.pose.bones["hand.L" if mirror else "hand.R"]
            places.append(np.array(hand.head.lerp(hand.tail, 0.65)))
    assert max(gaps[True]) < 0.01 and max(gaps[False]) > 0.03
    assert np.ptp(places[-7:], axis=0).max() < 0.01
