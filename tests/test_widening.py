"""Which markers are moved apart for a rig with broad hips."""

from dataclasses import replace

import numpy as np

from pose_lift.core.body.camera import Camera, orbit_rotation
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import LENGTH_NAMES, MEAN_LENGTHS
from pose_lift.core.body.solution import Hints
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.library.prior import Prior
from pose_lift.core.posing.request import Request

TOY = MEAN_LENGTHS * [{"thigh": 0.55, "shin": 0.55, "hip_out": 1.7}.get(name, 1) for name in LENGTH_NAMES]
CAMERA = Camera(
    orbit_rotation(np.radians([20]), 0), np.array([[0, 0, 4.0]]), np.full(1, 1500.0), np.full((1, 2), 480.0)
)


def moves_of(shown):
    """In pixels, for some poses of a body with these lengths that are to be matched on the toy."""
    moves = []
    for wxyz in Prior().poses().wxyz[:24000:1500]:
        pose = replace(Motion.rest(1, shown), wxyz=wxyz[None].astype(float))
        seen = Landmarks.from_points(MAIN_LANDMARKS, CAMERA.project(pose.marks(MAIN_LANDMARKS)))
        request = Request(seen, (0, 0, 960, 960), Hints(lengths=TOY, fidelity=0.9), pose, Prior(), "network")
        moves.append(np.abs(request.widened().landmarks.points - seen.points).max())
    return np.array(moves)


def test_a_picture_of_the_character_itself_keeps_its_markers():
    assert moves_of(TOY).max() < 8


def test_a_picture_of_a_narrower_person_does_not():
    assert np.median(moves_of(MEAN_LENGTHS)) > 15
