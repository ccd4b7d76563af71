"""How well the axes of a bare clip are judged, and exchanged sides put back, on filmed motion capture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.axes import AXES, FigureSample, judge_axes
from ..core.body.landmarks import Landmarks
from ..core.body.skeleton import mirrored_name
from ..core.errors import InputError
from ..core.io.landmarks.units import with_y_down
from ..core.reading import read_people
from ..core.sequence.sides import with_sides_mended
from .data import data_path
from .solver_tracks import scorer, true_clips

_FPS, _FRAMES, _VIEWS = 30.0, 90, 4
_ON_THE_FLOOR = ("push-ups.csv", "sit-ups.csv")
_EXCHANGED = {"Nothing": (), "Knees and ankles": ("knee", "ankle"), "Legs": ("hip", "knee", "ankle")}
_EXCHANGED |= {"Arms": ("shoulder", "elbow", "wrist"), "Everything": ("",)}


def _filmed(rng: np.random.Generator) -> Iterator[tuple[str, Landmarks]]:
    """Three seconds of each clip from a few sides, as a detector would see them."""
    score = scorer()
    for name in ("dev", "wide"):
        for clip in true_clips(name) * _VIEWS:
            start = rng.integers(max(len(clip) - _FRAMES, 1))
            part = clip[start : start + _FRAMES]
            trunk = part[:, 1] - part[:, 0]
            is_upright = np.mean(trunk[:, 1] > 0.7 * np.linalg.norm(trunk, axis=1)) > 0.5
            pixels = score.film(part, rng).pixels[:, score.GIVEN]
            landmarks = Landmarks.from_points([score.JOINTS[place] for place in score.GIVEN], pixels, fps=_FPS)
            yield "Upright" if is_upright else "Bent, crawling or lying", landmarks


def _real() -> Iterator[tuple[str, Landmarks]]:
    for path in sorted(data_path("cases", "clips").glob("*.csv")):
        landmarks = read_people(path).person().landmarks
        kind = "Detected in videos, " + ("on the floor" if path.name in _ON_THE_FLOOR else "upright")
        mirrored = tuple(map(mirrored_name, landmarks.names))
        yield kind, landmarks
        yield kind, replace(landmarks, names=mirrored, points=landmarks.points * (-1, 1))


def axes_table(clips: list[tuple[str, Landmarks]]) -> None:
    counts = Counter[tuple[str, str, str]]()
    for kind, landmarks in clips:
        for axes in AXES:
            written = replace(landmarks, points=with_y_down(landmarks.points, axes, 1080))
            try:
                outcome = "right" if judge_axes(FigureSample.of(written), "y-down", True, []) == axes else "wrong"
            except InputError:
                outcome = "asked"
            counts[kind, axes, outcome] += 1
    print("| Clips: right, asked, wrong | " + " | ".join(AXES) + " |\n|---|---|---|---|")
    for kind in dict.fromkeys(kind for kind, _ in clips):
        cells = (", ".join(str(counts[kind, axes, each]) for each in ("right", "asked", "wrong")) for axes in AXES)
        print(f"| {kind} | {' | '.join(cells)} |")


def sides_table(clips: list[tuple[str, Landmarks]], rng: np.random.Generator) -> None:
    print("\n| Exchanged for 0.5 to 1 s | Clips | Frames wrong | After mending | Made worse |\n|---|---|---|---|---|")
    for title, parts in _EXCHANGED.items():
        shares = []
        for _, filmed in clips:
            if len(filmed) < 2 * _FPS:
                continue
            clean = with_sides_mended(filmed)[0]  # filming exchanges knees and ankles for a few frames
            start = rng.integers(len(clean) - 15)
            rows = slice(start, start + rng.integers(15, 30))
            other = clean.named(tuple(mirrored_name(n) if n.endswith(parts) else n for n in clean.names))
            broken = replace(clean, points=clean.points.copy(), weights=clean.weights.copy())
            broken.points[rows], broken.weights[rows] = other.points[rows], other.weights[rows]
            size = np.median(clean.centre_and_spread()[1])
            both = (broken if parts else filmed, with_sides_mended(broken)[0])
            shares.append([(np.abs(each.points - clean.points).max((1, 2)) > 0.3 * size).mean() for each in both])
        before, after = np.transpose(shares)
        print(f"| {title} | {len(shares)} | {before.mean():.1%} | {after.mean():.1%} | {(after > before).sum()} |")


def main() -> None:
    rng = np.random.default_rng(0)
    clips = [*_filmed(rng), *_real()]
    axes_table(clips)
    sides_table(clips, rng)


if __name__ == "__main__":
    main()
