"""The panel's operators on real Blender, without a window."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from poses import stepping
from sittings import EXAMPLES, bones_of, drag, gap, heading, heads, sitting

from pose_lift.core.io.orientation import upright
from pose_lift.core.posing import picture

pytestmark = pytest.mark.usefixtures("addon")


def test_the_three_fixed_operators_pose_the_active_armature(bpy):
    bpy.ops.pose_lift.add_mannequin()
    other = bpy.context.object
    at_rest = heads(bpy, other)
    bpy.ops.pose_lift.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
    bpy.ops.pose_lift.add_mannequin()
    rig = bpy.context.object
    rig.location, bpy.context.scene.pose_lift.references[0].rig = (3, 1, 2), other
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    bpy.ops.pose_lift.solve()
    joints = heads(bpy, rig)
    assert joints["right_foot"][2] > 2.45 and 2.03 < joints["left_foot"][2] < 2.2
    assert joints["right_foot"][0] > joints["hips"][0] + 0.5, "from the front it kicks to the right, like the picture"
    assert np.allclose(joints["hips"][:2], (3, 1), atol=1e-4)
    assert gap(heads(bpy, other), at_rest) == 0 and not rig.animation_data


def test_landmarks_without_a_picture_round_trip(bpy, tmp_path):
    from pose_lift.pose_lift_addon.reference import markers

    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick.csv"), row=36)
    before = markers.read(bpy.context.scene.pose_lift.references[0])
    bpy.ops.pose_lift.export_landmarks(filepath=str(tmp_path / "marks"))
    bpy.ops.pose_lift.import_landmarks(filepath=str(tmp_path / "marks.csv"))
    (reference,) = bpy.context.scene.pose_lift.references
    assert np.allclose(markers.read(reference).points, before.points, atol=0.01) and len(bpy.data.objects) == 1


def test_a_data_set_gives_the_open_pictures_own_row(bpy, data):
    bpy.ops.pose_lift.load_reference(filepath=str(data / "samples/photos/coco/000000040083.jpg"))
    reference, hips = bpy.context.scene.pose_lift.references[0], []
    for person in (1, 2):
        bpy.ops.pose_lift.import_landmarks(filepath=str(data / "samples/photos/coco/test_coco.json"), person=person)
        hips.append(tuple(reference.markers["left_hip"].co))
    labelled = json.loads((data / "samples/photos/coco/test_coco.json").read_text())["annotations"]
    assert set(hips) == {tuple(each["keypoints"][33:35]) for each in labelled if each["image_id"] == 40083} - {(0, 0)}


@pytest.mark.parametrize("operator", ["load_reference", "import_landmarks", "key_file"])
def test_a_bad_file_is_named_and_changes_nothing(bpy, tmp_path, operator):
    bpy.ops.pose_lift.add_mannequin()
    (tmp_path / "broken.json").write_text("{")
    for name in ("broken.json", "absent.png"):
        with pytest.raises(RuntimeError, match=name) as error:
            getattr(bpy.ops.pose_lift, operator)(filepath=str(tmp_path / name))
        assert "Traceback" not in str(error.value)
    assert not (bpy.context.scene.pose_lift.references or bpy.data.images or bpy.data.actions)


def test_an_iphones_picture_opens_and_is_saved_with_the_scene(bpy, tmp_path):
    from pose_lift.pose_lift_addon.reference import picture_files

    exif, stored = Image.Exif(), np.zeros((32, 48, 3), np.uint8)
    exif[0x0112], exif[0x8769], stored[:16, :16] = 6, {0xA405: 26}, 255
    heif = pytest.importorskip("pillow_heif").from_bytes("RGB", (48, 32), stored.tobytes())
    heif.save(tmp_path / "IMG.HEIC", exif=exif.tobytes())
    bpy.ops.pose_lift.load_reference(filepath=str(tmp_path / "IMG.HEIC"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    reference = bpy.context.scene.pose_lift.references[0]
    assert np.abs(picture_files.upright_pixels(reference).astype(int) - upright(stored, 6)).mean() < 4
    assert reference.lens_source == "EXIF"


@pytest.mark.parametrize("orientation", [1, 3, 5, 6, 8])
def test_a_phone_photo_stands_upright(bpy, tmp_path, orientation):
    from pose_lift.pose_lift_addon.reference import picture_files, pictures

    exif, stored = Image.Exif(), np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    exif[0x0112], exif.get_ifd(0x8769)[0xA405] = orientation, 26
    Image.fromarray(stored).save(tmp_path / "phone.png", exif=exif)
    bpy.ops.pose_lift.load_reference(filepath=str(tmp_path / "phone.png"))
    reference = bpy.context.scene.pose_lift.references[0]
    assert np.array_equal(picture_files.upright_pixels(reference), upright(stored, orientation))
    right, down = pictures.on_empty(reference)[:3, :2].T
    assert np.allclose(np.array([right, down]) / right[0], [(1, 0, 0), (0, 0, -1)], atol=1e-5) and right[0] > 0
    assert reference.lens_source == "EXIF" and reference.exif_focal == pytest.approx(30, abs=0.1)


def test_an_adopted_picture_may_be_moved_and_outlives_its_reference(bpy):
    from pose_lift.pose_lift_addon.reference import pictures

    bpy.ops.object.empty_add(type="IMAGE", location=(1, 2, 3), rotation=(np.pi / 2, 0, np.pi / 2))
    empty = bpy.context.object
    empty.data, empty.scale, empty.empty_image_offset = bpy.data.images.new("Sketch", 200, 100), (2, 2, 2), (0, 0)
    bpy.context.view_layer.update()
    bpy.ops.pose_lift.adopt_reference()
    plane = pictures.on_empty(bpy.context.scene.pose_lift.references[0])
    assert np.allclose(picture.mapped(plane, np.array([(0, 100), (200, 0)])), [(1, 2, 3), (1, 4, 4)], atol=1e-5)
    bpy.ops.pose_lift.remove_reference()
    assert empty.name in bpy.context.scene.objects


@pytest.mark.parametrize("kind", ["mannequin", "rigify"])
def test_through_the_matched_camera_the_rig_lies_on_its_markers(bpy, kind):
    from pose_lift.benchmarks.panel import add_rigify, mark_consistently, match_errors

    if kind == "rigify":
        add_rigify("basic_human")
    reference, scene = sitting(bpy), bpy.context.scene
    reference.rig.location, reference.rig.scale = (1, 2, 0), (3, 3, 3)
    for frame, azimuth in ((3, -50), (12, 20), (20, 110)):
        height = mark_consistently(reference, stepping(30)[frame], azimuth)
        bpy.ops.pose_lift.solve()
        bpy.ops.pose_lift.match_camera()
        assert match_errors(reference).max() < 0.01 * height
    assert scene.camera is None and (scene.render.resolution_x, scene.render.resolution_y) == (1920, 1080)
    assert reference.camera.data.background_images[0].image == reference.image
    bpy.ops.pose_lift.match_camera(set_active=True, set_resolution=True)
    assert scene.camera == reference.camera and scene.render.resolution_x == 960
    assert match_errors(reference).max() < 0.01 * height and len(bpy.data.cameras) == 1


@pytest.mark.parametrize("narrowed", [("shoulder",), ("shoulder", "hip")])
def test_a_rig_that_is_broader_than_the_person_is_not_twisted_to_match(bpy, narrowed):
    def twists():
        joints = heads(bpy, reference.rig)
        across = np.array([joints[f"left_{bone}"] - joints[f"right_{bone}"] for bone in ("upper_arm", "thigh")])
        return np.degrees(np.arctan2(across[:, 1], across[:, 0]))

    reference, rng = sitting(bpy), np.random.default_rng(0)
    bpy.ops.pose_lift.drop_figure()
    for marker in reference.markers:
        x, y = marker.co + rng.normal(0, 3, 2)
        marker.co = 480 + (x - 480) * (0.8 if marker.name.endswith(narrowed) else 1), y
    bpy.ops.pose_lift.solve()
    before = twists()
    for step in (bpy.ops.pose_lift.match_camera, lambda: drag(bpy, reference, "head", (3, 0)), bpy.ops.pose_lift.solve):
        step()
        assert (abs(twists()) < abs(before) + 6).all()


@pytest.mark.parametrize("renders", [False, True])
def test_a_reference_takes_its_camera_along_unless_the_scene_renders_through_it(bpy, renders):
    sitting(bpy)
    bpy.ops.pose_lift.match_camera(set_active=renders)
    bpy.ops.pose_lift.remove_reference()
    assert len(bpy.data.cameras) == sum(each.type == "CAMERA" for each in bpy.data.objects) == renders


@pytest.mark.parametrize("method", ["retrieval", "sparse", "jsl3d"])
def test_the_papers_methods_pose_and_match_too(bpy, method):
    from pose_lift.benchmarks.panel import match_errors

    bpy.context.scene.pose_lift.method = method
    reference = sitting(bpy)
    drag(bpy, reference, "left_wrist", (5, 5))
    bpy.ops.pose_lift.match_camera()
    assert reference.camera.data.type == "ORTHO" and np.median(match_errors(reference)) < 40


@pytest.mark.parametrize("step", [(0, 0), (30, 0), (0, 1e-3), (4e5, 4e5), (1e9, 0)])
def test_hopeless_markers_give_a_pose_or_a_message(bpy, step):
    from pose_lift.pose_lift_addon.reference import markers

    reference = sitting(bpy)
    for number, name in enumerate(markers.placed(reference)):
        markers.place(reference, name, np.multiply(step, number))
    for action in (bpy.ops.pose_lift.solve, bpy.ops.pose_lift.match_camera, bpy.ops.pose_lift.alternative):
        try:
            action()
        except RuntimeError as error:
            assert "Traceback" not in str(error) and not bpy.data.cameras
        assert np.isfinite(list(heads(bpy, reference.rig).values())).all()


def test_a_crop_is_solved_as_a_picture_of_its_own(bpy, tmp_path):
    from pose_lift.benchmarks.panel import match_errors
    from pose_lift.pose_lift_addon.reference import markers

    alone = sitting(bpy)
    expected, placed = heads(bpy, alone.rig), markers.placed(alone)
    Image.new("RGB", (1920, 1080)).save(tmp_path / "sheet.png")
    bpy.ops.pose_lift.load_reference(filepath=str(tmp_path / "sheet.png"))
    bpy.context.scene.pose_lift.references[-1].crop = (0, 0, 960, 1080)
    bpy.ops.pose_lift.add_crop()
    cell = bpy.context.scene.pose_lift.references[-1]
    for name, (x, y, _) in placed.items():
        markers.place(cell, name, (x + 960, y))
    bpy.ops.pose_lift.solve()
    assert gap(heads(bpy, cell.rig), expected) < 1e-3 and cell.frame == 11
    bpy.ops.pose_lift.match_camera()
    assert match_errors(cell).max() < 8


def test_the_scene_shows_the_current_frames_reference(bpy):
    scene = bpy.context.scene
    for frame in (1, 20):
        scene.frame_set(frame)
        sitting(bpy)
    settings = scene.pose_lift
    for frame, shown in ((19, 0), (25, 1), (-5, 0)):
        scene.frame_set(frame)
        assert settings.active_index == shown and scene.frame_current == frame
        assert [each.empty.visible_get() for each in settings.references] == [shown == 0, shown == 1]
    settings.active_index = 1
    assert scene.frame_current == 20


def test_a_new_reference_is_placed_like_the_last(bpy):
    operators, settings = bpy.ops.pose_lift, bpy.context.scene.pose_lift
    operators.import_landmarks(filepath=str(EXAMPLES / "kick.csv"))
    settings.references[0].support, settings.references[0].facing = "FEET", "KEEP"
    operators.import_landmarks(filepath=str(EXAMPLES / "kick.csv"), row=30)  # in place of the first
    operators.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
    operators.add_crop()
    assert [(each.support, each.facing) for each in settings.references] == [("FEET", "KEEP")] * 3


def test_the_mannequins_bones_show_through_its_body(bpy):
    bpy.ops.pose_lift.add_mannequin()
    assert bpy.context.object.show_in_front


def test_keys_follow_auto_keying_and_the_users_interpolation(bpy):
    from pose_lift.pose_lift_addon.armature.curves import curves_of

    bpy.context.preferences.edit.keyframe_new_interpolation_type = "CONSTANT"
    reference, scene = sitting(bpy), bpy.context.scene
    bpy.ops.pose_lift.key_pose()
    first = heads(bpy, reference.rig)
    scene.frame_set(9)
    scene.tool_settings.use_keyframe_insert_auto = True
    drag(bpy, reference, "right_ankle", (-60, 200))
    second = heads(bpy, reference.rig)
    for frame, pose in ((8, first), (9, second)):
        scene.frame_set(frame)
        assert gap(heads(bpy, reference.rig), pose) < 1e-5
    assert gap(first, second) > 0.2
    scene.tool_settings.auto_keying_mode = "REPLACE_KEYS"
    scene.frame_set(15)
    drag(bpy, reference, "right_ankle", (60, -200))
    assert tuple(reference.rig.animation_data.action.frame_range) == (1, 9)
    bpy.ops.pose_lift.save_pose_asset()
    assert bpy.data.actions["kick"].asset_data and len(curves_of(bpy.data.actions["kick"]).fcurves) > 60
    bpy.context.preferences.edit.keyframe_new_interpolation_type = "BEZIER"


def test_picking_steps_and_the_dropped_figure(bpy):
    reference = sitting(bpy)
    before = heads(bpy, reference.rig)
    bpy.ops.pose_lift.pick()
    assert reference.next_marker() == "head"
    bpy.ops.pose_lift.pick_step(step="CANCEL")
    assert len(reference.markers) == 14 and gap(heads(bpy, reference.rig), before) == 0
    bpy.ops.pose_lift.drop_figure()
    assert abs(heading(heads(bpy, reference.rig))) < 15
    bpy.ops.pose_lift.swap_sides()
    assert abs(heading(heads(bpy, reference.rig))) > 165
    reference.extras = {"FACE"}
    bpy.ops.pose_lift.pick()
    assert reference.next_marker() == "nose"


def test_a_file_is_keyed(bpy):
    reference, scene = sitting(bpy), bpy.context.scene
    scene.render.fps, scene.pose_lift_animation.start_frame = 30, 101
    scene.pose_lift_animation.path = str(EXAMPLES / "kick.csv")
    bpy.ops.pose_lift.key_file()
    assert tuple(reference.rig.animation_data.action.frame_range) == (101, 172)
    heights = []
    for frame in (103, 136):
        scene.frame_set(frame)
        heights.append(heads(bpy, reference.rig)["right_foot"][2])
    assert heights[0] < 0.2 and heights[1] > 0.45


def test_axes_are_asked_for_and_given_in_the_panels_words(bpy, tmp_path):
    from landmark_files import COCO, points

    still = points(COCO)[:1, :, ::-1] + np.random.default_rng(0).normal(0, 1, (9, 17, 2))
    np.save(path := tmp_path / "still.npy", still)
    with pytest.raises(RuntimeError, match=r"use Axes Y Down .* Axes Y Before X"):
        bpy.ops.pose_lift.import_landmarks(filepath=str(path))
    bpy.ops.pose_lift.import_landmarks(filepath=str(path), axes="yx")
    markers = bpy.context.scene.pose_lift.references[0].markers
    assert markers["left_ankle"].co[1] - markers["left_shoulder"].co[1] > 400
    rig, settings = sitting(bpy).rig, bpy.context.scene.pose_lift_animation
    settings.path, settings.axes = str(path), "yx"
    bpy.ops.pose_lift.key_file()
    assert heads(bpy, rig)["head"][2] > 1.2


def test_a_library_from_the_files_actions(bpy, tmp_path):
    sitting(bpy)
    scene = bpy.context.scene
    bpy.ops.pose_lift.key_file(filepath=str(EXAMPLES / "kick.csv"))
    bpy.ops.pose_lift.library_from_actions(output=str(tmp_path / "own.npz"))
    assert scene.pose_lift.library == str(tmp_path / "own.npz") and bpy.ops.pose_lift.solve() == {"FINISHED"}


def test_a_library_from_a_folder(bpy, tmp_path):
    from pose_lift.core.io.mocap.bvh_writer import write_bvh
    from pose_lift.core.library.poses import load_library

    write_bvh(tmp_path / "clips" / "march.bvh", stepping(60))
    bpy.ops.pose_lift.library_from_folder(directory=str(tmp_path / "clips"), output=str(tmp_path / "march.npz"))
    assert len(load_library(Path(bpy.context.scene.pose_lift.library))) > 5


def test_a_file_of_the_first_release_opens(bpy):
    from pose_lift.pose_lift_addon.reference import edits

    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "panel-0.1.blend"))
    (reference,) = bpy.context.scene.pose_lift.references
    assert len(reference.markers) == 14 and reference.markers["left_knee"].hidden
    assert "right_upper_arm" in edits.flips(reference) and reference.locks == {"left_arm"}
    assert (reference.support, reference.roll_head) == ("HIPS", pytest.approx(0.25))
    thigh = bones_of(reference.rig)["right_thigh"]
    saved = thigh.rotation_quaternion.copy()
    for bone in reference.rig.pose.bones:
        bone.matrix_basis.identity()
    bpy.ops.pose_lift.recall()
    assert saved.angle > 0.5 and abs(saved.dot(thigh.rotation_quaternion)) > 0.9999
    assert bpy.ops.pose_lift.solve() == {"FINISHED"}


def test_everything_has_a_tooltip_and_disabled_buttons_say_why(bpy):
    operators = [getattr(bpy.ops.pose_lift, name) for name in dir(bpy.ops.pose_lift)]
    reference = bpy.context.scene.pose_lift.references.add()
    groups = (bpy.context.scene.pose_lift, bpy.context.scene.pose_lift_animation, reference, reference.markers.add())
    for kind in (*(each.get_rna_type() for each in operators), *(each.bl_rna for each in groups)):
        assert not [each.identifier for each in kind.properties if each.is_runtime and not each.description], kind
    bpy.context.scene.pose_lift.references.clear()
    for operator in operators:
        if not operator.poll():
            with pytest.raises(RuntimeError) as error:
                operator()
            assert "context is incorrect" not in str(error.value)


def test_enabling_imports_nothing_heavy(bpy):
    check = "print(sorted({'numpy', 'scipy', 'PIL'} & set(sys.modules) - before), flush=True); os._exit(0)"
    code = f"import os, sys, bpy, pose_lift; before = set(sys.modules); pose_lift.register(); {check}"
    assert "[]" in subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
