"""Any motion capture file, as a canonical motion."""

from __future__ import annotations

from pathlib import Path

from ...body.motion import Motion
from ...rigs.retarget.capture import capture_clip
from ..text import naming
from .acclaim import read_amc
from .bvh import read_bvh

MOCAP_SUFFIXES = (".bvh", ".bvh.gz", ".amc", ".amc.gz")
"""The files that `load_motion` reads, in any letter case."""


def load_motion(path: Path) -> tuple[Motion, float]:
    """A motion capture file on the canonical skeleton, with the actor's lengths, and its frames a second."""
    clip = read_amc(path) if path.name.lower().endswith((".amc", ".amc.gz")) else read_bvh(path)
    with naming(path):
        return capture_clip(clip), clip.fps
