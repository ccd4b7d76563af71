"""One movement filmed by four calibrated cameras and lifted from each alone: how well the four results agree."""

from __future__ import annotations

import tomllib
from itertools import combinations

import numpy as np

from .. import api
from ..core.body import rotations
from ..core.body.vocabulary import both_sides
from .data import data_path

LIMBS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")


def triangulated(people: list[api.Landmarks], projections: list[np.ndarray]) -> np.ndarray:
    """(F, 12, 3) by weighted linear least squares. The lenses' distortion, under 0.1%, is left out."""
    equations = [
        (person.points[..., None] * matrix[2] - matrix[:2]) * person.weights[..., None, None]
        for person, matrix in zip(people, projections, strict=True)
    ]
    solution = np.linalg.svd(np.concatenate(equations, -2))[2][..., -1, :]
    return solution[..., :3] / solution[..., 3:]


def millimetres(found: np.ndarray, truth: np.ndarray, turn: bool) -> float:
    """The mean distance after each frame's best shift and scale and, if `turn`, rotation."""
    found, truth = found - found.mean(1, keepdims=True), truth - truth.mean(1, keepdims=True)
    if turn:
        found = found @ rotations.procrustes(found, truth)[0].swapaxes(1, 2)
    scale = (found * truth).sum((1, 2), keepdims=True) / (found * found).sum((1, 2), keepdims=True)
    return 1000 * float(np.linalg.norm(scale * found - truth, axis=-1).mean())


def main() -> None:
    folder = data_path("samples", "landmarks", "openpose")
    cameras = tomllib.loads((folder / "pose2sim_calibration" / "Calib_qualisys.toml").read_text())
    options = api.LiftOptions(api.ReadOptions(image_size=(1088, 1920), fps=60))
    results, people, projections = [], [], []
    for number in (1, 2, 3, 4):
        camera = cameras[f"cam_0{number}"]
        rotation = rotations.to_matrix(rotations.from_rotvec(np.array(camera["rotation"])))
        lifted = api.lift(folder / "pose2sim_balancing_4cam" / f"cam0{number}_json", options)
        results.append(lifted.joints()[:, [api.JOINT_NAMES.index(name) for name in LIMBS]] @ rotation)
        people.append(lifted.person.landmarks.named(LIMBS))
        projections.append(np.array(camera["matrix"]) @ np.column_stack([rotation, camera["translation"]]))
    reference = triangulated(people, projections)
    pairs = {f"{a + 1} and {b + 1}": (results[a], results[b]) for a, b in combinations(range(4), 2)}
    pairs |= {f"{place + 1} and the triangulation": (each, reference) for place, each in enumerate(results)}
    print("| Cameras | Aligned, mm | Turned by the calibration only, mm |\n|---|---|---|")
    for title, pair in pairs.items():
        print(f"| {title} |", *(f"{millimetres(*pair, turn):.0f} |" for turn in (True, False)))


if __name__ == "__main__":
    main()
