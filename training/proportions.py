"""Real people's proportions: whole skeletons from motion capture, and builds from a survey."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.body.skeleton import LENGTH_NAMES, LENGTH_SPREAD, MEAN_LENGTHS, STATURE
from ..core.io.mocap.bvh import read_bvh
from ..core.library.corpus import find_clips

_BROKEN = 6
"""In standard deviations: a skeleton that is this far off was fitted badly."""


@dataclass(frozen=True)
class People:
    skeletons: np.ndarray
    """(S, L) of size 1."""
    builds: np.ndarray
    """(P, L) the logarithm of each length over the average of people as tall."""


def _skeleton(path: Path) -> np.ndarray:
    """(L,) of size 1. These files lack the last third of the spine and of the forearm, so they are measured here."""
    rig = read_bvh(path).rig

    def offset(*names: str) -> np.ndarray:
        bones = [rig.index[name] for name in names]
        return rig.heads[bones] - rig.heads[rig.parents[bones]]

    def length(*names: str) -> float:
        return float(np.linalg.norm(offset(*names), axis=1).mean())

    def sides(joint: str) -> np.ndarray:
        return (offset(f"Left{joint}", f"Right{joint}") * [[1, 1, 1], [-1, 1, 1]]).mean(0)

    limbs = {"upper_arm": "Elbow", "forearm": "Wrist", "thigh": "Knee", "shin": "Ankle", "foot": "Toe"}
    found = {name: length(f"Left{joint}", f"Right{joint}") for name, joint in limbs.items()}
    found |= {
        "forearm": 1.5 * found["forearm"],
        "spine": 3 * length("Chest", "Chest2"),
        "neck": 2 * length("Neck", "Head"),
    }
    found["head"] = float(np.linalg.norm((rig.tails - rig.heads)[rig.index["Head"]]))
    found |= zip(("shoulder_out", "shoulder_up", "shoulder_back"), sides("Shoulder") * (1, 1, -1), strict=True)
    found |= zip(("hip_out", "hip_down", "hip_forward"), sides("Hip") * (1, -1, 1), strict=True)
    lengths = np.array([found.get(name, 0) for name in LENGTH_NAMES])
    return np.where(lengths, lengths / (lengths @ STATURE), MEAN_LENGTHS)


def read_people(folder: Path) -> People:
    """From CMU's skeletons in `cmu`, and the tables of ANSUR II."""
    skeletons = np.array([_skeleton(path) for path in find_clips(folder / "cmu")])
    skeletons = skeletons[(np.abs(skeletons - MEAN_LENGTHS) <= _BROKEN * LENGTH_SPREAD).all(1)]
    table = np.concatenate([np.genfromtxt(path, delimiter=",", names=True) for path in sorted(folder.glob("ansur2_*"))])
    knee, hip, nape = (table[f"{point}height"] for point in ("lateralfemoralepicondyle", "trochanterion", "cervicale"))
    measures = {
        "spine": nape - hip,
        "hip_down": nape - hip,
        "neck": table["stature"] - table["tragiontopofhead"] / 2 - nape,
        "head": table["tragiontopofhead"],
        "skull": table["headbreadth"],
        "shoulder_out": table["biacromialbreadth"],
        "upper_arm": table["acromionradialelength"],
        "forearm": table["radialestylionlength"],
        "hand": table["palmlength"],
        "hip_out": table["bicristalbreadth"],
        "thigh": hip - knee,
        "shin": knee - table["lateralmalleolusheight"],
        "foot": table["balloffootlength"],
    }
    builds = np.log([measures.get(name, table["stature"]) / table["stature"] for name in LENGTH_NAMES]).T
    return People(skeletons, builds - builds.mean(0))
