import gzip
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from poses import random_motion, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import BONE_NAMES, ELBOWS_AND_KNEES, HINGE_AXES, IS_HINGE, MAX_FLEXION, MEAN_LENGTHS
from pose_lift.core.body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS, both_sides
from pose_lift.core.errors import InputError
from pose_lift.core.io.mocap.bvh_writer import write_bvh
from pose_lift.core.library import poses as library_module
from pose_lift.core.library.cache import cached
from pose_lift.core.library.corpus import read_corpus
from pose_lift.core.library.from_joints import fit_joints
from pose_lift.core.library.mixture import load_mixture
from pose_lift.core.library.normalisation import facing_front, positions
from pose_lift.core.library.poses import Library, build_library, build_library_file, load_library, save_library
from pose_lift.core.library.prior import Prior
from pose_lift.core.storage import save_arrays

FIXTURE = Path(__file__).parent / "fixtures" / "library-v1.npz"


def turned(motion, angle):
    return motion.moved(rotations.to_matrix(rotations.from_rotvec(np.array([0, 0, angle]))), 3.0)


def gap_to_library(motion, library):
    """How far each pose's worst joint is from the nearest pose of the library."""
    wanted = positions(facing_front(motion.wxyz))
    return rotations.norm(wanted[:, None] - library.points(JOINT_NAMES)).max(2).min(1)


def test_normalising_takes_out_place_heading_and_size():
    motion = random_motion(20)
    library = build_library([motion])
    other = build_library([replace(turned(motion, 2.5), lengths=motion.lengths * 100)])
    assert np.allclose(other.points(JOINT_NAMES), library.points(JOINT_NAMES), atol=3e-3)
    left, right = library.points(both_sides("hip")).swapaxes(0, 1)
    assert np.abs((left - right)[:, 1]).max() < 1e-3
    assert ((left - right)[:, 0] > 0).all()


def test_a_library_holds_every_pose_and_its_mirror_image():
    motion = random_motion(15)
    library = build_library([motion[:5], motion[5:]])
    assert len(library) == 30
    assert gap_to_library(Motion.concatenate([motion, motion.mirrored()]), library).max() < 3e-3


def test_thinning_keeps_rare_poses_within_the_budget():
    rare = random_motion(5)
    library = build_library([stepping(3000, fps=300.0), rare], budget=24)
    assert len(library) == 24
    assert gap_to_library(rare, library).max() < 3e-3
    assert len(build_library([Motion.rest(500)])) == 2


def test_a_huge_corpus_is_thinned_as_it_is_read(monkeypatch):
    monkeypatch.setattr(library_module, "_MAX_POOL", 100)
    assert 50 <= len(build_library(random_motion(40, seed) for seed in range(20))) <= 200


@pytest.mark.parametrize("budget", [0, 10**7])
def test_a_senseless_budget_is_refused(budget):
    with pytest.raises(InputError, match="budget"):
        build_library([stepping(3)], budget)


def test_a_folder_is_built_past_broken_clips(tmp_path):
    (tmp_path / "более").mkdir()
    write_bvh(tmp_path / "a.BVH", stepping(12), 30.0)
    text = (tmp_path / "a.BVH").read_bytes()
    (tmp_path / "более" / "b.bvh.gz").write_bytes(gzip.compress(text))
    (tmp_path / "cut.bvh").write_bytes(text[:300])
    (tmp_path / "notes.txt").write_text("not a clip")
    steps = []
    report = build_library_file(tmp_path, tmp_path / "out.npz", progress=lambda *step: steps.append(step))
    assert (report.clips, report.frames, steps) == (2, 24, [(1, 3), (2, 3), (3, 3)])
    assert ["cut.bvh" in line for line in report.skipped] == [True]
    assert gap_to_library(stepping(12), load_library(tmp_path / "out.npz")).max() < 0.03


def test_a_folder_with_nothing_usable_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="no motion capture"):
        read_corpus(tmp_path)
    (tmp_path / "empty.bvh").touch()
    with pytest.raises(InputError, match=r"empty\.bvh"):
        build_library_file(tmp_path, tmp_path / "out.npz")
    assert not (tmp_path / "out.npz").exists()


def test_every_kind_of_original_file_is_read(data):
    corpus = read_corpus(data / "mocap" / "originals")
    assert (len(corpus.clips), corpus.skipped) == (11, [])


def test_saving_changes_nothing(tmp_path):
    library = build_library([random_motion(30)])
    save_library(tmp_path / "poses", library)
    assert np.array_equal(load_library(tmp_path / "poses").wxyz, library.wxyz)


@pytest.mark.parametrize("path", [FIXTURE, FIXTURE.with_name("library-named.npz")], ids=["as first", "with names"])
def test_a_released_library_opens(path):
    assert gap_to_library(stepping(15), load_library(path)).max() < 0.03


@pytest.mark.parametrize(
    ("kind", "version", "change", "message"),
    [
        ("dictionary", 1, {}, "not a Pose Lift library"),
        ("library", 2, {}, "newer"),
        ("library", 1, {"wxyz": np.zeros((0, 23, 4))}, "damaged"),
        ("library", 1, {"wxyz": np.full((1, 23, 4), np.nan)}, "damaged"),
        ("library", 1, {"wxyz": np.array("text")}, "damaged"),
        ("library", 1, {"lengths": MEAN_LENGTHS * 0}, "damaged"),
    ],
)
def test_a_wrong_library_is_refused(tmp_path, kind, version, change, message):
    save_arrays(tmp_path / "bad.npz", kind, version, {"wxyz": Motion.rest().wxyz, "lengths": MEAN_LENGTHS} | change)
    with pytest.raises(InputError, match=message):
        Prior(tmp_path / "bad.npz").poses()


def test_a_corrupted_library_opens_whole_or_is_refused(tmp_path):
    random, sound, refused = np.random.default_rng(0), np.fromfile(FIXTURE, np.uint8), 0
    for trial in range(300):
        broken = sound[: random.integers(1, len(sound))] if trial % 4 == 0 else sound.copy()
        broken[random.integers(len(broken), size=2)] = random.integers(256, size=2)
        broken.tofile(tmp_path / "broken.npz")
        try:
            assert np.array_equal(load_library(tmp_path / "broken.npz").wxyz, load_library(FIXTURE).wxyz)
        except InputError:
            refused += 1
    assert refused > 200


def test_a_rebuilt_library_is_noticed(tmp_path):
    prior = Prior(tmp_path / "poses.npz")
    with pytest.raises(InputError, match=r"poses\.npz"):
        prior.poses()
    for count in (3, 4):
        save_library(prior.library, build_library([random_motion(count)]))
        assert len(prior.poses()) == 2 * count


def test_the_cache_survives_damage_and_a_folder_that_cannot_be_written(tmp_path, monkeypatch):
    made = []

    def get():
        def make():
            made.append(build_library([random_motion(3)]))
            return made[-1]

        return len(cached("test", b"key", make, save_library, load_library)), len(made)

    monkeypatch.setenv("POSE_LIFT_CACHE", str(tmp_path))
    assert [get(), get()] == [(6, 1), (6, 1)]
    (file,) = tmp_path.iterdir()
    file.write_bytes(b"cut off")
    assert [get(), get()] == [(6, 2), (6, 2)]
    monkeypatch.setenv("POSE_LIFT_CACHE", str(file / "under a file"))
    assert get() == (6, 3)


def test_two_processes_fill_the_cache_at_once(tmp_path):
    program = [sys.executable, "-c", "from pose_lift.core.library.prior import Prior; Prior().poses()"]
    racers = [subprocess.Popen(program, env={**os.environ, "POSE_LIFT_CACHE": str(tmp_path)}) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    (file,) = tmp_path.iterdir()
    assert np.array_equal(load_library(file).wxyz, Prior().poses().wxyz)


def test_drawn_poses_have_true_hinges():
    wxyz = load_mixture().draw(2000)
    flexion = rotations.twist_angle(wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES])
    assert -1e-9 <= flexion.min() < flexion.max() <= MAX_FLEXION + 1e-9
    assert np.abs(np.cross(wxyz[:, IS_HINGE, 1:], HINGE_AXES[IS_HINGE])).max() < 1e-6


def test_the_mixture_learns_its_poses():
    from pose_lift.training.pose_mixture import fit_mixture

    motion = stepping(600, fps=600.0)
    drawn = fit_mixture(motion.wxyz, components=8, rank=2).draw(400)
    assert np.median(gap_to_library(motion, Library.with_mirror_images(drawn))) < 0.02
    assert len(fit_mixture(motion.wxyz).weights) > 4  # far too few frames for the usual 1,000 components


@pytest.mark.parametrize("names", [JOINT_NAMES, MAIN_LANDMARKS])
def test_the_kinematic_fit_finds_rotations_and_proportions(names):
    wxyz = load_mixture().draw(60, seed=5)
    lengths = MEAN_LENGTHS * np.random.default_rng(0).uniform(0.92, 1.08, (60, len(MEAN_LENGTHS)))
    truth = Motion(np.ones((60, 3)), wxyz, lengths).moved(rotations.to_matrix(random_motion(60, spread=2).wxyz[:, 0]))
    motion, metres = fit_joints(names, 1000 * truth.joints(names))
    assert rotations.norm(motion.joints(names) / metres[:, None, None] - 1000 * truth.joints(names)).mean() < 2
    misses = rotations.angle_between(motion.wxyz, truth.wxyz)[:, ELBOWS_AND_KNEES]
    assert np.degrees(np.median(misses)) < 2


def test_a_library_is_read_by_the_names_of_its_bones(tmp_path):
    library = load_library(FIXTURE)
    names = {"bone_names": ["tail", *BONE_NAMES[-2::-1]]}
    wxyz = np.concatenate([library.originals[:, :1], library.originals[:, :-1][:, ::-1]], 1)
    save_arrays(tmp_path / "other.npz", "library", 1, {"wxyz": wxyz, "lengths": library.lengths, **names})
    found = load_library(tmp_path / "other.npz").originals
    assert np.array_equal(found[:, :-1], library.originals[:, :-1]) and (found[:, -1] == (1, 0, 0, 0)).all()
