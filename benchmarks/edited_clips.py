"""How much of an error in a clip a few edits remove: python -m pose_lift.benchmarks.edited_clips."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..core.body import rotations
from ..core.body.edits import Depth, Edit, Flip, Lean, MarkerAt, Swap
from ..core.body.landmarks import Landmarks
from ..core.body.solution import Solution
from ..core.body.swapping import swap
from ..core.body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS, SEGMENT_NAMES, both_sides
from ..core.fit.terms.depth_order import segment_sines
from ..core.lifting import solve_as_given
from ..core.repairing import Repairs
from ..core.sequence.sides import with_sides_mended
from .report import ResultTable
from .solver_tracks import MAIN, scorer, true_clips

_LENGTH, _WRONG, _AWAY, _OFF = 150, np.arange(65, 85), 30, 0.35
"""Frames: a clip's, those that are wrong, and how far from them nothing may move. And the error in metres."""
_ARM, _LEGS = ("left_elbow", "left_wrist"), both_sides("knee", "ankle")


@dataclass(frozen=True)
class Clip:
    landmarks: Landmarks
    truth: np.ndarray
    exact: np.ndarray
    """(F, 14, 2) where a careful user would click."""
    per_metre: float
    solution: Solution

    def with_landmarks(self, points: np.ndarray, weights: np.ndarray | None = None) -> Clip:
        landmarks = replace(
            self.landmarks, points=points, weights=self.landmarks.weights if weights is None else weights
        )
        landmarks = replace(landmarks, points=landmarks.points * (landmarks.weights > 0)[..., None])
        return replace(self, landmarks=landmarks, solution=solve_as_given(landmarks))

    def clicks(self, names: tuple[str, ...], rows: tuple[int, ...]) -> list[Edit]:
        places = [(name, row, self.exact[row, MAIN_LANDMARKS.index(name)]) for name in names for row in rows]
        return [MarkerAt(name, (x, y), frames=(row + 1, row + 1)) for name, row, (x, y) in places]


def _clips(count: int, rng: np.random.Generator) -> Iterator[Clip]:
    long = [clip for clip in true_clips("dev") if len(clip) >= _LENGTH]
    for number in range(count):
        joints = long[number % len(long)]
        view = scorer().film(joints[rng.integers(len(joints) - _LENGTH + 1) :][:_LENGTH], rng)
        filmed = Landmarks.from_points(MAIN_LANDMARKS, view.pixels[:, MAIN], fps=30.0, image_size=(1920, 1080))
        landmarks, rays = with_sides_mended(filmed)[0], view.truth[:, MAIN, :2] / view.truth[:, MAIN, 2:]
        yield Clip(
            landmarks,
            view.truth,
            view.focal * rays + (960, 540),
            view.focal / view.truth[75, 0, 2],
            solve_as_given(landmarks),
        )


Fault = Callable[[Clip, np.random.Generator], tuple[Clip, list[Edit], tuple[str, ...]] | None]
"""Gives the clip with the fault, the edits, and the joints on which the error is measured."""


def _arm(kind: str, clicked: tuple[str, ...], rows: tuple[int, ...] = (68, 75, 82)) -> Fault:
    def fault(clip: Clip, rng: np.random.Generator) -> tuple[Clip, list[Edit], tuple[str, ...]]:
        points, cells = clip.landmarks.points.copy(), np.ix_(_WRONG, np.isin(MAIN_LANDMARKS, _ARM))
        offset = np.outer((0.5, 1), rotations.normalised(rng.normal(size=2))) * _OFF * clip.per_metre
        easing = np.sin(np.linspace(0, np.pi, len(_WRONG) + 2))[1:-1, None, None] if kind == "drifting" else 1
        points[cells] = (
            clip.exact[cells][len(_WRONG) // 2] + offset if kind == "stuck" else points[cells] + offset * easing
        )
        return clip.with_landmarks(points), clip.clicks(clicked, rows), _ARM

    return fault


def _legs(by_marker: bool) -> Fault:
    def fault(clip: Clip, rng: np.random.Generator) -> tuple[Clip, list[Edit], tuple[str, ...]]:
        wrong = clip.landmarks.named(MAIN_LANDMARKS)
        swap(wrong, _WRONG, ("knee", "ankle"))
        # The solver puts most such swaps back by itself, so it is not allowed to here.
        clip = replace(clip, landmarks=wrong, solution=solve_as_given(wrong))
        row = _WRONG[rotations.norm(clip.exact[_WRONG, 7] - clip.exact[_WRONG, 13]).argmax()]
        return clip, clip.clicks(("left_ankle",), (row,)) if by_marker else [Swap("legs", frames=(row + 1,) * 2)], _LEGS

    return fault


def _depth(by_flip: bool) -> Fault:
    def fault(clip: Clip, rng: np.random.Generator) -> tuple[Clip, list[Edit], tuple[str, ...]] | None:
        sines = segment_sines(clip.truth)[_WRONG, SEGMENT_NAMES.index("left_forearm")]
        if np.abs(sines.mean()) < 0.3:
            return None
        clicked = _WRONG[5 + np.abs(sines[5:-5]).argmax()]  # where it shows most
        towards = bool(sines[clicked - _WRONG[0]] > 0)
        mirrored = [
            Lean("left_forearm", -np.degrees(np.arcsin(sine)), frames=(row + 1,) * 2)
            for row, sine in zip(_WRONG, sines, strict=True)
        ]
        clip = replace(clip, solution=Repairs(clip.solution, clip.landmarks).repaired(mirrored))
        depth = clip.truth[clicked, JOINT_NAMES.index("left_wrist"), 2] - clip.truth[clicked, 0, 2]
        edit = Flip("left_forearm", towards) if by_flip else Depth("left_wrist", depth)
        return clip, [replace(edit, frames=(clicked + 1,) * 2)], _ARM

    return fault


def _natural(clip: Clip, rng: np.random.Generator) -> tuple[Clip, list[Edit], tuple[str, ...]] | None:
    """The solver's own worst error in depth, on the frames in question."""
    offsets = (clip.solution.joints_in_view() - clip.truth)[_WRONG, :, 2]
    errors = np.abs(offsets - offsets[:, :1]).mean(0) * np.isin(
        JOINT_NAMES, both_sides("elbow", "wrist", "knee", "ankle")
    )
    name, depth = JOINT_NAMES[errors.argmax()], clip.truth[75, errors.argmax(), 2] - clip.truth[75, 0, 2]
    return (clip, [Depth(name, depth, frames=(76, 76))], (name,)) if errors.max() > 0.08 else None


def _error(solution: Solution, truth: np.ndarray, names: tuple[str, ...]) -> float:
    """In millimetres, of these joints from the pelvis, on the frames that are wrong."""
    offsets = (solution.joints_in_view() - truth)[_WRONG]
    return 1000 * float(rotations.norm(offsets - offsets[:, :1])[:, [JOINT_NAMES.index(name) for name in names]].mean())


_FAULTS: dict[str, Fault] = {
    "arm off; wrist and elbow on three frames": _arm("off", _ARM),
    "arm off; wrist on three frames": _arm("off", _ARM[1:]),
    "arm off; wrist on one frame": _arm("off", _ARM[1:], (72,)),
    "arm stuck in one place; both on three frames": _arm("stuck", _ARM),
    "arm drifting off and back; both on three frames": _arm("drifting", _ARM),
    "forearm mirrored in depth; one flip": _depth(True),
    "forearm mirrored in depth; one depth": _depth(False),
    "the solver's own error in depth, over 8 cm; one depth": _natural,
    "legs swapped; one swap": _legs(False),
    "legs swapped; one ankle moved": _legs(True),
}


def table(count: int = 40) -> ResultTable:
    rng, rows = np.random.default_rng(0), dict[str, list[float | None]]()
    clips, far = list(_clips(count, rng)), np.abs(np.arange(_LENGTH)[:, None] - _WRONG).min(1) >= _AWAY
    for name, fault in _FAULTS.items():
        found = []
        for clean in clips:
            if made := fault(clean, rng):
                wrong, edits, joints = made
                began, mended = time.process_time(), Repairs(wrong.solution, wrong.landmarks).repaired(edits)
                seconds, moves = time.process_time() - began, mended.motion.joints() - wrong.solution.motion.joints()
                errors = [_error(each, clean.truth, joints) for each in (clean.solution, wrong.solution, mended)]
                found.append([*errors, rotations.norm(moves[far]).max(), seconds])
        right, before, after, moved, seconds = np.transpose(found)
        gain, added = before.mean() - after.mean(), before.mean() - right.mean()
        removed = 100 * gain / before.mean(), 100 * gain / added if added else None
        rows[name] = [
            right.mean(),
            before.mean(),
            after.mean(),
            *removed,
            int((moved > 0.001).sum()),
            1000 * np.median(seconds),
        ]
    columns = (
        "without the fault",
        "with it",
        "edited",
        "% of the error removed",
        "% of what the fault added",
        "clips that move far away",
        "ms",
    )
    return ResultTable("Edits in clips", f"Millimetres, on {count} clips.", "fault; edits", columns, dict(rows))


if __name__ == "__main__":
    print(table().markdown())
