"""Several views in Blender: of a reference's pose, and of a take that is keyed from files."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from clip_sittings import active, apart, played
from figures import write_video
from poses import photograph
from sittings import drag, gap, heading, heads
from takes import calibration_text, dance, filmed, millimetres, reaching
from test_calibration import bent

from pose_lift import api
from pose_lift.core.body.vocabulary import both_sides
from pose_lift.core.posing import record

pytestmark = pytest.mark.usefixtures("addon")
DANCE = dance()
POSE = DANCE[490]
FRONT, SIDE = (photograph(POSE, azimuth=each)[0] for each in (10, 95))
LIMBS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
BONES = both_sides("upper_arm", "forearm", "hand", "thigh", "shin", "foot")


def mark(bpy, folder, name, landmarks, operator):
    from PIL import Image

    Image.new("RGB", (1920, 1080)).save(folder / f"{name}.png")
    api.write_landmarks(folder / f"{name}.csv", landmarks)
    assert operator(filepath=str(folder / f"{name}.png")) == {"FINISHED"}
    bpy.ops.pose_lift.import_landmarks(filepath=str(folder / f"{name}.csv"))
    bpy.ops.pose_lift.solve()


def two_views(bpy, folder):
    """Both references, and the joints that the first gave alone."""
    bpy.ops.pose_lift.add_mannequin()
    mark(bpy, folder, "front", FRONT, bpy.ops.pose_lift.load_reference)
    alone = heads(bpy, bpy.context.object)
    mark(bpy, folder, "side", SIDE, bpy.ops.pose_lift.add_view)
    return *bpy.context.scene.pose_lift.references, alone


def off(joints, motion=POSE):
    return millimetres(np.array([[joints[name] for name in BONES]]), motion.joints(LIMBS))


def pixels(bpy, camera, points, size=(1920, 1080)):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    bpy.context.view_layer.update()
    shares = np.array([world_to_camera_view(bpy.context.scene, camera, Vector(point))[:2] for point in points])
    return (shares * (1, -1) + (0, 1)) * size


def test_a_second_view_improves_the_pose_and_leaves_the_character_facing_as_it_did(bpy, tmp_path):
    front, side, alone = two_views(bpy, tmp_path)
    both = heads(bpy, front.rig)
    assert off(both) < 0.7 * off(alone) and abs(heading(both) - heading(alone)) < 15
    assert not (front.empty.hide_viewport or side.empty.hide_viewport or side.problem)
    bpy.context.scene.pose_lift.active_index = 0
    bpy.ops.pose_lift.solve()
    assert gap(heads(bpy, front.rig), both) < 0.04


def test_dragging_in_either_view_solves_both(bpy, tmp_path):
    from pose_lift.pose_lift_addon.viewport.other_views import line_in

    front, side, _ = two_views(bpy, tmp_path)
    before, settings = heads(bpy, front.rig), bpy.context.scene.pose_lift
    elbow, wrist = POSE.joints(("left_elbow", "left_wrist"))[0]
    wanted = elbow + np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]]) @ (wrist - elbow)
    cameras = [photograph(POSE, azimuth=each)[1] for each in (10, 95)]
    targets = [camera.project(wanted[None, None])[0, 0] for camera in cameras]
    drag(bpy, side, "left_wrist", targets[1] - side.markers["left_wrist"].co)
    start, end = line_in(front, side, "left_wrist")
    assert abs(np.linalg.det([end - start, targets[0] - start])) / np.linalg.norm(end - start) < 12
    settings.active_index = 0
    drag(bpy, front, "left_wrist", targets[0] - front.markers["left_wrist"].co)
    for view, target in zip((front, side), targets, strict=True):
        solution = record.from_text(view.record).solution
        assert np.abs(solution.camera.project(solution.motion.marks(("left_wrist",))) - target).max() < 12
    after = heads(bpy, front.rig)
    assert np.linalg.norm(after["left_hand"] - before["left_hand"]) > 0.1
    assert np.linalg.norm(after["right_hand"] - before["right_hand"]) < 0.02


def test_each_view_has_its_matched_camera_and_they_share_their_settings(bpy, tmp_path):
    front, side, _ = two_views(bpy, tmp_path)
    side.locks = {"head"}
    bpy.ops.pose_lift.match_camera()
    bpy.context.scene.pose_lift.active_index = 0
    assert front.fits_rig and front.locks == {"head"}
    bpy.ops.pose_lift.match_camera()
    joints = heads(bpy, front.rig)
    for view, marks in ((front, FRONT), (side, SIDE)):
        seen = pixels(bpy, view.camera, [joints[name] for name in BONES])
        assert np.linalg.norm(seen - marks.named(LIMBS).points[0], axis=1).mean() < 8


def test_a_view_of_another_pose_is_named_and_has_no_say(bpy, tmp_path):
    bpy.ops.pose_lift.add_mannequin()
    mark(bpy, tmp_path, "front", FRONT, bpy.ops.pose_lift.load_reference)
    alone = heads(bpy, bpy.context.object)
    with pytest.raises(RuntimeError, match="side does not show the same pose as front"):
        mark(bpy, tmp_path, "side", photograph(reaching(), azimuth=95)[0], bpy.ops.pose_lift.add_view)
    front, side = bpy.context.scene.pose_lift.references
    drag(bpy, side, "head", (5, 0))
    assert side.problem == "side does not show the same pose as front" and gap(heads(bpy, front.rig), alone) < 1e-5
    bpy.context.scene.pose_lift.active_index = 0
    bpy.ops.pose_lift.solve()
    assert "shows another pose" in front.problem and gap(heads(bpy, front.rig), alone) < 1e-3


def test_views_are_saved_and_one_can_be_removed(bpy, tmp_path):
    front, _, alone = two_views(bpy, tmp_path)
    both = heads(bpy, front.rig)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "views.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "views.blend"))
    front, side = bpy.context.scene.pose_lift.references
    drag(bpy, side, "head", (0.1, 0))
    assert gap(heads(bpy, front.rig), both) < 0.01
    bpy.ops.pose_lift.remove_reference()
    bpy.ops.pose_lift.solve()
    assert gap(heads(bpy, bpy.context.scene.pose_lift.references[0].rig), alone) < 1e-3


def test_a_character_sheet_holds_both_views(bpy, tmp_path):
    from pose_lift.pose_lift_addon.reference import markers

    bpy.ops.pose_lift.add_mannequin()
    mark(bpy, tmp_path, "sheet", replace(FRONT, points=FRONT.points - (480, 0)), bpy.ops.pose_lift.load_reference)
    references = bpy.context.scene.pose_lift.references
    references[0].crop = (0, 0, 960, 1080)
    bpy.ops.pose_lift.add_sheet_view()
    assert tuple(references[1].crop) == (960, 0, 1920, 1080) and references[1].image == references[0].image
    for name, point in zip(SIDE.names, SIDE.points[0] + (480, 0), strict=True):
        markers.place(references[1], name, point)
    bpy.ops.pose_lift.solve()
    assert off(heads(bpy, references[0].rig)) < 22


@pytest.fixture
def take(tmp_path):
    """Landmarks at 30 and 50 frames a second, each with a movie beside it."""
    views = {"front": filmed(DANCE, 20, seconds=3), "side": filmed(DANCE, 100, 3.5, seconds=4, fps=50)}
    for name, (landmarks, _, _) in views.items():
        api.write_landmarks(tmp_path / f"{name}.csv", landmarks)
        write_video(tmp_path / f"{name}.mp4", np.zeros((len(landmarks), 36, 64, 3), np.uint8), int(landmarks.fps))
    return views


def check_cameras(bpy, take, rig):
    scene = bpy.context.scene
    for frame in (1, 40, 88):
        scene.frame_set(frame)
        joints = heads(bpy, rig)
        for name, (landmarks, _, _) in take.items():
            camera = scene.objects[f"{name} Camera"]
            background = camera.data.background_images[0]
            user = background.image_user
            shown = frame - user.frame_start + user.frame_offset
            assert background.image.name == f"{name}.mp4" and user.frame_duration >= 90
            assert shown == pytest.approx(((frame - 1) / 30 + 0.5 * (name == "side")) * landmarks.fps, abs=0.7)
            seen = pixels(bpy, camera, [joints[each] for each in BONES])
            assert np.linalg.norm(seen - landmarks.named(LIMBS).points[shown], axis=1).mean() < 16


def test_a_blend_has_every_camera_with_its_movie_in_step(bpy, tmp_path, take):
    lifted = api.lift(tmp_path / "front.csv", api.LiftOptions(views=(api.View(tmp_path / "side.csv"),)))
    api.key(lifted, tmp_path / "take.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "take.blend"))
    assert bpy.context.scene.camera.name == "front Camera" and len(bpy.data.cameras) == 2
    check_cameras(bpy, take, next(each for each in bpy.data.objects if each.type == "ARMATURE"))


def test_the_panel_keys_a_take_from_several_files_and_keeps_it_so(bpy, tmp_path, take):
    bpy.ops.pose_lift.add_mannequin()
    scene, rig = bpy.context.scene, bpy.context.object
    scene.render.fps, scene.pose_lift_animation.path = 30, str(tmp_path / "front.csv")
    bpy.ops.pose_lift.add_file_view(filepath=str(tmp_path / "side.csv"))
    for operator in (bpy.ops.pose_lift.key_file, bpy.ops.pose_lift.key_again, bpy.ops.pose_lift.key_file):
        scene.frame_set(1)
        assert operator() == {"FINISHED"} and len(bpy.data.cameras) == 2
        check_cameras(bpy, take, rig)
        assert off(heads(bpy, rig), take["front"][2][87]) < 22


def test_the_cameras_follow_their_files_when_the_project_is_copied(bpy, tmp_path, tmp_path_factory, take):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "take.blend"))
    bpy.context.scene.pose_lift_animation.path = "//front.csv"
    bpy.ops.pose_lift.add_file_view(filepath="//side.csv")
    bpy.ops.pose_lift.key_file()
    bpy.ops.wm.save_mainfile()
    there = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy") / "project")
    bpy.ops.wm.open_mainfile(filepath=str(there / "take.blend"))
    assert bpy.ops.pose_lift.key_file() == {"FINISHED"} and len(bpy.data.cameras) == 2
    shown = {bpy.path.abspath(lens.background_images[0].image.filepath) for lens in bpy.data.cameras}
    assert shown == {str(there / "front.mp4"), str(there / "side.mp4")}


def test_a_calibrated_clip_is_corrected_through_its_lens_and_keeps_its_place(bpy, tmp_path):
    from pose_lift.pose_lift_addon.reference.clip import store

    lens, scene = (-1.2, 0, 0, 0, 0), bpy.context.scene
    views = {name: filmed(DANCE, at, seconds=2, shift=(1.1, 0.4, 0)) for name, at in (("front", 20), ("side", 100))}
    for name, (landmarks, camera, _) in views.items():
        api.write_landmarks(tmp_path / f"{name}.csv", bent(landmarks, camera, lens))
    (tmp_path / "a.toml").write_text(calibration_text([camera for _, camera, _ in views.values()], views, 1, lens))
    bpy.ops.pose_lift.add_mannequin()
    scene.render.fps, scene.pose_lift_animation.calibration = 30, str(tmp_path / "a.toml")
    bpy.ops.pose_lift.add_file_view(filepath=str(tmp_path / "side.csv"))
    bpy.ops.pose_lift.key_file(filepath=str(tmp_path / "front.csv"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "take.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "take.blend"))
    before, reference, (straight, camera, _) = played(bpy, [30], "left_hand")[0, 0], active(bpy), views["front"]
    cell = 29, straight.names.index("left_wrist")
    raw = bent(straight, camera, lens).points[cell]
    assert np.linalg.norm(raw - straight.points[cell]) > 25
    bpy.context.scene.frame_set(30)
    assert np.allclose(reference.markers["left_wrist"].co, raw, atol=0.1), "markers lie on the movie"
    drag(bpy, reference, "left_wrist", (2, 0))
    corrected, wrist = played(bpy, [1, 30]), heads(bpy, reference.rig)["left_hand"]
    seen = pixels(bpy, bpy.data.objects["front Camera"], [wrist, before])
    assert store.edits_of(reference) and not reference.problem and np.linalg.norm(seen[0] - seen[1]) < 12
    bpy.ops.pose_lift.key_again()
    assert apart(played(bpy, [1, 30]), corrected).max() < 0.01


def test_the_rest_of_the_panel_works_in_a_further_view(bpy, tmp_path):
    from pose_lift.core.body.edits import Straight, Touch
    from pose_lift.pose_lift_addon.reference import changes, edits, markers

    front, side, _ = two_views(bpy, tmp_path)
    operators, before = bpy.ops.pose_lift, heads(bpy, front.rig)
    operators.alternative()
    operators.mirror()
    assert front.mirrored and gap(heads(bpy, front.rig), before) > 0.1
    operators.mirror()
    assert gap(heads(bpy, front.rig), before) < 0.01
    side.locks = {"left_leg"}
    operators.flip(segment="right_shin")
    for edit in (Straight("right_arm"), Touch("left_hand", "head")):
        with changes.begin(bpy.context, side) as change:
            change.put(edit)
    assert edits.read(front) == edits.read(side)[1:] and len(edits.read(front)) == 2
    edits.write(side, ())
    operators.clear_markers()
    for name, point in zip(SIDE.names, SIDE.points[0], strict=True):  # as when picking
        markers.place(side, name, point)
        changes.solve_if_ready(bpy.context, side)
    assert gap(heads(bpy, front.rig), before) < 0.05 and operators.key_pose() == {"FINISHED"}
