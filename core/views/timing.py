"""The offsets at which two views' movements look alike, from the poses that each gives alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..body import rotations
from ..body.skeleton import mirrored_name
from ..body.vocabulary import JOINT_NAMES, both_sides
from ..methods.network.coding import NOMINAL_FPS
from .track import Sync, ViewTrack

_LIMBS = [JOINT_NAMES.index(name) for name in ("neck", *both_sides("shoulder", "elbow", "wrist", "knee", "ankle"))]
_OTHER_SIDE = [_LIMBS.index(JOINT_NAMES.index(mirrored_name(JOINT_NAMES[joint]))) for joint in _LIMBS]
_JITTER = 0.012
"""In metres. Movements and differences that are smaller than this say nothing."""
_POSTURE_SHARE = 0.05
"""How much a lasting difference in posture counts. Each view errs in its own lasting way."""
_LEAST_SECONDS, _LEAST_SHARE = 1.0, 0.5
"""Views must overlap by this long, or by this share of the shorter one."""
_APART = 4
"""The steps between two offsets that count as different ones."""


@dataclass(frozen=True)
class Likeness:
    """Of two views under one offset. Lengths are root mean squares for a joint, in metres."""

    sync: Sync
    score: float
    """Grows with the time that they share, and with how much of the movement they agree on."""
    movement: float
    difference: float
    """Between their movements."""
    posture: float
    """Between their mean poses."""
    seconds: float

    @property
    def clearness(self) -> float:
        return self.movement / max(self.difference, 1e-6)


def _even(track: ViewTrack, pace: float) -> tuple[np.ndarray, np.ndarray]:
    """The joints from the pelvis (T, J, 3) on the first view's clock, 0 where they are not seen (T,)."""
    times = np.arange(int(track.times[-1] * pace * NOMINAL_FPS + 1.001)) / NOMINAL_FPS / pace
    motion, seen = track.at(times)[0], track.sees(times)
    return (motion.joints()[:, _LIMBS] - motion.root[:, None]) * seen[:, None, None], seen.astype(float)


@dataclass(frozen=True)
class Comparison:
    """Two views under every offset of whole steps."""

    offsets: np.ndarray
    pace: float
    counts: np.ndarray
    movement: np.ndarray
    difference: np.ndarray
    posture: np.ndarray
    """Mean squares."""
    least: float
    """The steps that they must share."""

    @classmethod
    def of(cls, first: ViewTrack, other: ViewTrack, pace: float = 1.0, mirrored: bool = False) -> Comparison:
        """In n log n time: each sum over the shared steps is a correlation.

        `mirrored` compares the body that the other view would show with left and right exchanged.
        """
        (a, sees_a), (b, sees_b) = _even(first, 1.0), _even(other, pace)
        b = b[:, _OTHER_SIDE] * (1, 1, -1) if mirrored else b
        lags, size = np.arange(1 - len(b), len(a)), 1 << (len(a) + len(b)).bit_length()

        def spectrum(values: np.ndarray) -> np.ndarray:
            return np.fft.rfft(values, size, 0)

        def summed(product: np.ndarray) -> np.ndarray:
            return np.fft.irfft(product, size, 0)[lags]

        of_a, when_a, of_b, when_b = spectrum(a), spectrum(sees_a), spectrum(b).conj(), spectrum(sees_b).conj()
        counts = summed(when_a * when_b).round()
        each = 1 / np.maximum(counts, 1)[:, None, None]
        mean_a, mean_b = summed(of_a * when_b[:, None, None]) * each, summed(when_a[:, None, None] * of_b) * each
        squares = summed(spectrum((a * a).sum((1, 2))) * when_b + when_a * spectrum((b * b).sum((1, 2))).conj())
        whole, lasting = summed(of_a.swapaxes(1, 2) @ of_b) * each, mean_a.swapaxes(1, 2) @ mean_b
        rotation, postures = rotations.nearest_rotation(whole), (mean_a**2 + mean_b**2).sum((1, 2))
        movement = squares * each[:, 0, 0] - postures
        difference = movement - 2 * (rotation * (whole - lasting)).sum((1, 2))
        posture = postures - 2 * (rotation * lasting).sum((1, 2))
        least = max(min(_LEAST_SECONDS * NOMINAL_FPS, _LEAST_SHARE * min(sees_a.sum(), sees_b.sum())), 1)
        movement, difference, posture = (
            np.maximum(values, 0) / len(_LIMBS) for values in (movement, difference, posture)
        )
        return cls(lags / NOMINAL_FPS, pace, counts, movement, difference, posture, least)

    def _scores(self) -> np.ndarray:
        agreement = (self.movement + _JITTER**2) / (self.difference + _POSTURE_SHARE * self.posture + _JITTER**2)
        return np.where(self.counts >= self.least, np.sqrt(self.counts) * np.log(agreement), -np.inf)

    def _likeness(self, row: int, offset: float) -> Likeness:
        movement, difference, posture = (
            float(np.sqrt(values[row])) for values in (self.movement, self.difference, self.posture)
        )
        return Likeness(
            Sync(offset, self.pace),
            float(self._scores()[row]),
            movement,
            difference,
            posture,
            self.counts[row] / NOMINAL_FPS,
        )

    def at(self, offset: float) -> Likeness | None:
        """None where the views then share nothing."""
        row = int(np.abs(self.offsets - offset).argmin())
        return self._likeness(row, offset) if self.counts[row] and abs(self.offsets[row] - offset) < 1 else None

    def best(self, count: int) -> list[Likeness]:
        """The highest peaks, to a fraction of a step."""
        scores, found = self._scores(), list[Likeness]()
        padded = np.pad(scores, 1, constant_values=-np.inf)
        peaks = np.flatnonzero((scores >= padded[:-2]) & (scores >= padded[2:]) & np.isfinite(scores))
        for row in peaks[np.argsort(-scores[peaks], kind="stable")]:
            if all(abs(self.offsets[row] - each.sync.offset) * NOMINAL_FPS > _APART for each in found):
                before, here, after = self.difference[np.clip([row - 1, row, row + 1], 0, len(scores) - 1)]
                share = np.clip((before - after) / (2 * max(before - 2 * here + after, 1e-12)), -0.5, 0.5)
                found.append(self._likeness(row, float(self.offsets[row] + share / NOMINAL_FPS)))
            if len(found) == count:
                break
        return found
