"""One person's 2D points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Literal, Self

import numpy as np

from ..errors import InputError
from .frames import Frames
from .hand_skeleton import HAND_MARKS, HAND_POINTS, OF_HANDS
from .vocabulary import LANDMARK_NAMES, both_sides

Marking = Literal["unknown", "joints", "surface"]
"""Where hips and head are marked: at motion capture's joints, or as detectors and data sets label them."""

MIN_LANDMARKS = 5
TOO_FEW = f"too few landmarks: a pose needs {MIN_LANDMARKS} in different places"
MAX_COORDINATE = 1e7
_AT_HANDS = OF_HANDS.union(both_sides("wrist", "thumb", "index", "middle", "pinky"))
KNOWN_NAMES = OF_HANDS.union(LANDMARK_NAMES)
NAMES_IN_WORDS = ", ".join(LANDMARK_NAMES) + ", and for each side left_hand_root and left_thumb_1 to left_pinky_4"


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...], wanted: tuple[str, ...]) -> np.ndarray:
    return np.array([names.index(name) if name in names else -1 for name in wanted], int)


@lru_cache(maxsize=256)
def _among(names: tuple[str, ...], group: tuple[str, ...] | frozenset[str]) -> np.ndarray:
    return np.array([name in group for name in names], bool)


@dataclass(frozen=True)
class Landmarks(Frames):
    names: tuple[str, ...]
    """(N,) distinct names from the vocabulary."""
    points: np.ndarray
    """(F, N, 2) pixels from the top left, y down. Always finite; 0 where hidden."""
    weights: np.ndarray
    """(F, N) from 0 (not seen) to 1."""
    frames: np.ndarray
    """(F,) the source's frame numbers. In a sequence they rise, and a gap keeps its time."""
    fps: float | None = None
    """Frames a second of a sequence. None says that the rows are unrelated pictures."""
    image_size: tuple[int, int] | None = None
    marking: Marking = "unknown"
    focal: float | None = None
    """In pixels, if the picture told it."""
    hand_depths: np.ndarray | None = None
    """(F, 2, 21) a detector's guess at how far each point of a hand is beyond the rest, over that hand's spread."""

    @classmethod
    def from_points(
        cls,
        names: tuple[str, ...] | list[str],
        points: np.ndarray,
        weights: np.ndarray | None = None,
        frames: np.ndarray | None = None,
        fps: float | None = None,
        image_size: tuple[int, int] | None = None,
        marking: Marking = "unknown",
    ) -> Landmarks:
        """Checked landmarks from points (N, 2) or (F, N, 2), in which NaN is hidden. Frames count from 1."""
        if unknown := [name for name in names if name not in KNOWN_NAMES]:
            raise InputError(f"unknown landmark {unknown[0]!r}; the names are {NAMES_IN_WORDS}")
        if len(set(names)) != len(names):
            raise InputError("a landmark is named twice")
        points = np.array(points, float, ndmin=3)
        if points.shape[1:] != (len(names), 2) or not points.size:
            raise InputError(f"expected points of shape (frames, {len(names)}, 2), got {points.shape}")
        given = np.ones(points.shape[:2]) if weights is None else np.nan_to_num(weights).reshape(points.shape[:2])
        weights = np.where(np.isfinite(points).all(-1), given.clip(0, 1), 0.0)
        points[weights == 0] = 0
        if np.abs(points).max() > MAX_COORDINATE:
            raise InputError(f"a coordinate of {np.abs(points).max():.3g} is past the limit of {MAX_COORDINATE:.0e}")
        frames = np.arange(1, len(points) + 1) if frames is None else np.asarray(frames, np.int64)
        if frames.shape != points.shape[:1]:
            raise InputError(f"expected {len(points)} frame numbers, got {frames.size}")
        if fps is not None and not (0 < fps < np.inf and (np.diff(frames) > 0).all()):
            raise InputError("a sequence needs a positive frame rate and frame numbers that rise")
        return cls(tuple(names), points, weights, frames, fps, image_size, marking)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if any(part.hand_depths is not None for part in parts):
            parts = [
                replace(part, hand_depths=np.zeros((len(part), 2, len(HAND_POINTS))))
                if part.hand_depths is None
                else part
                for part in parts
            ]
        return super().concatenate(parts)

    @property
    def is_sequence(self) -> bool:
        return self.fps is not None and len(self) > 1

    def named(self, names: tuple[str, ...]) -> Landmarks:
        """Just these landmarks, in this order. Those that are absent come out hidden."""
        columns = _columns(self.names, tuple(names))
        present = columns >= 0
        points, weights = self.points[:, columns] * present[:, None], self.weights[:, columns] * present
        return replace(self, names=names, points=points, weights=weights)

    @property
    def has_fingers(self) -> bool:
        """Whether any of the names is a hand's own, seen or not."""
        return not OF_HANDS.isdisjoint(self.names)

    def body(self) -> Landmarks:
        """Without the hands' own landmarks. Wrists and knuckles with nothing else are hands alone, and are hidden."""
        if not self.has_fingers:
            return self
        names = tuple(name for name in self.names if name not in OF_HANDS)
        body = replace(self.named(names or ("left_wrist",)), hand_depths=None)
        if (shown := self._shows_more_than_hands()).all():
            return body
        return replace(body, points=body.points * shown[..., None], weights=body.weights * shown)

    def _shows_more_than_hands(self) -> np.ndarray:
        """(F, 1)"""
        return self.weights[:, ~_among(self.names, _AT_HANDS)].any(1, keepdims=True)

    def shows_fingers(self, side: str) -> np.ndarray:
        """(F,)"""
        return (self.weights @ _among(self.names, HAND_MARKS[side][1:])) > 0

    def hand(self, side: str) -> Landmarks:
        """One hand, named by `HAND_POINTS`. All is hidden in a frame that has no more of it than the wrist."""
        own = self.named((*HAND_MARKS[side], f"{side}_wrist"))
        points, weights, lacks_root = own.points[:, :-1], own.weights[:, :-1], own.weights[:, 0] == 0
        points[lacks_root, 0], weights[lacks_root, 0] = own.points[lacks_root, -1], own.weights[lacks_root, -1]
        weights = weights * weights[:, 1:].any(1, keepdims=True)
        return replace(own, names=HAND_POINTS, points=points, weights=weights, hand_depths=None)

    def without_unseen(self) -> Landmarks:
        """Without the landmarks that no frame has."""
        return self.named(tuple(compress(self.names, self.weights.any(0))))

    def centre_and_spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean (F, 2) of the points that are seen, and their root-mean-square distance from it (F,).

        Fingers count only in a frame that has no body.
        """
        seen = self.weights > 0
        if self.has_fingers:
            of_body = seen & ~_among(self.names, OF_HANDS) & self._shows_more_than_hands()
            seen = np.where(of_body.sum(1, keepdims=True) >= MIN_LANDMARKS, of_body, seen)
        share = seen / np.maximum(seen.sum(1, keepdims=True), 1)
        centre = np.einsum("fn,fni->fi", share, self.points)
        offsets = self.points - centre[:, None]
        return centre, np.sqrt(np.einsum("fn,fni,fni->f", share, offsets, offsets))

    def solvable(self) -> np.ndarray:
        """(F,) the frames that have enough landmarks of the body or of a hand, not all in one place."""
        if self.has_fingers:
            has_body = self.body().solvable()
            return (
                has_body if has_body.all() else has_body | self.hand("left").solvable() | self.hand("right").solvable()
            )
        return ((self.weights > 0).sum(1) >= MIN_LANDMARKS) & (self.centre_and_spread()[1] > 1e-6)

    def principal_point(self) -> np.ndarray:
        """(F, 2) the picture's middle or, where its size is unknown, the figure's."""
        if self.image_size:
            return np.broadcast_to(np.array(self.image_size) / 2, (len(self), 2))
        centre = self.centre_and_spread()[0]
        return np.broadcast_to(np.median(centre[self.solvable()], 0), centre.shape) if self.is_sequence else centre
