"""The fit of a take whose cameras move. The views give the pose, and the path comes from the gait, as with one view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.motion import Motion
from ..body.solution import Hints, Solution
from ..body.views import relative_to, through
from ..fit.parameters import Limits, Scene
from ..fit.problem import Fitted, Term, fit
from ..fit.terms.camera_place import CameraPlace
from ..fit.terms.pose_prior import TURN_SPREAD, PosePrior
from ..fit.terms.reprojection import Reprojection
from ..methods.network.grounding import grounded
from ..methods.network.proposal import Proposal
from ..sequence.shots import Clock
from ..sequence.smoothing import without_flips
from .clip_fit import seen_by_all
from .fusing import turned
from .survey import HELD, Survey

_NO_TURNS = (np.inf,) * len(TURN_SPREAD)
_TURNING = PosePrior(_NO_TURNS, spreads={"camera_turn": 0.15, ("camera_turn", 0): HELD}, lasting=25.0)
_SHIFTING = PosePrior(_NO_TURNS, spreads={"camera_shift": 0.1, ("camera_shift", 0): HELD}, lasting=4.0)
"""In radians, metres and steps. A camera shakes quickly, and goes round the person slowly."""
_SEEING = Limits(("root", "camera_turn", "camera_shift"), is_clip=True, iterations=3)
_FOLLOWING = (3.0, 1.0)
"""A further camera goes wherever the first view's fit takes the body."""


def _as_proposal(proposal: Proposal, motion: Motion, lens: Camera) -> Proposal:
    """The one that gives this motion in the camera's space, where its directions are so far."""
    from_ray = rotations.swing(np.array([0.0, 0, 1]), motion.root)
    along_ray = turned(replace(proposal, wxyz=motion.wxyz), from_ray.swapaxes(1, 2))
    return replace(along_ray, pelvis=lens.project(motion.root[:, None])[:, 0], scale=lens.focal / motion.root[:, 2])


def fitted_in_hand(
    survey: Survey, clock: Clock, times: np.ndarray, orders: np.ndarray, hints: Hints
) -> tuple[Solution, list[Camera]]:
    """A row for each step of the first view's own clock, and each view's camera from the first's space."""
    motion, proposal = survey.proposed(times, survey.trust(times))
    start = Scene(replace(motion, wxyz=without_flips(motion.wxyz)), tuple(view.cameras(times) for view in survey.views))
    terms = seen_by_all(survey, clock, times, orders, hints)
    scene = fit(start, [*terms, _TURNING, _SHIFTING], _SEEING).scene
    cameras = [relative_to(camera, scene.cameras[0]) for camera in scene.cameras]
    seen = [term for term in terms if isinstance(term, Reprojection)]

    def with_all_views(start: Scene, terms: Sequence[Term], limits: Limits) -> Fitted:
        if limits.shared:  # the small fit that finds the floor
            return fit(start, terms, limits)
        all_cameras = tuple(through(camera, start.cameras[0]) for camera in cameras)
        places = [CameraPlace(each.translation, *_FOLLOWING, view) for view, each in enumerate(all_cameras) if view]
        kept = [term for term in terms if not isinstance(term, Reprojection)]
        found = fit(Scene(start.motion, all_cameras), [*kept, *seen, *places], limits)
        cameras[:] = (relative_to(camera, found.scene.cameras[0]) for camera in found.scene.cameras)
        return found

    lens, first = cameras[0], survey.views[0].landmarks(times)
    known = replace(hints, focal=float(lens.focal[0]))
    return grounded(
        _as_proposal(proposal, scene.motion, lens), lens, first, orders, clock, known, with_all_views
    ), cameras
