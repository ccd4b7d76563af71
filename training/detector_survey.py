"""Measures the built-in detector on renders, and fits its model: python -m pose_lift.training.detector_survey DATA.

The renders and what was detected in them are kept in the cache folder; making them takes about 11 minutes.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize, nnls
from scipy.special import log_ndtr

from ..core.body.skeleton import BONE_INDEX, LENGTH_NAMES, offset_basis
from ..core.body.vocabulary import LANDMARK_INDEX, LANDMARKS
from ..core.detection.consensus import studied
from ..core.detection.evidence import ERRORS_FILE, ERRORS_KIND, ERRORS_VERSION, clues
from ..core.detection.search import main_person
from ..core.detection.sighting import LIMB_POINTS, NAMES, Sighting
from ..core.detection.tracking import Tracker
from ..core.io.media import pictures_in, read_picture
from ..core.storage import cache_folder, read_archive, save_arrays
from ..pose_lift_addon.export.runtime import leave
from . import detector_model as model
from .detector_footage import CLIP_FRAMES, render_footage
from .renders import SIDE
from .torch_body import drift, tensor

Arrays = dict[str, np.ndarray]

_STILLS, _CLIPS = 1300, 44
_MIRRORED, _LIMBS, _LIMB_MEANS = (table.cpu().numpy() for table in (model.MIRRORED, model.LIMBS, model.LIMB_MEANS))
_IS_FACE = np.array([LANDMARKS[name][0] == "head" for name in NAMES])
_MARKS = [LENGTH_NAMES.index(name) for name in ("skull", "hip_mark_out", "hip_mark_up")]
_FAILED = 0.2  # metres: with a median error past this, the figure was not made out at all
_STRAY = 0.15  # metres: points further off say nothing about where the detector puts them as a rule
_DISTINCT = 0.15  # metres between a limb and its twin, from which one can tell which was found
_FINEST = 0.003  # metres, added before a log is taken: about half a pixel
_LOG_RAYLEIGH = 0.058, 0.411  # the mean and variance of the log of a 2D unit normal's length
_LAGS = np.arange(1, 17)


def detections(folder: Path, takes: np.ndarray) -> list[Sighting | None]:
    """Stills as `detect` takes them, and clips as it tracks them."""
    paths = pictures_in(folder)
    figures: list[Sighting | None] = []
    for take in np.unique(takes):
        pictures = [read_picture(paths[row]) for row in np.flatnonzero(takes == take)]
        if len(pictures) > 1:
            figures += map(Tracker().follow, pictures, range(len(pictures)))
        else:
            figure = main_person(pictures[0])
            figures.append(figure and studied(pictures[0], figure))
    return figures


def tabled(figures: list[Sighting | None]) -> Arrays:
    found = [figure for figure in figures if figure]
    return {
        "rows": np.flatnonzero([figure is not None for figure in figures]),
        "points": np.array([figure.points[: len(NAMES)] for figure in found]),
        "inside": np.array([figure.inside[: len(NAMES)] for figure in found]),
        "clues": np.array([clues(figure) for figure in found]),
    }


def _regressed(inputs: np.ndarray, targets: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(N, K) least-squares slopes for each point, the same on both sides, from inputs (F, N, ..., K)."""
    slopes = []
    for pair in zip(range(len(NAMES)), _MIRRORED, strict=True):
        rows = usable[:, pair]
        table = inputs[:, pair][rows].reshape(-1, inputs.shape[-1])
        slopes.append(np.linalg.lstsq(table, targets[:, pair][rows].ravel(), rcond=1e-6)[0])
    return np.array(slopes)


def _habits(axes: np.ndarray, errors: np.ndarray, usable: np.ndarray, rigs: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """Where it puts each point as a rule, given its bone's axes in the picture (F, N, 2, 3); and the errors left."""
    flip = np.where([[name.startswith("right")] for name in NAMES], (-1, 1, 1), 1)
    usable = usable & (np.linalg.norm(errors, axis=-1) < _STRAY)
    names, which, counts = np.unique(rigs, return_inverse=True, return_counts=True)
    by_rig = flip * [_regressed(axes * flip[:, None], errors, usable & (rigs == rig)[:, None]) for rig in names]
    offsets = np.average(by_rig, 0, counts)
    offsets[np.arange(len(NAMES)) == _MIRRORED, 0] = 0
    offsets[_IS_FACE] -= offsets[_IS_FACE].mean(0)  # that is where each rigger put the head's pivot
    # What the body's lengths can express goes there, so that the networks report it and the fit allows for it.
    basis = np.array([offset_basis(LANDMARKS[name][1])[_MARKS] for name in NAMES]).swapaxes(1, 2)
    basis[_IS_FACE] -= basis[_IS_FACE].mean(0)
    marks = np.zeros(len(LENGTH_NAMES))
    marks[_MARKS] = np.linalg.lstsq(basis.reshape(-1, len(_MARKS)), offsets.ravel(), rcond=None)[0]
    habits = {"marks": marks, "offsets": offsets - basis @ marks[_MARKS]}
    return habits, errors - np.einsum("fnij,fnj->fni", axes, by_rig[which])


def _mixing(values: np.ndarray, usable: np.ndarray, spread: np.ndarray | None = None) -> np.ndarray:
    """(N, N): unit normals times this vary together like these values (F, N), whichever side is which."""
    values, usable = (np.concatenate([table, table[:, _MIRRORED]]) for table in (values * usable, usable * 1.0))
    sizes, directions = np.linalg.eigh(values.T @ values / (usable.T @ usable))
    mixing = (directions * np.sqrt(sizes.clip(0))).T
    return mixing if spread is None else mixing * spread / np.linalg.norm(mixing, axis=0)


def _lasting(values: np.ndarray, usable: np.ndarray, rows: np.ndarray, takes: np.ndarray) -> np.ndarray:
    """The shares of the variance of values (F, N) that are new on each frame, drift over `WINDOWS`, and last."""
    correlations = []
    for lag in _LAGS:
        follows = (takes[lag:] == takes[:-lag]) & (rows[lag:] - rows[:-lag] == lag)
        both = follows[:, None] & usable[lag:] & usable[:-lag]
        correlations.append(np.corrcoef(values[lag:][both], values[:-lag][both])[0, 1])
    drifts = [drift(2000, CLIP_FRAMES, 1, window).cpu().numpy() for window in model.WINDOWS]
    shapes = [[*((noise[:, lag:] * noise[:, :-lag]).mean() for noise in drifts), 1] for lag in _LAGS]
    shares = nnls(np.array(shapes), np.array(correlations))[0]
    return np.array([max(1 - shares.sum(), 0), *shares])


def _probit(inputs: np.ndarray, happened: np.ndarray) -> np.ndarray:
    signed = inputs * (2 * happened[:, None] - 1)
    return minimize(lambda slopes: -log_ndtr(signed @ slopes).mean(), np.zeros(inputs.shape[1])).x


def fitted_model(truth: Arrays, found: Arrays) -> Arrays:
    """The calibration that `evidence` reads, and the parameters of `detector_model`."""
    torch.manual_seed(0)
    rows = found["rows"]
    takes, places = truth["take"][rows], truth["places"][rows][:, [LANDMARK_INDEX[name] for name in NAMES]]
    flat = model.flattened(tensor(places)).cpu().numpy()
    metres = places[:, [NAMES.index("left_hip"), NAMES.index("right_hip")], 2].mean(1) / truth["focal"][rows]
    errors = (found["points"] - SIDE / 2) * metres[:, None, None] - flat
    to_twin = flat[:, _MIRRORED] - flat
    own, twin = (np.linalg.norm(gaps, axis=-1)[:, LIMB_POINTS] for gaps in (errors, errors - to_twin))
    usable = found["inside"] & ((np.median(own, 1) < _FAILED) & (own.mean(1) < 1.5 * twin.mean(1)))[:, None]
    stills = usable & (np.bincount(truth["take"])[takes] == 1)[:, None]  # a clip's frames are too much alike to count

    axes = truth["world"][rows][:, [BONE_INDEX[LANDMARKS[name][0]] for name in NAMES], :2]
    fitted, errors = _habits(axes, errors, stills, truth["rig"][rows])
    own, twin = (np.linalg.norm(gaps, axis=-1) for gaps in (errors, errors - to_twin))
    fitted["calibration"] = np.linalg.lstsq(found["clues"][stills], np.log(own + _FINEST)[stills], rcond=1e-6)[0]
    doubt = found["clues"] @ fitted["calibration"]

    hardship = model.hardships(tensor(flat), tensor(places[..., 2]))
    fitted["doubt_slopes"] = _regressed(hardship.cpu().numpy(), doubt, stills)
    luck = doubt - (hardship.cpu().numpy() * fitted["doubt_slopes"]).sum(-1)
    fitted["doubt_skew"] = (luck[stills] ** 3).mean() / (6 * luck[stills].var() ** 2)
    fitted["doubt_mixing"], fitted["doubt_range"] = _mixing(luck, stills), np.percentile(doubt[stills], (0.1, 99.9))
    fitted["doubt_lasting"] = _lasting(luck, usable, rows, takes)

    distinct = np.linalg.norm(to_twin, axis=-1) @ _LIMB_MEANS > _DISTINCT
    confused = distinct & (twin @ _LIMB_MEANS < 0.6 * own @ _LIMB_MEANS)
    inputs, told = (
        model.confusion_inputs(tensor(doubt), hardship).cpu().numpy(),
        distinct & (stills @ _LIMB_MEANS > 0.99),
    )
    fitted["confusion"] = _probit(inputs[told], confused[told])

    scatter = (errors - (confused @ _LIMBS)[..., None] * to_twin) / np.exp(doubt)[..., None]
    inwards = model.shortening(tensor(flat)).cpu().numpy()
    fitted["shortening"] = _regressed(inwards[..., None], scatter, stills)[:, 0]
    scatter -= inwards * fitted["shortening"][:, None]
    sizes = np.log(np.linalg.norm(scatter, axis=-1))
    mean = _regressed(np.ones((*sizes.shape, 1)), sizes, stills)[:, 0]
    fitted["error_tails"] = np.sqrt((sizes - mean)[stills].var() - _LOG_RAYLEIGH[1])
    tamed = np.tanh(scatter / 2)  # so that a few wild points do not decide the correlations
    spread = np.exp(mean - _LOG_RAYLEIGH[0])
    fitted["error_mixing"] = _mixing(np.concatenate([tamed[..., 0], tamed[..., 1]]), np.tile(stills, (2, 1)), spread)
    fitted["error_lasting"] = _lasting(tamed.reshape(len(rows), -1), usable.repeat(2, 1), rows, takes)
    _compare(fitted, places[stills.all(1)], errors[stills.all(1)])
    return {name: np.asarray(values, np.float32) for name, values in fitted.items()}


def _compare(fitted: Arrays, places: np.ndarray, errors: np.ndarray) -> None:
    """Print the measured errors beside those that the model draws for the same poses."""
    drawn, _ = model.draw(tensor(places[:, None]).repeat(8, 1, 1, 1), {name: tensor(x) for name, x in fitted.items()})
    print(f"{len(places)} whole figures. Error in mm at 50, 75, 90 and 97%: measured, then drawn")
    for point, name in enumerate(NAMES):
        if not name.startswith("right"):
            pair = [point, _MIRRORED[point]]
            gaps = (np.linalg.norm(table[..., pair, :], axis=-1) for table in (errors, drawn.cpu().numpy()))
            print(
                f"{name.removeprefix('left_'):10}", *(np.percentile(1000 * x, (50, 75, 90, 97)).round() for x in gaps)
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pose_lift.training.detector_survey", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, with mocap/ and samples/rigs/")
    parser.add_argument("--folder", type=Path, default=cache_folder() / "detector-survey", help="for the renders")
    parser.add_argument("-o", "--output", type=Path, default=ERRORS_FILE, help="default: the shipped parameters")
    args = parser.parse_args()
    if not (args.folder / "truth.npz").exists():
        render_footage(args.data, args.folder, _STILLS, _CLIPS)
    truth, found = read_archive(args.folder / "truth.npz"), args.folder / "found.npz"
    if not found.exists():
        save_arrays(found, "detections", 1, tabled(detections(args.folder, truth["take"])))
    save_arrays(args.output, ERRORS_KIND, ERRORS_VERSION, fitted_model(truth, read_archive(found)))


if __name__ == "__main__":
    main()
    leave(0)
