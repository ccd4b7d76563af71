"""The entry for several views. All that `lifting` does around a method, it does around this too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import lifting
from ..body.camera import Camera
from ..body.hand_skeleton import OF_HANDS
from ..body.horizon import turned_camera, turned_picture
from ..body.landmarks import Landmarks
from ..body.placement import UP, lowest_height, moved
from ..body.skeleton import STATURE
from ..body.solution import Hints, Solution
from ..body.views import MatchedView, position, relative_to, repeated, through
from ..editing.checking import check_frames
from ..library.prior import Prior
from .measured import in_measured_world
from .stills import solve_stills
from .view import Matched, Sighted, check_count


def _rolled(camera: Camera, degrees: float) -> Camera:
    """A camera of the first one's space, once the first picture is turned clockwise by so much."""
    unturned = Camera.at_origin(camera.focal, camera.centre)
    return relative_to(camera, turned_camera(unturned, degrees, camera.centre)) if degrees else camera


def _stills_in_measured_world(solution: Solution, measured: Camera) -> Solution:
    found = solution.camera
    camera = in_measured_world(found, repeated(measured, len(solution)), solution.motion.root)
    turn = camera.rotation.swapaxes(1, 2) @ found.rotation
    placed = moved(solution, turn, position(camera) - (turn @ position(found)[..., None])[..., 0])
    return moved(placed, np.eye(3), (lowest_height(solution.motion) - lowest_height(placed.motion))[:, None] * UP)


def _matched(views: Sequence[Sighted], hints: Hints, prior: Prior, measured: Camera | None) -> Matched:
    if views[0].people[0].is_sequence:
        from .clips import solve_clips

        return solve_clips(views, hints, measured)
    found = solve_stills(views, hints, prior)
    return replace(found, solution=_stills_in_measured_world(found.solution, measured)) if measured else found


def _with_fingers(body: Landmarks, whole: Landmarks) -> Landmarks:
    """So that they go through the views' votes with their arms."""
    if not whole.has_fingers:
        return body
    fingers = whole.named(tuple(name for name in whole.names if name in OF_HANDS))
    points, weights = np.hstack([body.points, fingers.points]), np.hstack([body.weights, fingers.weights])
    return replace(whole, names=body.names + fingers.names, points=points, weights=weights, frames=body.frames)


def _as_finished(found: Matched, solution: Solution, horizon: float, centre: np.ndarray) -> list[MatchedView]:
    """For a solution that has since been scaled to a height, and whose first picture has been turned back."""
    scale = (solution.motion.lengths @ STATURE / (found.solution.motion.lengths @ STATURE))[:, None]
    first, lens = found.views[0], Camera.at_origin(solution.camera.focal, solution.camera.centre)
    landmarks = turned_picture(first.landmarks, horizon, centre) if horizon else first.landmarks
    others = [
        replace(view, camera=_rolled(replace(view.camera, translation=scale * view.camera.translation), horizon))
        for view in found.views[1:]
    ]
    return [replace(first, camera=lens, landmarks=landmarks), *others]


def solve_views(
    views: Sequence[Sighted],
    hints: Hints | None = None,
    prior: Prior | None = None,
    measured: Camera | None = None,
    numbers: np.ndarray | None = None,
) -> Matched:
    """The first view's first person in 3D, from two views or more. Hints and edits are the first's.

    `measured` is the first camera in a calibration's world. The views then have their cameras, the first too.
    `numbers` are the first view's rows as edits and notes count them.
    """
    check_count(views[0].name, len(views))
    hints, body, runs = hints or Hints(), views[0].people[0].body(), list[Matched]()
    numbers = body.frames if numbers is None else numbers
    body = body if body.is_sequence else replace(body, frames=numbers)
    check_frames(hints.edits, numbers)
    if views[0].camera and hints.start is None:
        hints = replace(hints, horizon=None, focal=None)
    horizon = hints.horizon or 0.0
    centre = body.principal_point() if horizon else np.zeros((1, 2))
    whole, *company = (turned_picture(each, -horizon, centre) if horizon else each for each in views[0].people)

    def solver(level: Landmarks, hints: Hints, prior: Prior) -> Solution:
        lens = hints.camera and Camera.at_origin(hints.camera.focal, hints.camera.centre)
        own = replace(views[0], people=(_with_fingers(level, whole), *company), camera=lens or views[0].camera)
        others = [replace(view, camera=view.camera and _rolled(view.camera, -horizon)) for view in views[1:]]
        runs.append(_matched([own, *others], hints, prior, measured))
        return runs[0].solution

    start = hints.start and replace(hints.start, hands=None)
    plain = replace(hints, start=start, edits=() if body.is_sequence else hints.edits)
    solution = lifting.solve_as_given(body, plain, prior, solver, numbers)
    found = _as_finished(runs[0], solution, horizon, centre)
    if any(view.landmarks.has_fingers for view in found):
        from ..hands.solve import with_hands

        seen = [(view.landmarks, through(view.camera, solution.camera)) for view in found]
        solution = replace(solution, motion=with_hands(solution.motion, seen, hints, solution.contacts, solution.shots))
    if body.is_sequence and hints.edits:
        from ..repairing import Repairs

        solution = Repairs(solution, found[0].landmarks, numbers).repaired(hints.edits)
    return Matched(solution, tuple(found), runs[0].notes)
