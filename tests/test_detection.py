"""Detection on renders of the mannequin, through the API, the command line and the panel's operators."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from figures import pasted, render_mannequin, write_video
from PIL import Image
from poses import stepping

from pose_lift.cli.main import run
from pose_lift.core.body.rotations import procrustes
from pose_lift.core.detection import search
from pose_lift.core.detection.detect import detect
from pose_lift.core.detection.detector import DETECTOR
from pose_lift.core.detection.mediapipe import networks
from pose_lift.core.detection.mediapipe.models import LANDMARK_MODEL, unavailable
from pose_lift.core.detection.sighting import LIMB_NAMES, LIMB_POINTS
from pose_lift.core.detection.tracking import Tracker
from pose_lift.core.errors import InputError
from pose_lift.core.reading import read_people

pytestmark = pytest.mark.skipif(bool(unavailable()), reason=str(unavailable()))

NEAR = 10  # pixels: a twenty-fifth of the rendered figure's height


@pytest.fixture(scope="module")
def march(tmp_path_factory):
    bpy = pytest.importorskip("bpy")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return render_mannequin(stepping(8), tmp_path_factory.mktemp("renders"))


@pytest.fixture
def pair(march):
    """Two people side by side, and the joints of each."""
    (first, left, _), (second, right, _) = march[0], march[-1]
    return pasted((640, 320), (first, 0, 0), (second, 320, 0)), left, right + np.array([320, 0])


def saved(picture, path, **options):
    Image.fromarray(picture).save(path, **options)
    return path


def limbs(landmarks):
    return landmarks.named(LIMB_NAMES).points


def gap(found, joints):
    return np.linalg.norm(found - joints, axis=-1).mean(-1).max()


def aligned_errors(found, truth):
    rotation, scale, shift = procrustes(found, truth)
    return np.linalg.norm(scale[:, None, None] * found @ rotation.swapaxes(1, 2) + shift[:, None] - truth, axis=-1)


def own_pose(picture):
    """The limb joints of MediaPipe's own 3D pose."""
    region = networks.propose(picture, search.whole_view(picture), 0.5)[0]
    world = networks.run(LANDMARK_MODEL, region.crop(picture, 256) / 255)[3]
    return world.reshape(-1, 3)[networks.POINT_NUMBERS[LIMB_POINTS]]


def test_a_render_is_lifted_more_accurately_than_by_the_detector_alone(march, tmp_path):
    ours, theirs = [], []
    for picture, *_ in march[::3]:
        assert run(["lift", str(saved(picture, tmp_path / "a.png")), "-o", str(tmp_path / "a.csv")]) == 0
        row = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
        ours.append([[row[f"{name}_{axis}"] for axis in "xyz"] for name in LIMB_NAMES])
        theirs.append(own_pose(picture))
    truth = np.array([joints for *_, joints in march[::3]])
    assert aligned_errors(np.array(ours), truth).mean() < min(0.06, aligned_errors(np.array(theirs), truth).mean())


def test_the_command_writes_landmarks_that_read_back(march, tmp_path, capfd):
    picture, joints, _ = march[0]
    assert run(["detect", str(saved(picture, tmp_path / "a.png")), "-o", str(tmp_path / "a.csv")]) == 0
    landmarks = read_people(tmp_path / "a.csv").person().landmarks
    assert gap(limbs(landmarks), joints) < NEAR and landmarks.image_size == (320, 320)
    assert not capfd.readouterr().err


def lifted(path, *options):
    output = path.with_name("joints.csv")
    assert run(["lift", str(path), "-o", str(output), *options]) == 0
    return np.genfromtxt(output, delimiter=",", skip_header=1, ndmin=2)


def test_detect_then_lift_equals_lift(march, tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0xA405: 24}
    saved(march[2][0], tmp_path / "a.jpg", exif=exif)
    write_video(tmp_path / "a.mp4", [picture for picture, *_ in march])
    for source in (tmp_path / "a.jpg", tmp_path / "a.mp4"):
        assert run(["detect", str(source), "-o", str(tmp_path / "marks.csv")]) == 0
        np.testing.assert_allclose(lifted(tmp_path / "marks.csv"), lifted(source), atol=0.002)


def test_an_empty_picture_gets_a_plain_message(tmp_path, capfd):
    path = saved(pasted((300, 200)), tmp_path / "wall.png")
    assert run(["detect", str(path), "-o", str(tmp_path / "a.csv")]) == 2
    assert capfd.readouterr().err.endswith("wall.png: no person found\n") and not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("quarters", [1, 2])
def test_turned_figures(march, quarters):
    picture, joints, _ = march[0]
    for _ in range(quarters):
        picture, joints = np.rot90(picture).copy(), np.column_stack([joints[:, 1], 320 - joints[:, 0]])
    assert gap(search.main_person(picture).points[LIMB_POINTS], joints) < NEAR


def test_a_small_figure(march):
    picture, joints, _ = march[0]
    wide = pasted((2200, 900), (picture, 1500, 500))
    assert search.first_impression(wide) is None
    assert gap(search.main_person(wide).points[LIMB_POINTS] - (1500, 500), joints) < NEAR


def test_what_is_cropped_away_is_hidden_and_what_is_covered_is_doubtful(march, tmp_path):
    picture, joints, _ = march[0]
    cropped = detect(saved(picture[: int(joints[[5, 11], 1].min()) - 20], tmp_path / "a.png")).landmarks
    assert not cropped.named(("left_ankle", "right_ankle")).weights.any()
    covered, (x, y) = picture.copy(), joints[2].astype(int)
    covered[y - 30 : y + 30, x - 30 : x + 30] = 90
    clear, doubtful = (
        detect(saved(each, tmp_path / "a.png")).landmarks.named(("left_wrist",)).weights.item()
        for each in (picture, covered)
    )
    assert doubtful < 0.7 * clear


def test_a_point_just_past_the_edge_is_not_drawn_into_the_picture(march):
    picture, joints, _ = march[0]
    for cut in (12, 18, 24):
        figure = search.main_person(picture[: int(joints[[5, 11], 1].min()) - cut])
        assert figure.inside[LIMB_POINTS].tolist() == [not name.endswith("ankle") for name in LIMB_NAMES]


def test_a_figure_that_was_read_lying_down_is_reconsidered(march):
    picture, joints, _ = march[0]
    own = search.main_person(picture).region
    misread = DETECTOR.measure(picture, replace(own, size=2 * own.size, angle=own.angle + 2))
    assert gap(search.reconsidered(picture, misread).points[LIMB_POINTS], joints) < NEAR
    assert gap(misread.points[LIMB_POINTS], joints) > 2 * NEAR


def test_people_are_chosen_by_number(pair, tmp_path):
    picture, *people = pair
    path = saved(picture, tmp_path / "pair.png")
    found = sorted((limbs(detect(path, number).landmarks)[0] for number in (1, 2)), key=np.sum)
    assert gap(np.array(found), people) < NEAR
    assert "`person`" in detect(path).notes[0]
    with pytest.raises(InputError, match="no person 3: only 2 found"):
        detect(path, 3)


@pytest.mark.parametrize("photo", ["003", "045"])
def test_a_bystander_who_is_seen_first_gives_way_to_a_larger_person(data, photo):
    picture = np.array(Image.open(data / "bench" / "photos" / f"{photo}.jpg"))
    assert search.main_person(picture).height > 1.3 * search.first_impression(picture).height


def test_the_tracker_waits_for_its_own_person(march):
    bystander = (march[0][0], 380, 0)
    tracker = Tracker(near=np.array([150.0, 150]))
    for frame, (picture, joints, _) in enumerate(march):
        is_hidden = frame in (3, 4)
        figure = tracker.follow(pasted((700, 320), bystander, *[(picture, 8 * frame, 0)] * (not is_hidden)))
        assert figure is None if is_hidden else gap(figure.points[LIMB_POINTS] - (8 * frame, 0), joints) < NEAR


def test_a_phone_video_is_tracked_upright(march, tmp_path):
    write_video(tmp_path / "a.mp4", [np.rot90(picture) for picture, *_ in march], 25, -90)
    calls = []
    detected = detect(tmp_path / "a.mp4", progress=lambda *call: calls.append(call))
    assert gap(limbs(detected.landmarks), [joints for _, joints, _ in march]) < NEAR
    assert detected.landmarks.fps == 25 and calls == [(done, 8) for done in range(1, 9)]


def test_a_fast_video_gives_the_same_on_any_number_of_threads_and_lift_skips_frames(march, tmp_path, monkeypatch):
    write_video(path := tmp_path / "a.mp4", [march[frame // 2][0] for frame in range(15)], 60)
    before = threading.active_count()
    monkeypatch.setenv("POSE_LIFT_THREADS", "3")
    every = detect(path).landmarks
    monkeypatch.setenv("POSE_LIFT_THREADS", "1")
    thinned = detect(path, every_frame=False)
    assert gap(limbs(every), [march[frame // 2][1] for frame in range(15)]) < NEAR
    assert thinned.landmarks.solvable().tolist() == [frame % 2 == 0 for frame in range(15)] and not thinned.notes
    assert np.array_equal(thinned.landmarks.points[::2], every.points[::2]) and threading.active_count() == before
    assert np.isfinite(lifted(path)).all(1).sum() == 15


def test_frames_between_the_tracked_ones_notice_an_absence_and_a_cut(march, tmp_path):
    places = [0, 0, None, 0, 0, 300, 300, 300]
    pictures = [pasted((640, 320), *[(march[0][0], left, 0)] * (left is not None)) for left in places]
    write_video(tmp_path / "a.mp4", pictures)
    found = detect(tmp_path / "a.mp4").landmarks
    for row, left in enumerate(places):
        assert not found.solvable()[row] if left is None else gap(limbs(found)[row] - (left, 0), march[0][1]) < NEAR


def test_a_folder_is_a_sequence_only_if_its_pictures_follow_on(march, tmp_path):
    for frame, (picture, *_) in enumerate(march[:4]):
        saved(picture, tmp_path / f"{frame}.png")
    assert detect(tmp_path).landmarks.is_sequence
    for frame, (picture, *_) in enumerate(march[:4]):
        saved(pasted((440, 320), *[(picture, 120 * (frame % 2), 0)] * (frame < 3)), tmp_path / f"{frame}.png")
    detected = detect(tmp_path)
    assert detected.labels == ("0", "1", "2", "3") and detected.landmarks.solvable().tolist() == [1, 1, 1, 0]


def test_labelled_photos(data):
    photos = data / "samples" / "photos"
    coco = json.loads((photos / "coco/test_coco.json").read_text())["annotations"]
    mpii = json.loads((photos / "mpii/test_mpii.json").read_text())
    (skier,) = (np.reshape(each["keypoints"], (-1, 3))[:, :2] for each in coco if each["image_id"] == 785)
    (other,) = (np.array(each["joints"]) for each in mpii if each["image"] == "060754485.jpg")
    for name, labels in {
        "coco/000000000785.jpg": skier[[5, 7, 9, 11, 13, 15, 6, 8, 10, 12, 14, 16]],
        "mpii/060754485.jpg": other[[13, 14, 15, 3, 4, 5, 12, 11, 10, 2, 1, 0]],
    }.items():
        found = limbs(detect(photos / name).landmarks)[0]
        assert np.median(np.linalg.norm(found - labels, axis=1)) < 0.05 * np.ptp(found[:, 1])


def load(bpy, path):
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin

    rig = add_mannequin()
    bpy.ops.pose_lift.load_reference(filepath=str(path))
    return rig, bpy.context.scene.pose_lift.references[0]


def marked(reference):
    return np.array([reference.markers[name].co for name in LIMB_NAMES])


def test_the_button_poses_the_rig_and_keeps_moved_markers(march, addon, tmp_path):
    import bpy

    from pose_lift.pose_lift_addon.reference import markers

    picture, joints, _ = march[0]
    exif = Image.Exif()
    exif[0x0112] = 6
    rig, reference = load(bpy, saved(np.rot90(picture), tmp_path / "phone.jpg", exif=exif, quality=95))
    assert bpy.ops.pose_lift.detect() == {"FINISHED"}
    assert gap(marked(reference), joints) < NEAR
    assert max(bone.matrix_basis.to_quaternion().angle for bone in rig.pose.bones) > 0.8
    markers.place(reference, "left_wrist", (250, 90))
    bpy.ops.pose_lift.detect()
    assert tuple(reference.markers["left_wrist"].co) == (250, 90)


def test_a_click_or_a_crop_chooses_the_person(pair, addon, tmp_path):
    import bpy

    picture, *people = pair
    _, reference = load(bpy, saved(picture, tmp_path / "pair.png"))
    for joints in people:
        bpy.ops.pose_lift.detect(pixel=joints.mean(0))
        bpy.ops.pose_lift.detect()
        assert gap(marked(reference), joints) < NEAR
    with pytest.raises(RuntimeError, match="No person found there"):
        bpy.ops.pose_lift.detect(pixel=(320, 10))
    assert gap(marked(reference), people[1]) < NEAR
    for crop, joints in zip([(40, 10, 320, 320), (350, 10, 640, 320)], people, strict=True):
        reference.markers.clear()
        reference.crop = crop
        bpy.ops.pose_lift.detect()
        assert gap(marked(reference), joints) < NEAR


def test_the_button_says_why_it_is_off(march, addon, tmp_path, monkeypatch):
    import bpy

    load(bpy, saved(march[0][0], tmp_path / "a.png"))
    monkeypatch.setattr("pose_lift.core.detection.mediapipe.models.find_spec", lambda name: None)
    with pytest.raises(RuntimeError, match="Detection needs LiteRT"):
        bpy.ops.pose_lift.detect()


@pytest.mark.parametrize("source", ["MOVIE", "SEQUENCE"])
def test_a_film_gives_keys_where_it_plays(march, addon, tmp_path, source):
    import bpy

    write_video(tmp_path / "a.mp4", [picture for picture, *_ in march])
    paths = [saved(picture, tmp_path / f"a{frame:03}.png") for frame, (picture, *_) in enumerate(march, 1)]
    rig, reference = load(bpy, tmp_path / "a.mp4" if source == "MOVIE" else paths[0])
    reference.image.source = source
    reference.empty.image_user.frame_start, reference.empty.image_user.frame_duration = 11, 8
    bpy.context.scene.frame_set(18)
    bpy.ops.pose_lift.detect()
    assert gap(marked(reference), march[7][1]) < min(NEAR, gap(marked(reference), march[2][1]))
    assert bpy.ops.pose_lift.detect_keys(frame_start=13) == {"FINISHED"}
    assert tuple(rig.animation_data.action.frame_range) == (13, 18)
