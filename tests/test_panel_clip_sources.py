"""Clips from movies, of several people, on other rigs, and from a file that an earlier build saved."""

from pathlib import Path

import numpy as np
import pytest
from clip_sittings import active, add_ik_empty, add_rigify, apart, drag, edits_of, played
from figures import render_mannequin, write_video
from landmark_files import COCO18, openpose, write
from poses import photograph, stepping
from rigs import keys_of
from sittings import EXAMPLES, heads

from pose_lift.core.detection.mediapipe.models import unavailable

pytestmark = pytest.mark.usefixtures("addon")
KICK, FRAMES = str(EXAMPLES / "kick.csv"), range(1, 73)


@pytest.mark.skipif(bool(unavailable()), reason="needs the detector")
def test_no_frame_of_a_movie_is_detected_twice(bpy, tmp_path, monkeypatch):
    from pose_lift.core.detection import references
    from pose_lift.pose_lift_addon.reference import picture_files
    from pose_lift.pose_lift_addon.reference.clip import store

    write_video(tmp_path / "a.mp4", [picture for picture, *_ in render_mannequin(stepping(8), tmp_path)])
    bpy.ops.wm.read_homefile(use_empty=True)
    searched, detect_film, operators = [], references.detect_film, bpy.ops.pose_lift

    def counted(film, *arguments, **options):
        searched.append((film.first, film.last))
        return detect_film(film, *arguments, **options)

    monkeypatch.setattr(references, "detect_film", counted)
    operators.add_mannequin()
    operators.load_reference(filepath=str(tmp_path / "a.mp4"))
    operators.detect_keys(frame_start=3, frame_end=6)
    drag(bpy, 4, offset=(0, -30))
    for step in (operators.detect, operators.detect_keys, operators.detect_keys, operators.key_again):
        assert step() == {"FINISHED"}
    reference = active(bpy)
    assert searched == [(3, 6), (1, 2), (7, 8)] and edits_of(reference)[0].frames == (4, 4)
    assert reference.rig.animation_data.action.frame_range[:] == (1, 8)
    assert reference.rig.animation_data.action.name.startswith("a.")

    bpy.context.scene.render.fps = 15
    for _ in range(2):
        operators.key_file(filepath=str(tmp_path / "a.mp4"))
        monkeypatch.setattr("pose_lift.core.pipeline._detected", None)
    bpy.context.scene.frame_set(3)
    assert picture_files.movie_frame(active(bpy), 3) == 5, "the movie keeps in step with keys at another rate"
    operators.detect_keys(frame_start=2, frame_end=3)
    assert store.layout_of(active(bpy)).options.frame_range == (3, 5), "a range means what plays in it"


@pytest.mark.parametrize(("has", "wanted"), [("nothing", (50, 7)), ("a range", (50, 90)), ("keys", (24, 250))])
def test_only_a_file_with_nothing_in_time_takes_its_movies(bpy, tmp_path, has, wanted):
    from pose_lift.pose_lift_addon.reference import picture_files

    write_video(tmp_path / "a.mp4", np.zeros((7, 36, 64, 3), np.uint8), 50)
    bpy.ops.pose_lift.add_mannequin()
    scene = bpy.context.scene
    scene.frame_end = 90 if has == "a range" else 250
    if has == "keys":
        bpy.context.object.keyframe_insert("location")
    bpy.ops.pose_lift.load_reference(filepath=str(tmp_path / "a.mp4"))
    assert scene.render.fps == 24, "a script sets its own"
    picture_files.take_movies_time(scene, active(bpy))
    assert (scene.render.fps, scene.frame_end) == wanted


def test_everyone_gets_a_reference(bpy, tmp_path):
    points = photograph(stepping(12), tuple(COCO18))[0].points
    figures = [np.dstack([points * size + (x, 0), np.ones((12, 18))]) for size, x in ((1, -400), (0.8, 600))]
    path = write(tmp_path / "two.json", [openpose(*pair) for pair in zip(*figures, strict=True)])
    bpy.ops.pose_lift.add_mannequin()
    bpy.context.scene.pose_lift_animation.everyone = True
    bpy.ops.pose_lift.key_file(filepath=str(path))
    settings, frames = bpy.context.scene.pose_lift, range(1, 9)
    first, second = settings.references
    assert active(bpy) == first and first.rig != second.rig and first.empty == second.empty
    main = played(bpy, frames)
    settings.active_index = 1
    other = played(bpy, frames)
    drag(bpy, 4, offset=(40, -40))
    assert apart(played(bpy, frames), other).max() > 0.05 and not edits_of(first)
    settings.active_index = 0
    assert np.array_equal(played(bpy, frames), main)


@pytest.mark.parametrize("add", [add_rigify, add_ik_empty])
def test_a_drag_on_other_rigs_gives_what_keying_again_gives(bpy, add):
    add(bpy)
    bpy.context.scene.render.fps = 30
    bpy.ops.pose_lift.key_file(filepath=KICK)
    before = played(bpy, FRAMES)
    drag(bpy, 36)
    corrected = played(bpy, FRAMES)
    bpy.ops.pose_lift.key_again()
    assert apart(played(bpy, FRAMES), corrected).max() < 0.05 * apart(corrected, before).max()


def test_a_loop_stays_closed(bpy):
    bpy.ops.pose_lift.add_mannequin()
    bpy.context.scene.pose_lift_animation.loop = True
    bpy.ops.pose_lift.key_file(filepath=KICK)
    before = played(bpy, [6])
    drag(bpy, 6)
    turns = [
        keys[:, 1] for (path, _), keys in keys_of(active(bpy).rig.animation_data.action).items() if "rotation" in path
    ]
    assert max(abs(each[0] - each[-1]) for each in turns) < 1e-3 and apart(played(bpy, [6]), before) > 0.1


def test_a_roll_is_keyed_and_fades(bpy):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.key_file(filepath=KICK)
    scene, reference = bpy.context.scene, active(bpy)

    def turns():
        return [
            scene.frame_set(frame) or reference.rig.pose.bones["head"].matrix.to_quaternion() for frame in (5, 28, 30)
        ]

    before = turns()
    reference.roll_head = 0.6
    far, near, own = (one.rotation_difference(other).angle for one, other in zip(turns(), before, strict=True))
    assert far < 1e-3 and 0.3 < near < own == pytest.approx(0.6, abs=0.02) and reference.roll_head == 0


def test_a_matched_camera_follows_the_clip(bpy):
    from pose_lift.benchmarks.panel import match_errors

    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.key_file(filepath=KICK)
    bpy.ops.pose_lift.match_camera()
    bpy.context.scene.frame_set(29)
    assert match_errors(active(bpy)).mean() < 0.03 * active(bpy).size[1] and not edits_of(active(bpy))


def test_a_saved_clip_opens_and_is_corrected_further(bpy):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "clip-v1.blend"))
    reference = active(bpy)
    bpy.context.scene.frame_set(6)
    corrected = heads(bpy, reference.rig)["right_hand"]
    assert reference.markers["right_wrist"].moved and not reference.problem
    bpy.ops.pose_lift.remove_clip_edit()
    assert np.linalg.norm(heads(bpy, reference.rig)["right_hand"] - corrected) > 0.1
    drag(bpy, 3)
    assert len(edits_of(reference)) == 1


def test_a_clips_fingers_are_kept_and_corrected(bpy, tmp_path):
    from pose_lift.benchmarks import workloads

    workloads._WRITERS["fingers.csv"](tmp_path / "fingers.csv", 60)
    bpy.ops.pose_lift.add_mannequin()
    bpy.context.scene.render.fps = 30
    bpy.ops.pose_lift.key_file(filepath=str(tmp_path / "fingers.csv"))
    reference = active(bpy)
    bpy.context.scene.frame_set(30)
    before, markers = keys_of(reference.rig.animation_data.action), reference.markers
    drag(bpy, 30, "left_index_4", np.subtract(markers["left_index_1"].co, markers["left_index_4"].co))
    after = keys_of(reference.rig.animation_data.action)
    moved = {path for (path, axis), keys in before.items() if abs(after[path, axis] - keys)[29, 1] > 0.05}
    assert any("index" in path for path in moved) and not any(".R" in path for path in moved)
    drag(bpy, 45)
    assert [edit.marker for edit in edits_of(reference)] == ["left_index_4", "right_wrist"]
