import gzip
from dataclasses import replace

import numpy as np
import pytest
from damage import damaged, may_refuse
from hypothesis import given, settings
from hypothesis import strategies as st
from poses import random_motion, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.placement import support_heights
from pose_lift.core.body.skeleton import BONE_INDEX, ELBOWS_AND_KNEES, HINGE_AXES, MEAN_LENGTHS
from pose_lift.core.body.surface import support_columns
from pose_lift.core.errors import InputError
from pose_lift.core.io.mocap.acclaim import read_amc
from pose_lift.core.io.mocap.bvh import read_bvh
from pose_lift.core.io.mocap.bvh_writer import write_bvh
from pose_lift.core.io.mocap.loading import load_motion
from pose_lift.core.rigs.mannequin import RIG_NAMES

ASF = """# A stick with one joint
:units
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
:bonedata
  begin
    name arm
    direction 1 0 0
    length 2
    axis 0 0 90 XYZ
    dof rx
  end
  begin
    name tip
    direction 1 0 0
    length 1
    axis 0 0 0 XYZ
  end
:hierarchy
  begin
    root arm
    arm tip
  end
"""
AMC = ":DEGREES\n1\nroot 0 0 0 0 0 0\narm 0\n2\nroot 1 2 3 0 0 0\narm 90\n"


@pytest.fixture(scope="module")
def march(tmp_path_factory):
    path = tmp_path_factory.mktemp("bvh") / "march.bvh"
    write_bvh(path, stepping(6))
    return path


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_a_written_bvh_reads_back(march, seed):
    lengths = MEAN_LENGTHS * np.random.default_rng(seed).uniform(0.9, 1.1, len(MEAN_LENGTHS))
    motion, path = replace(random_motion(5, seed), lengths=np.tile(lengths, (5, 1))), march.with_name("random.bvh")
    motion.root[:, 2] += 1
    write_bvh(path, motion, 29.97)
    read, fps = load_motion(path)
    assert fps == pytest.approx(29.97) and np.abs(read.joints() - motion.joints()).max() < 1e-4
    assert rotations.angle_between(read.wxyz, motion.wxyz).max() < 1e-3


def test_blender_reads_the_same_joints(bpy, tmp_path):
    motion = random_motion(3)
    write_bvh(tmp_path / "clip.bvh", motion, frames=np.array([4, 5, 8]))
    bpy.ops.import_anim.bvh(filepath=str(tmp_path / "clip.bvh"), global_scale=0.01)
    obj = bpy.context.object
    bpy.context.scene.frame_set(5)
    assert np.allclose(
        [obj.matrix_world @ obj.pose.bones[name].head for name in RIG_NAMES], motion.bone_heads()[2], atol=1e-3
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: "\ufeff" + text.replace(" ", "\t"),
        lambda text: text.lower(),
        lambda text: text.replace("0.", "0,"),
        lambda text: text.replace("\n\t{", " {") + text,
    ],
)
def test_spellings_of_one_bvh_agree(march, tmp_path, change):
    (tmp_path / "other.BVH.gz").write_bytes(gzip.compress(change(march.read_text()).encode()))
    assert np.array_equal(read_bvh(tmp_path / "other.BVH.gz").poses, read_bvh(march).poses)


@given(st.data())
def test_a_damaged_bvh_is_read_or_refused(march, data):
    march.with_name("damaged.bvh").write_text(data.draw(damaged(march.read_text())), "utf-8")
    with may_refuse("damaged.bvh"):
        assert np.isfinite(load_motion(march.with_name("damaged.bvh"))[0].joints()).all()


@settings(max_examples=300)
@given(st.tuples(damaged(ASF), st.just(AMC)) | st.tuples(st.just(ASF), damaged(AMC)))
def test_damaged_acclaim_files_are_read_or_refused(march, texts):
    for name, text in zip(("7.asf", "7_01.amc"), texts, strict=True):
        march.with_name(name).write_text(text, "utf-8")
    with may_refuse("7.asf", "7_01.amc"):
        assert np.isfinite(read_amc(march.with_name("7_01.amc")).poses).all()


@pytest.mark.parametrize("written", ["0 2 0", "0 0 0"])
def test_position_channels_hold_the_offset_or_its_change(tmp_path, written):
    joint = "JOINT {}\n{{\nOFFSET 0 2 0\nCHANNELS 3 Xposition Yposition Zposition\n"
    head = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n"
    frames = f"}}\n}}\n}}\nMOTION\nFrames: 1\nFrame Time: 0.1\n1 0 0 {written} {written}\n"
    (tmp_path / "chain.bvh").write_text(head + joint.format("b") + joint.format("c") + frames)
    assert read_bvh(tmp_path / "chain.bvh").poses[0, :, :3, 3].tolist() == [[1, 0, 0], [1, 2, 0], [1, 4, 0]]


def test_a_cut_off_bvh_is_refused(march, tmp_path):
    (tmp_path / "cut.bvh").write_text("\n".join(march.read_text().splitlines()[:-3]))
    with pytest.raises(InputError, match="3 of its 6 frames"):
        read_bvh(tmp_path / "cut.bvh")


def test_acclaim_axes_and_errors(tmp_path):
    (tmp_path / "7_01.amc").write_text(AMC)
    with pytest.raises(InputError, match="no ASF"):
        read_amc(tmp_path / "7_01.amc")
    (tmp_path / "7.asf").write_bytes(b"# \xe9\n" + ASF.encode())
    (tmp_path / "70.asf").write_text("")
    assert np.allclose(read_amc(tmp_path / "7_01.amc").poses[:, 2, :3, 3], [(2, 0, 0), (1, 2, 1)])
    (tmp_path / "7_01.amc").write_text(AMC[:-7])
    with pytest.raises(InputError, match="cut off"):
        read_amc(tmp_path / "7_01.amc")
    (tmp_path / "7.asf").write_text(ASF.replace("length 2", ""))
    with pytest.raises(InputError, match="'length' is missing"):
        read_amc(tmp_path / "7_01.amc")


def test_the_corpus_keeps_its_joints_and_agrees_with_its_originals(data):
    path = data / "mocap" / "cmu" / "05_06.bvh.gz"
    (motion, fps), clip = load_motion(path), read_bvh(path)
    names = {"pelvis": "Hips", "neck": "Neck1", "left_wrist": "LeftHand", "right_toe": "RightToeBase"}
    recorded = clip.poses[..., :3, 3][:, [clip.rig.index[name] for name in names.values()]][..., [0, 2, 1]] * (
        0.01,
        -0.01,
        0.01,
    )
    assert fps == 24 and np.linalg.norm(motion.joints(tuple(names)) - recorded, axis=-1).mean() < 0.005
    converted, original = (
        load_motion(path.with_name("02_01.bvh.gz"))[0],
        load_motion(data / "mocap/originals/acclaim/02_01.amc")[0],
    )
    assert np.abs(converted.joints() - original[::5].joints()).max() < 0.005


def test_other_skeletons_come_out_as_people(data):
    paths = sorted((data / "mocap" / "originals").glob("*/*.bvh"))
    assert len(paths) == 9
    for path in paths:
        motion = load_motion(path)[0]
        flexion = rotations.twist_angle(motion.wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES])
        assert flexion.min() > -0.4 and np.median(flexion, 0).min() > 0.1, path.name
        # Recorded wrists and toes are stiff, and point their tips through the floor.
        heights = np.delete(support_heights(motion), support_columns("fingers", "toe_tip"), 1)
        assert abs(np.median(heights.min(1))) < 0.1, path.name
        ends = [BONE_INDEX[name] for name in ("neck_lower", "head", "left_clavicle", "left_foot", "right_foot")]
        assert np.median(rotations.norm(rotations.to_rotvec(motion.wxyz[:, ends])), 0).max() < 0.7, path.name
