"""The constants of Yasin and Krüger 2021."""

from __future__ import annotations

from dataclasses import dataclass

from ...library.search import PAPER_VIEWS, Views


@dataclass(frozen=True)
class RetrievalSettings:
    """The defaults are the paper's.

    Its sums over the neighbours are means here. Positions are in metres, pixels too once divided by the camera's
    scale, and viewpoints are in radians.
    """

    features: int = 11
    neighbours: int = 256
    views: Views = PAPER_VIEWS
    tree: bool = True
    """False finds the neighbours of complete queries by the masked search too."""
    vote_weight: float = 0.45
    """a of Eq. 11."""
    camera_weight: float = 0.55
    """b of Eq. 11."""
    vote_kernel: bool = True
    """False takes the votes' mean in place of the minimum of Eq. 12."""
    variance: float = 0.99
    """The share of the neighbours' variance that the local model keeps."""
    components: int | None = None
    """A fixed number of principal components, in place of `variance`."""
    joint_weights: bool = True
    angle_weight: float = 0.8
    """ω_pa of Eq. 16."""
    position_weight: float = 1.4
    """ω_pp of Eq. 16."""
    projection_weight: float = 1.8
    """ω_c of Eq. 15."""
    refit_camera: bool = False
    """Not in the paper: the camera's turn and scale move with the pose while Eq. 15 is minimised."""
    iterations: int = 6


SHIPPED = RetrievalSettings(tree=False, refit_camera=True)
"""What `--method retrieval` runs. The masked search finds nearly the tree's neighbours in far less time and memory."""
