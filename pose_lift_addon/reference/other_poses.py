"""The other readings of the markers, which are on show until anything else changes the pose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.body.solution import Solution
from ..properties import Reference
from .posing import Change

_on_show: dict[str, Sequence[Solution]] = {}
"""By the record of the one that the rig has."""


def choose(change: Change, solutions: Sequence[Solution], index: int) -> None:
    """Pose the rig with one of these. Call `keep_on_show` once the change is finished."""
    change.reference.alternative = (index, len(solutions))
    change.adopt(solutions[index])


def with_own(change: Change, own: Solution, solutions: Sequence[Solution]) -> list[Solution]:
    """With the pose that the rig has in place of the one that is most like it."""
    joints = np.array([each.joints_in_view()[0] for each in (own, *solutions)])
    shapes = joints - joints[:, :1]
    index = int(np.linalg.norm(shapes[1:] - shapes[0], axis=-1).mean(1).argmin())
    change.reference.alternative = (index, len(solutions))
    return [*solutions[:index], own, *solutions[index + 1 :]]


def keep_on_show(reference: Reference, solutions: Sequence[Solution]) -> None:
    close()
    _on_show[reference.record] = solutions


def on_show(reference: Reference) -> Sequence[Solution]:
    return _on_show.get(reference.record, ()) if _on_show else ()


def close() -> None:
    _on_show.clear()
