"""JSL3D (Jiang et al. 2022): the sparse model, fitted in the picture and in an autoencoder's latent space together."""

from __future__ import annotations

from ...body.landmarks import Landmarks
from ...body.solution import Hints, Solution
from ...library.prior import Prior
from .autoencoder import load_encoder
from .method import SparseSettings, lift

SHIPPED = SparseSettings(sparsity=0.03, penalty=0.01)
"""The dual variable grows by μ each iteration, so 60 with this μ move it further than 1,000 with the paper's."""

PUBLISHED = SparseSettings(sparsity=0.1, penalty=1e-4, iterations=1000)


def solve(landmarks: Landmarks, hints: Hints, prior: Prior) -> Solution:
    return lift(landmarks, prior.dictionary(), SHIPPED, load_encoder())
