"""Pulls a proposal towards the poses of a user's library."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...fit.terms.depth_order import segment_sines
from ...library.poses import Library
from ...library.search import nearest_poses
from ...sequence.smoothing import twice_averaged
from .proposal import Proposal

_NEIGHBOURS = 12
_MATCH = 0.13
"""The 2D distance, between unit-length poses, at which a library pose stops counting as a match."""
_AGREEMENT = 0.07
"""The same in 3D, in metres a joint."""
_PULL = 0.6


@dataclass(frozen=True)
class Matches:
    """For each row, the K library poses that look most like its landmarks, turned to the camera."""

    wxyz: np.ndarray
    joints: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, proposal: Proposal, landmarks: Landmarks, library: Library) -> Matches:
        found = nearest_poses(landmarks, library, _NEIGHBOURS, features=14)
        lengths = np.repeat(proposal.lengths, found.poses.shape[1], 0)
        poses = Motion(np.zeros((len(lengths), 3)), library.wxyz[found.poses.ravel()].astype(float), lengths)
        poses = poses.moved(found.rotation.reshape(-1, 3, 3))
        shape = found.poses.shape
        return cls(poses.wxyz.reshape(*shape, -1, 4), poses.joints().reshape(*shape, -1, 3), found.distance)

    def _trust(self, proposal: Proposal, agreement: float) -> np.ndarray:
        """(F, K) weights that add up to less than 1, and to nothing where the library has no such pose."""
        own = Motion(np.zeros((len(proposal), 3)), proposal.wxyz, proposal.lengths).joints()[:, None]
        apart = rotations.norm(self.joints - own).mean(-1)
        likeness = np.exp(-((self.distance / _MATCH) ** 2) - (apart / agreement) ** 2)
        return likeness / (likeness.sum(1, keepdims=True) + 0.3)

    def depth_orders(self, proposal: Proposal) -> np.ndarray:
        """The matches' vote on each segment, as beliefs."""
        far_away = self.joints.reshape(-1, *self.joints.shape[2:]) + np.array([0, 0, 100])
        votes = np.tanh(4 * segment_sines(far_away)).reshape(*self.distance.shape, -1)
        return 0.95 * np.einsum("fk,fks->fs", self._trust(proposal, 3 * _AGREEMENT), votes)

    def pull(self, proposal: Proposal) -> np.ndarray:
        """(F, B, 3) the turn of each bone towards the matches."""
        turns = rotations.turn_between(proposal.wxyz[:, None], self.wxyz)
        pull = _PULL * np.einsum("fk,fkbi->fbi", self._trust(proposal, _AGREEMENT), turns)
        # The virtual cameras are coarse, so the body's turn to the camera stays the network's.
        pull[:, 0] = 0
        return pull

    def pulled(self, proposal: Proposal) -> Proposal:
        return _turned(proposal, self.pull(proposal))


def _turned(proposal: Proposal, turns: np.ndarray) -> Proposal:
    return replace(proposal, wxyz=rotations.multiply(proposal.wxyz, rotations.from_rotvec(turns)))


def pulled_along_time(proposal: Proposal, landmarks: Landmarks, library: Library) -> Proposal:
    """The same pull on a sequence, evened out because the matches change from frame to frame."""
    pull, usable = np.zeros((*proposal.wxyz.shape[:2], 3)), np.flatnonzero(landmarks.solvable())
    for part in chunks(len(usable), 256):
        rows = usable[part]
        pull[rows] = Matches.of(proposal[rows], landmarks[rows], library).pull(proposal[rows])
    return _turned(proposal, twice_averaged(pull, 5))
