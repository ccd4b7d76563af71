from dataclasses import replace

import numpy as np
import pytest
from poses import photograph

from pose_lift.core.body import rotations
from pose_lift.core.body.camera import orbit_rotation
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS, both_sides
from pose_lift.core.library.features import FEATURE_SETS, unit_length
from pose_lift.core.library.mixture import load_mixture
from pose_lift.core.library.poses import Library
from pose_lift.core.library.search import PAPER_VIEWS, Neighbours, nearest_poses
from pose_lift.core.methods.retrieval.camera import fit_camera, voted_viewpoint
from pose_lift.core.methods.retrieval.energy import Energy, local_model
from pose_lift.core.methods.retrieval.method import gather_evidence, lift
from pose_lift.core.methods.retrieval.settings import SHIPPED, RetrievalSettings

PAPER = RetrievalSettings()


@pytest.fixture(scope="module")
def library():
    return Library.with_mirror_images(load_mixture().draw(500))


def seen(library, rows, rotation, names=MAIN_LANDMARKS):
    return Landmarks.from_points(names, (library.points(names)[rows] @ rotation.swapaxes(-1, -2))[..., :2] * 300 + 500)


def strangers(count):
    return photograph(replace(Motion.rest(count), wxyz=load_mixture().draw(count, seed=9)), elevation=25)[0]


@pytest.mark.parametrize("features", FEATURE_SETS)
def test_the_tree_and_the_masked_search_agree(library, features):
    tree, masked = (nearest_poses(strangers(6), library, 64, features, tree=tree) for tree in (True, False))
    assert np.allclose(tree.distance[:, :8], masked.distance[:, :8], atol=2e-3)
    assert np.array_equal(tree.poses[:, 0], masked.poses[:, 0])
    assert np.allclose(tree.rotation[:, 0], masked.rotation[:, 0])


def test_hidden_landmarks_weigh_nothing(library):
    landmarks = seen(library, [3], orbit_rotation(0.3, 0.4))
    hidden = np.isin(MAIN_LANDMARKS, ("left_hip", "right_wrist", "head"))
    landmarks.weights[:, hidden], landmarks.points[:, hidden] = 0, 1e6
    views = np.einsum("pni,vai->pvna", library.points(MAIN_LANDMARKS)[:, ~hidden], PAPER_VIEWS.rows)
    views, query = (unit_length(p - p.mean(-2, keepdims=True)) for p in (views, landmarks.points[0, ~hidden]))
    exhaustive = np.sort(np.linalg.norm(views - query, axis=(2, 3)).ravel())[:256]
    assert np.allclose(nearest_poses(landmarks, library, 256).distance[0], exhaustive, atol=1e-3)


@pytest.mark.parametrize(("elevation", "roll"), [(30, 0), (-45, 0), (15, 90), (0, 160)])
def test_a_library_pose_is_found_with_its_view(library, elevation, roll):
    rows = np.arange(5, len(library), 50)
    rotation = rotations.about_z(np.radians([roll])) @ orbit_rotation(np.radians(60), np.radians(elevation))
    found = nearest_poses(seen(library, rows, rotation), library, 16)
    is_right = (found.poses[:, 0] == rows) & (np.abs(found.rotation[:, 0] - rotation).max((1, 2)) < 0.02)
    # A low camera is believed only where no usual one fits nearly as well.
    assert is_right.mean() >= (0.3 if elevation < 0 else 0.9)


def test_votes_wrap_around_and_the_kernel_ignores_a_minority():
    votes = np.radians([[(345, 30)] * 30 + [(15, 30)] * 10 + [(0, 30)] * 40 + [(120, 75)] * 30])
    kernel, mean = (np.degrees(voted_viewpoint(votes, kernel)[0]) for kernel in (True, False))
    assert abs((kernel[0] + 180) % 360 - 180) < 5 < 10 < mean[0]
    assert abs(kernel[1] - 30) < 5 < mean[1] - 30


def test_the_camera_is_fitted_from_a_wrong_vote(library):
    shape, truth = library.points(MAIN_LANDMARKS)[7], orbit_rotation(1.0, 0.5)
    votes = Neighbours(np.full((1, 4), 7), np.tile([1.2, 0.35], (1, 4, 1)), np.zeros((1, 4)), np.zeros(1))
    points = 250 * shape @ truth[:2].T
    rotation, scale = fit_camera(votes, np.tile(shape, (1, 4, 1, 1)), points[None], replace(PAPER, vote_weight=0.0))
    assert np.allclose(rotation[0], truth, atol=2e-3)
    assert scale[0] == pytest.approx(250, rel=2e-3)


def test_the_local_model_keeps_just_enough_components(library):
    wxyz = rotations.aligned(library.wxyz[None, :256], library.wxyz[:1])
    mean, basis = local_model(wxyz, PAPER)
    offsets = (wxyz[0] - mean).reshape(256, -1)
    shares = ((offsets @ basis.reshape(-1, offsets.shape[1]).T) ** 2).sum(0).cumsum() / (offsets**2).sum()
    assert shares[-2] < 0.99 <= shares[-1]


@pytest.mark.parametrize("settings", [PAPER, SHIPPED])
def test_the_energy_s_gradient_matches_finite_differences(library, settings):
    landmarks = strangers(2)
    landmarks.weights[1, [1, 5]] = 0, 0.5
    evidence = gather_evidence(landmarks, library, nearest_poses(landmarks, library, 64), settings)[0]
    energy = Energy(replace(evidence, wxyz=evidence.wxyz.astype(float)), settings)
    x, direction = np.random.default_rng(0).normal(0, 0.1, (2, *energy.start.shape))
    for block, ahead, behind in zip(*(energy.blocks(x + h * direction) for h in (0, 1e-5, -1e-5)), strict=True):
        slope = 2 * rotations.dot(block.residual, rotations.apply(block.jacobian(), direction))
        assert np.allclose(slope, (ahead.cost - behind.cost) / 2e-5, rtol=1e-4, atol=1e-7)


def test_quaternion_signs_do_not_matter(library):
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (*library.originals.shape[:2], 1))
    usual, flipped = (
        lift(strangers(4), poses, SHIPPED) for poses in (library, replace(library, originals=library.originals * signs))
    )
    assert np.allclose(usual.joints_in_view(), flipped.joints_in_view(), atol=2e-3)


def test_the_paper_s_settings_lay_the_pose_over_the_landmarks(library):
    landmarks, names = strangers(8), both_sides("wrist", "ankle")
    solution = lift(landmarks, library, PAPER)
    misses = rotations.norm(solution.camera.project(solution.motion.joints(names)) - landmarks.named(names).points)
    assert np.median(misses) < 30
