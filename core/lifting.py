"""The entry to every method."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module

import numpy as np

from .blas import one_thread
from .body.edits import MAX_DEPTH, Depth, MarkerAt, Pin, Swap, described
from .body.horizon import turned_camera, turned_picture
from .body.landmarks import TOO_FEW, Landmarks
from .body.placement import at_height, standing_height
from .body.skeleton import MEAN_LENGTHS
from .body.solution import Hints, Solution
from .body.views import repeated
from .editing.checking import check_frames
from .editing.holding import on_pins
from .editing.markers import as_edited
from .editing.table import EditTable
from .errors import InputError, setting
from .library.prior import Prior
from .methods.registry import DEFAULT_METHOD, METHODS, MODULES
from .sequence.framewise import solve_framewise
from .sequence.sides import with_sides_mended

Method = str | Callable[[Landmarks, Hints, Prior], Solution]
"""A method's name, or a function that stands in for the default one's, as for several views."""


def _is_default(method: Method) -> bool:
    return callable(method) or method == DEFAULT_METHOD


def solve(
    landmarks: Landmarks, hints: Hints | None = None, prior: Prior | None = None, method: Method = DEFAULT_METHOD
) -> Solution:
    """Lift one person's landmarks to 3D: one pose for each row. A sequence may have rows with too few landmarks."""
    return solve_as_given(with_sides_mended(landmarks)[0], hints, prior, method)


def solve_as_given(
    landmarks: Landmarks,
    hints: Hints | None = None,
    prior: Prior | None = None,
    method: Method = DEFAULT_METHOD,
    numbers: np.ndarray | None = None,
) -> Solution:
    """As `solve`, but left and right stay as they are. `numbers` are the rows' frames as the edits count them."""
    if not callable(method) and method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    hints, prior = hints or Hints(), prior or Prior()
    with one_thread() if _is_default(method) and len(landmarks) > 1 else nullcontext():
        if hints.edits:
            return _solve_edited(landmarks, hints, prior, method, landmarks.frames if numbers is None else numbers)
        return _solve(landmarks, hints, prior, method)


def _at_size(edit: Depth, size: float) -> Depth:
    """For the average body, which is solved in place of one of this size."""
    return replace(edit, depth=float(np.clip(edit.depth / size, -MAX_DEPTH, MAX_DEPTH)))


def _solve_edited(landmarks: Landmarks, hints: Hints, prior: Prior, method: Method, numbers: np.ndarray) -> Solution:
    check_frames(hints.edits, numbers)
    if landmarks.is_sequence and _is_default(method) and landmarks.body().solvable().any():
        from .repairing import Repairs

        plain = _solve(landmarks, replace(hints, edits=()), prior, method)
        return Repairs(plain, landmarks, numbers).repaired(hints.edits)
    of_pose = tuple(edit for edit in hints.edits if not isinstance(edit, MarkerAt | Swap))
    if of_pose and not _is_default(method):
        raise InputError(f"{described(of_pose[0])}: this needs " + setting("method", DEFAULT_METHOD))
    if hints.height and hints.start is None:
        # The result is scaled to that height afterwards.
        size = hints.height / float(standing_height(MEAN_LENGTHS))
        of_pose = tuple(_at_size(edit, size) if isinstance(edit, Depth) else edit for edit in of_pose)
    edited = as_edited(landmarks, hints.edits, numbers)
    edited = edited if edited.is_sequence else replace(edited, frames=numbers)
    solution = _solve(
        edited, replace(hints, edits=tuple(edit for edit in of_pose if not isinstance(edit, Pin))), prior, method
    )
    if not any(isinstance(edit, Pin) for edit in of_pose):
        return solution
    table = EditTable.of(hints.edits, numbers)
    return solution.each(lambda one: on_pins(one, table, hints.locked))


def _solve_with_hands(landmarks: Landmarks, hints: Hints, prior: Prior, method: Method) -> Solution:
    """The body first, which knows nothing of fingers. A picture that shows only a hand gives that alone."""
    from .hands.alone import solve_alone
    from .hands.solve import given_hands

    body = landmarks.body()
    has_body = body.solvable()
    if not hints.fingers or has_body.all() or (landmarks.is_sequence and has_body.any()):
        start = hints.start and replace(hints.start, hands=None)
        return given_hands(_solve(body, replace(hints, start=start), prior, method), landmarks, hints)
    if not has_body.any():
        return solve_alone(landmarks, hints)
    groups = np.flatnonzero(has_body), np.flatnonzero(~has_body)
    bodies, hands = (_solve(landmarks[rows], hints.of_rows(rows), prior, method) for rows in groups)
    order = np.argsort(np.concatenate(groups))
    return bodies.each(lambda one: Solution.concatenate([one, hands.filled_like(one)])[order])


def _solve(landmarks: Landmarks, hints: Hints, prior: Prior, method: Method) -> Solution:
    if not (np.any if landmarks.is_sequence else np.all)(landmarks.solvable()):
        raise InputError(TOO_FEW)
    hints.check(len(landmarks))
    if landmarks.has_fingers:
        return _solve_with_hands(landmarks, hints, prior, method)
    solver = method if callable(method) else import_module(f".methods.{MODULES[method]}", __package__).solve
    if horizon := hints.horizon:
        # Every method is given the picture that a level camera would have taken.
        centre = landmarks.principal_point()
        camera = hints.camera and turned_camera(repeated(hints.camera, len(centre)), -horizon, centre)
        level = _solve(
            turned_picture(landmarks, -horizon, centre), replace(hints, horizon=0, camera=camera), prior, method
        )
        return level.each(lambda one: replace(one, camera=turned_camera(one.camera, horizon, centre)))
    if landmarks.is_sequence and not _is_default(method):
        solution = solve_framewise(landmarks, hints, lambda part: solver(part, hints, prior))
    else:
        solution = solver(landmarks, hints, prior)
    if (height := hints.height) and hints.start is None:
        return solution.each(lambda one: at_height(one, height))
    return solution
