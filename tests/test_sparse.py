from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.camera import orbit_rotation
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS
from pose_lift.core.errors import InputError
from pose_lift.core.library.dictionary import learn_dictionary
from pose_lift.core.library.poses import build_library
from pose_lift.core.library.prior import Prior
from pose_lift.core.methods.sparse import jsl3d
from pose_lift.core.methods.sparse.autoencoder import load_encoder
from pose_lift.core.methods.sparse.method import SparseSettings, best_start, estimate, pose_problem
from pose_lift.core.methods.sparse.solver import Iterate, alternate

METHODS = {"sparse": (SparseSettings(), lambda: None), "jsl3d": (jsl3d.SHIPPED, load_encoder)}


@pytest.mark.parametrize("method", METHODS)
def test_a_planted_code_and_camera_are_recovered(method):
    random, shipped, count = np.random.default_rng(0), Prior().dictionary(), 12
    # Learned atoms are too alike for a code to be unique, so these are random. They still outnumber the equations.
    atoms = random.normal(size=(40, *shipped.atoms.shape[1:])) / np.sqrt(54)
    dictionary = replace(shipped, atoms=np.concatenate([shipped.atoms[:1], atoms]))
    codes = np.zeros((count, 41))
    codes[:, 0] = 400
    for code in codes:
        code[1 + random.choice(40, 3, replace=False)] = random.uniform(40, 80, 3)
    rotation = orbit_rotation(random.uniform(0, 6.28, count), random.uniform(0, 0.8, count))
    points = np.tensordot(codes, dictionary.shapes(MAIN_LANDMARKS), 1) @ rotation[:, :2].swapaxes(1, 2)
    settings, encoder = METHODS[method]
    settings = replace(settings, sparsity=settings.sparsity / 10, iterations=300)
    found = estimate(Landmarks.from_points(MAIN_LANDMARKS, points + 700), dictionary, settings, encoder())
    assert np.array_equal(found.codes > 10, codes > 0)
    assert np.abs(found.codes - codes).max() < 6
    assert np.abs(found.rotation - rotation).max() < 0.02


@pytest.mark.parametrize("latent", [False, True])
def test_gradients_match_finite_differences(latent):
    random, landmarks = np.random.default_rng(0), photograph(stepping(3), (*MAIN_LANDMARKS, "nose"))[0]
    landmarks.weights[1:, [1, 4]] = 0, 0.4
    # The fitted slopes are near 1, which would hide a mistake at the kink.
    encoder = replace(load_encoder(), slope=np.full((28, 1), 0.25), bias=np.zeros((28, 1))) if latent else None
    problem, _ = pose_problem(landmarks, Prior().dictionary(), SparseSettings(0.0, 0.7), encoder)
    dual = random.normal(size=(28, 3)) if latent else None
    codes, change, turn = random.uniform(0, 0.3, (128, 3)), random.normal(size=(128, 3)), random.normal(size=(3, 3))
    rotation = orbit_rotation(np.arange(3.0), np.full(3, 0.3))

    def slope(change, turn):
        costs = []
        for h in (1e-6, -1e-6):
            turned = rotations.to_matrix(rotations.from_rotvec(h * turn)) @ rotation
            costs.append(problem.cost(Iterate(codes + h * change, turned.transpose(1, 2, 0)), dual))
        return (costs[0] - costs[1]) / 2e-6

    camera = rotation.transpose(1, 2, 0)
    by_codes, by_turn = (
        problem.code_gradient(codes, camera, dual),
        -problem.torque(problem.in_view(codes, camera), dual),
    )
    assert np.allclose((by_codes * change).sum(0), slope(change, 0 * turn), rtol=1e-4)
    assert np.allclose((by_turn * turn).sum(1), slope(0 * change, turn), rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_camera_s_rows_stay_orthogonal_and_of_equal_length(method):
    settings, encoder = METHODS[method]
    problem, _ = pose_problem(photograph(stepping(4))[0], Prior().dictionary(), settings, encoder())
    trace = []
    alternate(problem, best_start(problem, settings), 1000, 1, 0.0, trace)
    rows = np.stack([state.rotation[:2] for state in trace]).transpose(0, 3, 1, 2)
    assert np.abs(rows[-1] - rows[0]).max() > 0.01
    assert np.allclose(rows @ rows.swapaxes(2, 3), np.eye(2), atol=1e-6)


def test_the_latent_constraint_narrows_the_gap_that_sparsity_leaves():
    landmarks, gaps = photograph(stepping(4))[0], []
    for encoder in (None, load_encoder()):
        problem, _ = pose_problem(landmarks, Prior().dictionary(), SparseSettings(0.1, 0.03), encoder)
        state = alternate(problem, best_start(problem, jsl3d.SHIPPED), 300, 5, 0.0)
        gaps.append(np.abs(problem.shortfall(problem.in_view(state.codes, state.rotation[:2]))).mean())
    assert gaps[1] < gaps[0] / 2


def test_iterating_stops_within_the_tolerance():
    problem, _ = pose_problem(photograph(stepping(2))[0], Prior().dictionary(), SparseSettings())
    trace = []
    alternate(problem, best_start(problem, SparseSettings()), 1000, 5, 0.5, trace)
    assert 0 < len(trace) < 20


def test_a_dictionary_of_one_action_has_bounded_atoms_and_suits_it_better():
    motion = stepping(30)
    own = learn_dictionary(build_library([motion]), 16, samples=300)
    assert np.linalg.norm(own.shapes(JOINT_NAMES), axis=(1, 2)).max() < 1 + 1e-5
    errors = []
    for dictionary in (own, Prior().dictionary()):
        found = estimate(photograph(motion, distance=50)[0], dictionary, SparseSettings())
        joints = found.combine(dictionary.shapes(JOINT_NAMES))
        rotation, scale, shift = rotations.procrustes(joints, motion.joints())
        aligned = scale[:, None, None] * joints @ rotation.swapaxes(1, 2) + shift[:, None]
        errors.append(rotations.norm(aligned - motion.joints()).mean())
    assert errors[0] < min(0.02, errors[1] / 2)


def test_a_dictionary_past_the_limit_is_refused():
    with pytest.raises(InputError, match="400"):
        Prior(atoms=401)


def test_the_autoencoder_learns_to_reconstruct():
    pytest.importorskip("torch")
    from pose_lift.training.sparse_models import fit_autoencoder, projections

    encoder, error = fit_autoencoder(projections(stepping(30).joints(MAIN_LANDMARKS)), steps=400)
    assert encoder.weights.shape == (28, 28)
    assert error < 0.15
