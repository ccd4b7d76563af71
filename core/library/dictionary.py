"""A dictionary of basis poses, learned as in Zhou et al. 2017: aligned poses, non-negative codes, bounded atoms.

The mean pose is the first atom, and the ℓ1 term spares it. With whole poses as atoms, that term would measure the
body's size and so flatten it towards the picture.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.skeleton import LENGTH_SPREAD
from ..body.vocabulary import JOINT_NAMES, LANDMARK_INDEX, LANDMARK_NAMES, both_sides
from ..storage import PRESETS, load_arrays, save_arrays
from .poses import Library

DICTIONARY_FILE = PRESETS / "models" / "dictionary.npz"
_KIND, _VERSION = "dictionary", 1
_JOINTS = [LANDMARK_INDEX[name] for name in JOINT_NAMES]
_ALIGNMENT_WEIGHTS = np.where(
    np.isin(JOINT_NAMES, ("head", *both_sides("elbow", "wrist", "knee", "ankle", "toe"))), 0.05, 1
)
_SPARSITY = 0.02


@dataclass(frozen=True, eq=False)
class Dictionary:
    atoms: np.ndarray
    """(k, N, 3) over the whole vocabulary. The 18 joints of each are centred, and their length is at most one."""
    up: np.ndarray
    """(k, 3) each atom's share of the vertical, which aligning the poses took out."""

    def shapes(self, names: tuple[str, ...]) -> np.ndarray:
        """(k, N, 3) the atoms at the named landmarks."""
        return self.atoms.take([LANDMARK_INDEX[name] for name in names], 1)


def proximal_gradient(
    gradient: Callable[[np.ndarray], np.ndarray],
    codes: np.ndarray,
    ahead: np.ndarray,
    step: np.ndarray | float,
    sparsity: np.ndarray | float,
    counts: range,
) -> tuple[np.ndarray, np.ndarray]:
    """Accelerated proximal gradient steps on f(c) + Σ sparsity · c, with c ≥ 0.

    Takes and returns the codes and the point ahead of them, so that the momentum outlasts a change of f.
    """
    for count in counts:
        moved = gradient(ahead)
        moved += sparsity
        moved *= -step
        moved += ahead
        np.maximum(moved, 0, out=moved)
        ahead = moved - codes
        ahead *= count / (count + 3)
        ahead += moved
        codes = moved
    return codes, ahead


def learn_dictionary(library: Library, size: int, samples: int = 3000, rounds: int = 20) -> Dictionary:
    """`size` atoms for a sample of a library's poses, given varied proportions and aligned on the torso.

    The joints decide the atoms. The other landmarks and the vertical follow by regression on the codes.
    """
    random = np.random.RandomState(0)
    wxyz = library.wxyz[random.permutation(max(samples, len(library)))[:samples] % len(library)]
    lengths = library.lengths + 0.7 * LENGTH_SPREAD * random.randn(samples, len(LENGTH_SPREAD))
    poses = Motion(np.zeros((samples, 3)), wxyz, lengths).joints(LANDMARK_NAMES)
    poses -= poses[:, _JOINTS].mean(1, keepdims=True)
    turn = rotations.procrustes(poses[:, _JOINTS], Motion.rest().joints()[0], _ALIGNMENT_WEIGHTS)[0]
    poses = poses @ turn.swapaxes(1, 2) / np.linalg.norm(poses[:, _JOINTS], axis=(1, 2))[:, None, None]

    joints = poses[:, _JOINTS].reshape(samples, -1).astype(np.float32)
    mean = rotations.normalised(joints.mean(0))
    atoms, codes = _learn(joints - np.outer(joints @ mean, mean), size - 1, rounds)
    atoms, codes = np.vstack([mean, atoms]).reshape(size, -1, 3), np.column_stack([joints @ mean, codes]).astype(float)

    nearest = rotations.norm(poses.mean(0)[:, None] - poses.mean(0)[_JOINTS]).argmin(1)
    extras = np.concatenate([poses - poses[:, _JOINTS][:, nearest], turn[:, None, :, 2]], 1).reshape(samples, -1)
    ridge = np.diag(np.r_[0, np.full(size - 1, 1e-5 * samples)])
    regressed = np.linalg.solve(codes.T @ codes + ridge, codes.T @ extras).reshape(size, -1, 3).astype(np.float32)
    return Dictionary(atoms[:, nearest] + regressed[:, :-1], regressed[:, -1])


def _learn(data: np.ndarray, size: int, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Atoms (k, D) and codes (P, k) for shuffled data (P, D), by improving each in turn."""
    atoms, codes = rotations.normalised(data[:size]), np.zeros((len(data), size), np.float32)
    for _ in range(rounds):
        codes = _sparse_codes(data, atoms, codes)
        atoms = _bounded_atoms(data, atoms, codes)
    return atoms, codes


def _sparse_codes(data: np.ndarray, atoms: np.ndarray, codes: np.ndarray) -> np.ndarray:
    step = 1 / max(float(np.linalg.eigvalsh(atoms.T @ atoms)[-1]), 1)
    return proximal_gradient(lambda c: (c @ atoms - data) @ atoms.T, codes, codes, step, _SPARSITY, range(30))[0]


def _bounded_atoms(data: np.ndarray, atoms: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One sweep of block coordinate descent."""
    atoms, gram, products = atoms.copy(), codes.T @ codes, codes.T @ data
    for atom in np.flatnonzero(gram.diagonal() > 1e-8):
        moved = atoms[atom] + (products[atom] - gram[atom] @ atoms) / gram[atom, atom]
        atoms[atom] = moved / max(np.linalg.norm(moved), 1)
    return atoms


def save_dictionary(path: Path, dictionary: Dictionary) -> None:
    save_arrays(path, _KIND, _VERSION, vars(dictionary))


def load_dictionary(path: Path = DICTIONARY_FILE) -> Dictionary:
    return Dictionary(**load_arrays(path, _KIND, _VERSION))
