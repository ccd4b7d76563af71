"""A project whose folder is moved or copied keeps its pictures, and its clips and cameras know their files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from clip_sittings import active, apart, drag, edits_of, played
from landmark_files import COCO18, openpose, write
from poses import photograph, stepping
from sittings import EXAMPLES

pytestmark = pytest.mark.usefixtures("addon")


@pytest.fixture
def project(bpy, tmp_path):
    """Saved before anything is opened in it, so that Blender makes no path relative by itself."""
    (folder := tmp_path / "first" / "takes").mkdir(parents=True)
    for name in ("kick.csv", "kick.jpg"):
        shutil.copy(EXAMPLES / name, folder)
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder.parent / "shot.blend"))
    return folder.parent


def reopen(bpy, project, carry):
    bpy.ops.wm.save_mainfile()
    carry(project, there := project.with_name("second"))
    bpy.ops.wm.open_mainfile(filepath=str(there / "shot.blend"))
    return there


def corrected_clip(bpy):
    bpy.ops.pose_lift.key_file(filepath="//takes/kick.csv")
    drag(bpy, 20)
    return played(bpy, [20])


def assert_keyed_with_its_edit(bpy, path, corrected):
    bpy.ops.pose_lift.key_file(filepath=str(path))
    assert len(bpy.context.scene.pose_lift.references) == len(edits_of(active(bpy))) == 1
    assert apart(played(bpy, [20]), corrected) < 0.01


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_clip_keeps_its_edits_when_its_file_is_keyed_again(bpy, project, carry):
    corrected = corrected_clip(bpy)
    there = reopen(bpy, project, carry)
    assert_keyed_with_its_edit(bpy, there / "takes" / "kick.csv", corrected)


@pytest.mark.parametrize("source", ["takes/frames", "takes/frames/walk_*_keypoints.json"])
def test_a_clip_of_many_files_is_followed_too(bpy, project, source):
    (project / "takes" / "frames").mkdir()
    for number, points in enumerate(photograph(stepping(12), tuple(COCO18))[0].points):
        write(project / f"takes/frames/walk_{number:03}_keypoints.json", openpose(np.c_[points, np.ones(18)]))
    bpy.ops.pose_lift.key_file(filepath=f"//{source}")
    reopen(bpy, project, shutil.move)
    bpy.ops.pose_lift.key_file(filepath=f"//{source}")
    assert len(bpy.context.scene.pose_lift.references) == 1


def test_stored_places_are_followed(bpy, project):
    from pose_lift.pose_lift_addon.move_handlers import HANDLERS

    bpy.ops.pose_lift.key_file(filepath="//takes/kick.csv")
    active(bpy).clip.source = "/project/takes/kick.csv|1"
    bpy.context.scene["pose_lift_places"] = (Path(__file__).parent / "fixtures" / "places-v1.json").read_text()
    HANDLERS["load_post"]()
    assert active(bpy).clip.source == f"{(project / 'takes' / 'kick.csv').resolve()}|1"


def test_a_blend_that_goes_alone_still_knows_the_file_that_stayed(bpy, project):
    corrected = corrected_clip(bpy)
    reopen(bpy, project, lambda *folders: shutil.copytree(*folders, ignore=shutil.ignore_patterns("takes")))
    assert_keyed_with_its_edit(bpy, project / "takes" / "kick.csv", corrected)


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_picture_follows_blenders_preference_for_relative_paths(bpy, project, is_relative):
    paths = bpy.context.preferences.filepaths
    before, paths.use_relative_paths = paths.use_relative_paths, is_relative
    bpy.ops.pose_lift.load_reference(filepath=str(project / "takes" / "kick.jpg"))
    paths.use_relative_paths = before
    there = reopen(bpy, project, shutil.copytree)
    shown = Path(bpy.path.abspath(active(bpy).image.filepath))
    assert shown == (there if is_relative else project) / "takes" / "kick.jpg"
