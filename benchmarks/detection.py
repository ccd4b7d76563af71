"""Detection on the sample photos: distance to MediaPipe's landmarks and to the labels, and time against MediaPipe.

Run it where `mediapipe==0.10.21` is installed beside the `detect` extra; without it, those columns stay empty.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..core.detection.consensus import studied
from ..core.detection.evidence import assembled, evidence
from ..core.detection.mediapipe.models import unavailable
from ..core.detection.mediapipe.networks import POINT_NUMBERS
from ..core.detection.search import main_person
from ..core.detection.sighting import LIMB_NAMES
from ..core.io.media import PICTURE_SUFFIXES, read_picture
from .data import data_path

# Where each of LIMB_NAMES is among a data set's points.
_COCO, _MPII = [5, 7, 9, 11, 13, 15, 6, 8, 10, 12, 14, 16], [13, 14, 15, 3, 4, 5, 12, 11, 10, 2, 1, 0]
_REPEATS = 5


def labelled_people(photos: Path) -> Iterator[tuple[str, np.ndarray]]:
    """A photo's name, and one person's limb points (12, 2) with NaN where there is no label."""
    for name in ("coco/test_coco.json", "humanart/test_humanart.json"):
        labels = json.loads((photos / name).read_text())
        files = {image["id"]: Path(image["file_name"]).name for image in labels["images"]}
        for person in labels["annotations"]:
            points = np.reshape(person["keypoints"], (-1, 3))[_COCO]
            yield files[person["image_id"]], np.where(points[:, 2:] > 0, points[:, :2], np.nan)
    for person in json.loads((photos / "mpii/test_mpii.json").read_text()):
        yield person["image"], np.where(np.c_[person["joints_vis"]] > 0, person["joints"], np.nan)[_MPII]


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, 1000 * min(times)


def _detected(picture: np.ndarray, thorough: bool = False) -> Any:
    figure = main_person(picture, thorough)
    return figure and assembled([evidence(studied(picture, figure) if thorough else figure)], None).landmarks


def _distance_to_labels(landmarks: Any, people: list[np.ndarray], height: float) -> float:
    """To the nearest labelled person, unless that is plainly someone else."""
    limbs = landmarks.named(LIMB_NAMES)
    gaps = [np.linalg.norm(limbs.points[0] - person, axis=1)[limbs.weights[0] > 0] for person in people]
    nearest = min((100 * np.nanmean(gap) / height for gap in gaps if np.isfinite(gap).any()), default=np.nan)
    return nearest if nearest < 30 else np.nan


def main() -> None:
    if reason := unavailable():
        raise SystemExit(reason)
    photos = data_path("samples", "photos")
    labels = list(labelled_people(photos))
    theirs = import_module("mediapipe").solutions.pose.Pose(static_image_mode=True) if find_spec("mediapipe") else None
    print("Distances are in percent of the figure's height. Where MediaPipe gives up, Pose Lift searches on.")
    columns = ("to MediaPipe", "worst point", "to labels", "thorough", "ms", "MediaPipe ms", "thorough ms")
    print(f"{'photo':32}", *(f"{column:>13}" for column in columns))
    rows = []
    for path in sorted(path for path in photos.rglob("*") if path.suffix in PICTURE_SUFFIXES):
        picture, row = read_picture(path), np.full(len(columns), np.nan)
        found, row[4] = _timed(partial(_detected, picture))
        reference, row[5] = _timed(partial(theirs.process, picture)) if theirs else (None, np.nan)
        if found:
            seen = found.weights[0] > 0
            height, people = np.ptp(found.points[0, seen, 1]), [points for name, points in labels if name == path.name]
            thorough, row[6] = _timed(partial(_detected, picture, True))
            row[2:4] = [_distance_to_labels(landmarks, people, height) for landmarks in (found, thorough)]
            if reference and reference.pose_landmarks:
                points = np.array([(point.x, point.y) for point in reference.pose_landmarks.landmark])
                points = points[POINT_NUMBERS[: len(found.names)]] * picture.shape[1::-1]
                gaps = 100 * np.linalg.norm(points - found.points[0], axis=1)[seen] / height
                row[:2] = gaps.mean(), gaps.max()
        rows.append(row)
        cells = (f"{value:13.2f}".replace("nan", "  -") for value in row)
        print(f"{path.parent.name + '/' + path.name:32}", *cells, "" if found else " no person")
    for name, summary in (("mean", np.ma.mean), ("median", np.ma.median)):
        print(f"{name:32}", *(f"{value:13.2f}" for value in summary(np.ma.masked_invalid(rows), 0).filled(np.nan)))


if __name__ == "__main__":
    main()
