"""Clips and poses among the animator's own strips, layers, rigs and files."""

import numpy as np
import pytest
from clip_sittings import active, add_ik_empty, add_rigify, apart, drag, edits_of, played
from sittings import EXAMPLES, bones_of, gap, heads, sitting

from pose_lift.core.errors import InputError

pytestmark = pytest.mark.usefixtures("addon")
KICK, FRAMES = str(EXAMPLES / "kick.csv"), np.arange(1, 73)


def keyed(bpy, path=KICK, **options):
    if not bpy.context.object:
        bpy.ops.pose_lift.add_mannequin()
    bpy.context.scene.render.fps = 30
    for name, value in options.items():
        setattr(bpy.context.scene.pose_lift_animation, name, value)
    bpy.ops.pose_lift.key_file(filepath=path)
    return active(bpy).rig


def raise_arm(bpy, rig):
    bones_of(rig)["left_upper_arm"].rotation_quaternion = (0.9, 0.436, 0, 0)
    return heads(bpy, rig)


def add_layer(bpy, rig):
    """As an animator corrects a strip: a new action that is combined with it."""
    rig.animation_data.action_blend_type = "COMBINE"
    bones_of(rig)["right_thigh"].rotation_quaternion = (0.9, 0, 0.436, 0)
    bones_of(rig)["right_thigh"].keyframe_insert("rotation_quaternion")


@pytest.mark.parametrize("start", [1, 101])
def test_a_pose_that_is_keyed_on_a_clips_strip_does_not_freeze_it(bpy, start):
    rig = keyed(bpy, destination="nla")
    rig.animation_data.nla_tracks[0].strips[0].frame_start_ui = start
    before = played(bpy, FRAMES + start - 1)
    bpy.context.scene.frame_set(start + 29)
    posed = raise_arm(bpy, rig)
    bpy.ops.pose_lift.key_pose()
    change = apart(played(bpy, FRAMES + start - 1), before)
    assert gap(heads(bpy, rig), posed) < 1e-4 and change[27] > 0.05
    assert change[abs(FRAMES - 30) > 11].max() < 1e-6


@pytest.mark.parametrize("has_layer", [False, True])
def test_a_roll_on_a_clips_strip_fades(bpy, has_layer):
    rig = keyed(bpy, destination="nla")
    if has_layer:
        add_layer(bpy, rig)
    before, head = played(bpy, FRAMES), bones_of(rig)["head"]
    turns = []
    for roll in (0, 0.6):
        bpy.context.scene.frame_set(30)
        active(bpy).roll_head = roll
        for frame in (60, 30):
            bpy.context.scene.frame_set(frame)
            turns.append(head.matrix.to_quaternion())
    far, near = (turns[at].rotation_difference(turns[at + 2]).angle for at in (0, 1))
    assert far < 1e-3 and near == pytest.approx(0.6, abs=0.01)
    assert apart(played(bpy, FRAMES), before).max() < 1e-3


def test_a_pose_that_is_keyed_in_a_combined_layer_is_the_pose_that_plays(bpy):
    rig = keyed(bpy, destination="nla")
    add_layer(bpy, rig)
    bpy.context.scene.frame_set(30)
    posed = raise_arm(bpy, rig)
    bpy.ops.pose_lift.key_pose()
    for frame in (50, 30):
        bpy.context.scene.frame_set(frame)
    assert gap(heads(bpy, rig), posed) < 1e-3


def test_a_hands_shape_is_keyed_in_a_clips_strip(bpy, tmp_path, monkeypatch):
    from pose_lift.benchmarks.workloads import write

    monkeypatch.chdir(tmp_path)
    write(["fingers.csv"], 72)
    rig, turns = keyed(bpy, str(tmp_path / "fingers.csv"), destination="nla"), []
    before, finger = played(bpy, FRAMES), next(bone for bone in rig.pose.bones if "index" in bone.name)
    bpy.context.scene.frame_set(30)
    active(bpy).left_hand.shape = "FIST"
    for frame in (30, 60, 30):
        bpy.context.scene.frame_set(frame) if turns else None
        turns.append(np.array(finger.matrix_basis))
    assert np.allclose(turns[0], turns[2], atol=1e-4) and not np.allclose(turns[0], turns[1], atol=0.05)
    assert apart(played(bpy, FRAMES), before).max() < 1e-4


def test_a_rig_in_rest_position_is_exported_with_its_clip(bpy, tmp_path):
    rig = keyed(bpy)
    for position in ("POSE", "REST"):
        rig.data.pose_position = position
        bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / position / "a.glb"))
    assert rig.data.pose_position == "REST"
    assert (tmp_path / "POSE" / "a.glb").read_bytes() == (tmp_path / "REST" / "a.glb").read_bytes()


def test_a_clip_that_is_stashed_is_neither_corrected_nor_exported(bpy, tmp_path):
    rig = keyed(bpy, destination="nla")
    rig.animation_data.nla_tracks[0].mute = True
    with pytest.raises(InputError, match="does not play"):
        drag(bpy, 30)
    with pytest.raises(RuntimeError, match="No rig plays"):
        bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "a.glb"))


@pytest.mark.parametrize("destination", ["action", "nla"])
def test_a_clip_is_exported_without_those_that_lie_over_it(bpy, tmp_path, destination):
    keyed(bpy, destination="nla")
    bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "alone" / "a.glb"))
    keyed(bpy, str(EXAMPLES / "kick_second.csv"), destination=destination, mirror=True)
    bpy.context.scene.pose_lift.active_index = 0
    before = played(bpy, FRAMES)
    bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / "under" / "a.glb"))
    assert gap(heads(bpy, active(bpy).rig), dict(zip(bones_of(active(bpy).rig), before[0], strict=True))) < 1e-6
    assert np.array_equal(played(bpy, FRAMES), before)
    poses = []
    for folder in ("alone", "under"):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=str(tmp_path / folder / "a.glb"))
        bpy.context.scene.frame_set(30)
        poses.append(heads(bpy, next(each for each in bpy.data.objects if each.pose)))
    assert gap(*poses) < 1e-4


@pytest.mark.parametrize("under", ["own keys", "a clip"])
def test_an_edit_leaves_the_bones_that_the_clip_did_not_key(bpy, under):
    from pose_lift.pose_lift_addon.armature.curves import played_keys

    if under == "a clip":
        rig = keyed(bpy, str(EXAMPLES / "kick_second.csv"))
    else:
        rig = sitting(bpy).rig
        for frame in (1, 30, 60):
            bpy.context.scene.frame_set(frame)
            bpy.ops.pose_lift.key_pose()
    arm = [bones_of(rig)[f"right_{part}"] for part in ("upper_arm", "forearm", "hand")]
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone in arm
    keyed(bpy, destination="overwrite", selected_only=True)
    before = played_keys(rig)
    drag(bpy, 30)
    changed = {path.split('"')[1] for path, keys in played_keys(rig).items() if not np.array_equal(keys, before[path])}
    assert changed and changed <= {bone.name for bone in arm}


def test_a_file_that_is_keyed_again_takes_the_edits_of_that_rig(bpy):
    first = keyed(bpy)
    drag(bpy, 30)
    corrected, settings = played(bpy, FRAMES), bpy.context.scene.pose_lift
    bpy.ops.pose_lift.add_mannequin()
    keyed(bpy)
    bpy.ops.pose_lift.remove_clip_edit(everywhere=True)
    bpy.context.view_layer.objects.active = first
    keyed(bpy)
    assert len(settings.references) == 2 and active(bpy).rig == first and edits_of(active(bpy))
    assert apart(played(bpy, FRAMES), corrected).max() < 0.01


def test_everyone_is_keyed_again_on_the_same_copies(bpy, tmp_path):
    from landmark_files import COCO18, openpose, write
    from poses import photograph, stepping

    points = photograph(stepping(12), tuple(COCO18))[0].points
    figures = [np.dstack([points * size + (x, 0), np.ones((12, 18))]) for size, x in ((1, -400), (0.8, 600))]
    path = write(tmp_path / "two.json", [openpose(*pair) for pair in zip(*figures, strict=True)])
    for smoothing in (1, 2):
        keyed(bpy, str(path), everyone=True, smoothing=smoothing)
    assert sum(bool(each.pose) for each in bpy.context.scene.objects) == 2


def test_a_pin_stays_where_it_is_if_its_bone_is_renamed(bpy):
    reference = sitting(bpy)
    rig = reference.rig
    bpy.ops.object.armature_add(location=(-0.5, -0.2, 0))
    prop = bpy.context.object
    prop.pose.bones[0].location = (0, 0.6, 0)
    bpy.context.view_layer.update()
    bpy.ops.pose_lift.pin(part="right_hand", target=prop.name, bone=prop.data.bones[0].name)
    before = heads(bpy, rig)
    prop.data.bones[0].name = "Handle"
    bpy.context.view_layer.update()
    bpy.ops.pose_lift.recall()
    assert gap(heads(bpy, rig), before) < 0.005


def test_a_picture_that_was_saved_anew_opens_as_it_is_now(bpy, tmp_path):
    from PIL import Image

    for size in ((40, 30), (20, 50)):
        Image.new("RGB", size).save(tmp_path / "sketch.png")
        bpy.ops.pose_lift.load_reference(filepath=str(tmp_path / "sketch.png"))
        assert active(bpy).size[:] == size
        bpy.ops.pose_lift.remove_reference()


@pytest.mark.parametrize("door", ["key_file", "detect_keys"])
def test_a_movie_that_was_saved_anew_is_detected_anew(bpy, tmp_path, door):
    from figures import render_mannequin, write_video
    from poses import stepping

    from pose_lift.core.detection.mediapipe.models import unavailable
    from pose_lift.pose_lift_addon.reference.clip import store

    if reason := unavailable():
        pytest.skip(reason)
    pictures, path, found = [each for each, *_ in render_mannequin(stepping(4), tmp_path)], tmp_path / "a.mp4", []
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.pose_lift.add_mannequin()
    for shift in (0, 40):
        write_video(path, [np.roll(picture, shift, 1) for picture in pictures])
        if door == "detect_keys" and not shift:
            bpy.ops.pose_lift.load_reference(filepath=str(path))
        bpy.ops.pose_lift.key_file(filepath=str(path)) if door == "key_file" else bpy.ops.pose_lift.detect_keys()
        found.append(store.clip_of(active(bpy)).track.landmarks.centre_and_spread()[0][:, 0].mean())
    assert found[1] - found[0] == pytest.approx(40, abs=5)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_clip_on_a_linked_rig_is_corrected_and_exported(bpy, tmp_path, suffix):
    bpy.ops.pose_lift.add_mannequin()
    group = bpy.data.collections.new("Hero")
    for each in bpy.data.objects:
        group.objects.link(each)
    group.use_fake_user = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "lib.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "lib.blend"), link=True) as (_, into):
        into.collections = ["Hero"]
    own = into.collections[0].override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    bpy.context.view_layer.objects.active = next(each for each in own.objects if each.pose)
    keyed(bpy)
    drag(bpy, 30)
    bpy.ops.pose_lift.export_clip(filepath=str(tmp_path / f"a.{suffix}"))
    before = played(bpy, FRAMES)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert apart(played(bpy, FRAMES), before).max() < 1e-5
    bpy.ops.pose_lift.remove_clip_edit(everywhere=True)
    assert apart(played(bpy, FRAMES), before).max() > 0.05


def test_keys_are_followed_in_time_after_their_bones_were_renamed(bpy):
    from pose_lift.pose_lift_addon.armature.curves import played_curves

    rig = keyed(bpy)
    for bone in rig.data.bones:
        bone.name = f"hero:{bone.name}"
    for curve in played_curves(rig):
        for key in reversed(curve.keyframe_points[:]):
            key.co_ui.x += 20
        curve.update()
    drag(bpy, 50)
    assert edits_of(active(bpy))[0].frames == (30, 30)


@pytest.mark.parametrize("add", [add_rigify, add_ik_empty])
def test_a_pose_is_keyed_in_the_strips_of_other_rigs(bpy, add):
    add(bpy)
    rig = keyed(bpy, destination="nla")
    before = played(bpy, (5, 60))
    bpy.context.scene.frame_set(30)
    (bpy.data.objects.get("Hand") or rig.pose.bones["hand_ik.R"]).location.z += 0.1
    posed = heads(bpy, rig)
    bpy.ops.pose_lift.key_pose()
    assert apart(played(bpy, (5, 60)), before).max() < 1e-5 and gap(heads(bpy, rig), posed) < 1e-4


def test_a_scene_that_took_only_the_settings_leaves_the_first_alone(bpy):
    keyed(bpy)
    drag(bpy, 30)
    first, before = bpy.context.scene, played(bpy, FRAMES)
    bpy.ops.scene.new(type="EMPTY")
    bpy.ops.pose_lift.add_mannequin()
    keyed(bpy)
    while bpy.context.scene.pose_lift.references:
        bpy.ops.pose_lift.remove_reference()
    bpy.context.window.scene = first
    assert active(bpy).empty.visible_get() and np.array_equal(played(bpy, FRAMES), before)
    bpy.ops.pose_lift.remove_clip_edit(everywhere=True)
    assert apart(played(bpy, FRAMES), before).max() > 0.05
